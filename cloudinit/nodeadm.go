package cloudinit

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	sigsyaml "sigs.k8s.io/yaml"
)

// Nodeadm joins an EKS cluster with the nodeadm of EKS's images. The instance's IAM role takes the place of a token.
type Nodeadm struct {
	// CA is in base64, as EKS returns it.
	Cluster, Endpoint, CA, ServiceCIDR string
	// MaxPods is zero to let nodeadm work it out from the instance type, as it does at each boot.
	MaxPods int32
}

const (
	programNodeadm = "nodeadm"
	typeNodeConfig = "application/node.eks.aws"
	// NodeadmEnvironment has the kubelet's flags. nodeadm writes it from the user data at each boot.
	NodeadmEnvironment = "/etc/eks/kubelet/environment"
	// NodeadmFlagsFile is a sed script that puts later settings into it.
	NodeadmFlagsFile = Dir + "/kubelet-flags.sed"
)

// nodeadmEviction are nodeadm's hard eviction thresholds.
var nodeadmEviction = thresholds{"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"}

type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name        string `json:"name"`
			Endpoint    string `json:"apiServerEndpoint"`
			CA          string `json:"certificateAuthority"`
			ServiceCIDR string `json:"cidr"`
		} `json:"cluster"`
		Kubelet struct {
			Flags []string `json:"flags,omitempty"`
		} `json:"kubelet"`
	} `json:"spec"`
}

// holdNodeadm keeps the image from starting the kubelet once cloud-init has ended, which it would even after a step had failed.
const holdNodeadm = "[Unit]\nConditionPathExists=" + Dir + "/state/nodeadm\n"

const runNodeadm = `command -v nodeadm >/dev/null || { echo "nodeadm is not on the image; use one that is made for EKS"; exit 127; }
touch state/nodeadm
systemctl restart nodeadm-run || { journalctl --no-pager --output cat --lines 10 --unit nodeadm-config --unit nodeadm-run; exit 1; }`

func (n Nodeadm) plan(m Machine) (plan, error) {
	args := kubeletArgs(m, nodeadmEviction)
	// nodeadm sets these itself.
	maps.DeleteFunc(args, func(name, _ string) bool { return name == "provider-id" || name == "node-ip" })
	if taints := taintList(m); taints != "" {
		args["register-with-taints"] = taints
	}
	config := nodeConfig{APIVersion: "node.eks.aws/v1alpha1", Kind: "NodeConfig"}
	cluster, kubelet := &config.Spec.Cluster, &config.Spec.Kubelet
	cluster.Name, cluster.Endpoint, cluster.CA, cluster.ServiceCIDR = n.Cluster, n.Endpoint, n.CA, n.ServiceCIDR
	if n.MaxPods > 0 {
		// As two words, which nodeadmKubeletStep leaves alone. The node's own maxPods follows, and wins.
		kubelet.Flags = []string{"--max-pods", strconv.Itoa(int(n.MaxPods))}
	}
	for _, flag := range flagList(args) {
		kubelet.Flags = append(kubelet.Flags, "--"+flag)
	}
	text, err := sigsyaml.Marshal(config)
	return plan{
		program: programNodeadm, kubeletFlags: flagList(args), server: n.Endpoint, units: kubeletUnits,
		parts: []part{newPart(typeNodeConfig, string(text))},
		// EKS's containerd reads certs.d.
		files: append(mirrorFiles(m.Guest.Registries), File{dropIn("nodeadm-run", "hold"), holdNodeadm, 0o644}),
		first: []step{{name: "hold-kubelet", shell: "systemctl daemon-reload"}},
		steps: []step{{"nodeadm", runNodeadm, `[ "$code" -ne 127 ]`}},
	}, err
}

// settingFlags are the kubelet's flags that Machine.Kubelet sets.
var settingFlags = []string{
	"cpu-cfs-quota", "eviction-hard", "eviction-max-pod-grace-period", "eviction-soft", "eviction-soft-grace-period",
	"image-gc-high-threshold", "image-gc-low-threshold", "kube-reserved", "max-pods", "system-reserved",
}

// nodeadmKubeletStep replaces all of those flags before each start of the kubelet, since a running instance's user data cannot change.
func nodeadmKubeletStep(p plan) Step {
	var words strings.Builder
	for _, flag := range flagsNamed(p.kubeletFlags, settingFlags) {
		words.WriteString(" --" + flag)
	}
	script := fmt.Sprintf("/^NODEADM_KUBELET_ARGS=/ {\ns# --(%s)=[^ \"]*##g\ns#\"?$#%s&#\n}\n", strings.Join(settingFlags, "|"), &words)
	unit, restart := dropIn("kubelet", "flags"), restartUnits(p.kubeletUnits())
	return Step{
		Name: "kubelet", Owns: []string{NodeadmFlagsFile, unit}, Edits: []string{NodeadmEnvironment}, Shell: restart, Undo: restart,
		Files: []File{newFile(NodeadmFlagsFile, []byte(script)), {unit, "[Service]\nExecStartPre=/usr/bin/env sed -i -E -f " + NodeadmFlagsFile + " " + NodeadmEnvironment + "\n", 0o644}},
	}
}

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
	// NodeadmFlagFiles are sed scripts that put later settings into it, one for each flag that has been edited.
	NodeadmFlagFiles = Dir + "/kubelet-flag-*.sed"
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

// runNodeadm repeats nodeadm-config only if that has failed, since it overwrites files that the user's commands may have edited.
const runNodeadm = `command -v nodeadm >/dev/null || { echo "nodeadm is not on the image; use one that is made for EKS"; exit 127; }
touch state/nodeadm
mode=ignore-requirements
if systemctl is-failed --quiet nodeadm-config; then mode=replace; fi
systemctl restart nodeadm-run --job-mode="$mode" || { journalctl --no-pager --output cat --lines 10 --unit nodeadm-config --unit nodeadm-run; exit 1; }`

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

const needNodeadm = `[ -f ` + NodeadmEnvironment + ` ] || { echo "nodeadm did not set up this node's kubelet; replace the machine instead"; exit 1; }
`

// nodeadmKubeletStep replaces the named flags before each start of the kubelet, since a running instance's user data cannot change.
func nodeadmKubeletStep(p plan, names []string) Step {
	unit, restart := dropIn("kubelet", "flags"), restartUnits(p.kubeletUnits())
	step := Step{
		Name: "kubelet", Owns: []string{unit}, Edits: []string{NodeadmEnvironment}, Shell: needNodeadm + restart, Undo: restart,
		Files: []File{{unit, "[Service]\nExecStartPre=/bin/sh -c 'cat " + NodeadmFlagFiles + " | sed -i -E -f - " + NodeadmEnvironment + "'\n", 0o644}},
	}
	for _, name := range names {
		var word string
		if flag := flagsNamed(p.kubeletFlags, []string{name}); len(flag) > 0 {
			word = " --" + flag[0]
		}
		file := newFile(strings.Replace(NodeadmFlagFiles, "*", name, 1), fmt.Appendf(nil, "/^NODEADM_KUBELET_ARGS=/ {\ns# --%s=[^ \"]*##g\ns#\"?$#%s&#\n}\n", name, word))
		step.Owns, step.Files = append(step.Owns, file.Path), append(step.Files, file)
	}
	return step
}

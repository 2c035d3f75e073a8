package guest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const startsNodeadm = "systemctl restart nodeadm-run"

// NodeConfig returns the part of user data that nodeadm reads.
func NodeConfig(userData []byte) (string, error) {
	parts, err := Parts(userData)
	if i := slices.IndexFunc(parts, func(p Part) bool { return p.Type == "application/node.eks.aws" }); i >= 0 {
		return parts[i].Body, nil
	}
	return "", errors.Join(errors.New("nodeadm: could not find NodeConfig within UserData"), err)
}

// nodeadmJoin is what nodeadm makes of an instance and its user data.
func nodeadmJoin(m *iaas.Machine) (j join, _ error) {
	var config struct {
		Spec struct {
			Cluster struct{ Name, APIServerEndpoint, CertificateAuthority, CIDR string }
			Kubelet struct{ Flags []string }
		}
	}
	text, err := NodeConfig(m.UserData)
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &config)
	}
	switch c, eks := config.Spec.Cluster, m.EKS; {
	case err != nil:
		return j, err
	case c.Name != eks.Cluster || c.APIServerEndpoint != eks.Endpoint || c.CertificateAuthority != eks.CA || c.CIDR != eks.ServiceCIDR:
		return j, fmt.Errorf("nodeadm: %v is not the cluster", c)
	case !eks.Admitted:
		return j, errors.New("kubelet: Unauthorized")
	}
	j = join{name: m.EKS.NodeName, args: kubeletFlags(config.Spec.Kubelet.Flags)}
	j.args["provider-id"], j.args["cloud-provider"], j.args["node-ip"] = m.EKS.ProviderID, "external", m.NICs[0].Address.Addr().String()
	for item := range strings.SplitSeq(j.args["register-with-taints"], ",") {
		if pair, effect, ok := strings.Cut(item, ":"); ok {
			key, value, _ := strings.Cut(pair, "=")
			j.taints = append(j.taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	return j, nil
}

// kubeletFlags takes a value from the next word if a flag has none. The last of a name wins.
func kubeletFlags(words []string) map[string]string {
	args := map[string]string{}
	for i, word := range words {
		if flag, ok := strings.CutPrefix(word, "--"); ok {
			name, value, whole := strings.Cut(flag, "=")
			if args[name] = value; !whole {
				args[name] = words[i+1]
			}
		}
	}
	return args
}

var editsFlags = regexp.MustCompile(`s# --([a-z-]+)=.*\ns#"\?\$#(.*)&#`)

// kubeletEdit returns what a step does to the kubelet's flags, or nil.
func kubeletEdit(step cloudinit.Step) *cloudinit.KubeletFlags {
	var edit cloudinit.KubeletFlags
	for _, file := range step.Files {
		applied, _ := path.Match(cloudinit.NodeadmFlagFiles, file.Path) // The pattern is valid.
		if found := editsFlags.FindStringSubmatch(file.Content); found != nil && applied {
			edit.Names, edit.Flags = append(edit.Names, found[1]), append(edit.Flags, strings.Split(found[2], " --")[1:]...)
		}
	}
	if len(edit.Names) == 0 {
		return step.Kubelet
	}
	return &edit
}

// maxPods is that of a kubelet without the flag.
func (m Machine) maxPods() string {
	if strings.Contains(m.script(), startsNodeadm) {
		return fmt.Sprint(m.hosted.EKS.MaxPods)
	}
	return "110"
}

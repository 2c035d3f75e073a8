package cloudinit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// External writes the file of kubernetes-vmware-autoscaler, with the same keys, and runs the user's command.
type External struct {
	// Endpoint is host:port.
	Endpoint    string
	Token       string
	ConfigPath  string
	Command     []string
	ExtraConfig string
	Datastore   Datastore
}

const stopRebootLoop = `[ "${#interrupted}" -lt 2 ] || { echo "two reboots have interrupted the command; let it exit before the guest reboots"; exit 1; }
`

func (e External) plan(m Machine) (plan, error) {
	config, err := parseDocument(e.ExtraConfig, func(string, *yaml.Node) error { return nil })
	if err != nil {
		return plan{}, err
	}
	config.set("provider-id", quoted(m.ProviderID).node())
	config.set("max-pods", &yaml.Node{Kind: yaml.ScalarNode, Value: cmp.Or(number(m.Kubelet.MaxPods), "110")})
	config.set("node-name", quoted(m.Name).node())
	config.set("server", quoted(e.Endpoint).node())
	config.set("token", quoted(e.Token).node())
	config.set("disable-cloud-controller", &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(m.ControlPlane && m.ExternalCloudProvider)})
	files := e.Datastore.configure(config)
	content, err := marshal(config.root)

	// The file has no key for the rest of what a kubelet should register with.
	args := kubeletArgs(m, kubeletEviction)
	if taints := taintList(m); taints != "" {
		args["register-with-taints"] = taints
	}
	var flags []byte
	for _, flag := range flagList(args) {
		flags = fmt.Appendf(flags, "--%s\n", flag)
	}
	// exec, so that a command is never taken for a shell's own.
	words := []string{fmt.Sprintf("KUBELET_ARGS=$(cat kubelet.args)\nexport KUBELET_ARGS CONTROL_PLANE=%t\nexec", m.ControlPlane)}
	for _, word := range e.Command {
		words = append(words, shellQuote(word))
	}
	return plan{
		files:  append(files, newFile(e.ConfigPath, content), newFile("kubelet.args", flags)),
		server: e.Endpoint,
		// The command may start any of them.
		units:       append([]string{"k3s", "k3s-agent", "rke2-agent", "rke2-server"}, kubeletUnits...),
		setLeasedIP: replaceLeasedIP("/^--node-ip=/", "kubelet.args"),
		steps:       []step{{name: "external-command", shell: stopRebootLoop + strings.Join(words, " ")}},
	}, err
}

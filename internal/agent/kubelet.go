package agent

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/managednode/operator/cloudinit"
)

// extraArgsFiles have flags that override kubeadm's.
var extraArgsFiles = []string{"/etc/default/kubelet", "/etc/sysconfig/kubelet"}

var kubeadmArgs = regexp.MustCompile(`(?m)^KUBELET_KUBEADM_ARGS="(.*)"$`)

func (w *worker) editKubelet(_ context.Context, step cloudinit.Step) error {
	switch edit := step.Kubelet; {
	case edit == nil:
		return nil
	case edit.Config != "":
		return w.editAgentConfig(edit)
	default:
		return w.editKubeadmFlags(edit)
	}
}

func (w *worker) editKubeadmFlags(edit *cloudinit.KubeletFlags) error {
	named := regexp.MustCompile(` ?--(` + strings.Join(edit.Names, "|") + `)(=("[^"\s]+"|[^\s"']*)| [^-\s"'][^\s"']*)`)
	f, err := w.read(cloudinit.KubeadmFlagsFile)
	if err != nil {
		return err
	}
	at := kubeadmArgs.FindSubmatchIndex(f.Content)
	if at == nil {
		return fmt.Errorf("%s does not set KUBELET_KUBEADM_ARGS as kubeadm does; correct it", f.Path)
	}
	args := named.ReplaceAllString(string(f.Content[at[2]:at[3]]), "")
	for _, flag := range edit.Flags {
		args += " --" + flag
	}
	f.Content = slices.Concat(f.Content[:at[2]], []byte(strings.TrimSpace(args)), f.Content[at[3]:])
	if err := w.replace(f); err != nil {
		return err
	}
	for _, path := range w.glob(extraArgsFiles...) {
		if f, err = w.read(path); err == nil && named.Match(f.Content) {
			f.Content = named.ReplaceAll(f.Content, nil)
			err = w.replace(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) editAgentConfig(edit *cloudinit.KubeletFlags) error {
	config, err := w.readYAML(edit.Config)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(items(child(config.root, "kubelet-arg")), func(item *yaml.Node) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(item.Value, "--"), "=")
		return slices.Contains(edit.Names, name)
	})
	setChild(config.root, "kubelet-arg", newList(others, textList(edit.Flags).Content))
	return w.writeYAML(config)
}

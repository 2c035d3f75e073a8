package cloudinit

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestKubeletSettingsReplaceThoseThatNodeadmWrites(t *testing.T) {
	g := NewWithT(t)
	first := Machine{Labels: map[string]string{"tier": "db"}, Kubelet: v1alpha1.Kubelet{MaxPods: new(int32(12)), CPUCFSQuota: new(false)}}
	p, err := Nodeadm{MaxPods: 20}.plan(first)
	g.Expect(err).NotTo(HaveOccurred())
	var config nodeConfig
	g.Expect(sigsyaml.Unmarshal([]byte(p.parts[0].body), &config)).To(Succeed())

	edited := first
	edited.Kubelet = v1alpha1.Kubelet{EvictionHard: thresholds{"memory.available": "5%"}}
	task, err := NewTask(Edit{KubeletFlags: []string{"max-pods"}}, edited, Nodeadm{})
	g.Expect(err).NotTo(HaveOccurred())
	script := task.Steps[0].Files[slices.IndexFunc(task.Steps[0].Files, func(f File) bool { return f.Path == NodeadmFlagsFile })].Content
	for _, quote := range []string{`"`, ""} {
		environment := func(flags string) string {
			return "OTHER=\"on\"\nNODEADM_KUBELET_ARGS=" + quote + "--node-ip=10.0.0.9 " + flags + quote
		}
		file := filepath.Join(t.TempDir(), "environment")
		g.Expect(os.WriteFile(file, []byte(environment(strings.Join(config.Spec.Kubelet.Flags, " "))), 0o600)).To(Succeed())
		// It runs again at each restart of the kubelet.
		for range 2 {
			g.Expect(exec.CommandContext(t.Context(), "sed", "-i", "-E", script, file).CombinedOutput()).To(BeEmpty())
			g.Expect(os.ReadFile(file)).To(BeEquivalentTo(environment("--max-pods 20 --node-labels=tier=db --eviction-hard=memory.available<5%,nodefs.available<10%,nodefs.inodesFree<5%")))
		}
	}
}

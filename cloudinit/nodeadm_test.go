package cloudinit

import (
	"os"
	"os/exec"
	"path/filepath"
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
	var script strings.Builder
	for _, name := range []string{"max-pods", "eviction-hard"} {
		task, err := NewTask(Edit{KubeletFlags: []string{name}}, edited, Nodeadm{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(task.Steps[0].Owns).To(HaveLen(2), "the edits of other flags stay")
		script.WriteString(task.Steps[0].Files[1].Content)
	}
	for _, quote := range []string{`"`, ""} {
		environment := func(flags string) string {
			return "OTHER=\"on\"\nNODEADM_KUBELET_ARGS=" + quote + "--node-ip=10.0.0.9 " + flags + quote
		}
		file := filepath.Join(t.TempDir(), "environment")
		g.Expect(os.WriteFile(file, []byte(environment(strings.Join(config.Spec.Kubelet.Flags, " "))), 0o600)).To(Succeed())
		// It runs again at each restart of the kubelet.
		for range 2 {
			g.Expect(exec.CommandContext(t.Context(), "sed", "-i", "-E", script.String(), file).CombinedOutput()).To(BeEmpty())
			g.Expect(os.ReadFile(file)).To(BeEquivalentTo(environment("--max-pods 20 --cpu-cfs-quota=false --node-labels=tier=db --eviction-hard=memory.available<5%,nodefs.available<10%,nodefs.inodesFree<5%")))
		}
	}
}

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

// plan times the plugin on n new ManagedNodes, each in a file of its own.
func (w *environment) plan(n int) time.Duration {
	dir := w.b.TempDir()
	for _, name := range w.names(n) {
		manifest := fmt.Appendf(nil, "apiVersion: %s\nkind: ManagedNode\nmetadata:\n  name: %s\nspec:\n  nodegroup: %s\n  vcpus: 4\n  labels: [team=data]\n", v1alpha1.GroupVersion, name, w.group.Name)
		w.Expect(os.WriteFile(filepath.Join(dir, name+".yaml"), manifest, 0o600)).To(Succeed())
	}
	began := time.Now()
	out, err := exec.CommandContext(w.b.Context(), filepath.Join(sandbox.Root(), "bin", "kubectl-managednode"), "plan", "-f", dir, "--kubeconfig", w.cluster.Kubeconfig).CombinedOutput()
	took := time.Since(began)
	w.Expect(err).NotTo(HaveOccurred(), "%s", out)
	w.Expect(string(out)).To(ContainSubstring("Plan: %d create", n))
	return took
}

// BenchmarkPlan plans 500 and 5,000 nodes that draw their addresses from a pool.
func BenchmarkPlan(b *testing.B) {
	w := newEnvironment(b, cloudSettings{provider: sandbox.VSphere})
	pooled(w)
	m := w.startManager()
	w.apply(1)
	m.settle(0)
	var few, many time.Duration
	for b.Loop() {
		few += w.plan(500)
		many += w.plan(5000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(many.Seconds()/float64(b.N), "s/5000")
	b.ReportMetric(many.Seconds()/few.Seconds()/10, "growth")
}

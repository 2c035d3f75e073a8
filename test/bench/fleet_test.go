package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox"
)

var fleetSize = flag.Int("nodes", 2000, "The size of the big fleet. The small one has a tenth of it.")

const podsPerNode = 10

// lifelike gives a Node the bulk of a real one, most of which is its list of images.
func lifelike(node *corev1.Node) {
	for i := range 50 {
		name := fmt.Sprint("registry.example.com/team/service-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{name + ":1.2.3", name + "@sha256:" + strings.Repeat("0f", 32)}})
	}
}

// cost is what making one node of a fleet takes.
type cost struct{ cpuSeconds, calls, writes float64 }

// grow makes a fleet at once, in a cloud that takes no time. Its pods are there beforehand.
func grow(b *testing.B, nodes int) (*environment, *manager, cost) {
	w := newEnvironment(b, cloudSettings{provider: cmp.Or(os.Getenv("PROVIDER"), sandbox.VSphere)})
	w.Expect(each(slices.Repeat(w.names(nodes), podsPerNode), 16, func(node string) error {
		return w.cluster.Client.Create(b.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: node + "-pod-"},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		})
	})).To(Succeed())
	w.made = 0
	m := w.startManager()
	m.settle(1)
	idle := cost{m.cpuSeconds(), m.cloudCalls(), w.writes().total()}
	defer m.profileCPU()()
	took := w.apply(nodes)
	m.settle(0)
	n, written := float64(nodes), w.writes()
	b.Logf("%d nodes took %.1f s, %.1f passes each, and the writes %v", nodes, took.Seconds(), m.passes()/n, written)
	if vc, ok := w.cloud.(sandbox.VCenter); ok {
		b.Logf("The calls were %v", vc.CountByMethod())
	}
	return w, m, cost{(m.cpuSeconds() - idle.cpuSeconds) / n, (m.cloudCalls() - idle.calls) / n, (written.total() - idle.writes) / n}
}

// reportStatus has every kubelet report once, spread over d.
func (w *environment) reportStatus(d time.Duration) {
	var all corev1.NodeList
	w.Expect(w.cluster.Client.List(w.b.Context(), &all)).To(Succeed())
	turn := time.NewTicker(d / time.Duration(len(all.Items)))
	defer turn.Stop()
	w.Expect(each(all.Items, 8, func(node corev1.Node) error {
		<-turn.C
		heartbeat := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": %q}]}}`, time.Now().UTC().Format(time.RFC3339))
		return w.cluster.Client.Status().Patch(w.b.Context(), &node, client.RawPatch(types.StrategicMergePatchType, heartbeat))
	})).To(Succeed())
}

// BenchmarkFleet grows a small and a big fleet on PROVIDER, lets the big one rest, and restarts its manager.
func BenchmarkFleet(b *testing.B) {
	for b.Loop() {
		w, _, small := grow(b, *fleetSize/10)
		w.close()
		// The last node comes after the restart. A CCE cluster takes no more than 2,000.
		w, m, big := grow(b, *fleetSize-1)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(big.writes, "writes/node")
		b.ReportMetric(big.cpuSeconds*1000, "cpu-ms/node")
		b.ReportMetric(big.cpuSeconds/small.cpuSeconds, "cpu-growth")
		b.ReportMetric(big.calls, "calls/node")
		b.ReportMetric(big.calls/small.calls, "calls-growth")

		written, calls := w.writes().total(), m.cloudCalls()
		w.reportStatus(time.Minute)
		b.ReportMetric(w.writes().total()-written, "writes-at-rest")
		b.ReportMetric(m.cloudCalls()-calls, "calls-at-rest")
		peak := m.peakMiB()
		m.saveProfile(".heap", "heap?gc=1")

		w.Expect(m.Stop()).To(Succeed())
		written = w.writes().total()
		m = w.startManager()
		m.settle(*fleetSize - 1)
		b.ReportMetric(w.writes().total()-written, "writes-at-restart")
		b.Logf("The peak was %.0f MiB while the fleet grew, and %.0f MiB after the restart", peak, m.peakMiB())
		b.ReportMetric(max(peak, m.peakMiB()), "peak-MiB")

		w.Expect(m.Stop()).To(Succeed())
		w.startManager()
		b.ReportMetric(w.apply(1).Seconds(), "s/node-at-restart")
		w.close()
	}
}

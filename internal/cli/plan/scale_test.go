package plan

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

// fleet is a request with n nodes each that are new, resized, repaired and adopted, in a group that has a pool and a limit.
func fleet(t testing.TB, n int) Request {
	t.Helper()
	const group = "networks: [{network: lan, pools: [{from: 10.0.0.2, to: 10.0.255.0, prefixLength: 16}]}], " +
		"limits: {total: {nodes: 60000}}, repair: {maxUnhealthy: 100%}, allowAdoption: true"
	var live, files strings.Builder
	for i := range n {
		live.WriteString(joined(fmt.Sprint("ready-", i), "", v1alpha1.ReasonNodeReady) + joined(fmt.Sprint("down-", i), "", v1alpha1.ReasonNodeNotReady))
		files.WriteString(member(fmt.Sprint("new-", i), "", "") + member(fmt.Sprint("ready-", i), "vcpus: 4", "") +
			member(fmt.Sprint("adopted-", i), fmt.Sprintf("providerID: 'vsphere://%08d-0000-0000-0000-000000000000'", i), ""))
	}
	req := request(t, lab("")+live.String(), "", lab(group)+files.String())
	addSyncedNodes(t, &req.Cluster)
	for i := range n {
		var node corev1.Node
		node.Name, node.Spec.ProviderID = fmt.Sprint("foreign-", i), fmt.Sprintf("vsphere://%08d-0000-0000-0000-000000000000", i)
		req.Cluster.Nodes = append(req.Cluster.Nodes, node)
	}
	return req
}

func TestPlanningIsLinear(t *testing.T) {
	allocated := func(n int) uint64 {
		var before, after runtime.MemStats
		req := fleet(t, n)
		runtime.ReadMemStats(&before)
		result := Make(t.Context(), req)
		runtime.ReadMemStats(&after)
		if result.Count(Create) != n || result.Count(Adopt) != n || result.Count(Refuse) > 0 {
			t.Fatalf("got %+v", result)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	allocated(1) // The schemas are compiled once.
	if few, many := allocated(50), allocated(200); many > 5*few {
		t.Errorf("4 times the nodes allocate %d -> %d bytes", few, many)
	}
}

func BenchmarkMake(b *testing.B) {
	for _, nodes := range []int{1000, 8000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			req := fleet(b, nodes/4)
			b.ReportAllocs()
			for b.Loop() {
				Make(b.Context(), req)
			}
		})
	}
}

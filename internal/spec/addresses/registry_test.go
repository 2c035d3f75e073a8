package addresses

import (
	"net/netip"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/spec"
)

func TestRegistryFollowsClaims(t *testing.T) {
	span := spec.Range{From: netip.MustParseAddr("10.0.0.0"), To: netip.MustParseAddr("10.0.0.4"), Subnet: netip.MustParsePrefix("10.0.0.0/24")}
	group := v1alpha1.NodeGroup{}
	group.Status.HeldAddresses = []v1alpha1.HeldAddress{{Owner: "restored", Address: "10.0.0.1"}}
	registry := NewRegistry(nil, nil, []v1alpha1.NodeGroup{group})
	resolved := &spec.Resolved{PoolClaims: []spec.PoolClaim{{Ranges: []spec.Range{span}}}}
	resolved.Interfaces = []cloudinit.Interface{{Primary: true}}
	draw := func(name, want string) {
		t.Helper()
		mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		mn.Status.PoolAddresses, _ = registry.Allocator(mn).Allocate(resolved)
		registry.Update(mn)
		got := "none"
		for _, allocated := range mn.Status.PoolAddresses {
			got = allocated.Address
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	draw("a", "10.0.0.2/24")
	draw("b", "10.0.0.3/24")
	draw("c", "10.0.0.4/24")
	draw("d", "none")
	draw("restored", "10.0.0.1/24")
	registry.Update(&v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "b"}})
	draw("d", "10.0.0.3/24")
}

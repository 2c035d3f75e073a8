package addresses

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers/all"
)

// lowestFree returns the zero value if the range has no address for a node.
func lowestFree(from, to netip.Addr, bits int, taken []netip.Addr) netip.Prefix {
	for addr := from; addr.IsValid() && addr.Compare(to) <= 0; addr = addr.Next() {
		prefix := netip.PrefixFrom(addr, bits)
		first, last := !prefix.Contains(addr.Prev()), !prefix.Contains(addr.Next())
		pointToPoint := addr.BitLen()-bits <= 1
		if !slices.Contains(taken, addr) && (pointToPoint || !first && (!last || addr.Is6())) {
			return prefix
		}
	}
	return netip.Prefix{}
}

// held is the annotation in which another Node lists its addresses.
func FuzzDraw(f *testing.F) {
	f.Add("10.0.0.0", "10.0.0.9", uint8(24), "10.0.0.1", "10.0.0.2,10.0.0.3")
	f.Add("10.0.0.254", "10.0.0.255", uint8(24), "", "10.0.0.254")
	f.Add("10.0.0.0", "10.0.0.1", uint8(31), "", ",junk")
	f.Add("fd00::", "fd00::ffff", uint8(64), "fd00::1", "FD00:0::2")
	f.Add("10.0.0.9", "10.0.1.9", uint8(24), "", "")
	f.Add("fd00::1%a", "fd00::9", uint8(64), "", "fd00::1")
	f.Fuzz(func(t *testing.T, from, to string, bits uint8, gateway, held string) {
		var (
			mn    v1alpha1.ManagedNode
			group v1alpha1.NodeGroup
			other corev1.Node
		)
		mn.Name, other.Name, other.Annotations = "self", "other", map[string]string{v1alpha1.AddressesAnnotation: held}
		group.Spec.Networks = []v1alpha1.Network{{
			Network: "a", Gateway: v1alpha1.IP(gateway), Pools: []v1alpha1.AddressPool{{From: v1alpha1.IP(from), To: v1alpha1.IP(to), PrefixLength: int32(bits)}},
		}}
		resolved, err := spec.Resolve(&mn, spec.NewGroup(&group, all.Describe))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "NodeGroup spec.networks[0].") {
				t.Fatalf("the refusal names no field: %q", err)
			}
			return
		}
		var taken []netip.Addr
		for _, text := range append(strings.Split(held, ","), gateway) {
			taken = append(taken, parse(text))
		}
		want := lowestFree(netip.MustParseAddr(from).WithZone(""), netip.MustParseAddr(to), int(bits), taken)
		allocator := NewAllocator(&mn, nil, []corev1.Node{other}, []v1alpha1.NodeGroup{group})
		allocated, p := allocator.Allocate(resolved)
		if p != nil && !want.IsValid() {
			return
		}
		if p != nil || len(allocated) != 1 || allocated[0].Address != want.String() || !want.Contains(netip.MustParseAddr(to)) {
			t.Fatalf("got %v, %v; want %s", allocated, p, want)
		}
		if back := TakeBack(resolved, []string{"junk", want.Addr().String()}); !slices.Equal(back, allocated) {
			t.Fatalf("%v is taken back as %v", allocated, back)
		}
		mn.Status.PoolAddresses = allocated
		checkKept(t, allocator, &mn, &group)
	})
}

func checkKept(t *testing.T, allocator Allocator, mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) {
	t.Helper()
	allocated := mn.Status.PoolAddresses
	resolved, err := spec.Resolve(mn, spec.NewGroup(group, all.Describe))
	if err != nil {
		if !strings.HasPrefix(err.Error(), "NodeGroup spec.networks[0].gateway: ") {
			t.Fatalf("%v is refused once it is allocated: %v", allocated, err)
		}
		return
	}
	if again, p := allocator.Allocate(resolved); p != nil || !slices.Equal(again, allocated) || resolved.NeedsAllocation() || allocator.Check(resolved) != nil {
		t.Fatalf("%v is not kept: %v, %v", allocated, again, p)
	}
	if NewAllocator(&v1alpha1.ManagedNode{}, []v1alpha1.ManagedNode{*mn}, nil, nil).Check(resolved) == nil {
		t.Fatalf("another node could have %v too", allocated)
	}
}

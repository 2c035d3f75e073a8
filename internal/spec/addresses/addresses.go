// Package addresses knows who has each address in the cluster, and allocates free ones from pools. It does no I/O.
package addresses

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// Allocator has the addresses of all but one ManagedNode. Only secondary interfaces on separate networks may share one.
// The zero value is good only for Check, which it always passes.
type Allocator struct {
	registry *Registry
	// self are the holders that stand for that one ManagedNode.
	self []holder
	// Networks are the cloud's answers to the names of the node's secondary networks. Without one, a network is known by that name alone.
	Networks []v1alpha1.Reference
}

// network returns that of one of the node's interfaces.
func (a Allocator) network(resolved *spec.Resolved, index int) network {
	if resolved.Interfaces[index].Primary {
		return nil
	}
	return networkNamed(resolved.NICs[index].Network, a.Networks)
}

func parse(text string) netip.Addr {
	bare, _, _ := strings.Cut(text, "/")
	addr, _ := netip.ParseAddr(bare) // The zero value matches no real address.
	return addr
}

// Canonical returns addresses in the form in which the operator writes them, so that they can be compared as text.
func Canonical(addresses []string) (canonical []string) {
	for _, text := range addresses {
		canonical = append(canonical, parse(text).String())
	}
	return canonical
}

// Claimed returns the addresses that mn's status says are its own.
func Claimed(mn *v1alpha1.ManagedNode) (claimed []string) {
	if record := mn.Status.Machine; record != nil {
		claimed = slices.Concat(mn.Status.Addresses, record.StaticAddresses)
	}
	if op := mn.Status.Operation; op != nil {
		claimed = append(claimed, op.Addresses...)
	}
	for _, allocated := range mn.Status.PoolAddresses {
		claimed = append(claimed, parse(allocated.Address).String())
	}
	return claimed
}

// NewAllocator reads the cluster as self sees it.
func NewAllocator(self *v1alpha1.ManagedNode, all []v1alpha1.ManagedNode, allNodes []corev1.Node, groups []v1alpha1.NodeGroup) Allocator {
	return NewRegistry(all, allNodes, groups).Allocator(self)
}

// holderOf names who else has addr, or is empty.
func (a Allocator) holderOf(addr netip.Addr, on network) string {
	if a.registry == nil {
		return ""
	}
	var found holder
	for _, h := range a.registry.conflicts(addr, on) {
		if h.kind >= found.kind && !slices.Contains(a.self, h) {
			found = h
		}
	}
	return found.String()
}

// lowestFree returns the first address of r that is free and not among own, or the zero value.
func (a Allocator) lowestFree(r spec.Range, on network, own []string) (lowest netip.Addr) {
	free := func(addr netip.Addr) bool {
		return usable(r, addr) && !a.registry.reserved[addr] && a.holderOf(addr, on) == "" && !slices.Contains(own, addr.String())
	}
	for addr := a.registry.firstUnclaimed(r, on); within(r, addr) && !lowest.IsValid(); addr = addr.Next() {
		if free(addr) {
			lowest = addr
		}
	}
	// A lower address is claimed, but perhaps only by this node.
	for _, h := range a.self {
		for _, addr := range a.registry.claims[h] {
			if free(addr) && (!lowest.IsValid() || addr.Less(lowest)) {
				lowest = addr
			}
		}
	}
	return lowest
}

// Check names the holder of one of the static addresses.
func (a Allocator) Check(resolved *spec.Resolved) *problem.Problem {
	for i, iface := range resolved.Interfaces {
		for _, prefix := range iface.Addresses {
			if holder := a.holderOf(prefix.Addr(), a.network(resolved, i)); holder != "" {
				return problem.Stalledf(v1alpha1.ReasonAddressConflict, "spec.networks: %s has the address %s; choose another, or delete that node", holder, prefix.Addr())
			}
		}
	}
	return nil
}

// Allocate returns an address for each pool claim: the one that it has, or else the lowest free one.
func (a Allocator) Allocate(resolved *spec.Resolved) (allocated []v1alpha1.PoolAddress, _ *problem.Problem) {
	own := resolved.StaticAddresses()
	for _, d := range resolved.PoolClaims {
		for _, r := range d.Ranges {
			if d.Address.IsValid() {
				break
			}
			if addr := a.lowestFree(r, a.network(resolved, d.Interface), own); addr.IsValid() {
				d.Address = netip.PrefixFrom(addr, r.Subnet.Bits())
			}
		}
		if !d.Address.IsValid() {
			return nil, problem.Stalledf(v1alpha1.ReasonPoolExhausted,
				"The pools of network %q in %s have no free address; widen them in the NodeGroup, or delete a node", d.Network, d.Ranges[0].Subnet)
		}
		own, allocated = append(own, d.Address.Addr().String()), append(allocated, v1alpha1.PoolAddress{Network: d.Network, Address: d.Address.String()})
	}
	return allocated, nil
}

// TakeBack returns, for each pool claim, the first address that a machine is known to have in a pool's subnet.
func TakeBack(resolved *spec.Resolved, known []string) (allocated []v1alpha1.PoolAddress) {
	for _, d := range resolved.PoolClaims {
		for _, text := range known {
			addr := parse(text)
			if i := slices.IndexFunc(d.Ranges, func(r spec.Range) bool { return r.Subnet.Contains(addr) }); i >= 0 {
				allocated = append(allocated, v1alpha1.PoolAddress{Network: d.Network, Address: netip.PrefixFrom(addr, d.Ranges[i].Subnet.Bits()).String()})
				break
			}
		}
	}
	return allocated
}

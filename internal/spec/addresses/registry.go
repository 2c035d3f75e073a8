package addresses

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

type holderKind int

// The kinds of holder. A message names the last of them that has an address.
const (
	machineHolder holderKind = iota + 1
	nodeHolder
	managedNodeHolder
)

var holderPrefixes = map[holderKind]string{machineHolder: "the machine of ", nodeHolder: "Node ", managedNodeHolder: "ManagedNode "}

type holder struct {
	kind holderKind
	name string
}

func (h holder) String() string { return holderPrefixes[h.kind] + h.name }

// Registry has every address of a cluster. It is built once, and then gives each ManagedNode its Allocator.
type Registry struct {
	holders map[netip.Addr][]holder
	claims  map[holder][]netip.Addr
	// reserved are the addresses that a manifest names, which no pool gives out.
	reserved map[netip.Addr]bool
	// origins says what the holders' machines were built from. Few addresses have two holders, so it is read only then.
	origins map[holder]func() *v1alpha1.Origin
	// cursors has, for a pool, an address below which all are claimed or reserved.
	cursors map[pool]netip.Addr
}

// pool is a range, with the name of its network if that is a secondary one.
type pool struct {
	spec.Range
	network string
}

// NewRegistry reads a cluster. Nodes and groups speak for machines that have no ManagedNode, or one that has lost its status.
func NewRegistry(all []v1alpha1.ManagedNode, allNodes []corev1.Node, groups []v1alpha1.NodeGroup) *Registry {
	r := &Registry{
		holders: map[netip.Addr][]holder{}, claims: map[holder][]netip.Addr{}, reserved: map[netip.Addr]bool{},
		origins: map[holder]func() *v1alpha1.Origin{}, cursors: map[pool]netip.Addr{},
	}
	for i := range groups {
		r.reserve(groups[i].Spec.Networks)
		for _, h := range groups[i].Status.HeldAddresses {
			r.claim(holder{machineHolder, h.Owner}, h.Address)
		}
	}
	for i := range allNodes {
		if node := &allNodes[i]; node.DeletionTimestamp == nil {
			r.claim(holder{nodeHolder, node.Name}, nodes.Addresses(node)...)
			r.origins[holder{nodeHolder, node.Name}] = sync.OnceValue(func() *v1alpha1.Origin { return nodes.Origin(node) })
		}
	}
	for i := range all {
		r.reserve(all[i].Spec.Networks)
		r.Update(&all[i])
	}
	return r
}

// Allocator returns the cluster as self sees it.
func (r *Registry) Allocator(self *v1alpha1.ManagedNode) Allocator {
	r.reserve(self.Spec.Networks)
	// Another machine's Node with this name is reported as a name conflict instead.
	return Allocator{registry: r, self: []holder{{machineHolder, self.OwnerName()}, {managedNodeHolder, self.Name}, {nodeHolder, self.Status.NodeName}, {nodeHolder, spec.NodeName(self)}}}
}

// Update replaces mn's claims with those that its status has now.
func (r *Registry) Update(mn *v1alpha1.ManagedNode) {
	h, claimed := holder{managedNodeHolder, mn.Name}, Claimed(mn)
	before := r.claims[h]
	r.origins[h] = func() *v1alpha1.Origin { return originOf(mn) }
	if slices.EqualFunc(before, claimed, func(addr netip.Addr, text string) bool { return addr == parse(text) }) {
		return
	}
	for _, addr := range before {
		r.holders[addr] = slices.DeleteFunc(r.holders[addr], func(other holder) bool { return other == h })
	}
	delete(r.claims, h)
	r.claim(h, claimed...)
	for _, addr := range before {
		for span, cursor := range r.cursors {
			if within(span.Range, addr) && addr.Less(cursor) {
				r.cursors[span] = addr
			}
		}
	}
}

func (r *Registry) claim(h holder, addresses ...string) {
	for _, text := range addresses {
		addr := parse(text)
		r.holders[addr], r.claims[h] = append(r.holders[addr], h), append(r.claims[h], addr)
	}
}

// conflicts returns those who have addr on the network, or on one that may be the same.
func (r *Registry) conflicts(addr netip.Addr, on network) []holder {
	if on == nil {
		return r.holders[addr]
	}
	return slices.DeleteFunc(slices.Clone(r.holders[addr]), func(h holder) bool {
		return r.origins[h] != nil && on.separateFrom(networkOf(r.origins[h](), addr))
	})
}

func (r *Registry) reserve(networks []v1alpha1.Network) {
	for _, n := range networks {
		r.reserved[parse(string(n.Address))], r.reserved[parse(string(n.Gateway))] = true, true
		for _, address := range n.Addresses {
			r.reserved[parse(string(address))] = true
		}
		for _, route := range n.Routes {
			r.reserved[parse(string(route.Via))] = true
		}
	}
}

// firstUnclaimed skips the addresses at the start of span that are taken. It remembers how far it got, so that filling a pool takes one pass.
func (r *Registry) firstUnclaimed(span spec.Range, on network) netip.Addr {
	key := pool{span, strings.Join(on, "\n")}
	addr, known := r.cursors[key]
	if !known {
		addr = span.From
	}
	for addr.IsValid() && addr.Less(span.To) && (!usable(span, addr) || r.reserved[addr] || len(r.conflicts(addr, on)) > 0) {
		addr = addr.Next()
	}
	r.cursors[key] = addr
	return addr
}

func within(r spec.Range, addr netip.Addr) bool {
	return addr.IsValid() && !addr.Less(r.From) && !r.To.Less(addr)
}

// usable reports whether addr is in r, and is neither its subnet's own address nor its broadcast address.
func usable(r spec.Range, addr netip.Addr) bool {
	return within(r, addr) && (r.Subnet.Bits() >= addr.BitLen()-1 || addr != r.Subnet.Addr()) && !spec.IsBroadcast(r.Subnet, addr)
}

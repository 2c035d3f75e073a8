package plan

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// adopt plans a node whose machine exists and is not in its status.
func (n *node) adopt() *problem.Problem {
	source := cmp.Or(n.annotated, n.o.NodeToAdopt)
	if source == nil {
		return n.o.AdoptionProblem
	}
	if other := n.cluster.byNodeName.first(source.Name); other != nil {
		return problem.Stalledf(v1alpha1.ReasonCannotAdopt, "Node %s goes to ManagedNode %s. Delete this object", source.Name, other.Name)
	}
	m := n.bind(source)
	if n.o.SpecProblem != nil {
		return n.o.SpecProblem
	}
	n.item.Verdict = Adopt
	n.describe(flavors.Choice{Size: m.Size, Flavor: m.Flavor})
	n.item.Machine.NodeName, n.item.Machine.Addresses = source.Name, slices.DeleteFunc(n.item.Machine.Addresses, func(a Address) bool {
		prefix, err := netip.ParsePrefix(a.Address)
		return err == nil && !slices.Contains(m.Addresses, prefix.Addr())
	})
	if n.o.Resolved.NeedsAllocation() {
		// A stand-in, so that the address is neither a difference nor left for another node.
		n.item.note("Its Node does not show its pool address. The operator reads that from the machine, and keeps it")
		if p := n.allocate(); p != nil {
			return p
		}
		n.mn.Status.PoolAddresses = n.o.Status().PoolAddresses
		n.bind(source)
	}
	if n.compareNode(); n.compareMachine() {
		n.item.unknown("the differences come from its Node, and the operator goes by the machine itself")
	}
	return nil
}

// bind observes the node as if it had taken over the machine of source, which stands in for the cloud.
func (n *node) bind(source *corev1.Node) *providers.Machine {
	source = source.DeepCopy()
	source.Spec.ProviderID = cmp.Or(nodes.Identity(source), source.Name)
	m := &providers.Machine{
		ProviderID: source.Spec.ProviderID, Power: providers.Running, Adopted: true, Resizing: v1alpha1.Resizing{Cold: true, Disk: true},
		Size: guessSize(source, n.o.Resolved.Size), Zone: n.o.Resolved.Zone, Addresses: presumedAddresses(n.o.Resolved, knownAddresses(source)),
	}
	if origin := nodes.Origin(source); origin != nil && origin.Fit.Flavor != "" {
		m.Size, m.Flavor = origin.Fit.Given, origin.Fit.Flavor
	}
	in := n.cluster.inventory(n.mn, n.group.applied)
	in.Cloud.Machines, in.Nodes = []*providers.Machine{m}, []corev1.Node{*source}
	n.o = lifecycle.Match(in).Assess(lifecycle.Details{})
	return m
}

func knownAddresses(node *corev1.Node) (known []netip.Addr) {
	all := nodes.Addresses(node)
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeExternalIP {
			all = append(all, a.Address)
		}
	}
	for _, text := range all {
		if addr, err := netip.ParseAddr(text); err == nil {
			known = append(known, addr)
		}
	}
	return known
}

// presumedAddresses adds to those that a Node shows each static address in a subnet of which it shows none.
func presumedAddresses(resolved *spec.Resolved, known []netip.Addr) []netip.Addr {
	all := slices.Clone(known)
	for _, iface := range resolved.Interfaces {
		for _, prefix := range iface.Addresses {
			if !slices.ContainsFunc(known, prefix.Contains) {
				all = append(all, prefix.Addr())
			}
		}
	}
	return all
}

// guessSize reads a machine's size from its Node's capacity, which lacks the memory that the kernel keeps and says nothing of the disk.
func guessSize(node *corev1.Node, asked v1alpha1.Size) v1alpha1.Size {
	const step = 512
	size, capacity := asked, node.Status.Capacity
	size.VCPUs = cmp.Or(int32(capacity.Cpu().Value()), asked.VCPUs)
	if seen, want := capacity.Memory().Value()>>20, int64(asked.MemorySizeInMb); seen > want || seen > 0 && seen*5 < want*4 {
		size.MemorySizeInMb = int32((seen + step - 1) / step * step)
	}
	return size
}

package plan

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/internal/spec/flavors"
)

// adopt plans a node whose machine exists and is not in its status. The Node has to speak for the cloud.
func (n *node) adopt() (p *problem.Problem) {
	source, status := n.marked, &n.mn.Status
	if source == nil {
		if source, p = n.adoptionSource(); p != nil {
			return p
		}
	}
	if other := n.world.byNodeName.first(source.Name); other != nil {
		return problem.Stalledf(v1alpha1.ReasonCannotAdopt, "Node %s goes to ManagedNode %s; delete this object", source.Name, other.Name)
	}
	status.KeptName, status.NodeName = source.Name, source.Name
	known := knownAddresses(source)
	status.PoolAddresses = addresses.TakeBack(n.resolved, known)
	if p := n.merge(); p != nil {
		return p
	}
	size := guessSize(source, n.resolved.Size)
	n.item.Verdict = Adopt
	n.describe(flavors.Choice{Size: size})
	presumed := presumedAddresses(n.resolved, known)
	n.item.Machine.Addresses = slices.DeleteFunc(n.item.Machine.Addresses, func(a Address) bool {
		bare, _, static := strings.Cut(a.Address, "/")
		return static && !slices.Contains(presumed, bare)
	})
	if n.resolved.NeedsAllocation() {
		// A stand-in, so that the address is neither a difference nor left for another node.
		n.item.note("Its Node does not show its address in a pool, which is read from the machine and kept")
		if p := n.draw(); p != nil {
			return p
		}
	}

	record := &v1alpha1.MachineRecord{Resizing: v1alpha1.Resizing{Cold: true, Disk: true}, StaticAddresses: nodes.DeclaredAddresses(source)}
	if json.Unmarshal([]byte(source.Annotations[v1alpha1.OriginAnnotation]), &record.Origin) != nil || record.Origin == nil {
		record.Origin, record.StaticAddresses = drift.Adopted(n.mn, &n.group.NodeGroup, n.resolved, source, presumedAddresses(n.resolved, known))
	}
	if fit := record.Origin.Fit; fit.Flavor != "" {
		size, status.MachineType = fit.Given, fit.Flavor
		n.item.Machine.Size, n.item.Machine.Flavor = size, fit.Flavor
	}
	status.Machine, status.Size, status.Zone, status.ProviderID = record, actual(size), n.resolved.Zone, cmp.Or(nodes.Identity(source), source.Name)
	n.compareNode(source)
	if n.compareMachine() != nil {
		n.item.note("The differences are judged by its Node; the operator goes by the machine")
	}
	return nil
}

// adoptionSource chooses among the Nodes that have the node's provider ID, its old name, or it as their owner.
func (n *node) adoptionSource() (*corev1.Node, *problem.Problem) {
	w := n.world
	if providerID := n.mn.Spec.ProviderID; providerID != "" {
		_, id, _ := strings.Cut(providerID, "://")
		return adoption.Source(n.mn, &n.group.NodeGroup, nil, w.nodesByIdentity.all(nodes.Identities(providerID, id)...))
	}
	name, candidates := n.mn.Status.Predecessor.NodeName, w.nodesByLegacyOwner.all(n.mn.Name)
	if named := w.nodesByName.first(name); named != nil && nodes.LegacyOwner(named) != n.mn.Name {
		candidates = append(candidates, *named)
	}
	return adoption.Source(n.mn, &n.group.NodeGroup, w.byLegacyName.all(name), candidates)
}

func knownAddresses(node *corev1.Node) []string {
	known := nodes.Addresses(node)
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeExternalIP {
			known = append(known, a.Address)
		}
	}
	return known
}

// presumedAddresses adds to those that a Node shows each static address in a subnet of which it shows none.
func presumedAddresses(resolved *spec.Resolved, known []string) []string {
	all := slices.Clone(known)
	for _, iface := range resolved.Interfaces {
		for _, prefix := range iface.Addresses {
			if !slices.ContainsFunc(known, func(text string) bool {
				addr, err := netip.ParseAddr(text)
				return err == nil && prefix.Contains(addr)
			}) {
				all = append(all, prefix.Addr().String())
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

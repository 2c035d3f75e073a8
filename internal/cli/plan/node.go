package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

// node is one ManagedNode in the course of its plan.
type node struct {
	*object
	world *world
	// mn points into world.managed.
	mn *v1alpha1.ManagedNode
	// group is nil if there is none.
	group    *group
	resolved *spec.Resolved
	// marked is the Node of a machine that bears this node's mark, where status knows of none.
	marked *corev1.Node
	// pruned says that it is deleted for want of a manifest.
	pruned bool
}

func (n *node) observe() {
	if n.content == nil || n.hasMachine() {
		return
	}
	n.mn.Status.Predecessor = adoption.Signs(n.mn, n.world.nodesByLegacyOwner.first(n.mn.Name) != nil)
	n.marked = n.world.nodesByOwner.first(n.mn.Name)
}

func (n *node) hasMachine() bool { return admission.HasMachine(n.mn) }

func (n *node) expectsMachine() bool {
	return n.marked != nil || n.mn.Spec.ProviderID != "" || n.mn.Status.Predecessor != nil
}

func (n *node) orphaned() bool {
	return n.group != nil && n.group.orphans.Has(n.mn.Name)
}

func (n *node) turn() int {
	switch {
	case n.hasMachine():
		return 1
	case n.expectsMachine() || n.orphaned():
		return 0
	}
	return 2
}

// node returns the Node of its machine, or nil.
func (n *node) node() *corev1.Node {
	return n.world.nodesByIdentity.first(nodes.Identities(n.mn.Status.ProviderID, n.mn.Status.Machine.SystemUUID)...)
}

func (n *node) plan() {
	if n.refused() && !n.pruned {
		return
	}
	switch p := n.decide(); {
	case p != nil:
		n.item.refuse(p.Reason, p.Message)
	case admission.Paused(n.mn):
		n.item.note("Nothing is done until the annotation %s is removed", v1alpha1.PausedAnnotation)
	case admission.Paused(beforeApply(n.object, n.mn)):
		n.item.note("It is no longer paused")
		if n.item.Verdict == Unchanged {
			n.item.Verdict = Edit
		}
	}
	if !n.refused() && !n.pruned && n.mn.DeletionTimestamp == nil {
		n.reportHealth()
	}
}

func (n *node) decide() *problem.Problem {
	switch {
	case n.pruned:
		n.prune()
		return nil
	case n.mn.DeletionTimestamp != nil:
		n.goOnDeleting()
		return nil
	case n.group == nil:
		return problem.Stalledf(v1alpha1.ReasonGroupNotFound,
			"spec.nodegroup: neither the cluster nor the files have a valid NodeGroup %s; give its manifest with -f, or correct the name", n.mn.Spec.NodeGroup)
	}
	if p := n.merge(); p != nil {
		return p
	}
	switch {
	case n.hasMachine():
		p := n.update()
		n.repair()
		return p
	case n.expectsMachine():
		return n.adopt()
	case n.orphaned():
		n.item.Verdict = Adopt
		n.item.note("It takes back the orphan that bears its name, which has no Node to compare with")
		return nil
	}
	return n.create()
}

func (n *node) merge() *problem.Problem {
	mn, g := n.mn, n.group
	named := func(t v1alpha1.MachineType) bool { return t.Name == mn.Spec.MachineType }
	if g.hasFlavors() && !g.stored && !slices.ContainsFunc(g.Spec.MachineTypes, named) {
		// It may be a flavour, and the group has yet to list those.
		mn = mn.DeepCopy()
		mn.Spec.MachineType = ""
	}
	var err error
	n.resolved, err = spec.Supported(mn, &g.NodeGroup, g.lacks())
	return problem.Of(err)
}

func (n *node) describe(choice flavors.Choice) {
	m := &Machine{NodeName: spec.NodeName(n.mn), Size: choice.Size, Flavor: choice.Flavor, Zone: choice.Zone}
	for i, iface := range n.resolved.Interfaces {
		network := n.resolved.NICs[i].Network
		for _, prefix := range iface.Addresses {
			pooled := slices.ContainsFunc(n.resolved.PoolClaims, func(d spec.PoolClaim) bool { return d.Address == prefix })
			m.Addresses = append(m.Addresses, Address{network, prefix.String(), pooled})
		}
		if iface.DHCP4 {
			m.Addresses = append(m.Addresses, Address{Network: network, Address: "dhcp"})
		}
		if iface.DHCP6 {
			m.Addresses = append(m.Addresses, Address{Network: network, Address: "dhcp6"})
		}
	}
	n.item.Machine = m
}

func actual(s v1alpha1.Size) *v1alpha1.ActualSize {
	return &v1alpha1.ActualSize{VCPUs: s.VCPUs, MemorySizeInMb: s.MemorySizeInMb, DiskSizeInMb: s.DiskSizeInMb}
}

package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

// node is one ManagedNode while it is planned.
type node struct {
	*object
	cluster *cluster
	// mn points into cluster.managed.
	mn *v1alpha1.ManagedNode
	// group is nil if there is none.
	group *group
	// o is set once planning begins, and has what the plan has claimed for the node.
	o *lifecycle.Observation
	// annotated is a Node that names this node as its owner, while status knows of no machine.
	annotated *corev1.Node
	// successor takes over its machine. awaited names a node that asks for the machine, and is refused.
	successor *node
	awaited   string
	// counted is the size that the group's usage includes for it.
	counted spec.Usage
}

// findMachine looks for signs of a machine that status does not have.
func (n *node) findMachine() {
	if n.content != nil && !n.mn.HasMachine() && n.successor == nil {
		n.mn.Status.Predecessor = adoption.PredecessorOf(n.mn, n.cluster.nodesByLegacyOwner.first(n.mn.OwnerName()) != nil)
		n.annotated = n.cluster.nodesByOwner.first(n.mn.OwnerName())
	}
}

func (n *node) orphaned() bool { return n.group != nil && n.group.orphans.Has(n.mn.OwnerName()) }

// takesOverMachine reports whether a machine exists that is not in the node's status.
func (n *node) takesOverMachine() bool {
	return !n.mn.HasMachine() && (n.annotated != nil || n.mn.Spec.ProviderID != "" || n.mn.Status.Predecessor != nil || n.orphaned())
}

// turn puts machines that exist first: their names, addresses and sizes are taken already.
func (n *node) turn() int {
	switch {
	case n.takesOverMachine():
		return 0
	case n.mn.HasMachine():
		return 1
	}
	return 2
}

// affected reports whether the files have a say in what happens to the node.
func (n *node) affected() bool {
	return n.inFiles() || n.pruned || n.successor != nil && n.successor.affected() || n.set != nil && (n.set.inFiles() || n.set.pruned) ||
		n.group != nil && (n.group.edited || n.group.item.Verdict == Edit || len(n.group.secretsInFiles) > 0)
}

func (n *node) plan() {
	if n.successor != nil {
		n.passOn()
		return
	}
	if n.refused() && !n.pruned {
		return
	}
	switch p := n.decide(); {
	case p != nil:
		n.item.refuse(p.Reason, p.Message)
	case n.mn.IsPaused():
		n.item.note("Nothing is done until the annotation %s is removed", v1alpha1.PausedAnnotation)
	case beforeApply(n.object, n.mn).IsPaused():
		n.item.note("It is no longer paused")
		if n.item.Verdict == Unchanged {
			n.item.Verdict = Edit
		}
	}
	if n.o != nil {
		n.describeMove()
		n.describeDisks()
		n.reportUnknowns()
		n.mn.Status = *n.o.Status()
		n.reportHealth()
	}
	n.describeEdit()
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
			"spec.nodegroup: neither the cluster nor the files have a valid NodeGroup %s. Give its manifest with -f, or correct the name", n.mn.Spec.NodeGroup)
	}
	switch n.o = n.cluster.observe(n.mn, n.group.applied); {
	case n.o.SpecProblem != nil:
		return n.o.SpecProblem
	case n.mn.HasMachine():
		p := n.update()
		n.repair()
		return p
	case n.annotated != nil || lifecycle.StateOf(n.o) == lifecycle.StateAdopting:
		return n.adopt()
	case n.orphaned():
		n.item.Verdict = Adopt
		n.item.unknown("the orphaned machine that it takes back has no Node to compare with")
		return nil
	}
	return n.create()
}

func (n *node) describe(choice flavors.Choice) {
	resolved := n.o.Resolved
	m := &Machine{NodeName: spec.NodeName(n.o.ManagedNode), Size: choice.Size, Flavor: choice.Flavor, Zone: choice.Zone, GPUs: cmp.Or(choice.GPUs, resolved.GPUs)}
	for i, iface := range resolved.Interfaces {
		network := resolved.NICs[i].Network
		for _, prefix := range iface.Addresses {
			pooled := slices.ContainsFunc(resolved.PoolClaims, func(c spec.PoolClaim) bool { return c.Address == prefix })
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

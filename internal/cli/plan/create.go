package plan

import (
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

func (n *node) create() *problem.Problem {
	name := spec.NodeName(n.mn)
	_, picksNames := n.group.lacks()[providers.NodeName]
	if !picksNames && n.world.nodesByName.first(name) != nil {
		return admission.NameTaken(name)
	}
	choice, p := n.order()
	if p != nil {
		return p
	}
	if p := n.admit(choice.Size); p != nil {
		return p
	}
	n.item.Verdict = Create
	if n.describe(choice); picksNames {
		n.item.Machine.NodeName = ""
	}
	if n.mn.Spec.ControlPlane {
		n.item.note("It joins in its turn, once the control plane's Secret and etcd are found in order")
	}
	n.mn.Status.Machine, n.mn.Status.Size = &v1alpha1.MachineRecord{StaticAddresses: n.resolved.StaticAddresses()}, actual(choice.Size)
	return nil
}

// order draws the addresses of a new machine, and chooses its flavour and zone.
func (n *node) order() (flavors.Choice, *problem.Problem) {
	g, asked := n.group, flavors.Choice(n.resolved.Requirements)
	if p := g.problem(); p != nil {
		return asked, p
	}
	if p := n.draw(); p != nil {
		return asked, p
	}
	switch {
	case !g.hasFlavors():
		if asked.Zone != "" && !slices.Contains(traitsOf(&g.NodeGroup).zones, n.mn.Spec.Zone) {
			return asked, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.zone: NodeGroup %s has no zone %q; add it there, or choose another", g.Name, asked.Zone)
		}
		return asked, nil
	case len(g.Status.Offerings) == 0:
		n.item.note("NodeGroup %s has not listed its flavours yet, so the real size may be bigger", g.Name)
		return asked, nil
	}
	choice, p := flavors.Choose(g.stock(), n.resolved.Requirements)
	if p != nil && !p.Stalled {
		n.item.note("%s", p.Message)
		return asked, nil
	}
	return choice, p
}

func (n *node) draw() *problem.Problem {
	if !n.resolved.NeedsAllocation() {
		return nil
	}
	drawn, p := n.world.addresses.Allocator(n.mn).Allocate(n.resolved)
	if p != nil {
		return p
	}
	n.mn.Status.PoolAddresses = drawn
	return n.merge()
}

// admit says whether a machine of the size fits beside the others.
func (n *node) admit(size v1alpha1.Size) *problem.Problem {
	g := &n.group.NodeGroup
	rivals := admission.Conflicts{SameName: n.world.byWantedName.all(spec.NodeName(n.mn)), Allocator: n.world.addresses.Allocator(n.mn)}
	// Totals are checked last, from the group's list of sizes, so that the members are not read again for each node.
	if p := rivals.Admit(n.mn, g, n.resolved, size); p != nil && p.Reason != v1alpha1.ReasonLimitReached {
		return p
	}
	if g.Spec.Limits.Total == (v1alpha1.NodeGroupSpec{}).Limits.Total {
		return nil
	}
	return problem.Of(spec.CheckTotals(g, size, n.group.sizes.except(n.mn.Name)))
}

package plan

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

func (n *node) create() *problem.Problem {
	if d := lifecycle.Decide(n.o); d.Stalled {
		return problem.Stalledf(d.Reason, "%s", d.Message)
	}
	choice, p := n.choose()
	if p != nil {
		return p
	}
	n.item.Verdict = Create
	if n.describe(choice); n.o.Group.PicksNames() {
		n.item.Machine.NodeName = ""
	}
	if n.mn.Spec.ControlPlane {
		n.item.note("It joins in its turn, after the operator has checked the control plane's Secret and etcd")
	}
	if spread := n.mn.Spec.Spread; spread != nil {
		n.item.note("Its host is chosen once it is applied, apart from the other members of the spread group %s", spread.Group)
	}
	n.o = n.o.RecordDiskClaim().RecordCreate(choice, assigned, "", n.o.Now)
	return nil
}

// choose allocates the addresses of a new machine, chooses its flavor and zone, and admits it.
func (n *node) choose() (flavors.Choice, *problem.Problem) {
	if p := n.allocate(); p != nil {
		return flavors.Choice{}, p
	}
	choice, p := n.o.Choose()
	switch {
	case lacksOfferings(n.group.applied):
		n.item.unknown("NodeGroup %s has not listed its flavors yet, so the real size may be bigger", n.group.Name)
	case p != nil && p.Stalled:
		return choice, p
	case p != nil:
		n.item.note("%s", p.Message)
		choice = flavors.Choice(n.o.Resolved.Requirements)
	}
	return choice, n.admit(choice.Size)
}

func (n *node) allocate() (p *problem.Problem) {
	if n.o.Resolved.NeedsAllocation() {
		n.o, p = n.o.Allocate(n.cluster.addresses.Allocator(n.o.ManagedNode))
	}
	return p
}

func (n *node) admit(size v1alpha1.Size) *problem.Problem {
	mn := n.o.ManagedNode
	return admission.Conflicts{
		SameName: n.cluster.byWantedName.all(spec.NodeName(mn)), Allocator: n.cluster.addresses.Allocator(mn), Usage: n.group.usage.Add(-1, n.counted),
	}.Admit(mn, n.o.Resolved, size)
}

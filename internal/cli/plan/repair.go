package plan

import (
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/spec"
)

// remedy is the furthest that repair goes with a node that stays unhealthy. A greater one disrupts more.
type remedy int

const (
	noRemedy remedy = iota
	restarts
	replaces
)

// repair notes what the group's repair would do. That counts as a disruption if it goes further than without the manifests.
func (n *node) repair() {
	g := &n.group.NodeGroup
	if g.Spec.Repair == nil || !n.ailing() {
		return
	}
	remedy, what := n.remedy(n.mn, g)
	n.item.note("It is unhealthy, and repair %s", what)
	if remedy == replaces {
		n.listDestroyedDisks()
	}
	if was, _ := n.remedy(beforeApply(n.object, n.mn), n.group.before); remedy <= was {
		return
	}
	n.item.Disruption = Repair
	if slices.Contains([]Verdict{Unchanged, Edit, Relabel}, n.item.Verdict) && n.item.Update == nil {
		n.item.Verdict = Repair
	}
}

// ailing reports whether a node that has been Ready is not. A Node that outlives its machine is about to say so.
func (n *node) ailing() bool {
	status := n.mn.Status
	if status.Phase != v1alpha1.PhaseReady && status.Phase != v1alpha1.PhaseNotReady || status.Machine == nil || status.Machine.JoinedAt == nil || n.changing() {
		return false
	}
	node := n.node()
	return node == nil || !nodes.IsReady(node) || n.outage() != ""
}

// remedy judges one version of the node and its group, and ends the sentence "repair ...".
func (n *node) remedy(mn *v1alpha1.ManagedNode, g *v1alpha1.NodeGroup) (remedy, string) {
	canRestart := traitsOf(g).switches && mn.Status.Repair.RestartedAt == nil &&
		n.outage() != v1alpha1.ReasonMachineMissing && n.outage() != v1alpha1.ReasonMachineFailed
	switch canReplace := drift.Irreplaceable(mn) == "" && !spec.Retains(mn); {
	case g.Spec.Repair == nil || admission.Paused(mn):
		return noRemedy, "leaves it alone"
	case n.tooManyAil(g.Spec.Repair):
		return noRemedy, "waits, since more nodes of its group are than repair.maxUnhealthy allows"
	case canRestart && canReplace:
		return replaces, "restarts its machine, then replaces it if that does not help"
	case canReplace:
		return replaces, "replaces its machine"
	case canRestart:
		return restarts, "restarts its machine, but may not replace it"
	}
	return noRemedy, "may not replace its machine"
}

// budgetKey is all in which the count of unhealthy nodes differs between the members of a group.
type budgetKey struct {
	repair *v1alpha1.Repair
	// These two decide whether the node's own status counts it as unhealthy.
	phase     v1alpha1.Phase
	repairing bool
}

func (n *node) tooManyAil(repair *v1alpha1.Repair) bool {
	op := n.mn.Status.Operation
	key := budgetKey{repair, n.mn.Status.Phase, op != nil && op.Repair}
	exceeded, known := n.group.repairBudgets[key]
	if !known {
		unhealthy, allowed := admission.Unhealthy(n.mn, repair, n.world.managed)
		exceeded = unhealthy > allowed
		n.group.repairBudgets[key] = exceeded
	}
	return exceeded
}

package lifecycle

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	// queueRecheck comes back to a node that waits for the group's budget. The end of an operation wakes only the next few.
	queueRecheck = 10 * Recheck
	// outageGrace is how long Kubernetes leaves pods on a Node that is not Ready.
	outageGrace = 5 * time.Minute
)

func (o *Observation) goal() string { return drift.Goal(o.ManagedNode, o.Resolved) }

// startOperation replaces d with the beginning of an update or a repair, if one is due and the node has nothing else to do.
func startOperation(o *Observation, d Decision) Decision {
	op := o.Operation()
	switch {
	case o.CloudProblem != nil, o.Cloud.Busy, o.MachineRecord() == nil:
		return d
	case o.startsOver() && d.Action != RevokeToken && d.Action != RenewToken:
		return beginUpdate(o, d.do(NoAction), o.PermittedChange())
	case d.Action != NoAction && !o.changingOldMachine():
		return d
	case op != nil && op.Failure == "":
		// A replacement that has joined and is not Ready need not wait for the join timeout.
		if change := o.dueChange(); o.replacementOutdated() && change != nil && change.Action == v1alpha1.ActionReplace {
			return beginUpdate(o, d, change)
		}
		return d
	case d.Action == MarkResumed:
		return d // Another operation would take the last shutdown for its own, and cut the power.
	case o.failureResolved() && d.Phase == v1alpha1.PhaseReady:
		return d.do(CancelOperation).Within(soon)
	}
	if change := o.dueChange(); change != nil {
		return beginUpdate(o, d, change)
	}
	return repair(o, d)
}

// failureResolved reports whether the edit of a failed resize has been taken back.
func (o *Observation) failureResolved() bool {
	return o.Operation() != nil && o.Operation().Ended && o.Resolved != nil && o.Change == nil
}

// PermittedChange returns as much of the Change as needs no further approval, or nil.
// By policy alone, a machine that someone has stopped or lost is left as it is.
func (o *Observation) PermittedChange() *drift.Change {
	switch {
	case o.Change == nil:
		return nil
	case o.startsOver():
		change := *o.Change
		change.Action, change.RemovesDisks = v1alpha1.ActionReplace, nil
		return &change
	case !o.powerIs(providers.Running) && !o.Change.Approved(o.ManagedNode) && !o.changingOldMachine():
		return nil
	}
	return o.Change.Permitted(o.ManagedNode, o.Resolved)
}

// dueChange is PermittedChange once the machine is ready for it. A reboot must not cut the join short.
func (o *Observation) dueChange() *drift.Change {
	change := o.PermittedChange()
	switch {
	case change == nil || !o.started() && !o.joined():
		return nil
	case change.Action != v1alpha1.ActionReplace && (o.Machine == nil || !o.joined() || o.Promoting() || o.Report.Running && o.joinTimeLeft() > 0):
		return nil
	}
	return change
}

// replacementOutdated reports whether the spec was edited after the machine of a replacement that is under way was created.
func (o *Observation) replacementOutdated() bool {
	op := o.Operation()
	return o.Change != nil && op != nil && !op.Ended && !o.changingOldMachine() && op.Goal != o.goal()
}

// startsOver reports whether such a machine is discarded without approval. It has never joined, so it has nobody's data.
func (o *Observation) startsOver() bool {
	return o.replacementOutdated() && !o.joined() && drift.Irreplaceable(o.ManagedNode) == ""
}

func beginUpdate(o *Observation, d Decision, change *drift.Change) Decision {
	begin := d.do(BeginOperation).Within(soon)
	if begin.Change = change; change.Action == v1alpha1.ActionRetaint {
		return begin
	}
	if d.Blocker = o.BudgetProblem(begin); d.Blocker != nil {
		return d.Within(queueRecheck)
	}
	if d.Blocker = o.Blocker(change.Action); d.Blocker != nil {
		return d.Within(Recheck)
	}
	return begin
}

// Blocker says why an operation cannot begin now, whatever the group's budget.
func (o *Observation) Blocker(action v1alpha1.UpdateAction) *problem.Problem {
	switch action {
	case v1alpha1.ActionResize:
		return o.DiskProblem()
	case v1alpha1.ActionReboot:
		return cmp.Or(o.DiskProblem(), o.quorumRisk(true))
	case v1alpha1.ActionReplace:
		var refusal *problem.Problem
		if o.Change != nil {
			refusal = o.Change.Refusal
		}
		return cmp.Or(o.SpecProblem, GroupProblem(o.Group.NodeGroup), o.unidentified, refusal, o.diskRefusal(action), o.ControlPlane.Unfit, o.quorumRisk(false), o.rejoinRisk())
	}
	return nil
}

// diskRefusal says why the action would not leave the node with its disks.
func (o *Observation) diskRefusal(action v1alpha1.UpdateAction) *problem.Problem {
	p := o.DiskProblem()
	if p == nil && o.Resolved != nil && action == v1alpha1.ActionReplace {
		_, p = o.zoneOfDisks(false)
	}
	return p
}

// BudgetProblem says why the group cannot afford d.Change, or without one a repair.
func (o *Observation) BudgetProblem(d Decision) *problem.Problem {
	self := rollout.MemberOf(o.ManagedNode)
	if d.Change == nil {
		return rollout.MayRepair(o.Group.NodeGroup, self, o.Peers)
	}
	self.Down = d.Phase != v1alpha1.PhaseReady && (self.Failed || self.Updating || !o.justWentDown())
	return rollout.MayUpdate(o.Group.NodeGroup, self, o.Peers)
}

// justWentDown reports whether a node that was waiting for its update has been down only briefly.
// A short network outage would otherwise start the updates of a whole group at once.
func (o *Observation) justWentDown() bool {
	stored := o.Stored.Status
	if stored.Update == nil || stored.Phase != v1alpha1.PhaseReady && stored.Phase != v1alpha1.PhaseNotReady {
		return false
	}
	due := meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionUpToDate)
	return stored.Phase == v1alpha1.PhaseReady || due != nil && !stored.PhaseSince.Before(&due.LastTransitionTime) && o.left(stored.PhaseSince, outageGrace) > 0
}

// overBudget reports whether the group could not afford to update this node if it were Ready.
func (o *Observation) overBudget() bool {
	return rollout.MayUpdate(o.Group.NodeGroup, rollout.Member{Updating: true}, o.Peers) != nil
}

// NeedsPeers reports whether an update or a repair may have to wait for the group's other nodes.
func (o *Observation) NeedsPeers() bool {
	return o.Group != nil && !o.Deleting() && (o.Change != nil || o.Unhealthy())
}

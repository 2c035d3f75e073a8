package lifecycle

import (
	"cmp"
	"slices"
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
		return beginUpdate(o, d.do(NoAction), o.PermittedParts())
	case d.Action != NoAction && !o.changingOldMachine():
		return d
	case op != nil && op.Failure == "":
		return replaceAgain(o, d)
	case d.Action == MarkResumed:
		return d // Another operation would take the last shutdown for its own, and cut the power.
	case d.Action == PowerOnMachine && o.wantsStop():
		// The machine may stay off.
	case o.changingOldMachine() && (d.Action == EndOperation || d.Action == PowerOnMachine) && len(o.dueParts()) > 0 && !isSizing(o.dueParts()[0].Action):
		return d // Only a resize or a replacement can take over a machine that is off.
	case o.failureResolved() && d.Phase == v1alpha1.PhaseReady:
		return d.do(CancelOperation).Within(soon)
	}
	if d = beginUpdate(o, d, o.dueParts()); d.Action == BeginOperation {
		return d
	}
	// An update that cannot begin, perhaps for want of a kubelet, must not keep the node from being repaired.
	return repair(o, d)
}

// replaceAgain takes an edit to a replacement that has joined and is not Ready, so that it need not wait for the join timeout.
func replaceAgain(o *Observation, d Decision) Decision {
	if due := o.dueParts(); o.replacementOutdated() && len(due) > 0 && due[0].Action == v1alpha1.ActionReplace {
		return beginUpdate(o, d, due[:1])
	}
	return d
}

func isSizing(action v1alpha1.UpdateAction) bool {
	return action == v1alpha1.ActionResize || action == v1alpha1.ActionReboot || action == v1alpha1.ActionReplace
}

// failureResolved reports whether the edit of a failed change in place has been taken back, or the node has come to match it.
func (o *Observation) failureResolved() bool {
	op, plane := o.Operation(), o.ControlPlane
	return op != nil && op.Ended && o.Resolved != nil && o.Change.Part(op.Action) == nil && plane.Problem == nil && (plane.Member == nil || plane.Member.Healthy)
}

// PermittedParts returns as much of the Change as needs no further approval, in the order in which it is carried out.
// By policy alone, a machine that someone has stopped or lost is left as it is.
func (o *Observation) PermittedParts() []*drift.Part {
	switch {
	case o.Change == nil:
		return nil
	case o.startsOver():
		return []*drift.Part{{UpdatePart: v1alpha1.UpdatePart{Action: v1alpha1.ActionReplace, Differences: o.Change.Differences}}}
	case o.wantsStop() && o.joined():
		return nil
	}
	return slices.DeleteFunc(o.Change.Permitted(o.ManagedNode, o.Resolved), func(p *drift.Part) bool {
		return !o.powerIs(providers.Running) && !p.Approved(o.ManagedNode) && !o.changingOldMachine()
	})
}

// dueParts is what is asked for or permitted, once the machine is ready for it. A reboot must not cut the join short.
func (o *Observation) dueParts() []*drift.Part {
	due := o.PermittedParts()
	switch asked := o.Asked(); {
	case !o.started() && !o.joined():
		return nil
	case asked == nil:
	case isPower(asked.Action):
		due = []*drift.Part{asked}
	case asked.Action == v1alpha1.ActionReplace && (len(due) == 0 || due[0].Action != asked.Action):
		due = slices.Insert(due, 0, asked)
	default:
		due = append(due, asked) // An update may restart the machine anyway.
	}
	if len(due) > 1 && due[0].Action == v1alpha1.ActionReplace && o.BackingOff {
		due = append(due[1:], due[0]) // The cloud has refused it, which must not hold back the rest.
	}
	joining := o.Machine == nil || !o.joined() || o.Promoting() || o.Report.Running && o.joinTimeLeft() > 0
	return slices.DeleteFunc(due, func(p *drift.Part) bool { return joining && p.Action != v1alpha1.ActionReplace })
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

// beginUpdate begins the first of the parts that nothing blocks.
func beginUpdate(o *Observation, d Decision, parts []*drift.Part) Decision {
	for _, part := range parts {
		begin := d.do(BeginOperation).Within(soon)
		if begin.Part, begin.Blocker, begin.Queued, begin.NotBefore = part, nil, false, (time.Time{}); part.Action == v1alpha1.ActionRetaint && !o.Group.IsPaused() {
			return begin
		}
		if closed, opens := o.WindowProblem(begin); closed != nil {
			// A milder part may go on meanwhile.
			if d.Blocker = cmp.Or(d.Blocker, rollout.Paused(o.Group.NodeGroup), closed); !opens.IsZero() {
				d.Queued, d.NotBefore = true, opens
				d = d.Within(opens.Sub(o.Now))
			}
			continue
		}
		if budget := o.BudgetProblem(begin); budget != nil {
			d.Blocker, d.Queued, d.NotBefore = budget, true, time.Time{}
			return d.Within(queueRecheck)
		}
		blocker := o.Blocker(part)
		if blocker == nil {
			return begin
		}
		d.Blocker = cmp.Or(d.Blocker, blocker)
		d = d.Within(Recheck)
	}
	return d
}

// WindowProblem says why d.Part must wait for one of the group's windows, and when that opens.
// A node that its own update has left out of service need not wait for its fix.
func (o *Observation) WindowProblem(d Decision) (*problem.Problem, time.Time) {
	if self := rollout.MemberOf(o.ManagedNode); d.Part == nil || !rollout.Drains(d.Part.Action) || !o.inService(d) && (self.Failed || self.Updating) {
		return nil, time.Time{}
	}
	return rollout.OutsideWindow(o.Group.NodeGroup, o.Now)
}

// inService reports whether a drain would take pods away. An update that needed no drain leaves the node in service, even if it fails.
func (o *Observation) inService(d Decision) bool {
	return d.Phase == v1alpha1.PhaseReady || d.Phase == v1alpha1.PhaseUpdating && o.nodeReady() && !o.outOfService() && !o.Node.Spec.Unschedulable
}

// Blocker says why a part cannot begin now, whatever the group's budget.
func (o *Observation) Blocker(part *drift.Part) *problem.Problem {
	var agent *problem.Problem
	if o.NeedsAgent(part) {
		agent = o.agentProblem()
	}
	switch part.Action {
	case v1alpha1.ActionReconfigure:
		if !disturbs(part.Action, part.Fields) {
			return agent
		}
		return cmp.Or(agent, o.taskRisk())
	case v1alpha1.ActionResize:
		return cmp.Or(o.DiskProblem(), agent)
	case v1alpha1.ActionUpgrade:
		return cmp.Or(o.upgradeSkew(), agent, o.taskRisk())
	case v1alpha1.ActionReboot:
		return cmp.Or(o.DiskProblem(), agent, o.powerProblem(), o.quorumRisk(true))
	case v1alpha1.ActionStop:
		return cmp.Or(o.powerProblem(), o.quorumRisk(true))
	case v1alpha1.ActionReplace:
		return o.replaceBlocker()
	}
	return nil
}

func (o *Observation) replaceBlocker() *problem.Problem {
	var kept *problem.Problem
	if why := drift.Irreplaceable(o.ManagedNode); why != "" {
		kept = problem.Transientf(v1alpha1.ReasonDeletionProtected, "The machine is not replaced, because %s", why)
	}
	return cmp.Or(kept, o.SpecProblem, GroupProblem(o.Group.NodeGroup), o.unidentified, o.Change.Refusal(), o.diskRefusal(v1alpha1.ActionReplace),
		o.joinSkew(), o.ControlPlane.Unfit, o.quorumRisk(false), o.rejoinRisk())
}

// diskRefusal says why the action would not leave the node with its disks.
func (o *Observation) diskRefusal(action v1alpha1.UpdateAction) *problem.Problem {
	p := o.DiskProblem()
	if p == nil && o.Resolved != nil && action == v1alpha1.ActionReplace {
		_, p = o.zoneOfDisks(false)
	}
	return p
}

// BudgetProblem says why the group cannot afford d.Part, or without one a repair. Stopping and starting a machine are not part of a rollout.
func (o *Observation) BudgetProblem(d Decision) *problem.Problem {
	self := rollout.MemberOf(o.ManagedNode)
	switch {
	case d.Part != nil && isPower(d.Part.Action):
		return nil
	case o.Group.IsPaused():
		return rollout.Paused(o.Group.NodeGroup)
	case d.Part == nil:
		return rollout.MayRepair(o.Group.NodeGroup, self, o.Peers)
	}
	self.Down = !o.inService(d) && (self.Failed || self.Updating || !o.justWentDown())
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
	return o.Group != nil && !o.Deleting() && (o.Change != nil || o.Unhealthy() || o.Asked() != nil || o.changingOldMachine() && o.Operation().OverBudget)
}

package managednode

import (
	"cmp"

	. "github.com/managednode/operator/api/v1alpha1" //nolint:revive,staticcheck // Keeps the state machine legible.
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

const (
	// queueRecheck comes back to a node that waits for a place. The end of an operation wakes only the next few.
	queueRecheck = 10 * recheck
	// maxAttempts is more resizes than any cloud needs for one update.
	maxAttempts = 5
)

// decideUpdate adds to s, a node's ordinary next step, the beginning or the end of an operation.
func decideUpdate(w *world, s step) step {
	op := w.operation()
	if op != nil && !op.Ended && !w.changing() {
		s = decideReplacement(w, s)
	}
	switch {
	case w.cloudProblem != nil, w.seen.Busy, w.record() == nil:
		return s
	case startsOver(w) && s.action != revokeToken && s.action != renewToken:
		change := *w.change
		change.Action = ActionReplace
		return decideBegin(w, s.do(none), &change)
	case s.action != none && !w.changing():
		return s
	case op != nil && op.Failure == "":
		return decideSupersede(w, s)
	case s.action == noteResumed:
		return s // Another operation would take the last shutdown for its own, and cut the power.
	case op != nil && op.Ended && w.resolved != nil && w.change == nil && s.phase == PhaseReady:
		return s.do(forgetOperation).within(soon)
	}
	if change := permitted(w); change != nil {
		return decideBegin(w, s, change)
	}
	return decideRepair(w, s)
}

// decideBegin adds to s the beginning of a change, or what holds that up.
func decideBegin(w *world, s step, change *drift.Change) step {
	begin := s.do(beginOperation).within(soon)
	begin.change = change
	if change.Action == ActionRetaint {
		return begin
	}
	if s.holdup = budgetProblem(w, begin); s.holdup != nil {
		return s.within(queueRecheck)
	}
	if s.holdup = obstacle(w, change.Action); s.holdup != nil {
		return s.within(recheck)
	}
	return begin
}

func replacementOutdated(w *world) bool {
	return w.change != nil && drift.ReplacementOutdated(w.mn, w.group, w.resolved)
}

func startsOver(w *world) bool { return w.change != nil && drift.StartsOver(w.mn, w.group, w.resolved) }

// decideSupersede replaces an outdated replacement that has joined and is not Ready, if that is permitted, without waiting for the join timeout.
func decideSupersede(w *world, s step) step {
	if !replacementOutdated(w) {
		return s
	}
	if change := permitted(w); change != nil && change.Action == ActionReplace {
		return decideBegin(w, s, change)
	}
	return s
}

// decideReplacement is for an operation whose new machine takes the ordinary step s.
func decideReplacement(w *world, s step) step {
	failed, left := w.operation().Failure != "", w.joinTimeLeft()
	if s.phase != PhaseReady {
		s.phase, s.stalled = PhaseUpdating, s.stalled || left <= 0
	}
	switch {
	case s.action != none:
		return s
	case s.phase == PhaseReady:
		return s.do(endOperation).within(soon)
	case failed:
		return s
	case s.stalled:
		return s.do(failOperation).within(soon)
	}
	return s.within(left)
}

// permitted returns the change to begin, or nil. By policy alone, a machine that someone has stopped or lost is left as it is.
func permitted(w *world) *drift.Change {
	m := w.machine()
	switch {
	case w.change == nil || w.record().StartedAt == nil && !w.joined():
		return nil
	case (m == nil || m.Power != providers.Running) && !w.change.Approved(w.mn) && !w.changing():
		return nil
	}
	change := w.change.Permitted(w.mn, w.group, w.resolved)
	// cloud-init joins only once, so a reboot must not cut that short.
	if change != nil && change.Action != ActionReplace && (m == nil || !w.joined() || w.promoting() || w.report.Running && w.joinTimeLeft() > 0) {
		return nil
	}
	return change
}

// obstacle says why an operation cannot begin now, whatever the group's budget.
func obstacle(w *world, action UpdateAction) *problem.Problem {
	switch action {
	case ActionResize:
		return nil
	case ActionReboot:
		return exitRisk(w, true)
	}
	var refusal *problem.Problem
	if w.change != nil {
		refusal = w.change.Refusal
	}
	return cmp.Or(w.specProblem, groupProblem(w.group), w.unidentified, refusal, w.plane.unfit, exitRisk(w, false), rejoinRisk(w))
}

// decideChange is for an operation that is at work on the machine which it began on.
func decideChange(w *world) (s step) {
	switch op := w.operation(); {
	case w.cloudProblem != nil:
		s = held(PhaseUpdating, w.cloudProblem)
	case needless(w) && !w.seen.Busy:
		s = progress(PhaseUpdating, ReasonUpdating, "Calling off an operation that is no longer wanted").do(forgetOperation).within(soon)
	case op.Action == ActionReplace && w.mn.Spec.DeletionProtection && w.machine() != nil:
		s = stuck(PhaseUpdating, ReasonDeletionProtected, "deletionProtection was set too late to call the replacement off, and holds it here; set it to false to go on")
	case op.Action == ActionReplace:
		s = decideRemoval(w, retire)
	default:
		s = decideResize(w)
	}
	if s.phase != PhaseNotReady {
		s.phase = PhaseUpdating
	}
	return s
}

// needless reports whether an operation is no longer wanted, and has done nothing yet that cannot be undone.
func needless(w *world) bool {
	op := w.operation()
	switch {
	case op.Failure != "" || op.Committed:
		return false
	case w.resolved == nil || op.Action == ActionReplace && drift.Irreplaceable(w.mn) != "":
		return true
	case op.Repair:
		return w.group.Spec.Repair == nil || spec.Retains(w.mn) || w.node != nil && nodes.IsReady(w.node)
	case op.Goal != drift.Goal(w.mn, w.group, w.resolved), op.OverBudget && w.node != nil && nodes.IsReady(w.node) && overBudget(w):
		return true
	case w.change == nil:
		return op.Action == ActionReplace // A resize has reached its goal, and ends.
	}
	return !op.Approved && !stillPermitted(w)
}

func stillPermitted(w *world) bool {
	change := w.change.Permitted(w.mn, w.group, w.resolved)
	return change != nil && (change.Action == ActionReplace || w.operation().Action != ActionReplace)
}

// decideResize grows the disk first, since that needs no drain and may fail.
func decideResize(w *world) step {
	op, m := w.operation(), w.machine()
	resizing := progress(PhaseUpdating, ReasonUpdating, "Resizing the machine to %s", actualSize(op.Target.Given).Summary).within(recheck)
	switch {
	case w.seen.Busy:
		return resizing
	case m == nil:
		return missing(w, PhaseNotReady).do(endOperation)
	case m.Power == providers.Broken:
		return broken(w, PhaseNotReady).do(endOperation)
	case op.Failure != "" || op.ResumedAt != nil:
		return decideResume(w)
	}
	has, want, stopped := w.mn.Status.Size, op.Target.Given, m.Power == providers.Stopped && w.mn.Status.Deletion.ShutdownAt != nil
	switch grown, sized := has.DiskSizeInMb >= want.DiskSizeInMb, has.VCPUs == want.VCPUs && has.MemorySizeInMb == want.MemorySizeInMb; {
	case grown && sized:
		return decideResume(w)
	case op.Attempts >= maxAttempts:
		return stuck(PhaseUpdating, ReasonUpdateFailed, "The cloud accepts the resize, and the machine keeps its size").do(failOperation).within(soon)
	case !grown || op.Action == ActionResize || stopped:
		return resizing.do(resizeMachine).within(soon)
	}
	return decideStop(w)
}

// decideStop takes a machine out of service for a while.
func decideStop(w *world) step {
	shutdownAt := w.mn.Status.Deletion.ShutdownAt
	if shutdownAt == nil {
		if s, waiting := decideExit(w, true); waiting {
			return s
		}
		if s, draining := decideDrain(w); draining {
			return s
		}
	}
	stopping := progress(PhaseUpdating, ReasonShuttingDown, "Shutting the machine down")
	switch left := w.left(shutdownAt, w.timeouts().Shutdown.Or(DefaultShutdownTimeout)); {
	case shutdownAt == nil:
		return stopping.do(shutDown).within(soon)
	case left > 0:
		return stopping.within(min(shutdownPoll, left))
	}
	return stopping.do(powerOff).within(recheck)
}

// decideResume brings the node back, also after a resize that has failed.
func decideResume(w *world) step {
	op, stopped := w.operation(), w.mn.Status.Deletion.ShutdownAt != nil
	starting := progress(PhaseUpdating, ReasonStarting, "Waiting for the machine to start, and its Node to be Ready")
	left := w.left(op.ResumedAt, w.timeouts().Join.Or(DefaultJoinTimeout))
	switch {
	case w.halted() && w.machine().Power == providers.Stopped:
		return starting.do(powerOn).within(recheck)
	case stopped:
		return starting.do(noteResumed).within(soon)
	case op.ResumedAt == nil || isBack(w):
		return progress(PhaseUpdating, ReasonUpdating, "Ending the update").do(endOperation).within(soon)
	case left <= 0:
		return stuck(PhaseNotReady, ReasonUpdateFailed, "The Node did not come back after the resize; look at the machine's console").do(endOperation).within(soon)
	case w.mn.Spec.ControlPlane:
		return starting.within(etcdPoll)
	}
	return starting.within(left)
}

// isBack does not take the Node's word from before the shutdown, which can outlast a quick one.
func isBack(w *world) bool {
	op, member := w.operation(), w.plane.member
	switch {
	case w.node == nil || !nodes.IsReady(w.node) || w.plane.problem != nil || member != nil && !member.Healthy:
		return false
	case op.BootID != "":
		return w.node.Status.NodeInfo.BootID != op.BootID
	}
	heartbeat := nodes.ReadyCondition(w.node).LastHeartbeatTime
	return !heartbeat.Before(op.ResumedAt)
}

package lifecycle

import (
	"fmt"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	// soon comes back for the next action where no event would.
	soon = time.Millisecond
	// Recheck comes back to a state that an event should end, in case the event is lost.
	Recheck = 30 * time.Second
)

// Decision is an action, and how things stand once it has succeeded.
type Decision struct {
	State  State
	Action Action
	Phase  v1alpha1.Phase
	// Reason and Message are those of the Ready condition.
	Reason, Message string
	// Stalled says that only a person can move things on.
	Stalled bool
	// Problem is what went wrong in this pass, or in the one that is being backed off from.
	Problem *problem.Problem
	// RequeueAfter is when to come back. Zero waits for an event.
	RequeueAfter time.Duration
	// Part is what BeginOperation begins, or nil for a repair. Blocker is why a permitted part cannot begin.
	Part    *drift.Part
	Blocker *problem.Problem
	// Queued says that nothing but the rollout holds an update back: the order, the budget, a pause, a halt, or a window that opens at NotBefore.
	Queued    bool
	NotBefore time.Time
	// Disk is the one that a disk action is for. Of one that the cloud does not have, it has only the tag.
	Disk providers.Disk

	// yieldsTurn gives up a control-plane node's turn.
	yieldsTurn bool
}

// Decide picks the next action.
func Decide(o *Observation) Decision {
	state := StateOf(o)
	d := deciders[state](o)
	switch {
	case state == StateMoving:
	case o.Deleting() && o.deletionWaitsForReboot():
		d = d.inPhase(v1alpha1.PhaseDeleting).Within(Recheck)
	case o.Deleting(), state == StateWaitingForGroup, state == StateAdopting, state == StateBinding:
	case state == StateStopped, state == StateInterrupted:
	case o.changingOldMachine() && d.Phase != v1alpha1.PhaseNotReady:
		d = startOperation(o, d.inPhase(v1alpha1.PhaseUpdating))
	case o.changingOldMachine():
		d = startOperation(o, d)
	default:
		d = configure(o, keepRule(o, startOperation(o, followReplacement(o, attachLate(o, d)))))
	}
	if o.ForceDeleteRemovable && d.Action == NoAction {
		d = d.do(RemoveForceDelete).Within(soon)
	}
	if o.ManagedNode.IsPaused() && d.Action != NoAction && !o.Uninstalling {
		d = paused(d)
	}
	if o.minReadyLeft > 0 {
		d = d.Within(o.minReadyLeft)
	}
	d.State = state
	return d
}

func paused(d Decision) Decision {
	if d.Phase == v1alpha1.PhaseReady || d.Phase == v1alpha1.PhaseStopped {
		return Decision{Phase: d.Phase, Reason: d.Reason, Message: d.Message}
	}
	return stalled(d.Phase, v1alpha1.ReasonPaused, "The node is paused. Its next step is: %s. To go on, remove the annotation %s", d.Action, v1alpha1.PausedAnnotation)
}

func progress(phase v1alpha1.Phase, reason, format string, args ...any) Decision {
	return Decision{Phase: phase, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func stalled(phase v1alpha1.Phase, reason, format string, args ...any) Decision {
	d := progress(phase, reason, format, args...)
	d.Stalled = true
	return d
}

// waiting waits for an event to end a problem.
func waiting(phase v1alpha1.Phase, p *problem.Problem) Decision {
	return Decision{Phase: phase, Reason: p.Reason, Message: p.Message, Stalled: p.Stalled, Problem: p}
}

func (d Decision) do(a Action) Decision { d.Action = a; return d }

func (d Decision) inPhase(phase v1alpha1.Phase) Decision { d.Phase = phase; return d }

// Within makes sure to come back after delay at the latest.
func (d Decision) Within(delay time.Duration) Decision {
	if delay = max(delay, soon); d.RequeueAfter == 0 || delay < d.RequeueAfter {
		d.RequeueAfter = delay
	}
	return d
}

// Failed replaces the action with the problem that kept it from being executed. A Ready node stays Ready.
func (d Decision) Failed(o *Observation, p *problem.Problem, retry time.Duration) Decision {
	if d.Action == SyncNode && d.Phase == v1alpha1.PhaseReady {
		d.Phase = o.unreadyPhase() // Ready says that the Node has its labels, annotations and taints.
	}
	if d.Phase != v1alpha1.PhaseReady {
		d.Reason, d.Message, d.Stalled = p.Reason, p.Message, p.Stalled
	}
	if d.Part != nil {
		d.Blocker, d.Queued = p, p.Reason == v1alpha1.ReasonWaitingForTurn || p.Reason == v1alpha1.ReasonUpdatesHalted
	}
	d.Action, d.Problem, d.RequeueAfter = NoAction, p, max(retry, soon)
	return d
}

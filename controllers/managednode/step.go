package managednode

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
)

const (
	// soon comes back for the next step where no event would.
	soon = time.Millisecond
	// recheck comes back to a state that an event should end, in case the event is lost.
	recheck = 30 * time.Second
)

// step is an action, and how things stand once it has succeeded.
type step struct {
	action  action
	phase   v1alpha1.Phase
	reason  string
	message string
	// stalled says that only a person can move things on.
	stalled bool
	// trouble is what went wrong in this pass, or in the one that is being backed off from.
	trouble *problem.Problem
	// after is when to come back; zero waits for an event.
	after time.Duration
	// change is what beginOperation begins, or nil for a repair. holdup is why a permitted one cannot begin.
	change *drift.Change
	holdup *problem.Problem
	// yields gives up a control-plane node's turn.
	yields bool
	// released says that the finalizer is gone, and with it perhaps the object.
	released bool
}

func progress(phase v1alpha1.Phase, reason, format string, args ...any) step {
	return step{phase: phase, reason: reason, message: fmt.Sprintf(format, args...)}
}

func stuck(phase v1alpha1.Phase, reason, format string, args ...any) step {
	s := progress(phase, reason, format, args...)
	s.stalled = true
	return s
}

// held waits for an event to end a problem.
func held(phase v1alpha1.Phase, p *problem.Problem) step {
	return step{phase: phase, reason: p.Reason, message: p.Message, stalled: p.Stalled, trouble: p}
}

func (s step) do(a action) step { s.action = a; return s }

// within makes sure to come back in d at the latest.
func (s step) within(d time.Duration) step {
	if d = max(d, soon); s.after == 0 || d < s.after {
		s.after = d
	}
	return s
}

// troubled replaces the step with what keeps it from being taken. A Ready node stays Ready.
func (s step) troubled(p *problem.Problem, retry time.Duration) step {
	if s.phase != v1alpha1.PhaseReady {
		s.reason, s.message, s.stalled = p.Reason, p.Message, p.Stalled
	}
	if s.change != nil {
		s.holdup = p
	}
	s.action, s.trouble, s.after = none, p, max(retry, soon)
	return s
}

// take runs the step's action. A failure comes back as a step that reports it;
// only a lost race, which is not worth reporting, is an error.
func (r *Reconciler) take(ctx context.Context, w *world, s step) (step, error) {
	if last := w.setback; last != nil && s.action.changesCloud() && w.now.Before(last.until) {
		return s.troubled(last.problem, last.until.Sub(w.now)), nil
	}
	if w.cloudProblem != nil && w.cloud != nil {
		s = s.within(w.cloudProblem.Backoff(w.streak + 1))
	}
	if s.action == none {
		return s, nil
	}
	log.FromContext(ctx).V(1).Info("Taking a step", "action", s.action)
	taken, err := r.run(ctx, w, s)
	p := problem.Of(err)
	if p != nil && s.action == syncNode && s.phase == v1alpha1.PhaseReady {
		s.phase = w.unreadyPhase() // Ready says that the Node carries its keys.
	}
	switch {
	case p == nil:
		return taken, nil
	case apierrors.IsConflict(err):
		return s, err
	case p.Queued() || !s.action.changesCloud() || blamesPeers(p):
		return s.troubled(p, wait.Jitter(p.Backoff(w.streak+1), 0.5)), nil
	default:
		return s.troubled(p, r.setbacks.record(w, p).until.Sub(w.now)), nil
	}
}

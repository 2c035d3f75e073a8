package managednode

import (
	"cmp"
	"slices"
	"time"

	. "github.com/managednode/operator/api/v1alpha1" //nolint:revive,staticcheck // Keeps the state machine legible.
	"github.com/managednode/operator/internal/cluster/etcd"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
)

// etcdPoll is how often a node that waits for etcd looks again.
const etcdPoll = 2 * time.Second

// entryProblem says why no control-plane machine may be made or started now.
func entryProblem(w *world) *problem.Problem {
	p := w.plane
	if w.mn.Status.ControlPlaneTurn {
		return cmp.Or(p.unfit, p.problem)
	}
	return cmp.Or(p.unfit, p.problem, p.turn, p.members.MayJoin())
}

// awaitPromotion is for a control-plane node whose Node is there, which comes well before the end of its join.
func awaitPromotion(w *world) step {
	missing := "the join script has not finished"
	switch p := w.plane; {
	case w.report.Failed():
		return joinFailed(w).within(recheck)
	case p.problem != nil:
		return held(PhaseJoining, p.problem).within(etcdPoll)
	case p.Etcd != nil && p.member == nil:
		missing = "etcd has no member for it"
	case p.Etcd != nil && (p.member.Learner || !p.member.Healthy):
		missing = "its etcd member is not a healthy voter"
	}
	if w.joinTimeLeft() <= 0 {
		return stuck(PhaseJoining, ReasonJoinTimeout, "The Node has registered, but %s. %s", missing, keptHint).within(recheck)
	}
	return progress(PhaseJoining, ReasonWaitingForMember, "The Node has registered, but %s yet", missing).within(etcdPoll)
}

// exitRisk says why a control-plane node cannot go, for good or for a while.
func exitRisk(w *world, pause bool) *problem.Problem {
	switch p := w.plane; {
	case p.member != nil && pause:
		return p.members.MayPause(*p.member)
	case p.member != nil:
		return p.members.MayLeave(*p.member)
	case p.alone && len(p.members) == 0 && !w.promoting() && w.node != nil && nodes.IsReady(w.node) && w.mn.Status.Deletion.ShutdownAt == nil:
		return problem.Stalledf(ReasonQuorumAtRisk, "No other control-plane Node is Ready; add or mend one first")
	}
	return w.plane.problem
}

// rejoinRisk says why etcd would not take the replacement of this node's member.
func rejoinRisk(w *world) *problem.Problem {
	p := w.plane
	return slices.DeleteFunc(slices.Clone(p.members), func(m etcd.Member) bool { return p.member != nil && m.ID == p.member.ID }).MayJoin()
}

// decideExit returns false once a control-plane node may be taken out of service. It is asked again at every step.
func decideExit(w *world, pause bool) (step, bool) {
	if !w.mn.Spec.ControlPlane || !w.fulfilled() {
		return step{}, false
	}
	const phase = PhaseDeleting
	p, risk := w.plane, exitRisk(w, pause)
	switch {
	case !w.mn.Status.ControlPlaneTurn && p.turn != nil:
		return held(phase, p.turn).within(recheck), true
	case risk != nil:
		s := held(phase, risk).within(5 * etcdPoll)
		// The way out may well be another node's turn. Not so for an election, which soon ends.
		s.yields = risk.Stalled
		return s, true
	case !w.mn.Status.ControlPlaneTurn:
		return progress(phase, ReasonDraining, "It is this control-plane node's turn to leave").do(takeTurn).within(soon), true
	}
	return step{}, false
}

func removingMember(w *world) step {
	return progress(PhaseDeleting, ReasonRemovingMember, "Removing etcd member %s", w.plane.member).do(removeMember).within(etcdPoll / 4)
}

// keepsTurn reports whether the node goes on holding the turn, if it has it.
func keepsTurn(w *world, s step) bool {
	switch op := w.operation(); {
	case w.deleting() && !w.finishesFirst():
		return !s.yields && !w.mn.Spec.DeletionProtection
	case w.changing(), op != nil && op.Failure == "":
		return !s.yields
	case w.mn.Status.Repair.RestartedAt != nil:
		return repairTimeLeft(w) > 0
	}
	return w.record() != nil && w.promoting() && w.joinTimeLeft() > 0
}

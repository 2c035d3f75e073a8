package managednode

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	. "github.com/managednode/operator/api/v1alpha1" //nolint:revive,staticcheck // Keeps the state machine legible.
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	// groupGrace is how long a new node waits for its group without being Stalled, since GitOps applies in any order.
	groupGrace         = time.Minute
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)

// decide names the next step. It is a pure function of the world.
func decide(w *world) step {
	s := decideOverride(w, decideFreely(w))
	if w.minReadyLeft > 0 {
		s = s.within(w.minReadyLeft)
	}
	if !w.paused() || s.action == none || w.uninstalling {
		return s
	}
	if s.phase == PhaseReady {
		return step{phase: s.phase, reason: s.reason, message: s.message, after: w.minReadyLeft}
	}
	return stuck(s.phase, ReasonPaused, "The next step (%s) waits until the annotation %s is removed", s.action, PausedAnnotation)
}

func decideFreely(w *world) step {
	switch {
	case w.deleting():
		return decideDeletion(w)
	case w.group == nil:
		return awaitGroup(w)
	case w.expectsMachine():
		return decideAdoption(w, PhasePending)
	case w.machine() != nil && w.mn.Status.NodeIndex == 0:
		return progress(PhaseProvisioning, ReasonMachineExists, "Taking back the machine that bears this node's mark").do(bindMachine).within(soon)
	case w.changing():
		return decideUpdate(w, decideChange(w))
	}
	return decideUpdate(w, decideLife(w))
}

// decideLife takes a node from nothing to Ready.
func decideLife(w *world) step {
	switch {
	case w.joined():
		return decideJoined(w)
	case w.failed():
		return keepToken(w, decideFailedOrder(w))
	case w.record() != nil && w.record().StartedAt != nil:
		return keepToken(w, decideJoining(w))
	case w.machine() != nil:
		return keepToken(w, decideBoot(w))
	}
	return keepToken(w, decideCreate(w))
}

func awaitGroup(w *world) step {
	s := held(w.idlePhase(), w.cloudProblem)
	if left := w.left(&w.mn.CreationTimestamp, groupGrace); left > 0 && w.record() == nil {
		s.stalled = false
		return s.within(left)
	}
	return s
}

// decideCreate is for a node whose machine has not started and is not to be seen.
func decideCreate(w *world) step {
	creating := progress(PhaseProvisioning, ReasonCreating, "Creating the machine")
	switch {
	case w.cloudProblem != nil:
		return held(w.idlePhase(), w.cloudProblem)
	case w.fulfilled():
		return missing(w, PhaseProvisioning)
	case w.seen.Busy:
		return creating.within(recheck)
	case w.record() != nil && w.left(w.record().RequestedAt, w.traits().ResendAfter) > 0:
		return progress(PhaseProvisioning, ReasonOutcomeUnknown, "Looking for a machine that was ordered; if none appears, it is ordered again").
			within(w.left(w.record().RequestedAt, w.traits().ResendAfter))
	case groupProblem(w.group) != nil:
		return held(PhasePending, groupProblem(w.group))
	case w.specProblem != nil:
		return held(PhasePending, w.specProblem)
	case w.namesake != nil:
		return nameTaken(w, PhasePending)
	case entryProblem(w) != nil:
		return held(PhasePending, entryProblem(w)).within(5 * etcdPoll)
	case w.resolved.NeedsAllocation():
		return creating.do(drawAddresses).within(soon)
	}
	if _, p := w.choice(); p != nil {
		return held(PhasePending, p).within(recheck)
	}
	return creating.do(createMachine).within(recheck)
}

// decideFailedOrder removes what an order left, so that the next can be made.
func decideFailedOrder(w *world) step {
	s := progress(PhaseProvisioning, ReasonCleaningUp, "Removing what a failed order left, before trying again. It failed with: %s", w.record().Failure).within(recheck)
	switch {
	case w.cloudProblem != nil:
		return held(PhaseProvisioning, w.cloudProblem)
	case w.seen.Busy:
		return s
	case w.machine() != nil:
		return s.do(discard)
	}
	return s.do(sweep)
}

// decideBoot is for a machine that exists and has not started.
func decideBoot(w *world) step {
	starting := progress(PhaseProvisioning, ReasonStarting, "Starting the machine").within(recheck)
	switch {
	case w.seen.Busy:
		return starting
	case w.machine().Power == providers.Broken:
		return broken(w, PhaseProvisioning)
	case w.booter() == nil:
		return stuck(PhaseProvisioning, ReasonMachineStopped, "The machine was powered off before it joined; power it on")
	case w.specProblem != nil:
		return held(PhaseProvisioning, w.specProblem)
	case w.namesake != nil:
		return nameTaken(w, PhaseProvisioning)
	case entryProblem(w) != nil:
		return held(PhaseProvisioning, entryProblem(w)).within(5 * etcdPoll)
	case w.resolved.NeedsAllocation():
		return starting.do(drawAddresses).within(soon)
	}
	return starting.do(bootMachine)
}

// decideJoining is for a machine that has started and whose Node has not been seen.
func decideJoining(w *world) step {
	left := w.joinTimeLeft()
	if left <= 0 {
		return joinOverdue(w)
	}
	// A cloud need not announce what a guest reports.
	s := progress(PhaseJoining, ReasonWaitingForNode, "Waiting for the machine to register its Node").within(recheck)
	if w.report.Failed() {
		s = joinFailed(w).within(recheck)
	}
	switch m := w.machine(); {
	case w.cloudProblem != nil:
		s = held(PhaseJoining, w.cloudProblem)
	case m == nil:
		s = missing(w, PhaseJoining)
	case m.Power == providers.Broken:
		s = broken(w, PhaseJoining)
	case m.Power == providers.Stopped:
		s = stuck(PhaseJoining, ReasonMachineStopped, "The machine was powered off before it joined; power it on")
	case w.namesake != nil:
		s = nameTaken(w, PhaseJoining)
	case w.booter() != nil && w.resolved != nil && !w.resolved.NeedsAllocation() && !w.seen.Busy && entryProblem(w) == nil && (w.token == nil || w.token.Serial() != m.UserDataID):
		// The token lapsed while we were away, or the timeout was raised. A slow guest reads the new one.
		s = s.do(bootMachine).within(soon)
	}
	return s.within(left)
}

// keepToken adds to s what keeps the join token alive until the deadline, and no longer.
func keepToken(w *world, s step) step {
	switch {
	case w.token == nil:
		return s
	case w.joinTimeLeft() <= 0:
		return s.do(revokeToken).within(soon)
	case w.now.Before(w.token.RenewAt()):
		return s.within(w.token.RenewAt().Sub(w.now))
	case w.cloudProblem == nil && !w.seen.Busy && (w.record() == nil || w.booter() != nil && w.record().StartedAt == nil):
		// No guest has read it, and no deadline runs. The next attempt mints another.
		return s.do(revokeToken).within(soon)
	}
	return s.do(renewToken).within(soon)
}

// decideJoined is for a machine whose Node has been seen.
func decideJoined(w *world) step {
	s, syncs := decideSync(w, readiness(w))
	switch m := w.machine(); {
	case syncs:
		return s
	case w.promoting() && !slices.ContainsFunc(w.requests, servingRequest.approvable):
		return keepToken(w, s)
	case w.token != nil && !w.promoting():
		return s.do(revokeToken).within(soon)
	case slices.ContainsFunc(w.requests, servingRequest.approvable):
		return s.do(approveRequests).within(soon)
	case m != nil && m.UserDataID != "" && w.booter() != nil && !w.seen.Busy:
		return s.do(wipeUserData).within(recheck)
	case w.seen.Busy, w.report.Running && w.joinTimeLeft() > 0:
		return s.within(recheck)
	case m != nil && w.node != nil && w.idleTwin() != nil:
		// Not sooner: until this machine had its Node, the twin might have taken the name.
		return s.do(destroyTwin).within(recheck)
	}
	s.trouble = twinProblem(w)
	return decideReclaimed(w, s)
}

func readiness(w *world) step {
	m := w.machine()
	switch {
	case m == nil && w.cloudProblem == nil:
		return missing(w, PhaseNotReady)
	case m != nil && m.Power == providers.Broken:
		return broken(w, PhaseNotReady)
	case m != nil && m.Power == providers.Stopped:
		return stuck(PhaseNotReady, ReasonMachineStopped, "The machine is powered off; power it on")
	case w.node == nil:
		return stuck(PhaseNotReady, ReasonNodeGone,
			"The machine's Node is gone; restart its kubelet to register it again, or delete this ManagedNode")
	case w.promoting():
		return awaitPromotion(w)
	case w.report.Failed() && !nodes.IsReady(w.node) && w.unreadyPhase() == PhaseJoining:
		return joinFailed(w)
	case slices.ContainsFunc(w.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == uninitializedTaint }):
		s := progress(w.unreadyPhase(), ReasonCloudProviderPending, "Waiting for a cloud controller manager to lift the taint %s from Node %s", uninitializedTaint, w.node.Name)
		if w.group.Spec.ExternalCloudProvider {
			s.message += "; if none runs, unset externalCloudProvider in the group"
		}
		return s
	case !nodes.IsReady(w.node):
		return progress(w.unreadyPhase(), ReasonNodeNotReady, "Node %s is not Ready: %s", w.node.Name, nodes.ReadyCondition(w.node).Message)
	}
	return progress(PhaseReady, ReasonNodeReady, "Node %s is Ready", w.node.Name)
}

const keptHint = "The machine is kept: read /var/log/cloud-init-output.log on it. To start again, delete this ManagedNode and apply it anew"

func joinFailed(w *world) step {
	return stuck(PhaseJoining, ReasonJoinFailed, "Step %s of the join exited with code %d. %s. Its output ends: %s", w.report.Step, w.report.ExitCode, keptHint, w.report.Output)
}

func joinOverdue(w *world) step {
	last := "the guest has reported nothing"
	switch {
	case w.report.Failed():
		return joinFailed(w)
	case w.report.Running:
		last = "step " + w.report.Step + " is still running"
	case w.report.Step != "":
		last = "the guest has finished its steps"
	}
	return stuck(PhaseJoining, ReasonJoinTimeout, "No Node registered within %s of power-on, and %s. %s", w.timeouts().Join.Or(DefaultJoinTimeout), last, keptHint)
}

// missing reports a machine that was seen before. It is never made again: it may only be hidden.
func missing(w *world, phase Phase) step {
	return stuck(phase, ReasonMachineMissing,
		"Machine %s cannot be found, and is not made again; bring it back, or delete this ManagedNode", w.mn.Status.ProviderID).within(recheck)
}

func broken(w *world, phase Phase) step {
	return stuck(phase, ReasonMachineFailed, "The cloud has given up on the machine, which is kept; mend it there, or delete this ManagedNode. The cloud says: %v", w.machine().Fault)
}

func nameTaken(w *world, phase Phase) step {
	p := admission.NameTaken(w.namesake.Name)
	return stuck(phase, p.Reason, "%s", p.Message)
}

// groupProblem says why no machine may be made in the group now.
func groupProblem(group *NodeGroup) *problem.Problem {
	ready := meta.FindStatusCondition(group.Status.Conditions, ConditionReady)
	switch {
	case group.DeletionTimestamp != nil:
		return problem.Stalledf(ReasonGroupNotReady, "NodeGroup %s has been deleted and makes no new machines; apply it again", group.Name)
	case ready == nil || ready.ObservedGeneration != group.Generation || !controllerutil.ContainsFinalizer(group, InUseFinalizer):
		return problem.Transientf(ReasonGroupNotReady, "Waiting for NodeGroup %s to be checked", group.Name)
	case ready.Status != metav1.ConditionTrue:
		p := problem.Transientf(ReasonGroupNotReady, "NodeGroup %s is not ready: %s", group.Name, ready.Message)
		p.Stalled = meta.IsStatusConditionTrue(group.Status.Conditions, ConditionStalled)
		return p
	}
	return nil
}

// idlePhase is the phase of a node that cannot move on.
func (w *world) idlePhase() Phase {
	switch {
	case w.record() == nil:
		return PhasePending
	case w.joined():
		return PhaseNotReady
	}
	return PhaseProvisioning
}

// unreadyPhase is Joining until the node has been Ready once.
func (w *world) unreadyPhase() Phase {
	if was := w.stored.Status.Phase; was == PhaseReady || was == PhaseNotReady || was == PhaseUpdating && (w.operation() == nil || w.operation().Ended) {
		return PhaseNotReady
	}
	return PhaseJoining
}

package managednode

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	. "github.com/managednode/operator/api/v1alpha1" //nolint:revive,staticcheck // Keeps the state machine legible.
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// shutdownPoll comes back to a guest that shuts down. That has no task, so a lost event would cost the whole timeout.
const shutdownPoll = 5 * time.Second

// drainPoll is how often a drain looks again. Pods are not watched, which would cost memory in every cluster all the time.
const drainPoll = 2 * time.Second

const retainHint = ". To remove this object and keep whatever exists, set deletionPolicy: Retain"

// deletedGroupHint is what a Ready node adds to its message, since a deleted group has no status of its own.
func deletedGroupHint(w *world, s step) string {
	if s.phase != PhaseReady || w.group == nil || w.group.DeletionTimestamp == nil {
		return ""
	}
	return ". NodeGroup " + w.group.Name + " has been deleted, so this machine cannot be replaced; apply the group again"
}

// decideDeletion is the order of deletion.
func decideDeletion(w *world) step {
	destroying := progress(PhaseDeleting, ReasonDestroying, "Destroying the machine")
	switch {
	case w.finishesFirst():
		s := decideChange(w).within(recheck)
		s.phase = PhaseDeleting
		return s
	case w.uninstalling || spec.Retains(w.mn):
		return progress(PhaseDeleting, ReasonDestroying, "Letting go of the machine").do(letGo)
	case w.mn.Spec.DeletionProtection:
		return stuck(PhaseDeleting, ReasonDeletionProtected,
			"deletionProtection is set, so the machine and its Node stay untouched. To keep them, set deletionPolicy: Retain and, once this object is gone, apply it again. To destroy them, set deletionProtection: false")
	case w.expectsMachine() && w.mn.Spec.ProviderID == "" && (w.heritage.source != nil || len(w.heritage.owned) > 0):
		s := decideAdoption(w, PhaseDeleting)
		s.message += retainHint
		return s
	case w.cloudProblem != nil && !mayOwnMachine(w):
		return destroying.do(cleanUp)
	case w.cloudProblem != nil:
		s := held(PhaseDeleting, w.cloudProblem)
		s.message = "This node may own a machine, which cannot be reached: " + s.message + retainHint
		return s
	}
	return decideRemoval(w, cleanUp)
}

// decideRemoval takes a machine away for good, and ends with the action last.
func decideRemoval(w *world, last action) step {
	destroying := progress(PhaseDeleting, ReasonDestroying, "Destroying the machine")
	if s, waiting := decideExit(w, false); waiting {
		return s
	}
	if w.machine() == nil {
		return decideAbsent(w, destroying, last)
	}
	if s, draining := decideDrain(w); draining {
		return s
	}
	if w.plane.member != nil {
		return removingMember(w)
	}
	return decideDestroy(w, destroying)
}

// decideDestroy is for a machine that serves nobody any more.
func decideDestroy(w *world, destroying step) step {
	deletion := w.mn.Status.Deletion
	stopping := progress(PhaseDeleting, ReasonShuttingDown, "Shutting the machine down")
	left := w.left(deletion.ShutdownAt, w.timeouts().Shutdown.Or(DefaultShutdownTimeout))
	_, canStop := w.cloud.(providers.Stopper)
	switch mayStop := canStop && w.machine().Power == providers.Running && left > 0; {
	case mayStop && w.seen.Busy:
		return stopping.within(min(recheck, left))
	case mayStop && deletion.ShutdownAt == nil:
		return stopping.do(shutDown).within(min(shutdownPoll, left))
	case mayStop:
		return stopping.within(min(shutdownPoll, left))
	case w.seen.Busy:
		return destroying.within(recheck)
	}
	return destroying.do(destroy).within(recheck)
}

// mayOwnMachine is true also for a restored object that has no record, if a Node or the cloud speaks of a machine.
func mayOwnMachine(w *world) bool {
	return w.record() != nil || w.markedNode() != nil || w.cloudProblem.Reason == ReasonAmbiguous || w.cloudProblem.Reason == ReasonMachineInaccessible
}

// decideAbsent makes sure that a machine which cannot be seen is neither yet to come nor merely hidden.
func decideAbsent(w *world, destroying step, last action) step {
	ordered := w.record() != nil && !w.fulfilled() && !w.failed()
	// Of an order that was sent twice, one machine may be yet to come although another has been and gone.
	expected := (ordered || w.record() != nil && w.record().Resent) && w.left(w.record().RequestedAt, w.traits().AppearsWithin) > 0
	switch {
	case w.seen.Busy && ordered:
		return progress(PhaseDeleting, ReasonCreating, "Waiting for the cloud to finish creating the machine, so as to destroy it").within(recheck)
	case w.seen.Busy:
		return destroying.within(recheck)
	case expected && len(w.twins) == 0:
		return progress(PhaseDeleting, ReasonOutcomeUnknown, "Waiting up to %s to see whether an unanswered order yields a machine", w.traits().AppearsWithin).
			within(min(w.traits().ResendAfter, w.left(w.record().RequestedAt, w.traits().AppearsWithin)))
	case w.kubeletAlive:
		return progress(PhaseDeleting, ReasonMachineMissing,
			"The cloud does not show the machine, but the kubelet of Node %s is alive; give the account access to the machine again"+retainHint, w.markedNode().Name).within(leaseValidity / 4)
	case w.plane.member != nil:
		return removingMember(w)
	case len(w.twins) > 0:
		return destroying.do(turnToTwin).within(soon)
	case len(w.seen.OrphanedResources) > 0:
		return progress(PhaseDeleting, ReasonCleaningUp, "Removing what the machine left: %s", strings.Join(w.seen.OrphanedResources, ", ")).do(sweep).within(recheck)
	}
	return destroying.do(last).within(soon)
}

// decideDrain returns false once the machine may be stopped.
func decideDrain(w *world) (step, bool) {
	if w.node == nil || w.mn.Status.Deletion.ShutdownAt != nil {
		return step{}, false
	}
	draining := progress(PhaseDraining, ReasonDraining, "Draining Node %s", w.node.Name).within(drainPoll)
	deletion := w.mn.Status.Deletion
	volumesLeft := w.left(deletion.DrainedAt, w.timeouts().VolumeDetach.Or(DefaultVolumeDetachTimeout))
	switch {
	case !w.node.Spec.Unschedulable || deletion.DrainStartedAt == nil:
		return draining.do(cordonNode).within(soon), true
	case len(w.workload.Pods) > 0 && !w.overridden():
		return draining.do(evictPods), true
	case !w.forced() && slices.ContainsFunc(w.workload.Pods, w.hasGraceLeft):
		return progress(PhaseDraining, ReasonDraining, "The drain has timed out, so the pods of Node %s are deleted whatever their budgets say", w.node.Name).
			do(deletePods).within(drainPoll), true
	case w.workload.Self != nil && w.workload.Self.DeletionTimestamp == nil && !w.selfCanMove:
		return stuck(PhaseDraining, ReasonOperatorCannotMove,
			"The operator runs on Node %s and no other Node would take it, so nothing would finish this; add a Node that it can run on", w.node.Name).within(drainPoll), true
	case w.workload.Self != nil:
		return draining.do(evictSelf), true
	case len(w.workload.Volumes) > 0 && !w.forced() && volumesLeft > 0:
		return progress(PhaseDraining, ReasonWaitingForVolumes, "Waiting for volumes to detach: %s", drain.Names(w.workload.Volumes)).
			do(awaitVolumes).within(min(drainPoll, volumesLeft)), true
	}
	return step{}, false
}

// hasGraceLeft gives a pod that outlasted the drain its own grace period, but no more than a guest gets to shut down.
func (w *world) hasGraceLeft(pod *corev1.Pod) bool {
	if timeout := w.timeouts().Drain; timeout != nil && pod.CreationTimestamp.After(w.mn.Status.Deletion.DrainStartedAt.Add(timeout.Duration.Duration)) {
		return false // Whatever put this pod here would put the next one here too.
	}
	if pod.DeletionTimestamp == nil {
		return true
	}
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	return w.left(pod.DeletionTimestamp, min(0, w.timeouts().Shutdown.Or(DefaultShutdownTimeout)-grace)) > 0
}

// overridden reports whether a person has said that disruption budgets no longer count.
func (w *world) overridden() bool {
	timeout := w.timeouts().Drain
	return w.forced() || timeout != nil && w.left(w.mn.Status.Deletion.DrainStartedAt, timeout.Duration.Duration) <= 0
}

package lifecycle

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

const (
	// shutdownPoll comes back to a guest that shuts down. That has no task, so a lost event would cost the whole timeout.
	shutdownPoll = 5 * time.Second
	// LeaseValidity is how long a kubelet's heartbeat counts, as it does for the controller manager.
	LeaseValidity = 40 * time.Second
	// releasePatience bounds the wait for a reboot that the cloud holds up, since Retain is the way out of a cloud beyond repair.
	releasePatience = 10 * time.Minute

	retainHint = ". To remove this object and keep whatever exists, set deletionPolicy: Retain"
)

// deletionWaitsForReboot reports whether a deletion that keeps the machine waits for the end of a reboot, so that the machine does not stay off.
func (o *Observation) deletionWaitsForReboot() bool {
	patient := o.left(o.ManagedNode.DeletionTimestamp, releasePatience) > 0
	switch op := o.Operation(); {
	case !o.changingOldMachine() || !op.Committed || op.Action == v1alpha1.ActionReplace || op.Action == v1alpha1.ActionStop:
		return false
	case o.Uninstalling:
		return o.CloudProblem == nil && patient
	case spec.Retains(o.ManagedNode):
		return o.CloudProblem == nil && !o.BackingOff && o.Failure == nil || patient
	}
	return o.ManagedNode.Spec.DeletionProtection
}

// rebooting reports whether the machine leaves only for a while.
func (o *Observation) rebooting() bool {
	return o.changingOldMachine() && o.Operation().Action != v1alpha1.ActionReplace && (!o.Deleting() || o.deletionWaitsForReboot())
}

// mayOwnMachine is also true for a restored object that has no record, if a Node or the cloud speaks of a machine.
func (o *Observation) mayOwnMachine() bool {
	return o.MachineRecord() != nil || o.ownsDisksToDelete() || o.ownedNode() != nil || o.CloudProblem.Reason == v1alpha1.ReasonAmbiguous || o.CloudProblem.Reason == v1alpha1.ReasonMachineInaccessible
}

func (o *Observation) ownsDisksToDelete() bool {
	return slices.ContainsFunc(o.Status().Disks, func(d v1alpha1.DiskStatus) bool { return d.DeletionPolicy == v1alpha1.DeletionPolicyDelete })
}

func decideCloudUnreachable(o *Observation) Decision {
	d := waiting(v1alpha1.PhaseDeleting, o.CloudProblem)
	if o.Deleting() && !o.deletionWaitsForReboot() {
		d.Message = "This node may own a machine, which cannot be reached: " + d.Message + retainHint
	}
	return d
}

func decideRelease(*Observation) Decision {
	return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonDestroying, "Releasing the machine").do(Release)
}

func decideProtected(o *Observation) Decision {
	if !o.Deleting() {
		return stalled(v1alpha1.PhaseUpdating, v1alpha1.ReasonDeletionProtected, "The replacement has gone too far to cancel, and deletionProtection blocks it. To destroy the machine and finish, set deletionProtection: false")
	}
	return stalled(v1alpha1.PhaseDeleting, v1alpha1.ReasonDeletionProtected,
		"deletionProtection is set, so the machine and its Node stay untouched. To keep them, set deletionPolicy: Retain, and apply this object again once it is gone. To destroy them, set deletionProtection: false")
}

func (o *Observation) shutdownTimeLeft() time.Duration {
	return o.left(o.Status().Deletion.ShutdownAt, o.Group.ShutdownTimeout())
}

func decideStop(o *Observation) Decision {
	stopping := progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonShuttingDown, "Shutting the machine down")
	switch left := o.shutdownTimeLeft(); {
	case left <= 0:
		return stopping.do(PowerOffMachine).Within(Recheck)
	case o.Cloud.Busy:
		return stopping.Within(min(Recheck, left))
	case o.Status().Deletion.ShutdownAt != nil:
		return stopping.Within(min(shutdownPoll, left))
	case o.rebooting():
		return stopping.do(ShutDownMachine).Within(soon)
	default:
		return stopping.do(ShutDownMachine).Within(min(shutdownPoll, left))
	}
}

// RecordShutdown records that the machine has been told to stop, or is off.
func (o *Observation) RecordShutdown() *Observation {
	return o.With(func(o *Observation) { o.stamp(&o.Status().Deletion.ShutdownAt) })
}

func destroying() Decision {
	return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonDestroying, "Destroying the machine")
}

func decideDestroy(o *Observation) Decision {
	if o.Cloud.Busy {
		return destroying().Within(Recheck)
	}
	if o.SpreadRule() != nil {
		return destroying().do(UpdateSpreadRule).Within(afterDiskCall)
	}
	return destroying().do(DestroyMachine).Within(Recheck)
}

func (o *Observation) mayStillExist() bool {
	_, may := awaitAbsence(o)
	return may
}

// awaitAbsence returns true while a machine that cannot be seen may be yet to come, or merely hidden.
func awaitAbsence(o *Observation) (Decision, bool) {
	record, can := o.MachineRecord(), o.Capabilities()
	requested := record != nil && !o.Provisioned() && !o.createFailed()
	// Of a create call that was sent twice, one machine may be yet to come although another has come and gone.
	expected := (requested || record != nil && record.Resent) && o.left(record.RequestedAt, can.AppearsWithin) > 0
	switch {
	case o.Cloud.Busy && requested:
		return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonCreating, "Waiting for the cloud to finish creating the machine, in order to destroy it").Within(Recheck), true
	case o.Cloud.Busy:
		return destroying().Within(Recheck), true
	case expected && len(o.Duplicates) == 0:
		return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonOutcomeUnknown, "A create call got no answer. Waiting up to %s to see whether it yields a machine", can.AppearsWithin).
			Within(min(can.ResendAfter, o.left(record.RequestedAt, can.AppearsWithin))), true
	case o.LeaseRenewed && o.ownedNode() != nil && nodes.ReadyCondition(o.ownedNode()).Status != corev1.ConditionUnknown:
		// Unknown overrules the Lease, whose time is from the node's own clock.
		return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonMachineMissing,
			"The cloud does not show the machine, but the kubelet of Node %s is alive. Give the account access to the machine again"+retainHint, o.ownedNode().Name).Within(LeaseValidity / 4), true
	}
	return Decision{}, false
}

func decideCleanUp(o *Observation) Decision {
	if d, waits := awaitAbsence(o); waits {
		return d
	}
	step, removesDisk := o.nextDiskStep(v1alpha1.PhaseDeleting, o.diskRemoval)
	switch orphaned := o.Cloud.OrphanedResources; {
	case len(o.Duplicates) > 0:
		return destroying().do(SwitchToDuplicate).Within(soon)
	case len(orphaned) > 0:
		return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonCleaningUp, "Removing what the machine left: %s", strings.Join(orphaned, ", ")).do(CollectGarbage).Within(Recheck)
	case removesDisk:
		return step
	case o.Deleting():
		return destroying().do(CleanUp).Within(soon)
	}
	return destroying().do(RetireMachine).Within(soon)
}

// RecordSwitch forgets a destroyed machine, so that its duplicate is picked next.
func (o *Observation) RecordSwitch() *Observation { return o.With((*Observation).forgetMachine) }

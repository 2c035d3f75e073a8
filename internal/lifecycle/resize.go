package lifecycle

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/providers"
)

// maxResizeAttempts is more resize calls than any cloud needs for one update.
const maxResizeAttempts = 5

// resized reports whether the machine has the size and the disks that the operation leads to, if it leads to any.
func (o *Observation) resized() bool {
	has, want := o.Status().Size, o.Operation().Target.Given
	return want == (v1alpha1.Size{}) || has.VCPUs == want.VCPUs && has.MemorySizeInMb == want.MemorySizeInMb && has.DiskSizeInMb >= want.DiskSizeInMb && !o.diskWorkLeft()
}

func decideResize(o *Observation) Decision {
	op := o.Operation()
	resizing := progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdating, "Resizing the machine to %s", ActualSize(op.Target.Given).Summary).Within(Recheck)
	if op.Target == (v1alpha1.Fit{}) {
		resizing.Message = "Waiting for the cloud"
	}
	step, changesDisk := o.nextDiskStep(v1alpha1.PhaseUpdating, o.diskProvision)
	switch {
	case o.Cloud.Busy:
		return resizing
	case o.Machine == nil:
		return machineMissing(o, v1alpha1.PhaseNotReady).do(EndOperation)
	case o.powerIs(providers.Broken):
		return machineFailed(o, v1alpha1.PhaseNotReady).do(EndOperation)
	case changesDisk && step.Stalled:
		return step.do(FailOperation).Within(soon)
	case changesDisk:
		return step
	case o.resized():
		return resizing.do(MarkOff).Within(soon)
	case op.Attempts >= maxResizeAttempts:
		return stalled(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdateFailed,
			"The machine still has its old size after %d resize requests. Check its tasks in the cloud", maxResizeAttempts).do(FailOperation).Within(soon)
	}
	return resizing.do(ResizeMachine).Within(soon)
}

// RecordResize records the cloud's answer to a resize call. It reports false for an error that may pass, which is retried.
func (o *Observation) RecordResize(err error) (*Observation, bool) {
	switch providers.KindOf(err) {
	case "":
		return o.With(func(o *Observation) { o.Operation().Attempts++ }), err == nil
	case providers.Queued, providers.Throttled, providers.Unavailable, providers.OutcomeUnknown:
		return o, false
	}
	return o.RecordFailure(err.Error()), true
}

// RecordRefusedStart fails a reboot or a start whose machine the cloud will not start, so that another edit can take over. The start is still retried.
func (o *Observation) RecordRefusedStart(err error) *Observation {
	if op := o.Operation(); providers.KindOf(err) == "" || op == nil || op.Action != v1alpha1.ActionReboot && op.Action != v1alpha1.ActionStart || op.Failure != "" {
		return o
	}
	o, _ = o.RecordResize(err)
	return o
}

// decideResume brings the node back, also after a resize that has failed.
func decideResume(o *Observation) Decision {
	op := o.Operation()
	starting := progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonStarting, "Waiting for the machine to start, and its Node to be Ready")
	switch left := o.left(op.ResumedAt, o.Group.JoinTimeout()); {
	case op.Action == v1alpha1.ActionStop && op.Failure == "":
		return progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonShuttingDown, "The machine is off").do(EndOperation).Within(soon)
	case o.outOfService() && o.powerIs(providers.Stopped):
		return starting.do(PowerOnMachine).Within(Recheck)
	case o.Status().Deletion.ShutdownAt != nil:
		return starting.do(MarkResumed).Within(soon)
	case op.ResumedAt == nil || o.isBack():
		return progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdating, "Ending the update").do(EndOperation).Within(soon)
	case left <= 0:
		return stalled(v1alpha1.PhaseNotReady, v1alpha1.ReasonUpdateFailed, "The Node did not come back after the restart. Look at the machine's console").do(EndOperation).Within(soon)
	case o.ManagedNode.Spec.ControlPlane:
		return starting.Within(etcdPoll)
	default:
		return starting.Within(left)
	}
}

// RecordResumed records that the machine runs again.
func (o *Observation) RecordResumed() *Observation {
	return o.With(func(o *Observation) {
		o.stamp(&o.Operation().ResumedAt)
		o.Status().Deletion = v1alpha1.DeletionRecord{}
		o.useForceDelete()
	})
}

// isBack does not trust a Ready condition from before the shutdown, which can outlast a quick one.
func (o *Observation) isBack() bool {
	op, plane := o.Operation(), o.ControlPlane
	switch {
	case !o.nodeReady() || plane.Problem != nil || plane.Member != nil && !plane.Member.Healthy:
		return false
	case op.BootID != "":
		return o.Node.Status.NodeInfo.BootID != op.BootID
	}
	heartbeat := nodes.ReadyCondition(o.Node).LastHeartbeatTime
	return !heartbeat.Before(op.ResumedAt)
}

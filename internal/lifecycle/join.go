package lifecycle

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/providers"
)

const joinHint = "The machine is kept: read /var/log/cloud-init-output.log on it. To destroy it and start again, delete this ManagedNode and apply it again"

func decideStart(o *Observation) Decision {
	const phase = v1alpha1.PhaseProvisioning
	d := progress(phase, v1alpha1.ReasonStarting, "Starting the machine").Within(Recheck)
	switch {
	case o.Cloud.Busy:
	case o.powerIs(providers.Broken):
		d = machineFailed(o, phase)
	case !o.bootsAfterCreate():
		d = stoppedBeforeJoin(phase)
	case o.SpecProblem != nil:
		d = waiting(phase, o.SpecProblem)
	case o.ConflictingNode != nil:
		d = nameTaken(o, phase)
	case o.joinBlocker() != nil:
		d = waiting(phase, o.joinBlocker()).Within(quorumPoll)
	case o.Resolved.NeedsAllocation():
		d = d.do(AllocateAddresses).Within(soon)
	default:
		d = boot(o, d)
	}
	return keepToken(o, d)
}

// boot first gives the machine its disks, and its spread rule, since a cloud may move a machine as it starts it.
func boot(o *Observation, d Decision) Decision {
	if p := o.DiskProblem(); p != nil {
		return waiting(d.Phase, p).Within(Recheck)
	}
	if step, due := o.prepareDisks(); due {
		return step
	}
	if o.ruleDue() {
		return d.do(UpdateSpreadRule).Within(afterDiskCall)
	}
	return d.do(BootMachine)
}

// EditedBeforeBoot reports whether the spec was edited between the create call and the first boot.
func (o *Observation) EditedBeforeBoot() bool { return !o.started() && o.Change != nil }

// RecordEdit records that such a machine will boot with the edited spec.
func (o *Observation) RecordEdit() *Observation {
	return o.With(func(o *Observation) {
		o.MachineRecord().StaticAddresses, o.Status().Size = o.Resolved.StaticAddresses(), ActualSize(o.Resolved.Size)
		drift.Rebase(o.ManagedNode, o.Resolved)
	})
}

func decideJoining(o *Observation) Decision {
	const phase = v1alpha1.PhaseJoining
	left := o.joinTimeLeft()
	if left <= 0 && o.gone() {
		return keepToken(o, machineMissing(o, phase))
	} else if left <= 0 {
		return keepToken(o, joinOverdue(o))
	}
	// A cloud need not announce what a guest reports.
	d := progress(phase, v1alpha1.ReasonWaitingForNode, "Waiting for the machine to register its Node").Within(Recheck)
	if o.Report.Failed() {
		d = joinFailed(o).Within(Recheck)
	}
	if o.Capabilities().PicksNames() && o.Stored.Status.ProviderID == "" {
		d = d.Within(soon) // Until the provider ID is stored, no event about the Node leads here.
	}
	switch {
	case o.CloudProblem != nil:
		d = waiting(phase, o.CloudProblem)
	case o.Machine == nil:
		d = machineMissing(o, phase)
	case o.powerIs(providers.Broken):
		d = machineFailed(o, phase)
	case o.powerIs(providers.Stopped):
		d = stoppedBeforeJoin(phase)
	case o.ConflictingNode != nil:
		d = nameTaken(o, phase)
	case o.needsNewToken():
		d = d.do(BootMachine).Within(soon)
	}
	return keepToken(o, d.Within(left))
}

// needsNewToken reports whether the token expired while the operator was away, or before the timeout was raised. A slow guest reads the new one.
func (o *Observation) needsNewToken() bool {
	return o.bootsAfterCreate() && o.Resolved != nil && !o.Resolved.NeedsAllocation() && !o.Cloud.Busy && o.joinBlocker() == nil &&
		(o.Token == nil || o.Token.Serial != o.Machine.UserDataID)
}

// keepToken adds to d what keeps the join token alive until the deadline, and no longer.
func keepToken(o *Observation, d Decision) Decision {
	switch {
	case o.Token == nil:
		return d
	case o.joinTimeLeft() <= 0:
		return d.do(RevokeToken).Within(soon)
	case o.Now.Before(o.Token.RenewAt):
		return d.Within(o.Token.RenewAt.Sub(o.Now))
	case o.CloudProblem == nil && !o.Cloud.Busy && (o.MachineRecord() == nil || o.bootsAfterCreate() && !o.started()):
		// No guest has read it, and no deadline runs. The next attempt mints another.
		return d.do(RevokeToken).Within(soon)
	}
	return d.do(RenewToken).Within(soon)
}

func joinFailed(o *Observation) Decision {
	r := o.Report
	return stalled(v1alpha1.PhaseJoining, v1alpha1.ReasonJoinFailed, "Step %s of the join exited with code %d. %s. Its output ends: %s", r.Step, r.ExitCode, joinHint, r.Output)
}

func joinOverdue(o *Observation) Decision {
	last := "the guest has reported nothing"
	switch {
	case o.Report.Failed():
		return joinFailed(o)
	case o.Report.Running:
		last = "step " + o.Report.Step + " is still running"
	case o.Report.Step != "":
		last = "the guest has finished its steps"
	}
	return stalled(v1alpha1.PhaseJoining, v1alpha1.ReasonJoinTimeout, "No Node registered within %s of power-on, and %s. %s", o.Group.JoinTimeout(), last, joinHint)
}

func stoppedBeforeJoin(phase v1alpha1.Phase) Decision {
	return stalled(phase, v1alpha1.ReasonMachineStopped, "The machine was powered off before it joined. Power it on")
}

// machineMissing reports a machine that was seen before. Only repair creates another, since it may only be hidden.
func machineMissing(o *Observation, phase v1alpha1.Phase) Decision {
	if o.gone() {
		return stalled(phase, v1alpha1.ReasonMachineMissing,
			"Machine %s is gone: %s. For a new one, run: kubectl managednode replace %s", o.Status().ProviderID, o.MachineRecord().Gone, o.ManagedNode.Name).Within(Recheck)
	}
	return stalled(phase, v1alpha1.ReasonMachineMissing,
		"Machine %s cannot be found. Restore it, or delete this ManagedNode", o.Status().ProviderID).Within(Recheck)
}

func machineFailed(o *Observation, phase v1alpha1.Phase) Decision {
	return stalled(phase, v1alpha1.ReasonMachineFailed, "The machine has failed: %v. Fix it in the cloud, or delete this ManagedNode to destroy it with its boot disk", o.Machine.Fault)
}

// RecordBootData records the labels and taints that the Node will register with, so that an edit can remove them later.
func (o *Observation) RecordBootData() *Observation {
	desired := o.DesiredNode()
	return o.With(func(o *Observation) {
		o.MachineRecord().Registration = new(nodes.Desired{Labels: cloudinit.KubeletLabels(desired.Labels), Taints: desired.Taints}.Keys())
	})
}

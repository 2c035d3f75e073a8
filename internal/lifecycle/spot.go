package lifecycle

import "github.com/managednode/operator/api/v1alpha1"

// interrupted reports whether the cloud has given notice that it takes a machine back, whose Node may have pods.
func (o *Observation) interrupted() bool {
	return o.Machine != nil && o.MachineRecord().Interrupted && o.Node != nil
}

// decideInterrupted drains the Node whatever the group's budget and windows, since the machine goes either way.
func decideInterrupted(o *Observation) Decision {
	d := decideDrain(o).Within(Recheck)
	if d.Message == "" {
		d.Message = "Its Node has been drained"
	}
	d.Phase, d.Reason, d.Message = v1alpha1.PhaseNotReady, v1alpha1.ReasonInterrupted, "The cloud is about to reclaim the spot machine. "+d.Message
	return d
}

// canStop is false for a spot machine, which can only be destroyed.
func (o *Observation) canStop() bool {
	return o.Capabilities().PowerControl && (o.Machine == nil || !o.Machine.Spot)
}

// trackSpot ends the drain of a machine that has outlived its notice.
func (o *Observation) trackSpot() {
	record := o.MachineRecord()
	if record.Interrupted && !o.Machine.Interrupted && !o.Deleting() && !o.changingOldMachine() {
		o.Status().Deletion = v1alpha1.DeletionRecord{}
	}
	record.Spot, record.Interrupted = o.Machine.Spot, o.Machine.Interrupted
}

// gone reports whether the cloud has said that the machine no longer exists.
func (o *Observation) gone() bool { return o.MachineRecord() != nil && o.MachineRecord().Gone != "" }

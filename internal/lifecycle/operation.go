package lifecycle

import (
	"cmp"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// RecordBegin records the operation that d begins. Without d.Change it is a repair.
func (o *Observation) RecordBegin(d Decision) *Observation {
	change := d.Change
	op := &v1alpha1.Operation{
		Action: v1alpha1.ActionReplace, Repair: change == nil, InstanceUID: o.MachineRecord().InstanceUID, Goal: o.goal(),
		// One that takes over from a failed operation may find the machine stopped. One that starts over has nothing to go back to.
		Committed: o.outOfService() || o.startsOver(),
	}
	if change != nil {
		op.Action, op.Target, op.Approved, op.OverBudget = change.Action, change.Target, change.Approved(o.ManagedNode), o.overBudget()
	}
	if op.Action == v1alpha1.ActionReplace {
		op.Addresses = o.Resolved.StaticAddresses()
	}
	if o.Node != nil {
		op.BootID = o.Node.Status.NodeInfo.BootID
	}
	return o.With(func(o *Observation) {
		if o.Status().Operations++; change != nil && change.Retaints {
			o.MachineRecord().Origin.Adoption.AllowsDeployment = nil
		}
		if op.Action != v1alpha1.ActionRetaint {
			o.Status().Operation, o.Status().Updated = op, nil
		}
		if change != nil && op.Action != v1alpha1.ActionRetaint {
			o.beginDiskChanges(op.Action, change.RemovesDisks)
		}
	})
}

// outOfService reports whether an operation may have stopped the machine, and has not brought it back.
func (o *Observation) outOfService() bool {
	return o.changingOldMachine() && o.Operation().Committed && o.Operation().ResumedAt == nil
}

// unwanted reports whether an operation is no longer wanted, and has done nothing yet that cannot be undone.
func (o *Observation) unwanted() bool {
	op, mn := o.Operation(), o.ManagedNode
	switch {
	case op.Failure != "" || op.Committed:
		return false
	case o.Resolved == nil || op.Action == v1alpha1.ActionReplace && drift.Irreplaceable(mn) != "":
		return true
	case op.Repair:
		return o.Group.Spec.Repair == nil || spec.Retains(mn) || o.nodeReady()
	case op.Goal != o.goal(), op.OverBudget && o.nodeReady() && o.overBudget():
		return true
	case op.Action != v1alpha1.ActionReplace && (o.Change == nil || o.resized()):
		return false // It has reached its goal, and ends.
	case o.Change == nil:
		return true
	}
	change := o.PermittedChange()
	return !op.Approved && (change == nil || change.Action != v1alpha1.ActionReplace && op.Action == v1alpha1.ActionReplace)
}

func decideCancel(*Observation) Decision {
	return progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdating, "Canceling an operation that is no longer wanted").do(CancelOperation).Within(soon)
}

// MustRecheck reports whether the checks that preceded a Replace must be repeated before the next
// step in destroying the machine, since a drain can take days. Once the operation is committed, only an edit calls for that.
func (o *Observation) MustRecheck() (bool, *problem.Problem) {
	op := o.Operation()
	if o.Deleting() || !o.changingOldMachine() || op.Action != v1alpha1.ActionReplace {
		return false, nil
	}
	if p := cmp.Or(o.SpecProblem, GroupProblem(o.Group.NodeGroup), o.DiskProblem()); p != nil {
		return false, p
	}
	return !op.Committed || op.Goal != o.goal(), nil
}

// RecordRetired records that the machine of a replacement is gone. Name, index and addresses stay the node's.
func (o *Observation) RecordRetired() *Observation {
	return o.With(func(o *Observation) {
		o.dropRecord()
		o.useForceDelete()
		o.Node, o.Machine, o.Change, o.Status().Repair = nil, nil, nil, v1alpha1.RepairRecord{}
	})
}

// followReplacement ends or fails a replacement, going by the decision d for its new machine.
func followReplacement(o *Observation, d Decision) Decision {
	op, left := o.Operation(), o.joinTimeLeft()
	if op == nil || op.Ended {
		return d
	}
	if d.Phase != v1alpha1.PhaseReady {
		d.Phase, d.Stalled = v1alpha1.PhaseUpdating, d.Stalled || left <= 0
	}
	switch {
	case d.Action != NoAction:
		return d
	case d.Phase == v1alpha1.PhaseReady:
		return d.do(EndOperation).Within(soon)
	case op.Failure != "":
		return d
	case d.Stalled:
		return d.do(FailOperation).Within(soon)
	}
	return d.Within(left)
}

// RecordFailure records why the operation has failed.
func (o *Observation) RecordFailure(why string) *Observation {
	return o.With(func(o *Observation) { o.Operation().Failure = why })
}

// RecordEnd ends the operation after d. A resize that has failed is kept, to halt the rollout.
func (o *Observation) RecordEnd(d Decision) *Observation {
	return o.With(func(o *Observation) {
		op, status := o.Operation(), o.Status()
		if d.Stalled {
			op.Failure = cmp.Or(op.Failure, d.Message)
		}
		o.useForceDelete()
		o.endDiskChanges()
		status.Deletion = v1alpha1.DeletionRecord{}
		if op.Action != v1alpha1.ActionReplace {
			if op.Ended = op.Failure != ""; op.Ended {
				return
			}
			if o.Group.Flavors {
				o.MachineRecord().Origin.Fit = op.Target
			}
		}
		// A machine can be resized while its Node is not Ready, which is then not the update's doing.
		if status.Operation = nil; !o.Deleting() && o.nodeReady() {
			status.Updated, _ = rollout.Track(o.Group.NodeGroup, v1alpha1.Updated{}, rollout.Health{Now: o.Now})
		}
	})
}

// RecordCancel forgets the operation.
func (o *Observation) RecordCancel() *Observation {
	return o.With(func(o *Observation) {
		if !o.Operation().Ended {
			o.useForceDelete()
		}
		o.endDiskChanges()
		o.Status().Operation, o.Status().Deletion = nil, v1alpha1.DeletionRecord{}
	})
}

// RecordCommitted records whether the operation has gone too far to be canceled.
func (o *Observation) RecordCommitted(committed bool) *Observation {
	return o.With(func(o *Observation) { o.Operation().Committed = committed })
}

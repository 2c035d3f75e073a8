package lifecycle

import (
	"cmp"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// RecordBegin records the operation that d begins. Without d.Part it is a repair.
func (o *Observation) RecordBegin(d Decision) *Observation {
	part := cmp.Or(d.Part, &drift.Part{UpdatePart: v1alpha1.UpdatePart{Action: v1alpha1.ActionReplace}})
	op := &v1alpha1.Operation{
		Action: part.Action, Repair: d.Part == nil, Approved: part.Approved(o.ManagedNode), Request: part.Request, InstanceUID: o.MachineRecord().InstanceUID,
		// One that takes over from a failed operation may find the machine stopped. One that starts over has nothing to go back to.
		Committed: o.outOfService() || o.startsOver(), OverBudget: d.Part != nil && !isPower(part.Action) && o.overBudget(),
	}
	if o.Resolved != nil {
		op.Goal = o.goal()
	}
	if op.Action == v1alpha1.ActionReplace {
		op.Addresses = o.Resolved.StaticAddresses()
	} else if op.Fields = part.Fields; part.InCloud {
		op.Target = part.Target
	}
	if was := o.Operation(); was != nil && op.Action != v1alpha1.ActionReplace {
		if op.Earlier = was.Earlier; was.Failure != "" && was.Action != op.Action && o.Change.Part(was.Action) != nil {
			op.Earlier = &v1alpha1.FailedUpdate{Action: was.Action, Goal: was.Goal, Failure: was.Failure}
		}
	}
	if op.Earlier != nil && op.Earlier.Action == op.Action {
		op.Earlier = nil
	}
	if o.Node != nil {
		op.BootID = o.Node.Status.NodeInfo.BootID
	}
	return o.With(func(o *Observation) {
		status, record := o.Status(), o.MachineRecord()
		status.Operations++
		if record.Begun = withItem(record.Begun, op.Action, record.Begun[op.Action]+1); op.Request != "" {
			record.Requests = withItem(record.Requests, op.Action, op.Request)
		}
		if op.Action == v1alpha1.ActionRetaint {
			record.Origin.Adoption.AllowsDeployment = nil
			return
		}
		status.Operation, status.Updated = op, nil
		o.beginDiskChanges(op.Action, part.RemovesDisks)
		o.beginStart()
	})
}

func withItem[V string | int64](items map[v1alpha1.UpdateAction]V, action v1alpha1.UpdateAction, value V) map[v1alpha1.UpdateAction]V {
	if items == nil {
		items = map[v1alpha1.UpdateAction]V{}
	}
	items[action] = value
	return items
}

// outOfService reports whether an operation may have stopped the machine, and has not brought it back.
func (o *Observation) outOfService() bool {
	return o.changingOldMachine() && o.Operation().Committed && o.Operation().ResumedAt == nil
}

// unwanted reports whether an operation is no longer wanted, and has done nothing yet that cannot be undone.
func (o *Observation) unwanted() bool {
	op, mn := o.Operation(), o.ManagedNode
	switch {
	case op.Failure != "" || op.Committed || op.Task != nil, op.Action == v1alpha1.ActionStart:
		return false
	case op.Action == v1alpha1.ActionStop:
		return !o.wantsStop()
	case o.Resolved == nil, o.wantsStop(), op.Action == v1alpha1.ActionReplace && drift.Irreplaceable(mn) != "":
		return true
	case op.Repair:
		return o.Group.Spec.Repair == nil || spec.Retains(mn) || o.nodeReady()
	case op.OverBudget && o.nodeReady() && o.overBudget():
		return true
	case op.Request != "":
		return mn.Annotations[requestAnnotations[op.Action]] != op.Request
	}
	return op.Goal != o.goal() || o.obsolete()
}

// obsolete reports whether an update, whose spec has not been edited, is no longer needed or no longer permitted.
func (o *Observation) obsolete() bool {
	op := o.Operation()
	switch {
	case op.Target != (v1alpha1.Fit{}) && op.Action != v1alpha1.ActionReplace && o.resized() && len(op.Fields) == 0:
		return false // It has reached its goal, and ends.
	case o.Change == nil:
		return true
	case op.Action == v1alpha1.ActionReplace:
		return !op.Approved && !drift.ReplacesByPolicy(o.ManagedNode, o.Resolved)
	}
	return !op.Approved && !slices.ContainsFunc(o.PermittedParts(), func(p *drift.Part) bool { return p.Action == op.Action })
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
	if p := cmp.Or(o.SpecProblem, GroupProblem(o.Group.NodeGroup), o.DiskProblem(), o.joinSkew()); p != nil {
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

// RecordEnd ends the operation after d. A change in place that has failed is kept, to halt the rollout.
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
			if o.Group.Flavors && op.Target != (v1alpha1.Fit{}) {
				o.MachineRecord().Origin.Fit = op.Target
			}
			o.MachineRecord().Stopped = op.Action == v1alpha1.ActionStop
			o.forgetRawDisks()
		}
		// A machine can be resized while its Node is not Ready, which is then not the update's doing.
		if status.Operation = earlierFailure(op); !o.Deleting() && o.nodeReady() && op.Action != v1alpha1.ActionStop {
			status.Updated, _ = rollout.Track(o.Group.NodeGroup, v1alpha1.Updated{Action: op.Action, Repair: op.Repair}, rollout.Health{Now: o.Now})
		}
	})
}

// earlierFailure returns the failed operation that op has interrupted, or nil.
func earlierFailure(op *v1alpha1.Operation) *v1alpha1.Operation {
	if op.Earlier == nil {
		return nil
	}
	return &v1alpha1.Operation{Action: op.Earlier.Action, Goal: op.Earlier.Goal, Failure: op.Earlier.Failure, InstanceUID: op.InstanceUID, Ended: true}
}

// RecordCancel forgets the operation.
func (o *Observation) RecordCancel() *Observation {
	return o.With(func(o *Observation) {
		if op := o.Operation(); !op.Ended {
			if o.useForceDelete(); op.Request != "" {
				delete(o.MachineRecord().Requests, op.Action) // It has not been carried out.
			}
		}
		o.endDiskChanges()
		o.Status().Operation, o.Status().Deletion = earlierFailure(o.Operation()), v1alpha1.DeletionRecord{}
	})
}

// RecordCommitted records whether the operation has gone too far to be canceled.
func (o *Observation) RecordCommitted(committed bool) *Observation {
	return o.With(func(o *Observation) { o.Operation().Committed = committed })
}

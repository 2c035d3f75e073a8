package lifecycle

import (
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// This file has the operations that a person asks for although nothing differs: by spec.powerState, or by an annotation.

var requestAnnotations = map[v1alpha1.UpdateAction]string{v1alpha1.ActionReboot: v1alpha1.RebootAnnotation, v1alpha1.ActionReplace: v1alpha1.ReplaceAnnotation}

func isPower(action v1alpha1.UpdateAction) bool {
	return action == v1alpha1.ActionStop || action == v1alpha1.ActionStart
}

func (o *Observation) wantsStop() bool {
	return o.ManagedNode.Spec.PowerState == v1alpha1.PowerStateStopped && o.Capabilities().PowerControl
}

// keptStopped reports whether the machine is off as the spec asks, as far as is known.
func (o *Observation) keptStopped() bool {
	return o.wantsStop() && o.joined() && o.MachineRecord().Stopped && (o.powerIs(providers.Stopped) || o.CloudProblem != nil)
}

// trackStopped lets repair and updates act on a stopped machine that is wanted again, and cannot be started.
func (o *Observation) trackStopped() {
	if record := o.MachineRecord(); record != nil && !o.wantsStop() && o.CloudProblem == nil && !o.Cloud.Busy && (o.Machine == nil || o.powerIs(providers.Broken)) {
		record.Stopped = false
	}
}

// Asked returns the operation that a person has asked for and that has not begun, or nil.
func (o *Observation) Asked() *drift.Part {
	record, op := o.MachineRecord(), o.Operation()
	part := func(action v1alpha1.UpdateAction, request string) *drift.Part {
		return &drift.Part{UpdatePart: v1alpha1.UpdatePart{Action: action}, Request: request}
	}
	switch {
	case record == nil || o.Deleting() || o.keptStopped():
		return nil
	case o.wantsStop() && o.joined() && (o.Machine == nil || o.powerIs(providers.Broken)):
		return nil
	case o.wantsStop() && o.joined():
		return part(v1alpha1.ActionStop, "")
	case record.Stopped && (op == nil || op.Action != v1alpha1.ActionStart):
		return part(v1alpha1.ActionStart, "")
	case o.Resolved == nil:
		return nil
	}
	if request := o.request(v1alpha1.ActionReplace, record.InstanceUID); request != "" {
		return part(v1alpha1.ActionReplace, request)
	}
	if o.Node == nil {
		return nil
	}
	if request := o.request(v1alpha1.ActionReboot, o.Node.Status.NodeInfo.BootID); request != "" {
		return part(v1alpha1.ActionReboot, request)
	}
	return nil
}

// request returns the value of the action's annotation, if that names current and has not been acted on.
func (o *Observation) request(action v1alpha1.UpdateAction, current string) string {
	value := o.ManagedNode.Annotations[requestAnnotations[action]]
	if named, _, _ := strings.Cut(value, "/"); named != current || value == o.MachineRecord().Requests[action] {
		return ""
	}
	return value
}

func (o *Observation) powerProblem() *problem.Problem {
	if o.canStop() {
		return nil
	} else if o.Capabilities().PowerControl {
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "A spot machine cannot be stopped or rebooted. Undo the request, or replace the machine")
	}
	return problem.Stalledf(v1alpha1.ReasonUnsupported, "This cloud cannot reboot a machine. Remove the annotation %s", v1alpha1.RebootAnnotation)
}

// mustStop reports whether the operation needs the machine off once, even though its size is right.
func (o *Observation) mustStop() bool {
	op := o.Operation()
	return !op.WasOff && (op.Action == v1alpha1.ActionStop || op.Action == v1alpha1.ActionReboot && (op.Request != "" || len(op.Fields) > 0))
}

// RecordOff records that the machine has been seen off.
func (o *Observation) RecordOff() *Observation {
	return o.With(func(o *Observation) { o.Operation().WasOff = true })
}

// beginStart has a Start go on as a reboot does after its shutdown.
func (o *Observation) beginStart() {
	if op := o.Operation(); op.Action == v1alpha1.ActionStart {
		if o.MachineRecord().Stopped = false; o.powerIs(providers.Stopped) {
			op.Committed = true
			o.stamp(&o.Status().Deletion.ShutdownAt)
		}
	}
}

func decideStopped(o *Observation) Decision {
	return syncNode(o, progress(v1alpha1.PhaseStopped, v1alpha1.ReasonStopped, "The machine is off, as powerState asks"))
}

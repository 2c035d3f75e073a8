package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// Unhealthy reports whether the node has been Ready and is not, in a group that repairs.
func (o *Observation) Unhealthy() bool { return o.Status().Repair.UnhealthySince != nil }

// Remedy is what repair may do with a node that stays unhealthy.
type Remedy struct {
	// Suspended says why repair does nothing now, or is empty.
	Suspended string
	// Restart says that the machine is restarted first.
	Restart bool
	// NoReplace says why the machine is not replaced, or is empty.
	NoReplace string
}

// Remedy is for an Unhealthy node.
func (o *Observation) Remedy() Remedy {
	mn := o.ManagedNode
	r := Remedy{
		Restart:   o.Group.PowerControl && o.Machine != nil && !o.powerIs(providers.Broken) && mn.Status.Repair.RestartedAt == nil,
		NoReplace: drift.Irreplaceable(mn),
	}
	if r.NoReplace == "" && spec.Retains(mn) {
		r.NoReplace = "its deletionPolicy is Retain"
	}
	// The limit spares machines that an outage has cut off. One that is gone cannot recover.
	if unhealthy, allowed := o.GroupHealth.With(o.Stored, o.Group.Spec.Repair); unhealthy > allowed && !o.gone() {
		r.Suspended = fmt.Sprintf("%d nodes of the group are unhealthy, and repair.maxUnhealthy allows %d", unhealthy, allowed)
	}
	if p := rollout.Paused(o.Group.NodeGroup); p != nil {
		r.Suspended = p.Message
	}
	return r
}

func (o *Observation) repairTimeLeft() time.Duration {
	if o.Group == nil || o.Group.Spec.Repair == nil {
		return 0
	}
	record := o.Status().Repair
	return o.left(cmp.Or(record.RestartedAt, record.UnhealthySince), o.Group.Spec.Repair.After.Or(v1alpha1.DefaultRepairAfter))
}

// repair replaces d with the next step in repairing an unhealthy node. The cloud has just been read.
func repair(o *Observation, d Decision) Decision {
	if !o.Unhealthy() || o.changingOldMachine() {
		return d
	}
	if left := o.repairTimeLeft(); left > 0 {
		return d.Within(left)
	}
	remedy := o.Remedy()
	next, why := progress(v1alpha1.PhaseNotReady, v1alpha1.ReasonRepairing, "Replacing the machine, because its Node stays unhealthy").do(BeginOperation).Within(soon), remedy.NoReplace
	blocker := cmp.Or(o.BudgetProblem(next), o.replaceBlocker())
	if remedy.Restart {
		next, why = progress(v1alpha1.PhaseNotReady, v1alpha1.ReasonRepairing, "Restarting the machine, because its Node is not Ready").do(RestartMachine).Within(Recheck), ""
		if blocker = nil; o.powerIs(providers.Running) {
			blocker = cmp.Or(o.ControlPlane.Turn, o.quorumRisk(true))
		}
	}
	if why = cmp.Or(remedy.Suspended, why); why == "" && blocker == nil {
		return next
	} else if why == "" {
		why = blocker.Message
	}
	d.Message += ". Repair cannot run: " + why
	return d.Within(Recheck)
}

// RestartAction is how a repair restarts the machine.
func (o *Observation) RestartAction() providers.PowerAction {
	if o.powerIs(providers.Running) {
		return providers.Reset
	}
	return providers.PowerOn
}

// RecordRestart records the cloud's answer to a repair's restart. A refusal that is about the machine counts as a restart that did not help.
func (o *Observation) RecordRestart(err error) *Observation {
	if err != nil && !slices.Contains([]providers.Kind{providers.OutOfCapacity, providers.SoldOut, providers.Invalid, providers.Failed}, providers.KindOf(err)) {
		return o
	}
	return o.With(func(o *Observation) { o.stamp(&o.Status().Repair.RestartedAt) })
}

package lifecycle

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
)

// drainPoll is how often a drain looks again. Pods are not watched, which would cost memory in every cluster all the time.
const drainPoll = 2 * time.Second

// Workload is what keeps a Node's machine running.
type Workload struct {
	// Pods must be evicted, or are still shutting down.
	Pods []*corev1.Pod
	// Self is the operator's own pod, if it runs here. It leaves last.
	Self *corev1.Pod
	// Volumes names the attachments that evicted pods left behind. It is read only once all Pods are leaving.
	Volumes []string
}

// NeedsWorkload reports whether a drain has begun and not ended.
func (o *Observation) NeedsWorkload() bool {
	return (o.Leaving() || o.interrupted()) && !o.Uninstalling && o.Machine != nil && o.Node != nil && o.cordoned() && o.Status().Deletion.ShutdownAt == nil
}

func (o *Observation) cordoned() bool {
	return o.Node.Spec.Unschedulable && o.Status().Deletion.DrainStartedAt != nil
}

func (o *Observation) draining() bool {
	return o.Node != nil && o.Status().Deletion.ShutdownAt == nil && decideDrain(o).Phase != ""
}

// decideDrain returns the zero value once the machine may be stopped.
func decideDrain(o *Observation) Decision {
	const phase = v1alpha1.PhaseDraining
	d, w := progress(phase, v1alpha1.ReasonDraining, "Draining Node %s", o.Node.Name).Within(drainPoll), o.Workload
	volumesLeft := o.left(o.Status().Deletion.DrainedAt, o.Group.VolumeDetachTimeout())
	switch {
	case !o.cordoned():
		return d.do(CordonNode).Within(soon)
	case len(w.Pods) > 0 && !o.IgnoresBudgets():
		return d.do(EvictPods)
	case !o.forced() && slices.ContainsFunc(w.Pods, o.hasGraceLeft):
		return progress(phase, v1alpha1.ReasonDraining, "The drain has timed out. Deleting the pods of Node %s regardless of their disruption budgets", o.Node.Name).do(DeletePods).Within(drainPoll)
	case w.Self != nil && !o.OperatorCanMove && o.rebooting() && o.Operation().Action == v1alpha1.ActionUpgrade:
		// An upgrade leaves a pod running, and a cluster of one node needs upgrades too.
	case w.Self != nil && w.Self.DeletionTimestamp == nil && !o.OperatorCanMove:
		return stalled(phase, v1alpha1.ReasonOperatorCannotMove,
			"The operator runs on Node %s, and no other Node would take it. Add a Node that it can run on", o.Node.Name).Within(drainPoll)
	case w.Self != nil:
		return d.do(EvictOperator)
	case len(w.Volumes) > 0 && !o.forced() && volumesLeft > 0:
		return progress(phase, v1alpha1.ReasonWaitingForVolumes, "Waiting for volumes to detach: %s", problem.Enumerate(w.Volumes)).do(AwaitVolumes).Within(min(drainPoll, volumesLeft))
	}
	return Decision{}
}

// AfterEviction says in d which pods are still leaving, or are blocked.
func (d Decision) AfterEviction(o *Observation, leaving, blocked []string) Decision {
	if len(blocked) == 0 {
		d.Message = fmt.Sprintf("Waiting for pods to leave Node %s: %s", o.Node.Name, problem.Enumerate(leaving))
		return d
	}
	override := "annotate this ManagedNode with " + v1alpha1.ForceDeleteAnnotation + "=true"
	if o.Status().ForceDeleteUsed {
		override = "remove the annotation " + v1alpha1.ForceDeleteAnnotation + ", which has been used once, and then set it again"
	}
	d.Reason, d.Message = v1alpha1.ReasonDrainBlocked, fmt.Sprintf("Pods cannot be evicted: %s. Make room for them elsewhere, or %s", problem.Enumerate(blocked), override)
	return d
}

// RecordCordon records when the drain began.
func (o *Observation) RecordCordon() *Observation {
	return o.With(func(o *Observation) { o.stamp(&o.Status().Deletion.DrainStartedAt) })
}

// RecordDrained records when the wait for volumes began.
func (o *Observation) RecordDrained() *Observation {
	return o.With(func(o *Observation) { o.stamp(&o.Status().Deletion.DrainedAt) })
}

// hasGraceLeft gives a pod that outlasted the drain its own grace period, but no more than a guest gets to shut down.
func (o *Observation) hasGraceLeft(pod *corev1.Pod) bool {
	if deadline := o.drainDeadline(); !deadline.IsZero() && pod.CreationTimestamp.After(deadline) {
		return false // Whatever put this pod here would put the next one here too.
	}
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	return pod.DeletionTimestamp == nil || o.left(pod.DeletionTimestamp, min(0, o.Group.ShutdownTimeout()-grace)) > 0
}

// drainDeadline is zero if the drain has no limit, or has not begun.
func (o *Observation) drainDeadline() time.Time {
	if began := o.Status().Deletion.DrainStartedAt; began != nil && o.Group != nil && o.Group.Spec.Timeouts.Drain != nil {
		return began.Add(o.Group.Spec.Timeouts.Drain.Or(0))
	}
	return time.Time{}
}

// IgnoresBudgets reports whether a person has said that disruption budgets no longer count.
func (o *Observation) IgnoresBudgets() bool {
	deadline := o.drainDeadline()
	return o.forced() || !deadline.IsZero() && !o.Now.Before(deadline)
}

// The force-delete annotation applies to one operation. Afterwards it is removed. One that comes
// from a manifest would only be put back, so it stays, and status says that it has been used.

func (o *Observation) hasForceDelete() bool {
	return o.ManagedNode.Annotations[v1alpha1.ForceDeleteAnnotation] == "true"
}

func (o *Observation) forced() bool { return o.hasForceDelete() && !o.Status().ForceDeleteUsed }

// useForceDelete is called once an operation has no drain ahead of it.
func (o *Observation) useForceDelete() { o.Status().ForceDeleteUsed = o.hasForceDelete() }

// expireForceDelete must run before the origin is migrated: format 1 did not record that an earlier operation had used the annotation.
func (o *Observation) expireForceDelete() {
	if !o.hasForceDelete() || drift.InFormat1(o.ManagedNode) && o.Status().Operations > 0 && !o.Leaving() {
		o.useForceDelete()
	}
}

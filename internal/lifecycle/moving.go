package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// holderGrace is how long a node waits for its holder's deletion without being Stalled.
const holderGrace = time.Minute

// moving reports whether a rename, or the chance of one, decides what happens to the node.
func (o *Observation) moving() bool {
	mn := o.ManagedNode
	switch {
	case o.Role.Waits():
		return true
	case !o.Deleting() || o.Uninstalling:
		return false
	case o.destroyed():
		return false // A successor gets a new machine once this deletion has ended.
	case o.Role.Successor != nil:
		return true
	case spec.Retains(mn) || mn.IsAutoscaled() || !mn.HasMachine() && len(mn.Status.Disks) == 0:
		return false
	}
	return o.Role.Refusal != nil || o.graceLeft() > 0
}

// destroyed reports whether the machine's removal has gone past saving it.
func (o *Observation) destroyed() bool {
	record, plane := o.Status().Deletion, o.ControlPlane
	gone := record.ShutdownAt != nil && o.Machine == nil && o.CloudProblem == nil
	if o.changingOldMachine() {
		// A successor finishes a replacement, as long as there are the disks for it.
		return gone && slices.ContainsFunc(o.Status().Disks, func(d v1alpha1.DiskStatus) bool {
			return o.Capabilities().KeepsDisks() && d.ID != "" && d.DeletionPolicy == v1alpha1.DeletionPolicyDelete && o.Disk(d.Name) == nil
		})
	}
	// A machine that has left etcd cannot join it again.
	leftEtcd := record.ShutdownAt != nil || record != v1alpha1.DeletionRecord{} && plane.HasEtcd && plane.Member == nil && plane.Problem == nil
	return gone || o.ManagedNode.Spec.ControlPlane && leftEtcd
}

// graceLeft is how long a deletion still waits for a successor, since a GitOps tool may delete before it creates.
func (o *Observation) graceLeft() time.Duration {
	if o.forced() || o.ManagedNode.Spec.DeletionProtection || !o.changingOldMachine() && o.Status().Deletion != (v1alpha1.DeletionRecord{}) {
		return 0
	}
	// It counts from the operator's first sight of the deletion, since the API server's clock may be off by as much.
	switch stored := &o.Stored.Status; {
	case stored.Phase != v1alpha1.PhaseDeleting && stored.Phase != v1alpha1.PhaseDraining:
		return o.MoveGrace
	case o.changingOldMachine() && !slices.ContainsFunc(stored.Conditions, func(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonWaitingForMove }):
		return 0 // The deletion's steps cannot be told from the update's by their record, but the wait is over.
	}
	return o.left(o.Stored.Status.PhaseSince, o.MoveGrace)
}

func decideMove(o *Observation) Decision {
	switch role := o.Role; {
	case role.Predecessor != nil:
		return progress(o.movePhase(), v1alpha1.ReasonWaitingForMove, "Taking over the machine of %s", role.Predecessor.Name).Within(Recheck)
	case role.Waits() && o.Deleting():
		return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved, "Removing this object, which has no machine").do(Withdraw)
	case role.Holder != nil:
		return awaitHolder(o)
	case role.MustClaim:
		return claimOwnerName(o)
	case role.Successor != nil:
		return handOver(o)
	case role.Refusal != nil:
		return stalled(v1alpha1.PhaseDeleting, v1alpha1.ReasonCannotMove,
			"%s. Deleting that ManagedNode lets this machine be destroyed, so to keep it, first set deletionPolicy: Retain here", role.Refusal.Message)
	}
	return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonWaitingForMove, "Waiting a moment before the drain, in case the node is being renamed").Within(o.graceLeft())
}

func (o *Observation) movePhase() v1alpha1.Phase {
	if o.Deleting() {
		return v1alpha1.PhaseDeleting
	}
	return v1alpha1.PhasePending
}

func awaitHolder(o *Observation) Decision {
	holder, mn := o.Role.Holder, o.ManagedNode
	if o.Role.Refusal != nil {
		return waiting(v1alpha1.PhasePending, o.Role.Refusal)
	}
	d := progress(v1alpha1.PhasePending, v1alpha1.ReasonWaitingForMove, "ManagedNode %s has the machine of %s. To finish the rename, delete %[1]s. For a machine of its own, ", holder.Name, mn.OwnerName())
	if holder.DeletionTimestamp != nil && holder.IsPaused() {
		return stalled(v1alpha1.PhasePending, v1alpha1.ReasonWaitingForMove, "ManagedNode %s is paused, and so keeps its machine. Remove its annotation %s", holder.Name, v1alpha1.PausedAnnotation)
	}
	if mn.Spec.MovedFrom != "" {
		d.Message += "remove spec.movedFrom from this node"
	} else {
		d.Message += "give this node another name"
	}
	if left := o.left(&mn.CreationTimestamp, holderGrace); left > 0 {
		return d.Within(left)
	}
	d.Stalled = holder.DeletionTimestamp == nil
	return d
}

// annotatedNode returns a Node that has the node's owner annotation, or nil.
func (o *Observation) annotatedNode() *corev1.Node {
	if found := o.nodesWhere(func(node *corev1.Node) bool { return node.Annotations[v1alpha1.OwnerAnnotation] == o.Owner.String() }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// ClaimProblem says why a node that MustClaim cannot have the machine that is tagged with its owner name.
func (o *Observation) ClaimProblem() *problem.Problem {
	if node := o.annotatedNode(); node != nil && o.ManagedNode.Spec.MovedFrom != "" {
		return move.NodeMismatch(node, o.ManagedNode)
	}
	return nil
}

// refuseUnprovenMove keeps movedFrom from taking a machine of which nothing shows the NodeGroup.
func (o *Observation) refuseUnprovenMove() {
	if o.ManagedNode.Spec.MovedFrom == "" || o.Machine == nil || o.MachineRecord() != nil || o.annotatedNode() != nil || slices.ContainsFunc(o.Disks.Disks, o.hasAttached) {
		return
	}
	o.CloudProblem = problem.Stalledf(v1alpha1.ReasonCannotMove, "spec.movedFrom: the machine of %s has no Node that shows its NodeGroup, so it is left alone. "+
		"Delete this object with deletionPolicy: Retain, apply it under the name %[1]s, and rename it then", o.Owner.Name)
	o.Cloud, o.Machine = providers.Observation{}, nil
}

func claimOwnerName(o *Observation) Decision {
	if p := o.ClaimProblem(); p != nil {
		return waiting(v1alpha1.PhasePending, p)
	}
	return progress(v1alpha1.PhasePending, v1alpha1.ReasonWaitingForMove, "Looking for the machine of %s", o.Owner.Name).do(ClaimOwnerName).Within(soon)
}

// RecordOwnerClaim makes the node the holder of its owner name.
func (o *Observation) RecordOwnerClaim() *Observation {
	return o.With(func(o *Observation) { o.Status().Move = &v1alpha1.Move{} })
}

// handOver first lets work end that only this object can follow: the agent's Job and a new disk are tied to its UID.
func handOver(o *Observation) Decision {
	d := progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved, "Passing the machine to ManagedNode %s", o.Role.Successor.Name)
	shuttingDown := o.Status().Deletion.ShutdownAt != nil && (o.Cloud.Busy || o.CloudProblem != nil || o.powerIs(providers.Running) && o.shutdownTimeLeft() > 0)
	busy := o.RunningTask() != nil && o.Task.Outcome == "" && !o.Task.NoJob || slices.ContainsFunc(o.Status().Disks, o.awaitsDisk) || shuttingDown
	patient := o.left(o.ManagedNode.DeletionTimestamp, releasePatience) > 0 || shuttingDown && o.left(o.Status().Deletion.ShutdownAt, o.Group.ShutdownTimeout()+releasePatience) > 0
	if busy && patient || !slices.Contains(o.Role.Successor.Finalizers, v1alpha1.MachineFinalizer) {
		d.Message += ", once the current step has ended"
		return d.Within(taskPoll)
	}
	return d.do(HandOver)
}

// InheritedStatus returns the status that the successor is to have.
func (o *Observation) InheritedStatus() v1alpha1.ManagedNodeStatus {
	from := o.With(func(o *Observation) {
		if o.RunningTask() != nil && o.Task.Outcome != "" {
			o.recordReport()
		}
		// A guest tries to join only once, so the successor needs another machine.
		if o.Status().Deletion.ShutdownAt != nil && o.started() && !o.joined() && o.MachineRecord().RequestedAt != nil {
			o.failCreate(providers.Errorf(providers.Failed, "the deletion of %s shut the machine down before it had joined", o.ManagedNode.Name))
		}
	})
	return move.Inherit(from.ManagedNode, o.Role.Successor)
}

// inherited reports whether the node has just taken over a machine, and so has no phase yet that says how that machine was.
func (o *Observation) inherited() bool {
	stored := &o.Stored.Status
	return stored.Move != nil && stored.Move.From != "" && stored.Operation == nil && (stored.Phase == "" || stored.Phase == v1alpha1.PhasePending || stored.Phase == v1alpha1.PhaseFailed)
}

// FindsNothingToMove reports whether the node's first machine is a new one, although movedFrom names an old one.
func (o *Observation) FindsNothingToMove() bool {
	return o.ManagedNode.Spec.MovedFrom != "" && o.Status().Move != nil && o.Status().Move.From == "" && o.Status().Operations == 0
}

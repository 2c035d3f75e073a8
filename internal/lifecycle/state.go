package lifecycle

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// State is where a node is in its life. It is derived from each Observation, and never stored.
// docs/concepts/states.md has a diagram, which a test checks against these constants.
type State string

// The states of a node on its way in, and in service.
const (
	// StateWaitingForGroup: the NodeGroup does not exist.
	StateWaitingForGroup State = "WaitingForGroup"
	// StateMoving: the node is being renamed, or its deletion waits to see whether it is.
	StateMoving State = "Moving"
	// StatePending: no machine has been requested.
	StatePending State = "Pending"
	// StateAdopting: a machine that someone else created is to be tagged as the node's.
	StateAdopting State = "Adopting"
	// StateBinding: a tagged machine was found that the object did not create.
	StateBinding State = "Binding"
	// StateCreating: a machine has been requested, and cannot be seen yet.
	StateCreating State = "Creating"
	// StateCreateFailed: the create call failed, and what it left is being removed.
	StateCreateFailed State = "CreateFailed"
	// StateStarting: the machine exists, and has not started.
	StateStarting State = "Starting"
	// StateJoining: the machine has started, and its Node has not been seen.
	StateJoining State = "Joining"
	// StateNotReady: the machine has joined, and it or its Node is not healthy.
	StateNotReady State = "NotReady"
	// StateReady: the Node is Ready.
	StateReady State = "Ready"
	// StateStopped: the machine is off, as spec.powerState asks.
	StateStopped State = "Stopped"
	// StateInterrupted: the cloud is about to reclaim a spot machine.
	StateInterrupted State = "Interrupted"
)

// The states of an update, a repair or a deletion.
const (
	// StateCloudUnreachable: the operation or the deletion waits until the cloud can be read.
	StateCloudUnreachable State = "CloudUnreachable"
	// StateCanceling: the operation is no longer wanted, and nothing has been done that cannot be undone.
	StateCanceling State = "Canceling"
	// StateProtected: deletionProtection keeps the machine from being destroyed.
	StateProtected State = "Protected"
	// StateWaitingForQuorum: a control-plane node waits for its turn, or until etcd can do without it.
	StateWaitingForQuorum State = "WaitingForQuorum"
	// StateDraining: the Node still has pods or volumes.
	StateDraining State = "Draining"
	// StateLeavingEtcd: the node's etcd member is being removed.
	StateLeavingEtcd State = "LeavingEtcd"
	// StateStopping: the machine is being shut down.
	StateStopping State = "Stopping"
	// StateResizing: the machine is being given another size.
	StateResizing State = "Resizing"
	// StateConfiguring: the agent is changing the guest.
	StateConfiguring State = "Configuring"
	// StateResuming: the change has ended, and the node is being brought back.
	StateResuming State = "Resuming"
	// StateDestroying: the machine is being destroyed.
	StateDestroying State = "Destroying"
	// StateCleaningUp: the machine is gone, and what it left is being removed.
	StateCleaningUp State = "CleaningUp"
	// StateReleasing: the object goes, and its machine stays.
	StateReleasing State = "Releasing"
)

// deciders has, for each state, the function that picks the action.
var deciders = map[State]func(*Observation) Decision{
	StateWaitingForGroup:  decideWaitingForGroup,
	StateMoving:           decideMove,
	StatePending:          decideCreate,
	StateAdopting:         decideAdopt,
	StateBinding:          decideBind,
	StateCreating:         decideCreating,
	StateCreateFailed:     decideCreateFailed,
	StateStarting:         decideStart,
	StateJoining:          decideJoining,
	StateNotReady:         decideJoined,
	StateReady:            decideJoined,
	StateStopped:          decideStopped,
	StateInterrupted:      decideInterrupted,
	StateConfiguring:      decideTask,
	StateCloudUnreachable: decideCloudUnreachable,
	StateCanceling:        decideCancel,
	StateProtected:        decideProtected,
	StateWaitingForQuorum: decideWaitingForQuorum,
	StateDraining:         decideDrain,
	StateLeavingEtcd:      decideLeaveEtcd,
	StateStopping:         decideStop,
	StateResizing:         decideResize,
	StateResuming:         decideResume,
	StateDestroying:       decideDestroy,
	StateCleaningUp:       decideCleanUp,
	StateReleasing:        decideRelease,
}

// StateOf names the state of a node.
func StateOf(o *Observation) State {
	switch {
	case o.moving():
		return StateMoving
	case o.Deleting():
		return deletionState(o)
	case o.Group == nil:
		return StateWaitingForGroup
	case o.expectsMachine():
		return StateAdopting
	case o.Machine != nil && o.Status().NodeIndex == 0:
		return StateBinding
	case o.interrupted():
		return StateInterrupted
	case o.changingOldMachine():
		return operationState(o)
	case o.keptStopped():
		return StateStopped
	case o.joined() && readiness(o).Phase == v1alpha1.PhaseReady:
		return StateReady
	case o.joined():
		return StateNotReady
	case o.createFailed():
		return StateCreateFailed
	case o.started():
		return StateJoining
	case o.Machine != nil:
		return StateStarting
	case o.MachineRecord() != nil:
		return StateCreating
	}
	return StatePending
}

func deletionState(o *Observation) State {
	mn := o.ManagedNode
	switch {
	case o.deletionWaitsForReboot():
		return operationState(o)
	case o.Uninstalling || spec.Retains(mn):
		return StateReleasing
	case mn.Spec.DeletionProtection:
		return StateProtected
	case o.expectsMachine() && mn.Spec.ProviderID == "" && (o.NodeToAdopt != nil || len(o.LegacyOwnedNodes()) > 0):
		return StateAdopting // Only a tagged machine can be destroyed.
	case o.CloudProblem != nil && o.mayOwnMachine():
		return StateCloudUnreachable
	}
	return removalState(o)
}

// operationState is for an operation that is at work on the machine that it began on.
func operationState(o *Observation) State {
	switch {
	case o.CloudProblem != nil:
		return StateCloudUnreachable
	case o.unwanted() && !o.Cloud.Busy:
		return StateCanceling
	case o.Operation().Action == v1alpha1.ActionReconfigure, o.Operation().Action == v1alpha1.ActionUpgrade:
		return taskState(o)
	case o.Operation().Action != v1alpha1.ActionReplace:
		return resizeState(o)
	case o.ManagedNode.Spec.DeletionProtection && o.Machine != nil:
		return StateProtected
	}
	return removalState(o)
}

// removalState is for a machine that goes for good.
func removalState(o *Observation) State {
	switch {
	case o.waitsForQuorum():
		return StateWaitingForQuorum
	case o.Machine == nil && (o.ControlPlane.Member == nil || o.mayStillExist()):
		return StateCleaningUp
	case o.Machine != nil && o.draining():
		return StateDraining
	case o.ControlPlane.Member != nil:
		return StateLeavingEtcd
	case o.canStop() && o.powerIs(providers.Running) && o.shutdownTimeLeft() > 0:
		return StateStopping
	}
	return StateDestroying
}

// taskState is for an operation that changes only the guest.
func taskState(o *Observation) State {
	switch op := o.Operation(); {
	case op.Failure != "", op.Task != nil:
		return StateConfiguring
	case disturbs(op.Action, op.Fields) && o.waitsForQuorum():
		return StateWaitingForQuorum
	case op.Action == v1alpha1.ActionUpgrade && o.draining():
		return StateDraining
	}
	return StateConfiguring
}

// resizeState is for an operation that changes the machine's size, its disks or its power. It grows the disks first, since that needs no drain and may fail.
func resizeState(o *Observation) State {
	op, shutDown := o.Operation(), o.Status().Deletion.ShutdownAt != nil
	if o.Cloud.Busy || o.Machine == nil || o.powerIs(providers.Broken) {
		return StateResizing
	}
	_, changesDisk := o.nextDiskStep(v1alpha1.PhaseUpdating, o.diskProvision)
	switch grown := o.Status().Size.DiskSizeInMb >= op.Target.Given.DiskSizeInMb && !changesDisk; {
	case op.Failure != "", op.ResumedAt != nil:
		return StateResuming
	case op.Action == v1alpha1.ActionResize && o.resized() && (op.Task != nil || o.guestWorkLeft() && o.agentProblem() == nil):
		return StateConfiguring
	case o.resized() && !o.mustStop():
		return StateResuming
	case !grown, op.Action == v1alpha1.ActionResize, op.Attempts >= maxResizeAttempts, shutDown && o.powerIs(providers.Stopped):
		return StateResizing
	}
	return stopState(o)
}

// stopState is for a machine that is to be off for a while.
func stopState(o *Observation) State {
	switch task := o.Operation().Task; {
	case task != nil && task.Outcome == "":
		return StateConfiguring
	case o.Status().Deletion.ShutdownAt == nil && o.waitsForQuorum():
		return StateWaitingForQuorum
	case o.draining():
		return StateDraining
	case task == nil && o.guestWorkLeft():
		return StateConfiguring
	}
	return StateStopping
}

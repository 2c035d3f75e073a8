package lifecycle

import "slices"

// Action is the one thing that the controller does in a pass. Its value is shown to users.
type Action string

// The actions on a machine.
const (
	NoAction         Action = ""
	CreateMachine    Action = "create"
	AdoptMachine     Action = "adopt"
	BootMachine      Action = "boot"
	ConfigureMachine Action = "configure"
	WipeUserData     Action = "wipe user data"
	ResizeMachine    Action = "resize"
	ShutDownMachine  Action = "shut down"
	PowerOffMachine  Action = "power off"
	PowerOnMachine   Action = "power on"
	RestartMachine   Action = "restart"
	DestroyMachine   Action = "destroy"
	DiscardMachine   Action = "discard a failed machine"
	DestroyDuplicate Action = "destroy a duplicate machine"
	CollectGarbage   Action = "remove orphaned resources"
)

// The actions on a data disk, and on a spread rule.
const (
	CreateDisk       Action = "create a disk"
	GrowDisk         Action = "grow a disk"
	AttachDisk       Action = "attach a disk"
	DetachDisk       Action = "detach a disk"
	DeleteDisk       Action = "delete a disk"
	DiscardDisk      Action = "discard an unused disk"
	UpdateSpreadRule Action = "update the spread rule"
)

// The actions in the cluster.
const (
	RenewToken          Action = "renew token"
	RevokeToken         Action = "revoke token"
	SyncNode            Action = "sync node"
	ApproveCertificates Action = "approve certificates"
	CordonNode          Action = "cordon"
	EvictPods           Action = "evict"
	DeletePods          Action = "delete pods"
	EvictOperator       Action = "evict the operator"
	RemoveEtcdMember    Action = "remove the etcd member"
	RemoveStaleNode     Action = "remove the stale Node"
	StartTask           Action = "start the agent"
	RemoveForceDelete   Action = "remove the force-delete annotation"
	// SwitchToDuplicate removes the Node of a destroyed machine, so that the deletion starts again for its duplicate.
	SwitchToDuplicate Action = "switch to a duplicate machine"
	// RetireMachine removes the Node of a machine that is being replaced.
	RetireMachine Action = "retire the old machine"
	// CleanUp and Release both remove the finalizer. CleanUp first removes the Node, and Release leaves it.
	CleanUp Action = "clean up"
	Release Action = "release"
	// HandOver and Withdraw remove the finalizer of a node whose machine is another's. HandOver first gives that one the node's status.
	HandOver Action = "pass the machine on"
	Withdraw Action = "remove the object"
)

// The actions that claim or record something in status.
const (
	BindMachine       Action = "bind"
	ClaimOwnerName    Action = "claim the old name"
	AllocateAddresses Action = "allocate addresses"
	ClaimDisks        Action = "claim disks"
	ReleaseDisk       Action = "retain a disk"
	TakeTurn          Action = "take the control plane's turn"
	BeginOperation    Action = "begin an update"
	FailOperation     Action = "record a failed update"
	EndOperation      Action = "end an update"
	CancelOperation   Action = "cancel an update"
	AwaitVolumes      Action = "await volumes"
	MarkOff           Action = "record the shutdown"
	MarkResumed       Action = "record the restart"
)

// CallsCloud reports whether the action must respect the back-off from an earlier failure.
func (a Action) CallsCloud() bool {
	return slices.Contains([]Action{
		CreateMachine, AdoptMachine, BootMachine, ConfigureMachine, WipeUserData, ResizeMachine, ShutDownMachine, PowerOffMachine, PowerOnMachine,
		RestartMachine, DestroyMachine, DiscardMachine, DestroyDuplicate, CollectGarbage, BeginOperation,
		CreateDisk, GrowDisk, AttachDisk, DetachDisk, DeleteDisk, DiscardDisk,
	}, a)
}

// Precedes reports whether next may follow a without a new observation. That holds for
// the actions that follow a join, in their order, since they claim nothing and destroy nothing.
func (a Action) Precedes(next Action) bool {
	afterJoin := []Action{SyncNode, RevokeToken, WipeUserData}
	i := slices.Index(afterJoin, a)
	return i >= 0 && i < slices.Index(afterJoin, next)
}

// RemovesFinalizer reports whether the object may be gone after the action.
func (a Action) RemovesFinalizer() bool {
	return a == CleanUp || a == Release || a == HandOver || a == Withdraw
}

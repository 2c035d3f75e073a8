package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UpdatePolicy says which updates run without approval: none (Manual), those that keep the machine (InPlace), or all (Replace).
// +kubebuilder:validation:Enum=Manual;InPlace;Replace
type UpdatePolicy string

// The update policies.
const (
	UpdatePolicyManual  UpdatePolicy = "Manual"
	UpdatePolicyInPlace UpdatePolicy = "InPlace"
	UpdatePolicyReplace UpdatePolicy = "Replace"
)

// UpdateAction is what an update does to a node.
type UpdateAction string

// The update actions, from least to most disruptive.
const (
	// ActionRetaint makes an adopted control-plane Node follow allowDeployment.
	ActionRetaint UpdateAction = "Retaint"
	// ActionReconfigure changes the settings of the running guest.
	ActionReconfigure UpdateAction = "Reconfigure"
	// ActionResize resizes the running machine, and has the guest use the new size.
	ActionResize UpdateAction = "Resize"
	// ActionUpgrade drains the Node, and installs another version of Kubernetes.
	ActionUpgrade UpdateAction = "Upgrade"
	// ActionReboot drains the Node, and resizes the machine while it is off.
	ActionReboot UpdateAction = "Reboot"
	// ActionReplace drains the Node, destroys the machine, and creates a new one.
	ActionReplace UpdateAction = "Replace"
)

// The operations that follow spec.powerState.
const (
	// ActionStop drains the Node, and shuts the machine down.
	ActionStop UpdateAction = "Stop"
	// ActionStart starts a stopped machine, and uncordons its Node.
	ActionStart UpdateAction = "Start"
)

// Update describes how a machine differs from its spec, and the actions that would make them match.
type Update struct {
	// ID lists the IDs of all parts. To approve them all, set the annotation nodemanager.aldunelabs.com/approve-update to this value.
	ID string `json:"id"`

	// Action is the most disruptive one among the parts.
	Action UpdateAction `json:"action"`

	// Differences are those of all parts, each written as field: old -> new.
	// +listType=atomic
	Differences []string `json:"differences"`

	// Parts has one item for each action, from least to most disruptive. Each can be approved by itself.
	// +optional
	// +listType=atomic
	Parts []UpdatePart `json:"parts,omitempty"`

	// DestroysDisks lists the disks that a Replace destroys with the machine, and the removed data disks whose deletionPolicy is Delete.
	// +optional
	// +listType=atomic
	DestroysDisks []ActualDisk `json:"destroysDisks,omitempty"`
}

// UpdatePart is one action, and the differences that it ends.
type UpdatePart struct {
	// ID approves this part, as an item of the annotation nodemanager.aldunelabs.com/approve-update.
	ID string `json:"id"`

	// Action is Retaint, Reconfigure, Resize, Upgrade, Reboot or Replace.
	Action UpdateAction `json:"action"`

	// Differences are each written as field: old -> new.
	// +listType=atomic
	Differences []string `json:"differences"`
}

// Updated describes a node that has been updated, and has not yet been Ready for its group's rollout.minReady.
type Updated struct {
	// Action is that of the operation.
	// +optional
	Action UpdateAction `json:"action,omitempty"`

	// Repair is true if the operation was a repair.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// ReadySince is when the node last became Ready. It is absent while the node is not Ready.
	// +optional
	ReadySince *metav1.Time `json:"readySince,omitempty"`

	// Failure says why the node stopped being Ready. While it is set, the group's rollout is halted.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Operation is an update or a repair that has begun. A failed operation stays in status until it is fixed.
type Operation struct {
	// Action is Reconfigure, Resize, Upgrade, Reboot, Replace, Stop or Start.
	Action UpdateAction `json:"action"`

	// Repair is true if the operation repairs an unhealthy node.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// Approved is true if a person approved the operation, and false if a policy started it.
	// +optional
	Approved bool `json:"approved,omitempty"`

	// Request is the value of the annotation that asked for this reboot or replacement.
	// +optional
	Request string `json:"request,omitempty"`

	// OverBudget is true if the operation could begin only because the node was down. It is canceled if the node recovers first.
	// +optional
	OverBudget bool `json:"overBudget,omitempty"`

	// Goal is a digest of the desired settings when the operation began.
	Goal string `json:"goal"`

	// InstanceUID identifies the machine that the operation began on.
	InstanceUID string `json:"incarnation"`

	// Target is the size after a resize.
	// +optional
	Target Fit `json:"target,omitzero"`

	// Fields names the settings that the operation changes in the guest.
	// +optional
	// +listType=atomic
	Fields []string `json:"fields,omitempty"`

	// NewDisks names the data disks that the operation creates.
	// +optional
	// +listType=atomic
	NewDisks []string `json:"newDisks,omitempty"`

	// Task is the agent's work in the guest, once that has begun.
	// +optional
	Task *Task `json:"task,omitempty"`

	// Addresses are reserved for this node while it has no machine.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`

	// BootID is the Node's boot ID before the operation. A new boot ID shows that the guest has restarted.
	// +optional
	BootID string `json:"bootID,omitempty"`

	// Committed is true once the operation cannot be canceled: the machine may have been told to stop, or to leave etcd.
	// +optional
	Committed bool `json:"committed,omitempty"`

	// Attempts counts the resizes that the cloud has accepted.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Attempts int32 `json:"attempts,omitempty"`

	// WasOff is true once the machine has been seen off.
	// +optional
	WasOff bool `json:"wasOff,omitempty"`

	// ResumedAt is when the machine was seen running again.
	// +optional
	ResumedAt *metav1.Time `json:"resumedAt,omitempty"`

	// Failure is why the operation failed. While it is set, no other node of the group is updated or replaced.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Earlier is an update with another action that has failed. It is the operation again once this one has ended.
	// +optional
	Earlier *FailedUpdate `json:"earlier,omitempty"`

	// Ended is true once a failed operation takes no further action.
	// +optional
	Ended bool `json:"ended,omitempty"`
}

// FailedUpdate is what is kept of a failed operation while another one runs.
type FailedUpdate struct {
	// Action is that of the failed operation.
	Action UpdateAction `json:"action"`

	// Goal is that of the failed operation.
	Goal string `json:"goal"`

	// Failure is why it failed.
	Failure string `json:"failure"`
}

// Fit is the size that was chosen for a requested size.
type Fit struct {
	// Asked is the size in the spec.
	// +optional
	Asked Size `json:"asked,omitzero"`

	// Flavor is the chosen flavor, if the cloud has flavors.
	// +optional
	Flavor string `json:"flavor,omitempty"`

	// Given is the chosen size. A flavor may be bigger than the size in the spec.
	// +optional
	Given Size `json:"given,omitzero"`
}

// Resizing describes how a machine's size can change. An omitted field means that the change is not possible.
type Resizing struct {
	// Cold is true if vCPUs and memory can change while the machine is off.
	// +optional
	Cold bool `json:"cold,omitempty"`

	// Architecture is the one that another flavor must have, on a cloud where a group has several.
	// +optional
	Architecture string `json:"architecture,omitempty"`

	// HotVCPUs is the maximum number of vCPUs that hot-add can reach.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotVCPUs int32 `json:"hotVCPUs,omitempty"`

	// HotMemorySizeInMb is the maximum memory that hot-add can reach, in MiB.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotMemorySizeInMb int32 `json:"hotMemorySizeInMb,omitempty"`

	// HotMemoryStepInMb is the increment for hot-adding memory, in MiB. Default: any increment.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotMemoryStepInMb int32 `json:"hotMemoryStepInMb,omitempty"`

	// Disk is true if the boot disk can grow while the machine runs.
	// +optional
	Disk bool `json:"disk,omitempty"`
}

// Repair configures the repair of nodes that were Ready and no longer are.
type Repair struct {
	// After is how long a node may be unhealthy before it is restarted. After the same time again, it is replaced. Default: 10m.
	// +optional
	After *Duration `json:"after,omitempty"`

	// MaxUnhealthy pauses repair while more nodes than this are unhealthy. It is a number, or a
	// percentage of the group's nodes, rounded up. Default: 20%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 2147483647 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 2147483647, or a percentage such as 20%"
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}

// RepairRecord has the start times for a repair's timeouts.
type RepairRecord struct {
	// UnhealthySince is when the Node was first seen not Ready, or gone.
	// +optional
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty"`

	// RestartedAt is when the machine was powered on or reset.
	// +optional
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
}

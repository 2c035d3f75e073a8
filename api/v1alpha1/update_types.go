package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UpdatePolicy says which updates need no approval: none, those that keep the machine, or all.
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

// The actions, from the mildest.
const (
	// ActionRetaint makes an adopted control-plane Node follow allowDeployment.
	ActionRetaint UpdateAction = "Retaint"
	// ActionResize resizes the running machine.
	ActionResize UpdateAction = "Resize"
	// ActionReboot drains the Node, and resizes the machine while it is off.
	ActionReboot UpdateAction = "Reboot"
	// ActionReplace drains the Node, destroys the machine, and makes another.
	ActionReplace UpdateAction = "Replace"
)

// Update is a difference between what is asked and what runs, and what would end it.
type Update struct {
	// ID approves this very update, once, as the value of the annotation nodemanager.aldunelabs.com/approve-update.
	ID string `json:"id"`

	// Action is Retaint, Resize, Reboot or Replace.
	Action UpdateAction `json:"action"`

	// Differences are each written as field: old -> new.
	// +listType=atomic
	Differences []string `json:"differences"`

	// DestroysDisks lists the disks that a Replace destroys with the machine.
	// +optional
	// +listType=atomic
	DestroysDisks []ActualDisk `json:"destroysDisks,omitempty"`
}

// Rollout says how an update moves from one node of a group to the next.
type Rollout struct {
	// MinReady is how long an updated node must stay Ready before it counts as available.
	// If it fails sooner, the rollout halts. Default: 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(s|m|h)){1,3}$')",message="must be a duration such as 0s, 90s or 10m"
	MinReady *metav1.Duration `json:"minReady,omitempty"`
}

// Updated describes a node that has been updated, and has not yet been Ready for its group's rollout.minReady.
type Updated struct {
	// ReadySince is when the node last became Ready. It is absent while the node is not Ready.
	// +optional
	ReadySince *metav1.Time `json:"readySince,omitempty"`

	// Failure says why the node stopped being Ready. While it is set, the group's rollout is halted.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Operation is an update or a repair that has begun. One that has failed stays until it is put right.
type Operation struct {
	// Action is Resize, Reboot or Replace.
	Action UpdateAction `json:"action"`

	// Repair says that it mends an unhealthy node.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// Approved says that a person began it, and not a policy.
	// +optional
	Approved bool `json:"approved,omitempty"`

	// OverBudget says that it could begin only because the node was down. It is called off if the node recovers first.
	// +optional
	OverBudget bool `json:"overBudget,omitempty"`

	// Goal is a digest of what was asked when it began.
	Goal string `json:"goal"`

	// InstanceUID is that of the machine which it began on.
	InstanceUID string `json:"incarnation"`

	// Target is what a resize leads to.
	// +optional
	Target Fit `json:"target,omitzero"`

	// Addresses stay this node's while it has no machine.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`

	// BootID is the Node's from before, which shows when the guest has started again.
	// +optional
	BootID string `json:"bootID,omitempty"`

	// Committed says that it can no longer be called off: the machine may have been told to stop, or to leave etcd.
	// +optional
	Committed bool `json:"committed,omitempty"`

	// Attempts counts the resizes that the cloud has accepted.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Attempts int32 `json:"attempts,omitempty"`

	// ResumedAt is when the machine was seen running again.
	// +optional
	ResumedAt *metav1.Time `json:"resumedAt,omitempty"`

	// Failure is why it has failed. While it is set, no other node of the group is updated or replaced.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Ended says that a failed operation does nothing more.
	// +optional
	Ended bool `json:"ended,omitempty"`
}

// Fit is the size that serves a size asked.
type Fit struct {
	// Asked is the size in the spec.
	// +optional
	Asked Size `json:"asked,omitzero"`

	// Flavor is the cloud's name for it, on a cloud that has flavours.
	// +optional
	Flavor string `json:"flavor,omitempty"`

	// Given may be bigger than Asked where there are flavours.
	// +optional
	Given Size `json:"given,omitzero"`
}

// Resizing says how a machine's size can change. What is left out cannot.
type Resizing struct {
	// Cold says that vCPUs and memory can change while it is off.
	// +optional
	Cold bool `json:"cold,omitempty"`

	// HotVCPUs is the most vCPUs that it can grow to while it runs.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotVCPUs int32 `json:"hotVCPUs,omitempty"`

	// HotMemorySizeInMb is the most memory that it can grow to while it runs.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotMemorySizeInMb int32 `json:"hotMemorySizeInMb,omitempty"`

	// HotMemoryStepInMb is the step in which its memory can grow while it runs. Default: any step.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	HotMemoryStepInMb int32 `json:"hotMemoryStepInMb,omitempty"`

	// Disk says that its boot disk can grow while it runs.
	// +optional
	Disk bool `json:"disk,omitempty"`
}

// Origin is what a machine was built from. Its Node has a copy, which outlasts a restore without status.
type Origin struct {
	// Version is the format of settings. It is absent in format 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Version int32 `json:"version,omitempty"`

	// Settings are those that only a new machine takes, normalized, each as field=value or field=#digest.
	// +optional
	// +listType=atomic
	Settings []string `json:"settings,omitempty"`

	// References are the objects in the cloud that settings name, so that another name for one is no difference.
	// +optional
	// +listType=atomic
	References []Reference `json:"references,omitempty"`

	// Fit is how its flavour was chosen, on a cloud that has flavours.
	// +optional
	Fit Fit `json:"fit,omitzero"`

	// Adoption is present if the operator did not make the machine.
	// +optional
	Adoption *Adoption `json:"adoption,omitempty"`
}

// ReferenceKind is a kind of object in the cloud that can have several names.
type ReferenceKind string

// The kinds of reference.
const (
	ReferenceImage   ReferenceKind = "Image"
	ReferenceNetwork ReferenceKind = "Network"
)

// Reference is an object in the cloud that a machine was built from.
type Reference struct {
	// Kind is Image or Network.
	Kind ReferenceKind `json:"kind"`

	// Name is how the manifest named the object when the machine was built.
	Name string `json:"name"`

	// ID is the cloud's ID for the object.
	ID string `json:"id"`

	// Aliases are other names that a manifest can use for the object.
	// +optional
	// +listType=atomic
	Aliases []string `json:"aliases,omitempty"`
}

// Adoption is what was found when a machine was adopted. What differed then waits for approval.
type Adoption struct {
	// Asked is the size that the spec had.
	// +optional
	Asked Size `json:"asked,omitzero"`

	// AllowsDeployment is how a control-plane Node's taints stand, for as long as that is against the spec.
	// +optional
	AllowsDeployment *bool `json:"allowsDeployment,omitempty"`
}

// Predecessor is what kubernetes-vmware-autoscaler had left in status. It is kept until the machine is adopted.
type Predecessor struct {
	// NodeName was its nodename.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// Code was its code.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Code int32 `json:"code,omitempty"`
}

// Repair has nodes mended that have been Ready and no longer are.
type Repair struct {
	// After is how long a node may be unhealthy before it is restarted, and then before it is replaced. Default: 10m.
	// +optional
	After *Duration `json:"after,omitempty"`

	// MaxUnhealthy is the most unhealthy nodes with which repair goes on: a number, or a percentage
	// of the group's nodes, rounded up. Default: 20%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 2147483647 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 2147483647, or a percentage such as 20%"
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}

// RepairRecord holds the times from which a repair counts.
type RepairRecord struct {
	// UnhealthySince is when the Node was first seen not Ready, or gone.
	// +optional
	UnhealthySince *metav1.Time `json:"unhealthySince,omitempty"`

	// RestartedAt is when the machine was powered on or reset.
	// +optional
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
}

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
	// ActionResize resizes the running machine.
	ActionResize UpdateAction = "Resize"
	// ActionReboot drains the Node, and resizes the machine while it is off.
	ActionReboot UpdateAction = "Reboot"
	// ActionReplace drains the Node, destroys the machine, and creates a new one.
	ActionReplace UpdateAction = "Replace"
)

// Update describes how a machine differs from its spec, and the action that would make them match.
type Update struct {
	// ID identifies this update. To approve it, set the annotation nodemanager.aldunelabs.com/approve-update to this value.
	ID string `json:"id"`

	// Action is Retaint, Resize, Reboot or Replace.
	Action UpdateAction `json:"action"`

	// Differences are each written as field: old -> new.
	// +listType=atomic
	Differences []string `json:"differences"`

	// DestroysDisks lists the disks that a Replace destroys with the machine, and the removed data disks whose deletionPolicy is Delete.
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

// Operation is an update or a repair that has begun. A failed operation stays in status until it is fixed.
type Operation struct {
	// Action is Resize, Reboot or Replace.
	Action UpdateAction `json:"action"`

	// Repair is true if the operation repairs an unhealthy node.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// Approved is true if a person approved the operation, and false if a policy started it.
	// +optional
	Approved bool `json:"approved,omitempty"`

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

	// ResumedAt is when the machine was seen running again.
	// +optional
	ResumedAt *metav1.Time `json:"resumedAt,omitempty"`

	// Failure is why the operation failed. While it is set, no other node of the group is updated or replaced.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Ended is true once a failed operation takes no further action.
	// +optional
	Ended bool `json:"ended,omitempty"`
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

// Origin is what a machine was built from. Its Node has a copy, which survives a restore without status.
type Origin struct {
	// Version is the format of settings. It is absent in format 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Version int32 `json:"version,omitempty"`

	// Settings are the normalized settings that only a replacement can change, each as field=value or field=#digest.
	// +optional
	// +listType=atomic
	Settings []string `json:"settings,omitempty"`

	// References are the cloud objects that the settings name. With them, another name for the same object is not a difference.
	// +optional
	// +listType=atomic
	References []Reference `json:"references,omitempty"`

	// Fit is the flavor that was chosen, if the cloud has flavors.
	// +optional
	Fit Fit `json:"fit,omitzero"`

	// Adoption is present if the operator did not create the machine.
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

// Adoption records the state of a machine when it was adopted. Differences from that time always need approval.
type Adoption struct {
	// Asked is the size in the spec at the time of adoption.
	// +optional
	Asked Size `json:"asked,omitzero"`

	// AllowsDeployment is whether a control-plane Node's taints allow workloads. It is set while that differs from the spec.
	// +optional
	AllowsDeployment *bool `json:"allowsDeployment,omitempty"`
}

// Predecessor is what kubernetes-vmware-autoscaler left in status. It is kept until the machine is adopted.
type Predecessor struct {
	// NodeName is the earlier status.nodename.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// Code is the earlier status.code.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Code int32 `json:"code,omitempty"`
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

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeGroupStatus is the observed state of a group.
type NodeGroupStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Problems lists all that the last check found. The condition Ready has the first.
	// +optional
	// +listType=atomic
	Problems []Problem `json:"problems,omitempty"`

	// Scope identifies the vCenter, project or cluster that the group first connected to. The group cannot move to another.
	// +optional
	Scope string `json:"scope,omitempty"`

	// Nodes is the number of ManagedNodes that name this group.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +kubebuilder:default=0
	Nodes int32 `json:"nodes"`

	// ReadyNodes is how many of them are Ready.
	// +optional
	// +kubebuilder:default=0
	ReadyNodes Count `json:"readyNodes"`

	// UpToDateNodes is how many of them match their spec and the group.
	// +optional
	// +kubebuilder:default=0
	UpToDateNodes Count `json:"upToDateNodes"`

	// UpdatingNodes is how many of them are being updated.
	// +optional
	// +kubebuilder:default=0
	UpdatingNodes Count `json:"updatingNodes"`

	// Rollout sums up their updates.
	// +optional
	Rollout RolloutStatus `json:"rollout,omitzero"`

	// Images says what the group's name for its image stands for now.
	// +optional
	// +listType=atomic
	Images []Image `json:"images,omitempty"`

	// Subnets are what the group's networks stand for now, on a cloud where each zone has its own.
	// +optional
	// +listType=atomic
	Subnets []Subnet `json:"subnets,omitempty"`

	// SecurityGroups are the IDs that the group's selectors stand for now.
	// +optional
	// +listType=atomic
	SecurityGroups []string `json:"securityGroups,omitempty"`

	// APIServer is the address of the EKS cluster that nodes join.
	// +optional
	APIServer string `json:"apiServer,omitempty"`

	// Offerings are the flavors that nodes can use, smallest first. It is empty if the cloud has no flavors.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Offerings []Offering `json:"offerings,omitempty"`

	// MachineTypes describe new nodes of the group's machineTypes.
	// +optional
	// +listType=atomic
	MachineTypes []MachineTypeStatus `json:"machineTypes,omitempty"`

	// Autoscaling is what else the autoscalers need to know about new nodes.
	// +optional
	Autoscaling AutoscalingStatus `json:"autoscaling,omitzero"`

	// NetworkPlans are those that nodes can use. The first is the default.
	// +optional
	// +listType=atomic
	NetworkPlans []string `json:"networkPlans,omitempty"`

	// Zones are the zones that nodes can use, if the cloud has no flavors.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`

	// GPUTypes are the GPU types that nodes can use, on a cloud without flavors.
	// +optional
	// +listType=atomic
	GPUTypes []string `json:"gpuTypes,omitempty"`

	// DiskTypes are the disk types that nodes can use. The first is the default, except on vSphere, where the default is the group's datastore.
	// +optional
	// +listType=atomic
	DiskTypes []string `json:"diskTypes,omitempty"`

	// Unsupported lists the features that the group's cloud does not support.
	// +optional
	// +listType=atomic
	Unsupported []Unsupported `json:"unsupported,omitempty"`

	// GuestCredentials is a salted digest of the Secrets that spec.guest names.
	// +optional
	GuestCredentials string `json:"guestCredentials,omitempty"`

	// HeldAddresses are in use by existing machines, and are not allocated to other nodes.
	// +optional
	// +listType=atomic
	HeldAddresses []HeldAddress `json:"heldAddresses,omitempty"`

	// RetainedDisks lists up to 500 of the group's data disks that no ManagedNode uses. They still cost money.
	// +optional
	// +listType=atomic
	RetainedDisks []RetainedDisk `json:"retainedDisks,omitempty"`

	// RetainedDiskCount is the total number of retained disks.
	// +optional
	RetainedDiskCount int64 `json:"retainedDiskCount,omitempty"`

	// RetainedDiskSizeInMb is the total size of the retained disks, in MiB.
	// +optional
	RetainedDiskSizeInMb int64 `json:"retainedDiskSizeInMb,omitempty"`

	// RetainedDisksError says why the cloud's disks cannot be listed, so that the three fields above may be outdated.
	// +optional
	RetainedDisksError string `json:"retainedDisksError,omitempty"`

	// OrphanCount is the total number of orphans.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	OrphanCount int32 `json:"orphanCount,omitempty"`

	// Orphans names up to 100 machines in the group's placement that have this cluster's ownership tag but
	// no ManagedNode. The operator never destroys them. To manage one again, create a ManagedNode with its name.
	// +optional
	// +listType=atomic
	Orphans []string `json:"orphans,omitempty"`
}

// Problem is one thing that is wrong with a group.
type Problem struct {
	// Reason is a condition reason.
	Reason string `json:"reason"`

	// Message says what is wrong, and what to do.
	Message string `json:"message"`

	// Warning is true if nodes can be created in spite of it.
	// +optional
	Warning bool `json:"warning,omitempty"`
}

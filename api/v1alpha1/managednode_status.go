package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase sums up where a ManagedNode is in its life.
type Phase string

// The phases.
const (
	PhasePending      Phase = "Pending"
	PhaseProvisioning Phase = "Provisioning"
	PhaseJoining      Phase = "Joining"
	PhaseReady        Phase = "Ready"
	PhaseNotReady     Phase = "NotReady"
	PhaseUpdating     Phase = "Updating"
	PhaseDraining     Phase = "Draining"
	PhaseDeleting     Phase = "Deleting"
	PhaseFailed       Phase = "Failed"
)

// ManagedNodeStatus is what exists, and what the operator is doing about it.
type ManagedNodeStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase is Pending, Provisioning, Joining, Ready, NotReady, Updating, Draining, Deleting or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// PhaseSince is when the phase began.
	// +optional
	PhaseSince *metav1.Time `json:"phaseSince,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, Provisioned, Joined, UpToDate, Paused, AddressConflict, NodeKeyConflict and CertificatePending.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// NodeName is the name of the Node.
	// +optional
	NodeName string `json:"nodename,omitempty"`

	// KeptName is the name of an adopted Node, which a replacement gets too.
	// +optional
	KeptName string `json:"keptName,omitempty"`

	// NodeIndex is the lowest number from 1 that was free in the group when the machine was made.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	NodeIndex int32 `json:"nodeIndex,omitempty"`

	// ProviderID identifies the machine, and is the Node's spec.providerID.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// Addresses are the machine's addresses, the node IP first.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`

	// PoolAddresses are those that the node has from its group's pools.
	// +optional
	// +listType=atomic
	PoolAddresses []PoolAddress `json:"poolAddresses,omitempty"`

	// Size is the machine's real size; until it starts, the size ordered.
	// +optional
	Size *ActualSize `json:"size,omitempty"`

	// MachineType is the machine's flavour, on a cloud that has flavours.
	// +optional
	MachineType string `json:"machineType,omitempty"`

	// Zone is the zone that the machine was made in.
	// +optional
	Zone string `json:"zone,omitempty"`

	// Location says where the cloud put the machine; on vSphere, its datastore.
	// +optional
	Location string `json:"location,omitempty"`

	// Machine is present from the moment that a machine may exist.
	// +optional
	Machine *MachineRecord `json:"machine,omitempty"`

	// Update is present while the machine differs from what is asked.
	// +optional
	Update *Update `json:"update,omitempty"`

	// Operation is the update or repair that is under way, or has failed.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// Updated is present from the end of an update until the node has been Ready for its group's rollout.minReady.
	// +optional
	Updated *Updated `json:"updated,omitempty"`

	// ForceDeleteUsed says that the force-delete annotation has been used, and is ignored until it is removed.
	// +optional
	ForceDeleteUsed bool `json:"forceDeleteUsed,omitempty"`

	// Operations counts those that have begun, so that an approval serves only once.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Operations int32 `json:"operations,omitempty"`

	// Repair is present while a node is unhealthy in a group that repairs.
	// +optional
	Repair RepairRecord `json:"repair,omitzero"`

	// Predecessor is present while the object has signs of a machine that kubernetes-vmware-autoscaler made.
	// +optional
	Predecessor *Predecessor `json:"predecessor,omitempty"`

	// ControlPlaneTurn is true on the one control-plane node that is joining or leaving.
	// +optional
	ControlPlaneTurn bool `json:"controlPlaneTurn,omitempty"`

	// Deletion holds the times from which the timeouts of a drain and a shutdown count.
	// +optional
	Deletion DeletionRecord `json:"deletion,omitzero"`

	// Code is the status code of kubernetes-vmware-autoscaler. Prefer conditions.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Code int32 `json:"code,omitempty"`

	// Reason is the name of code.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the message of the Ready condition.
	// +optional
	Message string `json:"message,omitempty"`

	// LastUpdateTime is when this status last changed.
	// +optional
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
}

// ActualSize is the size of a machine. Unlike Size it has no bounds, since a cloud may report anything.
type ActualSize struct {
	// VCPUs is the number of virtual CPUs.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	VCPUs int32 `json:"vcpus"`
	// MemorySizeInMb is the memory in MiB.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MemorySizeInMb int32 `json:"memorySizeInMb"`
	// DiskSizeInMb is the boot disk in MiB.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	DiskSizeInMb int32 `json:"diskSizeInMb"`
	// Summary is the three as one column: vCPUs/memory/disk.
	Summary string `json:"summary"`
}

// ActualDisk is a disk that is destroyed with its machine.
type ActualDisk struct {
	// Name is root for the boot disk, and else the cloud's name for the disk or its purpose.
	Name string `json:"name"`
	// SizeInMb is the size in MiB.
	SizeInMb int64 `json:"sizeInMb"`
}

// MachineRecord is the operator's record of a machine that it ordered or found.
type MachineRecord struct {
	// InstanceUID tells this machine from earlier and later ones of the same ManagedNode.
	InstanceUID string `json:"incarnation"`

	// Scope identifies the cloud installation that holds the machine.
	// +optional
	Scope string `json:"scope,omitempty"`

	// RequestedAt is written just before the machine is ordered.
	// +optional
	RequestedAt *metav1.Time `json:"requestedAt,omitempty"`

	// Handle is the cloud's receipt for the order, such as a task ID.
	// +optional
	Handle string `json:"handle,omitempty"`

	// PromisedID is the providerID that the machine will have, where that is known before it starts.
	// +optional
	PromisedID string `json:"promisedID,omitempty"`

	// Resent says that the order was sent more than once, and may have yielded a twin.
	// +optional
	Resent bool `json:"resent,omitempty"`

	// Failure is why the order failed. It is kept while what the order left behind is removed.
	// +optional
	Failure string `json:"failure,omitempty"`

	// ProviderState is the provider's note of where the machine was ordered or last seen.
	// +optional
	ProviderState string `json:"whereabouts,omitempty"`

	// SystemUUID is the UUID that the guest sees.
	// +optional
	SystemUUID string `json:"systemUUID,omitempty"`

	// Origin is what the machine was built from.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// Resizing says how its size can change.
	// +optional
	Resizing Resizing `json:"resizing,omitzero"`

	// Disks are the disks that are destroyed with the machine.
	// +optional
	// +listType=atomic
	Disks []ActualDisk `json:"disks,omitempty"`

	// StaticAddresses are the addresses that the machine was configured with.
	// +optional
	// +listType=atomic
	StaticAddresses []string `json:"staticAddresses,omitempty"`

	// Registration names what the kubelet was told to register with, until the operator has seen the Node.
	// It stays where the cloud joins nodes, since that cloud may put a taint back.
	// +optional
	Registration *NodeKeys `json:"registration,omitempty"`

	// StartedAt is when the machine was first seen running. The join timeout counts from here.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// JoinedAt is when its Node was first seen.
	// +optional
	JoinedAt *metav1.Time `json:"joinedAt,omitempty"`

	// PromotedAt is when a control-plane node had finished its join, and its etcd member could vote.
	// +optional
	PromotedAt *metav1.Time `json:"promotedAt,omitempty"`
}

// NodeKeys names labels, annotations and taints of a Node.
type NodeKeys struct {
	// Labels are label keys.
	// +optional
	// +listType=atomic
	Labels []string `json:"labels,omitempty"`

	// Annotations are annotation keys.
	// +optional
	// +listType=atomic
	Annotations []string `json:"annotations,omitempty"`

	// Taints are key:effect.
	// +optional
	// +listType=atomic
	Taints []string `json:"taints,omitempty"`
}

// DeletionRecord holds the times from which a deletion's timeouts count.
type DeletionRecord struct {
	// DrainStartedAt is when the Node was cordoned.
	// +optional
	DrainStartedAt *metav1.Time `json:"drainStartedAt,omitempty"`

	// DrainedAt is when the wait for volumes began.
	// +optional
	DrainedAt *metav1.Time `json:"drainedAt,omitempty"`

	// ShutdownAt is when the machine was told to shut down, or was found off after the drain.
	// +optional
	ShutdownAt *metav1.Time `json:"shutdownAt,omitempty"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase summarizes where a ManagedNode is in its lifecycle.
type Phase string

// The phases.
const (
	PhasePending      Phase = "Pending"
	PhaseProvisioning Phase = "Provisioning"
	PhaseJoining      Phase = "Joining"
	PhaseReady        Phase = "Ready"
	PhaseNotReady     Phase = "NotReady"
	PhaseUpdating     Phase = "Updating"
	PhaseStopped      Phase = "Stopped"
	PhaseDraining     Phase = "Draining"
	PhaseDeleting     Phase = "Deleting"
	PhaseFailed       Phase = "Failed"
)

// ManagedNodeStatus is the observed state of a node, and what the operator is doing about it.
type ManagedNodeStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase is Pending, Provisioning, Joining, Ready, NotReady, Updating, Stopped, Draining, Deleting or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// PhaseSince is when the phase began.
	// +optional
	PhaseSince *metav1.Time `json:"phaseSince,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, Provisioned, Joined, UpToDate, Stopped, Paused, AddressConflict, NodeKeyConflict, SharedHost and CertificatePending.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// NodeName is the name of the Node.
	// +optional
	NodeName string `json:"nodename,omitempty"`

	// KeptName is the name of an adopted Node. A replacement gets the same name.
	// +optional
	KeptName string `json:"keptName,omitempty"`

	// NodeIndex is the node's number in its group: the lowest one, from 1, that was free when the machine was created.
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

	// PoolAddresses are the addresses allocated to the node from its group's pools.
	// +optional
	// +listType=atomic
	PoolAddresses []PoolAddress `json:"poolAddresses,omitempty"`

	// Disks are the node's data disks.
	// +optional
	// +listType=atomic
	Disks []DiskStatus `json:"disks,omitempty"`

	// Host identifies the host that a member of a spread group runs on, or is being created on.
	// +optional
	Host string `json:"host,omitempty"`

	// Size is the machine's actual size. Until the machine starts, it is the requested size.
	// +optional
	Size *ActualSize `json:"size,omitempty"`

	// KubernetesVersion is the version that the Node's kubelet reports.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// MachineType is the machine's flavor, on a cloud that has flavors.
	// +optional
	MachineType string `json:"machineType,omitempty"`

	// GPUs are the machine's GPUs, if the node has asked for them.
	// +optional
	GPUs GPUs `json:"gpus,omitzero"`

	// Zone is the zone that the machine was created in.
	// +optional
	Zone string `json:"zone,omitempty"`

	// Location is where the cloud placed the machine. On vSphere it is the datastore, and on libvirt the host.
	// +optional
	Location string `json:"location,omitempty"`

	// Machine is the operator's record of the machine. It is present as soon as a machine may exist.
	// +optional
	Machine *MachineRecord `json:"machine,omitempty"`

	// Update is present while the machine differs from the spec.
	// +optional
	Update *Update `json:"update,omitempty"`

	// Operation is the update or repair that is in progress, or has failed.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// Updated is present from the end of an update until the node has been Ready for its group's rollout.minReady.
	// +optional
	Updated *Updated `json:"updated,omitempty"`

	// ForceDeleteUsed says that the force-delete annotation has been used, and is ignored until it is removed.
	// +optional
	ForceDeleteUsed bool `json:"forceDeleteUsed,omitempty"`

	// Operations counts the operations that have begun.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Operations int32 `json:"operations,omitempty"`

	// Repair is present while the node is unhealthy and its group has repair enabled.
	// +optional
	Repair RepairRecord `json:"repair,omitzero"`

	// Predecessor is present while the object may have a machine that kubernetes-vmware-autoscaler created.
	// +optional
	Predecessor *Predecessor `json:"predecessor,omitempty"`

	// Move is present on a node that has taken part in a rename.
	// +optional
	Move *Move `json:"move,omitempty"`

	// MovesTo names the ManagedNode that takes over the machine once this one is deleted.
	// +optional
	MovesTo string `json:"movesTo,omitempty"`

	// ControlPlaneTurn is true on the one control-plane node that is joining or leaving.
	// +optional
	ControlPlaneTurn bool `json:"controlPlaneTurn,omitempty"`

	// Deletion has the start times for the drain and shutdown timeouts.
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
	// Summary shows the size in one column, as vCPUs/memory/disk.
	Summary string `json:"summary"`
}

// ActualDisk is a disk that is destroyed with its machine.
type ActualDisk struct {
	// Name is root for the boot disk. For other disks it is the cloud's name for the disk, or its purpose.
	Name string `json:"name"`
	// SizeInMb is the size in MiB.
	SizeInMb int64 `json:"sizeInMb"`
}

// MachineRecord is the operator's record of a machine that it requested or found.
type MachineRecord struct {
	// InstanceUID distinguishes this machine from earlier and later machines of the same ManagedNode.
	InstanceUID string `json:"incarnation"`

	// Scope identifies the vCenter, project or cluster that the machine is in.
	// +optional
	Scope string `json:"scope,omitempty"`

	// RequestedAt is written just before the create request is sent.
	// +optional
	RequestedAt *metav1.Time `json:"requestedAt,omitempty"`

	// Handle is the cloud's ID for the create request, such as a task ID.
	// +optional
	Handle string `json:"handle,omitempty"`

	// PromisedID is the providerID that the machine will have, if that is known before it starts.
	// +optional
	PromisedID string `json:"promisedID,omitempty"`

	// Resent is true if the create request was sent more than once, so a duplicate machine may exist.
	// +optional
	Resent bool `json:"resent,omitempty"`

	// Failure is why the create request failed. It is kept until the request's leftover resources are removed.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Spot is true for a spot machine, which cannot be stopped.
	// +optional
	Spot bool `json:"spot,omitempty"`

	// Interrupted is true while the cloud is about to reclaim the spot machine.
	// +optional
	Interrupted bool `json:"interrupted,omitempty"`

	// Gone is the cloud's reason why the machine no longer exists.
	// +optional
	Gone string `json:"gone,omitempty"`

	// ProviderState is the provider's own record of where the machine was requested or last seen.
	// +optional
	ProviderState string `json:"whereabouts,omitempty"`

	// SystemUUID is the UUID that the guest sees.
	// +optional
	SystemUUID string `json:"systemUUID,omitempty"`

	// Origin is what the machine was built from.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// Begun counts the operations that have begun on this machine, by action, so that an approval cannot be used twice.
	// +optional
	Begun map[UpdateAction]int64 `json:"begun,omitempty"`

	// Requests has the last request for a reboot, and the last for a replacement, that has been acted on.
	// +optional
	Requests map[UpdateAction]string `json:"requests,omitempty"`

	// Growth is present until the guest uses what a resize has added.
	// +optional
	Growth *Growth `json:"growth,omitempty"`

	// Stopped is true if the operator has shut the machine down because of spec.powerState.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// Resizing describes how the machine's size can change.
	// +optional
	Resizing Resizing `json:"resizing,omitzero"`

	// Disks are the disks that are destroyed with the machine.
	// +optional
	// +listType=atomic
	Disks []ActualDisk `json:"disks,omitempty"`

	// SpreadRule is the spread group in whose rule the cloud may have the machine, on a cloud that has such rules.
	// +optional
	SpreadRule string `json:"spreadRule,omitempty"`

	// StaticAddresses are the addresses that the machine was configured with.
	// +optional
	// +listType=atomic
	StaticAddresses []string `json:"staticAddresses,omitempty"`

	// Registration lists the keys that the kubelet was told to register with, until the operator has seen the Node.
	// If the cloud joins nodes itself, it is kept, because that cloud may put a taint back.
	// +optional
	Registration *NodeKeys `json:"registration,omitempty"`

	// StartedAt is when the machine was first seen running. The join timeout counts from here.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// JoinedAt is when the machine's Node was first seen.
	// +optional
	JoinedAt *metav1.Time `json:"joinedAt,omitempty"`

	// PromotedAt is when a control-plane node finished its join, and its etcd member could vote.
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

// DeletionRecord has the start times for a deletion's timeouts.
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

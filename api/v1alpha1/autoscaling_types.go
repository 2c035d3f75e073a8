package v1alpha1

// Autoscaling lets cluster-autoscaler grow and shrink a group, through its plugin.
// +kubebuilder:validation:XValidation:rule="!has(self.minSize) || self.minSize <= self.maxSize",message="minSize must not be above maxSize"
type Autoscaling struct {
	// MinSize is the minimum number of autoscaled nodes. ManagedNodes that a person created do not count.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MinSize int32 `json:"minSize,omitempty"`

	// MaxSize is the maximum number of autoscaled nodes.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxSize int32 `json:"maxSize"`

	// MachineType is the size of every autoscaled node: one of the group's machineTypes, or a flavor.
	MachineType Name `json:"machineType"`

	// Zone is the zone of every autoscaled node. Default: the same as for a ManagedNode without a zone.
	// +optional
	Zone Name `json:"zone,omitempty"`

	// CapacityType is that of every autoscaled node. Default: on-demand.
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`
}

// Price is what a machine type or a flavor costs. Only autoscalers read it.
type Price struct {
	// Name is the name of one of the group's machineTypes, or of a flavor.
	Name Name `json:"name"`

	// PerHour is the hourly price as a decimal number, such as "0.12". Use one currency for all prices.
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9]+([.][0-9]+)?$`
	PerHour string `json:"perHour"`
}

// SpotPrice is what a flavor costs as a spot machine in one zone.
type SpotPrice struct {
	// Zone is one of the flavor's zones.
	Zone string `json:"zone"`

	// PerHour is the cloud's latest price, as a decimal number.
	PerHour string `json:"perHour"`
}

// Allocatable is how much of a new node its pods can use.
type Allocatable struct {
	// MilliCPU is the CPU, in thousandths of a vCPU.
	// +optional
	MilliCPU Count `json:"milliCPU,omitempty"`

	// MemorySizeInMb is the memory in MiB.
	// +optional
	MemorySizeInMb Count `json:"memorySizeInMb,omitempty"`

	// EphemeralStorageInMb is the local storage in MiB.
	// +optional
	EphemeralStorageInMb Count `json:"ephemeralStorageInMb,omitempty"`

	// Pods is the number of pods.
	// +optional
	Pods Count `json:"pods,omitempty"`

	// GPUs is the number of GPUs.
	// +optional
	GPUs Count `json:"gpus,omitempty"`

	// Measured is true if a Node has reported the figures since the group was last edited. Otherwise they are estimates.
	// +optional
	Measured bool `json:"measured,omitempty"`
}

// MachineTypeStatus describes a new node of one of the group's machineTypes.
type MachineTypeStatus struct {
	// Name is the machine type's.
	Name string `json:"name"`

	// Allocatable is how much of the node its pods can use.
	Allocatable Allocatable `json:"allocatable"`
}

// AutoscalingStatus is what the autoscalers need to know about a group's new nodes, apart from their types.
type AutoscalingStatus struct {
	// Region is the value of their label topology.kubernetes.io/region.
	// +optional
	Region string `json:"region,omitempty"`

	// DiskSizeInMb is the boot disk to ask for if the machine type has no size for it. It is absent if the group's default serves.
	// +optional
	DiskSizeInMb Count `json:"diskSizeInMb,omitempty"`

	// ZoneLabels are the keys under which the cloud's CSI drivers repeat a Node's zone.
	// +optional
	// +listType=atomic
	ZoneLabels []string `json:"zoneLabels,omitempty"`

	// RegionLabels are the keys under which the cloud's CSI drivers give a Node's region.
	// +optional
	// +listType=atomic
	RegionLabels []string `json:"regionLabels,omitempty"`

	// GPUTypeLabels are the keys under which the cloud's own Karpenter provider gives a Node's GPU type. All Nodes with GPUs get them.
	// +optional
	// +listType=atomic
	GPUTypeLabels []string `json:"gpuTypeLabels,omitempty"`

	// LabelPrefix is that of the labels which the cloud's own Karpenter provider sets. Karpenter's nodes get those too.
	// +optional
	LabelPrefix string `json:"labelPrefix,omitempty"`
}

package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kubelet has kubelet settings. A node's settings override its group's, key by key.
type Kubelet struct {
	// MaxPods is the maximum number of pods on the node.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	MaxPods *int32 `json:"maxPods,omitempty"`

	// KubeReserved is set aside for Kubernetes' own daemons.
	// +optional
	KubeReserved Reservation `json:"kubeReserved,omitzero"`

	// SystemReserved is set aside for the operating system.
	// +optional
	SystemReserved Reservation `json:"systemReserved,omitzero"`

	// EvictionHard maps signals to the levels at which pods are evicted at once. A signal that is left out keeps its default; 0% turns it off.
	// +optional
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])",message="keys must be memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree or pid.available"
	EvictionHard map[string]Threshold `json:"evictionHard,omitempty"`

	// EvictionSoft maps signals to the levels at which pods are evicted after a grace period.
	// +optional
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])",message="keys must be memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree or pid.available"
	EvictionSoft map[string]Threshold `json:"evictionSoft,omitempty"`

	// EvictionSoftGracePeriod gives the grace period of each signal in evictionSoft.
	// +optional
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])",message="keys must be memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree or pid.available"
	EvictionSoftGracePeriod map[string]Duration `json:"evictionSoftGracePeriod,omitempty"`

	// EvictionMaxPodGracePeriod caps, in seconds, a pod's grace period in a soft eviction.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	EvictionMaxPodGracePeriod *int32 `json:"evictionMaxPodGracePeriod,omitempty"`

	// ImageGCHighThresholdPercent is the disk usage at which unused images are removed.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`

	// ImageGCLowThresholdPercent is the disk usage at which the removal of unused images stops.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=99
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`

	// CPUCFSQuota enforces CPU limits.
	// +optional
	CPUCFSQuota *bool `json:"cpuCFSQuota,omitempty"`
}

// Reservation is an amount of resources that pods cannot use.
type Reservation struct {
	// CPU is a quantity such as 200m.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is a quantity such as 512Mi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`
	Memory *resource.Quantity `json:"memory,omitempty"`

	// EphemeralStorage is a quantity such as 1Gi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`
	EphemeralStorage *resource.Quantity `json:"ephemeral-storage,omitempty"`

	// PID is a number of process IDs.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`
	PID *resource.Quantity `json:"pid,omitempty"`
}

// Threshold is a quantity such as 500Mi, or a percentage such as 10%.
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^((100|[0-9]{1,2}([.][0-9]+)?)%|[1-9][0-9]{0,14}([.][0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)?)$')",message="must be a quantity such as 500Mi or a percentage such as 10%"
type Threshold string

// Duration is a length of time such as 90s, 10m or 1h30m.
// +kubebuilder:validation:Type=string
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')",message="must be a duration above zero, such as 90s, 10m or 1h30m"
type Duration struct {
	metav1.Duration `json:"-"`
}

package v1alpha1

import corev1 "k8s.io/api/core/v1"

// NodeSettings are the Node settings that both a NodeGroup and a ManagedNode can have.
// If both set the same key, the ManagedNode's value is used.
type NodeSettings struct {
	// Labels are set on the Node, each written as key=value. Edits apply to the running Node.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Labels []Label `json:"labels,omitempty"`

	// Annotations are set on the Node, each written as key=value. Edits apply to the running Node.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Annotations []Annotation `json:"annotations,omitempty"`

	// Taints are set on the Node when it registers. Edits apply to the running Node.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=32
	Taints []Taint `json:"taints,omitempty"`

	// StartupTaints are set only when the Node registers, for another controller to remove.
	// The operator never puts them back, and Ready ignores them.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=32
	StartupTaints []Taint `json:"startupTaints,omitempty"`

	// Kubelet has kubelet settings. An edit restarts the kubelet, and leaves its pods running.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitzero"`
}

// Label is key=value, split at the first "=". Without "=" the value is empty.
// +kubebuilder:validation:MaxLength=381
// +kubebuilder:validation:XValidation:rule="self.matches('^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?)?$') && !self.matches('^[^=/]{254}')",message="must be key=value, where the key may have a DNS prefix and a slash, and name and value are at most 63 letters, digits, '-', '_' or '.' that begin and end with a letter or digit"
// +kubebuilder:validation:XValidation:rule="!self.matches('^(nodemanager[.]aldunelabs[.]com|cluster[.]autoscaler[.]nodegroup)/')",message="keys under nodemanager.aldunelabs.com/ and cluster.autoscaler.nodegroup/ belong to the operator; choose another prefix"
// +kubebuilder:validation:XValidation:rule="!self.matches('^(node-role[.]kubernetes[.]io/(control-plane|master|etcd)|master)(=|$)')",message="control-plane role labels cannot be set by hand; remove this label"
type Label string

// Annotation is key=value, split at the first "=". Without "=" the value is empty.
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="self.matches('^$|^((?i)[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=|$)') && !self.matches('^[^=/]{254}')",message="must be key=value, where the key may have a DNS prefix and a slash, and its name is at most 63 letters, digits, '-', '_' or '.' that begin and end with a letter or digit"
// +kubebuilder:validation:XValidation:rule="!self.matches('^(nodemanager[.]aldunelabs[.]com|cluster[.]autoscaler[.]nodegroup)/')",message="keys under nodemanager.aldunelabs.com/ and cluster.autoscaler.nodegroup/ belong to the operator; choose another prefix"
type Annotation string

// Taint is a taint on the Node.
type Taint struct {
	// Key has the form of a label key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && !self.matches('^[^/]{254}')",message="must have the form of a label key, such as dedicated or example.com/gpu"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('nodemanager.aldunelabs.com/')",message="keys under nodemanager.aldunelabs.com/ belong to the operator; choose another prefix"
	Key string `json:"key"`

	// Value has the form of a label value.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$')",message="must be letters, digits, '-', '_' or '.' that begin and end with a letter or digit"
	Value string `json:"value,omitempty"`

	// Effect is what happens to pods that do not tolerate the taint.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// Size is the size of a machine.
type Size struct {
	// VCPUs is the number of virtual CPUs.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	VCPUs int32 `json:"vcpus,omitempty"`

	// MemorySizeInMb is the memory in MiB.
	// +optional
	// +kubebuilder:validation:Minimum=512
	// +kubebuilder:validation:Maximum=33554432
	MemorySizeInMb int32 `json:"memorySizeInMb,omitempty"`

	// DiskSizeInMb is the boot disk's size in MiB. If the template's disk or the cloud's minimum is bigger, that is used.
	// +optional
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65011712
	DiskSizeInMb int32 `json:"diskSizeInMb,omitempty"`
}

// Name is the name of a zone or a machine type, which must be usable as a label value.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')",message="must be letters, digits, '-', '_' or '.' that begin and end with a letter or digit"
type Name string

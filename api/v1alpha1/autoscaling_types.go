package v1alpha1

// Autoscaling lets cluster-autoscaler grow and shrink a group, through its plugin. The operator itself does not read it.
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

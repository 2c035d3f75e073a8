package v1alpha1

// Autoscaling lets cluster-autoscaler grow and shrink a group, through its plugin. The operator itself does not read it.
// +kubebuilder:validation:XValidation:rule="!has(self.minSize) || self.minSize <= self.maxSize",message="minSize must not be above maxSize"
type Autoscaling struct {
	// MinSize is the fewest autoscaled nodes. Those that a person wrote do not count.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MinSize int32 `json:"minSize,omitempty"`

	// MaxSize is the most autoscaled nodes.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxSize int32 `json:"maxSize"`

	// MachineType is that of every autoscaled node: one of the group's machineTypes, or a flavour.
	MachineType Name `json:"machineType"`

	// Zone is that of every autoscaled node. Default: as for a ManagedNode that names none.
	// +optional
	Zone Name `json:"zone,omitempty"`
}

// Price is what a machine type or a flavour costs. Only autoscalers read it.
type Price struct {
	// Name is that of one of the group's machineTypes, or of a flavour.
	Name Name `json:"name"`

	// PerHour is a decimal number such as "0.12", in any one currency.
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9]+([.][0-9]+)?$`
	PerHour string `json:"perHour"`
}

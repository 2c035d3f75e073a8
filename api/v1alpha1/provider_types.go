package v1alpha1

// Provider configures the cloud. Set exactly one field.
// +kubebuilder:validation:XValidation:rule="[has(self.vsphere), has(self.bizfly), has(self.huaweiCCE), has(self.libvirt), has(self.openstack), has(self.aws)].filter(x, x).size() == 1",message="set exactly one provider: vsphere, bizfly, huaweiCCE, libvirt, openstack or aws"
// +kubebuilder:validation:XValidation:rule="has(self.vsphere) == has(oldSelf.vsphere) && has(self.bizfly) == has(oldSelf.bizfly) && has(self.huaweiCCE) == has(oldSelf.huaweiCCE) && has(self.libvirt) == has(oldSelf.libvirt) && has(self.openstack) == has(oldSelf.openstack) && has(self.aws) == has(oldSelf.aws)",message="the kind of provider is immutable; create another NodeGroup"
type Provider struct {
	// VSphere clones VMs from a template through vCenter.
	// +optional
	VSphere *VSphere `json:"vsphere,omitempty"`

	// Bizfly creates servers in Bizfly Cloud.
	// +optional
	Bizfly *Bizfly `json:"bizfly,omitempty"`

	// HuaweiCCE lets Huawei Cloud Container Engine create and join nodes.
	// +optional
	HuaweiCCE *HuaweiCCE `json:"huaweiCCE,omitempty"`

	// Libvirt creates VMs on libvirt hosts.
	// +optional
	Libvirt *Libvirt `json:"libvirt,omitempty"`

	// OpenStack creates servers in an OpenStack cloud.
	// +optional
	OpenStack *OpenStack `json:"openstack,omitempty"`

	// AWS launches EC2 instances, for EKS or for a cluster of your own.
	// +optional
	AWS *AWS `json:"aws,omitempty"`
}

// SecretName is the name of a Secret in the operator's namespace.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of a Secret in the operator's namespace"
type SecretName string

// URL is the address of a cloud's service.
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')",message="must be a URL such as https://api.example.com, without credentials"
type URL string

// CloudID is the ID of a cloud resource.
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')",message="must be an ID: letters, digits, '-' and '_'"
type CloudID string

// Tag is a key and a value that the cloud shows on a machine.
type Tag struct {
	// Key is the tag's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Key string `json:"key"`

	// Value may be empty.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Value string `json:"value,omitempty"`
}

// Offering is a flavor that a group's nodes can use.
type Offering struct {
	// Name is the cloud's name for the flavor. A ManagedNode can use it as its machineType.
	Name string `json:"name"`

	// VCPUs is the number of virtual CPUs.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	VCPUs int32 `json:"vcpus"`

	// MemorySizeInMb is the memory in MiB.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MemorySizeInMb int32 `json:"memorySizeInMb"`

	// DiskSizeInMb is the size of the root disk in MiB, where that comes with the flavor.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	DiskSizeInMb int32 `json:"diskSizeInMb,omitempty"`

	// Architecture is amd64 or arm64.
	Architecture string `json:"architecture"`

	// GPUs are the flavor's GPUs.
	// +optional
	GPUs GPUs `json:"gpus,omitzero"`

	// OnRequest is true for a flavor that a node gets only if it asks for GPUs, or names the flavor.
	// +optional
	OnRequest bool `json:"onRequest,omitempty"`

	// Category is the cloud's class or family of the flavor.
	// +optional
	Category string `json:"category,omitempty"`

	// PricePerHour is the cloud's price as a decimal number, if the account may read prices.
	// +optional
	PricePerHour string `json:"pricePerHour,omitempty"`

	// PricePercent weights the estimate for a flavor that has no price, where a category costs more or less than usual. Default: 100.
	// +optional
	PricePercent Count `json:"pricePercent,omitempty"`

	// CapacityTypes are the ways to buy the flavor besides on-demand.
	// +optional
	// +listType=atomic
	CapacityTypes []CapacityType `json:"capacityTypes,omitempty"`

	// SpotPrices are the cloud's prices for a spot machine, if the account may read them.
	// +optional
	// +listType=atomic
	SpotPrices []SpotPrice `json:"spotPrices,omitempty"`

	// Allocatable is how much of a new node its pods can use.
	// +optional
	Allocatable Allocatable `json:"allocatable,omitzero"`

	// Zones are the zones where the flavor is available now, in the group's order of preference.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`

	// SoldOut are the zones where the cloud lists the flavor as sold out, or recently failed to supply it.
	// +optional
	// +listType=atomic
	SoldOut []string `json:"soldOut,omitempty"`
}

// ImageVariant says which image the flavor gets, on a cloud where one name stands for several.
func (o Offering) ImageVariant() string {
	if o.GPUs.Count > 0 {
		return o.Architecture + "-gpu"
	}
	return o.Architecture
}

// Unsupported is a feature that a cloud does not support.
type Unsupported struct {
	// Feature is the feature's name.
	Feature string `json:"feature"`

	// Why gives the reason, or what to do instead.
	Why string `json:"why"`
}

package v1alpha1

// OpenStack configures where in an OpenStack cloud servers are created.
type OpenStack struct {
	// CredentialsSecret names a Secret in the operator's namespace with the key clouds.yaml, and ca.crt if the cloud has a private CA.
	CredentialsSecret SecretName `json:"credentialsSecret"`

	// Cloud names an entry of clouds.yaml. Default: the only one.
	// +optional
	Cloud ResourceName `json:"cloud,omitempty"`

	// Region overrides region_name in clouds.yaml. Default: the cloud's only region.
	// +optional
	Region ResourceName `json:"region,omitempty"`

	// Image is the name or ID of the image to boot.
	Image ResourceName `json:"image"`

	// Zones are the availability zones to use, in order of preference. Default: all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Zones []Name `json:"zones,omitempty"`

	// Flavors are the names or IDs of the flavors to choose from. Of two of one size, the earlier is preferred. Default: all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	Flavors []ResourceName `json:"flavors,omitempty"`

	// BootFromVolume makes the root disk a Cinder volume of the node's diskSizeInMb, which can grow. Default: the flavor's local disk.
	// +optional
	BootFromVolume bool `json:"bootFromVolume,omitempty"`

	// VolumeTypes are the Cinder volume types that a node can name as its diskType, or as a disk's type.
	// The first is for those that name none. Default: the cloud's default type.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	VolumeTypes []Name `json:"volumeTypes,omitempty"`

	// SecurityGroups are the names or IDs of the security groups of each port. Default: the project's default group.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	SecurityGroups []ResourceName `json:"securityGroups,omitempty"`

	// AllowedAddressPairs are further addresses or networks that each port may send from, such as the pods' network.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=10
	AllowedAddressPairs []Address `json:"allowedAddressPairs,omitempty"`

	// FloatingIPNetwork is the name or ID of an external network. Each server gets a floating IP from it, on its primary interface.
	// +optional
	FloatingIPNetwork ResourceName `json:"floatingIPNetwork,omitempty"`

	// ConfigDrive gives each server a config drive, so that it needs neither DHCP nor the metadata service. Default: true.
	// +optional
	ConfigDrive *bool `json:"configDrive,omitempty"`
}

// ResourceName is the name or ID of a cloud resource.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
type ResourceName string

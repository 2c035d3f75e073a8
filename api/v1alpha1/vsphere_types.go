package v1alpha1

// VSphere configures where in a vCenter VMs are created.
// +kubebuilder:validation:XValidation:rule="self.datacenter == oldSelf.datacenter",message="datacenter is immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="[has(self.caBundle) && size(self.caBundle) > 0, has(self.thumbprint) && size(self.thumbprint) > 0, has(self.insecure) && self.insecure].filter(x, x).size() <= 1",message="set at most one of caBundle, thumbprint and insecure"
// +kubebuilder:validation:XValidation:rule="!self.server.startsWith('http://') || (has(self.insecure) && self.insecure)",message="an http:// server gets the password unencrypted; use https://, or set insecure: true"
type VSphere struct {
	// Server is the vCenter: a URL such as https://vcenter.example.com/sdk, or a bare host.
	// It can be changed only to another address of the same vCenter.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?://)?([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')",message="must be a host or a URL such as https://vcenter.example.com/sdk, without credentials"
	Server string `json:"server"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys username and password.
	CredentialsSecret SecretName `json:"credentialsSecret"`

	// CABundle has the PEM certificates that verify vCenter. Default: the system's roots.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	CABundle string `json:"caBundle,omitempty"`

	// Thumbprint pins vCenter's certificate by its SHA-256 or SHA-1 digest.
	// +optional
	// +kubebuilder:validation:MaxLength=95
	// +kubebuilder:validation:XValidation:rule="self.matches('^(|([0-9a-fA-F]{2}:?){19}[0-9a-fA-F]{2}|([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2})$')",message="must be a SHA-256 or SHA-1 digest in hex, such as AB:CD:..."
	Thumbprint string `json:"thumbprint,omitempty"`

	// Insecure turns certificate verification off.
	// +optional
	Insecure bool `json:"insecure,omitempty"`

	// Datacenter is the datacenter's name or path. Immutable.
	Datacenter InventoryPath `json:"datacenter"`

	VSpherePlacement `json:",inline"`

	// Folder is the VM folder, relative to the datacenter's VM folder. Default: the datacenter's VM folder.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Folder string `json:"folder,omitempty"`

	// Template is the template or VM to clone.
	Template InventoryPath `json:"template"`

	// LinkedClone clones from the template's current snapshot. That is fast, but the disk cannot grow.
	// +optional
	LinkedClone bool `json:"linkedClone,omitempty"`

	// CustomizationSpec names a guest customization specification to apply to each clone.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	CustomizationSpec string `json:"customizationSpec,omitempty"`

	// Tags are attached to each VM before it starts. They must exist.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Tags []VSphereTag `json:"tags,omitempty"`

	// Zones are additional placements. A ManagedNode chooses one with spec.zone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Zones []VSphereZone `json:"zones,omitempty"`
}

// InventoryPath is a name or a path in vCenter's inventory.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=512
type InventoryPath string

// VSpherePlacement is where a VM runs and is stored.
type VSpherePlacement struct {
	// ResourcePool is a pool's name or path, such as cluster/Resources/pool, or a cluster's name.
	// Default: the datacenter's only pool. In a zone, the default is the group's pool.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ResourcePool string `json:"resourcePool,omitempty"`

	// Datastore names a datastore or a datastore cluster.
	// Default: the datacenter's only datastore. In a zone, the default is the group's datastore.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Datastore string `json:"datastore,omitempty"`
}

// VSphereZone is a named placement.
type VSphereZone struct {
	// Name is what a ManagedNode gives as its zone, and its Node's topology.kubernetes.io/zone label.
	Name Name `json:"name"`

	VSpherePlacement `json:",inline"`
}

// VSphereTag names a tag.
type VSphereTag struct {
	// Category is the name of the tag's category.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Category string `json:"category"`

	// Name is the tag's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`
}

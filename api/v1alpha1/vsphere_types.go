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

	// Template is the template or VM to clone. library:LIBRARY/ITEM is a VM template in a content library.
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

	// StoragePolicies are the group's disk types, for a node's diskType and its disks' type.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	StoragePolicies []VSphereStoragePolicy `json:"storagePolicies,omitempty"`

	// GPUTypes are the GPUs that a node can ask for with spec.gpus.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	GPUTypes []VSphereGPUType `json:"gpuTypes,omitempty"`

	// Hardware overrides the template's virtual hardware.
	// +optional
	Hardware VSphereHardware `json:"hardware,omitzero"`
}

// VSphereStoragePolicy is a disk type.
// +kubebuilder:validation:XValidation:rule="has(self.policy) != has(self.datastore)",message="set exactly one of policy and datastore"
type VSphereStoragePolicy struct {
	// Name is what a ManagedNode gives as its diskType, or as a disk's type.
	Name Name `json:"name"`

	// Policy names a VM storage policy. A disk goes to a compatible datastore, preferably the group's.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Policy string `json:"policy,omitempty"`

	// Datastore names a datastore or a datastore cluster.
	// +optional
	Datastore InventoryPath `json:"datastore,omitempty"`
}

// VSphereGPUType names a vGPU profile, or a model of PCI device to pass through.
// +kubebuilder:validation:XValidation:rule="has(self.vendorID) == has(self.deviceID) && has(self.vgpuProfile) != has(self.vendorID)",message="set either vgpuProfile, or vendorID and deviceID"
type VSphereGPUType struct {
	// Name is what a ManagedNode gives as its gpus.type.
	Name Name `json:"name"`

	// VGPUProfile is a profile such as grid_a100-8c.
	// +optional
	VGPUProfile Name `json:"vgpuProfile,omitempty"`

	// VendorID is the PCI vendor, such as "10de".
	// +optional
	VendorID PCIID `json:"vendorID,omitempty"`

	// DeviceID is the PCI device, such as "20f1".
	// +optional
	DeviceID PCIID `json:"deviceID,omitempty"`
}

// VSphereHardware overrides a template's virtual hardware. An omitted field keeps the template's value.
type VSphereHardware struct {
	// CoresPerSocket must divide each node's vcpus.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	CoresPerSocket int32 `json:"coresPerSocket,omitempty"`

	// Version is the hardware version, such as vmx-19. It cannot be older than the template's.
	// +optional
	// +kubebuilder:validation:MaxLength=6
	// +kubebuilder:validation:XValidation:rule="self.matches('^vmx-[1-9][0-9]$')",message="must be a hardware version such as vmx-19"
	Version string `json:"version,omitempty"`

	// NestedVirtualization lets the guest run VMs of its own.
	// +optional
	NestedVirtualization *bool `json:"nestedVirtualization,omitempty"`

	// CPUReservationMHz is the CPU that the host sets aside for each VM.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000000
	CPUReservationMHz *int32 `json:"cpuReservationMHz,omitempty"`

	// ReserveAllMemory makes the host set all of a VM's memory aside. A VM with GPUs always has it.
	// +optional
	ReserveAllMemory *bool `json:"reserveAllMemory,omitempty"`

	// HotAdd lets vCPUs and memory be added to a running VM. A VM with GPUs never has it.
	// +optional
	HotAdd *bool `json:"hotAdd,omitempty"`

	// ExtraConfig has advanced settings by name. The keys that the operator and cloud-init use are refused.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	ExtraConfig map[string]VSphereOption `json:"extraConfig,omitempty"`
}

// VSphereOption is the value of an advanced setting. Write TRUE, FALSE and numbers in quotes.
// +kubebuilder:validation:MaxLength=4096
type VSphereOption string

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

	// Datastore names a datastore, or a datastore cluster. There, Storage DRS chooses the datastore if it is on.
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

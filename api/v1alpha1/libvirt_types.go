package v1alpha1

// Libvirt configures the hosts on which VMs are created.
// +kubebuilder:validation:XValidation:rule="has(self.credentialsSecret) || self.hosts.all(h, !h.uri.startsWith('qemu+tls:') && !h.uri.startsWith('qemu+ssh:'))",message="credentialsSecret is required for qemu+tls and qemu+ssh"
type Libvirt struct {
	// Hosts are the hypervisors. Each is a zone. A node that names no zone goes to the host with the most free memory.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Hosts []LibvirtHost `json:"hosts"`

	// CredentialsSecret names a Secret in the operator's namespace. TLS needs the keys ca.crt, tls.crt and tls.key. SSH needs ssh-privatekey.
	// +optional
	CredentialsSecret SecretName `json:"credentialsSecret,omitempty"`

	// StoragePool is the pool on each host that has the base volume, and gets the nodes' volumes. Its type must be dir, fs or netfs. Default: default.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	StoragePool string `json:"storagePool,omitempty"`

	// BaseVolume is the volume that each root disk is a copy of.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	BaseVolume string `json:"baseVolume"`

	// Firmware is BIOS or UEFI. Default: BIOS. Arm hosts need UEFI.
	// +optional
	// +kubebuilder:validation:Enum=BIOS;UEFI
	Firmware string `json:"firmware,omitempty"`

	// GPUTypes are the host devices that a node can ask for with spec.gpus.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	GPUTypes []LibvirtGPUType `json:"gpuTypes,omitempty"`
}

// LibvirtGPUType names a model of PCI device to pass through.
type LibvirtGPUType struct {
	// Name is what a ManagedNode gives as its gpus.type.
	Name Name `json:"name"`

	// VendorID is the PCI vendor, such as "10de".
	VendorID PCIID `json:"vendorID"`

	// DeviceID is the PCI device, such as "20f1".
	DeviceID PCIID `json:"deviceID"`
}

// LibvirtHost is one hypervisor.
// +kubebuilder:validation:XValidation:rule="self.uri.startsWith('qemu+ssh:') == has(self.hostKey)",message="hostKey is required for qemu+ssh, and only for that; copy it from /etc/ssh/ssh_host_ed25519_key.pub on the host"
type LibvirtHost struct {
	// Name is the zone's name.
	Name Name `json:"name"`

	// URI is qemu+ssh://USER@HOST/system, qemu+tls://HOST/system, or qemu:///system for a socket on the operator's own machine.
	// HOST may have a port. Except with TLS, ?socket=PATH names libvirt's socket.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(qemu[+]tls://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?/system|(qemu([+]unix)?://|qemu[+]ssh://[-A-Za-z0-9._]+@([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?)/system([?]socket=/[-A-Za-z0-9._/]+)?)$')",message="must be qemu+ssh://USER@HOST/system, qemu+tls://HOST/system or qemu:///system; the only parameter is socket"
	URI string `json:"uri"`

	// HostKey is the host's public SSH key, as in /etc/ssh/ssh_host_ed25519_key.pub or a line of ssh-keyscan.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	HostKey string `json:"hostKey,omitempty"`
}

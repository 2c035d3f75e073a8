package v1alpha1

// Guest configures the operating system of a group's nodes.
type Guest struct {
	// Proxy is the HTTP proxy for the package manager, the container runtime and the kubelet.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`

	// TrustedCAs are PEM certificates that are added to the system's trust store.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=16384
	TrustedCAs []string `json:"trustedCAs,omitempty"`

	// Registries configure mirrors and credentials for image pulls.
	// +optional
	// +listType=map
	// +listMapKey=host
	// +kubebuilder:validation:MaxItems=32
	Registries []Registry `json:"registries,omitempty"`

	// NTPServers replace the image's time servers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9:][-A-Za-z0-9.:]*$`
	NTPServers []string `json:"ntpServers,omitempty"`

	// Sysctls are kernel parameters by name, such as vm.max_map_count. They are set at every boot.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Sysctls map[string]SysctlValue `json:"sysctls,omitempty"`

	// KernelModules are loaded at every boot.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_]*$`
	KernelModules []string `json:"kernelModules,omitempty"`
}

// SysctlValue is the value of a kernel parameter. Write a number in quotes.
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:Pattern=`^[\t -~]+$`
type SysctlValue string

// Proxy is an HTTP proxy.
type Proxy struct {
	// URL is the proxy's address, such as http://proxy.example.com:3128. It is used for HTTP and HTTPS.
	URL URL `json:"url"`

	// NoProxy lists further hosts, domains such as .example.com, and networks to reach directly.
	// The API server, the node's own subnets, private addresses, .svc and .cluster.local need no entry.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^([*][.])?[-A-Za-z0-9._:]+(/[0-9]{1,3})?$`
	NoProxy []string `json:"noProxy,omitempty"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys username and password.
	// +optional
	CredentialsSecret SecretName `json:"credentialsSecret,omitempty"`
}

// Registry configures pulls from one image registry.
// +kubebuilder:validation:XValidation:rule="has(self.mirrors) && size(self.mirrors) > 0 || has(self.credentialsSecret)",message="set mirrors, credentialsSecret or both"
type Registry struct {
	// Host is the registry as image names have it, such as docker.io or registry.example.com:5000.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{1,5})?$')",message="must be a host without a scheme or a path, such as docker.io"
	Host string `json:"host"`

	// Mirrors are tried in order, before the registry itself. A URL with a path is used as it is, so it must include /v2.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Mirrors []URL `json:"mirrors,omitempty"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys username and password.
	// They are for the mirrors. Without mirrors, they are for the registry itself.
	// +optional
	CredentialsSecret SecretName `json:"credentialsSecret,omitempty"`
}

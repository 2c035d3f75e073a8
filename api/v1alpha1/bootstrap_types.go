package v1alpha1

// Bootstrap configures how machines join the cluster. Set exactly one join method.
// +kubebuilder:validation:XValidation:rule="[has(self.kubeadm), has(self.k3s), has(self.rke2), has(self.external)].filter(x, x).size() == 1",message="set exactly one way to join: kubeadm, k3s, rke2 or external"
type Bootstrap struct {
	// Kubeadm joins with the kubeadm that is on the image.
	// +optional
	Kubeadm *Kubeadm `json:"kubeadm,omitempty"`

	// K3s joins as a k3s agent.
	// +optional
	K3s *Agent `json:"k3s,omitempty"`

	// RKE2 joins as an rke2 agent.
	// +optional
	RKE2 *Agent `json:"rke2,omitempty"`

	// External writes a configuration file, and runs your own command to join.
	// +optional
	External *External `json:"external,omitempty"`
}

// Agent configures a k3s or rke2 agent.
type Agent struct {
	// Endpoint is a server as agents reach it, as host:port. The port is usually 6443 for k3s and 9345 for rke2.
	Endpoint HostPort `json:"endpoint"`

	// CABundle is the server's CA, exactly as served at /cacerts. Default: from the ConfigMap kube-root-ca.crt.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	CABundle string `json:"caBundle,omitempty"`

	// Install runs the official installer. Default: use the binary that is on the image.
	// +optional
	Install *Install `json:"install,omitempty"`

	// ExtraConfig is YAML with additional keys for config.yaml.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	ExtraConfig string `json:"extraConfig,omitempty"`
}

// Install configures the official installer.
type Install struct {
	// Version is a release such as v1.34.3+k3s1 or v1.34.3+rke2r1.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v1[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+](k3s|rke2r)[0-9]+$')",message="must be a release such as v1.34.3+k3s1 or v1.34.3+rke2r1"
	Version string `json:"version"`
}

// External configures a join that your own command performs.
type External struct {
	// Endpoint is the API server's host:port. It is written to the file under the key server.
	Endpoint HostPort `json:"endpoint"`

	// ConfigPath is where the file is written in the guest.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/') && !self.endsWith('/')",message="must be the absolute path of a file, such as /etc/default/join.yaml"
	ConfigPath string `json:"configPath"`

	// Command is a program in the guest and its arguments. It runs without a shell.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	Command []string `json:"command"`

	// ExtraConfig is YAML with additional keys for the file. They override the operator's keys.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	ExtraConfig string `json:"extraConfig,omitempty"`
}

// Kubeadm configures kubeadm join.
type Kubeadm struct {
	// Endpoint is the API server as nodes reach it, as host:port. Default: from kube-public/cluster-info.
	// +optional
	Endpoint HostPort `json:"endpoint,omitempty"`

	// CABundle is the cluster's CA certificate as PEM. Default: from kube-public/cluster-info.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	CABundle string `json:"caBundle,omitempty"`

	// Version is the version of kubeadm on the image, which picks the format of
	// its configuration. Default: the API server's version.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3}([-+][-+.0-9A-Za-z]+)?)?$')",message="must be a Kubernetes version such as v1.34.3"
	Version string `json:"version,omitempty"`

	// CRISocket is the container runtime's socket. Default: kubeadm detects it.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^unix:///[-A-Za-z0-9._/]+$')",message="must be a socket such as unix:///run/containerd/containerd.sock"
	CRISocket string `json:"criSocket,omitempty"`

	// KubeletExtraArgs are additional kubelet flags, by name without the leading dashes.
	// +optional
	KubeletExtraArgs KubeletArgs `json:"kubeletExtraArgs,omitempty"`

	// IgnorePreflightErrors lists the kubeadm checks whose failures are only warnings. The value all covers every check.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	IgnorePreflightErrors []string `json:"ignorePreflightErrors,omitempty"`
}

// HostPort is a host or address and a port.
// +kubebuilder:validation:MaxLength=260
// +kubebuilder:validation:XValidation:rule="self.matches('^([-A-Za-z0-9.]+|[[][0-9a-fA-F:]+[]]):[1-9][0-9]{0,4}$')",message="must be host:port without a scheme, such as api.example.com:6443"
type HostPort string

// KubeletArgs are kubelet flags by name.
// +kubebuilder:validation:MaxProperties=64
// +kubebuilder:validation:XValidation:rule="!['provider-id','node-ip','node-labels','register-with-taints','hostname-override','cloud-provider'].exists(k, k in self)",message="provider-id, node-ip, node-labels, register-with-taints, hostname-override and cloud-provider are set by the operator; use networks, labels, taints, nodeName and externalCloudProvider"
type KubeletArgs map[string]KubeletArg

// KubeletArg is the value of a kubelet flag. Only some characters are allowed,
// because the flags pass through an environment file that has no quoting.
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.matches('^[-A-Za-z0-9_.,:/=<>%*+@]*$')",message="may contain only letters, digits and -_.,:/=<>%*+@"
type KubeletArg string

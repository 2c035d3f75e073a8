package v1alpha1

// ControlPlane allows control-plane nodes in a group. Anyone who can create such a node can read the cluster's keys.
type ControlPlane struct {
	// Secret names a Secret in the operator's namespace. It has the cluster's PKI for kubeadm,
	// or the server token for k3s and rke2. It is optional only with the external join method.
	// +optional
	Secret SecretName `json:"secret,omitempty"`

	// ExtraConfig replaces the extraConfig of k3s, rke2 or external on control-plane nodes.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	ExtraConfig string `json:"extraConfig,omitempty"`
}

package v1alpha1

// AddressPool is a range of static addresses.
// +kubebuilder:validation:XValidation:rule="size(self.from) > 0 && size(self.to) > 0 && self.from.contains(':') == self.to.contains(':') && (self.from.contains(':') || self.prefixLength <= 32)",message="from, to and prefixLength must be of one address family"
type AddressPool struct {
	// From is the first address.
	From IP `json:"from"`

	// To is the last address.
	To IP `json:"to"`

	// PrefixLength is the subnet's prefix length, such as 24.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	PrefixLength int32 `json:"prefixLength"`
}

// PoolAddress is an address that is allocated to a node from a pool.
type PoolAddress struct {
	// Network is the network's name in the group.
	Network string `json:"network"`

	// Address is the address, with a prefix length.
	Address string `json:"address"`
}

// HeldAddress is a machine's address that appears in no ManagedNode's status and on no Node.
type HeldAddress struct {
	// Address is the address, without a prefix length.
	Address string `json:"address"`

	// Owner is the ManagedNode name in the machine's ownership tag.
	Owner string `json:"owner"`
}

package v1alpha1

// DefaultAdapter is the virtual hardware of an interface that names none.
const DefaultAdapter = "vmxnet3"

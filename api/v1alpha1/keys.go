package v1alpha1

// Finalizers.
const (
	// MachineFinalizer holds a ManagedNode until its machine is destroyed or let go.
	MachineFinalizer = Group + "/machine"
	// InUseFinalizer holds a deleted NodeGroup until the operator has saved it for the ManagedNodes that name it.
	InUseFinalizer = Group + "/in-use"
)

// ForceDeleteAnnotation makes a deletion skip the drain and the wait for
// volumes, when it is "true" on a ManagedNode. It applies to one deletion or update.
const ForceDeleteAnnotation = Group + "/force-delete"

// PausedAnnotation stops all action on a ManagedNode, its deletion included, while it is "true".
const PausedAnnotation = Group + "/paused"

// ApproveUpdateAnnotation approves the update whose status.update.id it holds.
const ApproveUpdateAnnotation = Group + "/approve-update"

// Annotations that the operator writes on Nodes and join tokens.
const (
	// OwnerAnnotation is "<cluster id>/<ManagedNode name>".
	OwnerAnnotation = Group + "/owner"
	// ManagedKeysAnnotation lists, as JSON, the labels, annotations and taints that the operator set.
	ManagedKeysAnnotation = Group + "/managed-keys"
	// OriginAnnotation is the machine's Origin, as JSON.
	OriginAnnotation = Group + "/origin"
	// AddressesAnnotation lists the machine's static addresses, with commas between them.
	AddressesAnnotation = Group + "/addresses"
	// CordonedAnnotation says that the operator, and not a person, cordoned the Node.
	CordonedAnnotation = Group + "/cordoned"
)

// ClusterAutoscalerLabel is on each ManagedNode that the plugin for cluster-autoscaler made. Its value is that ManagedNode's own name.
const ClusterAutoscalerLabel = Group + "/cluster-autoscaler"

package v1alpha1

// Finalizers.
const (
	// MachineFinalizer keeps a ManagedNode until its machine is destroyed or released.
	MachineFinalizer = Group + "/machine"
	// MembersFinalizer keeps a ManagedNodeSet until its members are gone or released.
	MembersFinalizer = Group + "/members"
	// InUseFinalizer keeps a deleted NodeGroup until the operator has saved a copy for the group's ManagedNodes.
	InUseFinalizer = Group + "/in-use"
)

// ForceDeleteAnnotation skips the drain and the wait for volumes when it is "true" on a ManagedNode.
// It applies to one deletion or update.
const ForceDeleteAnnotation = Group + "/force-delete"

// PausedAnnotation stops all action on a ManagedNode, its deletion included, while it is "true".
// On a NodeGroup, it keeps updates and repairs from beginning.
const PausedAnnotation = Group + "/paused"

// ApproveUpdateAnnotation approves parts of an update. Its value lists their IDs, separated by commas, as status.update.id does.
const ApproveUpdateAnnotation = Group + "/approve-update"

// AcceptUpdateAnnotation keeps a machine as it is, in spite of differences that need a replacement. Its value is the ID of that part of the update.
const AcceptUpdateAnnotation = Group + "/accept-update"

// RebootAnnotation and ReplaceAnnotation ask once for a reboot and for a replacement. The value names what is to end: the Node's boot ID,
// or status.machine.incarnation. So neither acts again after a restore. To repeat a request that has failed, append a slash and any text.
const (
	RebootAnnotation  = Group + "/reboot"
	ReplaceAnnotation = Group + "/replace"
)

// DeleteDiskAnnotation on a NodeGroup asks the operator to delete the retained disk with that ID. The operator removes it afterwards.
const DeleteDiskAnnotation = Group + "/delete-disk"

// Annotations that the operator writes on Nodes and join tokens.
const (
	// OwnerAnnotation is "<cluster id>/<ManagedNode name>".
	OwnerAnnotation = Group + "/owner"
	// ManagedKeysAnnotation lists, as JSON, the labels, annotations and taints that the operator set.
	ManagedKeysAnnotation = Group + "/managed-keys"
	// OriginAnnotation is the machine's Origin, as JSON.
	OriginAnnotation = Group + "/origin"
	// AddressesAnnotation lists the machine's static addresses, separated by commas.
	AddressesAnnotation = Group + "/addresses"
	// CordonedAnnotation says that the operator, and not a person, cordoned the Node.
	CordonedAnnotation = Group + "/cordoned"
)

// What a ManagedNodeSet writes on its members.
const (
	// SetLabel is the set's name.
	SetLabel = Group + "/set"
	// TemplateAnnotation is the template that the member was last given, as JSON.
	TemplateAnnotation = Group + "/template"
)

// ClusterAutoscalerLabel is on each ManagedNode that the cluster-autoscaler plugin created. Its value is the ManagedNode's name.
const ClusterAutoscalerLabel = Group + "/cluster-autoscaler"

// GPUTypeLabel is on the Node of a machine that has GPUs. Its value is their type.
const GPUTypeLabel = Group + "/gpu-type"

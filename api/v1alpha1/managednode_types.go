package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagedNode is one machine, and the Node that runs on it.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mn
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Delete=false,Prune=false"}
// +kubebuilder:validation:XValidation:rule="has(self.spec.nodeName) || size(self.metadata.name) <= 63",message="metadata.name becomes the host name and so has at most 63 characters; shorten it or set spec.nodeName"
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.nodegroup`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodename`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.addresses[0]`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.size.summary`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type ManagedNode struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ManagedNodeSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={}
	Status ManagedNodeStatus `json:"status,omitzero"`

	// DecodeError names the stored values that could not be decoded, which are left out. Do not act on such an object.
	DecodeError string `json:"-"`
}

// ManagedNodeList is a list of ManagedNodes.
// +kubebuilder:object:root=true
type ManagedNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ManagedNode `json:"items"`
}

// ManagedNodeSpec is the node that you want. A size that is left out is the
// machine type's, else 2 vCPUs, 2048 MiB of memory and 10240 MiB of disk.
// +kubebuilder:validation:XValidation:rule="self.nodegroup == oldSelf.nodegroup",message="nodegroup is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="has(self.nodeName) == has(oldSelf.nodeName) && (!has(self.nodeName) || self.nodeName == oldSelf.nodeName)",message="nodeName is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="(has(self.controlPlane) && self.controlPlane) == (has(oldSelf.controlPlane) && oldSelf.controlPlane)",message="controlPlane is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="has(self.providerID) == has(oldSelf.providerID) && (!has(self.providerID) || self.providerID == oldSelf.providerID)",message="providerID is immutable; delete this ManagedNode and create another"
type ManagedNodeSpec struct {
	// NodeGroup names the NodeGroup that says where and how the node is made. Immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of a NodeGroup"
	NodeGroup string `json:"nodegroup"`

	// NodeName names the VM, the host and the Node. Default: metadata.name. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be a host name: lower-case letters, digits, '-' and '.'"
	NodeName string `json:"nodeName,omitempty"`

	// ProviderID adopts the machine of an existing Node, in place of making one. The group must allow that. Immutable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	ProviderID string `json:"providerID,omitempty"`

	// ControlPlane asks for a control-plane node. The group must allow that. Immutable.
	// +optional
	ControlPlane bool `json:"controlPlane,omitempty"`

	// AllowDeployment lets workloads run on a control-plane node. Edits reach a running Node. Workers ignore it.
	// +optional
	AllowDeployment bool `json:"allowDeployment,omitempty"`

	Size `json:",inline"`

	// MachineType names one of the group's machineTypes, which supplies the sizes left out here,
	// or a flavour among the offerings in the group's status.
	// +optional
	MachineType Name `json:"machineType,omitempty"`

	// Zone names one of the group's zones. Default: the group's own placement, or the first zone that has room.
	// +optional
	Zone Name `json:"zone,omitempty"`

	// DiskType is the boot disk's medium, one of the diskTypes in the group's status. Default: the group's.
	// +optional
	DiskType Name `json:"diskType,omitempty"`

	// Networks overlay the group's networks. An item for another network adds an interface.
	// +optional
	// +listType=map
	// +listMapKey=network
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:XValidation:rule="self.filter(n, has(n.primary) && n.primary).size() <= 1",message="only one network can be primary"
	// +kubebuilder:validation:XValidation:rule="self.all(n, !has(n.pools))",message="pools belong to the NodeGroup; set them there"
	Networks []Network `json:"networks,omitempty"`

	NodeSettings `json:",inline"`

	// UpdatePolicy says which updates need no approval: Manual none, InPlace resizes, Replace all. Default: the group's.
	// +optional
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`

	// DeletionPolicy says what deleting this object does: Delete drains the Node and destroys
	// the machine; Retain leaves both as they are. Default: Delete; with providerID, Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// DeletionProtection keeps the machine and its Node untouched if this object is deleted.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`
}

// DeletionPolicy says what becomes of a machine when its ManagedNode is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyRetain DeletionPolicy = "Retain"
)

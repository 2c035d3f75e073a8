package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagedNode is one machine, and the Node that runs on it.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mn
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Delete=false,Prune=false"}
// +kubebuilder:validation:XValidation:rule="has(self.spec.nodeName) || size(has(self.spec.movedFrom) ? self.spec.movedFrom : self.metadata.name) <= 63",message="metadata.name becomes the host name, so it can have at most 63 characters; shorten it or set spec.nodeName"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.movedFrom) || self.spec.movedFrom != self.metadata.name",message="spec.movedFrom is this object's own name; remove it, or name the old ManagedNode"
// +kubebuilder:validation:XValidation:rule="has(oldSelf.spec.movedFrom) || !has(self.spec.movedFrom)",message="spec.movedFrom can only be set on a new ManagedNode; delete this one and create it again"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.spec.movedFrom) || !has(oldSelf.status) || !has(oldSelf.status.move) || has(self.spec.movedFrom) && self.spec.movedFrom == oldSelf.spec.movedFrom",message="spec.movedFrom must stay as it is, because the node finds its machine by it; put it back"
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.nodegroup`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodename`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.addresses[0]`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.size.summary`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Pending",type=string,JSONPath=`.status.update.action`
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

	// DecodeError names the stored values that could not be decoded and are left out. Do not act on an object that has it.
	DecodeError string `json:"-"`
}

// ManagedNodeList is a list of ManagedNodes.
// +kubebuilder:object:root=true
type ManagedNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ManagedNode `json:"items"`
}

// ManagedNodeSpec describes the node that you want. Sizes that you omit come from the machine type.
// Without one, the defaults are 2 vCPUs, 2048 MiB of memory, and the group's diskSizeInMb.
// +kubebuilder:validation:XValidation:rule="self.nodegroup == oldSelf.nodegroup",message="nodegroup is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="has(self.nodeName) == has(oldSelf.nodeName) && (!has(self.nodeName) || self.nodeName == oldSelf.nodeName)",message="nodeName is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="(has(self.controlPlane) && self.controlPlane) == (has(oldSelf.controlPlane) && oldSelf.controlPlane)",message="controlPlane is immutable; delete this ManagedNode and create another"
// +kubebuilder:validation:XValidation:rule="has(self.providerID) == has(oldSelf.providerID) && (!has(self.providerID) || self.providerID == oldSelf.providerID)",message="providerID is immutable; delete this ManagedNode and create another"
type ManagedNodeSpec struct {
	// NodeGroup names the NodeGroup that says where and how the node is created. Immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of a NodeGroup"
	NodeGroup string `json:"nodegroup"`

	// NodeName names the VM, the host and the Node. Default: movedFrom, or else metadata.name. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be a host name: lower-case letters, digits, '-' and '.'"
	NodeName string `json:"nodeName,omitempty"`

	// MovedFrom is the node's first name, if you rename it. Once the old ManagedNode is deleted, this one takes over its machine,
	// its addresses and its disks, with no drain. The Node keeps its name. Leave the field in the manifest, also for a later rename.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of a ManagedNode"
	MovedFrom string `json:"movedFrom,omitempty"`

	// ProviderID adopts the machine of an existing Node instead of creating one. The group must set allowAdoption. Immutable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	ProviderID string `json:"providerID,omitempty"`

	// ControlPlane makes this a control-plane node. The group must set controlPlane. Immutable.
	// +optional
	ControlPlane bool `json:"controlPlane,omitempty"`

	// AllowDeployment lets workloads run on a control-plane node. Edits apply to the running Node. Workers ignore it.
	// +optional
	AllowDeployment bool `json:"allowDeployment,omitempty"`

	Size `json:",inline"`

	// MachineType names one of the group's machineTypes, or a flavor in the group's status.offerings.
	// It supplies the sizes that you omit.
	// +optional
	MachineType Name `json:"machineType,omitempty"`

	// Zone names one of the group's zones. Default: the group's own placement, or the first zone that has capacity.
	// +optional
	Zone Name `json:"zone,omitempty"`

	// CapacityType is on-demand, or one of the capacityTypes in the group's status.offerings.
	// The cloud can take a spot machine back at any time. Default: on-demand.
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`

	// NetworkPlan is how the machine's traffic is paid for, one of the group's status.networkPlans. Default: the first.
	// +optional
	NetworkPlan Name `json:"networkPlan,omitempty"`

	// DiskType is the boot disk's type, one of the group's status.diskTypes. Default: the group's.
	// +optional
	DiskType Name `json:"diskType,omitempty"`

	// Disks are data disks. They override the group's disks by name, and an item with another name adds a disk.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=24
	Disks []Disk `json:"disks,omitempty"`

	// GPUs are the machine's GPUs. Default: those of its machine type.
	// +optional
	GPUs GPUs `json:"gpus,omitzero"`

	// Spread keeps this node off the hosts of the other members of a spread group.
	// +optional
	Spread *Spread `json:"spread,omitempty"`

	// Networks override the group's networks, field by field. An item for another network adds an interface.
	// +optional
	// +listType=map
	// +listMapKey=network
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:XValidation:rule="self.filter(n, has(n.primary) && n.primary).size() <= 1",message="only one network can be primary"
	// +kubebuilder:validation:XValidation:rule="self.all(n, !has(n.pools))",message="pools belong to the NodeGroup; set them there"
	Networks []Network `json:"networks,omitempty"`

	NodeSettings `json:",inline"`

	// KubernetesVersion is the version of the node's kubelet. An edit upgrades the node in place. Default: the group's, or else the image's.
	// +optional
	KubernetesVersion KubernetesVersion `json:"kubernetesVersion,omitempty"`

	// PowerState is Running or Stopped. A stopped node is drained and shut down, and its machine is kept. Default: Running.
	// +optional
	PowerState PowerState `json:"powerState,omitempty"`

	// UpdatePolicy says which updates run without approval: none with Manual, all but Replace
	// with InPlace, and all with Replace. Default: the group's.
	// +optional
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`

	// DeletionPolicy says what deleting this object does. Delete drains the Node and destroys the machine.
	// Retain leaves both as they are. Default: Retain if providerID is set, otherwise Delete.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// DeletionProtection keeps the machine and its Node untouched if this object is deleted.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`
}

// CapacityType is the way in which a machine is bought.
// +kubebuilder:validation:Enum=on-demand;spot;saving-plan
type CapacityType string

// The capacity types.
const (
	CapacityOnDemand CapacityType = "on-demand"
	// CapacitySpot is spare capacity, which the cloud can take back.
	CapacitySpot CapacityType = "spot"
	// CapacitySavingPlan is a commitment for a period, at a lower price.
	CapacitySavingPlan CapacityType = "saving-plan"
)

// DeletionPolicy says what happens to a machine when its ManagedNode is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyRetain DeletionPolicy = "Retain"
)

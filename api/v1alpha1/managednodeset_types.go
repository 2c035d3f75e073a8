package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagedNodeSet makes ManagedNodes with stable names: the set worker makes worker-0, worker-1, and so on.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mns
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Delete=false,Prune=false"}
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 58",message="metadata.name and a number become a host name, so it can have at most 58 characters; shorten it"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.movedFrom) || self.spec.movedFrom != self.metadata.name",message="spec.movedFrom is this set's own name; remove it, or name the old set"
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.template.spec.nodegroup`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Current",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDateReplicas`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type ManagedNodeSet struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ManagedNodeSetSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={}
	Status ManagedNodeSetStatus `json:"status,omitzero"`

	// DecodeError names the stored values that could not be decoded and are left out. Do not act on an object that has it.
	DecodeError string `json:"-"`
}

// ManagedNodeSetList is a list of ManagedNodeSets.
// +kubebuilder:object:root=true
type ManagedNodeSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ManagedNodeSet `json:"items"`
}

// ManagedNodeSetSpec says how many nodes you want, and what they are like.
// +kubebuilder:validation:XValidation:rule="has(self.movedFrom) == has(oldSelf.movedFrom) && (!has(self.movedFrom) || self.movedFrom == oldSelf.movedFrom)",message="movedFrom is immutable, because the members find their machines by it; put it back"
type ManagedNodeSetSpec struct {
	// Replicas is the number of members. Lowering it drains and removes the highest numbers first. Default: 1.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5000
	Replicas *int32 `json:"replicas,omitempty"`

	// MovedFrom is the set's first name, if you rename it. Each member takes over the machine of the old member with its number. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=58
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of a ManagedNodeSet"
	MovedFrom string `json:"movedFrom,omitempty"`

	// Template describes each member. An edit reaches the members as an edit to their own manifests would.
	Template ManagedNodeTemplate `json:"template"`
}

// ManagedNodeTemplate is what the members of a set have in common.
// +kubebuilder:validation:XValidation:rule="!has(self.spec.nodeName) && !has(self.spec.providerID) && !has(self.spec.movedFrom)",message="spec.nodeName, spec.providerID and spec.movedFrom belong to one node; remove them from the template"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.networks) || self.spec.networks.all(n, !has(n.address) && !has(n.addresses))",message="spec.networks: an address belongs to one node; use DHCP, or pools in the NodeGroup"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.networks) || self.spec.networks.all(n, !has(n.mac__dash__address) || !n.mac__dash__address.contains(':'))",message="spec.networks: a literal mac-address belongs to one node; remove it from the template"
type ManagedNodeTemplate struct {
	// Metadata is for the ManagedNodes. The labels and annotations of their Nodes are in spec.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	// Spec is the spec of each member.
	Spec ManagedNodeSpec `json:"spec"`
}

// TemplateMetadata has the labels and annotations of a set's members.
type TemplateMetadata struct {
	// Labels are put on each member.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]MetadataValue `json:"labels,omitempty"`

	// Annotations are put on each member.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]MetadataValue `json:"annotations,omitempty"`
}

// MetadataValue is the value of a label or an annotation.
// +kubebuilder:validation:MaxLength=2048
type MetadataValue string

// ManagedNodeSetStatus is the observed state of a set.
type ManagedNodeSetStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Replicas is the number of members, including those that are being removed.
	// +optional
	// +kubebuilder:default=0
	Replicas Count `json:"replicas"`

	// ReadyReplicas is the number of members that are Ready.
	// +optional
	// +kubebuilder:default=0
	ReadyReplicas Count `json:"readyReplicas"`

	// UpToDateReplicas is the number of members whose machine matches the template and the group.
	// +optional
	// +kubebuilder:default=0
	UpToDateReplicas Count `json:"upToDateReplicas"`

	// MovingReplicas is the number of members whose machine another ManagedNode takes over once they are deleted.
	// +optional
	MovingReplicas Count `json:"movingReplicas,omitempty"`

	// Selector is a label selector for the members.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// Count is a whole number that is not negative.
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=2147483647
type Count int32

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeGroup says where and how nodes are created. It owns no nodes and has no replica count.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Delete=false,Prune=false"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Ready-nodes",type=integer,JSONPath=`.status.readyNodes`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDateNodes`
// +kubebuilder:printcolumn:name="Updating",type=integer,JSONPath=`.status.updatingNodes`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.state`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Next-window",type=string,JSONPath=`.status.rollout.nextWindow`,priority=1
type NodeGroup struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec NodeGroupSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={}
	Status NodeGroupStatus `json:"status,omitzero"`

	// DecodeError names the stored values that could not be decoded and are left out. Do not act on an object that has it.
	DecodeError string `json:"-"`
}

// NodeGroupList is a list of NodeGroups.
// +kubebuilder:object:root=true
type NodeGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeGroup `json:"items"`
}

// NodeGroupSpec has the settings that the group's nodes share.
// +kubebuilder:validation:XValidation:rule="!has(self.provider.vsphere) || has(self.bootstrap)",message="bootstrap is required on vSphere; for a kubeadm cluster, set bootstrap: {kubeadm: {}}"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.libvirt) || has(self.bootstrap)",message="bootstrap is required on libvirt; for a kubeadm cluster, set bootstrap: {kubeadm: {}}"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.openstack) || has(self.bootstrap)",message="bootstrap is required on OpenStack; for a kubeadm cluster, set bootstrap: {kubeadm: {}}"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.bizfly) || has(self.provider.bizfly.bke) != has(self.bootstrap)",message="set exactly one of bootstrap, for a cluster of your own, and provider.bizfly.bke"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.aws) || has(self.provider.aws.eks) != has(self.bootstrap)",message="set exactly one of bootstrap, for a cluster of your own, and provider.aws.eks"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.aws) || !has(self.provider.aws.eks) || !(has(self.externalCloudProvider) && self.externalCloudProvider || has(self.approveServingCertificates) && self.approveServingCertificates)",message="EKS initializes Nodes and approves their certificates itself; remove externalCloudProvider and approveServingCertificates"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.huaweiCCE) || !has(self.bootstrap)",message="CCE joins nodes itself; remove bootstrap"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.huaweiCCE) || !has(self.provider.huaweiCCE.subnets) || !has(self.networks) || size(self.networks) == 0",message="set at most one of networks and provider.huaweiCCE.subnets"
// +kubebuilder:validation:XValidation:rule="!has(self.approveServingCertificates) || !self.approveServingCertificates || !has(self.bootstrap) || !(has(self.bootstrap.k3s) || has(self.bootstrap.rke2))",message="k3s and rke2 issue serving certificates themselves; remove approveServingCertificates"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(self.bootstrap) || has(self.bootstrap.external) || has(self.controlPlane.secret)",message="controlPlane.secret is required with kubeadm, k3s and rke2"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(self.controlPlane.extraConfig) || !has(self.bootstrap) || !has(self.bootstrap.kubeadm)",message="kubeadm takes its control plane's settings from the ConfigMap kubeadm-config; remove controlPlane.extraConfig"
type NodeGroupSpec struct {
	// Provider is the cloud that machines are created in.
	Provider Provider `json:"provider"`

	// Bootstrap is how a machine joins the cluster. Omit it on CCE, BKE and EKS, which have their own way.
	// +optional
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`

	// ControlPlane allows control-plane nodes in this group. Default: workers only.
	// +optional
	ControlPlane *ControlPlane `json:"controlPlane,omitempty"`

	// Networks are the interfaces of every node, in order.
	// +optional
	// +listType=map
	// +listMapKey=network
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:XValidation:rule="self.filter(n, has(n.primary) && n.primary).size() <= 1",message="only one network can be primary"
	// +kubebuilder:validation:XValidation:rule="self.all(n, !has(n.address) && !has(n.addresses))",message="address and addresses belong to one node; set them on the ManagedNode"
	// +kubebuilder:validation:XValidation:rule="self.all(n, !has(n.mac__dash__address) || !n.mac__dash__address.contains(':'))",message="a literal mac-address belongs to one node; set it on the ManagedNode"
	Networks []Network `json:"networks,omitempty"`

	// DNS configures the resolver of every node.
	// +optional
	DNS DNS `json:"dns,omitzero"`

	// Domain is appended to each node's name to form its fully qualified name.
	// +optional
	Domain DomainName `json:"domain,omitempty"`

	// SSHAuthorizedKeys are public keys for the image's default user. The operator itself never uses SSH.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=4096
	SSHAuthorizedKeys []string `json:"sshAuthorizedKeys,omitempty"`

	// CloudInit is your own user data: a cloud-config, a script, a Jinja template or a multi-part message. Its commands run before the join.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	CloudInit string `json:"cloudInit,omitempty"`

	// CloudInitSecret names a Secret in the operator's namespace with more user data, under the key user-data.
	// It takes the same forms as cloudInit, and comes after it. A change to the Secret applies only to new machines.
	// +optional
	CloudInitSecret SecretName `json:"cloudInitSecret,omitempty"`

	// Guest configures the operating system: a proxy, trusted CAs, registry mirrors, time servers and the kernel.
	// +optional
	Guest Guest `json:"guest,omitzero"`

	// DiskSizeInMb is the boot disk's size in MiB, for a node that gets none from its spec or its machine type. Default: 10240.
	// +optional
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65011712
	DiskSizeInMb int32 `json:"diskSizeInMb,omitempty"`

	// Disks are the data disks of every node.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=24
	Disks []Disk `json:"disks,omitempty"`

	NodeSettings `json:",inline"`

	// KubernetesVersion applies to the nodes that set none of their own. Default: whatever the image has.
	// +optional
	KubernetesVersion KubernetesVersion `json:"kubernetesVersion,omitempty"`

	// Upgrade says how a node gets its kubernetesVersion.
	// +optional
	Upgrade Upgrade `json:"upgrade,omitzero"`

	// MachineTypes are named sizes for ManagedNodes to choose from.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	MachineTypes []MachineType `json:"machineTypes,omitempty"`

	// Limits restrict what ManagedNodes may request. They are checked before a machine is created.
	// +optional
	Limits Limits `json:"limits,omitzero"`

	// Timeouts limit how long the operator waits for a join, a drain or a shutdown.
	// +optional
	Timeouts Timeouts `json:"timeouts,omitzero"`

	// UpdatePolicy applies to the nodes that set none of their own. Default: Manual.
	// +optional
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`

	// MaxUnavailable is how many of the group's nodes may be unavailable during a rollout. Nodes that
	// are not Ready for any other reason count too. Updating such a node is always allowed. Default: 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`

	// Rollout says how an update moves from one node to the next.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// Repair restarts, and then replaces, nodes that stay unhealthy. Default: they are only reported.
	// +optional
	Repair *Repair `json:"repair,omitempty"`

	// Autoscaling lets cluster-autoscaler scale the group. Karpenter does not need it.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// Prices let an autoscaler choose the cheapest node. They override the cloud's prices. Default: estimated from the size.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1000
	Prices []Price `json:"prices,omitempty"`

	// AllowAdoption lets a ManagedNode take over a machine in the group's placement, by spec.providerID.
	// +optional
	AllowAdoption bool `json:"allowAdoption,omitempty"`

	// ExternalCloudProvider says that a cloud controller manager runs in the cluster.
	// Kubelets then start with --cloud-provider=external, and Ready waits for it.
	// +optional
	ExternalCloudProvider bool `json:"externalCloudProvider,omitempty"`

	// ApproveServingCertificates approves the serving certificates that the group's kubelets request for
	// their own names and addresses. With kubeadm, it also configures the kubelets of new nodes to request them.
	// +optional
	ApproveServingCertificates bool `json:"approveServingCertificates,omitempty"`

	// ServingCertificateCIDRs are the networks whose addresses approveServingCertificates may certify.
	// Addresses from the group's pools, and addresses that the cloud assigned, need no entry.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.contains('/'))",message="every item needs a prefix length, such as 10.0.0.0/24"
	ServingCertificateCIDRs []Address `json:"servingCertificateCIDRs,omitempty"`
}

// MachineType is a named size.
type MachineType struct {
	// Name is what a ManagedNode gives as its machineType.
	Name Name `json:"name"`

	Size `json:",inline"`

	// GPUs are the GPUs of a node that sets none of its own.
	// +optional
	GPUs GPUs `json:"gpus,omitzero"`
}

// Limits restrict what ManagedNodes may request. An omitted field means no limit.
type Limits struct {
	// Min is the smallest size of one node.
	// +optional
	Min Size `json:"min,omitzero"`

	// Max is the largest size of one node. Its diskSizeInMb limits the boot disk and the data disks together.
	// +optional
	Max Size `json:"max,omitzero"`

	// Total limits the sum over all of the group's nodes.
	// +optional
	Total Totals `json:"total,omitzero"`

	// Networks lists the networks that nodes may add to the group's own. An empty list allows none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=255
	Networks []string `json:"networks,omitzero"`
}

// Totals limit the sum over all of a group's nodes.
type Totals struct {
	// Nodes is the maximum number of machines.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Nodes *int64 `json:"nodes,omitempty"`

	// VCPUs is the maximum number of virtual CPUs.
	// +optional
	// +kubebuilder:validation:Minimum=0
	VCPUs *int64 `json:"vcpus,omitempty"`

	// MemorySizeInMb is the maximum memory, in MiB.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MemorySizeInMb *int64 `json:"memorySizeInMb,omitempty"`

	// DiskSizeInMb is the maximum disk space in MiB: boot disks, data disks and retained disks together.
	// +optional
	// +kubebuilder:validation:Minimum=0
	DiskSizeInMb *int64 `json:"diskSizeInMb,omitempty"`
}

// Timeouts limit how long the operator waits for a join, a drain or a shutdown.
type Timeouts struct {
	// Join is how long a node may take from power-on to registering. After that, the node is
	// Stalled and its token is revoked. Its machine is kept. It also limits a change that the agent makes. Default: 30m.
	// +optional
	Join *Duration `json:"join,omitempty"`

	// Drain is how long a drain may take before the deletion goes on regardless
	// of disruption budgets. Default: no limit.
	// +optional
	Drain *Duration `json:"drain,omitempty"`

	// VolumeDetach is how long to wait for evicted pods' volumes to detach. Default: 5m.
	// +optional
	VolumeDetach *Duration `json:"volumeDetach,omitempty"`

	// Shutdown is how long a guest may take to shut down before it is powered off. Default: 1m.
	// +optional
	Shutdown *Duration `json:"shutdown,omitempty"`
}

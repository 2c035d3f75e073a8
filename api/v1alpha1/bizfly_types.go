package v1alpha1

// Bizfly configures where in Bizfly Cloud servers are created.
// +kubebuilder:validation:XValidation:rule="self.region == oldSelf.region",message="region is immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="has(self.projectID) == has(oldSelf.projectID) && (!has(self.projectID) || self.projectID == oldSelf.projectID)",message="projectID is immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="has(self.bke) == has(oldSelf.bke) && (!has(self.bke) || self.bke.clusterID == oldSelf.bke.clusterID)",message="bke and its clusterID are immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="!has(self.diskType) || !has(self.volumeType)",message="set at most one of diskType and volumeType"
// +kubebuilder:validation:XValidation:rule="!has(self.diskTypes) || !has(self.volumeType) && (!has(self.diskType) || self.diskType in self.diskTypes)",message="diskTypes must include diskType, and cannot be combined with volumeType"
// +kubebuilder:validation:XValidation:rule="!has(self.imageID) || !has(self.imageMapping)",message="set at most one of imageID and imageMapping"
type Bizfly struct {
	// Endpoint is where to log in, with or without /api. Default: https://manage.bizflycloud.vn.
	// +optional
	Endpoint URL `json:"endpoint,omitempty"`

	// Region is HaNoi, HoChiMinh or VC-HaNoi, or an alias such as hn. Immutable.
	Region Name `json:"region"`

	// ProjectID is the project to create servers in. Default: the project that the login returns. Immutable.
	// +optional
	ProjectID CloudID `json:"projectID,omitempty"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys
	// username and password, or applicationCredentialID and applicationCredentialSecret.
	CredentialsSecret SecretName `json:"credentialsSecret"`

	// Zones are the availability zones to use, in order of preference.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Zones []Name `json:"zones"`

	// Categories are the flavor categories to choose from, in order of preference. Default: premium.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=basic;premium;enterprise;dedicated
	Categories []string `json:"categories,omitempty"`

	// CPUVendors are those to choose from. Default: both.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=Intel;AMD
	CPUVendors []string `json:"cpuVendors,omitempty"`

	// ImageID is the image to boot. It takes precedence over kubernetesVersion.
	// +optional
	ImageID CloudID `json:"imageID,omitempty"`

	// KubernetesVersion selects the image for that version, from imageMapping or else from Bizfly's worker images.
	// If there is none, the newest patch release of the same minor version is used. Default: the cluster's version.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3})?([.]flatcar)?$')",message="must be a Kubernetes version such as v1.34.3"
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// ImageMapping has your own image for each Kubernetes version, in place of Bizfly's worker images.
	// +optional
	// +listType=map
	// +listMapKey=kubernetesVersion
	// +kubebuilder:validation:MaxItems=64
	ImageMapping []VersionImage `json:"imageMapping,omitempty"`

	// DiskTypes are the media that nodes can choose from. Default: SSD and HDD.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=SSD;HDD
	DiskTypes []string `json:"diskTypes,omitempty"`

	// DiskType is the root disk's medium. Default: the first of diskTypes.
	// +optional
	// +kubebuilder:validation:Enum=SSD;HDD
	DiskType string `json:"diskType,omitempty"`

	// VolumeType names the root disk's type exactly, such as PREMIUM-SSD1.
	// +optional
	VolumeType Name `json:"volumeType,omitempty"`

	// BillingPlan is how servers are paid for. Default: on_demand.
	// +optional
	// +kubebuilder:validation:Enum=on_demand;saving_plan;spot_instance
	BillingPlan string `json:"billingPlan,omitempty"`

	// CapacityTypes are the other billing plans that a node or a NodePool can choose, as its capacity type. Default: none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=spot;saving-plan
	CapacityTypes []string `json:"capacityTypes,omitempty"`

	// NetworkPlans are the plans besides networkPlan that a node or a NodePool can choose. Default: none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=free_datatransfer;free_bandwidth
	NetworkPlans []string `json:"networkPlans,omitempty"`

	// NetworkPlan is how traffic is paid for. Default: free_datatransfer.
	// +optional
	// +kubebuilder:validation:Enum=free_datatransfer;free_bandwidth
	NetworkPlan string `json:"networkPlan,omitempty"`

	// PublicIPv4 gives each server a public IPv4 address. It cannot be added later. Default: true with bke, otherwise false.
	// +optional
	PublicIPv4 *bool `json:"publicIPv4,omitempty"`

	// PublicIPv6 gives each server a public IPv6 address.
	// +optional
	PublicIPv6 bool `json:"publicIPv6,omitempty"`

	// Firewalls are the IDs of the firewalls to apply to each server.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Firewalls []CloudID `json:"firewalls,omitempty"`

	// SSHKey names a key that is stored in the account.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	SSHKey string `json:"sshKey,omitempty"`

	// AllowSecretsInUserData allows cloudInitSecret, the credentials in guest, and controlPlane.secret with a join method other than kubeadm.
	// Bizfly cannot wipe user data, so any pod that reaches the metadata service can then read them.
	// +optional
	AllowSecretsInUserData bool `json:"allowSecretsInUserData,omitempty"`

	// Tags are put into each server's metadata.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +kubebuilder:validation:MaxItems=32
	Tags []Tag `json:"tags,omitempty"`

	// BKE lets Bizfly Kubernetes Engine join the servers to its cluster. Set it instead of bootstrap.
	// +optional
	BKE *BKE `json:"bke,omitempty"`
}

// VersionImage is the image for a version of Kubernetes.
type VersionImage struct {
	// KubernetesVersion is a version such as v1.34.3.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3})?([.]flatcar)?$')",message="must be a Kubernetes version such as v1.34.3"
	KubernetesVersion string `json:"kubernetesVersion"`

	// ImageID is the image to boot.
	ImageID CloudID `json:"imageID"`
}

// BKE names a cluster of Bizfly Kubernetes Engine.
type BKE struct {
	// ClusterID is the cluster that this operator runs in. Immutable.
	ClusterID CloudID `json:"clusterID"`

	// TokenSecret names a Secret in the operator's namespace with the cluster's token under the key token.
	TokenSecret SecretName `json:"tokenSecret"`

	// JoinEndpoint is where a server asks to join. New servers need it. Over http, the cluster's token is sent unencrypted.
	// +optional
	JoinEndpoint URL `json:"joinEndpoint,omitempty"`

	// LogEndpoint is where a server sends the log of its join. New servers need it. Over http, the log is sent unencrypted.
	// +optional
	LogEndpoint URL `json:"logEndpoint,omitempty"`
}

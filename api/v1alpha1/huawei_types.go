package v1alpha1

// HuaweiCCE configures how nodes are created in a Huawei Cloud Container Engine (CCE) cluster.
// +kubebuilder:validation:XValidation:rule="self.region == oldSelf.region && has(self.projectID) == has(oldSelf.projectID) && (!has(self.projectID) || self.projectID == oldSelf.projectID) && self.clusterID == oldSelf.clusterID",message="region, projectID and clusterID are immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="has(self.credentialsSecret) != (has(self.podIdentity) && self.podIdentity)",message="set exactly one of credentialsSecret and podIdentity"
// +kubebuilder:validation:XValidation:rule="has(self.keyPair) != has(self.passwordSecret)",message="CCE needs a login; set exactly one of keyPair and passwordSecret"
// +kubebuilder:validation:XValidation:rule="has(self.os) || has(self.imageID)",message="set os, such as Huawei Cloud EulerOS 2.0, or imageID"
// +kubebuilder:validation:XValidation:rule="!has(self.imageID) || !has(self.extraArchitectures)",message="an image is for one architecture; remove imageID or extraArchitectures"
type HuaweiCCE struct {
	// Region is a region's ID, such as ap-southeast-3. Immutable.
	Region Name `json:"region"`

	// ProjectID is the project that has the cluster. Default: the one that is named after the region. Immutable.
	// +optional
	ProjectID CloudID `json:"projectID,omitempty"`

	// ClusterID is the CCE cluster that this operator runs in. Immutable.
	ClusterID CloudID `json:"clusterID"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys
	// accessKey and secretKey, and for temporary keys securityToken.
	// +optional
	CredentialsSecret SecretName `json:"credentialsSecret,omitempty"`

	// PodIdentity uses the agency that CCE has associated with the operator's ServiceAccount.
	// +optional
	PodIdentity bool `json:"podIdentity,omitempty"`

	// Endpoints override the region's default service URLs.
	// +optional
	Endpoints HuaweiEndpoints `json:"endpoints,omitzero"`

	// Zones are the availability zones to use, in order of preference.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Zones []Name `json:"zones"`

	// Architecture is the CPU architecture of the flavors to choose from. Default: amd64.
	// +optional
	// +kubebuilder:validation:Enum=amd64;arm64
	Architecture string `json:"architecture,omitempty"`

	// ExtraArchitectures are offered too, to Karpenter and to a node that names a flavor.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=amd64;arm64
	ExtraArchitectures []string `json:"extraArchitectures,omitempty"`

	// Subnets are for the nodes that list no network, by name or ID. A new node goes to the one with the most free addresses.
	// Default: the cluster's own subnet.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	Subnets []ResourceName `json:"subnets,omitempty"`

	// ECSGroupID is the ID of an ECS group to create the VMs in.
	// +optional
	ECSGroupID CloudID `json:"ecsGroupID,omitempty"`

	// FlavorFamilies are the families to choose from, such as c7 or s6, in order of preference.
	// Default: all that have no accelerator.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	FlavorFamilies []Name `json:"flavorFamilies,omitempty"`

	// OS is the operating system, as CCE names it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	OS string `json:"os,omitempty"`

	// ImageID is the ID of a private image.
	// +optional
	ImageID CloudID `json:"imageID,omitempty"`

	// KeyPair names a key pair that is stored in the project.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	KeyPair string `json:"keyPair,omitempty"`

	// PasswordSecret names a Secret in the operator's namespace. Its key passwordHash
	// has the hash of root's password, as "openssl passwd -6" prints it.
	// +optional
	PasswordSecret SecretName `json:"passwordSecret,omitempty"`

	// Runtime is the container runtime. Default: containerd.
	// +optional
	// +kubebuilder:validation:Enum=containerd;docker
	Runtime string `json:"runtime,omitempty"`

	// RootVolume is the boot disk's type. Its size is the node's diskSizeInMb, and at least 40 GiB.
	// +optional
	RootVolume HuaweiVolumeType `json:"rootVolume,omitzero"`

	// KubernetesVolume holds images and the kubelet's files. Default: 100 GiB of SSD.
	// +optional
	KubernetesVolume *HuaweiVolume `json:"kubernetesVolume,omitempty"`

	// UserVolumes are additional disks. They are created and destroyed with the node.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	UserVolumes []HuaweiUserVolume `json:"userVolumes,omitempty"`

	// Agency names the IAM agency of each VM.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Agency string `json:"agency,omitempty"`

	// PreInstall is a shell script that runs before CCE installs the node.
	// +optional
	// +kubebuilder:validation:MaxLength=7680
	PreInstall string `json:"preInstall,omitempty"`

	// PostInstall is a shell script that runs after CCE has installed the node, and after the node's routes are set.
	// +optional
	// +kubebuilder:validation:MaxLength=7680
	PostInstall string `json:"postInstall,omitempty"`

	// Tags are put on each VM.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +kubebuilder:validation:MaxItems=8
	Tags []Tag `json:"tags,omitempty"`
}

// HuaweiEndpoints are the URLs of Huawei's services.
type HuaweiEndpoints struct {
	// CCE is the URL of the service that creates nodes.
	// +optional
	CCE URL `json:"cce,omitempty"`

	// ECS is the URL of the service that lists flavors.
	// +optional
	ECS URL `json:"ecs,omitempty"`

	// VPC is the URL of the service that lists subnets.
	// +optional
	VPC URL `json:"vpc,omitempty"`

	// BSS is the URL of the billing service. If another endpoint is set and this one is not, no prices are read.
	// +optional
	BSS URL `json:"bss,omitempty"`

	// EVS is the URL of the volume service. If another endpoint is set and this one is not, volume types and their quotas are not checked.
	// +optional
	EVS URL `json:"evs,omitempty"`

	// IMS is the URL of the image service. If another endpoint is set and this one is not, imageID is not checked.
	// +optional
	IMS URL `json:"ims,omitempty"`

	// KPS is the URL of the key pair service. If another endpoint is set and this one is not, keyPair is looked up only in ECS.
	// +optional
	KPS URL `json:"kps,omitempty"`

	// IAM is the URL of the identity service. If another endpoint is set and this one is not, agency is not checked.
	// +optional
	IAM URL `json:"iam,omitempty"`
}

// HuaweiVolumeType is the type of a disk.
// +kubebuilder:validation:XValidation:rule="has(self.iops) == (has(self.type) && self.type in ['ESSD2', 'GPSSD2'])",message="set iops for the types ESSD2 and GPSSD2, and for no other type"
// +kubebuilder:validation:XValidation:rule="has(self.throughput) == (has(self.type) && self.type == 'GPSSD2')",message="set throughput for the type GPSSD2, and for no other type"
type HuaweiVolumeType struct {
	// Type is the medium. Default: SSD.
	// +optional
	// +kubebuilder:validation:Enum=SAS;SSD;GPSSD;ESSD;ESSD2;GPSSD2
	Type string `json:"type,omitempty"`

	// IOPS is the provisioned number of I/O operations per second.
	// +optional
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=256000
	IOPS int32 `json:"iops,omitempty"`

	// Throughput is the provisioned throughput in MiB/s.
	// +optional
	// +kubebuilder:validation:Minimum=125
	// +kubebuilder:validation:Maximum=1000
	Throughput int32 `json:"throughput,omitempty"`
}

// HuaweiVolume is a data disk.
type HuaweiVolume struct {
	// SizeInGb is the size in GiB.
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=32768
	SizeInGb int32 `json:"sizeInGb"`

	HuaweiVolumeType `json:",inline"`
}

// HuaweiUserVolume is a data disk for your own use.
type HuaweiUserVolume struct {
	HuaweiVolume `json:",inline"`

	// MountPath is where CCE mounts the disk. Default: it stays unformatted.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[-A-Za-z0-9._]+)+$')",message="must be an absolute path such as /data"
	MountPath string `json:"mountPath,omitempty"`
}

package v1alpha1

// AWS configures where in an AWS account EC2 instances are launched.
// +kubebuilder:validation:XValidation:rule="self.region == oldSelf.region",message="region is immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="has(self.eks) == has(oldSelf.eks) && (!has(self.eks) || self.eks.cluster == oldSelf.eks.cluster)",message="eks is immutable; create another NodeGroup"
// +kubebuilder:validation:XValidation:rule="has(self.eks) || has(self.amis)",message="amis is required without eks"
// +kubebuilder:validation:XValidation:rule="!has(self.eks) || has(self.instanceProfile)",message="instanceProfile is required with eks, since a node joins with its IAM role"
// +kubebuilder:validation:XValidation:rule="has(self.roleARN) || !has(self.externalID)",message="externalID needs roleARN"
type AWS struct {
	// Region is a region such as eu-west-1. Immutable.
	Region Name `json:"region"`

	// CredentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	// Default: the operator's own role, from IRSA or Pod Identity.
	// +optional
	CredentialsSecret SecretName `json:"credentialsSecret,omitempty"`

	// RoleARN is a role to assume with those credentials.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^arn:aws[-a-z]*:iam::[0-9]{12}:role/[!-~]+$')",message="must be a role's ARN, such as arn:aws:iam::111122223333:role/nodes"
	RoleARN string `json:"roleARN,omitempty"`

	// ExternalID is what the trust policy of that role asks for.
	// +optional
	ExternalID ResourceName `json:"externalID,omitempty"`

	// Endpoint takes the place of every service's own address, for an emulator or a gateway.
	// +optional
	Endpoint URL `json:"endpoint,omitempty"`

	// EKS joins the nodes to an EKS cluster, in place of spec.bootstrap. Immutable.
	// +optional
	EKS *EKS `json:"eks,omitempty"`

	// AMIs select the image. An item can also be resolve:ssm:NAME, for an SSM parameter. The newest image of each architecture is used.
	// Default, on EKS: its Amazon Linux 2023 image for the cluster's version.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	AMIs []Selector `json:"amis,omitempty"`

	// SecurityGroups select those of each interface. Default: the EKS cluster's security group, or else the VPC's default group.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	SecurityGroups []Selector `json:"securityGroups,omitempty"`

	// InstanceProfile is the name of the instance profile that gives the nodes their IAM role.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-A-Za-z0-9_+=,.@]+$')",message="must be the name of an instance profile, not its ARN"
	InstanceProfile string `json:"instanceProfile,omitempty"`

	// Zones are the availability zones to use, in order of preference. Default: all that have a subnet of each of the group's networks.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Zones []Name `json:"zones,omitempty"`

	// InstanceFamilies are those to choose from, such as m7i, in order of preference.
	// Default: the c, m and r families, the newest first, and any other on request.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	InstanceFamilies []Name `json:"instanceFamilies,omitempty"`

	// InstanceSizes are those to choose from, such as large and 2xlarge. Default: all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	InstanceSizes []Name `json:"instanceSizes,omitempty"`

	// Architectures are those to choose from, in order of preference. Default: amd64.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=amd64;arm64
	Architectures []string `json:"architectures,omitempty"`

	// VolumeTypes are what a node can name as its diskType, or as a disk's type. The first is for those that name none.
	// Default: gp3, encrypted with the account's default key.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	VolumeTypes []EBSVolumeType `json:"volumeTypes,omitempty"`

	// PublicIP gives each instance a public IPv4 address.
	// +optional
	PublicIP bool `json:"publicIP,omitempty"`

	// SourceDestCheck set to false lets nodes route the traffic of others. An edit applies to running instances.
	// Default: the check is left as it is, which on a new instance is on.
	// +optional
	SourceDestCheck *bool `json:"sourceDestCheck,omitempty"`

	// Tags are added to instances, volumes and interfaces. A new or changed tag is also set on running instances.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +kubebuilder:validation:MaxItems=40
	Tags []Tag `json:"tags,omitempty"`

	// InterruptionQueue is the name of an SQS queue that gets EC2's spot interruption warnings, and that nothing else reads.
	// +optional
	InterruptionQueue ResourceName `json:"interruptionQueue,omitempty"`
}

// Selector is an ID such as sg-0abc, or tags such as team=db,tier=private, or else the value of the tag Name.
// A tag's value can have the wildcards * and ?.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
type Selector string

// EKS names an EKS cluster.
type EKS struct {
	// Cluster is its name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=100
	Cluster string `json:"cluster"`
}

// EBSVolumeType has the settings of new EBS volumes.
type EBSVolumeType struct {
	// Name is what a node gives as its diskType, or as a disk's type.
	Name Name `json:"name"`

	// Type is the EBS volume type. Default: gp3.
	// +optional
	// +kubebuilder:validation:Enum=gp3;gp2;io1;io2;st1;sc1
	Type string `json:"type,omitempty"`

	// IOPS is required for io1 and io2. For gp3 it is at least 3000.
	// +optional
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=256000
	IOPS *int32 `json:"iops,omitempty"`

	// Throughput is in MiB/s, for gp3.
	// +optional
	// +kubebuilder:validation:Minimum=125
	// +kubebuilder:validation:Maximum=2000
	Throughput *int32 `json:"throughput,omitempty"`

	// Encrypted can be set to false, unless the account enforces encryption. Default: true.
	// +optional
	Encrypted *bool `json:"encrypted,omitempty"`

	// KMSKeyID is the ID, alias or ARN of a KMS key. Default: the account's default key for EBS.
	// +optional
	KMSKeyID ResourceName `json:"kmsKeyID,omitempty"`
}

// Subnet is one of those that a group's network stands for.
type Subnet struct {
	// Network is the name in the group's spec.
	Network string `json:"network"`

	// ID is the cloud's ID of the subnet.
	ID string `json:"id"`

	// Zone is the one zone that the subnet is in.
	Zone string `json:"zone"`

	// CIDR has its addresses.
	CIDR string `json:"cidr"`
}

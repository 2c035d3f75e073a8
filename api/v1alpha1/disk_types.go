package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Disk is a data disk, which outlives the node's machine. A ManagedNode's item overrides its group's item of the same name, field by field.
type Disk struct {
	// Name identifies the disk. The guest sees it as /dev/disk/by-managednode/NAME.
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$') && self != 'root'",message="must be lower-case letters, digits and '-', such as data or osd0, and not root"
	Name string `json:"name"`

	// The form of size is a pattern, because Kubernetes 1.29 refuses a rule that matches an int-or-string as too costly.

	// Size is a quantity such as 500Gi. It can grow, and never shrinks. The node or its group must set it.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[0-9]{1,8}([.][0-9]{1,3})?(M|G|T|Mi|Gi|Ti)$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string",message="must be a number with the unit Mi, Gi, Ti, M, G or T, such as 500Gi"
	Size *resource.Quantity `json:"size,omitempty"`

	// Type is one of the group's status.diskTypes. It cannot change once the disk exists. Default: the group's.
	// +optional
	Type Name `json:"type,omitempty"`

	// Filesystem is ext4 or xfs. A disk that holds any data is never formatted. Default: a raw device.
	// +optional
	// +kubebuilder:validation:Enum=ext4;xfs
	Filesystem string `json:"filesystem,omitempty"`

	// MountPath is where the file system is mounted. The kubelet does not start without it.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[-A-Za-z0-9._]+)+/?$')",message="must be an absolute path of letters, digits, '-', '_' and '.', such as /var/lib/longhorn"
	MountPath string `json:"mountPath,omitempty"`

	// DeletionPolicy says what happens to the disk when the ManagedNode is deleted, or the disk is removed from the list.
	// Default: Retain. Autoscaled nodes always use Delete.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// DiskStatus is the operator's record of a data disk. It is present as soon as the disk may exist.
type DiskStatus struct {
	// Name is the disk's name in the spec.
	Name string `json:"name"`

	// ID is the cloud's ID for the disk. It is absent until the disk has been seen.
	// +optional
	ID string `json:"id,omitempty"`

	// Serial is part of the disk's name under /dev/disk/by-id in the guest.
	// +optional
	Serial string `json:"serial,omitempty"`

	// SizeInMb is the actual size in MiB.
	// +optional
	SizeInMb int64 `json:"sizeInMb,omitempty"`

	// RequestedSizeInMb is the size in MiB that the disk was last created with, or is being grown to.
	// +optional
	RequestedSizeInMb int64 `json:"requestedSizeInMb,omitempty"`

	// Type is the disk's type. It is absent for the default of a cloud that has no name for it.
	// +optional
	Type string `json:"type,omitempty"`

	// Filesystem is the one that a guest has been told to mount.
	// +optional
	Filesystem string `json:"filesystem,omitempty"`

	// Zones are the zones whose machines can reach the disk. An empty name is the group's own placement.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`

	// DeletionPolicy is the policy that the spec last gave the disk.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy"`

	// Attached is true while the disk is attached to the node's machine.
	// +optional
	Attached bool `json:"attached,omitempty"`

	// Attaching is true from the decision to attach the disk until that is done.
	// +optional
	Attaching bool `json:"attaching,omitempty"`

	// Removing is true from the decision to remove the disk from the node until that is done.
	// +optional
	Removing bool `json:"removing,omitempty"`

	// Blank is true while the disk is new, and no guest can have written to it.
	// +optional
	Blank bool `json:"blank,omitempty"`

	// RequestedAt is written just before the create request is sent, and removed once the disk has been seen.
	// +optional
	RequestedAt *metav1.Time `json:"requestedAt,omitempty"`
}

// RetainedDisk is a data disk of the group that no ManagedNode uses.
type RetainedDisk struct {
	// ID is the cloud's ID for the disk.
	ID string `json:"id"`

	// Node and Name say who gets the disk back: a ManagedNode named Node that lists a disk named Name.
	Node string `json:"node"`

	// Name is the disk's name in the spec.
	Name string `json:"name"`

	// SizeInMb is the size in MiB.
	SizeInMb int64 `json:"sizeInMb"`

	// Zones are the zones whose machines can reach the disk. An empty name is the group's own placement.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`

	// AttachedTo names the machines that the disk is still attached to.
	// +optional
	// +listType=atomic
	AttachedTo []string `json:"attachedTo,omitempty"`
}

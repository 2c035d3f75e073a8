package providers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// DiskTag is a data disk's ownership tag. It is the disk's name in the cloud, which every
// cloud takes in the call that creates a disk. Disks keep it for life, so its form must never change.
type DiskTag struct {
	// Node is the ManagedNode's name, and Name the disk's name in its spec.
	Node, Name string
	// Cluster and Group are digests of the cluster ID and of the NodeGroup's name.
	Cluster, Group string
	// Creator is a digest of the UID of the ManagedNode that created the disk. It keeps the names of different disks apart.
	Creator string
}

// MaxDiskOwnerName keeps a tag within the 128 characters that vSphere allows.
const MaxDiskOwnerName = 63

// NewDiskTag returns the tag for a disk that the ManagedNode with the given UID creates.
func NewDiskTag(owner Owner, uid, group, name string) DiskTag {
	return DiskTag{Node: owner.Name, Name: name, Cluster: tagDigest(owner.Cluster), Group: tagDigest(group), Creator: tagDigest(uid)[:8]}
}

func tagDigest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (t DiskTag) String() string {
	return strings.Join([]string{t.Node, t.Name, t.Cluster, t.Group, t.Creator}, "_")
}

var diskTag = regexp.MustCompile(`^([-a-z0-9.]+)_([-a-z0-9]+)_([0-9a-f]{12})_([0-9a-f]{12})_([0-9a-f]{8})$`)

// InGroup reports whether the disk was created in the NodeGroup.
func (t DiskTag) InGroup(group string) bool { return t.Group == tagDigest(group) }

// DiskQuery selects the data disks of a cluster.
type DiskQuery struct {
	// Owner has an empty Name for the disks of all nodes.
	Owner Owner
	// IDs, if any, are all the disks that the caller needs. If each of them is found, the cloud may leave the others out.
	IDs []string
}

// Match returns the tag in a disk's name, and whether the query selects that disk.
func (q DiskQuery) Match(name string) (DiskTag, bool) {
	parts := diskTag.FindStringSubmatch(name)
	if parts == nil {
		return DiskTag{}, false
	}
	t := DiskTag{Node: parts[1], Name: parts[2], Cluster: parts[3], Group: parts[4], Creator: parts[5]}
	return t, t.Cluster == tagDigest(q.Owner.Cluster) && (q.Owner.Name == "" || q.Owner.Name == t.Node)
}

// Disk is a data disk that has our ownership tag.
type Disk struct {
	Tag      DiskTag
	ID       string
	SizeInMb int64
	// Type is one of Description.DiskTypes, or empty if the cloud does not say.
	Type string
	// Zones are the group's zones whose machines can reach the disk.
	Zones []string
	// AttachedTo has the provider IDs of the machines that have the disk.
	AttachedTo []string
	// Serial is part of the ID_SERIAL that udev gives the disk. A Bootstrapper may know it only once the disk is attached.
	Serial string
	// Busy is true while the cloud works on the disk. Fault says why the disk has failed.
	Busy  bool
	Fault error
	// State is the cloud's word for what a Busy disk is doing, or empty.
	State string
}

// DiskList is the answer to a DiskQuery.
type DiskList struct {
	Disks []Disk
	// Unreachable are the zones whose disks may be missing from the list.
	Unreachable []string
	// Skipped is true if other storage could not be read, where the group is not expected to have a disk.
	Skipped bool
}

// DiskRequest describes a data disk to create.
type DiskRequest struct {
	// Cluster is the cluster ID, of which Tag has only a digest.
	Cluster  string
	Tag      DiskTag
	SizeInMb int64
	// Type is one of Description.DiskTypes, or empty for the default.
	Type string
	// Machine is the one that the disk is for. It is nil only where the boot data needs the disk before the machine exists.
	Machine *Machine
	// Zone and Flavor are those of the machine, whether or not it exists.
	Zone, Flavor string
}

// PlannedDisk is a data disk as a CreateRequest has it.
type PlannedDisk struct {
	Name     string
	SizeInMb int64
	Type     string
	// Existing is nil for a disk that has yet to be created. A new machine must be able to reach the others.
	Existing *Disk
	// Filesystem and MountPath are for a cloud that is no DiskManager, and sets the disk up itself.
	Filesystem, MountPath string
}

// DiskManager is a Cloud whose data disks outlive their machines. Cloud.Delete leaves them whole and unattached.
// The caller reads Disks again until a step shows, so these calls need not lead to Options.Notify.
type DiskManager interface {
	// Disks is a live read.
	Disks(ctx context.Context, query DiskQuery) (DiskList, error)
	// CreateDisk makes an unattached disk of at least the size, which reads as zeros. After any error but OutcomeUnknown, it has made none.
	CreateDisk(ctx context.Context, req DiskRequest) error
	// AttachDisk works on a running machine too. It refuses a disk that another machine has.
	AttachDisk(ctx context.Context, m *Machine, d Disk) error
	// GrowDisk never shrinks a disk. m is the machine that has the disk, or nil if none has.
	GrowDisk(ctx context.Context, m *Machine, d Disk, sizeInMb int64) error
	// DetachDisk is called only while the machine is off.
	DetachDisk(ctx context.Context, m *Machine, d Disk) error
	// DeleteDisk refuses a disk that is attached.
	DeleteDisk(ctx context.Context, d Disk) error
}

// DiskInUse is the refusal of a disk that is attached to the given machines.
func DiskInUse(d Disk, machines []string) *Error {
	return &Error{Kind: Failed, Reason: v1alpha1.ReasonDiskInUse, Message: fmt.Sprintf(
		"the disk %s (%s) is attached to %s. If that does not end by itself, detach it there", d.Tag.Name, d.ID, strings.Join(machines, ", "))}
}

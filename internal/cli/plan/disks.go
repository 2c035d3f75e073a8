package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// Fate is what would happen to a data disk.
type Fate string

// The fates.
const (
	Created Fate = "created"
	// Kept is for a disk that stays attached to its machine.
	Kept       Fate = "kept"
	Reattached Fate = "reattached"
	// Retained is for a disk that stays in the cloud without its ManagedNode.
	Retained  Fate = "retained"
	Destroyed Fate = "destroyed"
	// Recreated is for a cloud whose data disks go with their machine.
	Recreated Fate = "destroyed and created anew"
)

// Disk is a data disk, with the size that it would have.
type Disk struct {
	Name     string `json:"name"`
	SizeInMb int64  `json:"sizeInMb"`
	Fate     Fate   `json:"fate"`
}

// recordedDisks are the node's disks and its retained ones, as the operator last saw them.
func recordedDisks(in lifecycle.Inventory) (list providers.DiskList) {
	if in.Group == nil {
		return list
	}
	status, tag := in.ManagedNode.Status, func(name string) providers.DiskTag {
		return providers.NewDiskTag(in.Owner, string(in.ManagedNode.UID), in.Group.Name, name)
	}
	missing := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	for _, d := range status.Disks {
		disk := providers.Disk{Tag: tag(d.Name), ID: d.ID, SizeInMb: d.SizeInMb, Type: d.Type, Zones: d.Zones, Serial: d.Serial}
		if d.Attached {
			disk.AttachedTo = []string{status.ProviderID}
		}
		if d.ID != "" && (d.Attached || missing == nil || missing.Reason != v1alpha1.ReasonDiskMissing) {
			list.Disks = append(list.Disks, disk)
		}
	}
	for _, d := range in.Group.Status.RetainedDisks {
		if d.Node == in.Owner.Name && status.Disk(d.Name) == nil {
			list.Disks = append(list.Disks, providers.Disk{Tag: tag(d.Name), ID: d.ID, SizeInMb: d.SizeInMb, Zones: d.Zones, AttachedTo: d.AttachedTo})
		}
	}
	return list
}

// takeRetainedDisks keeps a disk that mn has claimed from counting twice toward the group's limits.
func (g *group) takeRetainedDisks(mn *v1alpha1.ManagedNode) {
	if len(mn.Status.Disks) == 0 {
		return
	}
	status := &g.applied.Status
	status.RetainedDisks = slices.DeleteFunc(status.RetainedDisks, func(d v1alpha1.RetainedDisk) bool {
		record := mn.Status.Disk(d.Name)
		taken := d.Node == mn.OwnerName() && record != nil && record.ID == d.ID
		if taken {
			status.RetainedDiskSizeInMb -= d.SizeInMb
		}
		return taken
	})
}

// describeDisks is for a node that has been planned, and whose machine or disks would change. n.mn still has its stored status.
func (n *node) describeDisks() {
	item, resolved := &n.item, n.o.Resolved
	if resolved == nil || !slices.Contains([]Verdict{Create, Adopt, Move, Resize, Upgrade, Reboot, Replace, Repair}, item.Verdict) {
		return
	}
	replaced := item.Update != nil && item.Update.Action == v1alpha1.ActionReplace && item.Update.Runs != Never || len(item.DestroysDisks) > 0
	for _, d := range resolved.Disks {
		disk, record := Disk{d.Name, d.SizeInMb, Created}, n.mn.Status.Disk(d.Name)
		switch existing := n.existingDisk(d.Name); {
		case !n.o.Group.KeepsDisks() && record != nil && replaced:
			disk.Fate = Recreated
		case !n.o.Group.KeepsDisks() && record != nil:
			disk.Fate = Kept
		case existing == nil:
		case len(existing.AttachedTo) > 0 && !replaced:
			disk.Fate, disk.SizeInMb = Kept, max(d.SizeInMb, existing.SizeInMb)
		default:
			disk.Fate, disk.SizeInMb = Reattached, max(d.SizeInMb, existing.SizeInMb)
		}
		item.Disks = append(item.Disks, disk)
	}
	for _, record := range n.mn.Status.Disks {
		if resolved.Disk(record.Name) == nil {
			n.describeRemoval(record, record.DeletionPolicy == v1alpha1.DeletionPolicyDelete && (item.Update != nil || n.mn.IsAutoscaled()))
		}
	}
}

// existingDisk reads status as it is stored, since the plan's own claims have no IDs.
func (n *node) existingDisk(name string) *providers.Disk {
	disks := recordedDisks(n.cluster.inventory(n.mn, n.group.applied)).Disks
	if i := slices.IndexFunc(disks, func(d providers.Disk) bool { return d.Tag.Name == name }); i >= 0 {
		return &disks[i]
	}
	return nil
}

func (n *node) describeRemoval(record v1alpha1.DiskStatus, destroyed bool) {
	disk := Disk{record.Name, record.SizeInMb, Retained}
	if destroyed {
		disk.Fate = Destroyed
		if lost := (v1alpha1.ActualDisk{Name: record.Name, SizeInMb: record.SizeInMb}); n.group == nil || n.group.applied.KeepsDisks() {
			n.item.DestroysDisks = append(slices.Clip(n.item.DestroysDisks), lost)
		}
	}
	n.item.Disks = append(n.item.Disks, disk)
}

// describeDeletedDisks is for a node that is deleted.
func (n *node) describeDeletedDisks() {
	var listed []spec.Disk
	if n.group != nil {
		listed = spec.Disks(n.mn, &n.group.NodeGroup)
	}
	for _, record := range n.mn.Status.Disks {
		if i := slices.IndexFunc(listed, func(d spec.Disk) bool { return d.Name == record.Name }); i >= 0 && n.group.applied.KeepsDisks() {
			record.DeletionPolicy = listed[i].DeletionPolicy
		} else if n.group != nil && n.group.applied.KeepsDisks() {
			record.DeletionPolicy = lifecycle.PolicyOfUnlistedDisk(n.mn, record)
		}
		n.describeRemoval(record, record.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !spec.Retains(n.mn))
	}
}

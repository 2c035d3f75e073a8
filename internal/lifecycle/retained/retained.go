// Package retained decides which data disks of a group no ManagedNode has, and whether one may be deleted. It does no I/O.
package retained

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// Owners returns the group's ManagedNode that has the name in its ownership tag, or nil.
type Owners func(name string) *v1alpha1.ManagedNode

// Use reports whether a ManagedNode has the disk, or is creating it.
func (o Owners) Use(d v1alpha1.RetainedDisk) bool {
	mn := o(d.Node)
	if mn == nil {
		return false
	}
	record := mn.Status.Disk(d.Name)
	return record != nil && cmp.Or(record.ID, d.ID) == d.ID
}

// List returns the retained disks among those found. Of those listed before, it keeps any that may be on storage that cannot be read.
func (o Owners) List(before []v1alpha1.RetainedDisk, found providers.DiskList) []v1alpha1.RetainedDisk {
	list := slices.DeleteFunc(slices.Clone(before), func(d v1alpha1.RetainedDisk) bool {
		hidden := found.Skipped || slices.ContainsFunc(d.Zones, func(zone string) bool { return slices.Contains(found.Unreachable, zone) })
		return !hidden || slices.ContainsFunc(found.Disks, func(seen providers.Disk) bool { return seen.ID == d.ID })
	})
	for _, d := range found.Disks {
		if item := (v1alpha1.RetainedDisk{ID: d.ID, Node: d.Tag.Node, Name: d.Tag.Name, SizeInMb: d.SizeInMb, Zones: d.Zones, AttachedTo: d.AttachedTo}); !o.Use(item) {
			list = append(list, item)
		}
	}
	slices.SortFunc(list, func(a, b v1alpha1.RetainedDisk) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return list
}

// Deletable returns the group's disk with the ID. It fails if a ManagedNode has that disk, or is about to take it back.
func (o Owners) Deletable(group *v1alpha1.NodeGroup, disks []providers.Disk, id string) (providers.Disk, error) {
	i := slices.IndexFunc(disks, func(d providers.Disk) bool { return d.ID == id })
	if i < 0 {
		return providers.Disk{}, errors.New("the group has no such disk")
	}
	disk, mn := disks[i], o(disks[i].Tag.Node)
	if mn == nil {
		return disk, nil
	}
	record := mn.Status.Disk(disk.Tag.Name)
	listed := slices.ContainsFunc(spec.Disks(mn, group), func(d spec.Disk) bool { return d.Name == disk.Tag.Name })
	another := slices.ContainsFunc(disks, func(d providers.Disk) bool {
		return d.ID != id && d.Tag.Node == disk.Tag.Node && d.Tag.Name == disk.Tag.Name
	})
	if mn.DecodeError != "" || record != nil && cmp.Or(record.ID, id) == id || record == nil && listed && !another {
		return disk, fmt.Errorf("ManagedNode %s uses it. Remove the disk from that node first", mn.Name)
	}
	return disk, nil
}

package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// status.disks has what the cloud last showed of each data disk, and what has been permitted to happen to it.
// This file keeps those records. The steps in disksteps.go follow them, and never the spec.

// DiskQuery returns what must be read of the node's data disks, or nil if it has none.
func (in Inventory) DiskQuery() *providers.DiskQuery {
	if in.Group == nil || !in.Group.KeepsDisks() {
		return nil
	}
	status, listed := &in.ManagedNode.Status, spec.Disks(in.ManagedNode, in.Group.NodeGroup)
	query := &providers.DiskQuery{Owner: in.Owner}
	if status.Machine == nil && len(in.Cloud.Machines) > 0 {
		return query // A machine that is taken back may have disks that the spec does not list.
	} else if len(listed)+len(status.Disks) == 0 {
		return nil
	}
	if !slices.ContainsFunc(listed, func(d spec.Disk) bool { return status.Disk(d.Name) == nil }) &&
		!slices.ContainsFunc(status.Disks, func(d v1alpha1.DiskStatus) bool { return d.ID == "" || d.Blank }) {
		for _, d := range status.Disks {
			query.IDs = append(query.IDs, d.ID)
		}
	}
	return query
}

// refuseForeignDisks keeps a node from taking back a machine that has another group's disks. A machine's own tag has no group.
func (o *Observation) refuseForeignDisks() {
	if i := slices.IndexFunc(o.Disks.Disks, func(d providers.Disk) bool { return o.hasAttached(d) && !d.Tag.InGroup(o.Group.Name) }); i >= 0 && o.MachineRecord() == nil {
		o.CloudProblem = problem.Stalledf(v1alpha1.ReasonAmbiguous,
			"The machine %s has this node's ownership tag, and the disk %s of another NodeGroup. Apply this ManagedNode in that group, or under another name", o.Machine.ProviderID, o.Disks.Disks[i].Tag.Name)
		o.Cloud, o.Machine = providers.Observation{}, nil
	}
}

// disksNamed leaves out the disks of a node of the same name in another group.
func (o *Observation) disksNamed(name string) []providers.Disk {
	named := slices.DeleteFunc(slices.Clone(o.Disks.Disks), func(d providers.Disk) bool { return d.Tag.Name != name || !d.Tag.InGroup(o.Group.Name) })
	slices.SortFunc(named, func(a, b providers.Disk) int { return strings.Compare(a.ID, b.ID) })
	return named
}

func (o *Observation) diskTag(name string) providers.DiskTag {
	return providers.NewDiskTag(o.Owner, string(o.ManagedNode.UID), o.Group.Name, name)
}

func (o *Observation) hasAttached(d providers.Disk) bool {
	return o.Machine != nil && slices.Contains(d.AttachedTo, o.Machine.ProviderID)
}

// Disk returns the cloud's disk for a name in the spec or in status. It is nil if there is none, or if there are several and none is known to be the node's.
func (o *Observation) Disk(name string) *providers.Disk {
	named, record := o.disksNamed(name), o.Status().Disk(name)
	is := func(d providers.Disk) bool { return len(named) == 1 || o.hasAttached(d) }
	switch {
	case record != nil && record.ID != "":
		is = func(d providers.Disk) bool { return d.ID == record.ID }
	case record != nil:
		is = func(d providers.Disk) bool { return d.Tag == o.diskTag(name) }
	}
	if i := slices.IndexFunc(named, is); i >= 0 {
		return &named[i]
	}
	return nil
}

// mayBeHidden reports whether a disk in one of the zones, or without any in whichever zone, may be missing from the cloud's list.
func (o *Observation) mayBeHidden(zones ...string) bool {
	return slices.ContainsFunc(o.Disks.Unreachable, func(zone string) bool { return len(zones) == 0 || slices.Contains(zones, zone) })
}

// recordDisks brings the records in line with what the cloud has.
func (o *Observation) recordDisks() {
	status := o.Status()
	if o.Group == nil {
		return
	}
	listed := spec.Disks(o.ManagedNode, o.Group.NodeGroup)
	if !o.Group.KeepsDisks() {
		status.Disks = o.builtFields().MachineDisks()
		return
	}
	if o.CloudProblem == nil {
		o.recoverDisks(listed)
		records := status.Disks
		for i := range records {
			o.recordDisk(&records[i])
		}
		status.Disks = slices.DeleteFunc(records, func(record v1alpha1.DiskStatus) bool {
			return record.Removing && record.ID == "" && !o.awaitsDisk(record)
		})
	}
	for _, d := range listed {
		if record := status.Disk(d.Name); record != nil {
			record.DeletionPolicy = d.DeletionPolicy
			if disk := o.Disk(d.Name); disk != nil && !disk.Busy {
				record.Removing = false
			}
		}
	}
	for i, record := range status.Disks {
		if o.Deleting() && !slices.ContainsFunc(listed, func(d spec.Disk) bool { return d.Name == record.Name }) {
			status.Disks[i].DeletionPolicy = PolicyOfUnlistedDisk(o.ManagedNode, record)
		}
	}
}

// PolicyOfUnlistedDisk retains a disk that the spec no longer lists, unless its loss has been approved.
// Its recorded policy may be outdated: the operator does not see an edit that the next one follows closely.
func PolicyOfUnlistedDisk(mn *v1alpha1.ManagedNode, record v1alpha1.DiskStatus) v1alpha1.DeletionPolicy {
	if record.Removing || record.Blank || mn.IsAutoscaled() {
		return record.DeletionPolicy
	}
	return v1alpha1.DeletionPolicyRetain
}

func (o *Observation) builtFields() spec.Fields {
	if record := o.MachineRecord(); record != nil && record.Origin != nil {
		return spec.ParseFields(record.Origin.Settings)
	}
	return nil
}

// recoverDisks records the disks of a machine whose object was restored without its status.
func (o *Observation) recoverDisks(listed []spec.Disk) {
	for _, disk := range o.Disks.Disks {
		if o.Status().Disk(disk.Tag.Name) != nil || !disk.Tag.InGroup(o.Group.Name) || !o.hasAttached(disk) {
			continue
		}
		record := v1alpha1.DiskStatus{Name: disk.Tag.Name, ID: disk.ID, Type: disk.Type, DeletionPolicy: v1alpha1.DeletionPolicyRetain}
		if i := slices.IndexFunc(listed, func(d spec.Disk) bool { return d.Name == record.Name }); i >= 0 {
			record.RequestedSizeInMb, record.Type = min(listed[i].SizeInMb, disk.SizeInMb), cmp.Or(disk.Type, listed[i].Type)
		}
		o.Status().Disks = append(o.Status().Disks, record)
	}
}

func (o *Observation) recordDisk(record *v1alpha1.DiskStatus) {
	disk := o.Disk(record.Name)
	if disk == nil {
		if record.Attached = false; (record.Blank || record.Removing) && !o.mayBeHidden(record.Zones...) {
			record.ID, record.Serial, record.SizeInMb, record.Zones = "", "", 0, nil
		}
		if o.Cloud.Failure != nil {
			record.RequestedAt = nil
		}
		return
	}
	record.ID, record.Serial, record.SizeInMb, record.Zones = disk.ID, cmp.Or(disk.Serial, record.Serial), disk.SizeInMb, disk.Zones
	record.Type, record.Attached, record.RequestedAt = cmp.Or(record.Type, disk.Type), o.hasAttached(*disk), nil
	if !record.Attached {
		return
	}
	record.Attaching, record.Blank = record.Attaching && disk.Busy, record.Blank && !o.started() && !o.joined()
	if o.joined() {
		record.Filesystem = cmp.Or(o.builtFields()[spec.DiskField(record.Name)+".filesystem"], record.Filesystem)
	}
}

// claimedDisks returns the records that give the node the disks of its spec.
func (o *Observation) claimedDisks() []v1alpha1.DiskStatus {
	status := v1alpha1.ManagedNodeStatus{Disks: slices.Clone(o.Status().Disks)}
	for _, d := range o.Resolved.Disks {
		if status.Disk(d.Name) == nil {
			record := v1alpha1.DiskStatus{Name: d.Name, Blank: true}
			if disk := o.Disk(d.Name); disk != nil {
				record = v1alpha1.DiskStatus{Name: d.Name, ID: disk.ID, Serial: disk.Serial, SizeInMb: disk.SizeInMb, Zones: disk.Zones, Type: cmp.Or(disk.Type, d.Type)}
			}
			status.Disks = append(status.Disks, record)
		}
		record := status.Disk(d.Name)
		record.RequestedSizeInMb, record.DeletionPolicy, record.Attaching = d.SizeInMb, d.DeletionPolicy, record.Attaching || !record.Attached
		if record.ID == "" && record.RequestedAt == nil {
			record.Type = cmp.Or(d.Type, o.Group.DiskType)
		}
	}
	return status.Disks
}

// newMachineDisks is claimedDisks for a machine that has yet to start.
func (o *Observation) newMachineDisks() []v1alpha1.DiskStatus {
	records := o.claimedDisks()
	for i := range records {
		if record := &records[i]; o.Resolved.Disk(record.Name) == nil {
			record.DeletionPolicy = PolicyOfUnlistedDisk(o.ManagedNode, *record)
			record.Removing = true
		}
	}
	return records
}

// RecordDiskClaim records the data disks of a machine that has yet to start.
func (o *Observation) RecordDiskClaim() *Observation {
	return o.With(func(o *Observation) {
		if o.Group.KeepsDisks() {
			o.Status().Disks = o.newMachineDisks()
		}
	})
}

// beginDiskChanges records what an update does to the disks. A replacement adds and grows disks once its new machine is due.
func (o *Observation) beginDiskChanges(action v1alpha1.UpdateAction, removed []string) {
	if action == v1alpha1.ActionResize && o.Group.KeepsDisks() {
		o.Status().Disks = o.claimedDisks()
		for _, record := range o.Status().Disks {
			if record.Blank {
				o.Operation().NewDisks = append(o.Operation().NewDisks, record.Name)
			}
		}
	}
	for _, name := range removed {
		o.Status().Disk(name).Removing = true
	}
}

// endDiskChanges withdraws what an update that has ended did not get to.
func (o *Observation) endDiskChanges() {
	status := o.Status()
	status.Disks = slices.DeleteFunc(status.Disks, func(record v1alpha1.DiskStatus) bool { return record.Blank && record.ID == "" && !o.awaitsDisk(record) })
	for i := range status.Disks {
		record := &status.Disks[i]
		record.Attaching, record.Removing, record.RequestedSizeInMb = false, false, min(record.RequestedSizeInMb, record.SizeInMb)
	}
}

// DiskProblem says why the node cannot have the disks of its spec, or is nil.
func (o *Observation) DiskProblem() *problem.Problem {
	if o.Resolved == nil || !o.Group.KeepsDisks() || o.CloudProblem != nil {
		return nil
	}
	for _, d := range o.Resolved.Disks {
		if p := o.problemOf(d); p != nil {
			return p
		}
	}
	return nil
}

func (o *Observation) problemOf(d spec.Disk) *problem.Problem {
	disk, record := o.Disk(d.Name), o.Status().Disk(d.Name)
	switch named := o.disksNamed(d.Name); {
	case disk != nil && len(disk.AttachedTo) > 0 && !disk.Busy && (len(disk.AttachedTo) > 1 || !o.hasAttached(*disk)):
		return problem.Of(providers.DiskInUse(*disk, disk.AttachedTo))
	case disk != nil && record == nil && disk.Type != "":
		return o.Group.CheckDiskType(d, disk.Type)
	case disk != nil:
		return nil
	case record != nil && record.ID != "":
		return o.diskMissing(*record)
	case record == nil && len(named) > 1:
		return problem.Stalledf(v1alpha1.ReasonAmbiguous,
			"The group has %d retained disks named %s for this node. Delete all but one with kubectl managednode disks", len(named), d.Name)
	case record == nil && o.Disks.Skipped && slices.ContainsFunc(o.Group.Status.RetainedDisks, func(r v1alpha1.RetainedDisk) bool { return r.Node == o.Owner.Name && r.Name == d.Name }):
		return problem.Transientf(v1alpha1.ReasonCloudUnavailable,
			"The retained disk %s cannot be found, and some storage cannot be read. Bring that back, or give the disk up with kubectl managednode disks delete", d.Name)
	case record == nil && o.mayBeHidden(o.knownZone()...):
		return problem.Transientf(v1alpha1.ReasonCloudUnavailable,
			"The disk %s may exist on storage that cannot be reached%s. Wait for it, or choose another spec.zone", d.Name, o.unreachableZones())
	}
	return nil
}

func (o *Observation) unreachableZones() string {
	if named := slices.DeleteFunc(slices.Clone(o.Disks.Unreachable), func(zone string) bool { return zone == "" }); len(named) > 0 {
		return ", in " + problem.Enumerate(named)
	}
	return ""
}

// knownZone returns the zone that the node is in or asks for, if there is one.
func (o *Observation) knownZone() []string {
	if zone := cmp.Or(o.Resolved.Zone, o.Status().Zone); zone != "" {
		return []string{zone}
	}
	return nil
}

func (o *Observation) diskMissing(record v1alpha1.DiskStatus) *problem.Problem {
	if o.mayBeHidden(record.Zones...) {
		return problem.Transientf(v1alpha1.ReasonCloudUnavailable, "The disk %s is on storage that cannot be reached%s", record.Name, o.unreachableZones())
	}
	return problem.Stalledf(v1alpha1.ReasonDiskMissing,
		"The disk %s (%s) cannot be found. Restore it. To go on with an empty disk, delete this ManagedNode and apply it again", record.Name, record.ID)
}

// diskZones returns the zones from which a machine reaches all of the node's disks, and one of those disks. That is nil if there are none.
func (o *Observation) diskZones(withBlank bool) (zones []string, first *spec.Disk) {
	for i, d := range o.Resolved.Disks {
		disk, record := o.Disk(d.Name), o.Status().Disk(d.Name)
		switch {
		case disk == nil, record != nil && record.Blank && !withBlank:
		case first == nil:
			zones, first = slices.Clone(disk.Zones), &o.Resolved.Disks[i]
		default:
			zones = slices.DeleteFunc(zones, func(zone string) bool { return !slices.Contains(disk.Zones, zone) })
		}
	}
	return zones, first
}

// zoneOfDisks returns the zone that a new machine must ask for, so that it reaches its disks.
func (o *Observation) zoneOfDisks(withBlank bool) (string, *problem.Problem) {
	asked := o.Resolved.Zone
	switch zones, disk := o.diskZones(withBlank); {
	case disk == nil, slices.Contains(zones, asked), asked == "" && len(zones) > 1:
		return asked, nil
	case len(zones) == 0:
		return asked, problem.Stalledf(v1alpha1.ReasonInvalidDisk,
			"No placement of NodeGroup %s reaches the disk %s together with the node's other disks. Give the group back the placement that they were created in", o.Group.Name, disk.Name)
	case asked == "":
		return zones[0], nil
	case zones[0] == "":
		return asked, problem.Stalledf(v1alpha1.ReasonInvalidDisk, "spec.zone: a machine in %s cannot reach the disk %s, and disks do not move. Remove the field", asked, disk.Name)
	default:
		return asked, problem.Stalledf(v1alpha1.ReasonInvalidDisk,
			"spec.zone: a machine in %s cannot reach the disk %s, and disks do not move. Remove the field%s", asked, disk.Name, problem.OrChoose(zones))
	}
}

// plannedDisks returns the disks for a CreateRequest.
func (o *Observation) plannedDisks() (disks []providers.PlannedDisk) {
	for _, d := range o.Resolved.Disks {
		disks = append(disks, providers.PlannedDisk{Name: d.Name, SizeInMb: d.SizeInMb, Type: d.Type, Existing: o.Disk(d.Name), Filesystem: d.Filesystem, MountPath: d.MountPath})
	}
	return disks
}

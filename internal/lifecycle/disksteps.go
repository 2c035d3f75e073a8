package lifecycle

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	// afterDiskCall and diskPoll are when to look at a disk again. No cloud announces a change to one.
	afterDiskCall = 300 * time.Millisecond
	diskPoll      = 2 * time.Second
	// diskAppearsWithin is how long a create call that left no trace may still yield a disk.
	diskAppearsWithin = time.Minute
)

func (o *Observation) awaitsDisk(record v1alpha1.DiskStatus) bool {
	return record.RequestedAt != nil && o.left(record.RequestedAt, diskAppearsWithin) > 0
}

func (o *Observation) diskWorkLeft() bool {
	return o.Capabilities().KeepsDisks() && slices.ContainsFunc(o.Status().Disks, func(record v1alpha1.DiskStatus) bool {
		return record.Removing || record.Attaching || record.SizeInMb < record.RequestedSizeInMb
	})
}

// diskStep is the next step for one disk. The zero value is none.
type diskStep struct {
	action Action
	disk   providers.Disk
	// doing begins the message, and is followed by the disk's name.
	doing   string
	problem *problem.Problem
}

// nextDiskStep returns the first step that any record calls for, or false.
func (o *Observation) nextDiskStep(phase v1alpha1.Phase, stepOf func(v1alpha1.DiskStatus, *providers.Disk) diskStep) (Decision, bool) {
	if o.Group == nil || !o.Group.KeepsDisks() || o.CloudProblem != nil {
		return Decision{}, false
	}
	for _, record := range o.Status().Disks {
		disk := o.Disk(record.Name)
		step := stepOf(record, disk)
		d := progress(phase, v1alpha1.ReasonPreparingDisks, "%s the disk %s", step.doing, record.Name)
		if disk != nil && disk.State != "" {
			d.Message += ", whose state in the cloud is " + disk.State
		}
		switch {
		case step.problem != nil:
			return waiting(phase, step.problem).Within(Recheck), true
		case step.action != NoAction:
			d.Disk = step.disk
			return d.do(step.action).Within(afterDiskCall), true
		case step.doing != "":
			return d.Within(diskPoll), true
		}
	}
	return Decision{}, false
}

// diskRemoval takes a disk from the node. An attached one must wait until the machine is off, or gone.
func (o *Observation) diskRemoval(record v1alpha1.DiskStatus, disk *providers.Disk) diskStep {
	destroys := record.DeletionPolicy == v1alpha1.DeletionPolicyDelete
	switch {
	case !record.Removing && (!o.Deleting() || !destroys || o.rebooting()):
		return diskStep{}
	case disk == nil && destroys && record.ID != "" && o.mayBeHidden(record.Zones...):
		return diskStep{problem: o.diskMissing(record)}
	case disk == nil && o.awaitsDisk(record), disk != nil && disk.Busy:
		return diskStep{doing: "Waiting for"}
	case disk == nil && !record.Removing:
		return diskStep{}
	case record.Attached && !o.powerIs(providers.Stopped):
		return diskStep{}
	case record.Attached:
		return diskStep{DetachDisk, *disk, "Detaching", nil}
	case disk == nil || !destroys:
		return diskStep{ReleaseDisk, providers.Disk{Tag: o.diskTag(record.Name)}, "Retaining", nil}
	}
	return diskStep{DeleteDisk, *disk, "Deleting", nil}
}

// diskProvision creates a disk, grows it, and attaches it if there is a machine.
func (o *Observation) diskProvision(record v1alpha1.DiskStatus, disk *providers.Disk) diskStep {
	grows := record.SizeInMb < record.RequestedSizeInMb
	switch {
	case record.Removing:
		return o.diskRemoval(record, disk)
	case !record.Attaching && !grows:
		return diskStep{}
	case disk == nil && record.ID != "":
		return diskStep{problem: o.diskMissing(record)}
	case disk == nil && o.awaitsDisk(record), disk != nil && disk.Busy:
		return diskStep{doing: "Waiting for"}
	case disk == nil:
		return diskStep{CreateDisk, providers.Disk{Tag: o.diskTag(record.Name)}, "Creating", nil}
	case o.uselessDisk(record, *disk) != nil:
		return diskStep{DiscardDisk, *o.uselessDisk(record, *disk), "Discarding an unused copy of", nil}
	case disk.Fault != nil:
		return diskStep{problem: problem.Stalledf(v1alpha1.ReasonCloudError, "The disk %s (%s) has failed: %v. Fix it in the cloud", record.Name, disk.ID, disk.Fault)}
	case grows:
		return diskStep{GrowDisk, *disk, "Growing", nil}
	case o.Machine == nil:
		return diskStep{}
	}
	return diskStep{AttachDisk, *disk, "Attaching", nil}
}

// uselessDisk returns a disk that was made for the record, that no guest has had, and that the node cannot use:
// one that has failed, is in a zone that the machine does not go to, or comes from a create call that was sent twice.
func (o *Observation) uselessDisk(record v1alpha1.DiskStatus, disk providers.Disk) *providers.Disk {
	if !record.Blank || len(disk.AttachedTo) > 0 {
		return nil
	}
	zone := o.Status().Zone
	if o.Machine == nil {
		choice, _ := o.Choose() // No step is taken for a new machine while that fails.
		zone = choice.Zone
	}
	if disk.Fault != nil || zone != "" && !slices.Contains(disk.Zones, zone) {
		return &disk
	}
	for _, other := range o.disksNamed(record.Name) {
		if other.Tag == disk.Tag && other.ID != disk.ID && !other.Busy && len(other.AttachedTo) == 0 {
			return &other
		}
	}
	return nil
}

// prepareDisks returns the next step toward the disks of a machine that has yet to start, or false.
func (o *Observation) prepareDisks() (Decision, bool) {
	const phase = v1alpha1.PhaseProvisioning
	switch {
	case !o.Group.KeepsDisks():
		return Decision{}, false
	case !equality.Semantic.DeepEqual(o.Status().Disks, o.newMachineDisks()):
		return progress(phase, v1alpha1.ReasonPreparingDisks, "Preparing the disks").do(ClaimDisks).Within(soon), true
	case o.Machine == nil && o.bootsAfterCreate():
		return o.nextDiskStep(phase, o.diskRemoval) // The cloud makes a disk where the machine is.
	}
	return o.nextDiskStep(phase, o.diskProvision)
}

// attachLate replaces d with the next step for the disks of a machine that started without them.
func attachLate(o *Observation, d Decision) Decision {
	if d.Action != NoAction || !o.powerIs(providers.Running) || o.Cloud.Busy {
		return d
	}
	step, due := o.nextDiskStep(d.Phase, o.diskProvision)
	switch {
	case !due:
		return d
	case d.Phase == v1alpha1.PhaseReady:
		step.Phase = o.unreadyPhase()
	}
	return step
}

// DiskRequest describes the disk that d creates.
func (o *Observation) DiskRequest(d Decision) providers.DiskRequest {
	record := o.Status().Disk(d.Disk.Tag.Name)
	req := providers.DiskRequest{Cluster: o.Owner.Cluster, Tag: d.Disk.Tag, SizeInMb: record.RequestedSizeInMb, Type: record.Type, Machine: o.Machine, Zone: o.Status().Zone, Flavor: o.Status().MachineType}
	if o.Machine == nil {
		choice, _ := o.Choose() // It has just succeeded.
		req.Zone, req.Flavor = choice.Zone, choice.Flavor
	}
	return req
}

// RecordDiskRequest records whether a call to create the disk may be under way.
func (o *Observation) RecordDiskRequest(name string, sent bool) *Observation {
	return o.With(func(o *Observation) {
		record := o.Status().Disk(name)
		if record.RequestedAt = nil; sent {
			o.stamp(&record.RequestedAt)
		}
	})
}

// RecordAttach precedes an attach call, after which a running guest may write to the disk.
func (o *Observation) RecordAttach(name string) *Observation {
	return o.With(func(o *Observation) {
		record := o.Status().Disk(name)
		record.Blank = record.Blank && !o.started()
	})
}

// RecordDiskRelease forgets a disk, which is a retained one from then on.
func (o *Observation) RecordDiskRelease(name string) *Observation {
	return o.With(func(o *Observation) {
		o.Status().Disks = slices.DeleteFunc(o.Status().Disks, func(record v1alpha1.DiskStatus) bool { return record.Name == name })
	})
}

// RecordDiskError fails the operation, if there is one on a running machine and the error will not pass. It reports whether it has.
func (o *Observation) RecordDiskError(err error) (*Observation, bool) {
	if providers.KindOf(err) == "" || !o.rebooting() {
		return o, false
	}
	return o.RecordResize(err)
}

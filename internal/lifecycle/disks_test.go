package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// actOnDisk carries out a disk action at once, and fails on one that no cloud may be asked for.
func (s *scene) actOnDisk(o *Observation, d Decision) *Observation {
	name, i := d.Disk.Tag.Name, slices.IndexFunc(s.disks.Disks, func(disk providers.Disk) bool { return disk.ID == d.Disk.ID })
	switch d.Action {
	case CreateDisk:
		req := o.DiskRequest(d)
		s.addDisk(providers.Disk{Tag: req.Tag, SizeInMb: req.SizeInMb, Type: req.Type, Zones: []string{req.Zone}})
		return o.RecordDiskRequest(name, true)
	case GrowDisk:
		s.disks.Disks[i].SizeInMb = o.Status().Disk(name).RequestedSizeInMb
	case AttachDisk:
		s.Expect(d.Disk.AttachedTo).To(BeEmpty())
		s.disks.Disks[i].AttachedTo = []string{o.Machine.ProviderID}
		return o.RecordAttach(name)
	case DetachDisk:
		s.Expect(o.Machine.Power).To(Equal(providers.Stopped))
		s.disks.Disks[i].AttachedTo = nil
	case DeleteDisk, DiscardDisk:
		s.Expect(d.Disk.AttachedTo).To(BeEmpty())
		s.disks.Disks = slices.Delete(s.disks.Disks, i, i+1)
	case ReleaseDisk:
		return o.RecordDiskRelease(name)
	}
	return o
}

func (s *scene) addDisk(disk providers.Disk) {
	s.disksMade++
	disk.ID = fmt.Sprint("disk-", s.disksMade)
	s.disks.Disks = append(s.disks.Disks, disk)
}

func (s *scene) detachAll() {
	for i := range s.disks.Disks {
		s.disks.Disks[i].AttachedTo = nil
	}
}

// disks replaces the node's list.
func disks(items string) step {
	return then(func(s *scene) { s.mn.Spec.Disks = nil }, nodeSpec("disks: ["+items+"]"))
}

// retainedIn leaves a disk named data, of an earlier node of this name.
func retainedIn(group string, zones ...string) step {
	return func(s *scene) {
		s.addDisk(providers.Disk{Tag: providers.NewDiskTag(providers.Owner{Cluster: "c", Name: "a"}, "earlier", group, "data"), SizeInMb: 1024, Zones: zones})
	}
}

func theDisk(change func(*providers.Disk)) step { return func(s *scene) { change(&s.disks.Disks[0]) } }

func cloudHasDisks(ids ...string) step {
	return func(s *scene) {
		var has []string
		for _, d := range s.disks.Disks {
			has = append(has, d.ID)
		}
		s.Expect(has).To(Equal(ids))
	}
}

func disksVanish(s *scene) { s.disks.Disks = nil }

func storageDown(s *scene) { s.disks = providers.DiskList{Unreachable: []string{""}} }

var (
	rawDisk     = disks("{name: data, size: 1Gi}")
	mountedDisk = disks("{name: data, size: 1Gi, filesystem: xfs, mountPath: /data}")
	scratchDisk = disks("{name: data, size: 1Gi, deletionPolicy: Delete}")

	// getsMachine is for a node that has disks in its spec.
	getsMachine   = then(executes(ClaimDisks), created)
	readyWithDisk = then(getsMachine, executes(CreateDisk, AttachDisk, BootMachine, NoAction), joins, executes(NoAction))
	elsewhere     = theDisk(func(d *providers.Disk) { d.AttachedTo = []string{"x://other"} })
)

func TestDisksOfANewMachine(t *testing.T) {
	var (
		unanswered = then(rawDisk, getsMachine, executes(CreateDisk), disksVanish)
		zones      = func(s *scene) { s.kind.Zones = []string{"east", "west"} }
		beforehand = then(withFlavors, rawDisk, executes(ClaimDisks, CreateDisk))
	)
	run(t, []row{
		{"the disks are claimed first", rawDisk, want{action: ClaimDisks}},
		{"they are attached before the first boot", then(rawDisk, readyWithDisk, status("Disks", ConsistOf(And(HaveField("ID", "disk-1"), HaveField("Attached", true), HaveField("Blank", false))))),
			want{state: StateReady, update: "True MatchesSpec"}},
		{"boot data that goes with the create call needs the disk first", then(beforehand, requested, appears(providers.Running)), want{action: AttachDisk}},
		{"and the Node is not Ready without it", then(beforehand, requested, appears(providers.Running), registers, executes(SyncNode)), want{action: AttachDisk, reason: v1alpha1.ReasonPreparingDisks}},
		{"a new disk is given up with its sold-out zone", then(beforehand, func(s *scene) {
			s.group.Status.Offerings = []v1alpha1.Offering{{Name: "small", VCPUs: 2, MemorySizeInMb: 4096, Zones: []string{"y"}}}
		}, executes(DiscardDisk, CreateDisk)), want{action: CreateMachine}},

		{"a create call without a trace is not repeated at once", unanswered, want{reason: v1alpha1.ReasonPreparingDisks, says: "Waiting for the disk data"}},
		{"but after a while", then(unanswered, after(diskAppearsWithin)), want{action: CreateDisk}},
		{"if both yield a disk, one goes", then(unanswered, after(diskAppearsWithin), executes(CreateDisk), func(s *scene) { s.addDisk(s.disks.Disks[0]) },
			executes(DiscardDisk), cloudHasDisks("disk-2")), want{action: AttachDisk}},
		{"the wait for a busy disk names its state", then(rawDisk, getsMachine, executes(CreateDisk), theDisk(func(d *providers.Disk) { d.Busy, d.State = true, "maintenance" })),
			want{reason: v1alpha1.ReasonPreparingDisks, says: "Waiting for the disk data, whose state in the cloud is maintenance"}},
		{"a new disk that fails is made again", then(rawDisk, getsMachine, executes(CreateDisk), theDisk(func(d *providers.Disk) { d.Fault = errors.New("broken") }), executes(DiscardDisk)), want{action: CreateDisk}},

		{"a retained disk comes back", then(retainedIn("lab", ""), rawDisk, getsMachine, executes(AttachDisk), cloudHasDisks("disk-1")), want{action: BootMachine}},
		{"and grows first", then(retainedIn("lab", ""), disks("{name: data, size: 2Gi}"), getsMachine, executes(GrowDisk)), want{action: AttachDisk}},
		{"it is never discarded", then(retainedIn("lab", ""), rawDisk, getsMachine, theDisk(func(d *providers.Disk) { d.Fault = errors.New("broken") })), want{stalled: true, says: "has failed: broken"}},
		{"another group's does not", then(retainedIn("other", ""), rawDisk, getsMachine), want{action: CreateDisk}},
		{"of two, none is picked", then(retainedIn("lab", ""), retainedIn("lab", ""), rawDisk), want{stalled: true, reason: v1alpha1.ReasonAmbiguous}},
		{"one that another machine has is not taken", then(retainedIn("lab", ""), elsewhere, rawDisk), want{reason: v1alpha1.ReasonDiskInUse, says: "x://other"}},
		{"the machine goes to its disk's zone", then(zones, retainedIn("lab", "west"), rawDisk, getsMachine, status("Zone", Equal("west"))), want{action: AttachDisk}},
		{"and to no other", then(zones, retainedIn("lab", "west"), rawDisk, nodeSpec("zone: east")), want{stalled: true, reason: v1alpha1.ReasonInvalidDisk, says: "spec.zone"}},
		{"no empty disk stands in for one that may be hidden", then(storageDown, rawDisk), want{reason: v1alpha1.ReasonCloudUnavailable}},
		{"nor for one that the group has seen on storage that is now skipped", then(func(s *scene) {
			s.disks.Skipped, s.group.Status.RetainedDisks = true, []v1alpha1.RetainedDisk{{Node: "a", Name: "data"}}
		}, rawDisk), want{says: "The retained disk data cannot be found"}},
		{"a retained machine does not take its disks to another group", then(rawDisk, readyWithDisk, restored, disks(""), func(s *scene) { s.group.Name = "other" }), want{stalled: true, says: "of another NodeGroup"}},
		{"a restored object finds its disks", then(rawDisk, readyWithDisk, restored, executes(BindMachine, NoAction), status("Disks", ConsistOf(HaveField("ID", "disk-1")))), want{update: "True MatchesSpec"}},
	})
}

func TestDisksInAnUpdate(t *testing.T) {
	var (
		running   = then(rawDisk, readyWithDisk)
		comesBack = then(executes(MarkOff, PowerOnMachine, MarkResumed), reboots, executes(EndOperation, SyncNode))
	)
	run(t, []row{
		{"a disk is added without a drain", then(ready, inPlace, rawDisk, begins, executes(CreateDisk, AttachDisk), agentWorks, executes(SyncNode)), want{update: "True MatchesSpec"}},
		{"not without approval", then(ready, rawDisk), want{update: "disks[data]: unset -> 1Gi"}},
		{"a new one is formatted without being read to its end", then(ready, inPlace, disks("{name: data, size: 1Gi, filesystem: xfs, mountPath: /data}"), begins, executes(CreateDisk, AttachDisk, StartTask),
			func(s *scene) {
				s.Expect(s.task.Steps[0].Shell).To(ContainSubstring("mount_disk 'data' 'xfs' '/data' blank"))
			}), want{}},
		{"a mount is taken out of the guest after the drain, and before the shutdown", then(running, inPlace, disks("{name: data, size: 1Gi, filesystem: xfs, mountPath: /data}"), begins, executes(StartTask),
			func(s *scene) {
				s.Expect(s.task.Steps[0].Shell).To(ContainSubstring("mount_disk 'data' 'xfs' '/data'\n"))
			}, succeeds, executes(EndOperation, SyncNode),
			disks(""), begins, executes(CordonNode, StartTask, NoAction), succeeds, executes(ShutDownMachine), powerIs(providers.Stopped), executes(DetachDisk, ReleaseDisk), comesBack), want{update: "True MatchesSpec"}},
		{"it grows", then(running, inPlace, disks("{name: data, size: 2Gi}"), begins, executes(GrowDisk), agentWorks, status("Disks", ConsistOf(HaveField("SizeInMb", int64(2048))))), want{update: "True MatchesSpec"}},
		{"it never shrinks", then(running, byPolicy, disks("{name: data, size: 512Mi}")), want{update: "InvalidDisk: spec.disks[0].size"}},
		{"another unit is no change", then(running, disks("{name: data, size: 1024Mi}")), want{update: "True MatchesSpec"}},
		{"a file system stays what it is", then(mountedDisk, readyWithDisk, byPolicy, disks("{name: data, size: 1Gi, filesystem: ext4, mountPath: /data}")), want{update: "InvalidDisk: spec.disks[0].filesystem"}},
		{"a disk that was detached by hand is attached again", then(running, inPlace, (*scene).detachAll, begins), want{action: AttachDisk}},
		{"a disk that is gone is not made anew", then(running, byPolicy, disksVanish), want{update: "DiskMissing"}},

		{"a removed disk is detached while the machine is off, and retained",
			then(running, inPlace, disks(""), begins, stops, executes(DetachDisk, ReleaseDisk), comesBack, cloudHasDisks("disk-1"), status("Disks", BeEmpty())), want{update: "True MatchesSpec"}},
		{"listing it again in time keeps it", then(running, inPlace, disks(""), begins, executes(CordonNode), rawDisk, executes(CancelOperation)), want{update: "True MatchesSpec"}},
		{"no policy destroys one", then(scratchDisk, readyWithDisk, byPolicy, disks("")), want{update: "It destroys these disks: data (1Gi)"}},
		{"an approval does", then(scratchDisk, readyWithDisk, disks(""), approve, begins, stops, executes(DetachDisk, DeleteDisk), comesBack, cloudHasDisks()), want{update: "True MatchesSpec"}},

		{"a replacement gets the disk once the old machine is gone",
			then(running, byPolicy, newDomain, begins, retired, getsMachine, executes(AttachDisk), cloudHasDisks("disk-1")), want{action: BootMachine}},
		{"whatever its deletionPolicy", then(scratchDisk, readyWithDisk, byPolicy, newDomain, begins, retired, getsMachine, cloudHasDisks("disk-1")), want{action: AttachDisk}},
		{"a disk that is removed during a replacement is retained", then(scratchDisk, readyWithDisk, byPolicy, newDomain, begins, retired, disks(""), executes(ClaimDisks, ReleaseDisk), cloudHasDisks("disk-1")), want{action: CreateMachine}},
		{"a move away from the disk is refused", then(func(s *scene) { s.kind.Zones = []string{"east"} }, running, byPolicy, nodeSpec("zone: east")), want{phase: v1alpha1.PhaseReady, update: "InvalidDisk: The action Replace is due. spec.zone"}},
		{"so is a replacement while the disk is missing", then(running, byPolicy, newDomain, disksVanish), want{phase: v1alpha1.PhaseReady, update: "DiskMissing"}},
	})
}

func TestDisksOfADeletedNode(t *testing.T) {
	var (
		destroyed  = then(deleted, stops, executes(DestroyMachine))
		autoscaled = func(s *scene) {
			s.mn.OwnerReferences = []metav1.OwnerReference{{Kind: "NodeClaim", Controller: new(true)}}
		}
	)
	run(t, []row{
		{"a disk is retained", then(rawDisk, readyWithDisk, destroyed), want{action: CleanUp}},
		{"or deleted, after the machine", then(scratchDisk, readyWithDisk, destroyed, executes(DeleteDisk), cloudHasDisks()), want{action: CleanUp}},
		{"an edit after the delete saves it", then(scratchDisk, readyWithDisk, destroyed, rawDisk), want{action: CleanUp}},
		{"even beside a mistake", then(scratchDisk, readyWithDisk, destroyed, rawDisk, nodeSpec("machineType: unknown")), want{action: CleanUp}},
		{"one that is no longer listed is retained", then(scratchDisk, readyWithDisk, disks(""), destroyed), want{action: CleanUp}},
		{"an autoscaled node deletes its disks", then(autoscaled, rawDisk, readyWithDisk, destroyed), want{action: DeleteDisk}},
		{"a retained machine keeps them", then(scratchDisk, readyWithDisk, nodeSpec("deletionPolicy: Retain"), deleted), want{action: Release}},
		{"a disk that cannot be reached is waited for", then(scratchDisk, readyWithDisk, destroyed, storageDown), want{reason: v1alpha1.ReasonCloudUnavailable}},
		{"so is one that may be yet to come", then(scratchDisk, getsMachine, executes(CreateDisk), disksVanish, deleted, executes(DestroyMachine, NoAction), after(time.Minute)), want{action: CleanUp}},
		{"and the cloud, if there is only a disk", then(withFlavors, scratchDisk, executes(ClaimDisks, CreateDisk), deleted, unreachable), want{state: StateCloudUnreachable}},
	})
}

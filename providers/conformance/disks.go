package conformance

import (
	"slices"

	"github.com/google/uuid"
	. "github.com/onsi/gomega" //nolint:revive // This is test code.

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// diskSize is in MiB. Every cloud offers it.
const diskSize = 20480

func (d *driver) manager() providers.DiskManager {
	manager, ok := d.cloud.(providers.DiskManager)
	d.Expect(ok).To(BeTrue())
	return manager
}

func (d *driver) disks(query providers.DiskQuery) []providers.Disk {
	var list providers.DiskList
	d.must(func() (err error) { list, err = d.manager().Disks(d.ctx, query); return err })
	d.Expect(list.Unreachable).To(BeEmpty())
	return list.Disks
}

// awaitDisk returns the disk with a tag, once it is at rest and as wanted. It restarts the provider, which must need no memory of the disk.
func (d *driver) awaitDisk(tag providers.DiskTag, wanted OmegaMatcher) (found providers.Disk) {
	d.Eventually(func() []providers.Disk {
		all := d.disks(providers.DiskQuery{Owner: providers.Owner{Cluster: d.cluster, Name: tag.Node}})
		all = slices.DeleteFunc(all, func(disk providers.Disk) bool { return disk.Tag != tag })
		if len(all) > 0 {
			found = all[0]
		}
		return all
	}, d.Timeout, d.Timeout/200).Should(ConsistOf(And(HaveField("Busy", false), HaveField("Fault", Not(HaveOccurred())), wanted)))
	d.restart()
	return found
}

func unattached() OmegaMatcher { return HaveField("AttachedTo", BeEmpty()) }

func attachedTo(m *providers.Machine) OmegaMatcher {
	return HaveField("AttachedTo", ConsistOf(m.ProviderID))
}

// createDisk makes a disk for req's machine, which is nil if it has yet to be created.
func (d *driver) createDisk(req providers.CreateRequest, m *providers.Machine, name string) providers.Disk {
	request := providers.DiskRequest{
		Cluster: req.Owner.Cluster, Tag: providers.NewDiskTag(req.Owner, uuid.NewString(), "conformance", name), SizeInMb: diskSize, Machine: m, Zone: req.Zone, Flavor: req.Flavor,
	}
	if m != nil {
		request.Zone = m.Zone
	}
	d.must(func() error { return d.manager().CreateDisk(d.ctx, request) })
	return d.awaitDisk(request.Tag, And(unattached(), HaveField("ID", Not(BeEmpty())),
		HaveField("SizeInMb", BeNumerically(">=", diskSize)), HaveField("Zones", ContainElement(request.Zone))))
}

func (d *driver) attach(owner providers.Owner, disk providers.Disk) providers.Disk {
	m := d.machine(owner)
	d.must(func() error { return d.manager().AttachDisk(d.ctx, m, disk) })
	return d.awaitDisk(disk.Tag, And(attachedTo(m), HaveField("ID", disk.ID), HaveField("Serial", MatchRegexp(`^[-A-Za-z0-9_]{16,}$`))))
}

// launchWithDisk takes the steps in the controller's order. It makes the disk unless it is given one.
func (d *driver) launchWithDisk(req providers.CreateRequest, disk *providers.Disk) (*providers.Machine, providers.Disk) {
	if disk == nil && d.description.Boot != providers.BootAfterCreate {
		disk = new(d.createDisk(req, nil, "data"))
		d.Expect(disk.Serial).NotTo(BeEmpty(), "the boot data needs the serial")
	}
	req.Disks = []providers.PlannedDisk{{Name: "data", SizeInMb: diskSize, Existing: disk}}
	d.Expect(d.send(req)).To(Succeed())
	if disk == nil {
		disk = new(d.createDisk(req, d.machine(req.Owner), "data"))
	}
	attached := d.attach(req.Owner, *disk)
	req.Disks[0].Existing = &attached
	return d.start(req), attached
}

func (d *driver) deleteDisks(cluster string) {
	d.Eventually(func() []providers.Disk {
		left := d.disks(providers.DiskQuery{Owner: providers.Owner{Cluster: cluster}})
		for _, disk := range left {
			if !disk.Busy {
				d.must(func() error { return d.manager().DeleteDisk(d.ctx, disk) })
			}
		}
		return left
	}, d.Timeout, d.Timeout/200).Should(BeEmpty())
}

// withoutDiskManager is all that a cloud does whose data disks go with their machine.
func withoutDiskManager(d *driver) {
	req := d.request("a")
	req.Disks = []providers.PlannedDisk{{Name: "data", SizeInMb: diskSize, Filesystem: "ext4", MountPath: "/data"}}
	d.Expect(d.launch(req).Disks[1:]).To(ContainElement(HaveField("SizeInMb", int64(diskSize))), "a Replace must list what it destroys")
	d.destroy(req.Owner)
}

func keepsDisks(d *driver) {
	if !d.description.KeepsDisks() {
		withoutDiskManager(d)
		return
	}
	req := d.request("a")
	first, disk := d.launchWithDisk(req, nil)
	d.Expect(first.Disks).To(Equal([]v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(first.Size.DiskSizeInMb)}}), "a data disk is not destroyed with its machine")
	d.Expect(d.retry(func() error { return d.manager().DeleteDisk(d.ctx, disk) })).To(HaveField("Reason", v1alpha1.ReasonDiskInUse))

	next := d.request("a")
	next.Zone, next.DryRun = first.Zone, true
	next.Disks = []providers.PlannedDisk{{Name: "data", SizeInMb: diskSize, Existing: &disk}}
	d.must(func() error { _, err := d.cloud.Create(d.ctx, next, nil); return err })

	d.destroy(req.Owner)
	kept := d.awaitDisk(disk.Tag, And(unattached(), HaveField("ID", disk.ID), HaveField("SizeInMb", disk.SizeInMb)))
	d.must(func() error { return d.manager().GrowDisk(d.ctx, nil, kept, 2*diskSize) })
	kept = d.awaitDisk(disk.Tag, HaveField("SizeInMb", BeNumerically(">=", 2*diskSize)))

	next.DryRun = false
	d.launchWithDisk(next, &kept)
	d.destroy(next.Owner)
	d.deleteDisks(d.cluster)
}

func changesDisks(d *driver) {
	req := d.request("a")
	m, first := d.launchWithDisk(req, nil)
	added := d.attach(req.Owner, d.createDisk(req, m, "added"))
	d.Expect(added.Serial).NotTo(ContainSubstring(first.Serial))
	d.Expect(first.Serial).NotTo(ContainSubstring(added.Serial))
	d.Expect(d.attach(req.Owner, added)).To(Equal(added), "a repeated call changed something")

	d.must(func() error { return d.manager().GrowDisk(d.ctx, d.machine(req.Owner), added, 2*diskSize) })
	grown := d.awaitDisk(added.Tag, And(attachedTo(m), HaveField("SizeInMb", BeNumerically(">=", 2*diskSize))))
	// The caller may have read the disk before it grew.
	_ = d.retry(func() error { return d.manager().GrowDisk(d.ctx, d.machine(req.Owner), added, diskSize+10240) })
	d.awaitDisk(added.Tag, HaveField("SizeInMb", grown.SizeInMb))
	d.Expect(d.machine(req.Owner)).To(And(HaveField("Power", providers.Running), HaveField("Size", m.Size)))

	if power, ok := d.cloud.(providers.PowerManager); ok {
		d.must(func() error { return power.SetPower(d.ctx, d.machine(req.Owner), providers.PowerOff) })
		for m = d.machine(req.Owner); m.Power != providers.Stopped; m = d.machine(req.Owner) {
			d.awaitNotify()
		}
		d.must(func() error { return d.manager().DetachDisk(d.ctx, m, grown) })
		d.awaitDisk(added.Tag, And(unattached(), HaveField("SizeInMb", grown.SizeInMb)))
		d.awaitDisk(first.Tag, attachedTo(m))
	}
	d.destroy(req.Owner)
	d.deleteDisks(d.cluster)
}

func keepsDisksApart(d *driver) {
	a, b := d.request("a"), d.request("b")
	first, disk := d.launchWithDisk(a, nil)
	b.Zone = first.Zone
	second := d.launch(b)
	d.Expect(d.disks(providers.DiskQuery{Owner: b.Owner})).To(BeEmpty())
	d.Expect(d.disks(providers.DiskQuery{Owner: providers.Owner{Cluster: "another-" + d.cluster, Name: a.Owner.Name}})).To(BeEmpty())
	d.Expect(d.disks(providers.DiskQuery{Owner: providers.Owner{Cluster: d.cluster}})).To(ConsistOf(disk))
	d.Expect(d.disks(providers.DiskQuery{Owner: a.Owner, IDs: []string{disk.ID}})).To(ConsistOf(disk))

	// The provider must look for itself, since the caller's reading may be old.
	stale := disk
	stale.AttachedTo = nil
	d.Expect(d.retry(func() error { return d.manager().AttachDisk(d.ctx, second, stale) })).To(HaveField("Reason", v1alpha1.ReasonDiskInUse))
	d.Expect(d.retry(func() error { return d.manager().DeleteDisk(d.ctx, stale) })).To(HaveField("Reason", v1alpha1.ReasonDiskInUse))
	d.awaitDisk(disk.Tag, attachedTo(first))
	d.destroy(a.Owner)
	d.destroy(b.Owner)
	d.deleteDisks(d.cluster)
}

func spreadsItself(d *driver) {
	a, b := d.request("a"), d.request("b")
	a.Spread = &v1alpha1.Spread{Group: "apart"}
	b.Spread = a.Spread
	d.Expect(d.send(a)).To(Succeed())
	d.Expect(d.send(b)).To(Succeed())
	hosts := []string{d.start(a).Host, d.start(b).Host}
	d.Expect(hosts).To(HaveEach(Not(BeEmpty())))
	d.Expect(hosts[0]).NotTo(Equal(hosts[1]))
	d.destroy(a.Owner)
	d.destroy(b.Owner)
}

func choosesHosts(d *driver) {
	if d.description.SpreadsItself {
		spreadsItself(d)
		return
	}
	spreader, ok := d.cloud.(providers.Spreader)
	d.Expect(ok).To(BeTrue())
	req := d.request("a")
	var hosts []string
	d.must(func() (err error) { hosts, err = spreader.Hosts(d.ctx, req); return err })
	d.Expect(hosts).To(HaveEach(Not(BeEmpty())))
	req.Host = hosts[len(hosts)-1]
	d.Expect(d.launch(req).Host).To(Equal(req.Host))
	d.destroy(req.Owner)
}

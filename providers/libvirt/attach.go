package libvirt

import (
	"cmp"
	"context"
	"slices"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/providers"
)

// Data disks are on a SCSI controller, which takes any number of them while the machine runs. Each virtio disk would need a free PCI port.
const scsiModel = "virtio-scsi"

func scsiController(index uint) libvirtxml.DomainController {
	return libvirtxml.DomainController{Type: "scsi", Model: scsiModel, Index: &index}
}

// AttachDisk changes the running domain and its definition together.
func (c *cloud) AttachDisk(ctx context.Context, m *providers.Machine, disk providers.Disk) error {
	if _, err := c.reread(ctx, m, disk); err != nil {
		return err
	}
	return c.act(ctx, m.Owner, m.SystemUUID, "attach the disk "+disk.Tag.Name, func(conn *connection, d domain) error {
		v, err := conn.dataVolume(disk.ID)
		if err != nil || slices.Contains(v.users, m.ProviderID) {
			return err
		}
		definition, err := conn.definition(d.ref, 0)
		if err != nil {
			return err
		}
		flags := golibvirt.DomainDeviceModifyConfig
		if d.active {
			flags |= golibvirt.DomainDeviceModifyLive
		}
		attach := func(device libvirtxml.Document) error {
			text, err := device.Marshal()
			return cmp.Or(err, conn.DomainAttachDeviceFlags(d.ref, text, uint32(flags)))
		}
		controller, exists := controllerOf(definition.Devices)
		if !exists {
			if err := attach(&controller); err != nil {
				return err
			}
		}
		return attach(dataDiskXML(definition.Devices, *controller.Index, v.ref))
	})
}

// controllerOf returns the controller for data disks. An adopted domain may not have it yet.
func controllerOf(devices *libvirtxml.DomainDeviceList) (_ libvirtxml.DomainController, exists bool) {
	var next uint
	for _, c := range devices.Controllers {
		if c.Type == "scsi" && c.Model == scsiModel {
			return c, true
		} else if c.Type == "scsi" {
			next = max(next, *c.Index+1)
		}
	}
	return scsiController(next), false
}

func dataDiskXML(devices *libvirtxml.DomainDeviceList, controller uint, volume golibvirt.StorageVol) *libvirtxml.DomainDisk {
	name := func(n uint) string {
		if n < 26 {
			return "sd" + string(rune('a'+n))
		}
		return "sd" + string(rune('a'+n/26-1)) + string(rune('a'+n%26))
	}
	var unit uint
	for slices.ContainsFunc(devices.Disks, func(d libvirtxml.DomainDisk) bool {
		drive := cmp.Or(d.Address, &libvirtxml.DomainAddress{}).Drive
		return d.Target.Dev == name(unit) || d.Target.Bus == "scsi" && drive != nil && *drive.Controller == controller && *drive.Unit == unit
	}) {
		unit++
	}
	return &libvirtxml.DomainDisk{
		Device: "disk", Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "qcow2", Discard: "unmap"}, Serial: serialOf(volume.Name),
		// The key of a volume in a pool of files is its path.
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: volume.Key}},
		Target: &libvirtxml.DomainDiskTarget{Dev: name(unit), Bus: "scsi"}, Address: &libvirtxml.DomainAddress{Drive: &libvirtxml.DomainAddressDrive{Controller: &controller, Unit: &unit}},
	}
}

// DetachDisk refuses a machine that runs.
func (c *cloud) DetachDisk(ctx context.Context, m *providers.Machine, disk providers.Disk) error {
	return c.act(ctx, m.Owner, m.SystemUUID, "detach the disk "+disk.Tag.Name, func(conn *connection, d domain) error {
		definition, err := conn.definition(d.ref, 0)
		device := diskUsing(definition, disk.ID)
		switch {
		case err != nil || device == nil:
			return err
		case d.active:
			return providers.Errorf(providers.Failed, "the machine runs, so the disk %s is not detached", disk.Tag.Name)
		}
		text, err := device.Marshal()
		return cmp.Or(err, conn.DomainDetachDeviceFlags(d.ref, text, uint32(golibvirt.DomainDeviceModifyConfig)))
	})
}

package libvirt

import (
	"cmp"
	"context"
	"strings"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// diskCopy is the state of the copy of a base volume.
type diskCopy struct {
	running bool
	// failure has not been reported yet.
	failure error
}

func (h *host) reportCopy(owner providers.Owner, seen *providers.Observation) {
	if state := h.copies.Get(owner); state.running {
		seen.Busy = true
	} else if state.failure != nil {
		seen.Failure = state.failure
		h.copies.Forget(owner)
	}
}

// startCopy makes the root disk in the background, which can take minutes. A full copy keeps working if someone replaces the base volume.
func (h *host) startCopy(c *connection, d domain) {
	owner, running := d.tag.owner(), false
	if h.copies.Update(owner, func(state *diskCopy) { running, state.running = state.running, true }); running {
		return
	}
	go func() {
		h.copySlots <- struct{}{}
		err := h.classify("copy the base volume", c.copyBase(d))
		<-h.copySlots
		h.copies.Update(owner, func(state *diskCopy) { *state = diskCopy{failure: err} })
		h.notify(owner)
	}()
}

func (c *connection) copyBase(d domain) (err error) {
	// While this copy waited, another may have made the disk.
	if d.tag, err = c.readTag(d.ref); d.tag.Base == "" {
		return err
	}
	// An earlier copy may have been cut short. Only a refresh shows one that libvirtd lost in a restart.
	_ = c.StoragePoolRefresh(d.pool, 0)
	if err := c.deleteVolumes(d); err != nil {
		return err
	}
	base, err := c.StorageVolLookupByName(d.pool, d.tag.Base)
	if err != nil {
		return err
	}
	if _, err := c.StorageVolCreateXMLFrom(d.pool, volumeXML(d.tag.Root, "qcow2", 0), base, 0); err != nil {
		return err
	}
	d.tag.Base = ""
	return c.writeTag(d.ref, d.tag)
}

func volumeXML(name, format string, size uint64) string {
	text, _ := (&libvirtxml.StorageVolume{ // These fields always marshal.
		Name: name, Capacity: &libvirtxml.StorageVolumeSize{Value: size},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: format}, Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"}},
	}).Marshal()
	return text
}

// ensureVolume creates a raw volume of the machine, unless it exists.
func (c *connection) ensureVolume(d domain, name string, size uint64) (golibvirt.StorageVol, error) {
	volume, err := c.StorageVolLookupByName(d.pool, name)
	if is(err, golibvirt.ErrNoStorageVol) {
		return c.StorageVolCreateXML(d.pool, volumeXML(name, "raw", size), 0)
	}
	return volume, err
}

func (c *connection) deleteVolumes(d domain) error {
	volumes, _, err := c.StoragePoolListAllVolumes(d.pool, 1, 0)
	for _, volume := range volumes {
		if d.tag.owns(volume.Name) {
			if err := c.StorageVolDelete(volume, 0); err != nil && !is(err, golibvirt.ErrNoStorageVol) {
				return err
			}
		}
	}
	return err
}

// growDisk compares the sizes first, because libvirt would shrink a disk without complaint.
func (c *connection) growDisk(d domain, size v1alpha1.Size) error {
	bytes := uint64(size.DiskSizeInMb) * mebibyte
	switch {
	case len(d.machine.Disks) == 0:
		return providers.Errorf(providers.Failed, "the volume %s cannot be read", d.tag.Root)
	case size.DiskSizeInMb <= d.machine.Size.DiskSizeInMb:
		return nil
	case d.active:
		return c.DomainBlockResize(d.ref, d.tag.Device, bytes, golibvirt.DomainBlockResizeBytes)
	}
	volume, err := c.StorageVolLookupByName(d.pool, d.tag.Root)
	if err != nil {
		return err
	}
	return c.StorageVolResize(volume, bytes, 0)
}

// Delete stops the domain, deletes its own volumes, and only then undefines it.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.act(ctx, m.Owner, m.SystemUUID, "delete the machine", func(conn *connection, d domain) error {
		// A volume that has been detached may be another domain's disk by now.
		definition, err := conn.DomainGetXMLDesc(d.ref, 0)
		if attached := strings.Contains(definition, "/"+d.tag.Root+"'") || strings.Contains(definition, "'"+d.tag.Root+"'"); !attached || d.tag.owns(c.spec.BaseVolume) {
			return cmp.Or[error](err, providers.Errorf(providers.Invalid,
				"the volume %s is detached from the domain, or is the group's baseVolume, so nothing is deleted. Undo that, or set deletionPolicy: Retain", d.tag.Root))
		}
		if d.active {
			if err := conn.DomainDestroy(d.ref); err != nil {
				return err
			}
		}
		// Only a refresh shows rotated logs. libvirt refuses one while any volume of the pool is being copied.
		if err := conn.StoragePoolRefresh(d.pool, 0); answered(err) && strings.Contains(err.Error(), "asynchronous jobs") {
			return providers.Queuedf(2*time.Second, "waiting for copies in the storage pool %s to end", d.pool.Name)
		} else if err != nil {
			return err
		}
		if err := conn.deleteVolumes(d); err != nil {
			return err
		}
		return conn.DomainUndefineFlags(d.ref,
			golibvirt.DomainUndefineNvram|golibvirt.DomainUndefineManagedSave|golibvirt.DomainUndefineSnapshotsMetadata|golibvirt.DomainUndefineCheckpointsMetadata)
	})
}

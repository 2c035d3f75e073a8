package libvirt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/providers"
)

// A data disk is a volume named for its tag. That name is its ID on every host, so hosts that share a pool show one disk.
// It is never a raw file, whose format libvirt would guess from what the guest has written.
const diskSuffix = ".qcow2"

const (
	mountedPools = golibvirt.ConnectListStoragePoolsFs | golibvirt.ConnectListStoragePoolsNetfs
	poolsOfFiles = golibvirt.ConnectListStoragePoolsDir | mountedPools
)

// serialOf has the 20 characters that udev reads from a SCSI disk of QEMU.
func serialOf(id string) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(id))) }

// dataVolume is a data disk as one host has it.
type dataVolume struct {
	ref      golibvirt.StorageVol
	capacity uint64
	// shared says that its pool is a mounted file system, which other hosts may have too.
	shared bool
	// users are the provider IDs of the host's domains that have it.
	users []string
}

// definitions returns every domain's definition. A running domain has two: what it has now, and what it gets at its next start.
func (c *connection) definitions() (all []libvirtxml.Domain, err error) {
	domains, _, err := c.ConnectListAllDomains(1, 0)
	for _, d := range domains {
		for _, flags := range []golibvirt.DomainXMLFlags{0, golibvirt.DomainXMLInactive} {
			if flags != 0 && d.ID < 0 {
				continue
			}
			if definition, err := c.definition(d, flags); err == nil {
				all = append(all, definition)
			} else if !is(err, golibvirt.ErrNoDomain) {
				return nil, err
			}
		}
	}
	return all, err
}

func (c *connection) definition(d golibvirt.Domain, flags golibvirt.DomainXMLFlags) (definition libvirtxml.Domain, err error) {
	text, err := c.DomainGetXMLDesc(d, flags)
	err = cmp.Or(err, definition.Unmarshal(text))
	definition.Devices = cmp.Or(definition.Devices, &libvirtxml.DomainDeviceList{})
	return definition, err
}

// uses reports whether a disk reads the volume, if only as the base of a snapshot.
func uses(disk libvirtxml.DomainDisk, volume string) bool {
	is := func(s *libvirtxml.DomainDiskSource) bool {
		return s != nil && (s.File != nil && strings.HasSuffix(s.File.File, "/"+volume) || s.Volume != nil && s.Volume.Volume == volume)
	}
	for below := disk.BackingStore; below != nil; below = below.BackingStore {
		if is(below.Source) {
			return true
		}
	}
	return is(disk.Source) || disk.Serial == serialOf(volume)
}

func diskUsing(d libvirtxml.Domain, volume string) *libvirtxml.DomainDisk {
	if i := slices.IndexFunc(d.Devices.Disks, func(disk libvirtxml.DomainDisk) bool { return uses(disk, volume) }); i >= 0 {
		return &d.Devices.Disks[i]
	}
	return nil
}

// dataVolumes reads all pools of files, since the group's storagePool may have been edited. Without refresh, it may miss what another host has made in a shared pool.
func (c *connection) dataVolumes(wanted func(name string) bool, refresh bool) (found []dataVolume, err error) {
	pools, _, err := c.ConnectListAllStoragePools(1, golibvirt.ConnectListStoragePoolsActive|poolsOfFiles)
	mounted, _, failure := c.ConnectListAllStoragePools(1, mountedPools)
	err = cmp.Or(err, failure)
	for _, pool := range pools {
		if refresh {
			_ = c.StoragePoolRefresh(pool, 0) // It is refused while a volume is being copied.
		}
		volumes, _, err := c.StoragePoolListAllVolumes(pool, 1, 0)
		if err != nil {
			return nil, err
		}
		for _, ref := range slices.DeleteFunc(volumes, func(ref golibvirt.StorageVol) bool { return !wanted(ref.Name) }) {
			if _, capacity, _, err := c.StorageVolGetInfo(ref); err == nil {
				found = append(found, dataVolume{ref: ref, capacity: capacity, shared: slices.Contains(mounted, pool)})
			} else if !is(err, golibvirt.ErrNoStorageVol) {
				return nil, err
			}
		}
	}
	if len(found) == 0 || err != nil {
		return nil, err
	}
	domains, err := c.definitions()
	for i := range found {
		for _, d := range domains {
			if diskUsing(d, found[i].ref.Name) != nil {
				found[i].users = append(found[i].users, providerIDPrefix+d.UUID)
			}
		}
	}
	return found, err
}

// Disks first tries without a refresh of the pools, if it knows what to look for.
func (c *cloud) Disks(ctx context.Context, query providers.DiskQuery) (providers.DiskList, error) {
	list, err := c.listDisks(ctx, query, len(query.IDs) == 0)
	if err == nil && slices.ContainsFunc(query.IDs, func(id string) bool { return indexOfDisk(list, id) < 0 }) {
		return c.listDisks(ctx, query, true)
	}
	return list, err
}

func indexOfDisk(list providers.DiskList, id string) int {
	return slices.IndexFunc(list.Disks, func(d providers.Disk) bool { return d.ID == id })
}

func (c *cloud) listDisks(ctx context.Context, query providers.DiskQuery, refresh bool) (list providers.DiskList, _ error) {
	tagOf := func(volume string) (providers.DiskTag, bool) {
		name, suffixed := strings.CutSuffix(volume, diskSuffix)
		tag, selected := query.Match(name)
		return tag, suffixed && selected
	}
	byID := map[string]providers.Disk{}
	for _, h := range c.hosts {
		var volumes []dataVolume
		err := h.do(ctx, "list the data disks", func(conn *connection) (err error) {
			volumes, err = conn.dataVolumes(func(name string) bool { _, ok := tagOf(name); return ok }, refresh)
			inactive, _, failure := conn.ConnectListAllStoragePools(1, golibvirt.ConnectListStoragePoolsInactive|poolsOfFiles)
			if slices.ContainsFunc(inactive, func(pool golibvirt.StoragePool) bool { return pool.Name == c.spec.StoragePool }) {
				return providers.Errorf(providers.Unavailable, "the storage pool %q is not active", c.spec.StoragePool)
			}
			list.Skipped = list.Skipped || len(inactive) > 0
			return cmp.Or(err, failure)
		})
		if providers.KindOf(err) == providers.Queued {
			return providers.DiskList{}, err
		} else if err != nil {
			list.Unreachable = append(list.Unreachable, h.name)
			continue
		}
		for _, v := range volumes {
			d := byID[v.ref.Name]
			d.Tag, _ = tagOf(v.ref.Name)
			d.ID, d.Serial, d.SizeInMb = v.ref.Name, serialOf(v.ref.Name), int64(v.capacity/mebibyte)
			d.Zones, d.AttachedTo = slices.Compact(append(d.Zones, h.name)), slices.Compact(slices.Sorted(slices.Values(append(d.AttachedTo, v.users...))))
			byID[d.ID] = d
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		list.Disks = append(list.Disks, byID[id])
	}
	return list, nil
}

// CreateDisk makes the volume beside the machine's root disk.
func (c *cloud) CreateDisk(ctx context.Context, req providers.DiskRequest) error {
	return c.act(ctx, req.Machine.Owner, req.Machine.SystemUUID, "create the disk "+req.Tag.Name, func(conn *connection, d domain) error {
		_, err := conn.StorageVolCreateXML(d.pool, volumeXML(req.Tag.String()+diskSuffix, "qcow2", uint64(req.SizeInMb)*mebibyte), 0)
		switch {
		case is(err, golibvirt.ErrStorageVolExist):
			return nil
		case err != nil && !answered(err):
			return providers.Errorf(providers.OutcomeUnknown, "creating the disk got no answer: %v", err)
		}
		return err
	})
}

// reread returns the disk as all hosts have it now, unless another machine than m has it. m may be nil.
func (c *cloud) reread(ctx context.Context, m *providers.Machine, stale providers.Disk) (providers.Disk, error) {
	var (
		d           = providers.Disk{Tag: stale.Tag, ID: stale.ID}
		shared      bool
		unreachable error
	)
	for _, h := range c.hosts {
		var volumes []dataVolume
		err := h.do(ctx, "read the disk "+d.Tag.Name, func(conn *connection) (err error) {
			volumes, err = conn.dataVolumes(func(name string) bool { return name == d.ID }, true)
			return err
		})
		if err != nil && slices.Contains(stale.Zones, h.name) {
			return d, err
		}
		unreachable = cmp.Or(unreachable, err)
		for _, v := range volumes {
			d.Zones, d.AttachedTo, shared = append(d.Zones, h.name), append(d.AttachedTo, v.users...), shared || v.shared
		}
	}
	others := slices.DeleteFunc(slices.Compact(slices.Clone(d.AttachedTo)), func(id string) bool { return m != nil && id == m.ProviderID })
	switch {
	case len(others) > 0:
		return d, providers.DiskInUse(d, others)
	case (shared || len(d.Zones) > 1) && unreachable != nil:
		return d, providers.Errorf(providers.Unavailable, "the disk %s is in a shared pool, and may be in use on a host that cannot be reached: %v", d.Tag.Name, unreachable)
	case len(d.Zones) == 0:
		return d, providers.Errorf(providers.NotFound, "no host has the volume %s", d.ID)
	}
	return d, nil
}

func (c *connection) dataVolume(id string) (dataVolume, error) {
	volumes, err := c.dataVolumes(func(name string) bool { return name == id }, false)
	if len(volumes) == 0 {
		return dataVolume{}, cmp.Or[error](err, providers.Errorf(providers.NotFound, "there is no volume %s", id))
	}
	return volumes[0], err
}

// onVolume runs a step on a host that has a disk which no machine uses.
func (c *cloud) onVolume(ctx context.Context, stale providers.Disk, what string, step func(*connection, dataVolume) error) error {
	d, err := c.reread(ctx, nil, stale)
	if err != nil {
		return err
	}
	h := c.hosts[slices.IndexFunc(c.hosts, func(h *host) bool { return h.name == d.Zones[0] })]
	return h.do(ctx, what+" the disk "+d.Tag.Name, func(conn *connection) error {
		v, err := conn.dataVolume(d.ID)
		if err != nil {
			return err
		}
		return step(conn, v)
	})
}

// GrowDisk compares the sizes first, because libvirt would shrink a disk without complaint.
func (c *cloud) GrowDisk(ctx context.Context, m *providers.Machine, disk providers.Disk, sizeInMb int64) error {
	size := uint64(sizeInMb) * mebibyte
	grow := func(conn *connection, v dataVolume) error {
		if size <= v.capacity {
			return nil
		}
		return conn.StorageVolResize(v.ref, size, 0)
	}
	if m == nil {
		return c.onVolume(ctx, disk, "grow", grow)
	}
	return c.act(ctx, m.Owner, m.SystemUUID, "grow the disk "+disk.Tag.Name, func(conn *connection, d domain) error {
		v, err := conn.dataVolume(disk.ID)
		if err != nil {
			return err
		} else if !d.active {
			return grow(conn, v)
		}
		if _, capacity, _, err := conn.DomainGetBlockInfo(d.ref, v.ref.Key, 0); err != nil || size <= capacity {
			return err
		}
		return conn.DomainBlockResize(d.ref, v.ref.Key, size, golibvirt.DomainBlockResizeBytes)
	})
}

// DeleteDisk refuses a disk that any domain has, since libvirt would delete it regardless.
func (c *cloud) DeleteDisk(ctx context.Context, disk providers.Disk) error {
	err := c.onVolume(ctx, disk, "delete", func(conn *connection, v dataVolume) error { return conn.StorageVolDelete(v.ref, 0) })
	if providers.KindOf(err) == providers.NotFound {
		return nil
	}
	return err
}

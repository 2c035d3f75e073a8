package vsphere

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// usableDatastores returns the datastores of a placement that can take a VM now, with their summaries.
func usableDatastores(ctx context.Context, conn *conn, place placement) ([]mo.Datastore, error) {
	candidates := []ref{place.storage}
	if place.storage.Type == kindDatastoreCluster {
		var cluster mo.StoragePod
		if err := conn.properties().RetrieveOne(ctx, place.storage, []string{"childEntity"}, &cluster); err != nil {
			return nil, err
		}
		candidates = cluster.ChildEntity
		mounted := slices.DeleteFunc(slices.Clone(candidates), func(r ref) bool { return !slices.Contains(place.compute.Datastore, r) })
		if len(mounted) > 0 {
			candidates = mounted
		}
	}
	datastores, err := readUsable(ctx, conn, candidates)
	if err == nil && len(datastores) == 0 {
		return nil, noCapacity(place.field+"datastore", "every datastore is inaccessible or in maintenance. Wait for one, or use another")
	}
	return datastores, err
}

func readUsable(ctx context.Context, conn *conn, refs []ref) (datastores []mo.Datastore, err error) {
	if len(refs) > 0 {
		datastores, err = readShared[mo.Datastore](ctx, conn, refs, "summary")
	}
	return slices.DeleteFunc(datastores, func(d mo.Datastore) bool {
		mode := types.DatastoreSummaryMaintenanceModeState(d.Summary.MaintenanceMode)
		return !d.Summary.Accessible || mode != "" && mode != types.DatastoreSummaryMaintenanceModeStateNormal
	}), err
}

func noCapacity(field, format string, args ...any) error {
	err := invalid(v1alpha1.ReasonInvalidPlacement, field, format, args...)
	err.Kind = providers.OutOfCapacity
	return err
}

// reservationTime is how long a clone may be missing from the free space that vCenter reports, which it updates only periodically.
const reservationTime = 30 * time.Minute

// reservations is the space that recent clones take. It ranks datastores and never rules one out,
// since a clone is counted twice once vCenter has caught up.
type reservations struct {
	mu      sync.Mutex
	byOwner map[providers.Owner]reservation
}

type reservation struct {
	datastore ref
	bytes     int64
	at        time.Time
}

// reserve chooses the datastore with the most space left after recent clones, and reserves space for owner's clone on it.
// Datastores that report too little space for the clone come last.
func (r *reservations) reserve(owner providers.Owner, now time.Time, datastores []mo.Datastore, need func(types.DatastoreSummary) int64) ref {
	r.mu.Lock()
	defer r.mu.Unlock()
	reserved := map[ref]int64{}
	for other, earlier := range r.byOwner {
		if other == owner || now.Sub(earlier.at) > reservationTime {
			delete(r.byOwner, other)
		} else {
			reserved[earlier.datastore] += earlier.bytes
		}
	}
	if fitting := slices.DeleteFunc(slices.Clone(datastores), func(d mo.Datastore) bool { return d.Summary.FreeSpace < need(d.Summary) }); len(fitting) > 0 {
		datastores = fitting
	}
	best := slices.MaxFunc(datastores, func(a, b mo.Datastore) int {
		return cmp.Compare(a.Summary.FreeSpace-reserved[a.Self], b.Summary.FreeSpace-reserved[b.Self])
	})
	if r.byOwner == nil {
		r.byOwner = map[providers.Owner]reservation{}
	}
	r.byOwner[owner] = reservation{best.Self, need(best.Summary), now}
	return best.Self
}

func (r *reservations) release(owner providers.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byOwner, owner)
}

// isVMFS reports whether a datastore is certain to allocate thick disks and swap files in full.
// On vSAN and vVols a storage policy decides, and on NFS the server.
func isVMFS(datastore types.DatastoreSummary) bool {
	return datastore.Type == string(types.HostFileSystemVolumeFileSystemTypeVMFS)
}

// diskSpace returns the least that the disks of a clone take on a datastore, in bytes.
func (from source) diskSpace(datastore types.DatastoreSummary, bootSizeInMb int32) (bytes int64) {
	if from.snapshot != nil {
		return 0
	}
	disks := disksOf(from.hardware.Device)
	for _, disk := range disks {
		size := sizeInMiB(disk)
		if disk == bootDisk(disks) {
			size = max(size, bootSizeInMb)
		}
		// A disk with a parent is a snapshot's delta. Its base says how it was provisioned.
		backing, flat := disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		for flat && backing.Parent != nil {
			backing = backing.Parent
		}
		if flat && !ptr.Deref(backing.ThinProvisioned, false) && isVMFS(datastore) {
			bytes += int64(size) * mebibyte
		} else {
			// The links of a chain may overwrite each other, so only the largest is certain to remain.
			bytes += min(slices.Max(append(linkSizes(from.files, disk), 0)), int64(size)*mebibyte)
		}
	}
	return bytes
}

// reservedMemory returns how many MiB of a clone's memory its host must set aside. The rest is backed by a swap file.
func (from source) reservedMemory(sizeInMb int32) int64 {
	if ptr.Deref(from.config.MemoryReservationLockedToMax, false) {
		return int64(sizeInMb)
	}
	if from.config.MemoryAllocation == nil {
		return 0
	}
	return min(ptr.Deref(from.config.MemoryAllocation.Reservation, 0), int64(sizeInMb))
}

// linkSizes returns the bytes that each link of a disk's chain occupies, the base first.
func linkSizes(files *types.VirtualMachineFileLayoutEx, disk *types.VirtualDisk) (sizes []int64) {
	if files == nil {
		return nil
	}
	i := slices.IndexFunc(files.Disk, func(d types.VirtualMachineFileLayoutExDiskLayout) bool { return d.Key == disk.Key })
	if i < 0 {
		return nil
	}
	for _, link := range files.Disk[i].Chain {
		var size int64
		for _, file := range files.File {
			if slices.Contains(link.FileKey, file.Key) {
				size += file.Size
			}
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// freedSpace returns the most that destroying v frees on a datastore, in bytes. It needs storage and layoutEx.
func (v *vm) freedSpace(datastore ref) (bytes int64) {
	if v == nil || v.Storage == nil {
		return 0
	}
	for _, usage := range v.Storage.PerDatastoreUsage {
		if usage.Datastore == datastore {
			bytes += usage.Committed
		}
	}
	_, foreign := v.disks()
	for _, disk := range foreign {
		backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo)
		if ok && ptr.Deref(backing.GetVirtualDeviceFileBackingInfo().Datastore, ref{}) == datastore {
			for _, size := range linkSizes(v.LayoutEx, disk) {
				bytes -= size
			}
		}
	}
	return max(bytes, 0)
}

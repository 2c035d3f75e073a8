package vsphere

import (
	"slices"

	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"
)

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

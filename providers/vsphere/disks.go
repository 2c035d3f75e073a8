package vsphere

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
)

func disksOf(devices object.VirtualDeviceList) []*types.VirtualDisk {
	var disks []*types.VirtualDisk
	for _, device := range devices {
		if disk, ok := device.(*types.VirtualDisk); ok {
			disks = append(disks, disk)
		}
	}
	return disks
}

func diskUUID(disk *types.VirtualDisk) string {
	switch backing := disk.Backing.(type) {
	case *types.VirtualDiskFlatVer2BackingInfo:
		return backing.Uuid
	case *types.VirtualDiskSeSparseBackingInfo:
		return backing.Uuid
	}
	return ""
}

// diskList is the value of keyDisks. A clone's disks get their UUIDs only when they exist.
func diskList(disks []*types.VirtualDisk, withUUIDs bool) string {
	items := make([]string, len(disks))
	for i, disk := range disks {
		items[i] = strconv.Itoa(int(disk.Key))
		if id := diskUUID(disk); withUUIDs && id != "" {
			items[i] += "=" + id
		}
	}
	return strings.Join(items, ",")
}

// disks splits the VM's disks into those that we made and all others.
// A disk of uncertain origin counts as foreign, since leaking a file is better than losing one.
func (v *vm) disks() (own, foreign []*types.VirtualDisk) {
	recorded := map[string]string{}
	for item := range strings.SplitSeq(v.options[keyDisks], ",") {
		if key, id, hasID := strings.Cut(item, "="); !hasID || id != "" {
			recorded[key] = id
		}
	}
	for _, disk := range disksOf(v.devices()) {
		if id, ok := recorded[strconv.Itoa(int(disk.Key))]; ok && (id == "" || id == diskUUID(disk)) && disk.VDiskId == nil {
			own = append(own, disk)
		} else {
			foreign = append(foreign, disk)
		}
	}
	return own, foreign
}

func sizeInMiB(disk *types.VirtualDisk) int32 {
	return int32(max(disk.CapacityInBytes, disk.CapacityInKB*1024) / mebibyte)
}

// bootDisk is the first disk by device key, which follows controller and unit.
func bootDisk(disks []*types.VirtualDisk) *types.VirtualDisk {
	if len(disks) == 0 {
		return &types.VirtualDisk{}
	}
	return slices.MinFunc(disks, func(a, b *types.VirtualDisk) int { return cmp.Compare(a.Key, b.Key) })
}

// describeDisks lists the boot disk first, and the others under the labels that vCenter shows.
func describeDisks(disks []*types.VirtualDisk) (described []v1alpha1.ActualDisk) {
	for i, disk := range slices.SortedFunc(slices.Values(disks), func(a, b *types.VirtualDisk) int { return cmp.Compare(a.Key, b.Key) }) {
		name := fmt.Sprintf("disk %d", disk.Key)
		if i == 0 {
			name = "root"
		} else if disk.DeviceInfo != nil {
			name = cmp.Or(disk.DeviceInfo.GetDescription().Label, name)
		}
		described = append(described, v1alpha1.ActualDisk{Name: name, SizeInMb: int64(sizeInMiB(disk))})
	}
	return described
}

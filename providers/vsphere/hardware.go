package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const mebibyte = 1 << 20

// layout is a request with its names resolved.
type layout struct {
	providers.CreateRequest
	inv   *inventory
	place placement
	// networks has one item for each of NICs.
	networks []network
	linked   bool
}

func (c *cloud) layout(ctx context.Context, conn *conn, req providers.CreateRequest) (l layout, err error) {
	l = layout{CreateRequest: req, linked: c.spec.LinkedClone}
	switch {
	case req.Size.MemorySizeInMb%4 != 0:
		return l, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.memorySizeInMb: vSphere needs a multiple of 4. Use %d", (req.Size.MemorySizeInMb/4+1)*4)
	case len(req.NICs) == 0:
		return l, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: neither the node nor its group names a network. Add one")
	}
	if l.inv, err = c.inventory(ctx, conn); err != nil {
		return l, err
	}
	if l.place, err = l.inv.placement(req.Zone); err != nil {
		return l, err
	}
	var names []string
	for _, nic := range req.NICs {
		names = append(names, nic.Network)
	}
	l.networks, err = l.inv.resolveNetworks(ctx, conn, l.place, names)
	return l, err
}

func cardsOf(hardware types.VirtualHardware) object.VirtualDeviceList {
	return object.VirtualDeviceList(hardware.Device).SelectByType((*types.VirtualEthernetCard)(nil))
}

// macs returns the MAC of each NIC, or nil if the cards are not the requested
// ones. Cards are matched by their network, as vCenter lists them in any order.
func (l layout) macs(hardware types.VirtualHardware) []string {
	cards := cardsOf(hardware)
	if len(cards) != len(l.NICs) {
		return nil
	}
	var macs []string
	for i, nic := range l.NICs {
		j := slices.IndexFunc(cards, func(d types.BaseVirtualDevice) bool { return l.inv.backs(l.networks[i], d.GetVirtualDevice().Backing) })
		if j < 0 {
			return nil
		}
		card, ok := cards[j].(types.BaseVirtualEthernetCard)
		if !ok {
			return nil
		}
		mac := strings.ToLower(card.GetVirtualEthernetCard().MacAddress)
		if mac == "" || nic.MAC != "" && nic.MAC != mac {
			return nil
		}
		macs = append(macs, mac)
	}
	return macs
}

func (l layout) fits(hardware types.VirtualHardware, boot *types.VirtualDisk) bool {
	return hardware.NumCPU == l.Size.VCPUs && hardware.MemoryMB == l.Size.MemorySizeInMb &&
		sizeInMiB(boot) >= l.Size.DiskSizeInMb && l.macs(hardware) != nil
}

// sizing sets the CPUs and the memory.
func (l layout) sizing(hardware types.VirtualHardware) types.VirtualMachineConfigSpec {
	spec := types.VirtualMachineConfigSpec{NumCPUs: l.Size.VCPUs, MemoryMB: int64(l.Size.MemorySizeInMb)}
	if cores := hardware.NumCoresPerSocket; cores != nil && *cores > 1 && l.Size.VCPUs%*cores != 0 {
		spec.NumCoresPerSocket = new(int32(1))
	}
	return spec
}

// growth grows the boot disk, if it is too small.
func (l layout) growth(boot *types.VirtualDisk) ([]types.BaseVirtualDeviceConfigSpec, error) {
	has := sizeInMiB(boot)
	if has >= l.Size.DiskSizeInMb {
		return nil, nil
	}
	if l.linked {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidSpec,
			"spec.diskSizeInMb: a linked clone cannot grow beyond the template's %d MiB. Request at most that, or set linkedClone: false in the group", has)
	}
	grown := *boot
	grown.CapacityInBytes = int64(l.Size.DiskSizeInMb) * mebibyte
	grown.CapacityInKB = grown.CapacityInBytes / 1024
	return []types.BaseVirtualDeviceConfigSpec{change(types.VirtualDeviceConfigSpecOperationEdit, &grown)}, nil
}

// newCards replaces every card.
func (l layout) newCards(hardware types.VirtualHardware) (changes []types.BaseVirtualDeviceConfigSpec, err error) {
	for _, card := range cardsOf(hardware) {
		changes = append(changes, change(types.VirtualDeviceConfigSpecOperationRemove, card))
	}
	for i, nic := range l.NICs {
		backing, err := l.networks[i].backing()
		if err != nil {
			return nil, err
		}
		device, err := object.EthernetCardTypes().CreateEthernetCard(cmp.Or(nic.Adapter, v1alpha1.DefaultAdapter), backing)
		typed, ok := device.(types.BaseVirtualEthernetCard)
		if err != nil || !ok {
			return nil, invalidNetwork(nic.Network, "has the adapter %q, which vSphere does not support. Use %s", nic.Adapter, v1alpha1.DefaultAdapter)
		}
		card := typed.GetVirtualEthernetCard()
		card.Key = int32(-100 - i)
		card.Connectable = &types.VirtualDeviceConnectInfo{StartConnected: true, AllowGuestControl: true}
		card.AddressType = string(types.VirtualEthernetCardMacTypeGenerated)
		if nic.MAC != "" {
			card.AddressType, card.MacAddress = string(types.VirtualEthernetCardMacTypeManual), nic.MAC
		}
		changes = append(changes, change(types.VirtualDeviceConfigSpecOperationAdd, device))
	}
	return changes, nil
}

// change has no file operation, so removing a disk with it keeps the disk's file.
func change(operation types.VirtualDeviceConfigSpecOperation, device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: operation, Device: device}
}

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

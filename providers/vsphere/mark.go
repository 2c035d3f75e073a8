package vsphere

import (
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// Keys in a VM's extraConfig. Every later release must go on reading them.
const (
	keyCluster     = "managednode.cluster"
	keyName        = "managednode.name"
	keyInstanceUID = "managednode.incarnation"
	keyZone        = "managednode.zone"
	// keyDisks lists the disks that came from the template, as device key or device key=UUID.
	keyDisks = "managednode.disks"
	// keyUserData is the ID of the user data, or wiped.
	keyUserData = "managednode.userdata"
	// keyHardware is a digest of the request to which the hardware was last adjusted.
	keyHardware = "managednode.hardware"
	// keyAddresses lists the static addresses, with commas between them.
	keyAddresses = "managednode.addresses"
	// keyAdopted is set on a VM that someone else made.
	keyAdopted = "managednode.adopted"
	// keyUUIDSet is set once the BIOS UUID was set after the clone.
	keyUUIDSet = "managednode.uuidset"
	// keySharedFolder is set once a disk of someone else's was found in the VM's folder.
	keySharedFolder = "managednode.sharedfolder"

	wiped = "wiped"

	guestMetadata = "guestinfo.metadata"
	guestUserData = "guestinfo.userdata"
	guestReport   = "guestinfo.managednode.report"
	encodingKey   = ".encoding"
)

var uuidNamespace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("nodemanager.aldunelabs.com"))

// instanceUUID lets vCenter's index find an owner's VM with no state of ours.
// It also tells the VM from a hand-made clone, which inherits extraConfig but not this.
func instanceUUID(owner providers.Owner) string {
	return uuid.NewSHA1(uuidNamespace, []byte(owner.String())).String()
}

// options is a VM's extraConfig. Setting an empty value removes a key.
type options map[string]string

func (o options) list() []types.BaseOptionValue { return object.OptionValueListFromMap(o) }

// vm is a VM that bears our mark.
type vm struct {
	mo.VirtualMachine
	options options
}

func (v *vm) devices() object.VirtualDeviceList { return v.Config.Hardware.Device }

func (v *vm) poweredOff() bool {
	return v.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff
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
// In doubt a disk is foreign: a leaked file is better than a lost one.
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

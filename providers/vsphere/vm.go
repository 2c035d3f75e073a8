package vsphere

import (
	"context"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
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
	// keyGPUs lists the models of the GPUs that the VM was created for. keyConfigured is set once it has them, and its group's hardware.
	keyGPUs       = "managednode.gpus"
	keyConfigured = "managednode.configured"
	// keyAddresses lists the static addresses, with commas between them.
	keyAddresses = "managednode.addresses"
	// keyAdopted is set on a VM that someone else made.
	keyAdopted = "managednode.adopted"
	// keyUUIDSet is set once the BIOS UUID was set after the clone.
	keyUUIDSet = "managednode.uuidset"
	// keySharedFolder is set once someone else's disk was found in the VM's folder.
	keySharedFolder = "managednode.sharedfolder"

	wiped = "wiped"

	guestMetadata = "guestinfo.metadata"
	guestUserData = "guestinfo.userdata"
	guestReport   = "guestinfo.managednode.report"
	encodingKey   = ".encoding"
)

var uuidNamespace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("nodemanager.aldunelabs.com"))

// instanceUUID lets vCenter's index find an owner's VM with no state of ours.
// It also tells the VM from a clone made by hand, which inherits extraConfig but not this.
func instanceUUID(owner providers.Owner) string {
	return uuid.NewSHA1(uuidNamespace, []byte(owner.String())).String()
}

var vmProperties = []string{
	"name", "parent", "config.uuid", "config.changeVersion", "config.extraConfig", "config.hardware", "config.files",
	powerState, connectionState, guestNet, "rootSnapshot", "config.cpuHotAddEnabled", "config.memoryHotAddEnabled", "config.hotPlugMemoryLimit",
	"config.hotPlugMemoryIncrementSize", "config.version", "config.firmware", runtimeHost,
}

// options is a VM's extraConfig. Setting an empty value removes a key.
type options map[string]string

func (o options) list() []types.BaseOptionValue { return object.OptionValueListFromMap(o) }

// vm is a VM that has our ownership tag.
type vm struct {
	mo.VirtualMachine
	options options
}

func (v *vm) devices() object.VirtualDeviceList { return v.Config.Hardware.Device }

func (v *vm) poweredOff() bool {
	return v.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOff
}

// findVM returns owner's VM, wherever in vCenter it has been moved, or nil.
func findVM(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	found, err := object.NewSearchIndex(conn.Client).FindAllByUuid(ctx, nil, instanceUUID(owner), true, new(true))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if len(found) > 1 {
		var ids []string
		for _, f := range found {
			ids = append(ids, f.Reference().Value)
		}
		slices.Sort(ids)
		return nil, providers.Errorf(providers.Ambiguous, "the VMs %s all have this node's ownership tag. Remove the copies from the inventory. Until then the operator changes none of them", strings.Join(ids, ", "))
	}
	return readVM(ctx, conn, owner, found[0].Reference())
}

// readVM returns nil if the VM is gone, and fails unless it is owner's.
func readVM(ctx context.Context, conn *conn, owner providers.Owner, r ref) (*vm, error) {
	v := &vm{}
	if err := conn.properties().RetrieveOne(ctx, r, vmProperties, &v.VirtualMachine); isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if state := v.Runtime.ConnectionState; state != types.VirtualMachineConnectionStateConnected || v.Config == nil {
		return nil, &providers.Error{
			Kind: providers.Unavailable, Reason: v1alpha1.ReasonMachineInaccessible,
			Message: "VM " + v.Name + " is " + string(state) + " and cannot be read. Check its host and datastore",
		}
	}
	v.options = object.OptionValueList(v.Config.ExtraConfig).StringMap()
	if v.options[keyCluster] != owner.Cluster || v.options[keyName] != owner.Name {
		return nil, providers.Errorf(providers.Ambiguous, "VM %s has this node's instance UUID but not its ownership tag. Restore %s and %s in its advanced settings, or remove the VM. Until then the operator does not change it",
			v.Name, keyCluster, keyName)
	}
	return v, nil
}

func (v *vm) machine() *providers.Machine {
	own, _ := v.disks()
	id := strings.ToLower(v.Config.Uuid)
	m := &providers.Machine{
		Owner:       providers.Owner{Cluster: v.options[keyCluster], Name: v.options[keyName]},
		InstanceUID: v.options[keyInstanceUID],
		ProviderID:  "vsphere://" + id,
		SystemUUID:  id,
		Power:       providers.Running,
		Size:        v1alpha1.Size{VCPUs: v.Config.Hardware.NumCPU, MemorySizeInMb: v.Config.Hardware.MemoryMB, DiskSizeInMb: sizeInMiB(bootDisk(own))},
		Zone:        v.options[keyZone],
		Location:    "datastore " + v.datastore(),
		Disks:       describeDisks(own),
		Report:      v.options[guestReport],
		Wiped:       v.options[keyUserData] == wiped,
		Adopted:     v.options[keyAdopted] != "",
		Resizing:    v.resizing(bootDisk(own)),
		Declared:    strings.FieldsFunc(v.options[keyAddresses], func(r rune) bool { return r == ',' }),
	}
	if v.Parent != nil {
		m.ProviderState = providerState{folder: v.Parent.Value}.String()
	}
	if !m.Wiped {
		m.UserDataID = v.options[keyUserData]
	}
	// A suspended VM counts as running: it must be powered off before it can be destroyed.
	if v.poweredOff() {
		m.Power = providers.Stopped
	} else if v.Guest != nil {
		m.Addresses = guestAddresses(v.Guest.Net)
	}
	return m
}

// datastore returns the name in a path such as "[name] folder/vm.vmx". The name can have brackets of its own.
func (v *vm) datastore() string {
	file := v.Config.Files.VmPathName
	return strings.TrimPrefix(file[:max(strings.LastIndex(file, "] "), 0)], "[")
}

// guestAddresses leaves out link-local addresses, and interfaces that exist only in the guest, such as a CNI's.
func guestAddresses(nics []types.GuestNicInfo) []netip.Addr {
	var addresses []netip.Addr
	for _, nic := range nics {
		for _, text := range nic.IpAddress {
			if addr, err := netip.ParseAddr(text); err == nil && addr.IsGlobalUnicast() && nic.DeviceConfigId > 0 {
				addresses = append(addresses, addr)
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

// providerState holds, by ID, the folder that a VM is in and the template that it is being cloned from.
type providerState struct{ folder, template string }

func (s providerState) String() string {
	values := url.Values{"folder": {s.folder}, "template": {s.template}}
	maps.DeleteFunc(values, func(_ string, id []string) bool { return id[0] == "" })
	return values.Encode()
}

func parseProviderState(text string) providerState {
	values, _ := url.ParseQuery(text) // What cannot be read is not known.
	return providerState{folder: values.Get("folder"), template: values.Get("template")}
}

package vcenter

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// VM is a VM as it was at one moment, with the administrator's handle to it.
type VM struct {
	*object.VirtualMachine
	ID, Name           string
	UUID, InstanceUUID string
	PoweredOn          bool
	CPUs, MemoryMiB    int32
	// DiskMiB and DiskFile describe the disk with the lowest key. An edit moves a device to the end of the list.
	DiskMiB     int64
	DiskFile    string
	NICs        []NIC
	ExtraConfig map[string]string
	// Home is the path of its configuration file.
	Home object.DatastorePath
	// Cluster is the owner of its resource pool.
	Cluster string
	Host    string
	// FirstClassDisks are by ID.
	FirstClassDisks map[string]Disk
}

// Disk is a virtual disk.
type Disk struct {
	Key      int32
	SizeInMb int64
	// Serial is udev's ID_SERIAL. It is empty unless the VM shows its guest the UUIDs of disks.
	Serial string
}

// NIC is a virtual network card.
type NIC struct {
	Network   string
	NetworkID string
	MAC       string
	Adapter   string
	// Connected is whether the card has a link.
	Connected bool
	key       int32
}

// VMs returns every VM that is not a template, by name.
func (s *Server) VMs() []VM {
	var vms []VM
	for _, entity := range s.model.Map().All("VirtualMachine") {
		if vm, ok := s.ByID(entity.Reference().Value); ok {
			vms = append(vms, vm)
		}
	}
	slices.SortFunc(vms, func(a, b VM) int { return strings.Compare(a.Name, b.Name) })
	return vms
}

// ByID returns a VM that is not a template.
func (s *Server) ByID(id string) (vm VM, found bool) {
	s.withVM(id, func(sim *simulator.Context, v *simulator.VirtualMachine) {
		if found = !v.Config.Template && v.ResourcePool != nil; found {
			vm = s.describe(sim, v)
		}
	})
	return vm, found
}

func (s *Server) withVM(id string, f func(*simulator.Context, *simulator.VirtualMachine)) {
	sim := s.context()
	if v, ok := sim.Map.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: id}).(*simulator.VirtualMachine); ok {
		sim.WithLock(v, func() { f(sim, v) })
	}
}

func (s *Server) describe(sim *simulator.Context, v *simulator.VirtualMachine) VM {
	vm := VM{
		VirtualMachine: object.NewVirtualMachine(s.Admin, v.Self), ID: v.Self.Value, Name: v.Name,
		UUID: v.Config.Uuid, InstanceUUID: v.Config.InstanceUuid,
		PoweredOn: v.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn,
		CPUs:      v.Config.Hardware.NumCPU, MemoryMiB: v.Config.Hardware.MemoryMB,
		ExtraConfig: object.OptionValueList(v.Config.ExtraConfig).StringMap(),
	}
	vm.Host, vm.FirstClassDisks = nameOf(sim, *v.Runtime.Host), map[string]Disk{}
	vm.Home.FromString(v.Config.Files.VmPathName)
	if pool, ok := sim.Map.Get(*v.ResourcePool).(*simulator.ResourcePool); ok {
		vm.Cluster = nameOf(sim, pool.Owner)
	}
	devices := object.VirtualDeviceList(v.Config.Hardware.Device)
	firstKey := int32(math.MaxInt32)
	for _, device := range devices {
		switch d := device.(type) {
		case *types.VirtualDisk:
			if backing, ok := d.Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok && d.VDiskId != nil {
				disk := Disk{Key: d.Key, SizeInMb: d.CapacityInKB / 1024}
				if vm.ExtraConfig["disk.EnableUUID"] == "TRUE" {
					disk.Serial = "3" + strings.ToLower(strings.ReplaceAll(backing.Uuid, "-", ""))
				}
				vm.FirstClassDisks[d.VDiskId.Id] = disk
			} else if ok && d.Key < firstKey {
				vm.DiskMiB, vm.DiskFile, firstKey = d.CapacityInKB/1024, backing.FileName, d.Key
			}
		case types.BaseVirtualEthernetCard:
			card := d.GetVirtualEthernetCard()
			nic := NIC{MAC: card.MacAddress, Adapter: devices.TypeName(device), key: card.Key, Connected: card.Connectable != nil && card.Connectable.Connected}
			switch backing := card.Backing.(type) {
			case *types.VirtualEthernetCardNetworkBackingInfo:
				nic.Network, nic.NetworkID = backing.DeviceName, backing.Network.Value
			case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
				nic.NetworkID = backing.Port.PortgroupKey
				nic.Network = nameOf(sim, types.ManagedObjectReference{Type: "DistributedVirtualPortgroup", Value: nic.NetworkID})
			case *types.VirtualEthernetCardOpaqueNetworkBackingInfo:
				for _, entity := range sim.Map.All("OpaqueNetwork") {
					opaque, _ := entity.(*mo.OpaqueNetwork)
					if summary, ok := opaque.Summary.(*types.OpaqueNetworkSummary); ok && summary.OpaqueNetworkId == backing.OpaqueNetworkId {
						nic.Network, nic.NetworkID = summary.Name, opaque.Self.Value
					}
				}
			}
			vm.NICs = append(vm.NICs, nic)
		}
	}
	return vm
}

func nameOf(sim *simulator.Context, r types.ManagedObjectReference) string {
	switch entity := sim.Map.Get(r).(type) {
	case *simulator.DistributedVirtualPortgroup:
		return entity.Name
	case mo.Entity:
		return entity.Entity().Name
	}
	return ""
}

// GuestInfo decodes guestinfo.<key> as cloud-init's VMware datasource does.
func (vm VM) GuestInfo(key string) ([]byte, error) {
	value, encoding := vm.ExtraConfig["guestinfo."+key], vm.ExtraConfig["guestinfo."+key+".encoding"]
	zipped := encoding == "gzip+base64" || encoding == "gz+b64"
	if value == "" || !zipped && encoding != "base64" && encoding != "b64" {
		return []byte(value), nil
	}
	data, err := base64.StdEncoding.DecodeString(value)
	if err != nil || !zipped {
		return data, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("guestinfo.%s: %w", key, err)
	}
	return io.ReadAll(reader)
}

// ReportAddresses does what VMware Tools does, for the VM's cards and for a CNI's bridge.
func (s *Server) ReportAddresses(id string, byMAC map[string][]string) {
	s.withVM(id, func(sim *simulator.Context, v *simulator.VirtualMachine) {
		nics := []types.GuestNicInfo{{DeviceConfigId: -1, IpAddress: []string{"10.244.0.1"}}}
		for _, nic := range s.describe(sim, v).NICs {
			addresses := append([]string{"fe80::1"}, byMAC[strings.ToLower(nic.MAC)]...)
			nics = append(nics, types.GuestNicInfo{DeviceConfigId: nic.key, MacAddress: nic.MAC, Connected: true, IpAddress: addresses})
		}
		sim.Update(v, []types.PropertyChange{{Name: "guest.net", Val: nics}})
	})
}

// SetGuestInfo does what vmware-rpctool's info-set does.
func (vm VM) SetGuestInfo(ctx context.Context, key, value string) error {
	return Await(vm.Reconfigure(ctx, types.VirtualMachineConfigSpec{ExtraConfig: []types.BaseOptionValue{&types.OptionValue{Key: key, Value: value}}}))
}

// OnPower sets the function to call when a VM is powered on or off. f must not block, or read the VM.
func (s *Server) OnPower(f func(id string, on bool)) { s.locked(func() { s.onPower = f }) }

type powerListener struct{ server *Server }

func (*powerListener) Reference() types.ManagedObjectReference {
	return types.ManagedObjectReference{Type: "Sandbox", Value: "power"}
}

// PutObject names a VM until the simulator does. A search that met one without a name would panic, and keep its lock.
func (*powerListener) PutObject(_ *simulator.Context, obj mo.Reference) {
	if vm, ok := obj.(*simulator.VirtualMachine); ok && vm.Name == "" {
		vm.Name = vm.Self.Value
	}
}

func (*powerListener) RemoveObject(*simulator.Context, types.ManagedObjectReference) {}

func (p *powerListener) UpdateObject(_ *simulator.Context, obj mo.Reference, changes []types.PropertyChange) {
	vm, ok := obj.(*mo.VirtualMachine)
	if !ok || !slices.ContainsFunc(changes, func(c types.PropertyChange) bool { return c.Name == "runtime.powerState" }) {
		return
	}
	var f func(string, bool)
	p.server.locked(func() { f = p.server.onPower })
	if f != nil {
		f(vm.Self.Value, vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn)
	}
}

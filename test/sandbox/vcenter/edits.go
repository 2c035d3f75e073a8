package vcenter

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// AddNetwork adds a network whose name may repeat, which the simulator's API
// refuses. kind is Network, DistributedVirtualPortgroup or OpaqueNetwork. The
// network is reachable from the named cluster alone. It returns the network's ID.
func (s *Server) AddNetwork(ctx context.Context, kind, name, cluster string) (string, error) {
	finder, err := s.Finder(ctx)
	if err != nil {
		return "", err
	}
	sim, unique := s.context(), uuid.NewString()
	compute, err := finder.ClusterComputeResource(ctx, cluster)
	if err != nil {
		return "", err
	}
	hosts, err := compute.Hosts(ctx)
	if err != nil {
		return "", err
	}
	switch kind {
	case "Network":
		system, systemErr := hosts[0].ConfigManager().NetworkSystem(ctx)
		if err = systemErr; err == nil {
			err = system.AddPortGroup(ctx, types.HostPortGroupSpec{Name: unique, VswitchName: "vSwitch0"})
		}
	case "DistributedVirtualPortgroup":
		err = s.addPortgroup(ctx, unique)
	default:
		datacenter, _ := sim.Map.Any("Datacenter").(*simulator.Datacenter)
		folder, _ := sim.Map.Get(datacenter.NetworkFolder).(*simulator.Folder)
		err = folder.AddOpaqueNetwork(sim, types.OpaqueNetworkSummary{NetworkSummary: types.NetworkSummary{Name: unique}, OpaqueNetworkType: "sandbox.Switch"})
	}
	if err != nil {
		return "", err
	}
	found, err := finder.Network(ctx, unique)
	if err != nil {
		return "", err
	}
	added, members := found.Reference(), []ref{}
	for _, host := range hosts {
		members = append(members, host.Reference())
	}
	sim.Map.AtomicUpdate(sim, sim.Map.Get(added), []types.PropertyChange{
		{Name: "name", Val: name}, {Name: "host", Val: members},
	})
	if entity, ok := sim.Map.Get(added).(mo.Entity); ok {
		entity.Entity().Name = name // A network has its name twice.
	}
	for _, entity := range sim.Map.All("ClusterComputeResource") {
		if other, ok := entity.(*simulator.ClusterComputeResource); ok && other.Self != compute.Reference() {
			// The simulator lists it once for each host.
			sim.WithLock(other, func() { other.Network = slices.DeleteFunc(other.Network, func(r ref) bool { return r == added }) })
		}
	}
	return added.Value, nil
}

// Rename renames an object, and escapes the name as vCenter does and the simulator does not.
func (s *Server) Rename(object mo.Reference, name string) {
	sim, name := s.context(), strings.NewReplacer("%", "%25", "/", "%2f", `\`, "%5c").Replace(name)
	found := sim.Map.Get(object.Reference())
	sim.Map.AtomicUpdate(sim, found, []types.PropertyChange{{Name: "name", Val: name}})
	if entity, ok := found.(mo.Entity); ok {
		sim.WithLock(found, func() { entity.Entity().Name = name }) // A network has its name twice.
	}
}

// SetMaintenance puts a datastore into maintenance, and gives it the most free space.
func (s *Server) SetMaintenance(datastore string) {
	sim := s.context()
	for _, entity := range sim.Map.All("Datastore") {
		if ds, ok := entity.(*simulator.Datastore); ok && ds.Name == datastore {
			sim.WithLock(ds, func() {
				ds.Summary.MaintenanceMode, ds.Summary.FreeSpace = string(types.DatastoreSummaryMaintenanceModeStateInMaintenance), 1<<60
			})
		}
	}
}

// Hide makes a VM vanish from the inventory, as a storage outage can.
func (s *Server) Hide(vm VM) (restore func()) {
	// The simulator loses a removal that shares a batch of updates with a change to the view.
	for last := -1; last != s.Count(); time.Sleep(100 * time.Millisecond) {
		last = s.Count()
	}
	sim := s.context()
	hidden := sim.Map.Get(vm.Reference())
	sim.Map.Remove(sim, vm.Reference())
	return func() { sim.Map.Put(hidden) }
}

// Disconnect makes a VM inaccessible.
func (s *Server) Disconnect(vm VM) (restore func()) {
	set := func(state types.VirtualMachineConnectionState) {
		s.withVM(vm.ID, func(sim *simulator.Context, v *simulator.VirtualMachine) {
			sim.Update(v, []types.PropertyChange{{Name: "runtime.connectionState", Val: state}})
		})
	}
	set(types.VirtualMachineConnectionStateInaccessible)
	return func() { set(types.VirtualMachineConnectionStateConnected) }
}

// SetCPUs changes a VM as a person can in vCenter, and reports the change as vCenter does and the simulator does not.
func (s *Server) SetCPUs(vm VM, n int32) {
	s.withVM(vm.ID, func(sim *simulator.Context, v *simulator.VirtualMachine) {
		sim.Update(v, []types.PropertyChange{{Name: "config.hardware.numCPU", Val: n}})
	})
}

// ReverseDevices changes the order in which a VM's devices are listed.
func (s *Server) ReverseDevices(vm VM) {
	s.withVM(vm.ID, func(_ *simulator.Context, v *simulator.VirtualMachine) { slices.Reverse(v.Config.Hardware.Device) })
}

// AttachDisk attaches a new disk as a CSI driver would, in the given folder of the datastore. It returns the disk's file.
func (s *Server) AttachDisk(ctx context.Context, vm VM, folder string) (string, error) {
	finder, err := s.Finder(ctx)
	if err != nil {
		return "", err
	}
	datastore, errDatastore := finder.Datastore(ctx, Datastore)
	datacenter, errDatacenter := finder.Datacenter(ctx, Datacenter)
	devices, errDevices := vm.Device(ctx)
	controller, errController := devices.FindDiskController("scsi")
	if err := errors.Join(errDatastore, errDatacenter, errDevices, errController); err != nil {
		return "", err
	}
	if !s.FileExists(datastore.Path(folder)) {
		if err := object.NewFileManager(s.Admin).MakeDirectory(ctx, datastore.Path(folder), datacenter, true); err != nil {
			return "", err
		}
	}
	file := datastore.Path(path.Join(folder, "volume.vmdk"))
	disk := devices.CreateDisk(controller, datastore.Reference(), file)
	disk.CapacityInKB = 1024 * 1024
	return file, vm.AddDevice(ctx, disk)
}

// FileExists reports whether a path such as "[LocalDS_0] a/b.vmdk" exists.
func (s *Server) FileExists(name string) bool {
	var file object.DatastorePath
	file.FromString(name)
	for _, entity := range s.model.Map().All("Datastore") {
		if ds, ok := entity.(*simulator.Datastore); ok && ds.Name == file.Datastore {
			_, err := os.Stat(path.Join(ds.Summary.Url, file.Path))
			return err == nil
		}
	}
	return false
}

package vcenter

import (
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// The simulator keeps first class disks, and never makes one a device of a VM. This file adds that.

// The methods that change a first class disk.
const (
	CreateDisk = "CreateDisk_Task"
	Attach     = "AttachDisk_Task"
	ExtendDisk = "ExtendDisk_Task"
	DeleteDisk = "DeleteVStorageObject_Task"
)

// withFirstClassDisks calls f for each.
func (s *Server) withFirstClassDisks(f func(*simulator.VStorageObject)) {
	sim := s.context()
	manager := sim.Map.VStorageObjectManager()
	sim.WithLock(manager, func() {
		for _, disks := range manager.Catalog() {
			for _, disk := range disks {
				f(disk)
			}
		}
	})
}

// DataDisks returns the first class disks whose files exist.
func (s *Server) DataDisks() (disks []iaas.DataDisk) {
	vms := s.VMs()
	s.withFirstClassDisks(func(disk *simulator.VStorageObject) {
		d := iaas.DataDisk{ID: disk.Config.Id.Id, Name: disk.Config.Name, SizeInMb: disk.Config.CapacityInMB}
		for _, vm := range vms {
			if device, has := vm.FirstClassDisks[d.ID]; has {
				d.AttachedTo, d.SizeInMb = append(d.AttachedTo, vm.UUID), max(d.SizeInMb, device.SizeInMb)
			}
		}
		if s.FileExists(FileOf(disk)) {
			disks = append(disks, d)
		}
	})
	slices.SortFunc(disks, func(a, b iaas.DataDisk) int { return strings.Compare(a.Name+a.ID, b.Name+b.ID) })
	return disks
}

// FileOf returns a path such as "[LocalDS_0] fcd/a.vmdk".
func FileOf(disk *simulator.VStorageObject) string {
	backing, _ := disk.Config.Backing.(*types.BaseConfigInfoDiskFileBackingInfo)
	return backing.FilePath
}

// DataDiskFile returns the file of a first class disk.
func (s *Server) DataDiskFile(id string) (file object.DatastorePath) {
	s.withFirstClassDisks(func(disk *simulator.VStorageObject) {
		if disk.Config.Id.Id == id {
			file.FromString(FileOf(disk))
		}
	})
	return file
}

// followDevices gives each first class disk its consumers before it is deleted or extended, and its new size when a VM grows it.
func (s *Server) followDevices(method *simulator.Method) {
	switch request := method.Body.(type) {
	case *types.DeleteVStorageObject_Task:
		vms := s.VMs()
		s.withFirstClassDisks(func(disk *simulator.VStorageObject) {
			disk.Config.ConsumerId = nil
			for _, vm := range vms {
				if _, has := vm.FirstClassDisks[disk.Config.Id.Id]; has {
					disk.Config.ConsumerId = append(disk.Config.ConsumerId, types.ID{Id: vm.UUID})
				}
			}
		})
	case *types.ReconfigVM_Task:
		vm, _ := s.ByID(request.This.Value)
		s.withFirstClassDisks(func(disk *simulator.VStorageObject) {
			disk.Config.CapacityInMB = max(disk.Config.CapacityInMB, vm.FirstClassDisks[disk.Config.Id.Id].SizeInMb)
		})
	}
}

// AttachDiskTask does not refuse a disk that another VM has. vCenter does only while that VM runs.
func (i *interceptor) AttachDiskTask(request *types.AttachDisk_Task) soap.HasFault {
	s := i.server
	return &methods.AttachDisk_TaskBody{Res: &types.AttachDisk_TaskResponse{Returnval: i.start(request.This, "attachDisk", func() (types.AnyType, *types.LocalizedMethodFault) {
		var device *types.VirtualDisk
		s.withFirstClassDisks(func(disk *simulator.VStorageObject) {
			if id := disk.Config.Id; id.Id == request.DiskId.Id && disk.Config.Backing.GetBaseConfigInfoBackingInfo().Datastore == request.Datastore {
				device = &types.VirtualDisk{CapacityInKB: disk.Config.CapacityInMB << 10, VDiskId: &id, VirtualDevice: types.VirtualDevice{
					Key: -1, ControllerKey: request.ControllerKey, UnitNumber: request.UnitNumber,
					Backing: &types.VirtualDiskFlatVer2BackingInfo{
						VirtualDeviceFileBackingInfo: types.VirtualDeviceFileBackingInfo{FileName: FileOf(disk)},
						DiskMode:                     string(types.VirtualDiskModePersistent), Uuid: "6000C29" + strings.ToUpper(id.Id[7:]),
					},
				}}
			}
		})
		vm, found := s.ByID(request.This.Value)
		if _, has := vm.FirstClassDisks[request.DiskId.Id]; device == nil || !found || has {
			return nil, &types.LocalizedMethodFault{Fault: &types.InvalidArgument{InvalidProperty: "diskId"}}
		}
		spec := types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: device}}}
		if err := Await(vm.Reconfigure(s.context(), spec)); err != nil {
			return nil, &types.LocalizedMethodFault{Fault: &types.InvalidDeviceSpec{}, LocalizedMessage: err.Error()}
		}
		return nil, nil
	})}}
}

// RetrieveVStorageObjectAssociations is one that the simulator lacks.
func (i *interceptor) RetrieveVStorageObjectAssociations(request *types.RetrieveVStorageObjectAssociations) soap.HasFault {
	vms, response := i.server.VMs(), &types.RetrieveVStorageObjectAssociationsResponse{}
	for _, wanted := range request.Ids {
		found := types.VStorageObjectAssociations{Id: wanted.Id}
		for _, vm := range vms {
			if device, has := vm.FirstClassDisks[wanted.Id.Id]; has {
				found.VmDiskAssociations = append(found.VmDiskAssociations, types.VStorageObjectAssociationsVmDiskAssociations{VmId: vm.ID, DiskKey: device.Key})
			}
		}
		response.Returnval = append(response.Returnval, found)
	}
	return &methods.RetrieveVStorageObjectAssociationsBody{Res: response}
}

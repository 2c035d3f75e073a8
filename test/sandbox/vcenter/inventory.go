package vcenter

import (
	"context"
	"errors"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// The inventory.
const (
	Datacenter = "DC0"
	Folder     = "kubernetes"
	Pool       = "DC0_C0/Resources"
	// OtherCluster is a second cluster, for zones.
	OtherCluster   = "DC0_C1"
	Datastore      = "LocalDS_0"
	OtherDatastore = "LocalDS_1"
	// DatastoreCluster holds MemberA and MemberB.
	DatastoreCluster = "DC0_POD0"
	MemberA          = "LocalDS_2"
	MemberB          = "LocalDS_3"
	// Template has a snapshot, one card, vApp settings and a disk of TemplateDiskMiB.
	Template        = "node-template"
	TemplateDiskMiB = 8192

	StandardNetwork    = "VM Network"
	DistributedNetwork = "VM Private"
	OpaqueNetwork      = "DC0_NSX0"
)

// Finder returns the administrator's finder for the datacenter.
func (s *Server) Finder(ctx context.Context) (*find.Finder, error) {
	finder := find.NewFinder(s.Admin)
	datacenter, err := finder.Datacenter(ctx, Datacenter)
	if err != nil {
		return nil, err
	}
	return finder.SetDatacenter(datacenter), nil
}

// Await waits for a task that may have failed to start.
func Await(task *object.Task, err error) error {
	if err != nil {
		return err
	}
	return task.Wait(context.Background())
}

func (s *Server) populate(ctx context.Context) error {
	s.setCapacity()
	for _, host := range Hosts {
		s.SetGPUs(host, SharedGPU, PassthroughGPU)
	}
	finder, err := s.Finder(ctx)
	if err != nil {
		return err
	}
	root, errRoot := finder.DefaultFolder(ctx)
	pod, errPod := finder.DatastoreCluster(ctx, DatastoreCluster)
	a, errA := finder.Datastore(ctx, MemberA)
	b, errB := finder.Datastore(ctx, MemberB)
	if err := errors.Join(errRoot, errPod, errA, errB); err != nil {
		return err
	}
	if _, err := root.CreateFolder(ctx, Folder); err != nil {
		return err
	}
	if err := errors.Join(Await(pod.MoveInto(ctx, []types.ManagedObjectReference{a.Reference(), b.Reference()})), s.addPortgroup(ctx, DistributedNetwork)); err != nil {
		return err
	}
	return s.AddTemplate(ctx, Template)
}

// AddTemplate makes a template like Template.
func (s *Server) AddTemplate(ctx context.Context, name string) error {
	template, err := s.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: name, VAppConfig: &types.VmConfigSpec{}})
	if err != nil {
		return err
	}
	if err := Await(template.CreateSnapshot(ctx, "base", "", false, false)); err != nil {
		return err
	}
	return template.MarkAsTemplate(ctx)
}

func (s *Server) addPortgroup(ctx context.Context, name string) error {
	dvs := object.NewDistributedVirtualSwitch(s.Admin, s.model.Map().Any("DistributedVirtualSwitch").Reference())
	return Await(dvs.AddPortgroup(ctx, []types.DVPortgroupConfigSpec{{Name: name, Type: string(types.DistributedVirtualPortgroupPortgroupTypeEarlyBinding)}}))
}

// CreateVM makes a VM with one disk and one card, as someone other than the operator would.
func (s *Server) CreateVM(ctx context.Context, folder string, spec types.VirtualMachineConfigSpec) (*object.VirtualMachine, error) {
	finder, err := s.Finder(ctx)
	if err != nil {
		return nil, err
	}
	var devices object.VirtualDeviceList
	parent, errFolder := finder.Folder(ctx, "/"+Datacenter+"/vm/"+folder)
	pool, errPool := finder.ResourcePool(ctx, Pool)
	datastore, errDatastore := finder.Datastore(ctx, Datastore)
	scsi, errSCSI := devices.CreateSCSIController("pvscsi")
	card, errCard := devices.CreateEthernetCard("e1000", &types.VirtualEthernetCardNetworkBackingInfo{
		VirtualDeviceDeviceBackingInfo: types.VirtualDeviceDeviceBackingInfo{DeviceName: StandardNetwork},
	})
	controller, ok := scsi.(types.BaseVirtualController)
	if err := errors.Join(errFolder, errPool, errDatastore, errSCSI, errCard); err != nil || !ok {
		return nil, err
	}
	devices = append(devices, scsi)
	disk := devices.CreateDisk(controller, datastore.Reference(), "")
	disk.CapacityInKB = TemplateDiskMiB * 1024
	if spec.DeviceChange, err = append(devices, disk, card).ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd); err != nil {
		return nil, err
	}
	spec.GuestId, spec.NumCPUs, spec.MemoryMB = string(types.VirtualMachineGuestOsIdentifierUbuntu64Guest), 1, 1024
	spec.Files = &types.VirtualMachineFileInfo{VmPathName: "[" + Datastore + "]"}
	task, err := parent.CreateVM(ctx, spec, pool, nil)
	if err != nil {
		return nil, err
	}
	info, err := task.WaitForResult(ctx)
	if err != nil {
		return nil, err
	}
	created, _ := info.Result.(types.ManagedObjectReference)
	return object.NewVirtualMachine(s.Admin, created), nil
}

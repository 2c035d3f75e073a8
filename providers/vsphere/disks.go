package vsphere

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// CreateDisk makes a thin disk, on the emptiest datastore of its type that the VM's host has mounted.
func (c *cloud) CreateDisk(ctx context.Context, req providers.DiskRequest) error {
	return c.act(ctx, findVM, req.Machine.Owner, "create the disk "+req.Tag.Name, func(conn *conn, v *vm) (*object.Task, error) {
		view, err := c.storage(ctx, conn, true)
		if err != nil {
			return nil, err
		}
		place, err := view.placement(v.options[keyZone])
		if err != nil {
			return nil, err
		}
		target, err := c.diskTarget(ctx, conn, view.datacenter, place, req.Type)
		if err != nil {
			return nil, err
		}
		var host mo.HostSystem
		if err := conn.properties().RetrieveOne(ctx, *v.Runtime.Host, []string{"name", "datastore"}, &host); err != nil {
			return nil, err
		}
		datastores := mountedOn(host, target.datastores)
		if len(datastores) == 0 {
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "the host %s has mounted no datastore for the disk %s. Mount one, or choose another type", host.Name, req.Tag.Name)
		}
		best := slices.MaxFunc(datastores, func(a, b mo.Datastore) int { return cmp.Compare(a.Summary.FreeSpace, b.Summary.FreeSpace) })
		task, err := vslm.NewObjectManager(conn.Client).CreateDisk(ctx, types.VslmCreateSpec{
			Name: req.Tag.String(), CapacityInMB: req.SizeInMb, KeepAfterDeleteVm: new(true), Profile: target.profile,
			BackingSpec: &types.VslmCreateSpecDiskFileBackingSpec{
				VslmCreateSpecBackingSpec: types.VslmCreateSpecBackingSpec{Datastore: best.Self},
				ProvisioningType:          string(types.BaseConfigInfoDiskFileBackingInfoProvisioningTypeThin),
			},
		})
		if err != nil && !soap.IsSoapFault(err) {
			return nil, providers.Errorf(providers.OutcomeUnknown, "vCenter did not answer the request for the disk %s: %v. The operator looks for it before it tries again", req.Tag.Name, err)
		}
		return task, err
	})
}

// locate returns the datastore of a disk that has been listed, perhaps by an earlier process.
func (c *cloud) locate(ctx context.Context, conn *conn, d providers.Disk) (ref, error) {
	if known := c.session.disks.get(d.ID); known.name != "" {
		if config, err := c.session.readDisk(ctx, conn, known.datastore, d.ID); config != nil && config.Name == d.Tag.String() || err != nil {
			return known.datastore, err
		}
	}
	view, err := c.storage(ctx, conn, true)
	if err != nil {
		return ref{}, err
	}
	for _, datastore := range view.datastores {
		if config, err := c.session.readDisk(ctx, conn, datastore.Self, d.ID); config != nil && config.Name == d.Tag.String() {
			return datastore.Self, nil
		} else if err != nil && !soap.IsSoapFault(err) {
			return ref{}, err
		}
	}
	return ref{}, providers.Errorf(providers.NotFound, "the disk %s (%s) cannot be found", d.Tag.Name, d.ID)
}

// unusedDisk locates a disk, and refuses it if any VM has it.
func (c *cloud) unusedDisk(ctx context.Context, conn *conn, d providers.Disk) (ref, error) {
	datastore, err := c.locate(ctx, conn, d)
	if err != nil {
		return datastore, err
	}
	fresh := &firstClassDisk{providers.Disk{Tag: d.Tag, ID: d.ID}, datastore}
	switch err := c.session.readUsers(ctx, conn, []*firstClassDisk{fresh}); {
	case err != nil:
		return datastore, err
	case len(fresh.AttachedTo) > 0:
		return datastore, providers.DiskInUse(d, fresh.AttachedTo)
	case fresh.Busy:
		return datastore, providers.Errorf(providers.Unavailable, "vCenter cannot say whether a VM has the disk %s (%s). Check its datastore", d.Tag.Name, d.ID)
	}
	return datastore, nil
}

// AttachDisk uses a SCSI controller, since only there does the guest see the disk's UUID. It first adds one if all are full.
func (c *cloud) AttachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.act(ctx, findVM, m.Owner, "attach the disk "+d.Tag.Name, func(conn *conn, v *vm) (*object.Task, error) {
		if deviceOf(v.devices(), d.ID) != nil {
			return nil, nil
		}
		datastore, err := c.unusedDisk(ctx, conn, d)
		if err != nil {
			return nil, err
		}
		if !v.showsDiskUUIDs() {
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "the guest of VM %s could not tell its disks apart. Set its advanced setting %s to TRUE while it is off", v.Name, keyDiskUUIDs)
		}
		controller, unit, free := freeSCSIUnit(v.devices())
		if !free {
			device, err := v.devices().CreateSCSIController("pvscsi")
			if err != nil {
				return nil, err
			}
			return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
				ChangeVersion: v.Config.ChangeVersion, DeviceChange: []types.BaseVirtualDeviceConfigSpec{change(types.VirtualDeviceConfigSpecOperationAdd, device)},
			})
		}
		response, err := methods.AttachDisk_Task(ctx, conn, &types.AttachDisk_Task{This: v.Self, DiskId: types.ID{Id: d.ID}, Datastore: datastore, ControllerKey: controller, UnitNumber: &unit})
		if err != nil {
			return nil, err
		}
		return object.NewTask(conn.Client, response.Returnval), nil
	})
}

const keyDiskUUIDs = "disk.EnableUUID"

func (v *vm) showsDiskUUIDs() bool {
	for key, value := range v.options {
		if strings.EqualFold(key, keyDiskUUIDs) {
			return strings.EqualFold(value, "true") || value == "1"
		}
	}
	return false
}

func freeSCSIUnit(devices object.VirtualDeviceList) (controller, unit int32, free bool) {
	const units = 16
	for _, device := range devices.SelectByType((*types.VirtualSCSIController)(nil)) {
		scsi, ok := device.(types.BaseVirtualSCSIController)
		if !ok || scsi.GetVirtualSCSIController().SharedBus != types.VirtualSCSISharingNoSharing {
			continue
		}
		for unit := range int32(units) {
			own := scsi.GetVirtualSCSIController()
			if unit != cmp.Or(own.ScsiCtlrUnitNumber, 7) && !slices.ContainsFunc(devices, func(d types.BaseVirtualDevice) bool {
				other := d.GetVirtualDevice()
				return other.ControllerKey == own.Key && other.UnitNumber != nil && *other.UnitNumber == unit
			}) {
				return own.Key, unit, true
			}
		}
	}
	return 0, 0, false
}

// onDevice reconfigures the VM's device for a disk. vCenter allows neither growing nor detaching one that is in a snapshot.
func (c *cloud) onDevice(ctx context.Context, m *providers.Machine, d providers.Disk, what string, edit func(*vm, *types.VirtualDisk) (*types.VirtualMachineConfigSpec, error)) error {
	return c.act(ctx, findVM, m.Owner, what+" the disk "+d.Tag.Name, func(conn *conn, v *vm) (*object.Task, error) {
		device := deviceOf(v.devices(), d.ID)
		if device == nil {
			return nil, nil
		}
		spec, err := edit(v, device)
		if spec == nil {
			return nil, err
		}
		if len(v.RootSnapshot) > 0 {
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "cannot %s the disk %s while VM %s has snapshots. Delete them", what, d.Tag.Name, v.Name)
		}
		return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, *spec)
	})
}

// DetachDisk implements providers.DiskManager.
func (c *cloud) DetachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.onDevice(ctx, m, d, "detach", func(v *vm, device *types.VirtualDisk) (*types.VirtualMachineConfigSpec, error) {
		if !v.poweredOff() {
			return nil, providers.Errorf(providers.Failed, "VM %s runs, so the disk %s is not detached", v.Name, d.Tag.Name)
		}
		return new(v.detachment([]*types.VirtualDisk{device})), nil
	})
}

// GrowDisk implements providers.DiskManager.
func (c *cloud) GrowDisk(ctx context.Context, m *providers.Machine, d providers.Disk, sizeInMb int64) error {
	if m == nil {
		return c.onUnusedDisk(ctx, d, "grow", func(conn *conn, datastore ref) (*object.Task, error) {
			if config, err := c.session.readDisk(ctx, conn, datastore, d.ID); config == nil || config.CapacityInMB >= sizeInMb {
				return nil, err
			}
			return vslm.NewObjectManager(conn.Client).ExtendDisk(ctx, datastore, d.ID, sizeInMb)
		})
	}
	return c.onDevice(ctx, m, d, "grow", func(v *vm, device *types.VirtualDisk) (*types.VirtualMachineConfigSpec, error) {
		changes, err := layout{CreateRequest: providers.CreateRequest{Size: v1alpha1.Size{DiskSizeInMb: int32(sizeInMb)}}}.growth(device)
		if changes == nil {
			return nil, err
		}
		return &types.VirtualMachineConfigSpec{ChangeVersion: v.Config.ChangeVersion, DeviceChange: changes}, nil
	})
}

// DeleteDisk implements providers.DiskManager.
func (c *cloud) DeleteDisk(ctx context.Context, d providers.Disk) error {
	err := c.onUnusedDisk(ctx, d, "delete", func(conn *conn, datastore ref) (*object.Task, error) {
		return vslm.NewObjectManager(conn.Client).Delete(ctx, datastore, d.ID)
	})
	if providers.KindOf(err) == providers.NotFound {
		return nil
	}
	return err
}

// onUnusedDisk starts a task that Disks follows. If the last one has failed, it reports that instead, once.
func (c *cloud) onUnusedDisk(ctx context.Context, d providers.Disk, what string, start func(*conn, ref) (*object.Task, error)) error {
	return c.session.do(ctx, what+" the disk "+d.Tag.Name, func(conn *conn) error {
		datastore, err := c.unusedDisk(ctx, conn, d)
		if err != nil {
			return err
		}
		if c.session.disks.update(d.ID, func(e *catalogEntry) { err, e.failure = e.failure, nil }); err != nil {
			return err
		}
		task, err := start(conn, datastore)
		if task != nil {
			c.session.disks.update(d.ID, func(e *catalogEntry) { e.task = task.Reference() })
		}
		return err
	})
}

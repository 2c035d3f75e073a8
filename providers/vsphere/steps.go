package vsphere

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// step is a task on an existing VM. It is kept in memory only: after a restart
// the VM's state says what is left to do, and every step can be repeated.
type step struct {
	task, vm ref
	// what completes "cannot ...".
	what string
}

// begin follows a step. Until its task ends, the VM's own changes are not worth a notification.
func (s *session) begin(owner providers.Owner, started step) {
	s.steps.Update(owner, func(current *step) { *current = started })
	s.watch.track(owner, started.task)
}

type reader func(context.Context, *conn, providers.Owner) (*vm, error)

// act runs f on owner's VM as find reads it, and follows the task that f returns, if any.
func (c *cloud) act(ctx context.Context, find reader, owner providers.Owner, what string, f func(*conn, *vm) (*object.Task, error)) error {
	return c.session.do(ctx, what, func(conn *conn) error {
		v, err := find(ctx, conn, owner)
		c.session.observed.Delete(owner)
		if err != nil {
			return err
		} else if v == nil {
			return providers.Errorf(providers.NotFound, "cannot %s: it no longer exists", what)
		}
		started, err := f(conn, v)
		if err == nil && started != nil {
			c.session.begin(owner, step{started.Reference(), v.Self, what})
		}
		return err
	})
}

// powerActions maps an action to its name in error messages, and to the call that starts it.
var powerActions = map[providers.PowerAction]struct {
	what  string
	start func(object.VirtualMachine, context.Context) (*object.Task, error)
}{
	providers.PowerOn:  {"start the VM", object.VirtualMachine.PowerOn},
	providers.PowerOff: {"power the VM off", object.VirtualMachine.PowerOff},
	providers.ShutDown: {"stop the VM", shutDown},
	providers.Reset:    {"reset the VM", object.VirtualMachine.Reset},
}

// SetPower implements providers.PowerManager. PowerOn applies only to a VM that is off, and the rest only to one that is not.
func (c *cloud) SetPower(ctx context.Context, m *providers.Machine, action providers.PowerAction) error {
	call, ok := powerActions[action]
	if !ok {
		return providers.Errorf(providers.Failed, "unknown power action %q", action)
	}
	return c.act(ctx, findVM, m.Owner, call.what, func(conn *conn, v *vm) (*object.Task, error) {
		if v.poweredOff() != (action == providers.PowerOn) {
			return nil, nil
		}
		return call.start(*object.NewVirtualMachine(conn.Client, v.Self), ctx)
	})
}

// shutDown powers off a guest that cannot be asked to shut down.
func shutDown(handle object.VirtualMachine, ctx context.Context) (*object.Task, error) { //nolint:revive // It has the signature of govmomi's methods.
	if err := handle.ShutdownGuest(ctx); !fault.Is(err, &types.ToolsUnavailable{}) && !fault.Is(err, &types.InvalidPowerState{}) {
		return nil, err
	}
	return handle.PowerOff(ctx)
}

// lowMemory is the size beyond which vSphere hot-adds nothing to a Linux guest that has no more.
const lowMemory = 3072

func (v *vm) resizing(boot *types.VirtualDisk) v1alpha1.Resizing {
	r, hardware := v1alpha1.Resizing{Cold: true}, v.Config.Hardware
	// Whole sockets are added, so any count is possible only with one core per socket.
	if ptr.Deref(v.Config.CpuHotAddEnabled, false) && ptr.Deref(hardware.NumCoresPerSocket, 1) <= 1 {
		r.HotVCPUs = math.MaxInt32
	}
	if ptr.Deref(v.Config.MemoryHotAddEnabled, false) {
		if r.HotMemorySizeInMb = math.MaxInt32; hardware.MemoryMB <= lowMemory {
			r.HotMemorySizeInMb = lowMemory
		}
		r.HotMemoryStepInMb = int32(v.Config.HotPlugMemoryIncrementSize)
		if limit := v.Config.HotPlugMemoryLimit; limit > 0 {
			r.HotMemorySizeInMb = int32(min(limit, int64(r.HotMemorySizeInMb)))
		}
	}
	// A snapshot gives the disk a parent too. That is temporary, and is no reason to replace the VM.
	backing, flat := boot.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	r.Disk = flat && backing.Parent == nil || len(v.RootSnapshot) > 0
	return r
}

// Resize implements providers.PowerManager.
func (c *cloud) Resize(ctx context.Context, m *providers.Machine, size v1alpha1.Size, _ string) error {
	return c.act(ctx, findVM, m.Owner, "resize the VM", func(conn *conn, v *vm) (*object.Task, error) {
		own, _ := v.disks()
		l := layout{CreateRequest: providers.CreateRequest{Size: size}}
		spec := types.VirtualMachineConfigSpec{}
		switch {
		case sizeInMiB(bootDisk(own)) >= size.DiskSizeInMb:
			spec = l.sizing(v.Config.Hardware)
		case len(v.RootSnapshot) > 0:
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: the disk of VM %s cannot grow while it has snapshots. Delete them", v.Name)
		case len(own) == 0:
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: VM %s no longer has its original disk. Grow its disk in vCenter", v.Name)
		default:
			spec.DeviceChange, _ = l.growth(bootDisk(own)) // It refuses only a new linked clone.
		}
		spec.ChangeVersion = v.Config.ChangeVersion
		return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, spec)
	})
}

// Delete destroys the VM only once no one else's disk is attached to it, since
// Destroy deletes every disk that the VM or one of its snapshots refers to.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.act(ctx, findVM, m.Owner, "destroy the VM", func(conn *conn, v *vm) (*object.Task, error) {
		handle := object.NewVirtualMachine(conn.Client, v.Self)
		own, foreign := v.disks()
		switch {
		case !v.poweredOff():
			return handle.PowerOff(ctx)
		case len(v.RootSnapshot) > 0:
			return handle.RemoveAllSnapshot(ctx, new(true))
		case len(foreign) > 0:
			return handle.Reconfigure(ctx, v.detachment(foreign))
		case v.options[keySharedFolder] == "":
			return handle.Destroy(ctx)
		case len(own) > 0:
			return handle.Reconfigure(ctx, v.removal(own, types.VirtualDeviceConfigSpecFileOperationDestroy))
		}
		return c.unregister(ctx, conn, handle, v)
	})
}

// removal takes disks out of the VM, unless the VM has changed since it was read.
func (v *vm) removal(disks []*types.VirtualDisk, files types.VirtualDeviceConfigSpecFileOperation) types.VirtualMachineConfigSpec {
	spec := types.VirtualMachineConfigSpec{ChangeVersion: v.Config.ChangeVersion}
	for _, disk := range disks {
		remove := change(types.VirtualDeviceConfigSpecOperationRemove, disk)
		remove.FileOperation = files
		spec.DeviceChange = append(spec.DeviceChange, remove)
	}
	return spec
}

// detachment keeps the disks' files, also where a migration has put them into the VM's folder.
func (v *vm) detachment(disks []*types.VirtualDisk) types.VirtualMachineConfigSpec {
	spec := v.removal(disks, "")
	if slices.ContainsFunc(disks, v.inOwnFolder) {
		spec.ExtraConfig = options{keySharedFolder: "yes"}.list()
	}
	return spec
}

func (v *vm) inOwnFolder(disk *types.VirtualDisk) bool {
	backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo)
	home, _ := path.Split(v.Config.Files.VmPathName)
	return ok && home != "" && strings.HasPrefix(backing.GetVirtualDeviceFileBackingInfo().FileName, home)
}

// unregister removes a diskless VM file by file. Destroy might delete someone else's disk in the VM's folder.
func (c *cloud) unregister(ctx context.Context, conn *conn, handle *object.VirtualMachine, v *vm) (*object.Task, error) {
	scope, err := c.findScope(ctx, conn)
	if err != nil {
		return nil, err
	}
	var files mo.VirtualMachine
	if err := conn.properties().RetrieveOne(ctx, v.Self, []string{"layoutEx.file"}, &files); err != nil {
		return nil, err
	}
	if err := handle.Unregister(ctx); err != nil || files.LayoutEx == nil {
		return nil, err
	}
	var last *object.Task
	datacenter := object.NewDatacenter(conn.Client, scope.datacenter.Self)
	for _, file := range files.LayoutEx.File {
		if slices.Contains([]string{"config", "extendedConfig", "nvram", "log", "snapshotList"}, file.Type) {
			if last, err = object.NewFileManager(conn.Client).DeleteDatastoreFile(ctx, file.Name, datacenter); err != nil {
				return nil, err
			}
		}
	}
	return last, nil
}

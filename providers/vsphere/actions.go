package vsphere

import (
	"context"
	"math"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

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

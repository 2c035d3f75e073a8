package vsphere

import (
	"context"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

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

package vsphere

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/compress"
)

// Boot takes the first of these steps that is needed: adjust the hardware, write guestinfo, tag and power on.
// The first two share a task unless the cards change, and with them the MACs.
func (c *cloud) Boot(ctx context.Context, req providers.CreateRequest, render providers.Renderer) error {
	var renderErr error
	err := c.act(ctx, c.observedVM, req.Owner, "start the VM", func(conn *conn, v *vm) (*object.Task, error) {
		req.Zone = v.options[keyZone]
		l, err := withFreshInventory(c, func() (layout, error) { return c.layout(ctx, conn, req) })
		if err != nil {
			return nil, err
		}
		spec, want, err := adjustment(v, l)
		if err != nil {
			return nil, err
		}
		if v.poweredOff() && !strings.EqualFold(v.Config.Uuid, v.options[keyInstanceUID]) && v.options[keyUUIDSet] == "" {
			// Once only: a VM that keeps another UUID still works as a node, although its provider ID is not the one that Create returned.
			return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
				Uuid: v.options[keyInstanceUID], ExtraConfig: options{keyUUIDSet: "yes"}.list(),
			})
		}
		// The number of vCPUs comes first, since it must fit the cores per socket.
		if len(want) == 0 {
			if task, err := overrides(c.spec.Hardware).configure(ctx, conn, v); task != nil || err != nil {
				return task, err
			}
		}
		if macs := l.macs(v.Config.Hardware); macs != nil {
			var data providers.BootData
			if data, renderErr = render(v.machine(), macs); renderErr != nil {
				return nil, renderErr
			}
			if want.setBootData(v, data, req.NICs); v.poweredOff() {
				want[keyAddresses] = strings.Join(req.Declared, ",")
				spec.DeviceChange = append(spec.DeviceChange, connectCards(v.Config.Hardware)...)
			}
		} else if !v.poweredOff() {
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork,
				"spec.networks: the list differs from the networks of the running VM. Restore the list, or delete the ManagedNode and apply it again")
		}

		handle := object.NewVirtualMachine(conn.Client, v.Self)
		for key, value := range want {
			if v.options[key] != value {
				spec.ExtraConfig = want.list()
				return handle.Reconfigure(ctx, spec)
			}
		}
		if !v.poweredOff() {
			return nil, nil
		}
		if err := c.attachTags(ctx, conn, l.inv.tags, v.Self); err != nil {
			return nil, err
		}
		return handle.PowerOn(ctx)
	})
	if renderErr != nil {
		return renderErr
	}
	return err
}

// adjustment grows the disk. It also handles a spec that was edited since the
// clone, and a clone that did not apply all of its spec.
func adjustment(v *vm, l layout) (spec types.VirtualMachineConfigSpec, want options, err error) {
	own, _ := v.disks()
	hardware := v.Config.Hardware
	if !v.poweredOff() || l.fits(hardware, bootDisk(own)) {
		return spec, options{}, nil
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, l.Size, l.NICs)))
	if v.options[keyHardware] == digest {
		return spec, nil, providers.Errorf(providers.Invalid,
			"vCenter accepted the requested size and networks, but VM %s does not have them. Correct the VM in vCenter, or delete the ManagedNode and apply it again", v.Name)
	}
	spec = l.sizing(hardware)
	if spec.DeviceChange, err = l.growth(bootDisk(own)); err == nil && l.macs(hardware) == nil {
		var cards []types.BaseVirtualDeviceConfigSpec
		cards, err = l.newCards(hardware)
		spec.DeviceChange = append(spec.DeviceChange, cards...)
	}
	return spec, options{keyHardware: digest}, err
}

// connectCards makes every card connect at power-on. vCenter clears that flag on a clone that it customizes, and leaves
// it to the guest to connect the cards. cloud-init does so only if it runs the customization, and it prefers guestinfo.
func connectCards(hardware types.VirtualHardware) (changes []types.BaseVirtualDeviceConfigSpec) {
	for _, card := range cardsOf(hardware) {
		if connection := card.GetVirtualDevice().Connectable; connection != nil && !connection.StartConnected {
			connection.StartConnected = true
			changes = append(changes, change(types.VirtualDeviceConfigSpecOperationEdit, card))
		}
	}
	return changes
}

func (o options) setBootData(v *vm, data providers.BootData, nics []providers.NIC) {
	own, _ := v.disks()
	o[keyUserData], o[keyDisks] = data.ID, diskList(own, true)
	o.setCompressed(guestUserData, data.UserData)
	if !v.poweredOff() {
		return
	}
	// The vSphere cloud controller manager must report the node IP. It reads only metadata in plain base64, and then
	// prefers the static addresses in it, of whichever interface. So it is shown them only if they are the primary's.
	if slices.ContainsFunc(nics, func(nic providers.NIC) bool { return !nic.Primary && (nic.Address.IsValid() || nic.Address6.IsValid()) }) {
		o.setCompressed(guestMetadata, data.Metadata)
	} else {
		o[guestMetadata], o[guestMetadata+encodingKey] = base64.StdEncoding.EncodeToString(data.Metadata), "base64"
	}
}

func (o options) setCompressed(key string, data []byte) {
	o[key], o[key+encodingKey] = base64.StdEncoding.EncodeToString(compress.Gzip(data)), "gzip+base64"
}

// WipeUserData keeps the metadata: without it, cloud-init would take the next boot for a first one and fall back to DHCP.
func (c *cloud) WipeUserData(ctx context.Context, owner providers.Owner) error {
	return c.act(ctx, c.observedVM, owner, "wipe the VM's user data", func(conn *conn, v *vm) (*object.Task, error) {
		return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
			ExtraConfig: options{guestUserData: "", guestUserData + encodingKey: "", keyUserData: wiped}.list(),
		})
	})
}

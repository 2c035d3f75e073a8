package vsphere

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Adopt implements providers.Adopter. Only the first disk counts as the VM's own, and guestinfo stays as it is.
func (c *cloud) Adopt(ctx context.Context, claim providers.Claim) error {
	const what = "mark the VM"
	return c.session.do(ctx, what, func(conn *conn) error {
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		v, err := findClaimed(ctx, conn, inv, claim)
		if err != nil {
			return err
		}
		zone, err := zoneOf(ctx, conn, inv, v)
		if err != nil {
			return err
		}
		mark := options{keyCluster: claim.Owner.Cluster, keyName: claim.Owner.Name, keyInstanceUID: claim.InstanceUID, keyZone: zone, keyUserData: wiped, keyAdopted: "yes"}
		if disks := disksOf(v.devices()); len(disks) > 0 {
			mark[keyDisks] = diskList([]*types.VirtualDisk{bootDisk(disks)}, true)
		}
		task, err := object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
			ChangeVersion: v.Config.ChangeVersion, InstanceUuid: instanceUUID(claim.Owner), ExtraConfig: mark.list(),
		})
		if err == nil {
			c.session.steps.Store(claim.Owner, step{task.Reference(), what})
			c.session.watch.track(claim.Owner, task.Reference())
		}
		return err
	})
}

func cannotAdopt(format string, args ...any) error {
	return providers.Invalidf(v1alpha1.ReasonCannotAdopt, format, args...)
}

// biosUUIDs returns what the VM's BIOS UUID may be. Firmware reports its first three groups in either byte order.
func biosUUIDs(claim providers.Claim) []string {
	if claim.ProviderID != "" {
		return []string{strings.TrimPrefix(strings.ToLower(claim.ProviderID), "vsphere://")}
	}
	id, err := uuid.Parse(claim.SystemUUID)
	if err != nil {
		return nil
	}
	swapped := id
	slices.Reverse(swapped[0:4])
	slices.Reverse(swapped[4:6])
	slices.Reverse(swapped[6:8])
	return slices.Compact([]string{id.String(), swapped.String()})
}

func findClaimed(ctx context.Context, conn *conn, inv *inventory, claim providers.Claim) (*vm, error) {
	var found []object.Reference
	for _, id := range biosUUIDs(claim) {
		some, err := object.NewSearchIndex(conn.Client).FindAllByUuid(ctx, object.NewDatacenter(conn.Client, inv.datacenter.Self), id, true, new(false))
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	if len(found) != 1 {
		return nil, cannotAdopt("the group's datacenter has %d VMs with the BIOS UUID %s, and there must be one", len(found), strings.Join(biosUUIDs(claim), " or "))
	}
	v := &vm{}
	if err := conn.properties().RetrieveOne(ctx, found[0].Reference(), append([]string{"resourcePool"}, vmProperties...), &v.VirtualMachine); err != nil {
		return nil, err
	}
	if v.Config == nil || v.ResourcePool == nil || v.Parent == nil {
		return nil, cannotAdopt("VM %s is a template, is in a vApp, or cannot be read", v.Name)
	}
	switch v.options = object.OptionValueList(v.Config.ExtraConfig).StringMap(); {
	case v.options[keyCluster] == claim.Owner.Cluster && v.options[keyName] == claim.Owner.Name:
		return nil, providers.Queuedf(patience, "the VM has just been marked")
	case v.options[keyName] != "":
		return nil, cannotAdopt("VM %s bears the mark of %s/%s, and is left alone", v.Name, v.options[keyCluster], v.options[keyName])
	case claim.Name != "" && claim.Name != v.Name:
		return nil, cannotAdopt("the VM of Node %s is named %s; if it is the right one, rename it in vCenter", claim.Name, v.Name)
	}
	return v, nil
}

// zoneOf returns the zone whose pool holds v, which must also be in or below the group's folder.
func zoneOf(ctx context.Context, conn *conn, inv *inventory, v *vm) (string, error) {
	folders, err := mo.Ancestors(ctx, conn, conn.ServiceContent.PropertyCollector, *v.Parent)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(inv.placements, func(p placement) bool { return p.pool == *v.ResourcePool })
	if i < 0 || !slices.ContainsFunc(folders, func(f mo.ManagedEntity) bool { return f.Self == inv.folder }) {
		return "", cannotAdopt("VM %s is outside the group's folder or resource pools; move it there, or use another group", v.Name)
	}
	return inv.placements[i].zone, nil
}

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
func (c *cloud) Adopt(ctx context.Context, req providers.AdoptRequest) error {
	const what = "tag the VM"
	return c.session.do(ctx, what, func(conn *conn) error {
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		v, err := findAdoptable(ctx, conn, inv, req)
		if err != nil {
			return err
		}
		zone, err := zoneOf(ctx, conn, inv, v)
		if err != nil {
			return err
		}
		tag := options{keyCluster: req.Owner.Cluster, keyName: req.Owner.Name, keyInstanceUID: req.InstanceUID, keyZone: zone, keyUserData: wiped, keyAdopted: "yes"}
		if disks := disksOf(v.devices()); len(disks) > 0 {
			tag[keyDisks] = diskList([]*types.VirtualDisk{bootDisk(disks)}, true)
		}
		task, err := object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
			ChangeVersion: v.Config.ChangeVersion, InstanceUuid: instanceUUID(req.Owner), ExtraConfig: tag.list(),
		})
		if err == nil {
			c.session.begin(req.Owner, step{task: task.Reference(), what: what})
		}
		return err
	})
}

func cannotAdopt(format string, args ...any) error {
	return providers.Invalidf(v1alpha1.ReasonCannotAdopt, format, args...)
}

// biosUUIDs returns what the VM's BIOS UUID may be. Firmware reports its first three groups in either byte order.
func biosUUIDs(req providers.AdoptRequest) []string {
	if req.ProviderID != "" {
		return []string{strings.TrimPrefix(strings.ToLower(req.ProviderID), "vsphere://")}
	}
	id, err := uuid.Parse(req.SystemUUID)
	if err != nil {
		return nil
	}
	swapped := id
	slices.Reverse(swapped[0:4])
	slices.Reverse(swapped[4:6])
	slices.Reverse(swapped[6:8])
	return slices.Compact([]string{id.String(), swapped.String()})
}

func findAdoptable(ctx context.Context, conn *conn, inv *inventory, req providers.AdoptRequest) (*vm, error) {
	var found []object.Reference
	for _, id := range biosUUIDs(req) {
		some, err := object.NewSearchIndex(conn.Client).FindAllByUuid(ctx, object.NewDatacenter(conn.Client, inv.datacenter.Self), id, true, new(false))
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	if len(found) != 1 {
		return nil, cannotAdopt("the group's datacenter has %d VMs with the BIOS UUID %s. Adoption needs exactly one", len(found), strings.Join(biosUUIDs(req), " or "))
	}
	v := &vm{}
	if err := conn.properties().RetrieveOne(ctx, found[0].Reference(), append([]string{"resourcePool"}, vmProperties...), &v.VirtualMachine); err != nil {
		return nil, err
	}
	if v.Config == nil || v.ResourcePool == nil || v.Parent == nil {
		return nil, cannotAdopt("VM %s cannot be adopted. It is a template, is in a vApp, or cannot be read", v.Name)
	}
	switch v.options = object.OptionValueList(v.Config.ExtraConfig).StringMap(); {
	case v.options[keyCluster] == req.Owner.Cluster && v.options[keyName] == req.Owner.Name:
		return nil, providers.Queuedf(retrySoon, "the VM has just been adopted")
	case v.options[keyName] != "":
		return nil, cannotAdopt("VM %s already has the ownership tag of %s/%s. Adopt another VM", v.Name, v.options[keyCluster], v.options[keyName])
	case req.Name != "" && req.Name != v.Name:
		return nil, cannotAdopt("the VM of Node %s is named %s. If it is the right one, rename it in vCenter", req.Name, v.Name)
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
		return "", cannotAdopt("VM %s is outside the group's folder or resource pools. Move it there, or use another group", v.Name)
	}
	return inv.placements[i].zone, nil
}

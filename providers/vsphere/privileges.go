package vsphere

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// privileges lists, for each object, those that the account needs on it. A new VM inherits its folder's.
type privileges map[ref][]string

// add ignores an object that was not found.
func (p privileges) add(object ref, ids ...string) {
	if object != (ref{}) {
		p[object] = append(p[object], ids...)
	}
}

func clonePrivileges(from source, customized bool) []string {
	ids := []string{"VirtualMachine.Provisioning.Clone"}
	if from.config.Template {
		ids = []string{"VirtualMachine.Provisioning.DeployTemplate"}
	}
	if customized {
		ids = append(ids, "VirtualMachine.Provisioning.Customize")
	}
	return ids
}

func folderPrivileges(tagged bool) []string {
	ids := []string{"VirtualMachine.Inventory.CreateFromExisting", "VirtualMachine.Config.AdvancedConfig", "VirtualMachine.Interact.PowerOn"}
	if tagged {
		ids = append(ids, "InventoryService.Tagging.ObjectAttachable")
	}
	return ids
}

// granted asks vCenter about all of the privileges in one call. If it may not ask, none counts as missing.
func granted(ctx context.Context, conn *conn, needed ...privileges) ([]types.EntityPrivilege, error) {
	var sessions mo.SessionManager
	err := conn.properties().RetrieveOne(ctx, *conn.ServiceContent.SessionManager, []string{"currentSession"}, &sessions)
	if err != nil || sessions.CurrentSession == nil {
		return nil, err
	}
	all := privileges{}
	for _, p := range needed {
		for object, ids := range p {
			all.add(object, ids...)
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	response, err := methods.HasPrivilegeOnEntities(ctx, conn, &types.HasPrivilegeOnEntities{
		This: *conn.ServiceContent.AuthorizationManager, SessionId: sessions.CurrentSession.Key,
		Entity: slices.Collect(maps.Keys(all)), PrivId: slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(all))...)))),
	})
	if isForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return response.Returnval, nil
}

// missing returns "PRIVILEGE, PRIVILEGE on PATH" for each object on which the answer denies one of p.
func (p privileges) missing(answer []types.EntityPrivilege, dc *datacenter) (texts []string) {
	for _, entity := range answer {
		var ids []string
		for _, privilege := range entity.PrivAvailability {
			if !privilege.IsGranted && slices.Contains(p[entity.Entity], privilege.PrivId) {
				ids = append(ids, privilege.PrivId)
			}
		}
		if slices.Sort(ids); len(ids) > 0 {
			texts = append(texts, strings.Join(ids, ", ")+" on "+unescape(dc.path(entity.Entity)))
		}
	}
	slices.Sort(texts)
	return texts
}

// checkPrivileges checks the privileges needed to clone and start a VM.
func (p *clonePlan) checkPrivileges(ctx context.Context, conn *conn, datastore ref) error {
	needed := privileges{
		p.inv.template: clonePrivileges(p.from, p.customization != nil),
		p.inv.folder:   folderPrivileges(len(p.inv.tags) > 0),
		p.place.pool:   {"Resource.AssignVMToPool"},
		datastore:      {"Datastore.AllocateSpace"},
	}
	if sizeInMiB(bootDisk(disksOf(p.from.hardware.Device))) < p.Size.DiskSizeInMb {
		needed.add(p.inv.folder, "VirtualMachine.Config.DiskExtend")
	}
	if len(p.Disks) > 0 {
		needed.add(p.inv.folder, "VirtualMachine.Config.AddExistingDisk")
	}
	for _, n := range p.networks {
		needed.add(n.ref, "Network.Assign")
	}
	answer, err := granted(ctx, conn, needed)
	if missing := needed.missing(answer, p.inv.datacenter); len(missing) > 0 {
		return providers.Errorf(providers.Unauthorized, "cannot create the replacement: the account lacks %s. Grant it", strings.Join(missing, " and "))
	}
	return err
}

// groupNeeds are a group's privileges: those without which it can create no VM, and those that only some nodes or later steps need.
type groupNeeds struct{ toCreate, other privileges }

// inPlacement is for what one zone needs. Without that, a group of several zones can still create VMs.
func (n groupNeeds) inPlacement(inv *inventory) privileges {
	if len(inv.placements) > 1 {
		return n.other
	}
	return n.toCreate
}

func (c *cloud) groupNeeds(inv *inventory) groupNeeds {
	n := groupNeeds{privileges{}, privileges{}}
	n.toCreate.add(inv.folder, folderPrivileges(len(c.spec.Tags) > 0)...)
	for _, id := range []string{
		"Inventory.Delete", "Inventory.Unregister", "Interact.PowerOff", "Interact.Reset", "State.RemoveSnapshot", "Config.AddExistingDisk", "Config.AddNewDisk",
		"Config.AddRemoveDevice", "Config.Annotation", "Config.CPUCount", "Config.DiskExtend", "Config.EditDevice", "Config.Memory", "Config.RemoveDisk", "Config.Settings",
	} {
		n.other.add(inv.folder, "VirtualMachine."+id)
	}
	for _, place := range inv.placements {
		n.inPlacement(inv).add(place.pool, "Resource.AssignVMToPool")
		n.other.add(place.pool, "VApp.ApplicationConfig")
		// The members of a datastore cluster may have permissions of their own.
		if place.storage.Type != kindDatastoreCluster {
			n.inPlacement(inv).add(place.storage, "Datastore.AllocateSpace")
			n.other.add(place.storage, "Datastore.Browse", "Datastore.FileManagement")
		}
	}
	return n
}

// check returns one finding for each object.
func (n groupNeeds) check(ctx context.Context, conn *conn, dc *datacenter) (warnings, err error) {
	answer, err := granted(ctx, conn, n.toCreate, n.other)
	for _, text := range n.toCreate.missing(answer, dc) {
		err = providers.Combine(err, providers.Errorf(providers.Unauthorized, "cannot create a VM: the account lacks %s. Grant it", text))
	}
	for _, text := range n.other.missing(answer, dc) {
		warnings = providers.Combine(warnings, providers.Errorf(providers.Unauthorized, "the account lacks %s. Grant it, or some VMs cannot be created, changed or deleted", text))
	}
	return warnings, err
}

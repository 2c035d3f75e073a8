package vsphere

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/pbm"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/message"
)

// storageView is what data disks need of the inventory. It lacks the template, without which a disk can still be found and deleted.
type storageView struct {
	inventory
	datastores []mo.Datastore
	// named are the datastores that the group names, by themselves or through their cluster.
	named []ref
	// byPolicy says that a storage policy may choose any other datastore.
	byPolicy bool
	readAt   time.Time
}

func (c *cloud) storage(ctx context.Context, conn *conn, fresh bool) (*storageView, error) {
	if view := c.cachedStorage.Load(); view != nil && !fresh && c.session.clock.Since(view.readAt) < memo.Lifetime {
		return view, nil
	}
	dc, err := c.findDatacenter(ctx, conn, kindCompute, kindPool, kindDatastore)
	if err != nil {
		return nil, err
	}
	view := &storageView{inventory: inventory{datacenter: dc}, readAt: c.session.clock.Now()}
	// The group's own check reports a placement that is invalid.
	if view.placements, err = c.findPlacements(ctx, conn, dc); err != nil && providers.KindOf(err) != providers.Invalid {
		return nil, err
	}
	if err := retrieveAll(ctx, conn, dc.Self, []string{kindDatastore}, []string{"summary", "host", "parent"}, &view.datastores); err != nil {
		return nil, err
	}
	var named []ref
	for _, place := range view.placements {
		named = append(named, place.storage)
	}
	for _, t := range c.spec.StoragePolicies {
		if view.byPolicy = view.byPolicy || t.Policy != ""; t.Datastore != "" {
			named = append(named, dc.find(string(t.Datastore), dc.DatastoreFolder, kindDatastoreCluster, kindDatastore)...)
		}
	}
	for _, d := range view.datastores {
		if slices.Contains(named, d.Self) || d.Parent != nil && slices.Contains(named, *d.Parent) {
			view.named = append(view.named, d.Self)
		}
	}
	c.cachedStorage.Store(view)
	return view, nil
}

// mayHold leaves out a host's own datastore unless the group names it, or every host that is off would hold up new disks.
func (v *storageView) mayHold(d mo.Datastore) bool {
	return v.byPolicy && len(d.Host) > 1 || slices.Contains(v.named, d.Self)
}

func (v *storageView) zonesOf(datastore ref) (zones []string) {
	i := slices.IndexFunc(v.datastores, func(d mo.Datastore) bool { return d.Self == datastore })
	for _, place := range v.placements {
		if i >= 0 && place.mounts(v.datastores[i]) {
			zones = append(zones, place.zone)
		}
	}
	return zones
}

// mounts needs the datastore's host property.
func (p placement) mounts(d mo.Datastore) bool {
	return slices.Contains(p.compute.Datastore, d.Self) || slices.ContainsFunc(d.Host, func(m types.DatastoreHostMount) bool { return slices.Contains(p.compute.Host, m.Key) })
}

func mountedOn(host mo.HostSystem, datastores []mo.Datastore) []mo.Datastore {
	return slices.DeleteFunc(slices.Clone(datastores), func(d mo.Datastore) bool { return !slices.Contains(host.Datastore, d.Self) })
}

// diskTarget is where a disk of some type can go.
type diskTarget struct {
	// datastores has at least one. storage is the datastore or the datastore cluster that they come from, unless a policy chose others.
	datastores []mo.Datastore
	storage    ref
	profile    []types.BaseVirtualMachineProfileSpec
}

// diskTarget resolves a disk type in a placement. The empty type is the placement's own datastore.
func (c *cloud) diskTarget(ctx context.Context, conn *conn, dc *datacenter, place placement, diskType string) (t diskTarget, err error) {
	i := slices.IndexFunc(c.spec.StoragePolicies, func(p v1alpha1.VSphereStoragePolicy) bool { return string(p.Name) == diskType })
	field := fmt.Sprintf("storagePolicies[%d].", i)
	switch {
	case diskType == "":
	case i < 0:
		return t, invalid(v1alpha1.ReasonInvalidPlacement, "storagePolicies", "there is no item %q. Add it", diskType)
	case c.spec.StoragePolicies[i].Policy != "":
		return policyTarget(ctx, conn, place, field+"policy", c.spec.StoragePolicies[i].Policy)
	default:
		if place.storage, err = dc.findStorage(field+"datastore", string(c.spec.StoragePolicies[i].Datastore)); err != nil {
			return t, err
		}
		place.field = field
	}
	t.storage = place.storage
	t.datastores, err = usableDatastores(ctx, conn, place)
	return t, err
}

func findPolicy(ctx context.Context, conn *conn, field, name string) (*pbm.Client, pbmtypes.PbmProfileId, error) {
	client, err := pbm.NewClient(ctx, conn.Client)
	if err != nil {
		return nil, pbmtypes.PbmProfileId{}, err
	}
	profiles, err := client.ProfileMap(ctx)
	if err != nil {
		return nil, pbmtypes.PbmProfileId{}, err
	}
	if profiles.Name[name] == nil {
		return nil, pbmtypes.PbmProfileId{}, invalid(v1alpha1.ReasonInvalidPlacement, field, "there is no VM storage policy %q. Correct the name%s", name,
			message.Suggest(name, slices.Collect(maps.Keys(profiles.Name))))
	}
	return client, profiles.Name[name].GetPbmProfile().ProfileId, nil
}

// policyTarget prefers the placement's own datastores, if any is compatible with the policy.
func policyTarget(ctx context.Context, conn *conn, place placement, field, name string) (t diskTarget, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client, id, err := findPolicy(ctx, conn, field, name)
	if err != nil {
		return t, err
	}
	own, _ := usableDatastores(ctx, conn, place) // Without them, the others are considered.
	refs := slices.Clone(place.compute.Datastore)
	for _, d := range own {
		if !slices.Contains(refs, d.Self) {
			refs = append(refs, d.Self)
		}
	}
	var hubs []pbmtypes.PbmPlacementHub
	for _, r := range refs {
		hubs = append(hubs, pbmtypes.PbmPlacementHub{HubType: r.Type, HubId: r.Value})
	}
	result, err := client.CheckRequirements(ctx, hubs, nil, []pbmtypes.BasePbmPlacementRequirement{&pbmtypes.PbmPlacementCapabilityProfileRequirement{ProfileId: id}})
	if err != nil {
		return t, err
	}
	refs = slices.DeleteFunc(refs, func(r ref) bool {
		return !slices.ContainsFunc(result.CompatibleDatastores(), func(hub pbmtypes.PbmPlacementHub) bool { return hub.HubId == r.Value })
	})
	t.profile = []types.BaseVirtualMachineProfileSpec{&types.VirtualMachineDefinedProfileSpec{ProfileId: id.UniqueId}}
	if t.datastores = slices.DeleteFunc(own, func(d mo.Datastore) bool { return !slices.Contains(refs, d.Self) }); len(t.datastores) > 0 {
		t.storage = place.storage
		return t, nil
	}
	if t.datastores, err = readUsable(ctx, conn, refs); err == nil && len(t.datastores) == 0 {
		err = invalid(v1alpha1.ReasonInvalidPlacement, field, "no usable datastore of %s is compatible with %q. Mount one, or use another policy", unescape(place.compute.Name), name)
	}
	return t, err
}

// checkDiskTypes resolves their names. A type need not be available in every zone.
func (c *cloud) checkDiskTypes(ctx context.Context, conn *conn, dc *datacenter) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var checks []func() error
	for i, t := range c.spec.StoragePolicies {
		checks = append(checks, func() (err error) {
			if t.Policy != "" {
				_, _, err = findPolicy(ctx, conn, fmt.Sprintf("storagePolicies[%d].policy", i), t.Policy)
			} else {
				_, err = dc.findStorage(fmt.Sprintf("storagePolicies[%d].datastore", i), string(t.Datastore))
			}
			return err
		})
	}
	return providers.CheckAll(checks...)
}

// askStorageDRS keeps, of a datastore cluster's members, those that Storage DRS rates highest. If it is off or recommends none, all stay.
func (p *clonePlan) askStorageDRS(ctx context.Context, conn *conn) error {
	if p.storage.Type != kindDatastoreCluster {
		return nil
	}
	var pod mo.StoragePod
	if err := conn.properties().RetrieveOne(ctx, p.storage, []string{"podStorageDrsEntry"}, &pod); err != nil || pod.PodStorageDrsEntry == nil || !pod.PodStorageDrsEntry.StorageDrsConfig.PodConfig.Enabled {
		return err
	}
	clone := p.request(ref{})
	clone.Spec.Location.Datastore, clone.Spec.Location.Disk = nil, nil
	result, err := object.NewStorageResourceManager(conn.Client).RecommendDatastores(ctx, types.StoragePlacementSpec{
		Type: string(types.StoragePlacementSpecPlacementTypeClone), Vm: &clone.This, Folder: &clone.Folder, CloneName: clone.Name, CloneSpec: &clone.Spec,
		PodSelectionSpec:          types.StorageDrsPodSelectionSpec{StoragePod: &p.storage, InitialVmConfig: []types.VmPodConfigForPlacement{{StoragePod: p.storage}}},
		DisallowPrerequisiteMoves: new(true),
	})
	if soap.IsSoapFault(err) {
		return nil
	} else if err != nil {
		return err
	}
	ratings, best := map[ref]int32{}, int32(0)
	for _, recommendation := range result.Recommendations {
		for _, action := range recommendation.Action {
			if a, ok := action.(*types.StoragePlacementAction); ok && slices.ContainsFunc(p.datastores, func(d mo.Datastore) bool { return d.Self == a.Destination }) {
				ratings[a.Destination], best = max(ratings[a.Destination], recommendation.Rating), max(best, recommendation.Rating)
			}
		}
	}
	p.datastores = slices.DeleteFunc(p.datastores, func(d mo.Datastore) bool { return ratings[d.Self] < best })
	return nil
}

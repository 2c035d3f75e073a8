package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// inventory is what a group's names resolve to. It holds no client, so it outlives a login.
type inventory struct {
	datacenter *datacenter
	folder     ref
	template   ref
	placements []placement
	networks   []network
	tags       []string
}

// placement is where the VMs of one zone go.
type placement struct {
	// zone is empty for the group's own placement.
	zone string
	// field is the path in the group to this placement's fields.
	field string
	pool  ref
	// storage is a datastore or a datastore cluster.
	storage ref
	// compute says which hosts, networks and datastores the pool can reach.
	compute mo.ComputeResource
}

// placementKinds are what findPlacements and readNetworks need in the tree.
var placementKinds = []string{kindCompute, kindPool, kindDatastore, kindNetwork, "DistributedVirtualSwitch"}

func (c *cloud) inventory(ctx context.Context, conn *conn) (*inventory, error) {
	if inv := c.cached.Load(); inv != nil {
		return inv, nil
	}
	inv, err := c.readInventory(ctx, conn)
	if err != nil {
		return nil, providers.Split(err)[0]
	}
	return inv, nil
}

// readInventory goes on after a name that is wrong, and leaves that part of the inventory empty. It caches one that is whole.
func (c *cloud) readInventory(ctx context.Context, conn *conn) (*inventory, error) {
	dc, err := c.findDatacenter(ctx, conn, append([]string{kindVM}, placementKinds...)...)
	if err != nil {
		return nil, err
	}
	inv := &inventory{datacenter: dc}
	err = providers.CheckAll(
		func() (err error) { inv.folder, err = dc.findFolder(c.spec.Folder); return err },
		func() (err error) {
			inv.template, err = c.findTemplate(ctx, conn, dc, string(c.spec.Template))
			return err
		},
		func() (err error) { inv.placements, err = c.findPlacements(ctx, conn, dc); return err },
		func() (err error) { inv.networks, err = dc.readNetworks(ctx, conn); return err },
		func() (err error) { inv.tags, err = c.findTags(ctx, conn); return err },
	)
	// A datacenter can have many thousands of VMs, and each group keeps its inventory.
	kept := map[ref]entity{}
	for r, e := range dc.entities {
		if r.Type != kindVM || r == inv.template {
			kept[r] = e
		}
	}
	if dc.entities = kept; err == nil {
		c.cached.Store(inv)
	}
	return inv, err
}

// findScope resolves the datacenter and the folder, which hold the group's VMs. kinds are as for findDatacenter.
func (c *cloud) findScope(ctx context.Context, conn *conn, kinds ...string) (*inventory, error) {
	dc, err := c.findDatacenter(ctx, conn, kinds...)
	if err != nil {
		return nil, err
	}
	folder, err := dc.findFolder(c.spec.Folder)
	return &inventory{datacenter: dc, folder: folder}, err
}

// findPlacements returns those that resolve, also with an error.
func (c *cloud) findPlacements(ctx context.Context, conn *conn, dc *datacenter) (placements []placement, _ error) {
	find := func(place placement, spec v1alpha1.VSpherePlacement) error {
		place, err := findPlacement(ctx, conn, dc, place, spec)
		if err == nil {
			placements = append(placements, place)
		}
		return err
	}
	checks := []func() error{func() error {
		err := find(placement{}, c.spec.VSpherePlacement)
		if incomplete := c.spec.ResourcePool == "" || c.spec.Datastore == ""; len(c.spec.Zones) > 0 && incomplete && providers.KindOf(err) == providers.Invalid {
			return nil // A group may consist of zones alone.
		}
		return err
	}}
	for i, zone := range c.spec.Zones {
		checks = append(checks, func() error {
			return find(placement{zone: string(zone.Name), field: fmt.Sprintf("zones[%d].", i)}, v1alpha1.VSpherePlacement{
				ResourcePool: cmp.Or(zone.ResourcePool, c.spec.ResourcePool), Datastore: cmp.Or(zone.Datastore, c.spec.Datastore),
			})
		})
	}
	err := providers.CheckAll(checks...)
	return placements, err
}

func findPlacement(ctx context.Context, conn *conn, dc *datacenter, place placement, spec v1alpha1.VSpherePlacement) (_ placement, err error) {
	var storageErr error
	place.pool, err = dc.findPool(place.field+"resourcePool", spec.ResourcePool)
	place.storage, storageErr = dc.findStorage(place.field+"datastore", spec.Datastore)
	if err = providers.Combine(err, storageErr); err != nil {
		return place, err
	}
	compute, visible := dc.ancestor(place.pool, func(r ref) bool { return kindOf(r) == kindCompute })
	if !visible {
		return place, invalid(v1alpha1.ReasonInvalidPlacement, place.field+"resourcePool", "the cluster of %q cannot be read. Give the account access to it", spec.ResourcePool)
	}
	err = conn.properties().RetrieveOne(ctx, compute, []string{"name", "host", "network", "datastore"}, &place.compute)
	return place, err
}

func (inv *inventory) placement(zone string) (placement, error) {
	if i := slices.IndexFunc(inv.placements, func(p placement) bool { return p.zone == zone }); i >= 0 {
		return inv.placements[i], nil
	}
	var zones []string
	for _, p := range inv.placements {
		if p.zone != "" {
			zones = append(zones, p.zone)
		}
	}
	return placement{}, providers.Invalidf(v1alpha1.ReasonInvalidPlacement,
		"spec.zone: the group has no placement for %q. Use one of its zones [%s]", zone, strings.Join(zones, ", "))
}

// withFreshInventory runs resolve, and once more if a cached inventory may be why it failed.
func withFreshInventory[T any](c *cloud, resolve func() (T, error)) (T, error) {
	stale := c.cached.Load()
	resolved, err := resolve()
	if stale != nil && (isGone(err) || providers.KindOf(err) == providers.Invalid) {
		c.cached.CompareAndSwap(stale, nil)
		return resolve()
	}
	return resolved, err
}

// Identify implements providers.Cloud. It never answers from the cached inventory.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	identify := c.identifyTemplate
	if kind == v1alpha1.ReferenceNetwork {
		identify = c.identifyNetwork
	}
	reference := v1alpha1.Reference{Kind: kind, Name: name}
	err := c.session.do(ctx, "read the inventory", func(conn *conn) error {
		found, aliases, err := identify(ctx, conn, name)
		reference.ID, reference.Aliases = found.Value, slices.DeleteFunc(aliases, func(alias string) bool { return alias == name })
		return err
	})
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	return reference, nil
}

func (c *cloud) identifyTemplate(ctx context.Context, conn *conn, name string) (ref, []string, error) {
	dc, err := c.findDatacenter(ctx, conn, kindVM)
	if err != nil {
		return ref{}, nil, err
	}
	template, err := c.findTemplate(ctx, conn, dc, name)
	if err != nil {
		return ref{}, nil, err
	}
	return template, slices.DeleteFunc(dc.spellings(template, dc.VmFolder), func(alias string) bool {
		return !slices.Equal(dc.find(alias, dc.VmFolder, kindVM), []ref{template})
	}), nil
}

func (c *cloud) identifyNetwork(ctx context.Context, conn *conn, name string) (ref, []string, error) {
	dc, err := c.findDatacenter(ctx, conn, placementKinds...)
	if err != nil {
		return ref{}, nil, err
	}
	inv := &inventory{datacenter: dc}
	if inv.networks, err = dc.readNetworks(ctx, conn); err != nil {
		return ref{}, nil, err
	}
	// Placements only tell networks of one name apart, so an invalid placement is no reason to fail.
	if inv.placements, err = c.findPlacements(ctx, conn, dc); err != nil && providers.KindOf(err) != providers.Invalid {
		return ref{}, nil, err
	}
	n, err := inv.onlyNetwork(name)
	if err != nil {
		return ref{}, nil, err
	}
	aliases := dc.spellings(n.ref, dc.NetworkFolder)
	if n.switchID != "" {
		aliases = append(aliases, n.switchID)
	}
	return n.ref, slices.DeleteFunc(aliases, func(alias string) bool {
		other, err := inv.onlyNetwork(alias)
		return err != nil || other.ref != n.ref
	}), nil
}

// onlyNetwork returns the network that name means in every placement in which it means one.
func (inv *inventory) onlyNetwork(name string) (network, error) {
	matches := inv.matchNetworks(name)
	switch len(matches) {
	case 0:
		return network{}, inv.networkNotFound(name)
	case 1:
		return matches[0], nil
	}
	var resolved []network
	for _, place := range inv.placements {
		if n, err := inv.findNetwork(place, name); err == nil {
			resolved = append(resolved, n)
		}
	}
	if resolved = slices.CompactFunc(resolved, func(a, b network) bool { return a.ref == b.ref }); len(resolved) != 1 {
		return network{}, invalidNetwork(name, "matches several networks. Use one of their IDs instead: %s", networkIDs(matches))
	}
	return resolved[0], nil
}

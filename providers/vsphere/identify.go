package vsphere

import (
	"context"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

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
	template, err := dc.findTemplate(ctx, conn, name)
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
		return network{}, networkNotFound(name)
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

package vsphere

import (
	"context"
	"slices"

	"github.com/managednode/operator/providers"
)

// Check implements providers.Cloud. It checks each name whose own place in the inventory has been found.
func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, err error) {
	err = c.session.do(ctx, "read the inventory", func(conn *conn) error {
		info.Scope = conn.ServiceContent.About.InstanceUuid
		c.cached.Store(nil)
		inv, mistakes := c.readInventory(ctx, conn)
		if inv == nil || !providers.OnlyMistakes(mistakes) {
			return mistakes
		}
		needs := c.groupNeeds(inv)
		checks := []func() error{
			func() error { return mistakes },
			func() error { return c.checkTemplate(ctx, conn, inv, needs) },
			func() error { return c.checkDiskTypes(ctx, conn, inv.datacenter) },
			func() error { _, err := c.customization(ctx, conn); return err },
			func() error { return inv.checkNetworks(ctx, conn, networks, needs) },
		}
		for _, place := range inv.placements {
			checks = append(checks, func() error { _, err := usableDatastores(ctx, conn, place); return err })
		}
		info.Images = map[providers.ImageKey]string{{}: inv.template.Value}
		return providers.CheckAll(append(checks, func() (err error) {
			info.Warnings, err = needs.check(ctx, conn, inv.datacenter)
			return err
		})...)
	})
	return info, err
}

func (c *cloud) checkTemplate(ctx context.Context, conn *conn, inv *inventory, needs groupNeeds) error {
	if inv.template == (ref{}) {
		return nil
	}
	from, err := c.source(ctx, conn, inv)
	if err != nil {
		return err
	}
	needs.toCreate.add(inv.template, clonePrivileges(from, c.spec.CustomizationSpec != "")...)
	_, err = overrides(c.spec.Hardware).version(from.config.Version, nil)
	return err
}

func (inv *inventory) checkNetworks(ctx context.Context, conn *conn, names []string, needs groupNeeds) error {
	var checks []func() error
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(inv.matchNetworks(name)) == 0 })
	for _, name := range names {
		if !slices.Contains(existing, name) {
			checks = append(checks, func() error { return inv.networkNotFound(name) })
			continue
		}
		for _, place := range inv.placements {
			checks = append(checks, func() error {
				n, err := inv.findNetwork(place, name)
				needs.inPlacement(inv).add(n.ref, "Network.Assign")
				return err
			})
		}
	}
	for _, place := range inv.placements {
		checks = append(checks, func() error {
			resolved, err := inv.resolveNetworks(ctx, conn, place, existing)
			for _, n := range resolved {
				_, unusable := n.backing()
				err = providers.Combine(err, unusable)
			}
			return err
		})
	}
	return providers.CheckAll(checks...)
}

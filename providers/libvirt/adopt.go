package libvirt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func cannotAdopt(format string, args ...any) error {
	return providers.Invalidf(v1alpha1.ReasonCannotAdopt, format, args...)
}

// Adopt tags a domain whose first disk is in the group's storage pool. Only that disk counts as the machine's own.
func (c *cloud) Adopt(ctx context.Context, req providers.AdoptRequest) error {
	id := cmp.Or(strings.TrimPrefix(strings.ToLower(req.ProviderID), providerIDPrefix), req.SystemUUID)
	var unreachable error
	for _, h := range c.hosts {
		found := false
		err := h.do(ctx, "adopt the domain", func(conn *connection) error {
			d, err := conn.DomainLookupByUUID(parseUUID(id))
			if found = err == nil; !found {
				return err
			}
			if err := c.adopt(conn, d, req); err != nil {
				return err
			}
			defer h.notify(req.Owner) // No lifecycle event follows.
			_, err = h.ownerOf(conn, d, true)
			return err
		})
		if found {
			return err
		} else if providers.KindOf(err) != providers.NotFound {
			unreachable = err
		}
	}
	return cmp.Or(unreachable, cannotAdopt("no host of the group has a domain with the UUID %s. Add its host to the group", id))
}

func (c *cloud) adopt(conn *connection, d golibvirt.Domain, req providers.AdoptRequest) error {
	switch t, err := conn.readTag(d); {
	case err != nil || t.owner() == req.Owner:
		return err
	case t.Name != "":
		return cannotAdopt("the domain %s already has the ownership tag of %s. Adopt another", d.Name, t.owner())
	case req.Name != "" && req.Name != d.Name:
		return cannotAdopt("the domain of Node %s is named %s. If it is the right one, name it in spec.providerID", req.Name, d.Name)
	}
	definition, err := conn.definition(d, 0)
	if err != nil {
		return err
	}
	disks := slices.DeleteFunc(definition.Devices.Disks, func(disk libvirtxml.DomainDisk) bool {
		return disk.Device != "disk" || disk.Source == nil || disk.ReadOnly != nil || disk.Shareable != nil
	})
	var root golibvirt.StorageVol
	switch {
	case len(disks) > 0 && disks[0].Source.File != nil:
		root, err = conn.StorageVolLookupByPath(disks[0].Source.File.File)
	case len(disks) > 0 && disks[0].Source.Volume != nil:
		root = golibvirt.StorageVol{Pool: disks[0].Source.Volume.Pool, Name: disks[0].Source.Volume.Volume}
	}
	if err != nil && !answered(err) {
		return err
	}
	if root.Pool != c.spec.StoragePool || root.Name == c.spec.BaseVolume {
		return cannotAdopt("the first disk of the domain %s must be a volume in the storage pool %q, other than the base volume. Move it there, or use another group", d.Name, c.spec.StoragePool)
	}
	p, err := conn.StoragePoolLookupByName(root.Pool)
	if err = cmp.Or(err, conn.DomainSetAutostart(d, 1)); err != nil {
		return err
	}
	return conn.writeTag(d, tag{
		Cluster: req.Owner.Cluster, Name: req.Owner.Name, InstanceUID: req.InstanceUID, Domain: uuid.UUID(d.UUID).String(),
		Pool: uuid.UUID(p.UUID).String(), Root: root.Name, Device: disks[0].Target.Dev, Adopted: true, Wiped: true,
	})
}

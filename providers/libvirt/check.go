package libvirt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// bridgePrefix makes a network's name mean a bridge on the host, and not a libvirt network.
const bridgePrefix = "bridge:"

// Check passes if any host could create a machine. One that could not is skipped when a node is placed.
func (c *cloud) Check(ctx context.Context, networks []string) (providers.GroupInfo, error) {
	var first error
	for _, h := range c.hosts {
		err := h.do(ctx, "check the group", func(conn *connection) error {
			_, err := c.resolve(conn, networks)
			return err
		})
		if err == nil {
			return providers.GroupInfo{Scope: scope}, nil
		}
		first = cmp.Or(first, err)
	}
	return providers.GroupInfo{Scope: scope}, first
}

// Identify returns the name, since each host has its own volume or network of that name.
func (*cloud) Identify(_ context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	return v1alpha1.Reference{Kind: kind, Name: name, ID: name}, nil
}

// storagePool is a pool whose volumes are files in one folder.
type storagePool struct {
	ref       golibvirt.StoragePool
	folder    string
	available uint64
}

// resolve checks that a host has all that a new machine needs, and returns its storage pool.
func (c *cloud) resolve(conn *connection, networks []string) (p storagePool, err error) {
	ref, err := conn.StoragePoolLookupByName(c.spec.StoragePool)
	if is(err, golibvirt.ErrNoStoragePool) {
		return p, invalid(v1alpha1.ReasonInvalidPlacement, "storagePool", "there is no storage pool %q. Create it, or name another", c.spec.StoragePool)
	} else if err != nil {
		return p, err
	}
	// A refresh shows the free space, and files that were copied into the pool's folder. It is refused while a volume is being copied.
	_ = conn.StoragePoolRefresh(ref, 0)
	if p, err = conn.readPool(ref); err != nil {
		return p, err
	}
	if _, err := conn.StorageVolLookupByName(ref, c.spec.BaseVolume); is(err, golibvirt.ErrNoStorageVol) {
		return p, invalid(v1alpha1.ReasonInvalidTemplate, "baseVolume", "the storage pool %q has no volume %q. Copy the image there", ref.Name, c.spec.BaseVolume)
	} else if err != nil {
		return p, err
	}
	return p, conn.checkNetworks(networks)
}

func (c *connection) readPool(ref golibvirt.StoragePool) (storagePool, error) {
	var p libvirtxml.StoragePool
	text, err := c.StoragePoolGetXMLDesc(ref, 0)
	if err = cmp.Or(err, p.Unmarshal(text)); err != nil {
		return storagePool{}, err
	}
	if !slices.Contains([]string{"dir", "fs", "netfs"}, p.Type) || p.Target == nil || p.Available == nil {
		return storagePool{}, invalid(v1alpha1.ReasonInvalidPlacement, "storagePool", "%q has the type %s. Use a pool of the type dir, fs or netfs", ref.Name, p.Type)
	}
	return storagePool{ref, p.Target.Path, p.Available.Value}, nil
}

func (c *connection) checkNetworks(names []string) error {
	for _, name := range names {
		if bridge, ok := strings.CutPrefix(name, bridgePrefix); ok {
			// A host that has no driver for interfaces cannot say. A missing bridge then fails the machine's start.
			if _, err := c.InterfaceLookupByName(bridge); is(err, golibvirt.ErrNoInterface) {
				return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: there is no bridge %q. Create it, or correct the name", bridge)
			}
			continue
		}
		network, err := c.NetworkLookupByName(name)
		if is(err, golibvirt.ErrNoNetwork) {
			return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: there is no libvirt network %q. For a bridge, write %s%[1]s", name, bridgePrefix)
		} else if err != nil {
			return err
		}
		if active, err := c.NetworkIsActive(network); err != nil || active == 0 {
			return cmp.Or[error](err, providers.Errorf(providers.Unavailable, "the libvirt network %q is not active. Start it, and set it to autostart", name))
		}
	}
	return nil
}

func networksOf(req providers.CreateRequest) (names []string) {
	for _, nic := range req.NICs {
		names = append(names, nic.Network)
	}
	return names
}

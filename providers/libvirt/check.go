package libvirt

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// bridgePrefix makes a network's name mean a bridge on the host, and not a libvirt network.
const bridgePrefix = "bridge:"

// Check passes if any host could create a machine. One that could not is a warning, and is skipped when a node is placed.
func (c *cloud) Check(ctx context.Context, networks []string) (providers.GroupInfo, error) {
	info := providers.GroupInfo{Scope: scope, Images: map[providers.ImageKey]string{}}
	images, errs := make([]string, len(c.hosts)), make([]error, len(c.hosts))
	var wg sync.WaitGroup
	for i, h := range c.hosts {
		wg.Go(func() {
			errs[i] = h.do(ctx, "check the group", func(conn *connection) error {
				p, err := c.resolve(conn, networks)
				images[i] = p.imageID
				return err
			})
		})
	}
	wg.Wait()
	if !slices.Contains(errs, nil) {
		return info, providers.Combine(errs...)
	}
	for i, h := range c.hosts {
		if errs[i] == nil && images[i] != "" {
			info.Images[providers.ImageKey{Zone: h.name}] = images[i]
		}
	}
	info.Warnings = providers.Combine(errs...)
	return info, nil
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
	// imageID is when the base volume was last written, which alone tells a new file from an old one of its name.
	imageID string
}

// resolve checks that a host has all that a new machine needs, and returns its storage pool.
func (c *cloud) resolve(conn *connection, networks []string) (p storagePool, _ error) {
	err := providers.CheckAll(func() (err error) { p, err = c.resolvePool(conn); return err }, func() error { return conn.checkNetworks(networks) })
	return p, err
}

// suggest names the closest of the objects that a list call has returned. After an error, there are none.
func suggest[T any](name string, objects []T, nameOf func(T) string) string {
	var names []string
	for _, object := range objects {
		names = append(names, nameOf(object))
	}
	return message.Suggest(name, names)
}

func (c *cloud) resolvePool(conn *connection) (p storagePool, err error) {
	ref, err := conn.StoragePoolLookupByName(c.spec.StoragePool)
	if is(err, golibvirt.ErrNoStoragePool) {
		all, _, _ := conn.ConnectListAllStoragePools(1, 0)
		return p, invalid(v1alpha1.ReasonInvalidPlacement, "storagePool", "there is no storage pool %q. Create it, or name another%s",
			c.spec.StoragePool, suggest(c.spec.StoragePool, all, func(p golibvirt.StoragePool) string { return p.Name }))
	} else if err != nil {
		return p, err
	}
	// A refresh shows the free space, and files that were copied into the pool's folder. It is refused while a volume is being copied.
	_ = conn.StoragePoolRefresh(ref, 0)
	if p, err = conn.readPool(ref); err != nil {
		return p, err
	}
	base, err := conn.StorageVolLookupByName(ref, c.spec.BaseVolume)
	if is(err, golibvirt.ErrNoStorageVol) {
		all, _, _ := conn.StoragePoolListAllVolumes(ref, 1, 0)
		return p, invalid(v1alpha1.ReasonInvalidTemplate, "baseVolume", "the storage pool %q has no volume %q. Copy the image there%s",
			ref.Name, c.spec.BaseVolume, suggest(c.spec.BaseVolume, all, func(v golibvirt.StorageVol) string { return v.Name }))
	} else if err != nil {
		return p, err
	}
	var volume libvirtxml.StorageVolume
	text, err := conn.StorageVolGetXMLDesc(base, 0)
	if err = cmp.Or(err, volume.Unmarshal(text)); err == nil && volume.Target != nil && volume.Target.Timestamps != nil {
		p.imageID = "mtime " + volume.Target.Timestamps.Mtime
	}
	return p, err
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
	return storagePool{ref: ref, folder: p.Target.Path, available: p.Available.Value}, nil
}

func (c *connection) checkNetworks(names []string) error {
	var checks []func() error
	for _, name := range names {
		checks = append(checks, func() error { return c.checkNetwork(name) })
	}
	return providers.CheckAll(checks...)
}

func (c *connection) checkNetwork(name string) error {
	if bridge, ok := strings.CutPrefix(name, bridgePrefix); ok {
		// A host that has no driver for interfaces cannot say. A missing bridge then fails the machine's start.
		if _, err := c.InterfaceLookupByName(bridge); is(err, golibvirt.ErrNoInterface) {
			all, _, _ := c.ConnectListAllInterfaces(1, 0)
			return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: there is no bridge %q. Create it, or correct the name%s",
				bridge, suggest(bridge, all, func(i golibvirt.Interface) string { return i.Name }))
		}
		return nil
	}
	network, err := c.NetworkLookupByName(name)
	if is(err, golibvirt.ErrNoNetwork) {
		all, _, _ := c.ConnectListAllNetworks(1, 0)
		return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: there is no libvirt network %q. For a bridge, write %s%s",
			name, bridgePrefix+name, suggest(name, all, func(n golibvirt.Network) string { return n.Name }))
	} else if err != nil {
		return err
	}
	if active, err := c.NetworkIsActive(network); err != nil || active == 0 {
		return cmp.Or[error](err, providers.Errorf(providers.Unavailable, "the libvirt network %q is not active. Start it, and set it to autostart", name))
	}
	return nil
}

func networksOf(req providers.CreateRequest) (names []string) {
	for _, nic := range req.NICs {
		names = append(names, nic.Network)
	}
	return names
}

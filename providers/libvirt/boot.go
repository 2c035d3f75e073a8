package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nocloud"
)

// Boot first copies the base volume. Called again, it writes the ISO and starts the domain.
func (c *cloud) Boot(ctx context.Context, req providers.CreateRequest, render providers.Renderer) error {
	var found domain
	err := c.act(ctx, req.Owner, "", "read the machine", func(conn *connection, d domain) error {
		if found = d; d.tag.Base != "" {
			d.host.startCopy(conn, d)
		}
		return nil
	})
	if err != nil || found.tag.Base != "" {
		return err
	}
	data, err := render(found.machine, macs(req, found.tag))
	if err != nil {
		return err
	}
	return c.act(ctx, req.Owner, found.tag.Domain, "start the machine", func(conn *connection, d domain) error {
		if d.tag.UserDataID = data.ID; !d.active {
			d.tag.Metadata, d.tag.NetworkConfig, d.tag.Declared = string(data.Metadata), string(data.NetworkConfig), req.Declared
		}
		if err := conn.writeISO(d, data.UserData); err != nil {
			return err
		}
		if d.active {
			return conn.writeTag(d.ref, d.tag)
		}
		return conn.start(d, req)
	})
}

func (c *connection) start(d domain, req providers.CreateRequest) error {
	if err := cmp.Or(c.checkNetworks(networksOf(req)), c.growDisk(d, req.Size)); err != nil {
		return err
	}
	// As a volume, the console's log can be downloaded.
	if _, err := c.ensureVolume(d, d.tag.log(), 0); err != nil {
		return err
	}
	// The spec may have been edited since the create call.
	req.Name = d.ref.Name
	has, err := c.definition(d.ref, 0)
	if err != nil {
		return err
	}
	has.Devices.Disks = slices.DeleteFunc(has.Devices.Disks, func(disk libvirtxml.DomainDisk) bool { return disk.Target.Bus != "scsi" })
	if _, err := c.define(req, d.tag, d.pool, *has.Devices); err != nil {
		return err
	}
	if err := c.DomainSetAutostart(d.ref, 1); err != nil {
		return err
	}
	return c.DomainCreate(d.ref)
}

// WipeUserData overwrites the ISO with one that has only the metadata. Without that, cloud-init would take the next boot for a first one.
func (c *cloud) WipeUserData(ctx context.Context, owner providers.Owner) error {
	return c.act(ctx, owner, "", "wipe the user data", func(conn *connection, d domain) error {
		if err := conn.writeISO(d, nil); err != nil {
			return err
		}
		d.tag.UserDataID, d.tag.Wiped = "", true
		defer d.host.notify(owner) // No lifecycle event follows.
		return conn.writeTag(d.ref, d.tag)
	})
}

func (c *connection) writeISO(d domain, userData []byte) error {
	image, err := nocloud.ISO(providers.BootData{Metadata: []byte(d.tag.Metadata), NetworkConfig: []byte(d.tag.NetworkConfig), UserData: userData})
	if err != nil {
		return err
	}
	volume, err := c.ensureVolume(d, d.tag.iso(), nocloud.Size)
	if err != nil {
		return err
	}
	return c.StorageVolUpload(volume, bytes.NewReader(image), 0, nocloud.Size, 0)
}

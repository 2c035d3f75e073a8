package vsphere

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"slices"
	"sync"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

func (o options) setBootData(v *vm, data providers.BootData, nics []providers.NIC) {
	own, _ := v.disks()
	o[keyUserData], o[keyDisks] = data.ID, diskList(own, true)
	o.setCompressed(guestUserData, data.UserData)
	if !v.poweredOff() {
		return
	}
	// The vSphere cloud controller manager must report the node IP. It reads only metadata in plain base64, and then
	// prefers the static addresses in it, of whichever interface. So it is shown them only if they are the primary's.
	if slices.ContainsFunc(nics, func(nic providers.NIC) bool { return !nic.Primary && nic.Address.IsValid() }) {
		o.setCompressed(guestMetadata, data.Metadata)
	} else {
		o[guestMetadata], o[guestMetadata+encodingKey] = base64.StdEncoding.EncodeToString(data.Metadata), "base64"
	}
}

// gzipWriters are reused, since each takes about a megabyte.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (o options) setCompressed(key string, data []byte) {
	var compressed bytes.Buffer
	w, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&compressed)
	_, _ = w.Write(data) // Writing to memory cannot fail.
	_ = w.Close()
	o[key], o[key+encodingKey] = base64.StdEncoding.EncodeToString(compressed.Bytes()), "gzip+base64"
}

// WipeUserData keeps the metadata: without it, cloud-init would take the next boot for a first one and fall back to DHCP.
func (c *cloud) WipeUserData(ctx context.Context, owner providers.Owner) error {
	return c.act(ctx, c.observedVM, owner, "wipe the VM's user data", func(conn *conn, v *vm) (*object.Task, error) {
		return object.NewVirtualMachine(conn.Client, v.Self).Reconfigure(ctx, types.VirtualMachineConfigSpec{
			ExtraConfig: options{guestUserData: "", guestUserData + encodingKey: "", keyUserData: wiped}.list(),
		})
	})
}

package libvirt

import (
	"cmp"
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// SetPower does nothing to a machine that is already on or off as asked.
func (c *cloud) SetPower(ctx context.Context, m *providers.Machine, action providers.PowerAction) error {
	return c.act(ctx, m.Owner, m.SystemUUID, string(action)+" the machine", func(conn *connection, d domain) error {
		switch starts := action == providers.PowerOn || action == providers.Reset; {
		case starts && !d.active:
			return conn.DomainCreate(d.ref)
		case !d.active || action == providers.PowerOn:
			return nil
		case action == providers.ShutDown && !d.hung:
			return conn.DomainShutdown(d.ref)
		}
		// A reset cuts the power too. That also revives a guest which is paused, or whose QEMU hangs.
		if err := conn.DomainDestroy(d.ref); err != nil || action != providers.Reset {
			return err
		}
		return conn.DomainCreate(d.ref)
	})
}

// Resize grows the disk at any time. It changes vCPUs and memory only while the machine is off.
func (c *cloud) Resize(ctx context.Context, m *providers.Machine, size v1alpha1.Size, _ string) error {
	return c.act(ctx, m.Owner, m.SystemUUID, "resize the machine", func(conn *connection, d domain) error {
		if err := conn.growDisk(d, size); err != nil || d.active {
			return err
		}
		// Each maximum is set before its value.
		for _, maximum := range []uint32{uint32(golibvirt.DomainVCPUMaximum), 0} {
			flags := uint32(golibvirt.DomainAffectConfig) | maximum // The flag for a maximum is the same for memory.
			if err := cmp.Or(conn.DomainSetVcpusFlags(d.ref, uint32(size.VCPUs), flags), conn.DomainSetMemoryFlags(d.ref, uint64(size.MemorySizeInMb)<<10, flags)); err != nil {
				return err
			}
		}
		return nil
	})
}

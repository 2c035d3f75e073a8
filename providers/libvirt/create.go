package libvirt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// hostReserveMiB is the memory that is left to a host itself.
const hostReserveMiB = 1024

// placement is a host that has room for a machine.
type placement struct {
	host    *host
	pool    storagePool
	freeMiB int64
	gpus    []libvirtxml.DomainHostdev
}

// Create defines the domain. Boot makes its volumes.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, err error) {
	err = c.whilePlacing(ctx, req, func() error {
		candidates, err := c.place(ctx, req)
		if err != nil || req.DryRun {
			return err
		}
		p := candidates[0]
		t := tag{
			Cluster: req.Owner.Cluster, Name: req.Owner.Name, InstanceUID: req.InstanceUID, Domain: req.InstanceUID, Declared: req.Declared,
			Pool: uuid.UUID(p.pool.ref.UUID).String(), Root: req.Name + "-" + req.InstanceUID + ".qcow2", Device: "vda", Base: c.spec.BaseVolume, Firmware: c.spec.Firmware,
		}
		if err := commit(ctx, p.host.name+"/"+t.Pool); err != nil {
			return err
		}
		result = providers.CreateResult{Handle: t.Domain, ProviderID: providerIDPrefix + t.Domain, ImageID: p.pool.imageID}
		return p.host.do(ctx, "define the domain", func(conn *connection) error {
			// A call that is sent again must not reset a domain that the first has defined.
			d, err := conn.DomainLookupByUUID(parseUUID(t.Domain))
			if is(err, golibvirt.ErrNoDomain) {
				d, err = conn.define(req, t, p.pool.ref, libvirtxml.DomainDeviceList{Hostdevs: p.gpus})
			}
			if err == nil {
				_, err = p.host.ownerOf(conn, d, true)
			}
			if err != nil && !answered(err) {
				return providers.Errorf(providers.OutcomeUnknown, "defining the domain got no answer: %v", err)
			}
			return err
		})
	})
	return result, err
}

func (c *cloud) whilePlacing(ctx context.Context, req providers.CreateRequest, step func() error) error {
	if req.GPUs.Count == 0 {
		return c.placing.Do(ctx, step)
	}
	return c.placing.Do(ctx, func() error { return c.claimingGPUs.Do(ctx, step) })
}

// Hosts returns the same hosts that Create chooses from.
func (c *cloud) Hosts(ctx context.Context, req providers.CreateRequest) (ids []string, err error) {
	candidates, err := c.place(ctx, req)
	for _, p := range candidates {
		ids = append(ids, p.host.id)
	}
	return ids, err
}

// place returns the hosts that could take the machine, the one with the most free memory first.
func (c *cloud) place(ctx context.Context, req providers.CreateRequest) (candidates []placement, err error) {
	// A call that is sent again goes to the same host.
	zone, _, _ := strings.Cut(cmp.Or(req.ProviderState, req.Zone), "/")
	var refusals []error
	for _, h := range c.hosts {
		if zone != "" && zone != h.name || req.Host != "" && req.Host != h.id {
			continue
		}
		p := placement{host: h}
		if err := h.do(ctx, "check the host", func(conn *connection) error { return c.measure(ctx, conn, &p, req) }); err != nil {
			refusals = append(refusals, err)
		} else {
			candidates = append(candidates, p)
		}
	}
	switch {
	case len(candidates) > 0:
		slices.SortStableFunc(candidates, func(a, b placement) int { return cmp.Compare(b.freeMiB, a.freeMiB) })
		return candidates, nil
	case len(refusals) == 0:
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidPlacement, "spec.zone: the group has no host %q. Add it there, or choose another zone", cmp.Or(zone, req.Host))
	}
	// A refusal that may pass comes first, so that the node is not Stalled while some host may yet take it.
	i := max(0, slices.IndexFunc(refusals, func(err error) bool { return providers.KindOf(err) != providers.Invalid }))
	refusal, _ := errors.AsType[*providers.Error](refusals[i])
	combined := *refusal
	combined.Message = strings.ReplaceAll(errors.Join(refusals...).Error(), "\n", ". ")
	return nil, &combined
}

// measure refuses a host that cannot take the machine. The owner's current machine counts as gone.
func (c *cloud) measure(ctx context.Context, conn *connection, p *placement, req providers.CreateRequest) (err error) {
	if p.pool, err = c.resolve(conn, networksOf(req)); err != nil {
		return err
	}
	diskMiB, err := diskSpace(req, p.host.name)
	if err != nil {
		return err
	}
	_, memoryKiB, cpus, _, _, _, _, _, err := conn.NodeGetInfo()
	if err != nil {
		return err
	}
	domains, _, err := conn.ConnectListAllDomains(1, 0)
	if err != nil {
		return err
	}
	p.freeMiB = int64(memoryKiB>>10) - hostReserveMiB
	tagged, freeDisk := p.host.indexed(ctx, func(owner providers.Owner) bool { return owner.Name != "" }), p.pool.available
	for _, d := range domains {
		owner, managed := tagged[d.UUID]
		if owner == req.Owner {
			allocated, _, _, _ := conn.DomainGetBlockInfo(d, "vda", 0) // Zero if there is no such disk.
			freeDisk += allocated
			continue
		}
		if d.Name == req.Name {
			return providers.Invalidf(v1alpha1.ReasonNameConflict, "another domain is named %s. Rename that one, or give this node another name", d.Name)
		}
		// A stopped machine of ours is about to start. Anyone else's counts only while it runs.
		if state, kib, _, _, _, err := conn.DomainGetInfo(d); err != nil && !is(err, golibvirt.ErrNoDomain) {
			return err
		} else if managed || golibvirt.DomainState(state) != golibvirt.DomainShutoff {
			p.freeMiB -= int64(kib >> 10)
		}
	}
	if size := req.Size; size.VCPUs > cpus || int64(size.MemorySizeInMb) > p.freeMiB || uint64(diskMiB) > freeDisk/mebibyte {
		return providers.Errorf(providers.OutOfCapacity, "there is room for only %d vCPUs, %d MiB of memory and %d MiB of disk. Free some, or ask for less", cpus, max(0, p.freeMiB), freeDisk/mebibyte)
	}
	if req.GPUs.Count > 0 {
		p.gpus, err = conn.freeGPUs(gpuTypes(&c.spec)[string(req.GPUs.Type)], req.GPUs.Count, func(id golibvirt.UUID) bool { return tagged[id] == req.Owner })
	}
	return err
}

// diskSpace returns how many MiB a machine and its data disks add to a host's pool. It refuses a host that lacks one of those disks.
func diskSpace(req providers.CreateRequest, host string) (int64, error) {
	sum := int64(req.Size.DiskSizeInMb)
	for _, d := range req.Disks {
		if d.Existing != nil && !slices.Contains(d.Existing.Zones, host) {
			return 0, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "the disk %s is on %s, and disks do not move", d.Name, strings.Join(d.Existing.Zones, ", "))
		}
		sum += max(0, d.SizeInMb-cmp.Or(d.Existing, &providers.Disk{}).SizeInMb)
	}
	return sum, nil
}

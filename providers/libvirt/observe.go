package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/console"
)

const mebibyte = 1 << 20

// domain is one that has our tag, as it was just read.
type domain struct {
	host *host
	ref  golibvirt.Domain
	tag  tag
	pool golibvirt.StoragePool
	// active is true while its QEMU process exists. hung says that the process has stopped answering libvirt.
	active, hung bool
	machine      *providers.Machine
}

// Observe reads the host that the record names, and any other whose index has the owner.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (providers.Observation, error) {
	var (
		seen        = providers.Observation{Scope: scope}
		home, id, _ = strings.Cut(cmp.Or(record, &providers.CreateRecord{}).ProviderState, "/")
		failure     error
		sawPool     bool
	)
	for _, h := range c.hosts {
		// If the record names no host that the group lists, the machine may be on any.
		expected := record != nil && (h.name == home || !slices.ContainsFunc(c.hosts, func(h *host) bool { return h.name == home }))
		if !expected && len(h.domainsOf(ctx, owner)) == 0 {
			continue
		}
		// The copy is read first. One that ends later is then reported through Notify.
		h.reportCopy(owner, &seen)
		failure = cmp.Or(failure, h.do(ctx, "read the machine", func(conn *connection) error {
			machines, err := h.machinesOf(ctx, conn, owner)
			if seen.Machines = append(seen.Machines, machines...); err != nil || len(machines) > 0 || id == "" {
				return err
			}
			_, err = conn.StoragePoolLookupByUUID(parseUUID(id))
			if sawPool = sawPool || err == nil && h.name == home; is(err, golibvirt.ErrNoStoragePool) {
				return nil
			}
			return err
		}))
	}
	switch {
	case len(seen.Machines) > 0:
	case failure != nil:
		return seen, failure
	case id != "" && !sawPool:
		return seen, invalid(v1alpha1.ReasonMachineInaccessible, "hosts", "the machine was on host %s, in the storage pool %s, and the group has no such host with that pool. List that host again", home, id)
	}
	return seen, nil
}

// parseUUID returns zeros, which name nothing, for any other text.
func parseUUID(text string) golibvirt.UUID {
	id, _ := uuid.Parse(text)
	return golibvirt.UUID(id)
}

func (h *host) machinesOf(ctx context.Context, c *connection, owner providers.Owner) (machines []*providers.Machine, err error) {
	if err := h.index(c, false); err != nil {
		return nil, err
	}
	for _, id := range h.domainsOf(ctx, owner) {
		d, err := h.read(c, id, owner)
		if is(err, golibvirt.ErrNoDomain) {
			continue
		} else if err != nil {
			return nil, err
		}
		if d.active {
			d.machine.Addresses = c.leases(d.ref)
		}
		d.machine.Report, machines = h.readReport(ctx, c, d), append(machines, d.machine)
	}
	return machines, nil
}

// read fails with ErrNoDomain unless the domain has owner's tag.
func (h *host) read(c *connection, id golibvirt.UUID, owner providers.Owner) (d domain, err error) {
	d.host = h
	if d.ref, err = c.DomainLookupByUUID(id); err != nil {
		return d, err
	}
	if d.tag, err = c.readTag(d.ref); err != nil || d.tag.owner() != owner {
		return d, cmp.Or[error](err, golibvirt.Error{Code: uint32(golibvirt.ErrNoDomain), Message: "the domain does not have this node's ownership tag"})
	}
	state, memoryKiB, configuredKiB, vcpus, _, err := c.DomainGetInfo(d.ref)
	if err != nil {
		return d, err
	}
	t := d.tag
	d.pool, _ = c.StoragePoolLookupByUUID(parseUUID(t.Pool)) // Without it the machine is still seen, and each call on its volumes fails.
	m := &providers.Machine{
		Owner: owner, InstanceUID: t.InstanceUID, ProviderID: providerIDPrefix + t.Domain, SystemUUID: t.Domain, Power: providers.Running,
		Zone: h.name, Host: h.id, Location: "host " + h.name, ProviderState: h.name + "/" + t.Pool, Resizing: v1alpha1.Resizing{Cold: true, Disk: true},
		Declared: t.Declared, Adopted: t.Adopted, UserDataID: t.UserDataID, Wiped: t.Wiped,
	}
	switch golibvirt.DomainState(state) {
	case golibvirt.DomainShutoff:
		// A resize sets the maximum first, so it has ended only once this has changed too.
		m.Power, memoryKiB = providers.Stopped, configuredKiB
	case golibvirt.DomainCrashed:
		m.Power, m.Fault = providers.Broken, errors.New("the guest has crashed")
	}
	m.Size, d.active, d.machine = v1alpha1.Size{VCPUs: int32(vcpus), MemorySizeInMb: int32(memoryKiB >> 10)}, m.Power != providers.Stopped, m
	control, _, occupiedMs, _ := c.DomainGetControlInfo(d.ref, 0) // It fails for a domain that is off.
	if d.hung = control == uint32(golibvirt.DomainControlOccupied) && occupiedMs > uint64(callTimeout.Milliseconds()/2); d.hung || t.Base != "" {
		return d, nil
	}
	_, capacity, _, err := c.DomainGetBlockInfo(d.ref, t.Device, 0)
	if m.Size.DiskSizeInMb = int32(capacity / mebibyte); err == nil {
		m.Disks = []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(m.Size.DiskSizeInMb)}}
	} else if !answered(err) { // An answer means that a deletion has removed the volume.
		return d, err
	}
	return d, nil
}

// leases returns the addresses that libvirt's own DHCP server has given out. A bridge has none.
func (c *connection) leases(d golibvirt.Domain) (addresses []netip.Addr) {
	interfaces, _ := c.DomainInterfaceAddresses(d, uint32(golibvirt.DomainInterfaceAddressesSrcLease), 0)
	for _, iface := range interfaces {
		for _, lease := range iface.Addrs {
			if addr, err := netip.ParseAddr(lease.Addr); err == nil {
				addresses = append(addresses, addr)
			}
		}
	}
	return addresses
}

// report is the last that a guest has written, and the size of its console log when that was read.
type report struct {
	text string
	size uint64
}

// readReport downloads the end of the console's log if that has grown. If it cannot, the last report stands.
func (h *host) readReport(ctx context.Context, c *connection, d domain) string {
	h.mu.Lock()
	last := h.reports[d.ref.UUID]
	h.mu.Unlock()
	volume, err := c.StorageVolLookupByName(d.pool, d.tag.log())
	if err != nil {
		return last.text
	}
	_, _, size, err := c.StorageVolGetInfoFlags(volume, uint32(golibvirt.StorageVolGetPhysical))
	if err != nil || size == last.size {
		return last.text
	}
	// The library never ends a download's stream, so libvirtd would keep each open for as long as the connection.
	download, err := h.dial(ctx)
	if err != nil {
		return last.text
	}
	defer download.close()
	defer time.AfterFunc(dialTimeout, download.close).Stop()
	var log bytes.Buffer
	if length := min(size, console.Tail); download.StorageVolDownload(volume, &log, size-length, length, 0) == nil {
		last = report{cmp.Or(console.Report(log.Bytes()), last.text), size}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.reports[d.ref.UUID] = last
	}
	return last.text
}

// act runs a step on owner's domain, after reading its tag again. An empty systemUUID means any of owner's.
func (c *cloud) act(ctx context.Context, owner providers.Owner, systemUUID, what string, step func(*connection, domain) error) error {
	for _, h := range c.hosts {
		for _, id := range h.domainsOf(ctx, owner) {
			if systemUUID != "" && id != parseUUID(systemUUID) {
				continue
			}
			return h.do(ctx, what, func(conn *connection) error {
				d, err := h.read(conn, id, owner)
				if err != nil {
					return err
				}
				return step(conn, d)
			})
		}
	}
	return providers.Errorf(providers.NotFound, "cannot %s: no domain has this node's ownership tag", what)
}

// List keeps the machines of an unreachable host as they were last seen.
func (c *cloud) List(ctx context.Context, cluster string, _ []string) (owners []providers.Owner, err error) {
	for _, h := range c.hosts {
		_ = h.do(ctx, "list domains", func(conn *connection) error { return h.index(conn, true) })
		for _, owner := range h.indexed(ctx, func(owner providers.Owner) bool { return owner.Cluster == cluster }) {
			if !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
	}
	return owners, nil
}

package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/message"
)

// hostName is empty if the account may not read the host.
func (s *session) hostName(ctx context.Context, conn *conn, host *ref) (string, error) {
	if host == nil {
		return "", nil
	}
	return memo.Get(s.hostNames, host.Value, func() (string, error) {
		var h mo.HostSystem
		if err := conn.properties().RetrieveOne(ctx, *host, []string{"name"}, &h); err != nil && !isForbidden(err) && !isGone(err) {
			return "", err
		}
		return h.Name, nil
	})
}

// Hosts implements providers.Spreader.
func (c *cloud) Hosts(ctx context.Context, req providers.CreateRequest) (names []string, err error) {
	err = c.session.do(ctx, "read the hosts", func(conn *conn) error {
		hosts, err := withFreshInventory(c, func() ([]candidate, error) {
			p, err := c.planAnyHost(ctx, conn, req)
			if err != nil {
				return nil, err
			}
			return c.candidates(ctx, conn, p)
		})
		names = nil
		for _, h := range hosts {
			names = append(names, h.Name)
		}
		return err
	})
	return names, err
}

// candidate is a host that can take a VM.
type candidate struct {
	mo.HostSystem
	gpus gpuStock
}

// chooseHost leaves the choice to vCenter unless the VM has a reason to be on a certain host.
func (c *cloud) chooseHost(ctx context.Context, conn *conn, p *clonePlan) error {
	if p.Host == "" && p.GPUs.Count == 0 && len(p.Disks) == 0 {
		return nil
	}
	hosts, err := c.candidates(ctx, conn, p)
	if err != nil {
		return err
	}
	p.host, p.datastores = &hosts[0], mountedOn(hosts[0].HostSystem, p.datastores)
	return nil
}

// candidates returns the hosts that can take the VM, the one with the most free memory first.
func (c *cloud) candidates(ctx context.Context, conn *conn, p *clonePlan) (found []candidate, _ error) {
	// Hosts come and go, so the inventory's list is not used.
	var (
		compute mo.ComputeResource
		hosts   []mo.HostSystem
	)
	err := conn.properties().RetrieveOne(ctx, p.place.compute.Self, []string{"host", "environmentBrowser"}, &compute)
	if err == nil && len(compute.Host) > 0 {
		err = conn.properties().Retrieve(ctx, compute.Host, []string{
			"name", "datastore", "vm", "summary.hardware", "summary.quickStats", "runtime.connectionState", "runtime.inMaintenanceMode"}, &hosts)
	}
	if err != nil {
		return nil, err
	}
	var refusals []string
	for _, host := range hosts {
		if p.Host != "" && p.Host != host.Name {
			continue
		}
		h, why := candidate{HostSystem: host}, p.refusal(host)
		if why == "" && p.GPUs.Count > 0 {
			if h.gpus, err = readGPUs(ctx, conn, *compute.EnvironmentBrowser, host, p.gpu, p.Owner); err != nil {
				return nil, err
			}
			why = c.session.gpus.refusal(h, p)
		}
		if why == "" {
			found = append(found, h)
		} else {
			refusals = append(refusals, host.Name+" "+why)
		}
	}
	if len(found) == 0 {
		return nil, providers.Errorf(providers.OutOfCapacity, "no host of %s can take the VM: %s", unescape(p.place.compute.Name), cmp.Or(message.Choices(refusals), "it has none"))
	}
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.gpus.sharers, b.gpus.sharers), cmp.Compare(freeMemory(b.HostSystem), freeMemory(a.HostSystem)), cmp.Compare(len(a.Vm), len(b.Vm)), strings.Compare(a.Name, b.Name))
	})
	return found, nil
}

// freeMemory is in GiB, so that hosts with about the same are told apart by their number of VMs.
func freeMemory(host mo.HostSystem) int64 {
	return (host.Summary.Hardware.MemorySize/mebibyte - int64(host.Summary.QuickStats.OverallMemoryUsage)) >> 10
}

// refusal continues a sentence that begins with the host's name, or is empty if the host can take the VM.
func (p *clonePlan) refusal(host mo.HostSystem) string {
	hardware := host.Summary.Hardware
	switch {
	case host.Runtime.ConnectionState != types.HostSystemConnectionStateConnected || host.Runtime.InMaintenanceMode || hardware == nil:
		return "is disconnected or in maintenance"
	case int32(hardware.NumCpuThreads) < p.Size.VCPUs || hardware.MemorySize/mebibyte < p.from.reservedMemory(p.Size.MemorySizeInMb):
		return "has too few CPUs or too little memory"
	case len(mountedOn(host, p.datastores)) == 0:
		return "has not mounted the datastore"
	}
	for i, d := range p.Disks {
		if len(mountedOn(host, p.diskDatastores[i])) == 0 {
			return "cannot reach the disk " + d.Name
		}
	}
	for i, n := range p.networks {
		// Only a host that the inventory knew can be missing from a network's list.
		if len(n.hosts) > 0 && slices.ContainsFunc(p.place.compute.Host, func(h ref) bool { return slices.Contains(n.hosts, h) }) &&
			slices.Contains(p.place.compute.Host, host.Self) && !slices.Contains(n.hosts, host.Self) {
			return fmt.Sprintf("lacks the network %q", p.NICs[i].Network)
		}
	}
	return ""
}

// planDisks finds the datastore of each data disk that exists, and those that could take each of the others.
func (c *cloud) planDisks(ctx context.Context, conn *conn, p *clonePlan) error {
	p.diskDatastores = make([][]mo.Datastore, len(p.Disks))
	for i, d := range p.Disks {
		if d.Existing == nil {
			target, err := c.diskTarget(ctx, conn, p.inv.datacenter, p.place, d.Type)
			if p.diskDatastores[i] = target.datastores; err != nil {
				return err
			}
			continue
		}
		if !slices.Contains(d.Existing.Zones, p.Zone) {
			return providers.Invalidf(v1alpha1.ReasonInvalidDisk, "spec.zone: a VM here cannot reach the disk %s, and disks do not move. Choose one of: %s", d.Name, strings.Join(d.Existing.Zones, ", "))
		}
		datastore, err := c.locate(ctx, conn, *d.Existing)
		if err != nil {
			return err
		}
		p.diskDatastores[i] = make([]mo.Datastore, 1)
		p.diskDatastores[i][0].Self = datastore
	}
	return nil
}

package vsphere

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// dryRun checks a replacement while the old VM still exists. It makes the checks of an ordinary create on
// fresh data, and those that an ordinary create leaves to vCenter. Where it cannot be sure, it accepts.
func (c *cloud) dryRun(ctx context.Context, req providers.CreateRequest) error {
	return c.session.do(ctx, "check the replacement", func(conn *conn) error {
		c.cached.Store(nil)
		p, err := c.planClone(ctx, conn, req)
		if err != nil {
			return err
		}
		if err := checkName(ctx, conn, p.inv.folder, req); err != nil {
			return err
		}
		old, err := findVM(ctx, conn, req.Owner)
		if err != nil {
			return err
		}
		if err := p.checkHosts(ctx, conn); err != nil {
			return err
		}
		if err := p.checkMACs(ctx, conn, old); err != nil {
			return err
		}
		datastore, err := p.checkStorage(ctx, conn, old)
		if err != nil {
			return err
		}
		return p.checkPrivileges(ctx, conn, datastore)
	})
}

func (p *clonePlan) checkHosts(ctx context.Context, conn *conn) error {
	if len(p.place.compute.Host) == 0 {
		return nil
	}
	var hosts []mo.HostSystem
	err := conn.properties().Retrieve(ctx, p.place.compute.Host,
		[]string{"summary.hardware", "runtime.connectionState", "runtime.powerState", "runtime.inMaintenanceMode"}, &hosts)
	if isForbidden(err) {
		return nil
	} else if err != nil {
		return err
	}
	return p.fitsHost(hosts)
}

// fitsHost counts only reserved memory, since ESXi runs a VM that has more memory than its host.
func (p *clonePlan) fitsHost(hosts []mo.HostSystem) error {
	var threads, memory int64
	reserved, cluster := p.from.reservedMemory(p.Size.MemorySizeInMb), unescape(p.place.compute.Name)
	for _, host := range hosts {
		// DRS wakes a host from standby.
		up := host.Runtime.ConnectionState == types.HostSystemConnectionStateConnected || host.Runtime.PowerState == types.HostSystemPowerStateStandBy
		if !up || host.Runtime.InMaintenanceMode {
			continue
		}
		hardware := host.Summary.Hardware
		if hardware == nil {
			return nil
		}
		if threads = max(threads, int64(hardware.NumCpuThreads)); int32(hardware.NumCpuThreads) >= p.Size.VCPUs {
			if memory = max(memory, hardware.MemorySize/mebibyte); memory >= reserved {
				return nil
			}
		}
	}
	switch {
	case threads == 0:
		return noCapacity(p.place.field+"resourcePool", "no host of %s is available. Each is disconnected or in maintenance. Wait for a host, or use another pool", cluster)
	case threads < int64(p.Size.VCPUs):
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.vcpus: the largest available host of %s has %d logical CPUs. Request at most that", cluster, threads)
	}
	return providers.Invalidf(v1alpha1.ReasonInvalidSpec,
		"spec.memorySizeInMb: the VM reserves %d MiB, but the largest available host of %s has %d MiB. Request less memory", reserved, cluster, memory)
}

// checkMACs refuses a fixed MAC that another running VM has on the same network, where neither would work.
func (p *clonePlan) checkMACs(ctx context.Context, conn *conn, old *vm) error {
	for i, nic := range p.NICs {
		uses := func(v mo.VirtualMachine) bool {
			return v.Config != nil && slices.ContainsFunc(cardsOf(v.Config.Hardware), func(d types.BaseVirtualDevice) bool {
				card, ok := d.(types.BaseVirtualEthernetCard)
				return ok && strings.EqualFold(card.GetVirtualEthernetCard().MacAddress, nic.MAC) && p.inv.backs(p.networks[i], d.GetVirtualDevice().Backing)
			})
		}
		// Reading every VM of a network is slow, and a MAC that the old VM has there is no new conflict.
		if nic.MAC == "" || old != nil && uses(old.VirtualMachine) {
			continue
		}
		var (
			n   mo.Network
			vms []mo.VirtualMachine
		)
		err := conn.properties().RetrieveOne(ctx, p.networks[i].ref, []string{"vm"}, &n)
		if err == nil && len(n.Vm) > 0 {
			err = conn.properties().Retrieve(ctx, n.Vm, []string{"name", powerState, "config.hardware.device"}, &vms)
		}
		if err != nil && !isForbidden(err) {
			return err
		}
		for _, other := range vms {
			if other.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn && uses(other) {
				return providers.Invalidf(v1alpha1.ReasonAddressConflict, "%s: VM %s already has the MAC address %s on this network. Choose another",
					cmp.Or(nic.Field, "spec.networks"), unescape(other.Name), nic.MAC)
			}
		}
	}
	return nil
}

// checkStorage returns a datastore that will have room for the clone once old is gone. old may be nil.
func (p *clonePlan) checkStorage(ctx context.Context, conn *conn, old *vm) (ref, error) {
	var refs []ref
	for _, d := range p.datastores {
		// If vCenter declines to refresh the free space, use its last figure.
		if _, err := methods.RefreshDatastore(ctx, conn, &types.RefreshDatastore{This: d.Self}); err != nil && !soap.IsSoapFault(err) {
			return ref{}, err
		}
		refs = append(refs, d.Self)
	}
	var datastores []mo.Datastore
	if err := conn.properties().Retrieve(ctx, refs, []string{"summary", "info", "host"}, &datastores); err != nil {
		return ref{}, err
	}
	var compute mo.ComputeResource
	if err := conn.properties().RetrieveOne(ctx, p.place.compute.Self, []string{"configurationEx"}, &compute); err != nil {
		return ref{}, err
	}
	if old != nil {
		var usage mo.VirtualMachine
		if err := conn.properties().RetrieveOne(ctx, old.Self, []string{"storage", "layoutEx"}, &usage); err != nil {
			return ref{}, err
		}
		old.Storage, old.LayoutEx = usage.Storage, usage.LayoutEx
	}
	swap := p.from.config.SwapPlacement
	if (swap == "" || swap == string(types.VirtualMachineConfigInfoSwapPlacementTypeInherit)) && compute.ConfigurationEx != nil {
		swap = compute.ConfigurationEx.GetComputeResourceConfigInfo().VmSwapPlacement
	}
	// The one with the most free space comes last, so that an error names it.
	slices.SortFunc(datastores, func(a, b mo.Datastore) int { return cmp.Compare(a.Summary.FreeSpace, b.Summary.FreeSpace) })
	var err error
	for _, d := range datastores {
		if err = p.fitsDatastore(d, old.freedSpace(d.Self), swap == string(types.VirtualMachineConfigInfoSwapPlacementTypeVmDirectory)); err == nil {
			return d.Self, nil
		}
	}
	return ref{}, err
}

func (p *clonePlan) fitsDatastore(d mo.Datastore, freed int64, storesSwap bool) error {
	field, name, compute := p.place.field+"datastore", unescape(d.Summary.Name), p.place.compute
	if !p.place.mounts(d) && len(d.Host) > 0 && len(compute.Host) > 0 {
		return invalid(v1alpha1.ReasonInvalidPlacement, field, "no host of %s has mounted %s. Use another datastore", unescape(compute.Name), name)
	}
	if d.Info != nil {
		if most := d.Info.GetDatastoreInfo().MaxVirtualDiskCapacity / mebibyte; most > 0 && int64(p.Size.DiskSizeInMb) > most {
			return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: the largest disk that datastore %s allows is %d MiB. Request at most that", name, most)
		}
	}
	need := p.from.diskSpace(d.Summary, p.Size.DiskSizeInMb)
	if storesSwap && isVMFS(d.Summary) {
		need += p.swapSpace()
	}
	if room := d.Summary.FreeSpace + freed; room < need {
		return noCapacity(field, "the new VM needs at least %d MiB, but %s will have only %d MiB free once the old VM is gone. Free some space, or request less",
			need/mebibyte, name, room/mebibyte)
	}
	return nil
}

func isForbidden(err error) bool { return fault.Is(err, &types.NoPermission{}) }

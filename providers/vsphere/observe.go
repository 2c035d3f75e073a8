package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var vmProperties = []string{
	"name", "parent", "config.uuid", "config.changeVersion", "config.extraConfig", "config.hardware", "config.files",
	powerState, connectionState, guestNet, "rootSnapshot", "config.cpuHotAddEnabled", "config.memoryHotAddEnabled", "config.hotPlugMemoryLimit",
	"config.hotPlugMemoryIncrementSize",
}

func (c *cloud) Observe(ctx context.Context, owner providers.Owner, order *providers.CreateRecord) (seen providers.Observation, err error) {
	err = c.session.do(ctx, "read the VM", func(conn *conn) (err error) {
		seen, err = c.observe(ctx, conn, owner, order)
		return err
	})
	return seen, err
}

func (c *cloud) observe(ctx context.Context, conn *conn, owner providers.Owner, order *providers.CreateRecord) (seen providers.Observation, err error) {
	seen.Scope = conn.ServiceContent.About.InstanceUuid
	// Tasks are read before the VM, so that one that ends in between is not taken for one that left nothing.
	var p progress
	cloning := order != nil && !order.Provisioned
	if cloning {
		p, err = c.cloneProgress(ctx, conn, owner, *order)
	} else {
		p, err = c.stepProgress(ctx, conn, owner)
	}
	if err != nil {
		return seen, err
	}
	if cloning && len(p.running) == 1 && p.running[0].Value == order.Handle {
		c.session.watch.track(owner, p.running...)
		seen.Busy = true
		return seen, nil
	}
	c.session.clones.release(owner)

	c.session.readings.Delete(owner)
	v, err := findVM(ctx, conn, owner)
	switch {
	case err != nil:
		return seen, err
	case v != nil:
		if cloning {
			p = progress{}
		}
		seen.Machines = []*providers.Machine{v.machine()}
		c.session.watch.trackVM(owner, v, p.running...)
		if m := seen.Machines[0]; !m.Wiped && !m.Adopted && len(p.running) == 0 {
			c.session.readings.Store(owner, reading{v, c.session.clock.Now()})
		}
	default:
		c.session.watch.track(owner, p.running...)
		if order != nil && len(p.running) == 0 && p.failure == nil {
			if err := c.confirmAbsence(ctx, conn, parseProviderState(order.ProviderState)); err != nil {
				return seen, err
			}
		}
	}
	seen.Busy, seen.Failure = len(p.running) > 0, p.failure
	return seen, nil
}

// reading is a VM whose user data is yet to be written or wiped, as Observe saw it.
type reading struct {
	vm *vm
	at time.Time
}

// justRead is findVM for a step that follows from an observation, and destroys nothing. The VM's hardware is slow to read.
func (c *cloud) justRead(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	value, _ := c.session.readings.Load(owner)
	if r, ok := value.(reading); ok && c.session.clock.Since(r.at) < 2*patience {
		return r.vm, nil
	}
	return findVM(ctx, conn, owner)
}

// findVM returns owner's VM, wherever in vCenter it has been moved, or nil.
func findVM(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	found, err := object.NewSearchIndex(conn.Client).FindAllByUuid(ctx, nil, instanceUUID(owner), true, new(true))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if len(found) > 1 {
		var ids []string
		for _, f := range found {
			ids = append(ids, f.Reference().Value)
		}
		slices.Sort(ids)
		return nil, providers.Errorf(providers.Ambiguous, "the VMs %s all bear this node's mark, so none is touched; remove the copies from the inventory", strings.Join(ids, ", "))
	}
	v := &vm{}
	if err := conn.properties().RetrieveOne(ctx, found[0].Reference(), vmProperties, &v.VirtualMachine); isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if state := v.Runtime.ConnectionState; state != types.VirtualMachineConnectionStateConnected || v.Config == nil {
		return nil, &providers.Error{
			Kind: providers.Unavailable, Reason: v1alpha1.ReasonMachineInaccessible,
			Message: "VM " + v.Name + " is " + string(state) + " and cannot be read; check its host and datastore",
		}
	}
	v.options = object.OptionValueList(v.Config.ExtraConfig).StringMap()
	if v.options[keyCluster] != owner.Cluster || v.options[keyName] != owner.Name {
		return nil, providers.Errorf(providers.Ambiguous, "VM %s has this node's instance UUID but not its mark, so it is not touched; restore %s and %s in its advanced settings, or remove it",
			v.Name, keyCluster, keyName)
	}
	return v, nil
}

func (v *vm) machine() *providers.Machine {
	own, _ := v.disks()
	id := strings.ToLower(v.Config.Uuid)
	m := &providers.Machine{
		Owner:       providers.Owner{Cluster: v.options[keyCluster], Name: v.options[keyName]},
		InstanceUID: v.options[keyInstanceUID],
		ProviderID:  "vsphere://" + id,
		SystemUUID:  id,
		Power:       providers.Running,
		Size:        v1alpha1.Size{VCPUs: v.Config.Hardware.NumCPU, MemorySizeInMb: v.Config.Hardware.MemoryMB, DiskSizeInMb: sizeInMiB(bootDisk(own))},
		Zone:        v.options[keyZone],
		Location:    "datastore " + v.datastore(),
		Disks:       describeDisks(own),
		Report:      v.options[guestReport],
		Wiped:       v.options[keyUserData] == wiped,
		Adopted:     v.options[keyAdopted] != "",
		Resizing:    v.resizing(bootDisk(own)),
		Declared:    strings.FieldsFunc(v.options[keyAddresses], func(r rune) bool { return r == ',' }),
	}
	if v.Parent != nil {
		m.ProviderState = providerState{folder: v.Parent.Value}.String()
	}
	if !m.Wiped {
		m.UserDataID = v.options[keyUserData]
	}
	// A suspended VM counts as running: it must be powered off before it can be destroyed.
	if v.poweredOff() {
		m.Power = providers.Stopped
	} else if v.Guest != nil {
		m.Addresses = guestAddresses(v.Guest.Net)
	}
	return m
}

// datastore returns the name in a path such as "[name] folder/vm.vmx". The name can have brackets of its own.
func (v *vm) datastore() string {
	file := v.Config.Files.VmPathName
	return strings.TrimPrefix(file[:max(strings.LastIndex(file, "] "), 0)], "[")
}

// describeDisks lists the boot disk first, and the others under the labels that vCenter shows.
func describeDisks(disks []*types.VirtualDisk) (described []v1alpha1.ActualDisk) {
	for i, disk := range slices.SortedFunc(slices.Values(disks), func(a, b *types.VirtualDisk) int { return cmp.Compare(a.Key, b.Key) }) {
		name := fmt.Sprintf("disk %d", disk.Key)
		if i == 0 {
			name = "root"
		} else if disk.DeviceInfo != nil {
			name = cmp.Or(disk.DeviceInfo.GetDescription().Label, name)
		}
		described = append(described, v1alpha1.ActualDisk{Name: name, SizeInMb: int64(sizeInMiB(disk))})
	}
	return described
}

// guestAddresses leaves out link-local addresses, and interfaces that exist only in the guest, such as a CNI's.
func guestAddresses(nics []types.GuestNicInfo) []netip.Addr {
	var addresses []netip.Addr
	for _, nic := range nics {
		for _, text := range nic.IpAddress {
			if addr, err := netip.ParseAddr(text); err == nil && addr.IsGlobalUnicast() && nic.DeviceConfigId > 0 {
				addresses = append(addresses, addr)
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

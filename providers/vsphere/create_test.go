package vsphere_test

import (
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func TestDryRun(t *testing.T) {
	const mac = "00:50:56:00:00:01"
	for name, c := range map[string]struct {
		// change is what happens between the launch of old and the dry run of req.
		change  func(f *fixture, old vcenter.VM, req *providers.CreateRequest)
		refusal string
	}{
		"the largest size": {change: func(_ *fixture, _ vcenter.VM, req *providers.CreateRequest) {
			req.Size = v1alpha1.Size{VCPUs: vcenter.HostCPUs, MemorySizeInMb: 2 * vcenter.HostMemoryMiB, DiskSizeInMb: vcenter.MaxDiskMiB}
		}},
		"too many vCPUs": {func(_ *fixture, _ vcenter.VM, req *providers.CreateRequest) { req.Size.VCPUs = vcenter.HostCPUs + 1 }, "spec.vcpus"},
		"too big a disk": {func(_ *fixture, _ vcenter.VM, req *providers.CreateRequest) {
			req.Size.DiskSizeInMb = vcenter.MaxDiskMiB + 1
		}, "spec.diskSizeInMb"},
		"no room to swap": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.SetFreeSpace(vcenter.Datastore, 1<<30)
		}, "Free some space"},
		"room that the old VM frees, and a thin disk": {change: func(f *fixture, old vcenter.VM, req *providers.CreateRequest) {
			f.vc.SetFreeSpace(vcenter.Datastore, 1<<30)
			f.vc.SetUsedSpace(old, 4<<30)
			req.Size.DiskSizeInMb = 1 << 20
		}},
		"a folder renamed since it was cached": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.Rename(must(f.finder.Folder(f.t.Context(), "/DC0/vm/"+vcenter.Folder)), "gone")
		}, "vsphere.folder"},
		"a network renamed since it was cached": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.Rename(must(f.finder.Network(f.t.Context(), vcenter.DistributedNetwork)), "gone")
		}, "was not found"},
		"an inaccessible template": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.Disconnect(vcenter.VM{ID: must(f.finder.VirtualMachine(f.t.Context(), vcenter.Template)).Reference().Value})
		}, "is inaccessible"},
		"hosts in maintenance": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			for _, host := range vcenter.Hosts {
				f.vc.SetHostMaintenance(host, true)
			}
		}, "no host of DC0_C0"},
		"a missing privilege": {func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) { f.vc.Revoke("Network.Assign") }, "lacks Network.Assign on /DC0/network/VM Private. Grant it"},
		"no privilege to grow the disk": {func(f *fixture, _ vcenter.VM, req *providers.CreateRequest) {
			f.vc.Revoke("VirtualMachine.Config.DiskExtend")
			req.Size.DiskSizeInMb = 1 << 20
		}, "lacks VirtualMachine.Config.DiskExtend"},
		"a privilege of no use": {change: func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.Revoke("VirtualMachine.Provisioning.Clone")
		}},
		"no right to ask for any": {change: func(f *fixture, _ vcenter.VM, _ *providers.CreateRequest) {
			f.vc.Refuse("HasPrivilegeOnEntities", &types.NoPermission{})
		}},
		"the old VM's MAC": {change: func(_ *fixture, old vcenter.VM, req *providers.CreateRequest) { req.NICs[0].MAC = old.NICs[0].MAC }},
		"another VM's MAC": {func(f *fixture, _ vcenter.VM, req *providers.CreateRequest) {
			other := request("other")
			other.NICs[0].MAC, req.NICs[0].MAC = mac, mac
			f.launch(other)
		}, "VM other already has the MAC"},
		"another VM's name": {func(f *fixture, _ vcenter.VM, req *providers.CreateRequest) {
			req.Name = f.launch(request("other")).Name
		}, "already has a VM named other"},
	} {
		t.Run(name, func(t *testing.T) {
			f, req := newFixture(t), request("a")
			c.change(f, f.launch(req), &req)
			if err := f.dryRun(req); c.refusal == "" {
				f.Expect(err).NotTo(HaveOccurred())
			} else {
				f.Expect(err).To(MatchError(ContainSubstring(c.refusal)))
			}
		})
	}
}

func TestBurstSpreadsOverDatastores(t *testing.T) {
	f := newFixture(t)
	f.spec.Datastore = vcenter.DatastoreCluster
	defer f.vc.HoldClones()()
	for i := range 6 {
		f.create(request(fmt.Sprint("node-", i)))
	}
	clones := map[string]int{}
	for _, clone := range f.vc.Clones() {
		clones[clone.Spec.Location.Datastore.Value]++
	}
	f.Expect(clones).To(ConsistOf(3, 3))
}

func TestCustomizedCloneIsConnected(t *testing.T) {
	f := newFixture(t)
	f.spec.CustomizationSpec = "vcsim-linux"
	f.Expect(f.launch(request("a")).NICs).To(ConsistOf(HaveField("Connected", true)))
	f.Expect(f.vc.ChangesMade()).To(Equal([]string{vcenter.Clone, vcenter.Reconfigure, vcenter.PowerOn}))
}

func TestMetadataEncoding(t *testing.T) {
	f, static := newFixture(t), netip.MustParsePrefix("10.0.0.5/24")
	for name, c := range map[string]struct {
		primary, secondary netip.Prefix
		encoding           string
	}{
		"dhcp":             {encoding: "base64"},
		"static-primary":   {primary: static, encoding: "base64"},
		"static-secondary": {secondary: static, encoding: "gzip+base64"},
	} {
		req := request(name)
		req.NICs[0].Address = c.primary
		req.NICs = append(req.NICs, providers.NIC{Network: vcenter.StandardNetwork, Address: c.secondary})
		vm := f.launch(req)
		f.Expect(vm.ExtraConfig).To(HaveKeyWithValue("guestinfo.metadata.encoding", c.encoding), name)
		f.Expect(vm.GuestInfo("metadata")).To(BeEquivalentTo("metadata"))
	}
}

func TestDisksLeaveOutVolumes(t *testing.T) {
	f, req := newFixture(t), request("a")
	req.Size.DiskSizeInMb = 20480
	must(f.vc.AttachDisk(t.Context(), f.launch(req), "volumes"))
	f.Expect(f.machine(req.Owner, nil).Disks).To(Equal([]v1alpha1.ActualDisk{{Name: "root", SizeInMb: 20480}}))
}

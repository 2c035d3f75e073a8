package vsphere_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/vsphere"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// set lays YAML over the group's settings.
func (f *fixture) set(text string) {
	f.Expect(yaml.UnmarshalStrict([]byte(text), f.spec)).To(Succeed())
}

func (f *fixture) config(vm vcenter.VM) *types.VirtualMachineConfigInfo {
	var v mo.VirtualMachine
	f.Expect(vm.Properties(f.t.Context(), vm.Reference(), []string{"config"}, &v)).To(Succeed())
	return v.Config
}

func (f *fixture) pciDevices(vm vcenter.VM) (backings []types.BaseVirtualDeviceBackingInfo) {
	for _, device := range object.VirtualDeviceList(f.config(vm).Hardware.Device).SelectByType((*types.VirtualPCIPassthrough)(nil)) {
		backings = append(backings, device.GetVirtualDevice().Backing)
	}
	return backings
}

func withGPU(name string, kind v1alpha1.Name) providers.CreateRequest {
	req := request(name)
	req.GPUs = v1alpha1.GPUs{Type: kind, Count: 1}
	return req
}

const gpuTypes = "gpuTypes: [{name: shared, vgpuProfile: grid_a100-8c}, {name: whole, vendorID: '10DE', deviceID: '0x20f1'}]"

func TestAVGPUGoesToAHostThatHasItsProfile(t *testing.T) {
	f := newFixture(t)
	f.set(gpuTypes + "\nhardware: {hotAdd: true}")
	f.vc.SetGPUs(vcenter.Hosts[0])
	f.vc.SetHostMaintenance(vcenter.Hosts[1], true)
	vm := f.launch(withGPU("a", "shared"))
	f.Expect(vm.Host).To(Equal(vcenter.Hosts[2]))
	f.Expect(f.pciDevices(vm)).To(ConsistOf(HaveField("Vgpu", "grid_a100-8c")))
	f.Expect(f.config(vm)).To(And(HaveField("MemoryReservationLockedToMax", HaveValue(BeTrue())), HaveField("MemoryHotAddEnabled", HaveValue(BeFalse()))))

	f.vc.SetGPUs(vcenter.Hosts[2])
	f.Expect(f.dryRun(withGPU("b", "shared"))).To(MatchError(And(ContainSubstring("H0 has no GPU grid_a100-8c"), ContainSubstring("H1 is disconnected or in maintenance"))))
}

func TestTwoVMsNeverGetOneDevice(t *testing.T) {
	f := newFixture(t)
	f.set(gpuTypes)
	// No clone can be seen while the others are placed.
	release, records := f.vc.HoldClones(), map[string]*providers.CreateRecord{}
	for _, name := range []string{"a", "b", "c"} {
		records[name] = f.create(withGPU(name, "whole"))
	}
	fourth := func() providers.Kind {
		_, err := f.cloud().Create(t.Context(), withGPU("d", "whole"), func(context.Context, string) error { return nil })
		return providers.KindOf(err)
	}
	f.Expect(fourth()).To(Equal(providers.OutOfCapacity))
	release()
	for name, record := range records {
		f.machine(request(name).Owner, record)
	}
	f.Expect(f.vc.VMs()).To(ConsistOf(HaveField("Host", vcenter.Hosts[0]), HaveField("Host", vcenter.Hosts[1]), HaveField("Host", vcenter.Hosts[2])))

	f.provider = vsphere.Factory.New(defaultOptions)
	t.Cleanup(f.provider.Shutdown)
	f.Expect(fourth()).To(Equal(providers.OutOfCapacity), "after a restart")
	f.Expect(f.dryRun(withGPU("a", "whole"))).To(Succeed(), "a replacement gets its own device")
}

func TestAPassthroughDeviceGetsWhatItNeeds(t *testing.T) {
	f := newFixture(t)
	must(f.vc.CreateVM(t.Context(), "", types.VirtualMachineConfigSpec{Name: "old", Version: "vmx-13"}))
	f.set(gpuTypes + "\ntemplate: old")
	req := withGPU("a", "whole")
	f.machine(req.Owner, f.create(req))
	// The simulator's clone does not have its template's firmware.
	f.Expect(vcenter.Await(f.vc.VMs()[0].Reconfigure(t.Context(), types.VirtualMachineConfigSpec{Firmware: "efi"}))).To(Succeed())
	vm := f.start(req, nil)
	f.Expect(f.pciDevices(vm)).To(ConsistOf(HaveField("AllowedDevice", ConsistOf(types.VirtualPCIPassthroughAllowedDevice{VendorId: 0x10de, DeviceId: 0x20f1}))))
	f.Expect(f.config(vm)).To(And(HaveField("Version", "vmx-17"), HaveField("MemoryReservationLockedToMax", HaveValue(BeTrue()))))
	f.Expect(vm.ExtraConfig).To(And(HaveKeyWithValue("pciPassthru.use64bitMMIO", "TRUE"), HaveKeyWithValue("pciPassthru.64bitMMIOSizeGB", "256")))

	f.set("hardware: {version: vmx-15}")
	f.Expect(f.dryRun(withGPU("b", "whole"))).To(MatchError(ContainSubstring("hardware.version")))
}

func TestHardware(t *testing.T) {
	f := newFixture(t)
	f.set(`hardware: {coresPerSocket: 2, version: vmx-19, nestedVirtualization: true, cpuReservationMHz: 500, reserveAllMemory: true, hotAdd: true, extraConfig: {sched.cpu.latencySensitivity: high}}`)
	vm, on := f.launch(request("a")), HaveValue(BeTrue())
	f.Expect(f.config(vm)).To(And(
		HaveField("Hardware.NumCoresPerSocket", HaveValue(BeEquivalentTo(2))), HaveField("Version", "vmx-19"), HaveField("NestedHVEnabled", on),
		HaveField("CpuAllocation.Reservation", HaveValue(BeEquivalentTo(500))), HaveField("MemoryReservationLockedToMax", on), HaveField("CpuHotAddEnabled", on), HaveField("MemoryHotAddEnabled", on)))
	f.Expect(vm.ExtraConfig).To(HaveKeyWithValue("sched.cpu.latencySensitivity", "high"))

	for _, key := range []string{"managednode.name", "GuestInfo.UserData", "disk.enableUUID", "a b"} {
		f.spec.Hardware.ExtraConfig = map[string]v1alpha1.VSphereOption{key: "x"}
		described, _ := vsphere.Factory.Describe(v1alpha1.Provider{VSphere: f.spec})
		f.Expect(described.Invalid).To(MatchError(ContainSubstring("hardware.extraConfig")), key)
	}
}

func TestALibraryItemAsTheTemplate(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.vc.AddLibrary(t.Context(), "images", "ubuntu")).To(Succeed())
	f.spec.Template = "library:images/ubuntu"
	f.launch(request("a"))
	f.Expect(f.vc.Clones()[0].This).To(Equal(must(f.finder.VirtualMachine(t.Context(), "ubuntu")).Reference()))
	for name, want := range map[v1alpha1.InventoryPath]string{
		"library:ubuntu": "LIBRARY/ITEM", "library:other/ubuntu": "0 content libraries", "library:images/debian": `no item "debian"`, "library:images/appliance": "as a VM template",
	} {
		f.spec.Template = name
		f.Expect(f.dryRun(request("b"))).To(MatchError(ContainSubstring(want)))
	}
}

func TestStorageDRSChoosesTheDatastore(t *testing.T) {
	f := newFixture(t)
	f.spec.Datastore = vcenter.DatastoreCluster
	for i, best := range []string{vcenter.MemberB, vcenter.MemberB, vcenter.MemberA} {
		f.vc.Recommend(best)
		f.Expect(f.launch(request(fmt.Sprint("n", i))).Home.Datastore).To(Equal(best))
	}
}

func (f *fixture) disks() providers.DiskManager {
	manager, _ := f.cloud().(providers.DiskManager)
	return manager
}

// addDisk creates a data disk, and attaches it.
func (f *fixture) addDisk(owner providers.Owner, name, kind string) (disk providers.Disk) {
	ctx := f.t.Context()
	f.Expect(f.disks().CreateDisk(ctx, providers.DiskRequest{Tag: providers.NewDiskTag(owner, "uid", "lab", name), SizeInMb: 1024, Type: kind, Machine: f.machine(owner, nil)})).To(Succeed())
	for steps := 0; len(disk.AttachedTo) == 0; steps++ {
		m := f.machine(owner, nil)
		f.Expect(steps).To(BeNumerically("<", 4))
		f.Expect(must(f.disks().Disks(ctx, providers.DiskQuery{Owner: owner})).Disks).To(ContainElement(HaveField("Tag.Name", name), &disk))
		f.Expect(f.disks().AttachDisk(ctx, m, disk)).To(Succeed())
	}
	return disk
}

func TestDiskTypes(t *testing.T) {
	f, req := newFixture(t), request("a")
	f.set(fmt.Sprintf("storagePolicies: [{name: gold, policy: %s}, {name: bulk, datastore: %s}]", vcenter.Policy, vcenter.MemberA))
	req.DiskType = "gold"
	f.Expect(f.launch(req).Home.Datastore).To(Equal(vcenter.OtherDatastore))
	f.Expect(f.vc.Clones()[0].Spec.Location.Profile).To(HaveLen(1))
	for kind, datastore := range map[string]string{"": vcenter.Datastore, "gold": vcenter.OtherDatastore, "bulk": vcenter.MemberA} {
		f.Expect(f.vc.DataDiskFile(f.addDisk(req.Owner, "d"+kind, kind).ID).Datastore).To(Equal(datastore))
	}
	f.spec.StoragePolicies[0].Policy = "absent"
	_, err := f.cloud().Check(t.Context(), nil)
	f.Expect(err).To(MatchError(ContainSubstring("storagePolicies[0].policy")))
}

func TestMoreDisksThanAControllerTakes(t *testing.T) {
	f, req, serials := newFixture(t), request("a"), map[string]bool{}
	f.launch(req)
	for i := range 16 {
		serials[f.addDisk(req.Owner, fmt.Sprint("osd", i), "").Serial] = true
	}
	f.Expect(serials).To(HaveLen(16))
	f.Expect(f.machine(req.Owner, nil).Disks).To(HaveLen(1), "only the boot disk goes with the VM")
}

func TestAVMGoesToAHostThatReachesItsDisks(t *testing.T) {
	f, req := newFixture(t), request("a")
	f.set("storagePolicies: [{name: local, datastore: " + vcenter.OtherDatastore + "}]")
	req.Disks = []providers.PlannedDisk{{Name: "data", SizeInMb: 1024, Type: "local"}}
	f.vc.Unmount(vcenter.Hosts[0], vcenter.OtherDatastore)
	f.vc.Unmount(vcenter.Hosts[2], vcenter.OtherDatastore)
	f.Expect(f.launch(req).Host).To(Equal(vcenter.Hosts[1]))

	req.Disks[0].Existing = new(f.addDisk(req.Owner, "data", "local"))
	f.Expect(f.dryRun(req)).To(Succeed())
	f.vc.SetHostMaintenance(vcenter.Hosts[1], true)
	f.Expect(f.dryRun(req)).To(MatchError(ContainSubstring("cannot reach the disk data")))
}

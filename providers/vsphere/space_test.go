package vsphere

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func sizedDisk(key int32, sizeInMb int64, backing types.VirtualDiskFlatVer2BackingInfo) *types.VirtualDisk {
	return &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Key: key, Backing: &backing}, CapacityInBytes: sizeInMb * mebibyte}
}

// chain is the layout of one disk whose base has 30 MiB and whose delta has 10.
func chain(key int32) *types.VirtualMachineFileLayoutEx {
	return &types.VirtualMachineFileLayoutEx{
		File: []types.VirtualMachineFileLayoutExFileInfo{{Key: 1, Size: 30 * mebibyte}, {Key: 2, Size: 10 * mebibyte}},
		Disk: []types.VirtualMachineFileLayoutExDiskLayout{{Key: key, Chain: []types.VirtualMachineFileLayoutExDiskUnit{{FileKey: []int32{1}}, {FileKey: []int32{2}}}}},
	}
}

func TestDiskSpace(t *testing.T) {
	thin, thick := types.VirtualDiskFlatVer2BackingInfo{ThinProvisioned: new(true)}, types.VirtualDiskFlatVer2BackingInfo{}
	for name, c := range map[string]struct {
		backing   types.VirtualDiskFlatVer2BackingInfo
		datastore string
		snapshot  *ref
		want      int64
	}{
		"thick grows":          {thick, "VMFS", nil, 500},
		"thin":                 {thin, "VMFS", nil, 30},
		"delta of a thin disk": {types.VirtualDiskFlatVer2BackingInfo{Parent: &thin}, "VMFS", nil, 30},
		"thick on vSAN":        {thick, "vsan", nil, 30},
		"linked":               {thick, "VMFS", &ref{}, 0},
	} {
		from := source{hardware: types.VirtualHardware{Device: []types.BaseVirtualDevice{sizedDisk(2000, 100, c.backing)}}, files: chain(2000), snapshot: c.snapshot}
		NewWithT(t).Expect(from.diskSpace(types.DatastoreSummary{Type: c.datastore}, 500)).To(Equal(c.want*mebibyte), name)
	}
}

func TestVolumesFreeNothing(t *testing.T) {
	g, here := NewWithT(t), ref{Value: "here"}
	var backing types.VirtualDiskFlatVer2BackingInfo
	backing.Datastore = &here
	v := vmWith(options{keyDisks: "2000"}, sizedDisk(2000, 100, backing), sizedDisk(2001, 100, backing))
	v.LayoutEx = chain(2001)
	v.Storage = &types.VirtualMachineStorageInfo{PerDatastoreUsage: []types.VirtualMachineUsageOnDatastore{{Datastore: here, Committed: 100 * mebibyte}}}
	g.Expect(v.freedSpace(here)).To(BeEquivalentTo(60 * mebibyte))
	g.Expect(v.freedSpace(ref{Value: "there"})).To(BeZero())
}

func TestReservedMemoryMustFitAHost(t *testing.T) {
	host := func(threads int16, memoryInMb int64) (h mo.HostSystem) {
		h.Runtime.ConnectionState = types.HostSystemConnectionStateConnected
		h.Summary.Hardware = &types.HostHardwareSummary{NumCpuThreads: threads, MemorySize: memoryInMb * mebibyte}
		return h
	}
	g, p, hosts := NewWithT(t), &clonePlan{}, []mo.HostSystem{host(4, 65536), host(16, 8192)}
	p.Size = v1alpha1.Size{VCPUs: 8, MemorySizeInMb: 16384}
	g.Expect(p.fitsHost(hosts)).To(Succeed())
	p.from.config.MemoryReservationLockedToMax = new(true)
	g.Expect(p.fitsHost(hosts)).To(MatchError(ContainSubstring("spec.memorySizeInMb")))
	p.Size.VCPUs = 4
	g.Expect(p.fitsHost(hosts)).To(Succeed())
}

func TestReservations(t *testing.T) {
	datastore := func(name string, free int64) (d mo.Datastore) {
		d.Self.Value, d.Summary.FreeSpace = name, free
		return d
	}
	var r reservations
	g, now, all := NewWithT(t), time.Now(), []mo.Datastore{datastore("large", 25), datastore("small", 20), datastore("full", 9)}
	reserve := func(name string) string {
		return r.reserve(providers.Owner{Name: name}, now, all, func(types.DatastoreSummary) int64 { return 10 }).Value
	}
	g.Expect([]string{reserve("a"), reserve("a"), reserve("b"), reserve("c"), reserve("d"), reserve("e")}).
		To(Equal([]string{"large", "large", "small", "large", "small", "large"}))
	now = now.Add(reservationTime + time.Second)
	g.Expect(reserve("f")).To(Equal("large"))
}

func TestMachineFromHardware(t *testing.T) {
	var inside types.VirtualDiskFlatVer2BackingInfo
	inside.FileName = "[ssd [1] b] a/volume.vmdk"
	data, volume := sizedDisk(2001, 200, inside), sizedDisk(2002, 300, inside)
	data.DeviceInfo = &types.Description{Label: "Hard disk 2"}
	g, v := NewWithT(t), vmWith(options{keyDisks: "2000,2001"}, volume, data, sizedDisk(2000, 100, inside))
	v.Config.Files.VmPathName = "[ssd [1] b] a/a.vmx"
	v.Config.MemoryHotAddEnabled, v.Config.HotPlugMemoryIncrementSize = new(true), 128
	g.Expect(v.machine()).To(And(
		HaveField("Disks", []v1alpha1.ActualDisk{{Name: "root", SizeInMb: 100}, {Name: "Hard disk 2", SizeInMb: 200}}),
		HaveField("Location", "datastore ssd [1] b"), HaveField("Resizing.HotMemoryStepInMb", int32(128))))
	g.Expect(v.inOwnFolder(volume)).To(BeTrue())
}

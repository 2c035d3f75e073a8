package vsphere

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

func flatDisk(key int32, uuid string) *types.VirtualDisk {
	return &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Key: key, Backing: &types.VirtualDiskFlatVer2BackingInfo{Uuid: uuid}}}
}

// vmWith passes the options through the form that vCenter keeps them in.
func vmWith(o options, devices ...types.BaseVirtualDevice) *vm {
	v := &vm{options: object.OptionValueList(o.list()).StringMap()}
	v.Config = &types.VirtualMachineConfigInfo{Hardware: types.VirtualHardware{Device: devices}}
	return v
}

func FuzzOwnershipTag(f *testing.F) {
	f.Add("cluster", "db", "cluster", "db-2", "10.0.0.5,fd00::5")
	f.Add("a/b", "c", "a", "b-c", ",,")
	f.Add("A", "b", "a", "b", "")
	f.Fuzz(func(t *testing.T, cluster, name, otherCluster, otherName, addresses string) {
		// No object's name holds a slash.
		if strings.Contains(name+otherName, "/") {
			return
		}
		owner, other := providers.Owner{Cluster: cluster, Name: name}, providers.Owner{Cluster: otherCluster, Name: otherName}
		if (instanceUUID(owner) == instanceUUID(other)) != (owner == other) {
			t.Fatalf("%q and %q have one instance UUID", owner, other)
		}
		m := vmWith(options{keyCluster: cluster, keyName: name, keyAddresses: addresses}).machine()
		if m.Owner != owner || m.Adopted || m.Wiped || slices.Contains(m.Declared, "") {
			t.Fatalf("got %+v", m)
		}
		if again := vmWith(options{keyAddresses: strings.Join(m.Declared, ",")}).machine(); !slices.Equal(again.Declared, m.Declared) {
			t.Fatalf("%q is read back as %q", m.Declared, again.Declared)
		}
	})
}

func FuzzProviderState(f *testing.F) {
	f.Add("group-v3", "vm-42")
	f.Add("folder=a&template=b;c", "%zz +")
	f.Fuzz(func(t *testing.T, folder, template string) {
		for _, w := range []providerState{{folder, template}, parseProviderState(folder)} {
			if got := parseProviderState(w.String()); got != w {
				t.Fatalf("%q is read back as %q", w, got)
			}
		}
	})
}

// A disk that is mistaken for ours is destroyed with the VM.
func FuzzDiskList(f *testing.F) {
	f.Add("2000,2001", int32(2001), "6000C29a-1")
	f.Add("2000=a", int32(2000), "b")
	f.Add("20001,=,02000", int32(2000), "")
	f.Add("2000=", int32(2000), "b")
	f.Fuzz(func(t *testing.T, record string, key int32, uuid string) {
		// No UUID holds a comma.
		if strings.Contains(uuid, ",") {
			return
		}
		disk := flatDisk(key, uuid)
		isOurs := func(record string, disk *types.VirtualDisk) bool {
			own, foreign := vmWith(options{keyDisks: record}, disk).disks()
			if len(own)+len(foreign) != 1 {
				t.Fatalf("own %v, foreign %v", own, foreign)
			}
			return len(own) == 1
		}
		items, slot := strings.Split(record, ","), strconv.Itoa(int(key))
		if isOurs(record, disk) && !slices.Contains(items, slot) && !slices.Contains(items, slot+"="+uuid) {
			t.Fatal("a disk that is not recorded is mistaken for ours")
		}
		for _, withUUIDs := range []bool{false, true} {
			written := diskList([]*types.VirtualDisk{flatDisk(key+1, "first"), disk}, withUUIDs)
			if !isOurs(written, disk) || isOurs(written, flatDisk(key+2, uuid)) || withUUIDs && uuid != "" && isOurs(written, flatDisk(key, uuid+"x")) {
				t.Fatalf("%q is misread", written)
			}
		}
	})
}

package vsphere

import (
	"slices"
	"testing"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// The value was computed with another UUID library. If it changes, every existing VM is lost to its ManagedNode.
func TestInstanceUUIDIsStable(t *testing.T) {
	if got, want := instanceUUID(providers.Owner{Cluster: "cluster", Name: "node"}), "55295cca-034e-54b9-946c-89c5842fa00e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyRecordedDisksAreOurs(t *testing.T) {
	disk := func(key int32, uuid string) *types.VirtualDisk {
		return &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Key: key, Backing: &types.VirtualDiskFlatVer2BackingInfo{Uuid: uuid}}}
	}
	firstClass := disk(2000, "a")
	firstClass.VDiskId = &types.ID{Id: "volume"}
	for name, test := range map[string]struct {
		record string
		disk   *types.VirtualDisk
		ours   bool
	}{
		"by key, before the first boot": {"2000,2001", disk(2001, "b"), true},
		"by key and UUID":               {"2000=a", disk(2000, "a"), true},
		"another slot":                  {"2000=a", disk(2001, "b"), false},
		"another disk in our slot":      {"2000=a", disk(2000, "b"), false},
		"ours, made into a volume":      {"2000=a", firstClass, false},
		"no record":                     {"", disk(2000, "a"), false},
	} {
		v := &vm{options: options{keyDisks: test.record}}
		v.Config = &types.VirtualMachineConfigInfo{Hardware: types.VirtualHardware{Device: []types.BaseVirtualDevice{test.disk}}}
		if own, foreign := v.disks(); slices.Contains(own, test.disk) != test.ours || slices.Contains(foreign, test.disk) == test.ours {
			t.Errorf("%s: own %v, foreign %v", name, own, foreign)
		}
	}
}

package vsphere

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// overrides is a group's hardware, which changes what a clone has from its template.
type overrides v1alpha1.VSphereHardware

// dynamicPassthrough is the first hardware version in which a VM names a device by its model.
const dynamicPassthrough = types.VMX17

func text[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

func (h overrides) settings() []providers.Setting {
	const prefix = "provider.vsphere.hardware."
	settings := slices.DeleteFunc([]providers.Setting{
		{Name: prefix + "coresPerSocket", Value: strings.TrimPrefix(strconv.Itoa(int(h.CoresPerSocket)), "0")},
		{Name: prefix + "version", Value: h.Version},
		{Name: prefix + "nestedVirtualization", Value: text(h.NestedVirtualization)},
		{Name: prefix + "cpuReservationMHz", Value: text(h.CPUReservationMHz)},
		{Name: prefix + "reserveAllMemory", Value: text(h.ReserveAllMemory)},
		{Name: prefix + "hotAdd", Value: text(h.HotAdd)},
	}, func(s providers.Setting) bool { return s.Value == "" })
	for _, key := range slices.Sorted(maps.Keys(h.ExtraConfig)) {
		settings = append(settings, providers.Setting{Name: prefix + "extraConfig[" + strings.ToLower(key) + "]", Value: string(h.ExtraConfig[key]), Secret: true})
	}
	return settings
}

var (
	reservedKeys = []string{"managednode.", "guestinfo.managednode.", guestMetadata, guestUserData, strings.ToLower(keyDiskUUIDs)}
	optionKey    = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._:]{0,254}$`)
)

func (h overrides) check() error {
	for _, key := range slices.Sorted(maps.Keys(h.ExtraConfig)) {
		if !optionKey.MatchString(key) {
			return invalid(v1alpha1.ReasonInvalidSpec, "hardware.extraConfig", "%q is not the name of an advanced setting. Write one such as sched.cpu.latencySensitivity", key)
		}
		if slices.ContainsFunc(reservedKeys, func(reserved string) bool { return strings.HasPrefix(strings.ToLower(key), reserved) }) {
			return invalid(v1alpha1.ReasonInvalidSpec, "hardware.extraConfig", "the operator sets %s itself. Remove it", key)
		}
	}
	return nil
}

func (h overrides) checkMachine(size v1alpha1.Size, gpus v1alpha1.GPUs) error {
	switch {
	case h.CoresPerSocket > 0 && size.VCPUs%h.CoresPerSocket != 0:
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.vcpus: the group's hardware.coresPerSocket is %d. Use a multiple of that", h.CoresPerSocket)
	case gpus.Count > 0 && ptr.Deref(h.NestedVirtualization, false):
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.gpus: a VM with the group's hardware.nestedVirtualization cannot have GPUs. Use another group")
	}
	return nil
}

// version returns the hardware version that a VM must be upgraded to, or "" if it needs no upgrade.
func (h overrides) version(has string, gpus []gpuModel) (string, error) {
	current, _ := types.ParseHardwareVersion(has) // One that is not known is taken for the oldest.
	least := current
	if slices.ContainsFunc(gpus, gpuModel.isPassthrough) {
		least = max(least, dynamicPassthrough)
	}
	want := least
	if h.Version != "" {
		if want, _ = types.ParseHardwareVersion(h.Version); want < least {
			return "", invalid(v1alpha1.ReasonInvalidTemplate, "hardware.version", "the template and the GPUs need at least %s. Use that, or remove the field", least)
		}
	}
	if want == current {
		return "", nil
	}
	return want.String(), nil
}

// apply changes the template's settings in which the checks are interested.
func (h overrides) apply(config *types.VirtualMachineConfigInfo, gpus v1alpha1.GPUs) {
	if gpus.Count > 0 {
		config.MemoryReservationLockedToMax = new(true)
	} else if h.ReserveAllMemory != nil {
		config.MemoryReservationLockedToMax = h.ReserveAllMemory
	}
}

// configure takes the next step in giving a VM that has never started its hardware and its GPUs. It returns nil if none is left.
func (h overrides) configure(ctx context.Context, conn *conn, v *vm) (*object.Task, error) {
	gpus := parseGPUList(v.options[keyGPUs])
	if !v.poweredOff() || v.options[keyConfigured] != "" || len(gpus)+len(h.settings()) == 0 {
		return nil, nil
	}
	handle := object.NewVirtualMachine(conn.Client, v.Self)
	if version, err := h.version(v.Config.Version, gpus); err != nil {
		return nil, err
	} else if version != "" {
		return handle.UpgradeVM(ctx, version)
	}
	spec, want := types.VirtualMachineConfigSpec{
		ChangeVersion: v.Config.ChangeVersion, NestedHVEnabled: h.NestedVirtualization, MemoryReservationLockedToMax: h.ReserveAllMemory, CpuHotAddEnabled: h.HotAdd, MemoryHotAddEnabled: h.HotAdd,
	}, options{keyConfigured: "yes"}
	if h.CoresPerSocket > 0 {
		spec.NumCoresPerSocket = &h.CoresPerSocket
	}
	if h.CPUReservationMHz != nil {
		spec.CpuAllocation = &types.ResourceAllocationInfo{Reservation: new(int64(*h.CPUReservationMHz))}
	}
	addGPUs(&spec, want, gpus, v.Config.Firmware)
	for key, value := range h.ExtraConfig {
		maps.DeleteFunc(want, func(ours, _ string) bool { return strings.EqualFold(ours, key) })
		want[key] = string(value)
	}
	spec.ExtraConfig = want.list()
	return handle.Reconfigure(ctx, spec)
}

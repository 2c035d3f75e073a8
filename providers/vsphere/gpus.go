package vsphere

import (
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// gpuModel is a vGPU profile, or a device to pass through as vendor:device in hexadecimal.
type gpuModel string

func passthrough(vendor, device uint16) gpuModel {
	return gpuModel(fmt.Sprintf("%04x:%04x", vendor, device))
}

func (m gpuModel) ids() (vendor, device int32, isPassthrough bool) {
	n, _ := fmt.Sscanf(string(m), "%4x:%4x", &vendor, &device)
	return vendor, device, n == 2
}

func (m gpuModel) isPassthrough() bool { _, _, is := m.ids(); return is }

func gpuTypes(spec *v1alpha1.VSphere) map[string]string {
	models := map[string]string{}
	for _, t := range spec.GPUTypes {
		if models[string(t.Name)] = string(t.VGPUProfile); t.VGPUProfile == "" {
			models[string(t.Name)] = string(passthrough(t.VendorID.Number(), t.DeviceID.Number()))
		}
	}
	return models
}

// gpuList is the value of keyGPUs.
func gpuList(model gpuModel, count int32) string {
	return strings.Join(slices.Repeat([]string{string(model)}, int(count)), ",")
}

func parseGPUList(text string) (models []gpuModel) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		models = append(models, gpuModel(item))
	}
	return models
}

// gpusOf returns the model of each GPU and other PCI device that a VM has.
func gpusOf(devices object.VirtualDeviceList) (models []gpuModel) {
	for _, device := range devices.SelectByType((*types.VirtualPCIPassthrough)(nil)) {
		switch b := device.GetVirtualDevice().Backing.(type) {
		case *types.VirtualPCIPassthroughVmiopBackingInfo:
			models = append(models, gpuModel(b.Vgpu))
		case *types.VirtualPCIPassthroughDynamicBackingInfo:
			for _, allowed := range b.AllowedDevice {
				models = append(models, passthrough(uint16(allowed.VendorId), uint16(allowed.DeviceId)))
			}
		case *types.VirtualPCIPassthroughDeviceBackingInfo:
			id, _ := strconv.ParseUint(b.DeviceId, 16, 16) // Zero is no model.
			models = append(models, passthrough(uint16(b.VendorId), uint16(id)))
		}
	}
	return models
}

// gpuStock is what a host has of one model.
type gpuStock struct {
	offered bool
	// free counts the devices to pass through that no VM has, running or not. sharers counts the VMs that have a vGPU.
	free, sharers int32
	// seen are the instance UUIDs of the host's VMs.
	seen []string
}

// readGPUs counts the GPUs of owner's own VM as free.
func readGPUs(ctx context.Context, conn *conn, browser ref, host mo.HostSystem, model gpuModel, owner providers.Owner) (stock gpuStock, _ error) {
	response, err := methods.QueryConfigTarget(ctx, conn, &types.QueryConfigTarget{This: browser, Host: &host.Self})
	if err != nil || response.Returnval == nil {
		return stock, err
	}
	stock.offered = slices.ContainsFunc(response.Returnval.SharedGpuPassthroughTypes, func(t types.VirtualMachinePciSharedGpuPassthroughInfo) bool { return gpuModel(t.Vgpu) == model })
	for _, info := range response.Returnval.PciPassthrough {
		if device := info.GetVirtualMachinePciPassthroughInfo().PciDevice; passthrough(uint16(device.VendorId), uint16(device.DeviceId)) == model {
			stock.offered, stock.free = true, stock.free+1
		}
	}
	var vms []mo.VirtualMachine
	if stock.offered && len(host.Vm) > 0 {
		err = retrieveAll(ctx, conn, host.Self, []string{kindVM}, []string{"config.instanceUuid", "config.template", "config.hardware.device", "config.extraConfig"}, &vms)
	}
	for _, v := range vms {
		if v.Config == nil || v.Config.Template || v.Config.InstanceUuid == instanceUUID(owner) {
			continue
		}
		has := gpusOf(v.Config.Hardware.Device)
		if options := object.OptionValueList(v.Config.ExtraConfig).StringMap(); options[keyConfigured] == "" {
			has = append(has, parseGPUList(options[keyGPUs])...)
		}
		stock.seen = append(stock.seen, v.Config.InstanceUuid)
		for _, m := range has {
			if !m.isPassthrough() {
				stock.sharers++
			} else if m == model {
				stock.free--
			}
		}
	}
	return stock, err
}

// gpuClaims are the devices of the clones on one vCenter that cannot be seen yet. After a restart, one may be
// forgotten. Its VM then fails to start, since vSphere itself never gives a device to two running VMs.
type gpuClaims struct {
	mu      sync.Mutex
	byOwner map[providers.Owner]gpuClaim
}

type gpuClaim struct {
	host  ref
	model gpuModel
	count int32
	// ended is when the clone was seen to have ended. A host that was read before that may not show its VM.
	ended time.Time
}

// refusal continues a sentence that begins with the host's name, or is empty if the host has the GPUs.
func (g *gpuClaims) refusal(h candidate, p *clonePlan) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusalLocked(h, p)
}

func (g *gpuClaims) refusalLocked(h candidate, p *clonePlan) string {
	free := h.gpus.free
	for owner, claim := range g.byOwner {
		unseen := !slices.Contains(h.gpus.seen, instanceUUID(owner)) && (claim.ended.IsZero() || claim.ended.After(p.began))
		if owner != p.Owner && claim.host == h.Self && claim.model == p.gpu && unseen {
			free -= claim.count
		}
	}
	switch {
	case !h.gpus.offered:
		return "has no GPU " + string(p.gpu)
	case p.gpu.isPassthrough() && free < p.GPUs.Count:
		return fmt.Sprintf("has %d free GPUs %s", max(free, 0), p.gpu)
	}
	return ""
}

// claim takes the GPUs of the plan's host, unless another clone has since they were read.
func (g *gpuClaims) claim(p *clonePlan) error {
	if p.GPUs.Count == 0 {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if why := g.refusalLocked(*p.host, p); why != "" {
		return providers.Queuedf(retrySoon, "another node has just taken a GPU, and the host %s %s", p.host.Name, why)
	}
	if g.byOwner == nil {
		g.byOwner = map[providers.Owner]gpuClaim{}
	}
	maps.DeleteFunc(g.byOwner, func(_ providers.Owner, c gpuClaim) bool { return !c.ended.IsZero() && time.Since(c.ended) > time.Hour })
	g.byOwner[p.Owner] = gpuClaim{host: p.host.Self, model: p.gpu, count: p.GPUs.Count}
	return nil
}

// end says that owner has no clone in flight.
func (g *gpuClaims) end(owner providers.Owner) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if claim, has := g.byOwner[owner]; has && claim.ended.IsZero() {
		claim.ended = time.Now()
		g.byOwner[owner] = claim
	}
}

// addGPUs adds the devices to spec, with what they need. vSphere picks a free device of the model at each power-on.
func addGPUs(spec *types.VirtualMachineConfigSpec, want options, models []gpuModel, firmware string) {
	if len(models) == 0 {
		return
	}
	for i, model := range models {
		device := &types.VirtualPCIPassthrough{VirtualDevice: types.VirtualDevice{Key: int32(-200 - i), Backing: &types.VirtualPCIPassthroughVmiopBackingInfo{Vgpu: string(model)}}}
		if vendor, id, isPassthrough := model.ids(); isPassthrough {
			device.Backing = &types.VirtualPCIPassthroughDynamicBackingInfo{AllowedDevice: []types.VirtualPCIPassthroughAllowedDevice{{VendorId: vendor, DeviceId: id}}}
		}
		spec.DeviceChange = append(spec.DeviceChange, change(types.VirtualDeviceConfigSpecOperationAdd, device))
	}
	spec.MemoryReservationLockedToMax, spec.CpuHotAddEnabled, spec.MemoryHotAddEnabled, spec.NestedHVEnabled = new(true), new(false), new(false), new(false)
	if firmware == string(types.GuestOsDescriptorFirmwareTypeEfi) {
		// A big GPU's memory does not fit below 4 GiB. The size must be a power of two, and costs only address space.
		const gibPerGPU = 256
		want["pciPassthru.use64bitMMIO"], want["pciPassthru.64bitMMIOSizeGB"] = "TRUE", strconv.Itoa(gibPerGPU<<bits.Len(uint(len(models)-1)))
	}
}

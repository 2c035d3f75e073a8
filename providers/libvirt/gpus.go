package libvirt

import (
	"cmp"
	"fmt"
	"slices"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func pciModel(vendor, device v1alpha1.PCIID) string {
	return fmt.Sprintf("%04x:%04x", vendor.Number(), device.Number())
}

// pciAddress is where a function of a device is on its host.
type pciAddress struct{ domain, bus, slot, function uint }

func addressOf(domain, bus, slot, function *uint) pciAddress {
	zero := new(uint)
	return pciAddress{*cmp.Or(domain, zero), *cmp.Or(bus, zero), *cmp.Or(slot, zero), *cmp.Or(function, zero)}
}

func (a pciAddress) hostdev() libvirtxml.DomainHostdev {
	return libvirtxml.DomainHostdev{Managed: "yes", SubsysPCI: &libvirtxml.DomainHostdevSubsysPCI{Source: &libvirtxml.DomainHostdevSubsysPCISource{
		Address: &libvirtxml.DomainAddressPCI{Domain: &a.domain, Bus: &a.bus, Slot: &a.slot, Function: &a.function},
	}}}
}

// freeGPUs returns the devices to pass through for a request. Those of the domains to ignore count as free.
func (c *connection) freeGPUs(model string, count int32, ignore func(golibvirt.UUID) bool) ([]libvirtxml.DomainHostdev, error) {
	refs, _, err := c.ConnectListAllNodeDevices(1, uint32(golibvirt.ConnectListNodeDevicesCapPciDev))
	if err != nil {
		return nil, err
	}
	devices := make([]libvirtxml.NodeDevice, len(refs))
	for i, ref := range refs {
		text, err := c.NodeDeviceGetXMLDesc(ref.Name, 0)
		if err = cmp.Or(err, devices[i].Unmarshal(text)); err != nil {
			return nil, err
		}
	}
	domains, err := c.definitions()
	if err != nil {
		return nil, err
	}
	return pickGPUs(devices, slices.DeleteFunc(domains, func(d libvirtxml.Domain) bool { return ignore(parseUUID(d.UUID)) }), model, count)
}

// pickGPUs counts a device as taken if any domain, running or not, has a member of its IOMMU group, since a group cannot be shared.
func pickGPUs(devices []libvirtxml.NodeDevice, domains []libvirtxml.Domain, model string, count int32) (picked []libvirtxml.DomainHostdev, _ error) {
	taken := map[pciAddress]bool{}
	for _, d := range domains {
		for _, h := range d.Devices.Hostdevs {
			if pci := h.SubsysPCI; pci != nil && pci.Source != nil && pci.Source.Address != nil {
				a := pci.Source.Address
				taken[addressOf(a.Domain, a.Bus, a.Slot, a.Function)] = true
			}
		}
	}
	var present, free int32
	for _, device := range devices {
		pci := device.Capability.PCI
		if pci == nil || pci.IOMMUGroup == nil || pciModel(v1alpha1.PCIID(pci.Vendor.ID), v1alpha1.PCIID(pci.Product.ID)) != model {
			continue
		}
		own, shared := addressOf(pci.Domain, pci.Bus, pci.Slot, pci.Function), false
		functions := []libvirtxml.DomainHostdev{own.hostdev()}
		for _, a := range pci.IOMMUGroup.Address {
			member := addressOf(a.Domain, a.Bus, a.Slot, a.Function)
			// A card's other functions, such as its audio, must go with it.
			if shared = shared || taken[member]; member != own && member == (pciAddress{own.domain, own.bus, own.slot, member.function}) {
				functions = append(functions, member.hostdev())
			}
		}
		if present++; !shared && !taken[own] {
			if free++; free <= count {
				picked = append(picked, functions...)
			}
		}
	}
	switch {
	case present == 0:
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidPlacement, "spec.gpus: there is no device %s in an IOMMU group. Check the IDs in gpuTypes, and that the IOMMU is on", model)
	case free < count:
		return nil, providers.Errorf(providers.OutOfCapacity, "only %d of the %d devices %s are free. Free some, or ask for fewer GPUs", free, present, model)
	}
	return picked, nil
}

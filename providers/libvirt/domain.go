package libvirt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/providers"
)

// macs gives each interface the MAC that it asks for, or one that follows from the domain's UUID.
func macs(req providers.CreateRequest, t tag) (all []string) {
	for i, nic := range req.NICs {
		sum := sha256.Sum256(fmt.Append(nil, t.Domain, i))
		// The first byte makes it unicast and locally administered.
		all = append(all, cmp.Or(nic.MAC, net.HardwareAddr(append([]byte{0x52}, sum[:5]...)).String()))
	}
	return all
}

// platform returns the host's architecture, and whether it offers KVM for that.
func (c *connection) platform() (arch string, kvm bool, err error) {
	var caps libvirtxml.Caps
	text, err := c.ConnectGetCapabilities()
	if err = cmp.Or(err, caps.Unmarshal(text)); err != nil {
		return "", false, err
	}
	arch = cmp.Or(caps.Host.CPU, &libvirtxml.CapsHostCPU{}).Arch
	return arch, slices.ContainsFunc(caps.Guests, func(g libvirtxml.CapsGuest) bool {
		return g.Arch.Name == arch && slices.ContainsFunc(g.Arch.Domains, func(d libvirtxml.CapsGuestDomain) bool { return d.Type == "kvm" })
	}), nil
}

// define creates the domain with its tag, or replaces the definition of one that has never started.
// It gets the disks and the host devices of more.
func (c *connection) define(req providers.CreateRequest, t tag, pool golibvirt.StoragePool, more libvirtxml.DomainDeviceList) (none golibvirt.Domain, err error) {
	p, err := c.readPool(pool)
	if err != nil {
		return none, err
	}
	arch, kvm, err := c.platform()
	if err != nil {
		return none, err
	}
	d := domainXML(req, t, p.folder, arch, kvm)
	d.Devices.Disks = append(d.Devices.Disks, more.Disks...)
	for _, device := range more.Hostdevs {
		device.Address = nil // libvirt assigns all PCI addresses anew.
		d.Devices.Hostdevs = append(d.Devices.Hostdevs, device)
	}
	text, err := d.Marshal()
	if err != nil {
		return none, err
	}
	return c.DomainDefineXML(text)
}

func domainXML(req providers.CreateRequest, t tag, folder, arch string, kvm bool) *libvirtxml.Domain {
	disk := func(volume, format, device string) libvirtxml.DomainDisk {
		return libvirtxml.DomainDisk{
			Device: "disk", Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format}, Target: &libvirtxml.DomainDiskTarget{Dev: device, Bus: "virtio"},
			Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path.Join(folder, volume)}},
		}
	}
	// The ISO is a virtio disk, since cloud kernels may have no driver for a CD-ROM.
	root, iso := disk(t.Root, "qcow2", t.Device), disk(t.iso(), "raw", "vdb")
	root.Driver.Discard, root.Boot, iso.ReadOnly = "unmap", &libvirtxml.DomainDeviceBoot{Order: 1}, &libvirtxml.DomainDiskReadOnly{}
	d := &libvirtxml.Domain{
		Type: "qemu", Name: req.Name, UUID: t.Domain, Metadata: &libvirtxml.DomainMetadata{XML: t.text(tagNamespace)},
		VCPU: &libvirtxml.DomainVCPU{Value: uint(req.Size.VCPUs)}, Memory: &libvirtxml.DomainMemory{Value: uint(req.Size.MemorySizeInMb), Unit: "MiB"},
		OS:       &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Type: "hvm", Arch: arch, Machine: "virt"}},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}},
		Devices: &libvirtxml.DomainDeviceList{
			Disks: []libvirtxml.DomainDisk{root, iso}, Controllers: []libvirtxml.DomainController{scsiController(0)},
			Serials: []libvirtxml.DomainSerial{{
				Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}}, Log: &libvirtxml.DomainChardevLog{File: path.Join(folder, t.log()), Append: "on"},
			}},
			RNGs: []libvirtxml.DomainRNG{{Model: "virtio", Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}}}},
		},
	}
	if arch == "x86_64" {
		// Some images' boot loaders fail without a video card.
		d.OS.Type.Machine, d.Devices.Videos = "q35", []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
	}
	if kvm {
		d.Type, d.CPU = "kvm", &libvirtxml.DomainCPU{Mode: "host-passthrough"}
	}
	if t.Firmware == uefi {
		d.OS.Firmware, d.OS.FirmwareInfo = "efi", &libvirtxml.DomainOSFirmwareInfo{Features: []libvirtxml.DomainOSFirmwareFeature{{Name: "secure-boot", Enabled: "no"}}}
	}
	for i, mac := range macs(req, t) {
		source := &libvirtxml.DomainInterfaceSource{Network: &libvirtxml.DomainInterfaceSourceNetwork{Network: req.NICs[i].Network}}
		if bridge, ok := strings.CutPrefix(req.NICs[i].Network, bridgePrefix); ok {
			source = &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: bridge}}
		}
		d.Devices.Interfaces = append(d.Devices.Interfaces, libvirtxml.DomainInterface{
			Source: source, MAC: &libvirtxml.DomainInterfaceMAC{Address: mac}, Model: &libvirtxml.DomainInterfaceModel{Type: "virtio"}, ROM: &libvirtxml.DomainROM{Enabled: "no"},
		})
	}
	return d
}

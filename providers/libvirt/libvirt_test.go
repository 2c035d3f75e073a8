package libvirt

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"libvirt.org/go/libvirtxml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Machines store these names and values. If one changes, every machine looks out of date.
func TestSettingsAreStable(t *testing.T) {
	image := providers.Setting{Name: "provider.libvirt.baseVolume", Value: "node.qcow2", Image: true}
	for firmware, want := range map[string][]providers.Setting{"": {image}, "BIOS": {image}, "UEFI": {image, {Name: "provider.libvirt.firmware", Value: "UEFI"}}} {
		d, _ := describe(v1alpha1.Provider{Libvirt: &v1alpha1.Libvirt{BaseVolume: "node.qcow2", Firmware: firmware}})
		NewWithT(t).Expect(d.Settings).To(Equal(want), firmware)
	}
}

func TestTheTagIsStable(t *testing.T) {
	stored := tag{
		Cluster: "c", Name: "n", InstanceUID: "i", Domain: "d", Pool: "p", Root: "r", Device: "vda", Base: "b", Firmware: "UEFI",
		Adopted: true, UserDataID: "u", Wiped: true, Declared: []string{"10.0.0.5"}, Metadata: "a: <b>\n", NetworkConfig: "c",
	}
	NewWithT(t).Expect(stored.text(tagNamespace)).To(Equal(`<managednode xmlns="https://nodemanager.aldunelabs.com/libvirt" cluster="c" name="n" instanceUID="i" domain="d" ` +
		`pool="p" root="r" device="vda" base="b" firmware="UEFI" adopted="true" userData="u" wiped="true">` +
		`<address>10.0.0.5</address><metaData>a: &lt;b&gt;&#xA;</metaData><networkConfig>c</networkConfig></managednode>`))
}

func TestWhichVolumesAMachineOwns(t *testing.T) {
	for volume, owned := range map[string]bool{"r": true, "r-cidata.iso": true, "r-console.log": true, "r-console.log.2": true, "r2": false, "r-data": false, "": false} {
		NewWithT(t).Expect(tag{Root: "r"}.owns(volume)).To(Equal(owned), volume)
		NewWithT(t).Expect(tag{Root: "r", Adopted: true}.owns(volume)).To(Equal(volume == "r"), volume)
	}
}

func TestTheDomainFitsItsHost(t *testing.T) {
	for _, c := range []struct {
		arch          string
		kvm           bool
		kind, machine string
	}{{"x86_64", true, "kvm", "q35"}, {"x86_64", false, "qemu", "q35"}, {"aarch64", true, "kvm", "virt"}} {
		d := domainXML(providers.CreateRequest{}, tag{}, "/pool", c.arch, c.kvm)
		NewWithT(t).Expect(d).To(And(HaveField("Type", c.kind), HaveField("OS.Type.Machine", c.machine)))
		NewWithT(t).Expect(d.CPU == nil).To(Equal(!c.kvm), "only KVM can pass the host's CPU through")
	}
}

func TestPickGPUs(t *testing.T) {
	// Each card is on a bus of its own, with its audio as function 1. Buses 3 and 4 are in one IOMMU group.
	card := func(bus uint, product string, group ...uint) (d libvirtxml.NodeDevice) {
		var members string
		for _, b := range group {
			members += fmt.Sprintf(`<address domain="0x0" bus="0x%x" slot="0x0" function="0x0"/><address domain="0x0" bus="0x%[1]x" slot="0x0" function="0x1"/>`, b)
		}
		NewWithT(t).Expect(d.Unmarshal(fmt.Sprintf(`<device><capability type="pci"><domain>0</domain><bus>%d</bus><slot>0</slot><function>0</function>
			<product id="%s"/><vendor id="0x10de"/><iommuGroup number="1">%s</iommuGroup></capability></device>`, bus, product, members))).To(Succeed())
		return d
	}
	devices := []libvirtxml.NodeDevice{card(1, "0x1eb8", 1), card(2, "0x20f1", 2), card(3, "0x20f1", 3, 4), card(4, "0x20f1", 3, 4)}
	for name, c := range map[string]struct {
		taken []pciAddress
		model string
		count int32
		want  string
	}{
		"with its other functions":     {nil, "10de:20f1", 1, "2.0 2.1 "},
		"not one that a domain has":    {[]pciAddress{{bus: 2}}, "10de:20f1", 2, "3.0 3.1 4.0 4.1 "},
		"nor one in a group of theirs": {[]pciAddress{{bus: 4, function: 1}}, "10de:20f1", 2, "only 1 of the 3"},
		"an unknown model":             {nil, "10de:ffff", 1, "spec.gpus: there is no device"},
	} {
		other := libvirtxml.Domain{Devices: &libvirtxml.DomainDeviceList{}}
		for _, a := range c.taken {
			other.Devices.Hostdevs = append(other.Devices.Hostdevs, a.hostdev())
		}
		picked, err := pickGPUs(devices, []libvirtxml.Domain{other}, c.model, c.count)
		var got string
		if err != nil {
			got = err.Error()[:len(c.want)]
		}
		for _, h := range picked {
			got += fmt.Sprintf("%d.%d ", *h.SubsysPCI.Source.Address.Bus, *h.SubsysPCI.Source.Address.Function)
		}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
}

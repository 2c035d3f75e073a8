package libvirt

import (
	"testing"

	. "github.com/onsi/gomega"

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

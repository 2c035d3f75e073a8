package drift

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	onVSphere = "provider: {vsphere: {template: ubuntu}}, bootstrap: {kubeadm: {}}, "
	onK3s     = "provider: {vsphere: {template: ubuntu}}, networks: [{network: net}], "
	onBKE     = "networks: [{network: net}], provider: {bizfly: {bke: {clusterID: c}, "
	oneNIC    = onVSphere + "networks: [{network: net}]"
)

func TestSettings(t *testing.T) {
	references := []v1alpha1.Reference{
		{Kind: v1alpha1.ReferenceImage, Name: "ubuntu", ID: "vm-7", Aliases: []string{"/DC0/vm/ubuntu"}},
		{Kind: v1alpha1.ReferenceImage, Name: "v1.34", ID: "image-1", Aliases: []string{"v1.34.3"}},
		{Kind: v1alpha1.ReferenceNetwork, Name: "net", ID: "network-7"},
		{Kind: v1alpha1.ReferenceNetwork, Name: "", ID: "subnet-1"},
	}
	for _, c := range []struct {
		name, group, node, newGroup, newNode string
		differences                          []string
	}{
		{"a template by its path", oneNIC, "", "provider: {vsphere: {template: /DC0/vm/ubuntu}}, bootstrap: {kubeadm: {}}, networks: [{network: net}]", "", nil},
		{"a network by its ID", oneNIC, "", onVSphere + "networks: [{network: network-7}]", "", nil},
		{"a network with an image's name", oneNIC, "", onVSphere + "networks: [{network: vm-7}]", "", []string{"networks[0].network: net -> vm-7"}},
		{"CCE's own subnet written out", "provider: {huaweiCCE: {}}", "", "provider: {huaweiCCE: {}}, networks: [{network: subnet-1}]", "", nil},
		{"the patch that BKE chose", onBKE + "kubernetesVersion: v1.34}}", "", onBKE + "kubernetesVersion: 1.34.3, publicIPv4: true}}", "", nil},
		{"the image that BKE chose", onBKE + "kubernetesVersion: v1.34}}", "", onBKE + "kubernetesVersion: v1.34, imageID: image-1}}", "", nil},
		{"a group's disk type that the node overrides", onBKE + "imageID: a}}", "diskType: SSD", onBKE + "imageID: a, diskType: HDD}}", "diskType: SSD", nil},
		{"a setting that moves to the node", oneNIC + ", kubelet: {maxPods: 50}", "", oneNIC, "kubelet: {maxPods: 50}", nil},
		{
			"the group's link-local gateway written out", onVSphere + `networks: [{network: net, gateway: "fe80::1"}]`, `networks: [{network: net, address: "fd00::8/64"}]`,
			oneNIC, `networks: [{network: net, address: "fd00::8/64", gateway: "fe80::1"}]`, nil,
		},
		{
			"a gateway as a default route", oneNIC, "networks: [{network: net, address: 10.0.0.80/24, gateway: 10.0.0.1}]",
			oneNIC, "networks: [{network: net, address: 10.0.0.80/24, routes: [{to: default, via: 10.0.0.1}]}]", nil,
		},
		{
			"the kubelet's default where a flag says otherwise", onK3s + `bootstrap: {kubeadm: {kubeletExtraArgs: {max-pods: "200"}}}`, "",
			onK3s + `bootstrap: {kubeadm: {kubeletExtraArgs: {max-pods: "200"}}}`, "kubelet: {maxPods: 110}", []string{"kubelet.maxPods: unset -> 110"},
		},
		{
			"the workers' extraConfig on a server that has its own", onK3s + `controlPlane: {extraConfig: "a: 1"}, bootstrap: {k3s: {}}`, "controlPlane: true",
			onK3s + `controlPlane: {extraConfig: "a: 1"}, bootstrap: {k3s: {extraConfig: "b: 1"}}`, "controlPlane: true", nil,
		},
		{
			"a server's extraConfig", onK3s + `controlPlane: {extraConfig: "a: 1"}, bootstrap: {k3s: {}}`, "controlPlane: true",
			onK3s + `controlPlane: {extraConfig: "a: 2"}, bootstrap: {k3s: {}}`, "controlPlane: true", []string{"extraConfig: changed"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			origin := parse(t, c.group, c.node).origin()
			origin.References = references
			var differences []string
			if change := parse(t, c.newGroup, c.newNode).on(origin).compare(); change != nil {
				differences = change.Differences
			}
			NewWithT(t).Expect(differences).To(Equal(c.differences))
		})
	}
}

func TestANetworkThatIsRenamedInOnlyOneManifestIsRefused(t *testing.T) {
	const node = "networks: [{network: net, address: 10.0.0.80/24}]"
	origin := parse(t, oneNIC, node).origin()
	origin.References = []v1alpha1.Reference{{Kind: v1alpha1.ReferenceNetwork, Name: "net", ID: "network-7"}}
	g := NewWithT(t)
	g.Expect(parse(t, onVSphere+"networks: [{network: network-7}]", node).on(origin).compare().Refusal()).To(MatchError(ContainSubstring("under two names")))
	g.Expect(parse(t, onVSphere+"networks: [{network: other}]", node).on(origin).compare()).To(HaveField("Refusal()", BeNil()))
}

func TestARenamedNetworkKeepsItsPoolAddress(t *testing.T) {
	const pools = ", pools: [{from: 10.0.0.10, to: 10.0.0.20, prefixLength: 24}]}]"
	m := parse(t, onVSphere+"networks: [{network: network-7"+pools, "")
	m.mn.Status.PoolAddresses = []v1alpha1.PoolAddress{{Network: "net", Address: "10.0.0.12/24"}}
	g := NewWithT(t)
	g.Expect(m.resolve()).To(Succeed())
	g.Expect(m.resolved).To(HaveField("StaticAddresses()", ConsistOf("10.0.0.12")))
}

func TestMemoryGrowsHotOnlyInTheMachinesSteps(t *testing.T) {
	for memory, action := range map[string]v1alpha1.UpdateAction{"2176": v1alpha1.ActionResize, "2100": v1alpha1.ActionReboot} {
		m := parse(t, oneNIC, "memorySizeInMb: "+memory).on(parse(t, oneNIC, "").origin())
		m.mn.Status.MachineType = ""
		m.mn.Status.Machine.Resizing = v1alpha1.Resizing{Cold: true, HotMemorySizeInMb: 8192, HotMemoryStepInMb: 128}
		NewWithT(t).Expect(m.compare()).To(And(HaveField("Action", action), HaveField("DestroysDisks", BeEmpty())))
	}
}

// Machines keep both formats for years, so these lines must never change.
func TestStoredFormats(t *testing.T) {
	g := NewWithT(t)
	m := parse(t, onVSphere+`networks: [{network: VM "Net", gateway: 10.0.0.1}], domain: a.test, cloudInit: "packages: [jq]", sshAuthorizedKeys: [`+keyA+`], kubelet: {maxPods: 50}`,
		`networks: [{network: VM "Net", address: 10.0.0.80/24, mtu: 9000, routes: [{to: 172.30.0.0/16, via: 10.0.0.2}]}, {network: b, use-dhcp-routes: false}]`)
	old := &v1alpha1.Origin{Settings: []string{
		"cloudInit=#b86950668c", `domain="a.test"`, `kubelet={"maxPods":50}`,
		`networks[0]="VM \"Net\"" 10.0.0.80/24 gateway 10.0.0.1 route 172.30.0.0/16 via 10.0.0.2 metric 0 mtu 9000`, `networks[1]="b" dhcp no-dhcp-routes`,
		`provider.vsphere.template="ubuntu"`, "sshAuthorizedKeys=#afeee31f4a",
	}}
	g.Expect(m.originInFormat1()).To(Equal(old))
	g.Expect(m.on(old).migrated()).To(Equal(&v1alpha1.Origin{Version: 2, Settings: []string{
		"cloudInit=#f98b791e79", "domain=a.test", "kubelet.maxPods=50",
		"networks[0].addresses=10.0.0.80/24", "networks[0].gateway=10.0.0.1", "networks[0].mtu=9000", `networks[0].network=VM "Net"`, "networks[0].routes=172.30.0.0/16 via 10.0.0.2",
		"networks[1].dhcp=true", "networks[1].network=b", "networks[1].use-dhcp-routes=false",
		"provider.vsphere.template=ubuntu", "sshAuthorizedKeys=#57d4833395",
	}, SSHKeys: []string{"a30d3930487f0fd6"}}))
}

func TestMigration(t *testing.T) {
	g := NewWithT(t)
	built := parse(t, oneNIC+`, cloudInit: "packages: [jq]"`, "")

	written := parse(t, oneNIC+`, cloudInit: "packages: [jq]"`, "kubelet: {maxPods: 110}, networks: [{network: net, adapter: vmxnet3}]").on(built.originInFormat1())
	g.Expect(written.compare()).To(BeNil(), "a default that was written out before the upgrade")
	g.Expect(written.migrated()).To(Equal(built.origin()))

	linkLocal := parse(t, onVSphere+`networks: [{network: net, gateway: "fe80::1"}]`, `networks: [{network: net, address: "fd00::8/64"}]`)
	g.Expect(linkLocal.on(linkLocal.originInFormat1()).migrated()).To(Equal(linkLocal.origin()), "a gateway that was not inherited before")

	edited := parse(t, oneNIC+`, cloudInit: "packages: [git]"`, "").on(built.originInFormat1())
	g.Expect(edited.migrated().Unconverted).To(ConsistOf("cloudInit=#b86950668c"), "a digest whose text is not at hand")
	g.Expect(edited.compare().Differences).To(ConsistOf("cloudInit: changed"))
	g.Expect(built.on(edited.migrated()).migrated()).To(And(HaveField("Settings", built.origin().Settings), HaveField("Unconverted", BeEmpty())), "once it is")

	edited.mn.Status.Operation = &v1alpha1.Operation{Goal: goal(renderFormat1(edited.resolved.Settings()), edited.resolved)}
	edited.migrated()
	g.Expect(edited.mn.Status.Operation.Goal).To(Equal(Goal(edited.mn, edited.resolved)), "an update that is under way")
}

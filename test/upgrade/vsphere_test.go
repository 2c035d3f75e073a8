//go:build upgrade

package upgrade

import (
	"slices"

	. "github.com/onsi/gomega"
	vim "github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func vsphereFixture(e *env) fixture {
	vc, ok := e.cloud.(sandbox.VCenter)
	e.Expect(ok).To(BeTrue())
	return fixture{
		groups: []group{{
			name: pooledGroup, provider: vc.Provider(), nodes: pooledNodes(),
			spec: guestSettings + `
dns: {nameservers: [10.0.0.2, 10.0.0.1], search: [example.test, corp.example.test]}
networks:
  - network: VM Network
    pools: [{from: 10.0.0.20, to: 10.0.0.29, prefixLength: 24}]
    gateway: 10.0.0.1
    routes: [{to: 172.30.0.0/16, via: 10.0.0.253}, {to: 172.20.0.0/16, via: 10.0.0.254, metric: 50}]
  - network: VM Private
`,
		}, {
			name: explicitGroup, provider: vc.Provider(),
			spec: `
provider:
  vsphere:
    template: /DC0/vm/node-template
    linkedClone: true
    zones: [{name: b, resourcePool: DC0_C1, datastore: LocalDS_1}]
bootstrap: {kubeadm: {}}
machineTypes: [{name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 8192}]
networks:
  - {network: VM Network, primary: true, dhcp: true, use-dhcp-routes: true, adapter: vmxnet3, mac-address: generate}
`,
			nodes: map[string]string{
				staticNode: `
machineType: small
zone: b
kubelet: {maxPods: 40, cpuCFSQuota: false}
networks:
  - network: VM Network
    address: 10.0.0.80/24
    addresses: ["fd00::80/64"]
    gateway: 10.0.0.1
    mac-address: "00:50:56:12:AB:CD"
    nic: eth0
    mtu: 9000
`,
				dhcpNode: `
machineType: small
networks:
  - {network: VM Private, adapter: e1000e, use-dhcp-routes: false, routes: [{to: "fd31::/64", via: "fe80::1"}]}
`,
			},
		}},
		basicGroup: group{provider: vc.Provider(), spec: "{bootstrap: {kubeadm: {}}, networks: [{network: VM Network}]}"},
		equivalentEdits: slices.Concat(equivalentGuestEdits(), []edit{
			groupEdit("writing out the adapter", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Networks[0].Adapter = "vmxnet3" }),
			groupEdit("leaving out defaults", explicitGroup, func(g *v1alpha1.NodeGroupSpec) {
				g.Networks = []v1alpha1.Network{{Network: vcenter.StandardNetwork}}
			}),
			groupEdit("the template's path in place of its name", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
				g.Provider.VSphere.Template = "/DC0/vm/" + vcenter.Template
			}),
			groupEdit("the template's name in place of its path", explicitGroup, func(g *v1alpha1.NodeGroupSpec) {
				g.Provider.VSphere.Template = vcenter.Template
			}),
		}, equivalentNetworkEdits("/DC0/network/"+vcenter.StandardNetwork, "/DC0/network/"+vcenter.DistributedNetwork)),
		realEdits: slices.Concat(realGuestEdits(), realNetworkEdits(), []edit{
			groupEdit("another template", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.VSphere.Template = vcenter.Template + "-2" }),
			groupEdit("reordering name servers", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { slices.Reverse(g.DNS.Nameservers) }),
		}),
		mutatingCalls: func() map[string]int {
			calls := map[string]int{}
			for _, method := range vc.ChangesMade() {
				calls[method]++
			}
			return calls
		},
		failResize: func() func() {
			return vc.FailTask(vcenter.Reconfigure, &vim.InsufficientCpuResourcesFault{}, "no host has enough CPUs")
		},
	}
}

//go:build upgrade

package upgrade

import (
	"slices"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/bizfly"
)

func bizflyFixture(e *env) fixture {
	cloud, ok := e.cloud.(*bizfly.Server)
	e.Expect(ok).To(BeTrue())
	const bkeGroup = "bke"
	return fixture{
		groups: []group{{
			name: pooledGroup, provider: cloud.Provider(), spec: guestSettings + hostedNetworks, nodes: pooledNodes(),
		}, {
			name: explicitGroup, provider: cloud.Provider(), nodes: hostedExplicitNodes("HN2"),
			spec: `
provider:
  bizfly:
    categories: [premium]
    diskType: SSD
    billingPlan: on_demand
    networkPlan: free_datatransfer
    publicIPv4: false
    firewalls: [firewall-nodes]
    sshKey: admin
    tags: [{key: team, value: storage}]
bootstrap: {kubeadm: {}}
networks: [{network: VM Network}]
`,
		}, {
			name: bkeGroup, provider: cloud.BKEProvider(), spec: "networks: [{network: VM Network}]", nodes: map[string]string{"bke": "diskType: HDD"},
		}},
		// The fake joins a server only through its own endpoints, but a real group could leave them out.
		releaseEdits: []edit{groupEdit("leaving out BKE's endpoints", bkeGroup, func(g *v1alpha1.NodeGroupSpec) {
			g.Provider.Bizfly.BKE.JoinEndpoint, g.Provider.Bizfly.BKE.LogEndpoint = "", ""
		})},
		basicGroup: group{provider: cloud.Provider(), spec: "{bootstrap: {kubeadm: {}}, networks: [{network: VM Network}]}"},
		equivalentEdits: slices.Concat(equivalentGuestEdits(), []edit{
			groupEdit("writing out defaults", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
				b := g.Provider.Bizfly
				b.DiskType, b.BillingPlan, b.NetworkPlan, b.PublicIPv4 = "SSD", "on_demand", "free_datatransfer", new(false)
			}),
			groupEdit("leaving out defaults", explicitGroup, func(g *v1alpha1.NodeGroupSpec) {
				b := g.Provider.Bizfly
				b.DiskType, b.BillingPlan, b.NetworkPlan, b.PublicIPv4 = "", "", "", nil
			}),
			groupEdit("writing out BKE's default", bkeGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.Bizfly.PublicIPv4 = new(true) }),
			groupEdit("a version without its v", bkeGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.Bizfly.KubernetesVersion = bizfly.KubernetesVersion[1:] }),
		}, equivalentNetworkEdits(bizfly.NetworkID, bizfly.PrivateNetworkID)),
		realEdits: slices.Concat(realGuestEdits(), realNetworkEdits(), []edit{
			groupEdit("another image", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.Bizfly.ImageID = bizfly.CustomImage }),
			groupEdit("another disk type", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.Bizfly.DiskType = "HDD" }),
		}),
		mutatingCalls: func() map[string]int {
			calls := map[string]int{}
			for _, route := range []bizfly.Route{
				bizfly.CreateServer, bizfly.DeleteServer, bizfly.ServerAction, bizfly.DeleteVolume, bizfly.VolumeAction,
				bizfly.CreatePort, bizfly.DeletePort, bizfly.PortAction, bizfly.LeaveCluster,
			} {
				calls[string(route)] = cloud.Calls(route)
			}
			return calls
		},
		failResize: func() func() {
			cloud.SellOut("p4a.8c_32g", "HN1")
			return func() {}
		},
	}
}

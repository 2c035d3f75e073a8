//go:build upgrade

package upgrade

import (
	"slices"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func huaweiFixture(e *env) fixture {
	cloud, ok := e.cloud.(*huawei.Server)
	e.Expect(ok).To(BeTrue())
	// The first release knows only these services. The operator calls no other if some endpoints are set.
	provider := cloud.Provider()
	all := provider.HuaweiCCE.Endpoints
	provider.HuaweiCCE.Endpoints = v1alpha1.HuaweiEndpoints{CCE: all.CCE, ECS: all.ECS, VPC: all.VPC, BSS: all.BSS}
	return fixture{
		groups: []group{{
			name: pooledGroup, provider: provider, nodes: pooledNodes(),
			spec: hostedNetworks + `
provider:
  huaweiCCE: {preInstall: echo before, postInstall: echo after}
labels: [team=storage]
taints: [{key: dedicated, value: storage, effect: PreferNoSchedule}]
kubelet: {maxPods: 60, kubeReserved: {cpu: 200m, memory: 1Gi}, systemReserved: {memory: 256Mi}}
`,
		}, {
			name: explicitGroup, provider: provider, nodes: hostedExplicitNodes(huawei.ZoneB),
			spec: `
provider:
  huaweiCCE:
    architecture: amd64
    runtime: containerd
    rootVolume: {type: SSD}
    kubernetesVolume: {type: SSD, sizeInGb: 100}
    userVolumes: [{type: SSD, sizeInGb: 20, mountPath: /data}, {type: ESSD2, iops: 3000, sizeInGb: 50}]
    tags: [{key: team, value: storage}]
networks: [{network: VM Network}]
`,
		}},
		basicGroup: group{provider: provider, spec: "networks: [{network: VM Network}]"},
		equivalentEdits: slices.Concat([]edit{
			groupEdit("writing out defaults", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
				h := g.Provider.HuaweiCCE
				h.Architecture, h.Runtime, h.RootVolume.Type, h.KubernetesVolume = "amd64", "containerd", "SSD", &v1alpha1.HuaweiVolume{SizeInGb: 100}
			}),
			groupEdit("leaving out defaults", explicitGroup, func(g *v1alpha1.NodeGroupSpec) {
				h := g.Provider.HuaweiCCE
				h.Architecture, h.Runtime, h.RootVolume.Type, h.KubernetesVolume, h.UserVolumes[0].Type = "", "", "", nil, ""
			}),
		}, equivalentNetworkEdits(huawei.SubnetID, huawei.PrivateSubnetID)),
		realEdits: slices.Concat(realNetworkEdits(), []edit{
			groupEdit("another script", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.HuaweiCCE.PostInstall = "echo other" }),
			groupEdit("another root volume", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.HuaweiCCE.RootVolume.Type = "SAS" }),
		}),
		mutatingCalls: func() map[string]int {
			return map[string]int{"create": cloud.Count(iaas.Create), "delete": cloud.Count(iaas.Delete)}
		},
	}
}

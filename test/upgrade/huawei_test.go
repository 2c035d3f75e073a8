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
	return fixture{
		groups: []group{{
			name: pooledGroup, provider: cloud.Provider(), nodes: pooledNodes(),
			spec: hostedNetworks + `
provider:
  huaweiCCE: {preInstall: echo before, postInstall: echo after}
labels: [team=storage]
taints: [{key: dedicated, value: storage, effect: PreferNoSchedule}]
kubelet: {maxPods: 60, kubeReserved: {cpu: 200m, memory: 1Gi}, systemReserved: {memory: 256Mi}}
`,
		}, {
			name: explicitGroup, provider: cloud.Provider(), nodes: hostedExplicitNodes(huawei.ZoneB),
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
		basicGroup: group{provider: cloud.Provider(), spec: "networks: [{network: VM Network}]"},
		realEdits: slices.Concat(realNetworkEdits(), []edit{
			groupEdit("another script", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.HuaweiCCE.PostInstall = "echo other" }),
			groupEdit("another root volume", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Provider.HuaweiCCE.RootVolume.Type = "SAS" }),
		}),
		mutatingCalls: func() map[string]int {
			return map[string]int{"create": cloud.Count(iaas.Create), "delete": cloud.Count(iaas.Delete)}
		},
	}
}

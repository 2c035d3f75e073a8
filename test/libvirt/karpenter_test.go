//go:build libvirt

package libvirt

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

func TestKarpenterCreatesAndDeletesAMachine(t *testing.T) {
	o := newInstalledOperator(t, (*sandbox.Cluster).InstallWithKarpenter, providerOn(hostA.Spec(), hostB.Spec()),
		"machineTypes: [{name: tiny, vcpus: 1, memorySizeInMb: 512, diskSizeInMb: 1024}, {name: small, vcpus: 1, memorySizeInMb: 1024, diskSizeInMb: 1024}]")
	processes, err := o.StartKarpenter(ctx, func(string) (io.Writer, error) { return o.log, nil })
	for _, p := range processes {
		t.Cleanup(p.Kill)
	}
	check(err)
	must(o.Kubectl(ctx, `---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: web}, spec: {template: {spec: {requirements: [], nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: lab}}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {topology.kubernetes.io/zone: b}, containers: [{name: web, image: web, resources: {requests: {memory: 450Mi}}}]}}
`, "apply", "--filename=-"))

	var list v1alpha1.ManagedNodeList
	nodes := func() ([]v1alpha1.ManagedNode, error) {
		err := o.Client.List(ctx, &list)
		return list.Items, err
	}
	o.Eventually(nodes).Should(ConsistOf(HaveField("Spec.MachineType", v1alpha1.Name("small"))))
	name := list.Items[0].Name
	o.Expect(o.join(name).Zone).To(Equal("b"))
	must(o.Kubectl(ctx, "", "wait", "nodeclaim/"+name, "--for=condition=Registered", "--timeout="+timeout.String()))

	must(o.Kubectl(ctx, "", "delete", "pod/web", "--force"))
	must(o.Kubectl(ctx, "", "delete", "nodeclaim/"+name, "--timeout="+timeout.String()))
	o.Expect(nodes()).To(BeEmpty())
}

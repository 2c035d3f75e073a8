//go:build autoscale

package autoscale

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const capacityType = "karpenter.sh/capacity-type"

func fakeOf[T any](cloud sandbox.Cloud) T {
	fake, _ := cloud.(T) // The test has started that one.
	return fake
}

func (r *rig) group() *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	check(r.Client.Get(r.t.Context(), client.ObjectKey{Name: "lab"}, group))
	return group
}

func TestCCE(t *testing.T) {
	r := newRig(t, sandbox.Huawei, nil)
	boot := r.fleet.Hold(guest.BeforeBoot)
	r.deploy("many", pods{replicas: 100, requests: "cpu: 10m, memory: 16Mi"})
	r.addPool("many", oneOf(corev1.LabelInstanceTypeStable, "s6.large.2"))
	r.run("100 small pods get their five nodes before the first has started", func(g Gomega) {
		g.Eventually(func() int { return len(r.nodes("many")) }, time.Minute).Should(Equal(5))
	})
	boot()
	r.deploy("slow", pods{})
	r.addPool("slow")
	r.deploy("big", pods{requests: "memory: 3Gi"})
	r.addPool("big")
	r.deploy("gpu", pods{requests: "nvidia.com/gpu: 1", selector: corev1.LabelTopologyRegion + ": " + huawei.Region})
	r.addPool("gpu")
	r.deployWithVolume(corev1.LabelFailureDomainBetaZone, huawei.ZoneB)
	r.importClass("huawei.yaml", func(p *v1alpha1.Provider) { p.HuaweiCCE.Endpoints = r.cloud.Provider().HuaweiCCE.Endpoints },
		"--region="+huawei.Region, "--cloud-cluster="+huawei.ClusterID)
	r.deploy(importedPool, pods{selector: "team: search, karpenter.k8s.huawei/instance-family: c7"})

	r.run("100 small pods all run, with no surplus node", func(g Gomega) {
		g.Eventually(func() int { return len(r.running("many")) }).Should(Equal(100))
		g.Expect(r.nodes("many")).To(HaveLen(5))
	})
	r.run("the group's status has the figures of a real Node", func(g Gomega) {
		g.Eventually(r.group, 30*time.Second).Should(HaveField("Status.Offerings", ContainElement(And(HaveField("Name", "s6.large.2"),
			HaveField("Allocatable", v1alpha1.Allocatable{MilliCPU: 1930, MemorySizeInMb: 2896, EphemeralStorageInMb: 92160, Pods: 20, Measured: true})))))
	})
	r.run("a slow start orders one node", func(g Gomega) { r.single(g, "slow") })
	r.run("a pod of 3 GiB gets no node of 4", func(g Gomega) { g.Expect(r.single(g, "big").Status.Size.MemorySizeInMb).To(BeEquivalentTo(8192)) })
	r.run("a GPU pod that selects the region gets a GPU node", func(g Gomega) { g.Expect(r.single(g, "gpu").Status.MachineType).To(Equal("pi2.large.2")) })
	r.run("a volume's zone", func(g Gomega) { g.Expect(r.single(g, "volume").Status.Zone).To(Equal(huawei.ZoneB)) })
	r.run("an imported class", func(g Gomega) {
		g.Expect(r.single(g, importedPool).Status).To(And(HaveField("MachineType", "c7.large.2"), HaveField("Zone", huawei.ZoneB),
			HaveField("Size.DiskSizeInMb", BeEquivalentTo(60<<10)), HaveField("Addresses", ConsistOf(HavePrefix("10.8.")))))
	})
}

func TestBKE(t *testing.T) {
	r := newRig(t, sandbox.Bizfly, func(cloud sandbox.Cloud, p *v1alpha1.Provider) { *p = fakeOf[*bizfly.Server](cloud).BKEProvider() })
	fake := fakeOf[*bizfly.Server](r.cloud)
	r.deploy("slow", pods{})
	r.addPool("slow")
	r.deployWithVolume("topology.volume.csi.bizflycloud.vn/zone", "HN2")
	r.importClass("bizfly.yaml", func(p *v1alpha1.Provider) {
		own := fake.BKEProvider().Bizfly
		p.Bizfly.Endpoint, p.Bizfly.BKE.JoinEndpoint, p.Bizfly.BKE.LogEndpoint = own.Endpoint, own.BKE.JoinEndpoint, own.BKE.LogEndpoint
	}, "--cloud-cluster="+bizfly.ClusterID)
	r.deploy(importedPool, pods{selector: "team: search, karpenter.bizflycloud.com/disk-type: HDD"})

	r.run("a slow start orders one node", func(g Gomega) { g.Expect(r.single(g, "slow").Status.Size.DiskSizeInMb).To(BeEquivalentTo(40 << 10)) })
	r.run("a volume's zone", func(g Gomega) { g.Expect(r.single(g, "volume").Status.Zone).To(Equal("HN2")) })
	r.run("the region is spelled as the controller manager does", func(g Gomega) {
		g.Eventually(r.group, 30*time.Second).Should(HaveField("Status.Autoscaling.Region", "HN"))
	})
	r.run("an imported class", func(g Gomega) {
		g.Expect(fake.RequestOf(r.single(g, importedPool).Status.Machine.SystemUUID)).To(And(
			HaveField("BillingPlan", "saving_plan"), HaveField("NetworkPlan", "free_bandwidth"), HaveField("OS.ID", bizfly.WorkerImage("v1.34.5")),
			HaveField("RootDisk.Type", "HDD"), HaveField("RootDisk.Size", BeEquivalentTo(50)), HaveField("Metadata", HaveKeyWithValue("team", "search"))))
	})
}

func TestEKS(t *testing.T) {
	r := newRig(t, sandbox.AWS, func(_ sandbox.Cloud, p *v1alpha1.Provider) { p.AWS.InterruptionQueue = aws.Queue })
	fake := fakeOf[*aws.Server](r.cloud)
	r.deploy("gpu", pods{requests: "nvidia.com/gpu: 1"})
	r.addPool("gpu")
	r.deploy("spot", pods{})
	r.addPool("spot", oneOf(capacityType, "spot", "on-demand"))
	r.deployWithVolume("topology.ebs.csi.aws.com/zone", aws.ZoneB)
	r.importClass("aws.yaml", func(p *v1alpha1.Provider) { p.AWS.Endpoint, p.AWS.CredentialsSecret = v1alpha1.URL(fake.URL()), "aws" },
		"--region="+aws.Region, "--cloud-cluster="+aws.Cluster)
	r.deploy(importedPool, pods{selector: "team: search, karpenter.k8s.aws/instance-size: xlarge"})

	r.run("a GPU pod gets a GPU node, and no spot one unasked", func(g Gomega) {
		g.Expect(r.single(g, "gpu").Status).To(And(HaveField("MachineType", "g4dn.xlarge"), HaveField("Machine.Spot", false)))
	})
	r.run("a volume's zone", func(g Gomega) { g.Expect(r.single(g, "volume").Status.Zone).To(Equal(aws.ZoneB)) })
	r.run("an imported class", func(g Gomega) {
		g.Expect(r.single(g, importedPool).Status).To(And(HaveField("MachineType", "m7g.xlarge"), HaveField("Machine.Spot", true), HaveField("Size.DiskSizeInMb", BeEquivalentTo(60<<10))))
	})
	r.fleet.SetQuirks(guest.Quirks{})
	r.run("an interrupted spot node is drained and replaced", func(g Gomega) {
		first := r.single(g, "spot")
		g.Expect(first.Status).To(And(HaveField("Machine.Spot", true), HaveField("Zone", aws.ZoneB)), "that zone is the cheaper one")
		fake.Warn(first.Status.Machine.SystemUUID)
		g.Eventually(r.nodes).WithArguments("spot").Should(ConsistOf(HaveField("Name", Not(Equal(first.Name)))))
		g.Expect(fake.Instances()).NotTo(ContainElement(HaveField("ID", first.Status.Machine.SystemUUID)))
		g.Expect(r.single(g, "spot").Status).To(And(HaveField("Machine.Spot", true),
			Not(And(HaveField("Zone", first.Status.Zone), HaveField("MachineType", first.Status.MachineType)))), "the reclaimed offering is avoided")
	})
	r.run("a spot node that goes without a warning is replaced by on-demand, when spot is sold out", func(g Gomega) {
		second := r.single(g, "spot")
		fake.SellOutSpot()
		fake.Reclaim(second.Status.Machine.SystemUUID)
		g.Eventually(r.nodes).WithArguments("spot").Should(ConsistOf(And(HaveField("Spec.CapacityType", BeEmpty()), HaveField("Status.Phase", v1alpha1.PhaseReady))))
		g.Eventually(r.running).WithArguments("spot").Should(ConsistOf(r.nodes("spot")[0].Status.NodeName))
	})
}

func TestOpenStack(t *testing.T) {
	r := newRig(t, sandbox.OpenStack, nil)
	r.fleet.SetQuirks(guest.Quirks{})
	zone := r.group().Status.Offerings[0].Zones[1]
	r.deployWithVolume("topology.cinder.csi.openstack.org/zone", zone)
	r.run("a volume's zone", func(g Gomega) { g.Expect(r.single(g, "volume").Status.Zone).To(Equal(zone)) })
}

func TestVSphere(t *testing.T) {
	r := newRig(t, sandbox.VSphere, nil)
	r.fleet.SetQuirks(guest.Quirks{NetworkTime: 5 * time.Second, CloudLabels: iaas.ControllerLabels("dc", "rack-1", "vsphere-vm.cpu-8.mem-32gb.os-ubuntu")})
	r.deploy("web", pods{replicas: 5, requests: "cpu: 1500m"})
	r.addPool("web")
	r.run("consolidation works beside the cloud controller manager", func(g Gomega) {
		g.Eventually(r.running).WithArguments("web").Should(HaveLen(5))
		large := r.nodes("web")[0]
		g.Eventually(func() string { return r.kubectl("", "get", "node", large.Name, "--show-labels") }).Should(ContainSubstring("topology.kubernetes.io/zone=rack-1"))
		r.kubectl("", "scale", "deployment/web", "--replicas=1")
		r.kubectl("", "patch", "nodepool/web", "--type=merge", "--patch=spec: {disruption: {consolidateAfter: 0s}}")
		g.Eventually(r.nodes).WithArguments("web").Should(ConsistOf(HaveField("Spec.MachineType", v1alpha1.Name("small"))))
	})
}

package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

var _ = Describe("On AWS", func() {
	var (
		cloud *aws.Server
		group *v1alpha1.NodeGroup
	)
	BeforeEach(func() {
		h := onEKS("updatePolicy: Replace", "rollout: {minReady: 0s}")
		cloud, group = h.cloud, h.group
		startOperator()
	})
	pods := func(mn *v1alpha1.ManagedNode) func() int64 {
		return func() int64 { return get(registered(get(mn))).Status.Capacity.Pods().Value() }
	}

	It("an EKS node joins without a token, and its maxPods follows its type and its edits", func() {
		create(group)
		mn := joined("a", "labels: [tier=db]", "taints: [{key: dedicated, value: db, effect: NoSchedule}]", "kubelet: {maxPods: 12}")
		state := fleet.State(cloud.Machines()[0].ID)
		Expect(mn.Status.NodeName).To(Equal("ip-10-0-0-100.eu-west-1.compute.internal"))
		Expect(state.Registered).To(And(HaveField("Labels", HaveKeyWithValue("tier", "db")), HaveField("Spec.Taints", ContainElement(HaveField("Key", "dedicated")))))
		Expect(state.Token).To(BeEmpty())
		Expect(pods(mn)()).To(BeEquivalentTo(12))

		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Kubelet.MaxPods = nil })
		Eventually(pods(mn)).Should(BeEquivalentTo(29))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = 4 })
		becomes(mn, beUpToDate(), HaveField("Status.MachineType", "c7i.xlarge"), HaveField("Status.ProviderID", mn.Status.ProviderID))
		Expect(pods(mn)()).To(BeEquivalentTo(38))
		destroy(mn)
	})

	It("what EKS decides itself is refused by name", func() {
		create(group)
		for field, spec := range map[string]string{
			"spec.nodeName": "nodeName: b", "spec.kubernetesVersion": "kubernetesVersion: 1.34.3", "spec.kubelet.kubeReserved": "kubelet: {kubeReserved: {cpu: 1}}",
			"spec.powerState": "capacityType: spot\npowerState: Stopped",
		} {
			mn := create(newNode("a", spec))
			Eventually(latest(mn)).Should(HaveField("Status.Message", HavePrefix(field)))
			destroy(mn)
		}
		Expect(cloud.Count(iaas.Create)).To(BeZero())
	})

	It("a node role without an access entry is reported before an instance is paid for", func() {
		cloud.SetAccess("", false)
		create(group)
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonGroupNotReady, "create-access-entry"))
		Expect(cloud.Count(iaas.Create)).To(BeZero())
		destroy(mn)
	})

	It("a newer AMI is reported for each architecture, and replaces nothing without approval", func() {
		group.Spec.Provider.AWS.Architectures = []string{"amd64", "arm64"}
		create(group)
		nodes := []*v1alpha1.ManagedNode{joined("a"), joined("b", "machineType: m7g.large")}
		for _, mn := range nodes {
			Expect(mn).To(beUpToDate())
		}
		cloud.PublishImages()
		for _, mn := range nodes {
			Eventually(overTime(time.Minute, current(mn))).Should(HaveField("Status.Update", HaveField("Differences", ConsistOf(ContainSubstring(mn.Status.Machine.Origin.ImageID+") -> al2023 (ami-")))))
		}
		edit(nodes[1], func(m *v1alpha1.ManagedNode) { m.Spec.MachineType, m.Spec.VCPUs = "", 4 })
		becomes(nodes[1], beReady(), HaveField("Status.MachineType", "c7g.xlarge"))
		Expect(cloud.Count(iaas.Create)).To(Equal(2))
		destroy(nodes...)
	})

	It("a newer AMI is reported for a type that the group no longer offers, and GPUs need their own", func() {
		create(group)
		mn := joined("a", "machineType: m7i.large")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MachineType = "g4dn.xlarge" })
		becomes(mn, beReady(), beUpToDate(), HaveField("Status.MachineType", "g4dn.xlarge"), HaveField("Status.Machine.Origin.ImageID", Not(Equal(mn.Status.Machine.Origin.ImageID))))
		other := joined("b")
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.AWS.InstanceFamilies = []v1alpha1.Name{"g4dn"} })
		cloud.PublishImages()
		Eventually(overTime(time.Minute, current(other))).Should(HaveField("Status.Update", HaveField("Differences", ConsistOf(ContainSubstring("-> al2023 (ami-")))))
		destroy(mn, other)
	})

	It("a proxy that is added in place is not used for the API server", func() {
		create(group)
		mn := joined("a")
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Guest.Proxy = &v1alpha1.Proxy{URL: "http://proxy.test:3128"} })
		Eventually(func() string { return fleet.State(cloud.Machines()[0].ID).Files["/var/lib/managednode/proxy.env"] }).Should(MatchRegexp(`no_proxy=.*,eks\.invalid`))
		destroy(mn)
	})

	It("a spot node drops a data disk with a replacement, since it cannot be stopped", func() {
		create(group)
		mn := joined("a", "capacityType: spot", "disks: [{name: data, size: 1Gi, deletionPolicy: Retain}]")
		disk := mn.Spec.Disks[0]
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Disks = nil })
		becomes(mn, beReady(), beUpToDate(), HaveField("Status.ProviderID", Not(Equal(mn.Status.ProviderID))))
		disk.DeletionPolicy = v1alpha1.DeletionPolicyDelete
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Disks = append(m.Spec.Disks, disk) })
		becomes(mn, beUpToDate(), HaveField("Status.Disks", ConsistOf(HaveField("Attached", true))))
		destroy(mn)
	})

	It("a fixed address picks the zone, and the source and destination check is turned off", func() {
		group.Spec.Provider.AWS.SourceDestCheck = new(false)
		create(group)
		mn := joined("a", "networks: [{network: VM Network, address: 10.0.1.9/24}, {network: VM Private, address: 192.168.2.9/24}]")
		Expect(mn.Status).To(And(HaveField("Zone", aws.ZoneB), HaveField("Addresses", HaveExactElements("10.0.1.9", "192.168.2.9"))))
		Expect(pods(mn)()).To(BeEquivalentTo(20))
		Eventually(cloud.Instances).Should(ConsistOf(HaveField("Interfaces", HaveEach(HaveField("SourceDestCheck", false)))))
		destroy(mn)
	})

	It("a spot node is drained on its warning, reported once it is reclaimed, and repaired", func() {
		group.Spec.Provider.AWS.InterruptionQueue = aws.Queue
		create(group)
		mn := joined("a", "capacityType: spot")
		pod := runPod("app", mn)
		cloud.Warn(cloud.Machines()[0].ID)
		Eventually(gone(pod)).Should(BeTrue())
		Eventually(overTime(time.Second, current(mn))).Should(haveCondition(ready, "False", v1alpha1.ReasonInterrupted))
		Expect(get(registered(mn)).Spec.Unschedulable).To(BeTrue())

		cloud.Reclaim(cloud.Machines()[0].ID)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonMachineMissing, "reclaimed the spot instance"))
		cloud.Purge()
		pass(2*time.Hour, 10*time.Minute)
		Expect(get(mn)).To(beStalled(v1alpha1.ReasonMachineMissing, "reclaimed the spot instance"))
		Expect(cloud.Count(iaas.Create)).To(Equal(1))

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Repair = &v1alpha1.Repair{} })
		Eventually(overTime(30*time.Second, current(mn))).Should(And(beReady(), HaveField("Status.ProviderID", Not(Equal(mn.Status.ProviderID)))))
		Expect(cloud.Instances()).To(ConsistOf(HaveField("Spot", true)))
		Expect(get(registered(get(mn))).Spec.Unschedulable).To(BeFalse())
		destroy(mn)
	})

	It("a cluster of one's own joins with kubeadm, reports a failed join, and adopts", func() {
		group.Spec.Provider, group.Spec.Bootstrap, group.Spec.AllowAdoption = cloud.SelfManagedProvider(), &v1alpha1.Bootstrap{Kubeadm: &v1alpha1.Kubeadm{}}, true
		create(group)
		release := fleet.Hold(guest.BeforeBoot)
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(HaveField("Status.Phase", v1alpha1.PhaseJoining))
		m := cloud.Machines()[0]
		m.Console("managednode-report<kubeadm-join 1 bm8gcm91dGU=>")
		Eventually(overTime(10*time.Second, current(mn))).Should(beStalled(v1alpha1.ReasonJoinFailed, "no route"))
		release()
		becomes(mn, beReady(), HaveField("Status.NodeName", "a"), HaveField("Status.ProviderID", "aws:///eu-west-1a/"+m.ID))
		Eventually(tokens).Should(BeEmpty())

		for name, tags := range map[string]aws.Tags{"old": nil, "scaled": {"aws:autoscaling:groupName": "workers"}} {
			id := "aws:///eu-west-1a/" + cloud.AddInstance(tags)
			create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: id}})
			create(newNode(name, "providerID: "+id))
		}
		Eventually(latest(newNode("old"))).Should(HaveField("Status", And(HaveField("NodeName", "old"), HaveField("MachineType", "m7i.large"))))
		Eventually(latest(newNode("scaled"))).Should(beStalled(v1alpha1.ReasonCannotAdopt, "aws:autoscaling:groupName"))
		destroy(mn, newNode("old"), newNode("scaled"))
		Expect(cloud.Instances()).To(HaveLen(2))
	})
})

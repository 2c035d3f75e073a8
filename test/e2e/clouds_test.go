package e2e

import (
	"net/netip"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

var _ = It("The same worker manifest, with only nodegroup changed, goes Ready on each cloud", func() {
	groups := map[string]*v1alpha1.NodeGroup{"vsphere": newGroup(), "bizfly": onBizfly().group, "huawei": onCCE().group, "openstack": onOpenStack().group, "aws": onEKS().group}
	startOperator()
	for name, group := range groups {
		group.Name = name
		create(group)
		mn := joined("db-01", "nodegroup: "+name, `
vcpus: 4
memorySizeInMb: 8192
diskSizeInMb: 51200
labels: [tier=db]
annotations: [example.com/owner=data]
taints: [{key: dedicated, value: db, effect: NoSchedule}]
kubelet: {maxPods: 64}
networks:
  - network: VM Network
    address: 10.0.0.80/24
    gateway: 10.0.0.1
    routes: [{to: 172.30.0.0/16, via: 10.0.0.253}]`)
		node := get(registered(mn))
		Expect(mn.Status).To(And(HaveField("Size.Summary", "4cpu/8Gi/50Gi"), HaveField("Addresses", HaveExactElements("10.0.0.80")), HaveField("ProviderID", node.Spec.ProviderID)), name)
		Expect(node.Labels).To(HaveKeyWithValue("tier", "db"))
		Expect(node.Annotations).To(HaveKeyWithValue("example.com/owner", "data"))
		Expect(node.Spec.Taints).To(ContainElement(HaveField("Key", "dedicated")))
		Expect(node.Status.Capacity.Pods().Value()).To(BeEquivalentTo(64))
		destroy(mn)
		Expect(gone(node)()).To(BeTrue())
	}
	Expect(vc.VMs()).To(BeEmpty())
	Expect(tokens()).To(BeEmpty())
})

var _ = DescribeTableSubtree("On", func(start func() hosted[iaas.Cloud]) {
	var (
		cloud iaas.Cloud
		group *v1alpha1.NodeGroup
		op    *operator
	)
	BeforeEach(func() {
		h := start()
		cloud, group, op = h.cloud, create(h.group), startOperator()
		Eventually(latest(group)).Should(beReady())
		group = get(group)
	})
	count := func(kind iaas.Call) func() int { return func() int { return cloud.Count(kind) } }
	offering := func(vcpus, memory int32) (found []v1alpha1.Offering) {
		for _, o := range get(group).Status.Offerings {
			if o.VCPUs == vcpus && o.MemorySizeInMb == memory {
				found = append(found, o)
			}
		}
		Expect(found).NotTo(BeEmpty())
		return found
	}

	It("a node gets the smallest flavor that fits, or the one that it names, and its routes", func() {
		a := joined("a", "vcpus: 3", "memorySizeInMb: 5000", "networks: [{network: VM Private, routes: [{to: 172.30.0.0/16, via: 192.168.1.253}]}]")
		best := offering(4, 8192)[0]
		Expect(a.Status).To(And(HaveField("MachineType", best.Name), HaveField("Zone", best.Zones[0]), HaveField("Size.VCPUs", int32(4))))
		Expect(a).To(haveCondition(v1alpha1.ConditionUpToDate, "True", v1alpha1.ReasonMatchesSpec))
		Expect(get(registered(a)).Labels).To(And(HaveKeyWithValue(corev1.LabelInstanceTypeStable, best.Name), HaveKeyWithValue(corev1.LabelTopologyZone, best.Zones[0])))
		Expect(netip.MustParsePrefix("10.0.0.0/24").Contains(netip.MustParseAddr(a.Status.Addresses[0]))).To(BeTrue(), "the node IP is the primary interface's")
		Expect(fleet.State(cloud.Machines()[0].ID).Interfaces).To(ContainElement(HaveField("Routes", ConsistOf(HaveField("Via", netip.MustParseAddr("192.168.1.253"))))))

		named := offering(8, 32768)[0]
		b := joined("b", "machineType: "+named.Name, "zone: "+named.Zones[1])
		Expect(cloud.Machines()[1]).To(And(HaveField("Flavor", named.Name), HaveField("Zone", named.Zones[1])))
		destroy(a, b)
	})

	It("a sold-out zone falls to the next, which is remembered for a while", func() {
		best := offering(4, 8192)[0]
		cloud.SellOut(best.Name, best.Zones[0])
		a := joined("a", "vcpus: 4", "memorySizeInMb: 8192")
		Expect(a.Status).To(And(HaveField("MachineType", best.Name), HaveField("Zone", best.Zones[1])))
		Expect(offering(4, 8192)[0].SoldOut).To(ConsistOf(best.Zones[0]))
		before := cloud.Count(iaas.Create)
		b := joined("b", "vcpus: 4", "memorySizeInMb: 8192")
		Expect(cloud.Count(iaas.Create)).To(Equal(before + 1))
		Eventually(overTime(time.Minute, func() []string { return offering(4, 8192)[0].SoldOut })).Should(BeEmpty())
		destroy(a, b)
	})

	It("a flavor that is sold out everywhere falls to the next that fits", func() {
		best := offering(4, 8192)[0]
		for _, zone := range best.Zones {
			cloud.SellOut(best.Name, zone)
		}
		mn := joined("a", "vcpus: 4", "memorySizeInMb: 8192")
		Expect(mn.Status.MachineType).NotTo(Equal(best.Name))
		Expect(mn).To(haveCondition(v1alpha1.ConditionUpToDate, "True", v1alpha1.ReasonMatchesSpec))
		destroy(mn)
	})

	DescribeTable("a refusal is named, backed off from, and recovered from", func(refusal iaas.Refusal, reason string) {
		if cloud.Refuse(refusal); refusal == iaas.Balance && (group.Spec.Provider.OpenStack != nil || group.Spec.Provider.AWS != nil) {
			reason = v1alpha1.ReasonQuotaExceeded // It has no balance.
		}
		nodes := createNodes("n", 6)
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(haveCondition(ready, "False", reason))
		}
		Expect(cloud.Count(iaas.Create)).To(BeNumerically("<", len(nodes)), "one refusal should speak for the others")
		Consistently(count(iaas.Create)).Should(Equal(cloud.Count(iaas.Create)))
		cloud.Refuse(iaas.None)
		for _, mn := range nodes {
			Eventually(overTime(5*time.Second, current(mn))).Should(beReady())
		}
		Expect(cloud.Machines()).To(HaveLen(len(nodes)))
		destroy(nodes...)
	},
		Entry("quota", iaas.Quota, v1alpha1.ReasonQuotaExceeded),
		Entry("balance", iaas.Balance, v1alpha1.ReasonBalanceTooLow),
		Entry("throttling", iaas.Throttle, v1alpha1.ReasonThrottled),
	)

	It("a lost reply, a restart and a machine that lists hide for a while still yield one machine", func() {
		cloud.LoseReply()
		show, release := cloud.Hide(), fleet.Hold(guest.BeforeRegistration)
		mn := create(newNode("a"))
		Eventually(cloud.Machines).Should(HaveLen(1))
		op.stop()
		startOperator()
		release()
		pass(3*time.Minute, 5*time.Second)
		show()
		Eventually(overTime(time.Second, current(mn))).Should(beReady())
		// With a client token, the call is sent again early.
		if Expect(cloud.Machines()).To(HaveLen(1)); group.Spec.Provider.AWS == nil {
			Expect(cloud.Count(iaas.Create)).To(Equal(1))
		}
		destroy(mn)
	})

	It("a machine that stays hidden beyond the window gets a duplicate, and neither outlives the ManagedNode", func() {
		cloud.LoseReply()
		show, release := cloud.Hide(), fleet.Hold(guest.BeforeBoot)
		mn := create(newNode("a"))
		Eventually(cloud.Machines).Should(HaveLen(1))
		// The clock must not move before the call has ended. Status says so only briefly.
		Eventually(eventsOf(mn)).Should(ContainElement(HavePrefix(v1alpha1.ReasonOutcomeUnknown)))
		pass(7*time.Minute, 5*time.Second)
		show()
		release()
		Eventually(overTime(time.Second, current(mn))).Should(beReady())
		Expect(len(cloud.Machines())).To(BeNumerically("<=", 2))
		destroy(mn)
	})

	It("a node that is deleted while it is built leaves nothing", func() {
		cloud.SetBuildTime(time.Second)
		mn := create(newNode("a"))
		Eventually(count(iaas.Create)).Should(Equal(1))
		destroy(mn)
		Consistently(cloud.Leftovers, 1500*time.Millisecond).Should(BeEmpty())
	})

	It("create requests that fail after they were accepted are cleaned up and sent again", func() {
		cloud.FailNext(iaas.Vanishes, iaas.Errors)
		mn := create(newNode("a"))
		Eventually(overTime(time.Second, current(mn))).Should(beReady())
		Expect(cloud.Machines()).To(HaveLen(1))
		Expect(cloud.Count(iaas.Create)).To(Equal(3))
		destroy(mn)
	})

	It("a joined machine that fails in the cloud is reported and kept", func() {
		mn := joined("a")
		cloud.Break(cloud.Machines()[0].ID)
		// EC2 has no error state.
		Eventually(latest(mn)).Should(beStalled(map[bool]string{true: v1alpha1.ReasonMachineFailed, false: v1alpha1.ReasonMachineStopped}[group.Spec.Provider.AWS == nil]))
		pass(time.Hour, 5*time.Minute)
		Expect([]int{cloud.Count(iaas.Create), cloud.Count(iaas.Delete)}).To(Equal([]int{1, 0}))
		destroy(mn)
	})

	It("a retained machine is an orphan until its manifest adopts it again", func() {
		mn := joined("a", "deletionPolicy: Retain")
		destroy(mn)
		Eventually(overTime(time.Minute, current(group))).Should(HaveField("Status.Orphans", ConsistOf("a")))
		again := joined("a")
		Expect(again.Status.ProviderID).To(Equal(mn.Status.ProviderID))
		Expect(cloud.Count(iaas.Create)).To(Equal(1))
		destroy(again)
	})

	It("one list serves all nodes at rest, and nothing is written", func() {
		nodes := createNodes("n", 8)
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(beReady())
		}
		Eventually(tokens).Should(BeEmpty())
		Eventually(latest(group)).Should(HaveField("Status", And(HaveField("ReadyNodes", BeEquivalentTo(len(nodes))), HaveField("UpToDateNodes", BeEquivalentTo(len(nodes))))))
		others := func() int { return cloud.Count(iaas.Any) - cloud.Count(iaas.List) }
		lists := cloud.Count(iaas.List)
		Eventually(count(iaas.List)).Should(BeNumerically(">", lists+2))
		calls, writes, lists := others(), op.writes.Load(), cloud.Count(iaas.List)
		Eventually(count(iaas.List)).Should(BeNumerically(">", lists+3))
		Expect(others() - calls).To(BeNumerically("<", len(nodes)))
		Expect(op.writes.Load()).To(Equal(writes))
		destroy(nodes...)
	})

	It("what the cloud does not support is refused by name before anything is created", func() {
		refused := map[*v1alpha1.ManagedNode][2]string{
			create(newNode("mac", "networks: [{network: VM Network, mac-address: '00:50:56:12:34:56'}]")): {v1alpha1.ReasonUnsupported, "spec.networks[0].mac-address"},
			create(newNode("mtu", "networks: [{network: VM Network, mtu: 9000}]")):                        {v1alpha1.ReasonUnsupported, "spec.networks[0].mtu"},
			create(newNode("huge", "vcpus: 512")):                                                         {v1alpha1.ReasonInvalidSpec, "spec.vcpus"},
			create(newNode("zone", "zone: nowhere")):                                                      {v1alpha1.ReasonInvalidSpec, "spec.zone"},
			create(newNode("net", "networks: [{network: nowhere}]")):                                      {v1alpha1.ReasonInvalidNetwork, "spec.networks[0]"},
			create(newNode("ip", "networks: [{network: VM Network, address: 10.9.0.8/24}]")):              {v1alpha1.ReasonInvalidNetwork, "spec.networks[0].address"},
		}
		for mn, why := range refused {
			Eventually(latest(mn)).Should(beStalled(why[0], why[1]))
			destroy(mn)
		}
		Expect(cloud.Count(iaas.Create)).To(BeZero())
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.DNS.Nameservers = []v1alpha1.IP{"10.0.0.1"} })
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonUnsupported, "spec.dns"))
	})
},
	Entry("Bizfly", anyCloud(onBizfly)),
	Entry("BKE", anyCloud(onBKE)),
	Entry("CCE", anyCloud(onCCE)),
	Entry("OpenStack", anyCloud(onOpenStack)),
	Entry("AWS", anyCloud(onEKS)),
)

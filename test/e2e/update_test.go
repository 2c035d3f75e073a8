package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	vim "github.com/vmware/govmomi/vim25/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func beUpToDate() types.GomegaMatcher {
	return And(beReady(), haveCondition(v1alpha1.ConditionUpToDate, metav1.ConditionTrue, v1alpha1.ReasonMatchesSpec))
}

func beOutOfDate(reason string, mentions ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionUpToDate, metav1.ConditionFalse, reason, mentions...)
}

func haveUpdate(action v1alpha1.UpdateAction, difference string) types.GomegaMatcher {
	return HaveField("Status.Update", And(Not(BeNil()), HaveField("Action", action), HaveField("Differences", ContainElement(ContainSubstring(difference)))))
}

func annotate(mn *v1alpha1.ManagedNode, key, value string) {
	GinkgoHelper()
	edit(mn, func(m *v1alpha1.ManagedNode) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value) })
}

func approve(mn *v1alpha1.ManagedNode) {
	GinkgoHelper()
	annotate(mn, v1alpha1.ApproveUpdateAnnotation, get(mn).Status.Update.ID)
}

func setCPUs(mn *v1alpha1.ManagedNode, n int32) {
	GinkgoHelper()
	edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = n })
}

func haveCPUs(n int32) types.GomegaMatcher {
	return And(beUpToDate(), HaveField("Status.Size.VCPUs", n))
}

// allUpToDate waits until every node matches, and fails as soon as more than most are being updated.
func allUpToDate(most int, matcher types.GomegaMatcher) (peak int) {
	GinkgoHelper()
	Eventually(func() []v1alpha1.ManagedNode {
		var list v1alpha1.ManagedNodeList
		Expect(k8s.List(ctx, &list)).To(Succeed())
		updating := 0
		for _, mn := range list.Items {
			if mn.Status.Phase != v1alpha1.PhaseReady {
				updating++
			}
		}
		if peak = max(peak, updating); peak > most {
			StopTrying(fmt.Sprint(peak, " nodes are out of service at once")).Now()
		}
		return list.Items
	}, time.Minute).Should(HaveEach(matcher))
	return peak
}

var _ = Describe("An update", func() {
	It("of shared settings disrupts nothing by default, and each node says what it would take", func() {
		group := create(newGroup("machineTypes: [{name: small, vcpus: 2}]", "rollout: {minReady: 0s}"))
		startOperator()
		nodes := createNodes("n", 3, "machineType: small")
		settle(nodes...)
		before := vc.VMs()
		must(vc.CreateVM(ctx, "", vim.VirtualMachineConfigSpec{Name: "next-template"}))
		vc.ResetCalls()

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere.Template = "next-template" })
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(And(beReady(), haveUpdate(v1alpha1.ActionReplace, "template: node-template -> next-template")))
		}
		stale := get(nodes[0]).Status.Update.ID
		edit(group, func(g *v1alpha1.NodeGroup) {
			g.Spec.Provider.VSphere.Template, g.Spec.MachineTypes[0].VCPUs = vcenter.Template, 4
		})
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(And(haveUpdate(v1alpha1.ActionReboot, "vcpus: 2 -> 4"), beOutOfDate(v1alpha1.ReasonDiffersFromSpec, v1alpha1.ApproveUpdateAnnotation)))
		}
		annotate(nodes[0], v1alpha1.ApproveUpdateAnnotation, stale)
		Consistently(vc.ChangesMade).Should(BeEmpty())

		By("going one node at a time once approved, with the same VM, address and Node")
		fleet.SetQuirks(guest.Quirks{BootTime: 200 * time.Millisecond})
		pod, node, addresses := runPod("app", nodes[0]), get(nodeOf(nodes[0])), get(nodes[0]).Status.Addresses
		for _, mn := range nodes {
			approve(mn)
		}
		Expect(allUpToDate(1, haveCPUs(4))).To(Equal(1))
		Expect(gone(pod)()).To(BeTrue())
		for i, mn := range nodes {
			Expect(vmOf(mn)).To(And(HaveField("ID", before[i].ID), HaveField("CPUs", int32(4))))
			Expect(guestOf(mn)).To(And(HaveField("Boots", 2), HaveField("Joins", 1)))
		}
		Expect(get(node)).To(And(HaveField("UID", node.UID), HaveField("Spec.Unschedulable", false)))
		Expect(get(nodes[0]).Status.Addresses).To(Equal(addresses))

		By("reporting a change made by hand, for which the old approval does not count")
		vc.SetCPUs(vmOf(nodes[0]), 2)
		Eventually(latest(nodes[0])).Should(haveUpdate(v1alpha1.ActionReboot, "vcpus: 2 -> 4"))
		Consistently(latest(nodes[0])).Should(beReady())
	})

	It("in place is hot where the VM allows it, and leaves a replacement for approval", func() {
		create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn := readyNode("a", "memorySizeInMb: 4096")
		Expect(vcenter.Await(vmOf(mn).Reconfigure(ctx, vim.VirtualMachineConfigSpec{CpuHotAddEnabled: new(true), MemoryHotAddEnabled: new(true)}))).To(Succeed())
		pod := runPod("app", mn)
		edit(mn, func(m *v1alpha1.ManagedNode) {
			m.Spec.Size = v1alpha1.Size{VCPUs: 4, MemorySizeInMb: 8192, DiskSizeInMb: 20480}
			m.Spec.Networks = []v1alpha1.Network{{Network: vcenter.DistributedNetwork}}
		})
		becomes(mn, beReady(), HaveField("Status.Size.Summary", "4cpu/8Gi/20Gi"), haveUpdate(v1alpha1.ActionReplace, "networks[1]"))
		Expect(guestOf(mn).Steps).To(ContainElement("grow"))
		capacity := get(nodeOf(mn)).Status.Capacity
		Expect([]int64{capacity.Cpu().Value(), capacity.Memory().Value()}).To(Equal([]int64{4, 8 << 30}))
		Expect(get(pod).DeletionTimestamp).To(BeNil())
		Expect(guestOf(mn).Boots).To(Equal(1))

		By("shutting down to shrink, and cutting the power of a guest that does not listen")
		vc.IgnoreShutdown()
		setCPUs(mn, 2)
		Eventually(overTime(5*time.Second, current(mn))).Should(And(beReady(), HaveField("Status.Size.VCPUs", int32(2))))
		Expect(guestOf(mn).Boots).To(Equal(2))
	})

	It("replaces a node under its name and address, after evicting its workload", func() {
		group := create(newGroup("updatePolicy: Replace"))
		startOperator()
		mn := readyNode("a", "networks: [{network: VM Network, address: 10.0.0.80/24}]")
		conflicting := create(newNode("b", "networks: [{network: VM Network, address: 10.0.0.80/24}]"))
		Eventually(latest(conflicting)).Should(beStalled(v1alpha1.ReasonAddressConflict, "ManagedNode a"))
		old, pod := vmOf(mn), runPod("app", mn, lingering)

		By("doing a dry run, so that a replacement which cannot be made costs nothing")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Zone = "nowhere" })
		Eventually(latest(mn)).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonInvalidPlacement, "nowhere")))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Zone = "" })

		By("canceling an update that is no longer needed")
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "wrong.test" })
		Eventually(latest(pod)).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "" })
		Eventually(latest(mn)).Should(beUpToDate())
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "example.test" })
		Eventually(latest(mn)).Should(And(HaveField("Status.Phase", v1alpha1.PhaseUpdating), waitFor(v1alpha1.ReasonDraining, "default/app")))
		Consistently(func() vcenter.VM { return vmOf(mn) }).Should(And(HaveField("ID", old.ID), HaveField("PoweredOn", true)))
		edit(pod, stopLingering)
		Eventually(overTime(time.Second, current(mn))).Should(beUpToDate())
		Expect(vc.VMs()).To(ConsistOf(And(HaveField("Name", "a"), HaveField("ID", Not(Equal(old.ID))))))
		Expect(get(mn).Status).To(And(HaveField("Addresses", ConsistOf("10.0.0.80")), HaveField("NodeName", "a"), HaveField("NodeIndex", mn.Status.NodeIndex)))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		By("giving the address to the next only once the VM is gone")
		Expect(get(conflicting)).To(beStalled(v1alpha1.ReasonAddressConflict))
		deleteAll(mn)
		settle(conflicting)
		Expect(vc.VMs()).To(HaveLen(1))
	})

	It("that fails brings its node back, and stops the rest until it is fixed", func() {
		create(newGroup("updatePolicy: InPlace", "maxUnavailable: 2", "rollout: {minReady: 0s}"))
		startOperator()
		nodes := createNodes("n", 4)
		settle(nodes...)
		fix := vc.FailTask(vcenter.Reconfigure, &vim.InsufficientCpuResourcesFault{}, "no such host")
		setCPUs(nodes[0], 4)
		Eventually(overTime(time.Second, current(nodes[0]))).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonUpdateFailed, "no such host")))
		fix()
		for _, mn := range nodes[1:] {
			setCPUs(mn, 4)
			Eventually(latest(mn)).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonUpdatesHalted, nodes[0].Name)))
		}
		fleet.SetQuirks(guest.Quirks{BootTime: 500 * time.Millisecond})
		approve(nodes[0])
		Expect(allUpToDate(2, haveCPUs(4))).To(Equal(2))
	})

	It("whose replacement does not join stops the rest, and goes on once the group is fixed", func() {
		group := create(newGroup("updatePolicy: Replace"))
		startOperator()
		nodes := createNodes("n", 2)
		settle(nodes...)
		release := fleet.Hold(guest.BeforeBoot)
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "wrong.test" })
		both := func() []*v1alpha1.ManagedNode { return []*v1alpha1.ManagedNode{get(nodes[0]), get(nodes[1])} }
		Eventually(both).Should(ContainElement(waitFor(v1alpha1.ReasonWaitingForNode)))
		Eventually(overTime(time.Minute, both)).Should(ConsistOf(beStalled(v1alpha1.ReasonJoinTimeout), And(beReady(), beOutOfDate(v1alpha1.ReasonUpdatesHalted))))
		release()
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "" })
		allUpToDate(1, beUpToDate())
		Expect(vc.VMs()).To(HaveLen(2))
	})

	DescribeTable("survives a restart that loses each write of status in turn", func(change func(*v1alpha1.ManagedNode), clones int) {
		create(newGroup("updatePolicy: Replace"))
		op := startOperator()
		mn := readyNode("a")
		op.stop()
		vc.ResetCalls()
		edit(mn, change)
		restarts := 0
		Eventually(func() *v1alpha1.ManagedNode {
			// Each operator gets one write through, takes the next step, and dies before it can record that.
			var writes atomic.Int32
			op = startOperator()
			op.refuse.Store(new(func(r *http.Request) bool {
				return strings.HasSuffix(r.URL.Path, "/managednodes/a/status") && writes.Add(1) > 1
			}))
			Eventually(overTime(time.Second, func() bool { return writes.Load() > 1 || must(haveCPUs(4).Match(get(mn))) })).Should(BeTrue())
			op.stop()
			restarts++
			Expect(len(vc.VMs())).To(BeNumerically("<=", 1))
			return get(mn)
		}, time.Minute).Should(haveCPUs(4))
		Expect(restarts).To(BeNumerically(">", 3))
		Expect(vc.Count(vcenter.Clone)).To(Equal(clones))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
	},
		Entry("of a resize", func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = 4 }, 0),
		Entry("of a replacement", func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = 4; rebuild(m) }, 1),
		Entry("of a change in the guest", func(m *v1alpha1.ManagedNode) {
			m.Spec.VCPUs, m.Spec.DiskSizeInMb, m.Spec.Kubelet.MaxPods = 4, 20480, new(int32(50))
		}, 0),
	)

	It("is still due after a restore without status", func() {
		group := create(newGroup())
		op := startOperator()
		mn := readyNode("a")
		op.stop()
		remove(mn)
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "example.test" })
		startOperator()
		Eventually(latest(create(newNode("a")))).Should(And(beReady(), haveUpdate(v1alpha1.ActionReplace, "domain")))
	})

	It("and all else waits while a node is paused", func() {
		create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn := readyNode("a")
		annotate(mn, v1alpha1.PausedAnnotation, "true")
		vc.ResetCalls()
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs, m.Spec.Labels = 4, []v1alpha1.Label{"new=label"} })
		Eventually(latest(mn)).Should(And(beReady(), haveUpdate(v1alpha1.ActionReboot, "vcpus"), haveCondition(v1alpha1.ConditionPaused, metav1.ConditionTrue, v1alpha1.ReasonPaused)))
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonPaused))
		Expect(get(nodeOf(mn))).To(And(HaveField("Labels", Not(HaveKey("new"))), HaveField("Spec.Unschedulable", false)))
		Expect(vc.ChangesMade()).To(BeEmpty())
		annotate(mn, v1alpha1.PausedAnnotation, "false")
		Eventually(gone(mn)).Should(BeTrue())
	})

	DescribeTable("of the size", func(start func() hosted[iaas.Cloud], action v1alpha1.UpdateAction) {
		h := start()
		create(h.group)
		startOperator()
		mn := joined("a", "networks: [{network: VM Network, address: 10.0.0.80/24}]")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs, m.Spec.DiskSizeInMb = 3, 61440 })
		Eventually(latest(mn)).Should(haveUpdate(action, "vcpus: 2 -> 3"))
		approve(mn)
		Eventually(overTime(time.Second, current(mn))).Should(haveCPUs(4))
		Expect(h.cloud.Machines()).To(ConsistOf(And(HaveField("CPUs", int32(4)), HaveField("DiskGiB", int32(60)))))
		Expect(get(mn).Status).To(And(HaveField("NodeName", mn.Status.NodeName), HaveField("Addresses", ConsistOf("10.0.0.80"))))
		kept := get(mn).Status.ProviderID == mn.Status.ProviderID
		Expect(kept).To(Equal(action == v1alpha1.ActionReboot))

		old := get(mn).Status.ProviderID
		must(plugin("", "replace", "a", "--yes"))
		Eventually(overTime(time.Second, current(mn))).Should(And(beUpToDate(), HaveField("Status.ProviderID", Not(Equal(old))), HaveField("Status.Addresses", ConsistOf("10.0.0.80"))))
		destroy(mn)
	},
		Entry("reboots a Bizfly server into another flavor", anyCloud(onBizfly), v1alpha1.ActionReboot),
		Entry("reboots an OpenStack server into another flavor", anyCloud(onOpenStack), v1alpha1.ActionReboot),
		Entry("reboots an AWS instance into another type", anyCloud(onEKS), v1alpha1.ActionReboot),
		Entry("replaces a CCE node", anyCloud(onCCE), v1alpha1.ActionReplace),
	)
})

// rebuild makes an edit that needs a new machine on every cloud.
func rebuild(m *v1alpha1.ManagedNode) {
	if len(m.Spec.Networks) == 0 {
		m.Spec.Networks = []v1alpha1.Network{{Network: vcenter.StandardNetwork, Address: "10.0.0.81/24"}}
	} else {
		m.Spec.Networks[0].NIC = "eth9"
	}
}

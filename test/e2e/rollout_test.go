package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	vim "github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func setDomain(group *v1alpha1.NodeGroup, domain v1alpha1.DomainName) {
	GinkgoHelper()
	edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = domain })
}

// crash stops a guest, and leaves its machine running.
func crash(mn *v1alpha1.ManagedNode) {
	GinkgoHelper()
	fleet.Halt(guestID(vmOf(mn)))
}

var _ = Describe("A rollout", func() {
	It("counts every node that is down, and updates such a node at no cost", func() {
		create(newGroup("updatePolicy: InPlace", "rollout: {minReady: 0s}"))
		op := startOperator()
		a, b, c := readyNode("a"), readyNode("b"), readyNode("c")

		By("not trusting a status from before a restart")
		op.stop()
		crash(b)
		crash(c)
		setCPUs(a, 4)
		vc.ResetCalls()
		startOperator()
		Eventually(overTime(time.Second, current(a))).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonWaitingForTurn, "maxUnavailable of 1: b, c")))
		Expect(vc.ChangesMade()).To(BeEmpty())

		setCPUs(b, 4)
		Eventually(overTime(time.Second, current(b))).Should(haveCPUs(4))
		Expect(guestOf(a).Boots).To(Equal(1))
		deleteAll(c)
		Eventually(overTime(time.Second, current(a))).Should(haveCPUs(4))
	})

	It("waits for minReady, halts on a node that fails sooner, and goes on with a fixed spec", func() {
		group := create(newGroup("updatePolicy: Replace", "rollout: {minReady: 1h}"))
		startOperator()
		first, second := readyNode("a"), readyNode("b")
		both := func() []*v1alpha1.ManagedNode { return []*v1alpha1.ManagedNode{get(first), get(second)} }
		setDomain(group, "bad.test")
		Eventually(both).Should(ConsistOf(beUpToDate(), And(beReady(), beOutOfDate(v1alpha1.ReasonWaitingForTurn))))
		if get(first).Status.Updated == nil {
			first, second = second, first
		}
		pass(30*time.Minute, 5*time.Minute)

		crash(first)
		Eventually(latest(first)).Should(beOutOfDate(v1alpha1.ReasonUpdateFailed, "rollout.minReady", "is not Ready"))
		Eventually(latest(second)).Should(And(beReady(), beStalled(v1alpha1.ReasonUpdatesHalted, first.Name)))
		Expect(both()).To(HaveEach(WithTransform(health, Equal(kstatus.FailedStatus))))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.MaxUnavailable = 2 })
		pass(2*time.Hour, 20*time.Minute)
		Expect(get(second).Status.ProviderID).To(Equal(second.Status.ProviderID))

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.MaxUnavailable, g.Spec.Domain = 1, "good.test" })
		Eventually(latest(first)).Should(beUpToDate())
		Consistently(latest(second)).Should(HaveField("Status.ProviderID", second.Status.ProviderID))
		tick(time.Hour)
		Eventually(latest(second)).Should(beUpToDate())
	})
})

var _ = Describe("A replacement", func() {
	It("that has never joined starts again as soon as the spec changes, without approval", func() {
		group := create(newGroup())
		startOperator()
		mn := readyNode("a", "diskSizeInMb: 20480")
		release := fleet.Hold(guest.BeforeBoot)
		setDomain(group, "bad.test")
		Eventually(latest(mn)).Should(And(
			HaveField("Status.Update.DestroysDisks", ConsistOf(v1alpha1.ActualDisk{Name: "root", SizeInMb: 20480})),
			beOutOfDate(v1alpha1.ReasonDiffersFromSpec, "destroys these disks: root (20Gi)")))
		approve(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		bad := vmOf(mn)

		setDomain(group, "")
		Eventually(overTime(time.Second, vc.VMs)).Should(ConsistOf(HaveField("ID", Not(Equal(bad.ID)))))
		release()
		Eventually(latest(mn)).Should(beUpToDate())
	})

	It("is checked again after the drain, before the old machine is stopped", func() {
		next := must(vc.CreateVM(ctx, "", vim.VirtualMachineConfigSpec{Name: "next-template"}))
		group := create(newGroup("updatePolicy: Replace"))
		startOperator()
		mn := readyNode("a")
		old, pod := vmOf(mn), runPod("app", mn, lingering)
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere.Template = "next-template" })
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDraining, "default/app"))
		Expect(vcenter.Await(next.Destroy(ctx))).To(Succeed())
		edit(pod, stopLingering)
		Eventually(overTime(time.Second, current(mn))).Should(HaveField("Status.Message", ContainSubstring("next-template")))
		Expect(vmOf(mn)).To(And(HaveField("ID", old.ID), HaveField("PoweredOn", true)))

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere.Template = vcenter.Template })
		Eventually(latest(mn)).Should(And(beUpToDate(), HaveField("Status.ProviderID", mn.Status.ProviderID)))
	})

	It("is not due for another name of the same template or network", func() {
		group := create(newGroup("updatePolicy: Replace", "networks: [{network: VM Network, pools: [{from: 10.0.0.10, to: 10.0.0.20, prefixLength: 24}]}]"))
		startOperator()
		mn := readyNode("a")
		Expect(vcenter.Await(must(must(vc.Finder(ctx)).VirtualMachine(ctx, vcenter.Template)).Rename(ctx, "renamed"))).To(Succeed())
		vc.ResetCalls()
		edit(group, func(g *v1alpha1.NodeGroup) {
			g.Spec.Provider.VSphere.Template, g.Spec.Networks[0].Network, g.Spec.Labels = "renamed", "/DC0/network/VM Network", []v1alpha1.Label{"seen=yes"}
		})
		Eventually(latest(nodeOf(mn))).Should(HaveField("Labels", HaveKey("seen")))
		Consistently(latest(mn)).Should(And(beUpToDate(), HaveField("Status.Addresses", mn.Status.Addresses)))
		Expect(vc.ChangesMade()).To(BeEmpty())
	})
})

var _ = Describe("The force-delete annotation", func() {
	var mn *v1alpha1.ManagedNode
	BeforeEach(func() {
		create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn = readyNode("a")
		protect(runPod("app", mn))
		setCPUs(mn, 4)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDrainBlocked))
	})

	It("is removed after one operation, and can be set again", func() {
		annotate(mn, v1alpha1.ForceDeleteAnnotation, "true")
		Eventually(overTime(time.Second, current(mn))).Should(And(haveCPUs(4), HaveField("Annotations", Not(HaveKey(v1alpha1.ForceDeleteAnnotation)))))
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDrainBlocked))
		annotate(mn, v1alpha1.ForceDeleteAnnotation, "true")
		Eventually(overTime(time.Second, gone(mn))).Should(BeTrue())
	})

	It("stays if it comes from a manifest, and no longer counts", func() {
		must(cluster.Kubectl(ctx, "{apiVersion: "+v1alpha1.GroupVersion.String()+", kind: ManagedNode, metadata: {name: a, annotations: {"+v1alpha1.ForceDeleteAnnotation+": 'true'}}}\n",
			"apply", "--server-side", "--filename=-"))
		Eventually(overTime(time.Second, current(mn))).Should(haveCPUs(4))
		setCPUs(mn, 2)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDrainBlocked, "has been used"))
		Expect(get(mn).Annotations).To(HaveKey(v1alpha1.ForceDeleteAnnotation))
	})
})

var _ = Describe("A label that something else sets too", func() {
	setLabel := func(mn *v1alpha1.ManagedNode, key, value string) {
		GinkgoHelper()
		edit(nodeOf(mn), func(n *corev1.Node) { n.Labels[key] = value })
	}
	haveLabel := func(key, value string) OmegaMatcher { return HaveField("Labels", HaveKeyWithValue(key, value)) }

	It("is put back less and less often, and the conflict is reported until it ends", func() {
		create(newGroup())
		op := startOperator()
		mn := readyNode("a", "labels: [tier=web]")
		conflict := haveCondition(v1alpha1.ConditionNodeKeyConflict, metav1.ConditionTrue, v1alpha1.ReasonNodeKeyConflict, "the label tier")
		for range 10 {
			setLabel(mn, "tier", "theirs")
			Eventually(overTime(5*time.Second, current(nodeOf(mn)))).Should(haveLabel("tier", "web"))
		}
		Eventually(latest(mn)).Should(And(beReady(), conflict))
		Eventually(latest(newGroup())).Should(HaveField("Status.ReadyNodes", BeEquivalentTo(1)))
		writes := op.writes.Load()
		setLabel(mn, "tier", "theirs")
		Consistently(op.writes.Load).Should(Equal(writes))

		By("not blocking an edit")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Labels = []v1alpha1.Label{"tier=db"} })
		Eventually(latest(nodeOf(mn))).Should(haveLabel("tier", "db"))
		Eventually(latest(mn)).ShouldNot(conflict)
	})

	It("is also written to the beta key, which a cloud controller manager copies from", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a", "labels: [topology.kubernetes.io/zone=ours]")
		setLabel(mn, corev1.LabelInstanceType, "vsphere-vm.cpu-2")
		setLabel(mn, corev1.LabelFailureDomainBetaZone, "theirs")
		Eventually(latest(nodeOf(mn))).Should(And(haveLabel(corev1.LabelFailureDomainBetaZone, "ours"), haveLabel(corev1.LabelInstanceType, "vsphere-vm.cpu-2")))
	})
})

package e2e

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("Renaming a node", func() {
	const settings = "nodegroup: lab, disks: [{name: data, size: 1Gi, deletionPolicy: Delete}]"
	var (
		op      *operator
		old     *v1alpha1.ManagedNode
		pod     *corev1.Pod
		vms     []vcenter.VM
		oldFile = manifestOf("ManagedNode", "old", "{"+settings+"}")
		newFile = manifestOf("ManagedNode", "new", "{movedFrom: old, "+settings+"}")
		renamed = newNode("new")
	)
	applies := func(file string) func() { return func() { kubectl(file, "apply", "--filename=-") } }
	deletes := func(file string) func() { return func() { kubectl(file, "delete", "--wait=false", "--filename=-") } }
	BeforeEach(func() {
		create(newGroup("networks: [{network: VM Network, pools: [{from: 10.0.0.101, to: 10.0.0.120, prefixLength: 24}]}]"))
		op = startOperator()
		applies(oldFile)()
		old = becomes(newNode("old"), beReady())
		settle(old)
		pod, vms = runPod("app", old), vc.VMs()
		vc.ResetCalls()
	})
	expectMoved := func(from, to *v1alpha1.ManagedNode) {
		GinkgoHelper()
		Eventually(gone(from)).Should(BeTrue())
		Eventually(latest(to)).Should(And(beReady(), beUpToDate()))
		Expect(get(to).Status).To(And(
			HaveField("ProviderID", old.Status.ProviderID), HaveField("NodeName", "old"), HaveField("NodeIndex", old.Status.NodeIndex),
			HaveField("Addresses", old.Status.Addresses), HaveField("PoolAddresses", old.Status.PoolAddresses), HaveField("Disks", HaveExactElements(HaveField("ID", old.Status.Disks[0].ID)))))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(vc.VMs()).To(Equal(vms))
		Expect(get(pod).DeletionTimestamp).To(BeNil())
		Expect(get(nodeOf(old)).Spec.Unschedulable).To(BeFalse())
	}

	DescribeTable("keeps its VM, address and disk", func(first func(), waiting *v1alpha1.ManagedNode, second func()) {
		Expect(expectPlugin(0, newFile, "plan", "--prune", "--fail-on-disruption", "-f", "-")).To(And(ContainSubstring("old: moves to new"), ContainSubstring("new: move from old"), ContainSubstring("data (1 GiB) is kept")))
		first()
		Eventually(latest(waiting)).Should(waitFor(v1alpha1.ReasonWaitingForMove))
		second()
		expectMoved(old, renamed)

		By("being neither an orphan nor the owner of a retained disk")
		pass(11*time.Minute, time.Minute)
		Expect(get(newGroup()).Status).To(And(HaveField("Orphans", BeEmpty()), HaveField("RetainedDisks", BeEmpty())))

		By("hearing of its machine, and destroying it when it is deleted")
		Expect(vcenter.Await(vmOf(old).PowerOff(ctx))).To(Succeed())
		Eventually(latest(renamed)).Should(beStalled(v1alpha1.ReasonMachineStopped))
		deleteAll(renamed)
		Eventually(overTime(time.Second, gone(renamed))).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
		Expect(vc.DataDisks()).To(BeEmpty())
	},
		Entry("if the create comes first", applies(newFile), renamed, deletes(oldFile)),
		Entry("if the delete comes first", deletes(oldFile), newNode("old"), applies(newFile)),
	)

	It("survives a crash in the middle, a restore without status, and a revert", func() {
		op.refuse.Store(new(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/old") }))
		applies(newFile)()
		deletes(oldFile)()
		Eventually(latest(renamed)).Should(HaveField("Status.Move", Not(BeNil())))
		op.stop()
		op = startOperator()
		expectMoved(old, renamed)
		Expect(cluster.Kubectl(ctx, manifestOf("ManagedNode", "new", "{"+settings+"}"), "apply", "--filename=-")).Error().To(MatchError(ContainSubstring("movedFrom must stay")))

		op.stop()
		remove(get(renamed))
		applies(newFile)()
		startOperator()
		expectMoved(old, renamed)

		applies(oldFile)()
		deletes(newFile)()
		expectMoved(renamed, old)
	})

	It("takes a drain back that has begun", func() {
		protect(pod)
		deletes(oldFile)()
		Eventually(overTime(time.Second, current(old))).Should(waitFor(v1alpha1.ReasonDrainBlocked))
		applies(newFile)()
		expectMoved(old, renamed)
	})

	It("waits for a successor in the middle of a reboot too", func() {
		reached, release := vc.HoldNext("ReconfigVM_Task")
		edit(old, func(m *v1alpha1.ManagedNode) { m.Spec.UpdatePolicy, m.Spec.VCPUs = v1alpha1.UpdatePolicyInPlace, 1 })
		Eventually(overTime(time.Second, func() <-chan struct{} { return reached })).Should(BeClosed())
		deletes(oldFile)()
		release()
		Eventually(latest(old)).Should(waitFor(v1alpha1.ReasonWaitingForMove))
		create(newNode("new", "movedFrom: old", "vcpus: 1", "disks: [{name: data, size: 1Gi, deletionPolicy: Delete}]"))
		Eventually(overTime(time.Second, current(renamed))).Should(And(beReady(), beUpToDate(), HaveField("Status.ProviderID", old.Status.ProviderID)))
	})

	It("keeps the disks in the middle of a replacement", func() {
		reached, release := vc.HoldNext("Destroy_Task")
		annotate(old, v1alpha1.ReplaceAnnotation, old.Status.Machine.InstanceUID)
		Eventually(overTime(time.Second, func() <-chan struct{} { return reached })).Should(BeClosed())
		applies(newFile)()
		Eventually(latest(renamed)).Should(waitFor(v1alpha1.ReasonWaitingForMove))
		deletes(oldFile)()
		release()
		Eventually(overTime(time.Second, current(renamed))).Should(And(beReady(), HaveField("Status.Disks", HaveExactElements(HaveField("ID", old.Status.Disks[0].ID)))))
	})

	It("shows in the plan what else the new manifest changes", func() {
		edit(old, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = true })
		DeferCleanup(func() { edit(old, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = false }) })
		settle(old)
		Expect(expectPlugin(0, newFile, "plan", "--prune", "-f", "-")).To(And(ContainSubstring("deletionProtection: true -> unset"), Not(ContainSubstring("movedFrom:"))))
	})

	It("does not take a retained machine of which nothing shows the group", func() {
		bare := readyNode("bare", "deletionPolicy: Retain")
		deleteAll(bare)
		Eventually(gone(bare)).Should(BeTrue())
		Expect(vcenter.Await(vmOf(bare).PowerOff(ctx))).To(Succeed())
		deleteAll(nodeOf(bare))
		Eventually(gone(nodeOf(bare))).Should(BeTrue())
		heir := create(newNode("heir", "movedFrom: bare", "deletionPolicy: Retain"))
		Eventually(latest(heir)).Should(And(beStalled(v1alpha1.ReasonCannotMove, "no Node that shows its NodeGroup"), HaveField("Status.ProviderID", "")))
	})

	It("gives another group nothing, whether the old node is there, deleted or retained", func() {
		other := newGroup()
		other.Name = "other"
		create(other)
		thief := create(newNode("thief", "nodegroup: other", "movedFrom: old"))
		Eventually(latest(thief)).Should(beStalled(v1alpha1.ReasonCannotMove, "another NodeGroup"))
		deletes(oldFile)()
		Eventually(overTime(time.Second, current(old))).Should(beStalled(v1alpha1.ReasonCannotMove, "thief"))
		edit(old, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain })
		Eventually(latest(thief)).Should(beStalled(v1alpha1.ReasonCannotMove, "Node old is in another NodeGroup"))
		deleteAll(thief)
		Eventually(gone(thief)).Should(BeTrue())
		applies(newFile)()
		expectMoved(old, renamed)
	})
})

var _ = It("A successor gets a new machine once the old one has left etcd", func() {
	plane := startPlane(newGroup(), controlplane.Options{Seeds: 2})
	startOperator()
	old := readyServer()
	vc.IgnoreShutdown()
	deleteAll(old)
	Eventually(overTime(time.Second, current(old)), etcdTimeout, 200*time.Millisecond).Should(waitFor(v1alpha1.ReasonShuttingDown))
	renamed := newServer(21, "movedFrom: "+old.Name)
	renamed.Name = "new"
	create(renamed)
	Eventually(overTime(20*time.Second, gone(old))).Should(BeTrue())
	Eventually(overTime(time.Second, current(renamed)), etcdTimeout, 200*time.Millisecond).Should(beReady())
	Expect(get(renamed).Status.ProviderID).NotTo(Equal(old.Status.ProviderID))
	Expect(voters(plane)).To(HaveLen(3))
})

var _ = DescribeTable("A renamed node keeps its machine, and can be replaced and deleted, on", func(start func() hosted[iaas.Cloud]) {
	h := start()
	create(h.group)
	startOperator()
	old, renamed := joined("old"), create(newNode("new", "movedFrom: old"))
	deleteAll(old)
	renamed = becomes(renamed, beReady(), HaveField("Status.ProviderID", old.Status.ProviderID))
	Expect(h.cloud.Count(iaas.Create)).To(Equal(1))
	annotate(renamed, v1alpha1.ReplaceAnnotation, renamed.Status.Machine.InstanceUID)
	becomes(renamed, haveEnded(1), beReady())
	Expect(h.cloud.Machines()).To(HaveLen(1))
	destroy(renamed)
}, Entry("Bizfly", anyCloud(onBizfly)), Entry("CCE", anyCloud(onCCE)), Entry("OpenStack", anyCloud(onOpenStack)), Entry("AWS", anyCloud(onEKS)))

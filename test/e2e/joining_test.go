package e2e

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func joining(name string, spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := create(newNode(name, spec...))
	Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
	return mn
}

func withoutTaint(key string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
	}
}

var _ = Describe("The join token", func() {
	var (
		group *v1alpha1.NodeGroup
		op    *operator
	)
	BeforeEach(func() { group, op = create(newGroup()), startOperator() })

	It("is minted only after the clone, is the node's own, and outlives a slow boot", func() {
		finishClones, boot := vc.HoldClones(), fleet.Hold(guest.BeforeBoot)
		nodes := createNodes("n", 2)
		Eventually(calls(vcenter.Clone)).Should(Equal(2))
		pass(time.Hour, 5*time.Minute)
		Expect(tokens()).To(BeEmpty())

		finishClones()
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		}
		minted := tokens()
		Expect(minted).To(HaveEach(HaveField("Data", Not(HaveKey("usage-bootstrap-signing")))))
		pass(jointoken.Lifetime+5*time.Minute, 20*time.Second)
		Expect(tokens()).To(ConsistOf(HaveField("UID", minted[0].UID), HaveField("UID", minted[1].UID)))

		boot()
		settle(nodes...)
		Expect(guestOf(nodes[0]).Token).NotTo(Equal(guestOf(nodes[1]).Token))
		Expect(tokens()).To(BeEmpty())
	})

	It("does not last while the machine will not start", func() {
		fix := vc.FailTask(vcenter.PowerOn, &types.InsufficientMemoryResourcesFault{}, "No memory")
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonOutOfCapacity))
		first := tokens()[0].UID
		pass(jointoken.Lifetime/2, 10*time.Second)
		Expect(tokens()).NotTo(ContainElement(HaveField("UID", first)))
		fix()
		Eventually(overTime(5*time.Second, current(mn))).Should(beReady())
	})

	It("is replaced if it expired while the operator was away", func() {
		boot := fleet.Hold(guest.BeforeBoot)
		mn := joining("a")
		op.stop()
		tick(jointoken.Lifetime + time.Minute)
		Expect(tokens()).To(BeEmpty())
		before := vmOf(mn).ExtraConfig["guestinfo.userdata"]

		startOperator()
		Eventually(func() string { return vmOf(mn).ExtraConfig["guestinfo.userdata"] }).ShouldNot(Equal(before))
		boot()
		settle(mn)
	})

	It("is revoked at the deadline; the node is Stalled, keeps its VM, and recovers if it registers late", func() {
		register := fleet.Hold(guest.BeforeRegistration)
		mn := joining("a")
		Eventually(func() int { return guestOf(mn).Joins }).Should(Equal(1))
		pass(28*time.Minute, 20*time.Second)
		Expect(get(mn)).To(waitFor(v1alpha1.ReasonWaitingForNode))
		Eventually(overTime(10*time.Second, current(mn))).Should(And(beStalled(v1alpha1.ReasonJoinTimeout), HaveField("Status.Phase", v1alpha1.PhaseFailed)))
		Expect(tokens()).To(BeEmpty())
		pass(24*time.Hour, time.Hour)
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
		Expect(tokens()).To(BeEmpty())

		register()
		settle(mn)
	})

	It("no longer lets a guest in after the deadline, until the timeout is raised", func() {
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Timeouts.Join = duration(time.Minute) })
		bootFirst := fleet.Hold(guest.BeforeBoot)
		first := joining("first")
		bootSecond := fleet.Hold(guest.BeforeBoot)
		second := joining("second")
		Eventually(overTime(10*time.Second, tokens)).Should(BeEmpty())
		bootFirst()
		Eventually(func() error { return guestOf(first).Err }).Should(MatchError(ContainSubstring("Unauthorized")))

		before := vmOf(second).ExtraConfig["guestinfo.userdata"]
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Timeouts.Join = duration(time.Hour) })
		Eventually(func() string { return vmOf(second).ExtraConfig["guestinfo.userdata"] }).ShouldNot(Equal(before))
		bootSecond()
		settle(second)
	})

	It("is in no value of the VM after the join, and a reboot keeps the address and does not join again", func() {
		boot := fleet.Hold(guest.BeforeBoot)
		mn := joining("a", "networks: [{network: VM Network, address: 10.0.0.80/24}]")
		before := vmOf(mn)
		Expect(secrets.Match(must(before.GuestInfo("userdata")))).To(BeTrue())
		boot()
		settle(mn)

		vm := vmOf(mn)
		for key, value := range vm.ExtraConfig {
			decoded := must(vm.GuestInfo(strings.TrimPrefix(key, "guestinfo.")))
			Expect(secrets.FindString(value+" "+string(decoded))).To(BeEmpty(), key)
		}
		Expect(vm.GuestInfo("metadata")).To(Equal(must(before.GuestInfo("metadata"))))
		Expect(vc.Clones()[0].Spec.Config.VAppConfigRemoved).To(HaveValue(BeTrue()))

		Expect(vcenter.Await(vm.PowerOff(ctx))).To(Succeed())
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonMachineStopped))
		Expect(vcenter.Await(vm.PowerOn(ctx))).To(Succeed())
		Eventually(func() int { return guestOf(mn).Boots }).Should(Equal(2))
		Eventually(latest(mn)).Should(beReady())
		Expect(guestOf(mn)).To(And(HaveField("Joins", 1), HaveField("Interfaces", ConsistOf(HaveField("IPs", ConsistOf("10.0.0.80"))))))
		Expect(tokens()).To(BeEmpty())
	})
})

var _ = Describe("The Node", func() {
	It("does not appear if the rendered data is wrong", func() {
		create(newGroup(`bootstrap: {kubeadm: {endpoint: "` + strings.TrimPrefix(closedPort(), "https://") + `"}}`))
		startOperator()
		mn := joining("a")
		Eventually(func() error { return guestOf(mn).Err }).Should(MatchError(ContainSubstring("connection refused")))
		Expect(gone(nodeOf(mn))()).To(BeTrue())
	})

	It("joins with kubeadm's older format too, with the kubelet's settings", func() {
		create(newGroup("bootstrap: {kubeadm: {version: v1.29.4, kubeletExtraArgs: {v: '2'}}}", "kubelet: {maxPods: 50, kubeReserved: {cpu: 200m}}"))
		startOperator()
		mn := readyNode("a", "kubelet: {kubeReserved: {memory: 1Gi}}")
		Expect(guestOf(mn).KubeletArgs).To(And(
			HaveKeyWithValue("v", "2"), HaveKeyWithValue("max-pods", "50"), HaveKeyWithValue("kube-reserved", "cpu=200m,memory=1Gi")))
	})

	It("gets the labels that a kubelet may not set from the operator", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a", "labels: [node-role.kubernetes.io/worker, node-restriction.kubernetes.io/pool=x, tier=db]")
		Expect(guestOf(mn).KubeletArgs).To(HaveKeyWithValue("node-labels", "tier=db,worker=true"))
		Expect(get(nodeOf(mn)).Labels).To(And(HaveKey("node-role.kubernetes.io/worker"), HaveKeyWithValue("node-restriction.kubernetes.io/pool", "x")))
	})

	It("does not make its ManagedNode Ready while it cannot be labeled", func() {
		create(newGroup())
		op := startOperator()
		op.refuse.Store(new(func(r *http.Request) bool { return r.URL.Path == "/api/v1/nodes/a" }))
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonClusterError, "updating Node a"))
		op.refuse.Store(nil)
		settle(mn)
	})

	It("has its taints with the operator stopped, and loses what was removed from the spec meanwhile", func() {
		create(newGroup())
		op, boot := startOperator(), fleet.Hold(guest.BeforeBoot)
		mn := joining("a", "labels: [early=yes]", "taints: [{key: dedicated, value: db, effect: NoSchedule}]", "startupTaints: [{key: cni, effect: NoExecute}]")
		op.stop()
		boot()
		Eventually(latest(nodeOf(mn))).Should(HaveField("Spec.Taints", ConsistOf(HaveField("Key", "dedicated"), HaveField("Key", "cni"))))

		edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec.Labels, mn.Spec.Taints = nil, nil })
		startOperator()
		settle(mn)
		Expect(get(nodeOf(mn))).To(And(HaveField("Labels", Not(HaveKey("early"))), HaveField("Spec.Taints", ConsistOf(HaveField("Key", "cni")))))

		edit(nodeOf(mn), withoutTaint("cni"))
		Consistently(latest(nodeOf(mn))).Should(HaveField("Spec.Taints", BeEmpty()))
	})

	It("follows edits to the node and the group, has drift undone, and keeps everyone else's keys", func() {
		group := create(newGroup("labels: [site=a, shared=group]"))
		startOperator()
		mn := readyNode("a", "labels: [shared=node, old=x]", "annotations: ['note=a=b', old=x]", "taints: [{key: old, effect: NoSchedule}, {key: kept, value: '1', effect: NoSchedule}]")
		node := nodeOf(mn)
		Expect(get(node)).To(And(HaveField("Labels", HaveKeyWithValue("shared", "node")), HaveField("Annotations", HaveKeyWithValue("note", "a=b"))))
		edit(node, func(n *corev1.Node) {
			n.Labels["theirs"], n.Annotations["theirs"], n.Spec.Unschedulable = "x", "x", true
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "theirs", Effect: corev1.TaintEffectNoSchedule})
			delete(n.Labels, "site")
		})
		Eventually(latest(node)).Should(HaveField("Labels", HaveKeyWithValue("site", "a")))

		edit(mn, func(mn *v1alpha1.ManagedNode) {
			mn.Spec = newNode("a", "labels: [new=x]", "annotations: [note=changed]", "taints: [{key: kept, value: '2', effect: NoSchedule}]").Spec
		})
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Labels = []v1alpha1.Label{"shared=group"} })
		Eventually(latest(node)).Should(And(
			HaveField("Labels", And(HaveKey("new"), HaveKey("theirs"), HaveKeyWithValue("shared", "group"), Not(HaveKey("old")), Not(HaveKey("site")))),
			HaveField("Annotations", And(HaveKeyWithValue("note", "changed"), HaveKey("theirs"), Not(HaveKey("old")))),
			HaveField("Spec.Taints", ConsistOf(HaveField("Key", "theirs"), And(HaveField("Key", "kept"), HaveField("Value", "2")))),
			HaveField("Spec.Unschedulable", true),
		))
	})

	It("gets a providerID and no uninitialized taint where no cloud controller manager runs", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a")
		Expect(guestOf(mn).Registered.Spec).To(And(HaveField("ProviderID", "vsphere://"+vmOf(mn).UUID), HaveField("Taints", BeEmpty())))
	})

	It("is not Ready until a cloud controller manager has lifted its taint", func() {
		create(newGroup("externalCloudProvider: true"))
		startOperator()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(And(
			waitFor(v1alpha1.ReasonCloudProviderPending, guest.UninitializedTaint),
			haveCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered)))
		edit(nodeOf(mn), withoutTaint(guest.UninitializedTaint))
		settle(mn)
	})

	DescribeTable("is given vCenter's BIOS UUID, however it reports its own", func(report func(uuid.UUID) string) {
		fleet.SetQuirks(guest.Quirks{Register: func(n *corev1.Node) {
			n.Spec.ProviderID, n.Status.NodeInfo.SystemUUID = "", report(uuid.MustParse(n.Status.NodeInfo.SystemUUID))
		}})
		create(newGroup())
		startOperator()
		mn := readyNode("a")
		Expect(get(nodeOf(mn)).Spec.ProviderID).To(Equal("vsphere://" + vmOf(mn).UUID))
	},
		Entry("in upper case", func(id uuid.UUID) string { return strings.ToUpper(id.String()) }),
		Entry("byte-swapped", func(id uuid.UUID) string {
			return uuid.UUID(append([]byte{id[3], id[2], id[1], id[0], id[5], id[4], id[7], id[6]}, id[8:]...)).String()
		}),
	)
})

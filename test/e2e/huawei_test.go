package e2e

import (
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func refuseDeletes(cloud *huawei.Server, status int) (fix func()) {
	cloud.Stage(iaas.Delete, slices.Repeat([]huawei.Reply{{Status: status}}, 1000)...)
	return func() { cloud.Unstage(iaas.Delete) }
}

// loseContact updates a Node as the controller manager does when its kubelet is unreachable. The guest keeps running.
func loseContact(node *corev1.Node) {
	GinkgoHelper()
	patch := `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`
	Expect(k8s.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, []byte(patch)))).To(Succeed())
}

var _ = Describe("On CCE", func() {
	var (
		cloud *huawei.Server
		group *v1alpha1.NodeGroup
	)
	BeforeEach(func() {
		h := onCCE()
		cloud, group = h.cloud, create(h.group)
		startOperator()
	})

	It("the Node is found by its providerID, under the name that CCE gave it", func() {
		cloud.AddForeignNode("a")
		mn := joined("a", "labels: [tier=db]", "taints: [{key: dedicated, effect: NoSchedule}]", "networks: [{network: VM Network, address: 10.0.0.80/24}]")
		Expect(mn.Status.NodeName).To(Equal("10.0.0.80"))
		Expect(get(registered(mn)).Labels).To(HaveKeyWithValue("tier", "db"))
		Expect(fleet.State(cloud.Machines()[1].ID).Registered.Spec.Taints).To(ContainElement(HaveField("Key", "dedicated")))

		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Taints = nil })
		Eventually(latest(registered(mn))).Should(HaveField("Spec.Taints", BeEmpty()))
		named := create(newNode("b", "nodeName: b"))
		Eventually(latest(named)).Should(beStalled(v1alpha1.ReasonUnsupported, "spec.nodeName"))
		destroy(mn, named)
		Expect(cloud.Machines()).To(ConsistOf(HaveField("Name", "a")))
	})

	It("a Node without pods goes once CCE has agreed to delete its machine, whose address names the next", func() {
		mn := joined("a")
		node := registered(mn)
		cloud.SetDeleteTime(time.Millisecond)
		thaw := cloud.Freeze()
		fix := refuseDeletes(cloud, http.StatusBadGateway)
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonCloudUnavailable))
		Expect(gone(node)()).To(BeFalse())

		fix()
		Eventually(overTime(time.Second, gone(node))).Should(BeTrue())
		Expect(cloud.Machines()).To(HaveLen(1))
		Expect(gone(mn)()).To(BeFalse())
		thaw()
		Eventually(overTime(2*time.Second, gone(mn))).Should(BeTrue())
	})

	DescribeTable("pods and their Node stay until the machine is gone", func(begin func(*v1alpha1.ManagedNode)) {
		mn := joined("a")
		node, old := get(registered(mn)), cloud.Machines()[0].ID
		onNode := func(pod *corev1.Pod) { pod.Spec.NodeName = node.Name }
		pods := []*corev1.Pod{runPod("db-0", mn, onNode, lingering), runPod("agent", mn, onNode, ofDaemonSet)}
		thaw := cloud.Freeze()
		begin(mn)
		Eventually(overTime(5*time.Second, func() int { return cloud.Count(iaas.Delete) })).ShouldNot(BeZero())
		// Long enough for the deletion to be asked for again.
		pass(6*time.Minute, 30*time.Second)
		Expect([]bool{gone(node)(), gone(pods[0])(), gone(pods[1])()}).To(HaveEach(BeFalse()))

		thaw()
		for _, pod := range pods {
			Eventually(overTime(time.Second, gone(pod))).Should(BeTrue())
		}
		Expect(cloud.Machines()).NotTo(ContainElement(HaveField("ID", old)))
		// Only a replacement leaves the ManagedNode to be deleted.
		Expect(client.IgnoreNotFound(k8s.Delete(ctx, mn))).To(Succeed())
		Eventually(overTime(2*time.Second, gone(mn))).Should(BeTrue())
	},
		Entry("when the Node is unreachable", func(mn *v1alpha1.ManagedNode) {
			loseContact(registered(mn))
			deleteAll(mn)
		}),
		Entry("in a forced deletion", func(mn *v1alpha1.ManagedNode) {
			edit(mn, func(m *v1alpha1.ManagedNode) {
				metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.ForceDeleteAnnotation, "true")
			})
			deleteAll(mn)
		}),
		Entry("after a drain has timed out", func(mn *v1alpha1.ManagedNode) {
			edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Timeouts.Drain = duration(time.Minute) })
			deleteAll(mn)
		}),
		Entry("in a replacement", func(mn *v1alpha1.ManagedNode) {
			loseContact(registered(mn))
			edit(group, func(g *v1alpha1.NodeGroup) {
				g.Spec.UpdatePolicy, g.Spec.Provider.HuaweiCCE.Agency = v1alpha1.UpdatePolicyReplace, huawei.Agency
			})
		}),
	)

	It("a replacement that would exceed a quota leaves the old machine alone", func() {
		mn := joined("a")
		cloud.EditAccount(func(a *huawei.Account) { a.Quotas.VCPUs = 4 })
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.UpdatePolicy = v1alpha1.UpdatePolicyReplace })
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = 8 })
		Eventually(latest(mn)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("ECS quota of vCPUs")))))
		Expect(cloud.Count(iaas.Delete)).To(BeZero())
		Expect(get(registered(mn)).Spec.Unschedulable).To(BeFalse())
		destroy(mn)
	})

	It("the Node of a reclaimed machine goes once its kubelet is silent, so that the next machine with its address can join", func() {
		mn := joined("a")
		node, id := registered(mn), cloud.Machines()[0].ID
		cloud.Reclaim(id)
		Eventually(overTime(time.Second, current(mn))).Should(beStalled(v1alpha1.ReasonMachineMissing))
		pass(2*time.Minute, 5*time.Second)
		Expect(gone(node)()).To(BeFalse())

		fleet.Halt(id)
		Eventually(overTime(5*time.Second, gone(node))).Should(BeTrue())
		next := joined("b")
		Expect(next.Status.NodeName).To(Equal(node.Name))
		Expect(get(mn)).To(beStalled(v1alpha1.ReasonMachineMissing))
		destroy(mn)
		Expect(gone(node)()).To(BeFalse())
		destroy(next)
	})

	It("the Node of a machine that is reclaimed while CCE installs it goes before the next create request", func() {
		cloud.StallNextInstallation()
		mn := create(newNode("a", "networks: [{network: VM Network, address: 10.0.0.80/24}]"))
		Eventually(cloud.Machines).Should(HaveLen(1))
		first := cloud.Machines()[0]
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: first.Join.NodeName}}
		Eventually(gone(node)).Should(BeFalse())
		cloud.Reclaim(first.ID)
		fleet.Halt(first.ID)
		Eventually(overTime(2*time.Second, current(mn))).Should(beReady())
		Expect(get(node).Spec.ProviderID).To(Equal(cloud.Machines()[0].Join.ProviderID))
		destroy(mn)
	})

	It("a duplicate machine that never joins is removed", func() {
		cloud.LoseReply()
		show, release := cloud.Hide(), fleet.Hold(guest.BeforeBoot)
		mn := create(newNode("a"))
		Eventually(cloud.Machines).Should(HaveLen(1))
		Eventually(overTime(10*time.Second, cloud.Machines)).Should(HaveLen(2))
		Eventually(func() bool { return fleet.Started(cloud.Machines()[1].ID) }).Should(BeTrue())
		fleet.Halt(cloud.Machines()[0].ID)
		second := cloud.Machines()[1].ID
		release()
		show()
		Eventually(overTime(time.Second, cloud.Machines)).Should(ConsistOf(HaveField("ID", second)))
		Eventually(latest(mn)).Should(beReady())
		destroy(mn)
	})
})

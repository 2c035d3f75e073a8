package e2e

import (
	"fmt"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("The life of a node", func() {
	It("goes from the example files to Ready nodes, and back to nothing", func() {
		examples := filepath.Join(sandbox.Root(), "artifacts", "examples")
		must(cluster.Kubectl(ctx, "", "apply", "--dry-run=server", "--filename", examples))
		group := create(must(sandbox.ExampleGroup(sandbox.VSphere, sandbox.VCenter{Server: vc})))
		startManager()
		must(cluster.Kubectl(ctx, "", "apply", "--filename", filepath.Join(examples, "example.yaml")))
		web, batch, db := newNode("web-01"), newNode("batch-01"), newNode("db-01")
		settle(web, batch, db)

		Expect(vmOf(web)).To(And(HaveField("CPUs", int32(2)), HaveField("MemoryMiB", int32(2048)), HaveField("DiskMiB", int64(10240))))
		Expect(vmOf(batch)).To(And(HaveField("CPUs", int32(8)), HaveField("MemoryMiB", int32(32768)), HaveField("DiskMiB", int64(81920))))
		Expect(get(nodeOf(batch)).Status.Capacity.Pods().Value()).To(BeEquivalentTo(200))
		Expect(get(db).Status).To(And(
			HaveField("Addresses", HaveExactElements("10.0.0.80", Not(BeEmpty()))), HaveField("NodeName", "db-01"),
			HaveField("ProviderID", "vsphere://"+vmOf(db).UUID), HaveField("Code", int32(2)), HaveField("Reason", "StatusManagedNodeCreated"),
		))
		node := get(nodeOf(db))
		Expect(node.OwnerReferences).To(BeEmpty())
		Expect(node.Labels).To(And(HaveKeyWithValue("tier", "db"), HaveKeyWithValue("worker", "true"), HaveKeyWithValue("node-role.kubernetes.io/worker", "")))
		Expect(node.Annotations).To(And(
			HaveKeyWithValue("example.com/owner", "data"),
			HaveKeyWithValue("cluster.autoscaler.nodegroup/name", "lab"),
			HaveKeyWithValue("cluster.autoscaler.nodegroup/instance-id", vmOf(db).UUID),
			HaveKeyWithValue("cluster.autoscaler.nodegroup/managed", "true"),
			HaveKeyWithValue("cluster.autoscaler.nodegroup/autoprovision", "false"),
			HaveKeyWithValue("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
		))
		index := func(mn *v1alpha1.ManagedNode) string {
			return get(nodeOf(mn)).Annotations["cluster.autoscaler.nodegroup/node-index"]
		}
		Expect([]string{index(web), index(batch), index(db)}).To(ConsistOf("1", "2", "3"))
		Expect(cluster.Kubectl(ctx, "", "get", "mn", "db-01")).To(MatchRegexp(
			`NAME +GROUP +PHASE +READY +NODE +ADDRESS +SIZE +VERSION +PENDING +AGE\ndb-01 +lab +Ready +True +db-01 +10.0.0.80 +4cpu/8Gi/40Gi `))
		Expect(get(group).Status.Nodes).To(BeEquivalentTo(3))

		must(cluster.Kubectl(ctx, "", "delete", "--timeout=20s", "--filename", filepath.Join(examples, "example.yaml")))
		Expect(vc.VMs()).To(BeEmpty())
		Expect(tokens()).To(BeEmpty())
		Expect(cluster.Kubectl(ctx, "", "get", "nodes", "--output=name")).To(BeEmpty())
	})

	It("numbers nodes that are made at once from 1, and gives a freed number again", func() {
		create(newGroup())
		nodes := createNodes("a", 24)
		startOperator()
		settle(nodes...)
		var got, want []int32
		for i, mn := range nodes {
			got, want = append(got, get(mn).Status.NodeIndex), append(want, int32(i+1))
		}
		Expect(got).To(ConsistOf(want))
		deleteAll(nodes[7])
		Eventually(gone(nodes[7])).Should(BeTrue())
		Expect(get(readyNode("b")).Status.NodeIndex).To(Equal(got[7]))
	})

	It("tells progressing, healthy and stalled apart by status alone, and leaves spec and metadata to the user", func() {
		release := fleet.Hold(guest.BeforeBoot)
		create(newGroup())
		mn := newNode("a")
		mn.Labels, mn.Annotations = map[string]string{"gitops.test/app": "nodes"}, map[string]string{"gitops.test/tracking-id": "nodes"}
		Expect(health(create(mn))).To(Equal(kstatus.InProgressStatus))

		startOperator()
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		Expect(health(get(mn))).To(Equal(kstatus.InProgressStatus))
		Expect(tokens()).To(ConsistOf(And(HaveField("Labels", BeEmpty()), HaveField("Annotations", Not(HaveKey("gitops.test/tracking-id"))))))

		release()
		settle(mn)
		Expect(health(get(mn))).To(Equal(kstatus.CurrentStatus))
		Expect(get(nodeOf(mn))).To(And(HaveField("Labels", Not(HaveKey("gitops.test/app"))), HaveField("Annotations", Not(HaveKey("gitops.test/tracking-id")))))

		Expect(vcenter.Await(vmOf(mn).PowerOff(ctx))).To(Succeed())
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonMachineStopped))
		Expect(health(get(mn))).To(Equal(kstatus.FailedStatus))
		Expect(get(mn)).To(And(HaveField("Generation", int64(1)), HaveField("Spec", Equal(mn.Spec))))
	})

	It("writes nothing and asks the cloud nothing at rest, and writes nothing after a restart", func() {
		create(newGroup())
		op := startOperator()
		mn := readyNode("a")
		Eventually(func(g Gomega) {
			writes, asked := op.writes.Load(), vc.Count()
			node := get(nodeOf(mn))
			node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(clock.Now().Add(time.Hour))
			g.Expect(k8s.Status().Update(ctx, node)).To(Succeed())
			g.Consistently(overTime(time.Second, calls())).Should(Equal(asked))
			g.Expect(op.writes.Load()).To(Equal(writes))
		}).Should(Succeed())

		op.stop()
		vc.ResetCalls()
		op = startOperator()
		Eventually(calls("ModifyListView")).Should(BeNumerically(">", 0))
		Consistently(op.writes.Load).Should(BeZero())
		Expect(vc.ChangesMade()).To(BeEmpty())
	})

	It("knows at its start of every Node, however many pages they fill", func() {
		for i := range 250 {
			create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("other-%03d", i)}})
		}
		create(newGroup())
		startOperator()
		Eventually(latest(create(newNode("other-249")))).Should(beStalled(v1alpha1.ReasonNameConflict))
		Expect(vc.Count(vcenter.Clone)).To(BeZero())
	})

	It("keeps a ManagedNode whose Node is deleted, and says so", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a")
		vc.ResetCalls()
		deleteAll(nodeOf(mn))
		Eventually(latest(mn)).Should(And(beStalled(v1alpha1.ReasonNodeGone), HaveField("Status.Code", int32(5))))
		Consistently(vc.ChangesMade).Should(BeEmpty())
		Expect(tokens()).To(BeEmpty())
	})

	It("follows its Node's readiness", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a")
		fleet.Halt(guestID(vmOf(mn)))
		Eventually(latest(mn)).Should(And(waitFor(v1alpha1.ReasonNodeNotReady, "stopped posting"), HaveField("Status.Phase", v1alpha1.PhaseNotReady)))
	})

	It("applies an edit made during the clone before the first boot", func() {
		release := vc.HoldClones()
		create(newGroup())
		startOperator()
		mn := create(newNode("a"))
		Eventually(calls(vcenter.Clone)).Should(Equal(1))
		edit(mn, func(mn *v1alpha1.ManagedNode) {
			mn.Spec = newNode("a", "vcpus: 4", "diskSizeInMb: 20480", "networks: [{network: VM Private, address: 192.168.1.9/24, primary: true}]").Spec
		})
		release()
		settle(mn)
		Expect(vmOf(mn)).To(And(HaveField("CPUs", int32(4)), HaveField("DiskMiB", int64(20480)), HaveField("NICs", HaveLen(2))))
		Expect(get(mn)).To(haveCondition(v1alpha1.ConditionUpToDate, metav1.ConditionTrue, v1alpha1.ReasonMatchesSpec))
		Expect(get(nodeOf(mn)).Status.Addresses).To(ConsistOf(HaveField("Address", "192.168.1.9")))
	})

	It("names the VM, the host and the Node after nodeName", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a", "nodeName: other")
		Expect(mn.Status.NodeName).To(Equal("other"))
		Expect(vmOf(mn).Name).To(Equal("other"))
		Expect(guestOf(mn).Hostname).To(Equal("other"))
		Expect(get(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "other"}}).Spec.ProviderID).To(Equal(mn.Status.ProviderID))
	})
})

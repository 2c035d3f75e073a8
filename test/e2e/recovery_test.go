package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/vmware/govmomi/vim25/types"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/internal/cluster/clusterid"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// loseHandles fails every status write from the moment that a clone has been accepted.
func loseHandles(op *operator) {
	op.refuse.Store(new(func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/status") && vc.Count(vcenter.Clone) > 0
	}))
}

var _ = Describe("Exactly one machine", func() {
	BeforeEach(func() { create(newGroup()) })

	expectOne := func(mn *v1alpha1.ManagedNode) {
		GinkgoHelper()
		settle(mn)
		Expect(vc.VMs()).To(HaveLen(1))
		Expect(vc.Count(vcenter.Clone)).To(Equal(1))
	}

	It("results when the operator is killed right after the clone is accepted", func() {
		release := vc.HoldClones()
		manager := startManager()
		mn := create(newNode("a"))
		Eventually(calls(vcenter.Clone)).WithPolling(time.Millisecond).Should(Equal(1))
		manager.Kill()
		// As if its lease had run out.
		remove(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "managednode-operator"}})

		vc.ResetCalls()
		startManager()
		Eventually(calls("ModifyListView")).Should(BeNumerically(">", 0))
		release()
		settle(mn)
		Expect(vc.VMs()).To(HaveLen(1))
		Expect(vc.Count(vcenter.Clone)).To(BeZero())
	})

	It("results when the clone's handle never reaches status, and the operator restarts", func() {
		release := vc.HoldClones()
		op := startOperator()
		loseHandles(op)
		mn := create(newNode("a"))
		Eventually(calls(vcenter.Clone)).Should(Equal(1))
		op.stop()
		Expect(get(mn).Status.Machine).To(HaveField("Handle", BeEmpty()))

		startOperator()
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonCreating))
		pass(20*time.Second, time.Second)
		release()
		expectOne(mn)
	})

	It("results when vCenter's answer to the clone is lost", func() {
		release := vc.HoldClones()
		vc.LoseReply(vcenter.Clone)
		startOperator()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonOutcomeUnknown))
		Eventually(overTime(time.Second, current(mn))).Should(waitFor(v1alpha1.ReasonCreating))
		release()
		expectOne(mn)
	})

	It("results when the intent was recorded and the create request was never sent", func() {
		mn := create(newNode("a"))
		mn.Status.Machine = &v1alpha1.MachineRecord{InstanceUID: "0f0e0d0c-0b0a-4908-8706-050403020100", RequestedAt: new(metav1.NewTime(clock.Now()))}
		Expect(k8s.Status().Update(ctx, mn)).To(Succeed())
		startOperator()
		expectOne(mn)
	})

	It("sends no create request while the intent cannot be recorded", func() {
		op := startOperator()
		op.refuse.Store(new(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/managednodes/a/status") }))
		mn := create(newNode("a"))
		Eventually(calls("FindChild")).Should(BeNumerically(">", 0))
		Consistently(overTime(time.Second, calls(vcenter.Clone))).Should(BeZero())
		op.refuse.Store(nil)
		Eventually(overTime(10*time.Second, calls(vcenter.Clone))).Should(Equal(1))
		expectOne(mn)
	})

	It("results after a failed clone, whose cause is shown and which is retried with backoff", func() {
		fix := vc.FailTask(vcenter.Clone, &types.NoDiskSpace{}, "Insufficient disk space on datastore")
		startOperator()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonOutOfCapacity, "Insufficient disk space"))
		pass(time.Minute, time.Second)
		Expect(vc.Count(vcenter.Clone)).To(BeNumerically("~", 6, 2))
		fix()
		Eventually(overTime(5*time.Second, current(mn))).Should(beReady())
		Expect(vc.VMs()).To(HaveLen(1))
	})

	It("shows why the first power-on failed, and starts the same VM later", func() {
		fix := vc.FailTask(vcenter.PowerOn, &types.InsufficientMemoryResourcesFault{}, "The host does not have sufficient memory")
		startOperator()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonOutOfCapacity, "does not have sufficient memory"))
		first := vmOf(mn)
		fix()
		expectOne(mn)
		Expect(vmOf(mn).ID).To(Equal(first.ID))
	})

	DescribeTable("leaves no VM when the node is deleted during a slow clone", func(restart, loseHandle bool) {
		release := vc.HoldClones()
		op := startOperator()
		if loseHandle {
			loseHandles(op)
		}
		mn := create(newNode("a"))
		Eventually(calls(vcenter.Clone)).Should(Equal(1))
		if restart {
			op.stop()
			must(vc.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: "next-template"}))
			edit(newGroup(), func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere.Template = "next-template" })
			startOperator()
		}
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonCreating, "in order to destroy it"))
		pass(30*time.Second, time.Second)
		Expect(gone(mn)()).To(BeFalse())

		release()
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).NotTo(ContainElement(HaveField("Name", "a")))
		Expect(vc.ChangesMade()).To(Equal([]string{vcenter.Clone, vcenter.Destroy}))
	},
		Entry("without a restart", false, false),
		Entry("with a restart and a new template", true, false),
		Entry("with both, and the handle lost", true, true),
	)

	It("is cloned for each of more nodes than may clone at once", func() {
		release := vc.HoldClones()
		startOperator(func(o *controllers.Options) { o.Cloud.MaxClones = 2 })
		nodes := createNodes("n", 5)
		Eventually(calls(vcenter.Clone)).Should(Equal(2))
		Consistently(overTime(time.Second, calls(vcenter.Clone))).Should(Equal(2))
		release()
		settle(nodes...)
		Expect(vc.Count(vcenter.Clone)).To(Equal(5))
	})
})

var _ = Describe("A VM that is not ours", func() {
	BeforeEach(func() { create(newGroup()) })

	expectUntouched := func() {
		GinkgoHelper()
		before := vc.VMs()
		vc.ResetCalls()
		startOperator()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonNameConflict, "VM named a"))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(vc.VMs()).To(Equal(before))
	}

	It("is left alone if it has the wanted name and no ownership tag", func() {
		must(vc.CreateVM(ctx, vcenter.Folder, types.VirtualMachineConfigSpec{Name: "a"}))
		expectUntouched()
	})

	It("is left alone if it has the wanted name and another cluster's ownership tag", func() {
		op := startOperator(func(o *controllers.Options) { o.ClusterID = "another-cluster" })
		theirs := readyNode("a")
		op.stop()
		remove(theirs)
		deleteAll(nodeOf(theirs))
		expectUntouched()
	})

	It("is left alone if it is a hand-made copy of ours", func() {
		startOperator()
		mn := readyNode("a")
		var ownershipTags []types.BaseOptionValue
		for key, value := range vmOf(mn).ExtraConfig {
			ownershipTags = append(ownershipTags, &types.OptionValue{Key: key, Value: value})
		}
		must(vc.CreateVM(ctx, vcenter.Folder, types.VirtualMachineConfigSpec{Name: "copy", ExtraConfig: ownershipTags}))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(ConsistOf(HaveField("Name", "copy")))
	})

	It("stops all action if it cannot be told from ours", func() {
		startOperator()
		mn := readyNode("a")
		duplicate := must(vc.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: "restored", InstanceUuid: vmOf(mn).InstanceUUID}))
		vc.ResetCalls()
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonAmbiguous, duplicate.Reference().Value, vmOf(mn).ID))
		Expect(vc.ChangesMade()).To(BeEmpty())
	})
})

var _ = Describe("Absence", func() {
	var (
		group *v1alpha1.NodeGroup
		op    *operator
		mn    *v1alpha1.ManagedNode
	)
	BeforeEach(func() {
		group, op = create(newGroup()), startOperator()
		mn = readyNode("a")
		vc.ResetCalls()
	})

	It("of a VM for ten minutes creates and deletes nothing, and Ready recovers by itself", func() {
		restore := vc.Hide(vmOf(mn))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonMachineMissing))
		pass(10*time.Minute, 10*time.Second)
		restore()
		Eventually(overTime(5*time.Second, current(mn))).Should(beReady())
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(get(nodeOf(mn)).Spec.ProviderID).To(Equal(mn.Status.ProviderID))
	})

	DescribeTable("of a VM whose kubelet is alive does not count as gone", func(restored bool) {
		op.stop()
		restore := vc.Hide(vmOf(mn))
		if restored {
			remove(mn)
			mn = newNode("a")
			mn.Finalizers = []string{v1alpha1.MachineFinalizer}
			create(mn)
		}
		deleteAll(mn)
		startOperator()
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonMachineMissing, "kubelet"))
		restore()
		Eventually(overTime(time.Second, gone(mn))).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	}, Entry("with its status", false), Entry("after a restore without status", true))

	It("of a VM from a folder that the account may no longer read does not count as gone", func() {
		vm := vmOf(mn)
		Expect(vcenter.Await(vm.PowerOff(ctx))).To(Succeed())
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere.Folder = "" })
		Eventually(latest(group)).Should(HaveField("Status.ObservedGeneration", int64(2)))
		vc.Hide(vm)
		vc.Forbid(must(must(vc.Finder(ctx)).Folder(ctx, "/DC0/vm/"+vcenter.Folder)).Reference())
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonUnauthorized, "may own a machine", "System.View"))
	})

	It("of a VM together with its folder does not count as gone", func() {
		vm := vmOf(mn)
		Expect(vcenter.Await(vm.PowerOff(ctx))).To(Succeed())
		vc.Hide(vm)
		folder := must(must(vc.Finder(ctx)).Folder(ctx, "/DC0/vm/"+vcenter.Folder))
		Expect(vcenter.Await(folder.Rename(ctx, "out-of-sight"))).To(Succeed())
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidPlacement, "may own a machine", "folder"))
	})

	It("of a VM that was destroyed by hand does not block the deletion", func() {
		vm := vmOf(mn)
		Expect(vcenter.Await(vm.PowerOff(ctx))).To(Succeed())
		Expect(vcenter.Await(vm.Destroy(ctx))).To(Succeed())
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonMachineMissing))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(gone(nodeOf(mn))()).To(BeTrue())
		Expect(vc.ChangesMade()).To(BeEmpty())
	})

	It("of a VM's datastore is reported, and blocks a deletion", func() {
		restore := vc.Disconnect(vmOf(mn))
		Eventually(latest(mn)).Should(haveCondition(v1alpha1.ConditionProvisioned, metav1.ConditionUnknown, v1alpha1.ReasonMachineInaccessible))
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonMachineInaccessible))
		Expect(vc.ChangesMade()).To(BeEmpty())
		restore()
		Eventually(gone(mn)).Should(BeTrue())
	})

	It("of every ManagedNode destroys nothing, and the orphans are reported", func() {
		op.stop()
		remove(get(mn))
		startOperator()
		Eventually(latest(group)).Should(HaveField("Status.Orphans", ConsistOf("a")))
		pass(30*time.Minute, time.Minute)
		Expect(vc.ChangesMade()).To(BeEmpty())

		settle(create(newNode("a")))
		Eventually(latest(group)).Should(HaveField("Status.Orphans", BeEmpty()))
	})

	It("of the API server destroys nothing", func() {
		op.stop()
		vc.ResetCalls()
		kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "`+closedPort()+`"}}]}`), 0o600)).To(Succeed())
		manager := startManager("--kubeconfig", kubeconfig)
		Eventually(manager.Exited).Should(BeClosed())
		Expect(manager.Err).To(MatchError("exit status 1"))
		Expect(string(logs.Contents())).To(ContainSubstring("connection refused"))
		Expect(vc.Count()).To(BeZero())
	})

	It("of all status, after a restore that brings the group last, binds to the same VM and Node", func() {
		vm, node := vmOf(mn), get(nodeOf(mn))
		op.stop()
		remove(get(mn))
		remove(get(group))

		startOperator()
		restored := create(newNode("a"))
		Eventually(latest(restored)).Should(And(waitFor(v1alpha1.ReasonGroupNotFound, "lab"), HaveField("Status.Code", int32(6))))
		Eventually(overTime(10*time.Second, current(restored))).Should(beStalled(v1alpha1.ReasonGroupNotFound))
		create(newGroup())
		settle(restored)
		Expect(get(restored).Status).To(And(HaveField("ProviderID", mn.Status.ProviderID), HaveField("NodeIndex", mn.Status.NodeIndex)))
		Expect(vmOf(restored)).To(Equal(vm))
		Expect(get(node).UID).To(Equal(node.UID))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(tokens()).To(BeEmpty())
	})
})

var _ = Describe("The cluster id", func() {
	stored := func() *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: clusterid.ConfigMapName}}
	}
	clusterTag := func() string {
		DeferCleanup(func() { remove(stored()) })
		create(newGroup())
		DeferCleanup(must(cluster.StartManager(managerBinary, io.MultiWriter(logs, GinkgoWriter), "--cluster-id=")).Stop)
		return vmOf(readyNode("a")).ExtraConfig["managednode.cluster"]
	}

	It("is the UID of kube-system, and is stored", func() {
		uid := string(get(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}).UID)
		Expect(clusterTag()).To(Equal(uid))
		Expect(get(stored()).Data).To(HaveKeyWithValue(clusterid.Key, uid))
	})

	It("cannot be changed while machines have it", func() {
		create(newGroup())
		op := startOperator()
		readyNode("a")
		op.stop()
		Expect(clusterid.Check(ctx, k8s, clusterID)).To(Succeed())
		manager := exec.CommandContext(ctx, managerBinary, "--kubeconfig="+cluster.Kubeconfig, "--health-probe-bind-address=0", "--cluster-id=another")
		session := must(gexec.Start(manager, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { session.Kill() })
		Eventually(session).Should(gexec.Exit(1))
		Expect(string(session.Err.Contents())).To(ContainSubstring("pass --cluster-id=" + clusterID))
	})

	It("is the stored one after a restore into another cluster", func() {
		restored := stored()
		restored.Data = map[string]string{clusterid.Key: "from-backup"}
		create(restored)
		Expect(clusterTag()).To(Equal("from-backup"))
	})
})

package e2e

import (
	"path"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func force(mn *v1alpha1.ManagedNode) {
	metav1.SetMetaDataAnnotation(&mn.ObjectMeta, v1alpha1.ForceDeleteAnnotation, "true")
}

var _ = Describe("Deleting a node", func() {
	var (
		group *v1alpha1.NodeGroup
		op    *operator
	)
	BeforeEach(func() { group, op = create(newGroup()), startOperator() })

	It("takes seconds if its credentials never worked", func() {
		setSecretPassword("wrong")
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidCredentials))
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidCredentials))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
	})

	DescribeTable("waits, and says why, if it may own a VM that cannot be reached", func(restored bool) {
		mn := readyNode("a")
		op.stop()
		setSecretPassword("wrong")
		if restored {
			remove(mn)
			mn = create(newNode("a"))
		}
		startOperator()
		Eventually(latest(mn)).Should(HaveField("Finalizers", Not(BeEmpty())))
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidCredentials, "may own a machine", "Retain"))
		setSecretPassword(vcenter.Password)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	}, Entry("by its status", false), Entry("by its Node alone", true))

	DescribeTable("with its group and Secret, in any order, finishes or names what to restore", func(order string) {
		mn := readyNode("a")
		op.stop()
		objects := map[rune]client.Object{'n': mn, 'g': group, 's': sandbox.Credentials()}
		startOperator()
		for _, letter := range order {
			deleteAll(objects[letter])
		}
		Eventually(func(g Gomega) {
			if fresh, err := latest(mn)(); client.IgnoreNotFound(err) != nil || err == nil {
				g.Expect(fresh).To(beStalled(v1alpha1.ReasonSecretNotFound, "managednode-system/vsphere"))
			}
		}).Should(Succeed())
		create(sandbox.Credentials())
		Eventually(gone(mn)).Should(BeTrue())
		Eventually(gone(group)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	},
		func(order string) string { return order },
		Entry(nil, "ngs"), Entry(nil, "nsg"), Entry(nil, "gns"), Entry(nil, "gsn"), Entry(nil, "sng"), Entry(nil, "sgn"),
	)

	It("names a group that was removed by force, and goes on when it is back", func() {
		mn := readyNode("a")
		op.stop()
		remove(get(group))
		startOperator()
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonGroupNotFound, "lab"))
		create(newGroup())
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("revokes the token of a node that has not joined", func() {
		fleet.Hold(guest.BeforeBoot)
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		Expect(tokens()).To(HaveLen(1))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(tokens()).To(BeEmpty())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("does not wait for a Node that has someone else's finalizer", func() {
		mn := readyNode("a")
		edit(nodeOf(mn), func(n *corev1.Node) { n.Finalizers = []string{"example.com/hold"} })
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(get(nodeOf(mn)).DeletionTimestamp).NotTo(BeNil())
	})

	It("removes a Node that never got a providerID, and a new node of that name is schedulable", func() {
		fleet.SetQuirks(guest.Quirks{Register: func(n *corev1.Node) { n.Spec.ProviderID = "" }})
		release := fleet.Hold(guest.BeforeRegistration)
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		op.stop()
		release()
		Eventually(latest(nodeOf(mn))).Should(HaveField("Spec.ProviderID", BeEmpty()))
		deleteAll(mn)
		startOperator()
		Eventually(gone(mn)).Should(BeTrue())
		Expect(gone(nodeOf(mn))()).To(BeTrue())

		Expect(get(nodeOf(readyNode("a"))).Spec.Unschedulable).To(BeFalse())
	})

	It("leaves alone another machine's Node of the same name", func() {
		mn := readyNode("a")
		deleteAll(nodeOf(mn))
		theirs := nodeOf(mn)
		theirs.Spec.ProviderID = "vsphere://11111111-2222-3333-4444-555555555555"
		create(theirs)
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(get(theirs).ResourceVersion).To(Equal(theirs.ResourceVersion))

		again := create(newNode("a"))
		Eventually(latest(again)).Should(beStalled(v1alpha1.ReasonNameConflict, "Node a"))
		Expect(vc.VMs()).To(BeEmpty())
		deleteAll(theirs)
		settle(again)
	})

	DescribeTable("keeps a disk that someone else attached", func(folder func(vcenter.VM) string) {
		mn := readyNode("a")
		vm := vmOf(mn)
		file := must(vc.AttachDisk(ctx, vm, folder(vm)))
		Expect(vcenter.Await(vm.CreateSnapshot(ctx, "backup", "", false, false))).To(Succeed())
		edit(mn, force)
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
		Expect(vc.FileExists(file)).To(BeTrue())
		Expect(vc.FileExists(vm.DiskFile)).To(BeFalse())
		Expect(vc.FileExists(vm.Home.String())).To(BeFalse())
	},
		Entry("from another folder", func(vcenter.VM) string { return "fcd" }),
		Entry("in the VM's own folder", func(vm vcenter.VM) string { return path.Dir(vm.Home.Path) }),
	)

	It("sends no destroy while such a disk cannot be detached", func() {
		mn := readyNode("a")
		file := must(vc.AttachDisk(ctx, vmOf(mn), "fcd"))
		fix := vc.FailTask(vcenter.Reconfigure, &types.FileLocked{}, "The disk is locked")
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonCloudError, "The disk is locked"))
		pass(5*time.Minute, 10*time.Second)
		Expect(vc.Count(vcenter.Destroy, vcenter.Unregister)).To(BeZero())
		fix()
		Eventually(overTime(10*time.Second, gone(mn))).Should(BeTrue())
		Expect(vc.FileExists(file)).To(BeTrue())
	})

	It("names the privilege that it lacks", func() {
		mn := readyNode("a")
		vc.Refuse(vcenter.Destroy, &types.NoPermission{Object: new(vmOf(mn).Reference()), PrivilegeId: "VirtualMachine.Inventory.Delete"})
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonUnauthorized, "VirtualMachine.Inventory.Delete"))
	})

	It("powers off a guest that has no tools to shut it down", func() {
		mn := readyNode("a")
		vc.Refuse(vcenter.Shutdown, &types.ToolsUnavailable{})
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("releases the machine under Retain, and the same manifest adopts the machine again", func() {
		mn := readyNode("a", "deletionPolicy: Retain")
		pod, node := runPod("app", mn), get(nodeOf(mn))
		vc.ResetCalls()
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(readyNode("a").Status.ProviderID).To(Equal(mn.Status.ProviderID))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(get(pod).DeletionTimestamp).To(BeNil())
		Expect(get(node)).To(And(HaveField("UID", node.UID), HaveField("Spec.Unschedulable", false)))
	})

	It("touches nothing if it is protected, and says how to get out", func() {
		kept, dropped := readyNode("kept", "deletionProtection: true"), readyNode("dropped", "deletionProtection: true")
		vc.ResetCalls()
		edit(kept, force)
		deleteAll(kept, dropped)
		Eventually(latest(kept)).Should(beStalled(v1alpha1.ReasonDeletionProtected, "Retain"))
		pass(time.Hour, 5*time.Minute)
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(get(nodeOf(kept)).Spec.Unschedulable).To(BeFalse())

		edit(kept, func(mn *v1alpha1.ManagedNode) { mn.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain })
		edit(dropped, func(mn *v1alpha1.ManagedNode) { mn.Spec.DeletionProtection = false })
		Eventually(gone(kept)).Should(BeTrue())
		Eventually(gone(dropped)).Should(BeTrue())
		Expect(vc.VMs()).To(ConsistOf(And(HaveField("Name", "kept"), HaveField("PoweredOn", true))))
	})

	It("by deleting the CRD destroys nothing, and reinstalling binds all ten again", func() {
		nodes := append(createNodes("n", 9), create(newNode("protected", "deletionProtection: true")))
		settle(nodes...)
		pod, before := runPod("app", nodes[0]), vc.VMs()
		vc.ResetCalls()

		crd := crdOf("managednodes")
		deleteAll(crd)
		DeferCleanup(cluster.InstallCRDs, ctx)
		Eventually(gone(crd)).Should(BeTrue())
		op.stop()

		Expect(cluster.InstallCRDs(ctx)).To(Succeed())
		startOperator()
		settle(append(createNodes("n", 9), create(newNode("protected")))...)
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(vc.VMs()).To(Equal(before))
		Expect(get(pod).DeletionTimestamp).To(BeNil())
	})
})

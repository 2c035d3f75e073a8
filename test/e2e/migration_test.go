package e2e

import (
	"flag"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	vim "github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var predecessorCRD = flag.String("predecessor-crd", "testdata/predecessor-crd.yaml", "The CRD that the migration starts from.")

// untaggedNode stages a running VM and its Node, as kubernetes-vmware-autoscaler leaves them.
func untaggedNode(name, folder string, index int, edits ...func(*corev1.Node)) (vcenter.VM, *corev1.Node) {
	GinkgoHelper()
	made := must(vc.CreateVM(ctx, folder, vim.VirtualMachineConfigSpec{Name: name}))
	Expect(vcenter.Await(made.Reconfigure(ctx, vim.VirtualMachineConfigSpec{NumCPUs: 2, MemoryMB: 2048}))).To(Succeed())
	Expect(vcenter.Await(made.PowerOn(ctx))).To(Succeed())
	vm, _ := vc.ByID(made.Reference().Value)
	address := fmt.Sprint("10.0.0.", 100+index)
	vc.ReportAddresses(vm.ID, map[string][]string{strings.ToLower(vm.NICs[0].MAC): {address}})
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{
			"cluster.autoscaler.nodegroup/name": "lab", "cluster.autoscaler.nodegroup/managed": "true", "cluster.autoscaler.nodegroup/node-index": fmt.Sprint(index),
		}},
		Spec: corev1.NodeSpec{ProviderID: "vsphere://" + vm.UUID},
		Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{SystemUUID: vm.UUID}, Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for _, edit := range edits {
		edit(node)
	}
	return vm, create(node)
}

func ownedBy(mn *v1alpha1.ManagedNode) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode", Name: mn.Name, UID: mn.UID, Controller: new(true)}}
	}
}

// legacy creates a ManagedNode with the status that kubernetes-vmware-autoscaler writes.
func legacy(name string, code int, nodeName string, spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := create(newNode(name, append([]string{fmt.Sprint("diskSizeInMb: ", vcenter.TemplateDiskMiB)}, spec...)...))
	Expect(k8s.Status().Patch(ctx, mn, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"code":%d,"nodename":%q}}`, code, nodeName)))).To(Succeed())
	return mn
}

var _ = Describe("Migration", func() {
	const pooled = "networks: [{network: VM Network, pools: [{from: 10.0.0.101, to: 10.0.0.120, prefixLength: 24}]}]"

	It("takes over the predecessor's cluster, and creates, reboots and destroys nothing", func() {
		must(cluster.Kubectl(ctx, "", "replace", "--filename", *predecessorCRD))
		DeferCleanup(cluster.InstallCRDs, ctx)
		var (
			healthy  = legacy("healthy", 2, "lab-managed-01")
			miscoded = legacy("miscoded", 6, "")
			unowned  = legacy("unowned", 1, "lab-managed-03")
			failed   = legacy("failed", 3, "lab-managed-01")
			clamped  = legacy("clamped", 2, "lab-managed-04", "vcpus: 1", "networks: [{network: VM Network, address: 10.0.0.104/24}]")
			master   = legacy("master", 5, "lab-master-02", "controlPlane: true", "allowDeployment: true")
		)
		untaggedNode("lab-managed-01", vcenter.Folder, 1, ownedBy(healthy))
		_, second := untaggedNode("lab-managed-09", vcenter.Folder, 9, ownedBy(healthy))
		untaggedNode("lab-managed-02", vcenter.Folder, 7, ownedBy(miscoded), func(n *corev1.Node) { n.Spec.ProviderID = "" })
		untaggedNode("lab-managed-03", vcenter.Folder, 3)
		untaggedNode("lab-managed-04", vcenter.Folder, 4, ownedBy(clamped))
		untaggedNode("lab-master-02", vcenter.Folder, 5, ownedBy(master), func(n *corev1.Node) {
			n.Labels, n.Spec.Taints = map[string]string{controlPlaneRole: ""}, []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
		})
		vc.ResetCalls()

		Expect(cluster.InstallCRDs(ctx)).To(Succeed())
		// The old schema dropped this, and the next sync from Git brings it.
		edit(clamped, func(m *v1alpha1.ManagedNode) {
			m.Spec.Networks[0].Routes = []v1alpha1.Route{{To: "172.30.0.0/16", Via: "10.0.0.253"}}
		})
		startManager()
		group := create(newGroup(pooled, "updatePolicy: Replace", "controlPlane: {secret: pki}"))
		for mn, want := range map[*v1alpha1.ManagedNode]struct {
			name  string
			index int32
		}{healthy: {"lab-managed-01", 1}, miscoded: {"lab-managed-02", 7}, unowned: {"lab-managed-03", 3}} {
			Eventually(latest(mn)).Should(beUpToDate())
			Expect(get(mn).Status).To(And(HaveField("NodeName", want.name), HaveField("NodeIndex", want.index), HaveField("Code", int32(2)),
				HaveField("PoolAddresses", ConsistOf(HaveField("Address", fmt.Sprintf("10.0.0.%d/24", 100+want.index))))))
			Expect(get(registered(mn)).OwnerReferences).To(BeEmpty())
		}
		Expect(get(second).OwnerReferences).To(BeEmpty())
		Eventually(latest(failed)).Should(beStalled(v1alpha1.ReasonCannotAdopt))

		By("leaving what differs for approval, whatever the policy")
		Eventually(latest(clamped)).Should(And(beReady(), haveUpdate(v1alpha1.ActionReboot, "vcpus: 2 -> 1"), haveUpdate(v1alpha1.ActionReboot, "172.30.0.0/16")))
		Eventually(latest(master)).Should(And(beReady(), haveUpdate(v1alpha1.ActionRetaint, "allowDeployment: false -> true")))
		roleTaint := HaveField("Spec.Taints", ContainElement(HaveField("Key", controlPlaneRole)))
		Consistently(latest(registered(master))).Should(roleTaint)
		approve(master)
		Eventually(latest(registered(master))).ShouldNot(roleTaint)
		deleteAll(failed)
		Eventually(gone(failed)).Should(BeTrue())
		Expect(vc.ChangesMade()).To(And(HaveLen(5), HaveEach(vcenter.Reconfigure)))
		Expect(vc.VMs()).To(And(HaveLen(6), HaveEach(HaveField("PoweredOn", true))))

		By("keeping the name through a replacement, and giving a new node a free address")
		Eventually(latest(group)).Should(beReady())
		adopted := vmOf(clamped).ID
		annotate(clamped, v1alpha1.ReplaceAnnotation, get(clamped).Status.Machine.InstanceUID)
		Eventually(latest(clamped)).Should(And(haveCPUs(1), HaveField("Status.NodeName", "lab-managed-04")))
		Expect(vmOf(clamped).ID).NotTo(Equal(adopted))
		Expect(vmOf(clamped).Name).To(Equal("lab-managed-04"))
		Expect(readyNode("new").Status.Addresses).To(ConsistOf("10.0.0.102"))
	})

	It("adopts, to destroy it, the machine of an object that is deleted first, and spares its other disks", func() {
		mn := legacy("a", 2, "lab-managed-01")
		vm, node := untaggedNode("lab-managed-01", vcenter.Folder, 1, ownedBy(mn))
		volume := must(vc.AttachDisk(ctx, vm, "volumes"))
		startOperator()
		Eventually(latest(mn)).Should(HaveField("Finalizers", HaveLen(1)))
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonGroupNotFound))
		create(newGroup())
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
		Expect(gone(node)()).To(BeTrue())
		Expect(vc.FileExists(volume)).To(BeTrue())
	})

	It("by providerID needs the group's permission, a Node, the placement and no other ownership tag, and retains by default", func() {
		group := create(newGroup())
		startOperator()
		claim := func(name, providerID string) *v1alpha1.ManagedNode {
			return create(newNode(name, "providerID: "+providerID, fmt.Sprint("diskSizeInMb: ", vcenter.TemplateDiskMiB)))
		}
		ours := readyNode("ours")
		_, inside := untaggedNode("lab-autoscaled-01", vcenter.Folder, 2)
		_, outside := untaggedNode("outside", "", 3)
		_, server := untaggedNode("server", vcenter.Folder, 4, func(n *corev1.Node) { n.Labels = map[string]string{controlPlaneRole: ""} })
		_, nodeless := untaggedNode("database", vcenter.Folder, 5)
		remove(nodeless)
		vc.ResetCalls()

		mn := claim("a", inside.Spec.ProviderID)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonCannotAdopt, "allowAdoption"))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.AllowAdoption = true })
		Eventually(latest(mn)).Should(And(beUpToDate(), HaveField("Status.NodeName", inside.Name)))
		for refused, why := range map[*v1alpha1.ManagedNode]string{
			claim("b", outside.Spec.ProviderID): "outside the group", claim("c", nodeless.Spec.ProviderID): "no Node",
			claim("d", ours.Status.ProviderID): "belongs to", claim("e", server.Spec.ProviderID): "spec.controlPlane",
		} {
			Eventually(latest(refused)).Should(beStalled(v1alpha1.ReasonCannotAdopt, why))
		}
		changed := get(mn)
		changed.Spec.ProviderID = outside.Spec.ProviderID
		Expect(k8s.Update(ctx, changed)).To(MatchError(ContainSubstring("providerID is immutable")))
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.ChangesMade()).To(HaveExactElements(vcenter.Reconfigure))
		Expect(get(inside).Spec.Unschedulable).To(BeFalse())
	})
})

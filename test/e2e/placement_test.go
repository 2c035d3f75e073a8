package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("A clone", func() {
	BeforeEach(func() { startOperator() })

	It("of a template with snapshots is consolidated, grows to 500 GiB, and has disk UUIDs", func() {
		create(newGroup())
		mn := readyNode("a", "diskSizeInMb: 512000")
		Expect(vmOf(mn).DiskMiB).To(BeEquivalentTo(512000))
		Expect(mn.Status.Size.DiskSizeInMb).To(BeEquivalentTo(512000))
		Expect(vc.Clones()[0].Spec).To(And(
			HaveField("Location.DiskMoveType", "moveAllDiskBackingsAndConsolidate"), HaveField("Snapshot", BeNil()),
			HaveField("PowerOn", false), HaveField("Config.Flags.DiskUuidEnabled", HaveValue(BeTrue()))))
	})

	It("keeps a template disk that is bigger than asked, and status has the real size", func() {
		create(newGroup())
		Expect(readyNode("a", "diskSizeInMb: 4096").Status.Size.DiskSizeInMb).To(BeEquivalentTo(vcenter.TemplateDiskMiB))
	})

	It("that is linked starts from the snapshot, and is refused beforehand if it would have to grow", func() {
		create(newGroup("provider: {vsphere: {linkedClone: true}}"))
		mn := create(newNode("a", "diskSizeInMb: 512000"))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb", "8192"))
		Expect(vc.ChangesMade()).To(BeEmpty())
		edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec.DiskSizeInMb = vcenter.TemplateDiskMiB })
		settle(mn)
		Expect(vc.Clones()[0].Spec).To(And(HaveField("Location.DiskMoveType", "createNewChildDiskBacking"), HaveField("Snapshot", Not(BeNil()))))
	})

	It("cannot be linked to a template without a snapshot", func() {
		must(vc.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: "bare"}))
		group := create(newGroup("provider: {vsphere: {linkedClone: true, template: bare}}"))
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidTemplate, "no snapshot"))
	})

	DescribeTable("goes to a member of a datastore cluster that is not in maintenance, and status says which", func(down, up string) {
		vc.SetMaintenance(down)
		create(newGroup("provider: {vsphere: {datastore: " + vcenter.DatastoreCluster + "}}"))
		mn := readyNode("a")
		Expect(vmOf(mn).Home.Datastore).To(Equal(up))
		Expect(mn.Status.Location).To(Equal("datastore " + up))
	}, Entry("the second", vcenter.MemberA, vcenter.MemberB), Entry("the first", vcenter.MemberB, vcenter.MemberA))

	It("goes to its zone's pool and datastore, and its Node says which zone", func() {
		create(newGroup("provider: {vsphere: {zones: [{name: b, resourcePool: " + vcenter.OtherCluster + ", datastore: " + vcenter.OtherDatastore + "}]}}"))
		zoned, plain := readyNode("zoned", "zone: b"), readyNode("plain")
		Expect(vmOf(zoned)).To(And(HaveField("Cluster", vcenter.OtherCluster), HaveField("Home.Datastore", vcenter.OtherDatastore)))
		Expect(vmOf(plain)).To(And(HaveField("Cluster", "DC0_C0"), HaveField("Home.Datastore", vcenter.Datastore)))
		Expect(get(nodeOf(zoned)).Labels).To(HaveKeyWithValue(corev1.LabelTopologyZone, "b"))
		Expect(get(nodeOf(plain)).Labels).NotTo(HaveKey(corev1.LabelTopologyZone))
	})

	It("is attached to a network that is given by its inventory path", func() {
		create(newGroup())
		Expect(vmOf(readyNode("a", "networks: [{network: /DC0/network/VM Private}]")).NICs).To(ContainElement(HaveField("Network", vcenter.DistributedNetwork)))
	})

	It("is tagged", func() {
		tags := createTag()
		create(newGroup(taggedGroup))
		Expect(tags.GetAttachedTags(ctx, vmOf(readyNode("a")))).To(ConsistOf(HaveField("Name", "platform")))
	})

	It("is customized, if the specification fits its interfaces", func() {
		create(newGroup("provider: {vsphere: {customizationSpec: vcsim-linux}}"))
		Expect(vmOf(readyNode("a")).NICs).To(HaveEach(HaveField("Connected", true)))
		Expect(vc.Clones()[0].Spec.Customization.Identity).To(BeAssignableToTypeOf(&types.CustomizationLinuxPrep{}))
		two := create(newNode("two", "networks: [{network: VM Private}]"))
		Eventually(latest(two)).Should(beStalled(v1alpha1.ReasonInvalidTemplate, "this node has 2"))
		Expect(vc.Clones()).To(HaveLen(1))
	})

	It("comes from the template that has the name now", func() {
		create(newGroup())
		readyNode("a")
		Expect(vcenter.Await(must(must(vc.Finder(ctx)).VirtualMachine(ctx, vcenter.Template)).Rename(ctx, "retired"))).To(Succeed())
		successor := must(vc.CreateVM(ctx, "", types.VirtualMachineConfigSpec{Name: vcenter.Template}))
		readyNode("b")
		Expect(vc.Clones()[1].This).To(Equal(successor.Reference()))
	})
})

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const twoDisks = "disks: [{name: data, size: 20Gi, filesystem: ext4, mountPath: /data}, {name: scratch, size: 10Gi, deletionPolicy: Delete}]"

// plugin returns all that the kubectl plugin prints, and an error if it fails. The operator's time passes meanwhile.
func plugin(stdin string, args ...string) (string, error) {
	var out bytes.Buffer
	code := make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, append(args, "--kubeconfig", cluster.Kubeconfig), strings.NewReader(stdin), &out, &out)
	}()
	Eventually(overTime(200*time.Millisecond, func() int { return len(code) })).Should(Equal(1))
	if <-code != 0 {
		return "", fmt.Errorf("the plugin failed: %s", &out)
	}
	return out.String(), nil
}

// becomes lets time pass until mn matches, since no cloud announces a change to a disk.
func becomes(mn *v1alpha1.ManagedNode, matchers ...types.GomegaMatcher) *v1alpha1.ManagedNode {
	GinkgoHelper()
	Eventually(overTime(500*time.Millisecond, current(mn))).Should(And(append(matchers, WithTransform(func(m *v1alpha1.ManagedNode) bool {
		return m.Status.ObservedGeneration == m.Generation
	}, BeTrue()))...))
	return get(mn)
}

func retains(group *v1alpha1.NodeGroup, names ...string) {
	GinkgoHelper()
	Eventually(overTime(200*time.Millisecond, func() (found []string) {
		for _, d := range get(group).Status.RetainedDisks {
			found = append(found, d.Node+"/"+d.Name)
		}
		return found
	})).Should(HaveExactElements(names))
}

var _ = DescribeTableSubtree("A data disk on", func(start func() (sandbox.Cloud, *v1alpha1.NodeGroup)) {
	var (
		cloud sandbox.Cloud
		group *v1alpha1.NodeGroup
	)
	BeforeEach(func() {
		cloud, group = start()
		group.Spec.UpdatePolicy, group.Spec.Rollout.MinReady = v1alpha1.UpdatePolicyReplace, &duration(0).Duration
		create(group)
	})
	disk := func(id string) (found iaas.DataDisk) {
		GinkgoHelper()
		Expect(cloud.DataDisks()).To(ContainElement(HaveField("ID", id), &found))
		return found
	}
	onTheMachine := func(id string) {
		GinkgoHelper()
		Expect(cloud.Machines()).To(HaveLen(1))
		Expect(disk(id).AttachedTo).To(ConsistOf(cloud.Machines()[0].ID))
	}

	It("outlives a replacement, a deletion and a restore, is visible meanwhile, and is deleted on request", func() {
		op := startOperator()
		mn := becomes(create(newNode("a", twoDisks)), beUpToDate())
		data, scratch := mn.Status.Disk("data").ID, mn.Status.Disk("scratch").ID
		onTheMachine(data)

		By("a replacement")
		const readdressed = "networks: [{network: VM Network, address: 10.0.0.80/24}]"
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Networks = newNode("", readdressed).Spec.Networks })
		becomes(mn, beUpToDate(), HaveField("Status.ProviderID", Not(Equal(mn.Status.ProviderID))))
		onTheMachine(data)
		onTheMachine(scratch)
		Expect(plugin("", "disks")).To(MatchRegexp(`lab +a +data +20 GiB +Attached`))
		Expect(plugin("", "disks", "delete", "a/data", "--yes")).Error().To(MatchError(ContainSubstring("uses the disk")))

		By("a restore without status, of a manifest that has lost a disk")
		op.stop()
		remove(get(mn))
		mn = create(newNode("a", readdressed, "updatePolicy: Manual", "disks: [{name: data, size: 20Gi, filesystem: ext4, mountPath: /data}]"))
		startOperator()
		becomes(mn, beReady(), haveUpdate(v1alpha1.ActionReboot, "disks[scratch]: 10Gi -> retained"))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Disks = newNode("", twoDisks).Spec.Disks })
		becomes(mn, beUpToDate())

		By("a deletion")
		destroy(mn)
		Expect(cloud.DataDisks()).To(ConsistOf(And(HaveField("ID", data), HaveField("AttachedTo", BeEmpty()))))
		retains(group, "a/data")
		Eventually(func() error {
			return testutil.GatherAndCompare(metrics.Registry, strings.NewReader(`
# HELP managednode_retained_disks Data disks that no ManagedNode uses.
# TYPE managednode_retained_disks gauge
managednode_retained_disks{nodegroup="lab"} 1
`), "managednode_retained_disks")
		}).Should(Succeed())

		By("the same manifest, with a bigger size")
		mn = becomes(create(newNode("a", "disks: [{name: data, size: 30Gi}]")), beUpToDate())
		onTheMachine(data)
		Expect(cloud.DataDisks()).To(ConsistOf(HaveField("SizeInMb", int64(30<<10))))
		retains(group)

		By("a request to delete it")
		destroy(mn)
		retains(group, "a/data")
		Expect(plugin("n\n", "disks", "delete", "a/data")).Error().To(MatchError(ContainSubstring("not deleted")))
		Expect(cloud.DataDisks()).To(HaveLen(1))
		Expect(plugin("y\n", "disks", "delete", "a/data")).To(HaveSuffix("Deleted.\n"))
		Expect(cloud.Leftovers()).To(BeEmpty())
	})

	It("is added to a running node, grows, and is retained when it is removed", func() {
		startOperator()
		mn := becomes(create(newNode("a")), beUpToDate())
		boot := get(registered(mn)).Status.NodeInfo.BootID
		for _, size := range []string{"20Gi", "30Gi"} {
			edit(mn, func(m *v1alpha1.ManagedNode) {
				m.Spec.Disks = []v1alpha1.Disk{{Name: "osd", Size: new(resource.MustParse(size))}}
			})
			becomes(mn, beUpToDate())
		}
		id := get(mn).Status.Disk("osd").ID
		onTheMachine(id)
		Expect(disk(id).SizeInMb).To(BeEquivalentTo(30 << 10))
		Expect(get(registered(mn)).Status.NodeInfo.BootID).To(Equal(boot))

		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Disks = nil })
		becomes(mn, beUpToDate(), HaveField("Status.ProviderID", mn.Status.ProviderID))
		retains(group, "a/osd")
		must(plugin("", "disks", "delete", id, "--yes"))
		destroy(mn)
	})
},
	Entry("vSphere", func() (sandbox.Cloud, *v1alpha1.NodeGroup) { return sandbox.VCenter{Server: vc}, newGroup() }),
	Entry("Bizfly", func() (sandbox.Cloud, *v1alpha1.NodeGroup) { h := onBizfly(); return h.cloud, h.group }),
	Entry("OpenStack", func() (sandbox.Cloud, *v1alpha1.NodeGroup) { h := onOpenStack(); return h.cloud, h.group }),
	Entry("AWS", func() (sandbox.Cloud, *v1alpha1.NodeGroup) { h := onEKS(); return h.cloud, h.group }),
	Entry("BKE", func() (sandbox.Cloud, *v1alpha1.NodeGroup) { h := onBKE(); return h.cloud, h.group }),
)

var _ = Describe("A data disk", func() {
	const oneDisk = "disks: [{name: data, size: 20Gi}]"
	BeforeEach(func() { startOperator() })

	It("stays in its group, and counts toward that group's limit", func() {
		lab, other := create(newGroup("limits: {total: {diskSizeInMb: 35000}}")), newGroup()
		other.Name = "other"
		create(other)
		mn := becomes(create(newNode("a", oneDisk)), beUpToDate())
		retained := mn.Status.Disk("data").ID
		destroy(mn)
		retains(lab, "a/data")

		mn = becomes(create(newNode("a", oneDisk, "nodegroup: other")), beUpToDate())
		Expect(mn.Status.Disk("data").ID).NotTo(Equal(retained))
		edit(other, func(g *v1alpha1.NodeGroup) {
			g.Annotations = map[string]string{v1alpha1.DeleteDiskAnnotation: retained}
		})
		Eventually(overTime(time.Second, current(other))).Should(HaveField("Annotations", BeEmpty()))

		b := becomes(create(newNode("b", oneDisk)), beStalled(v1alpha1.ReasonLimitReached, "retained disk"))
		Expect(vc.DataDisks()).To(HaveLen(2))
		must(plugin("", "disks", "delete", retained, "--yes"))
		becomes(b, beReady())
	})

	It("goes to the machine that repair creates, and a volume of CSI does not", func() {
		create(newGroup("repair: {after: 1m}"))
		mn := becomes(create(newNode("a", oneDisk)), beUpToDate())
		vm, serials := vmOf(mn), guestOf(mn).Disks
		Expect(serials).To(HaveKey("data"))
		volume := must(vc.AttachDisk(ctx, vm, "csi"))
		release := fleet.Hold(guest.BeforeBoot)
		fleet.Halt(guestID(vm))
		Eventually(overTime(5*time.Second, calls(vcenter.Clone))).Should(Equal(2))
		release()
		becomes(mn, beUpToDate())
		Expect(guestOf(mn).Disks).To(Equal(serials))
		Expect(vc.DataDisks()).To(ConsistOf(HaveField("AttachedTo", ConsistOf(vmOf(mn).UUID))))
		Expect(vc.FileExists(volume)).To(BeTrue())
	})

	It("on Bizfly is made once despite a lost reply and a failure, and keeps its node in its zone", func() {
		h := onBizfly("updatePolicy: Replace")
		create(h.group)
		h.cloud.SetQuirks(bizfly.Quirks{VolumeStatusLags: true})
		h.cloud.LoseVolumeReply()
		h.cloud.FailNextVolume()
		mn := becomes(create(newNode("a", "disks: [{name: data, size: 20Gi, deletionPolicy: Delete}]", "zone: HN2")), beUpToDate())
		Expect(h.cloud.DataDisks()).To(HaveLen(1))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Zone = "HN1" })
		becomes(mn, beReady(), beStalled(v1alpha1.ReasonInvalidDisk, "spec.zone", "HN2"))
		Expect(h.cloud.Count(iaas.Delete)).To(BeZero())
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Zone = ""; rebuild(m) })
		becomes(mn, beUpToDate(), HaveField("Status.ProviderID", Not(Equal(mn.Status.ProviderID))), HaveField("Status.Zone", "HN2"))
		destroy(mn)
	})

	It("on CCE goes with its machine, and is refused unless the manifest says so", func() {
		const disk = "disks: [{name: data, size: 100Gi, filesystem: ext4, mountPath: /data%s}]"
		create(onCCE().group)
		refused := becomes(create(newNode("a", fmt.Sprintf(disk, ""))), beStalled(v1alpha1.ReasonUnsupported, "spec.disks[0].deletionPolicy"))
		mn := becomes(create(newNode("b", fmt.Sprintf(disk, ", deletionPolicy: Delete"))), beUpToDate())
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Disks[0].Size = new(resource.MustParse("200Gi")) })
		becomes(mn, haveUpdate(v1alpha1.ActionReplace, "disks[data]"), HaveField("Status.Update.DestroysDisks", HaveLen(3)))
		destroy(refused, mn)
	})
})

package e2e

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// newSet returns a set in the group lab, with YAML laid over its template's spec.
func newSet(name string, replicas int32, spec ...string) *v1alpha1.ManagedNodeSet {
	return &v1alpha1.ManagedNodeSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ManagedNodeSetSpec{Replicas: &replicas, Template: v1alpha1.ManagedNodeTemplate{Spec: newNode("", spec...).Spec}},
	}
}

func awaitSet(set *v1alpha1.ManagedNodeSet, replicas int) {
	GinkgoHelper()
	Eventually(overTime(500*time.Millisecond, current(set))).Should(And(beReady(), HaveField("Status.Replicas", BeEquivalentTo(replicas)),
		WithTransform(func(s *v1alpha1.ManagedNodeSet) bool { return s.Status.ObservedGeneration == s.Generation }, BeTrue())))
}

func scale(set *v1alpha1.ManagedNodeSet, replicas int32) {
	edit(set, func(s *v1alpha1.ManagedNodeSet) { s.Spec.Replicas = &replicas })
}

var _ = Describe("A ManagedNodeSet", func() {
	var (
		op    *operator
		group *v1alpha1.NodeGroup
	)
	first, second := newNode("w-0"), newNode("w-1")
	BeforeEach(func() { group, op = create(newGroup("rollout: {minReady: 0s}")), startOperator() })
	readySet := func(spec ...string) *v1alpha1.ManagedNodeSet {
		set := create(newSet("w", 2, spec...))
		awaitSet(set, 2)
		settle(first, second)
		vc.ResetCalls()
		return set
	}
	expectUntouched := func() {
		GinkgoHelper()
		Consistently(vc.ChangesMade).Should(BeEmpty())
		Expect(vc.VMs()).To(HaveLen(2))
	}

	It("gets its retained disks back, and passes a template edit on as an update that needs approval", func() {
		set := readySet("disks: [{name: data, size: 1Gi}]")
		disk := get(second).Status.Disks[0].ID
		scale(set, 1)
		awaitSet(set, 1)
		retains(group, "w-1/data")
		scale(set, 2)
		awaitSet(set, 2)
		Expect(get(second).Status.Disks).To(HaveExactElements(HaveField("ID", disk)))

		edit(set, func(s *v1alpha1.ManagedNodeSet) { s.Spec.Template.Spec.VCPUs = 4 })
		becomes(second, haveUpdate(v1alpha1.ActionReboot, "vcpus: 2 -> 4"))
		becomes(first, beOutOfDate(v1alpha1.ReasonDiffersFromSpec))
		approve(second)
		becomes(second, haveCPUs(4))
		awaitSet(set, 2)
		Expect(get(set).Status.UpToDateReplicas).To(BeEquivalentTo(1))

		By("writing nothing at rest")
		Eventually(latest(group)).Should(HaveField("Status", And(HaveField("ReadyNodes", BeEquivalentTo(2)), HaveField("Rollout.State", v1alpha1.RolloutWaitingForApproval))))
		pass(time.Minute, 10*time.Second)
		Consistently(op.writes.Load).Should(Equal(op.writes.Load()))
	})

	It("comes up as its guide has it", func() {
		followGuide("sets")
		awaitSet(newSet("worker", 3), 3)
		Expect(get(nodeOf(newNode("worker-2"))).Labels).To(HaveKeyWithValue("tier", "web"))
	})

	It("stops at a protected member, also when it is deleted", func() {
		set := readySet()
		edit(second, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = true })
		scale(set, 0)
		Eventually(latest(set)).Should(beStalled(v1alpha1.ReasonDeletionProtected, "w-1"))
		deleteAll(set)
		expectUntouched()
		Expect([]*v1alpha1.ManagedNode{get(first), get(second)}).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		edit(second, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = false })
		Eventually(overTime(time.Second, gone(set))).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("leaves alone a ManagedNode that it did not create", func() {
		foreign := get(readyNode("w-1", "vcpus: 3"))
		set := create(newSet("w", 2))
		Eventually(latest(set)).Should(beStalled(v1alpha1.ReasonNameConflict, "w-1"))
		deleteAll(set)
		Eventually(overTime(time.Second, gone(set))).Should(BeTrue())
		Expect(get(foreign)).To(And(HaveField("Generation", foreign.Generation), HaveField("OwnerReferences", BeEmpty()), HaveField("Labels", BeEmpty())))
		Expect(vc.VMs()).To(HaveLen(1))
	})

	It("keeps its members with --cascade=orphan, and takes them back", func() {
		set := readySet()
		Expect(k8s.Delete(ctx, set, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		Eventually(latest(set)).Should(HaveField("Finalizers", HaveExactElements(metav1.FinalizerOrphanDependents)))
		Expect(get(first).OwnerReferences).To(BeEmpty())
		remove(get(set)) // As the garbage collector would.
		awaitSet(create(newSet("w", 2)), 2)
		Expect(get(first).OwnerReferences).To(HaveLen(1))
		expectUntouched()
	})

	It("costs no machine when its CRD is deleted", func() {
		install := func() {
			Expect(cluster.InstallCRDs(ctx)).To(Succeed())
			Eventually(k8s.List).WithArguments(ctx, &v1alpha1.ManagedNodeSetList{}).Should(Succeed())
		}
		DeferCleanup(install)
		readySet()
		deleteAll(crdOf("managednodesets"))
		Eventually(gone(crdOf("managednodesets"))).Should(BeTrue())
		Expect(get(second)).To(And(HaveField("OwnerReferences", BeEmpty()), HaveField("DeletionTimestamp", BeNil())))
		expectUntouched()
	})

	It("costs no machine when its finalizer is stripped, and the garbage collector deletes the members", func() {
		set := readySet()
		op.stop()
		remove(get(set))
		deleteAll(first, second) // The sandbox has no garbage collector.
		startOperator()
		Eventually(gone(first)).Should(BeTrue())
		Eventually(gone(second)).Should(BeTrue())
		awaitSet(create(newSet("w", 2)), 2)
		expectUntouched()
	})

	It("is renamed with its machines", func() {
		old, renamed := readySet("deletionProtection: true"), newSet("v", 2, "deletionProtection: true")
		renamed.Spec.MovedFrom = "w"
		deleteAll(old)
		awaitSet(create(renamed), 2)
		Eventually(gone(old)).Should(BeTrue())
		expectUntouched()
	})

	It("lets a ManagedNode take a member's machine out of it, also if the scale-down comes first", func() {
		set := newSet("w", 2)
		set.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "nodes"}
		awaitSet(create(set), 2)
		id := get(second).Status.ProviderID
		scale(set, 1)
		Eventually(latest(second)).Should(waitFor(v1alpha1.ReasonWaitingForMove))
		becomes(create(newNode("kept", "movedFrom: w-1")), beReady(), HaveField("Status.ProviderID", id))
	})

	It("is deleted although its template cannot be applied, which fails rollout status", func() {
		set := readySet()
		edit(set, func(s *v1alpha1.ManagedNodeSet) {
			Expect(yaml.Unmarshal([]byte("labels: {a: b c}"), &s.Spec.Template.Metadata)).To(Succeed())
		})
		Expect(expectPlugin(1, "", "rollout", "status", "lab", "--timeout=10s")).To(ContainSubstring("Stalled: ManagedNodeSet w: spec.template"))
		deleteAll(set)
		Eventually(overTime(time.Second, gone(set))).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("goes on with a halted rollout once the value is corrected", func() {
		readySet("updatePolicy: InPlace")
		fleet.OnTask(func(node string, _ cloudinit.Task) error {
			if node == second.Name && get(group).Spec.DNS.Nameservers[0] == "10.0.0.54" {
				return errors.New("no route to the API server")
			}
			return nil
		})
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.DNS.Nameservers = []v1alpha1.IP{"10.0.0.54"} })
		Eventually(overTime(time.Second, current(second))).Should(And(beStalled(v1alpha1.ReasonUpdateFailed), HaveField("Status.Phase", v1alpha1.PhaseReady)))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.DNS.Nameservers = []v1alpha1.IP{"10.0.0.55"} })
		Eventually(overTime(time.Second, current(second))).Should(beUpToDate())
		Eventually(overTime(time.Second, current(first))).Should(beUpToDate())
	})

	It("keeps an approval beside one in its template, and fails rollout status for a member that cannot be replaced", func() {
		set := newSet("w", 2)
		Expect(yaml.Unmarshal([]byte("annotations: {"+v1alpha1.ApproveUpdateAnnotation+": old}"), &set.Spec.Template.Metadata)).To(Succeed())
		create(set)
		Expect(expectPlugin(0, "", "rollout", "status", "lab", "--timeout=20s")).To(ContainSubstring("2 of 2 nodes are up to date. Complete"))
		edit(second, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = true })
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Domain = "example.com" })
		becomes(first, beOutOfDate(v1alpha1.ReasonDiffersFromSpec))
		approve(first)
		id := get(first).Annotations[v1alpha1.ApproveUpdateAnnotation]
		becomes(first, haveEnded(1), beUpToDate(), HaveField("Annotations", HaveKeyWithValue(v1alpha1.ApproveUpdateAnnotation, And(Equal(id), Not(Equal("old"))))))
		Expect(expectPlugin(1, "", "rollout", "status", "lab", "--timeout=10s")).To(ContainSubstring("update --accept"))
		edit(second, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionProtection = false })
	})

	It("says why a member is refused, and refuses what belongs to one node", func() {
		set := newSet("w", 1)
		Expect(yaml.Unmarshal([]byte("labels: {a: b c}"), &set.Spec.Template.Metadata)).To(Succeed())
		Eventually(latest(create(set))).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.template", "metadata.labels"))
		for _, spec := range []string{"nodeName: a", "movedFrom: a", "networks: [{network: net, address: 10.0.0.5/24}]"} {
			Expect(k8s.Create(ctx, newSet("x", 1, spec))).To(MatchError(ContainSubstring("to one node")))
		}
	})
})

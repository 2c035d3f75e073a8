package nodeset

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

func newSet(g Gomega, spec string) *v1alpha1.ManagedNodeSet {
	set := &v1alpha1.ManagedNodeSet{ObjectMeta: metav1.ObjectMeta{Name: "w", UID: "uid"}}
	g.Expect(yaml.UnmarshalStrict([]byte(spec), &set.Spec)).To(Succeed())
	return set
}

func TestOwns(t *testing.T) {
	type node = *v1alpha1.ManagedNode
	restored := func(mn node) { mn.OwnerReferences = nil }
	for name, c := range map[string]struct {
		edit func(node)
		owns bool
	}{
		"a member":                    {func(node) {}, true},
		"restored without references": {restored, true},
		"or with an old one":          {func(mn node) { mn.OwnerReferences[0].UID = "old" }, true},
		"one with only the name":      {func(mn node) { mn.ObjectMeta = metav1.ObjectMeta{Name: mn.Name} }, false},
		"or only the label":           {func(mn node) { restored(mn); mn.Annotations = nil }, false},
		"a copy that was applied":     {func(mn node) { restored(mn); mn.Annotations[corev1.LastAppliedConfigAnnotation] = "{}" }, false},
		"another controller's":        {func(mn node) { mn.OwnerReferences[0].Kind = "NodeClaim" }, false},
		"a copy under another name":   {func(mn node) { mn.Name = "w-01" }, false},
		"a member of the set w-1":     {func(mn node) { mn.Name = "w-1-0" }, false},
	} {
		g := NewWithT(t)
		set := newSet(g, "{}")
		mn := Member(set, 1)
		c.edit(mn)
		g.Expect(Owns(set, mn)).To(Equal(c.owns), name)
	}
}

func TestUpdatedKeepsWhatOthersHaveSet(t *testing.T) {
	g := NewWithT(t)
	first := newSet(g, "{movedFrom: old, template: {metadata: {labels: {a: b}, annotations: {c: d}}, spec: {vcpus: 2, zone: z, disks: [{name: d, size: 1.2Gi}]}}}")
	mn := Member(first, 3)
	g.Expect(mn.Spec.Disks[0].Size.String()).To(Equal("1229Mi"))
	same, err := Updated(first, mn)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(equality.Semantic.DeepEqual(same, mn)).To(BeTrue())

	mn.Spec.DeletionProtection, mn.Spec.VCPUs, mn.Annotations["approve"], mn.Labels["own"] = true, 64, "id", "label"
	second := newSet(g, "{movedFrom: old, template: {spec: {vcpus: 2, memorySizeInMb: 4096}}}")
	updated, err := Updated(second, mn)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(updated.Spec).To(Equal(v1alpha1.ManagedNodeSpec{MovedFrom: "old-3", Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096}, DeletionProtection: true}))
	g.Expect(updated.Labels).To(Equal(map[string]string{"own": "label", v1alpha1.SetLabel: "w"}))
	g.Expect(updated.Annotations).To(And(HaveKey("approve"), Not(HaveKey("c"))))
	g.Expect(Updated(second, updated)).To(Equal(updated))
}

func TestNextToRemove(t *testing.T) {
	type nodes = []v1alpha1.ManagedNode
	now := new(metav1.Now())
	for name, c := range map[string]struct {
		edit          func(nodes)
		budget        int32
		next, waitsBy string
	}{
		"the highest, by number":         {edit: func(nodes) {}, next: "w-10"},
		"one at a time":                  {edit: func(n nodes) { n[10].DeletionTimestamp = now }, waitsBy: "w-9 is the next"},
		"or as the budget allows":        {edit: func(n nodes) { n[10].DeletionTimestamp = now }, budget: 2, next: "w-9"},
		"a node that stays is down":      {edit: func(n nodes) { n[0].Status.Phase = v1alpha1.PhaseNotReady }, waitsBy: "maxUnavailable of 1: w-0"},
		"or being updated":               {edit: func(n nodes) { n[0].Status.Operation = &v1alpha1.Operation{} }, waitsBy: "maxUnavailable"},
		"one that goes is down":          {edit: func(n nodes) { n[8].Status.Phase = v1alpha1.PhaseNotReady }, next: "w-8"},
		"protection stops the lower too": {edit: func(n nodes) { n[10].Spec.DeletionProtection, n[8].Status.Phase = true, v1alpha1.PhaseNotReady }, waitsBy: "w-10 has deletionProtection"},
		"but not the higher":             {edit: func(n nodes) { n[9].Spec.DeletionProtection = true }, next: "w-10"},
		"nor a rename":                   {edit: func(n nodes) { n[10].Spec.DeletionProtection, n[10].Status.MovesTo = true, "x" }, next: "w-10"},
		"a paused one":                   {edit: func(n nodes) { n[10].Annotations[v1alpha1.PausedAnnotation] = "true" }, waitsBy: "w-10 is paused"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			set, all := newSet(g, "replicas: 8"), make(nodes, 11)
			for i := range all {
				all[i] = *Member(set, i)
				all[i].Status = v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseReady, Machine: &v1alpha1.MachineRecord{}}
			}
			c.edit(all)
			var peers []rollout.Member
			for i := range all {
				peers = append(peers, rollout.MemberOf(&all[i]))
			}
			next, waits := Sort(set, all).NextToRemove(&v1alpha1.NodeGroup{Spec: v1alpha1.NodeGroupSpec{MaxUnavailable: c.budget}}, peers)
			if c.next != "" {
				g.Expect(next).To(HaveField("Name", c.next))
			} else {
				g.Expect(next).To(BeNil())
				g.Expect(waits).To(MatchError(ContainSubstring(c.waitsBy)))
			}
		})
	}
}

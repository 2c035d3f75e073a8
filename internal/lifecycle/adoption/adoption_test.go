package adoption

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

func legacy(name string, code int32, nodeName string) v1alpha1.ManagedNode {
	return v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}, Status: v1alpha1.ManagedNodeStatus{Code: code, NodeName: nodeName}}
}

func node(name, owner string, edits ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: "x://" + name}}
	n.Name, n.Annotations = name, map[string]string{spec.ManagedAnnotation: "true", spec.GroupAnnotation: "lab"}
	if owner != "" {
		n.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode", Name: owner}}
	}
	for _, edit := range edits {
		edit(n)
	}
	return n
}

func TestSigns(t *testing.T) {
	for name, c := range map[string]struct {
		status v1alpha1.ManagedNodeStatus
		owns   bool
		want   *v1alpha1.Predecessor
	}{
		"a new object":             {},
		"an ownerReference":        {owns: true, want: &v1alpha1.Predecessor{}},
		"the predecessor's status": {status: v1alpha1.ManagedNodeStatus{Code: codeCreated, NodeName: "n"}, want: &v1alpha1.Predecessor{NodeName: "n", Code: codeCreated}},
		"our own status":           {status: v1alpha1.ManagedNodeStatus{Code: codeBuilding, Phase: v1alpha1.PhaseProvisioning}},
		"what was seen before":     {status: v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseFailed, Predecessor: &v1alpha1.Predecessor{NodeName: "n"}}, want: &v1alpha1.Predecessor{NodeName: "n"}},
		"once it has a machine":    {status: v1alpha1.ManagedNodeStatus{Machine: &v1alpha1.MachineRecord{}}, owns: true},
	} {
		NewWithT(t).Expect(PredecessorOf(&v1alpha1.ManagedNode{Status: c.status}, c.owns)).To(Equal(c.want), name)
	}
}

func TestSource(t *testing.T) {
	byID, created := legacy("a", 0, ""), legacy("a", codeCreated, "n")
	byID.Spec.ProviderID = "x://n"
	type all = []*corev1.Node
	for name, c := range map[string]struct {
		mn         v1alpha1.ManagedNode
		notAllowed bool
		others     []v1alpha1.ManagedNode
		nodes      all
		// Exactly one of these is set.
		want, refusal string
	}{
		"by provider ID":         {mn: byID, nodes: all{node("m", ""), node("n", "")}, want: "n"},
		"not allowed":            {mn: byID, notAllowed: true, nodes: all{node("n", "")}, refusal: "allowAdoption"},
		"no such Node":           {mn: byID, nodes: all{node("m", "")}, refusal: "no Node"},
		"another node's":         {mn: byID, nodes: all{node("n", "", func(n *corev1.Node) { n.Annotations[v1alpha1.OwnerAnnotation] = "c/b" })}, refusal: "belongs to c/b"},
		"another role":           {mn: byID, nodes: all{node("n", "", func(n *corev1.Node) { n.Labels = map[string]string{nodes.ControlPlaneRole: ""} })}, refusal: "spec.controlPlane"},
		"an owner beats a name":  {mn: created, nodes: all{node("n", ""), node("m", "a")}, want: "m"},
		"the named one of two":   {mn: created, nodes: all{node("n", "a"), node("m", "a")}, want: "n"},
		"two, and neither named": {mn: created, nodes: all{node("l", "a"), node("m", "a")}, refusal: "l, m"},
		"a name alone":           {mn: created, others: []v1alpha1.ManagedNode{created, legacy("b", codeFailed, "n")}, nodes: all{node("n", "")}, want: "n"},
		"a name with an owner":   {mn: created, nodes: all{node("n", "b")}, refusal: "belongs to ManagedNode b"},
		"a name that two claim":  {mn: created, others: []v1alpha1.ManagedNode{legacy("b", codeCreated, "n")}, nodes: all{node("n", "")}, refusal: "no Node proves"},
		"the name of a failure":  {mn: legacy("a", codeFailed, "n"), nodes: all{node("n", "")}, refusal: "no Node proves"},
	} {
		c.mn.Status.Predecessor = PredecessorOf(&c.mn, false)
		found, refusal := Source(&c.mn, !c.notAllowed, c.others, c.nodes)
		g := NewWithT(t)
		if c.want != "" {
			g.Expect(found).To(HaveField("Name", c.want), name)
		} else {
			g.Expect(refusal).To(And(HaveField("Reason", v1alpha1.ReasonCannotAdopt), MatchError(ContainSubstring(c.refusal))), name)
			g.Expect(found).To(BeNil(), name)
		}
	}
}

package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestThePredecessorsMachineIsAdoptedByIDAndName(t *testing.T) {
	owner := metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode", Name: "a"}
	f := newFixture(t, pending("a"), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "old", OwnerReferences: []metav1.OwnerReference{owner}}, Spec: corev1.NodeSpec{ProviderID: "x://old"},
	})
	f.Expect(f.do(lifecycle.AdoptMachine)).To(Succeed())
	f.Expect(f.cloud.calls).To(HaveExactElements("adopt x://old old"))

	f.Expect(f.do(lifecycle.BindMachine)).To(Succeed())
	f.Expect(f.nodes()).To(ConsistOf(HaveField("OwnerReferences", BeEmpty())))
	f.Expect(f.stored().Status.NodeIndex).To(BeEquivalentTo(1))
}

package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/internal/lifecycle"
)

func TestAReleaseLeavesTheNodeAsItWas(t *testing.T) {
	f := newFixture(t, running("a", ""))
	f.Expect(f.do(lifecycle.CordonNode)).To(Succeed())
	f.Expect(f.nodes()).To(ConsistOf(HaveField("Spec.Unschedulable", true)))
	f.Expect(f.do(lifecycle.Release)).To(Succeed())
	f.Expect(f.nodes()).To(ConsistOf(HaveField("Spec.Unschedulable", false)))
	f.Expect(f.stored().Finalizers).To(BeEmpty())
	f.Expect(f.cloud.calls).To(BeEmpty())
}

func TestACleanUpRemovesOnlyTheMachinesOwnNode(t *testing.T) {
	f := newFixture(t, running("a", ""), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}})
	f.Expect(f.do(lifecycle.CleanUp)).To(Succeed())
	f.Expect(f.nodes()).To(ConsistOf(HaveField("Name", "b")))
	f.Expect(f.stored().Finalizers).To(BeEmpty())
}

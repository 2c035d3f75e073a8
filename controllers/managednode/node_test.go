package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/managednode/operator/internal/lifecycle"
)

func TestASyncDoesNotOverwriteATaintThatItHasNotSeen(t *testing.T) {
	f := newFixture(t, running("a", ""))
	node := f.nodes()[0]
	node.Spec.Taints = []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}}
	f.Expect(f.Client.Update(t.Context(), &node)).To(Succeed())
	f.Expect(f.do(lifecycle.SyncNode)).To(MatchError(apierrors.IsConflict, "a conflict"))

	f.o.Node = &node
	f.Expect(f.do(lifecycle.SyncNode)).To(Succeed())
	f.Expect(f.nodes()).To(ConsistOf(And(HaveField("Labels", HaveKey("worker")), HaveField("Spec.Taints", HaveLen(1)))))
}

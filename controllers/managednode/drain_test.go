package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestAForcedDrainStillMovesTheOperator(t *testing.T) {
	mn, self := running("a", ""), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "operator"}}
	mn.Annotations = map[string]string{v1alpha1.ForceDeleteAnnotation: "true"}
	f := newFixture(t, mn, self)
	f.o.Workload.Self = self
	f.Expect(f.do(lifecycle.EvictOperator)).To(Succeed())
	f.Expect(f.Client.Get(t.Context(), client.ObjectKeyFromObject(self), &corev1.Pod{})).To(MatchError(apierrors.IsNotFound, "not found"))
}

package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestAUsedForceDeleteIsRemovedUnlessAManifestHasIt(t *testing.T) {
	for applied, removable := range map[string]bool{"{}": true, `{"` + v1alpha1.ForceDeleteAnnotation + `":"true"}`: false} {
		mn := running("a", "")
		mn.Annotations, mn.Status.ForceDeleteUsed = map[string]string{v1alpha1.ForceDeleteAnnotation: "true", corev1.LastAppliedConfigAnnotation: applied}, true
		f := newFixture(t, mn)
		f.Expect(f.forceDeleteRemovable(t.Context())).To(Equal(removable))
		f.Expect(f.do(lifecycle.RemoveForceDelete)).To(Succeed())
		f.Expect(f.stored().Annotations).NotTo(HaveKey(v1alpha1.ForceDeleteAnnotation))
	}
}

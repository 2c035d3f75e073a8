package managednode

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/internal/lifecycle"
)

func TestOneControlPlaneNodeHasTheTurn(t *testing.T) {
	for _, taken := range []bool{false, true} {
		mn, other := running("a", ""), running("b", "")
		mn.Spec.ControlPlane, other.Spec.ControlPlane, other.Status.ControlPlaneTurn = true, true, taken
		f := newFixture(t, mn, other)
		f.Expect(f.do(lifecycle.TakeTurn) != nil).To(Equal(taken))
		f.Expect(f.stored().Status.ControlPlaneTurn).To(Equal(!taken))
	}
}

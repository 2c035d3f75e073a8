package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestTheIntentIsStoredBeforeTheCreateCall(t *testing.T) {
	f := newFixture(t, pending("a"), running("b", ""))
	f.Expect(f.do(lifecycle.CreateMachine)).To(Succeed())
	f.Expect(f.cloud.statusAtCall).To(And(HaveField("Machine.ProviderState", "state"), HaveField("NodeIndex", int32(2))))
	f.Expect(f.o.MachineRecord().Handle).To(Equal("task"))
}

func TestNoCreateCallFollowsAnEditThatWasNotSeen(t *testing.T) {
	f := newFixture(t, pending("a"))
	f.editMeanwhile()
	f.Expect(f.do(lifecycle.CreateMachine)).To(MatchError(apierrors.IsConflict, "a conflict"))
	f.Expect(f.cloud.calls).To(BeEmpty())
	f.Expect(f.o.MachineRecord()).To(BeNil())
}

func TestNoCreateCallIsMadeForANameThatIsTaken(t *testing.T) {
	other := running("b", "")
	other.Spec.NodeName = "a"
	f := newFixture(t, pending("a"), other)
	f.Expect(f.do(lifecycle.CreateMachine)).To(HaveField("Reason", v1alpha1.ReasonNameConflict))
	f.Expect(f.cloud.calls).To(BeEmpty())
}

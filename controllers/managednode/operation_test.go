package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/providers"
)

func TestAnOperationIsCommittedBeforeTheShutdown(t *testing.T) {
	for kind, staysCommitted := range map[providers.Kind]bool{providers.Throttled: false, providers.Unavailable: true, providers.Failed: true} {
		f := newFixture(t, running("a", v1alpha1.ActionReboot))
		f.cloud.err = cloudError(kind)
		f.Expect(f.do(lifecycle.ShutDownMachine)).To(MatchError(f.cloud.err))
		f.Expect(f.cloud.statusAtCall.Operation.Committed).To(BeTrue(), kind)
		f.Expect(f.o.Operation().Committed).To(Equal(staysCommitted), kind)
	}
}

func TestAMachineIsNotStoppedForAReplacementThatTheCloudRefuses(t *testing.T) {
	f := newFixture(t, running("a", v1alpha1.ActionReplace))
	f.cloud.err = cloudError(providers.Invalid)
	f.Expect(f.do(lifecycle.ShutDownMachine)).NotTo(Succeed())
	f.Expect(f.cloud.calls).To(HaveExactElements("dry run"))
	f.Expect(f.o.Operation().Committed).To(BeFalse())
}

func TestTheBudgetGoesByThePeersNodes(t *testing.T) {
	peer := running("b", "")
	peer.Status.Phase, peer.Status.NodeName = v1alpha1.PhaseReady, "b"
	f := newFixture(t, running("a", ""), peer, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}})
	f.d = lifecycle.Decision{Phase: v1alpha1.PhaseReady, Part: &drift.Part{UpdatePart: v1alpha1.UpdatePart{Action: v1alpha1.ActionReboot}}}
	f.Expect(f.do(lifecycle.BeginOperation)).To(HaveField("Reason", v1alpha1.ReasonWaitingForTurn))
	f.Expect(f.stored().Status.Operation).To(BeNil())
}

package managednode

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/internal/lifecycle"
)

func TestTheProvidersStateIsStoredBeforeTheDeleteCall(t *testing.T) {
	f := newFixture(t, running("a", ""))
	f.Expect(f.do(lifecycle.DestroyMachine)).To(Succeed())
	f.Expect(f.cloud.statusAtCall.Machine.ProviderState).To(Equal("disk 7"))
	f.Expect(f.nodes()).To(HaveLen(1), "the machine may still run")
}

func TestWhatIsLeftInTheCloudIsReportedOnTheNodeAndItsGroup(t *testing.T) {
	f := newFixture(t, pending("a"))
	f.Expect(f.removeNode(t.Context())).To(Succeed())
	f.Expect(f.events.Events).To(BeEmpty())

	f.o.Cloud.Unproven = []string{"disk 42"}
	f.Expect(f.removeNode(t.Context())).To(Succeed())
	for range 2 {
		f.Expect(f.events.Events).To(Receive(And(HavePrefix("Warning ResourcesLeft"), ContainSubstring("ManagedNode a: disk 42"))))
	}
}

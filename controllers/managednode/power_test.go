package managednode

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/providers"
)

func TestOnlyAShutdownThatMayHaveArrivedStartsTheTimeout(t *testing.T) {
	for kind, starts := range map[providers.Kind]bool{providers.Unauthorized: false, providers.Unavailable: false, providers.Failed: true} {
		f := newFixture(t, running("a", ""))
		f.cloud.err = cloudError(kind)
		f.Expect(f.do(lifecycle.ShutDownMachine)).NotTo(Succeed())
		f.Expect(f.o.Status().Deletion.ShutdownAt != nil).To(Equal(starts), kind)
	}
}

func TestARestartResetsOrPowersOn(t *testing.T) {
	for power, call := range map[providers.Power]string{providers.Running: "reset", providers.Stopped: "power on"} {
		f := newFixture(t, running("a", ""))
		f.o.Machine.Power = power
		f.Expect(f.do(lifecycle.RestartMachine)).To(Succeed())
		f.Expect(f.cloud.calls).To(HaveExactElements(call))
		f.Expect(f.o.Status().Repair.RestartedAt).NotTo(BeNil())
	}
}

package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const failedJoin = "join 1 bm8gcm91dGU=" // no route

func TestJoin(t *testing.T) {
	noToken := func(s *scene) { s.around.Token = nil }
	overdue := then(after(30*time.Minute), executes(RevokeToken))
	run(t, []row{
		{"a new machine boots", created, want{state: StateStarting, action: BootMachine}},
		{"not while the cloud is busy", then(created, busy(true)), want{state: StateStarting, after: Recheck}},
		{"not with a wrong spec", then(created, nodeSpec("machineType: none")), want{reason: v1alpha1.ReasonInvalidSpec, stalled: true}},
		{"not under a name that was taken meanwhile", then(created, conflictingNode), want{reason: v1alpha1.ReasonNameConflict, stalled: true}},
		{"an edit before the first boot counts", then(created, groupSpec(pool), executes(AllocateAddresses, BootMachine)), want{state: StateJoining, update: "True MatchesSpec"}},
		{"a cloud that should have started it", then(withFlavors, created), want{state: StateStarting, reason: v1alpha1.ReasonMachineStopped, stalled: true}},
		{"a token that no guest has read expires", then(created, executes(BootMachine), powerIs(providers.Stopped), after(5*time.Minute)), want{action: RevokeToken}},

		{"waiting for the Node", started, want{state: StateJoining, reason: v1alpha1.ReasonWaitingForNode, phase: v1alpha1.PhaseJoining, after: Recheck}},
		{"the token outlives a slow boot", then(started, after(5*time.Minute)), want{action: RenewToken}},
		{"a token that expired is replaced", then(started, noToken), want{state: StateJoining, action: BootMachine}},
		{"the deadline", then(started, overdue), want{reason: v1alpha1.ReasonJoinTimeout, stalled: true, phase: v1alpha1.PhaseFailed, says: "has reported nothing"}},
		{"the deadline, in a step", then(started, reports("install running"), overdue), want{stalled: true, says: "step install is still running"}},
		{"the deadline, after all steps", then(started, reports("join 0"), overdue), want{stalled: true, says: "has finished its steps"}},
		{"the deadline, after a failure", then(started, reports(failedJoin), overdue), want{reason: v1alpha1.ReasonJoinFailed, stalled: true}},
		{"a late Node still counts", then(started, overdue, registers), want{state: StateReady, action: SyncNode}},
		{"a step fails", then(started, reports(failedJoin)), want{reason: v1alpha1.ReasonJoinFailed, stalled: true, says: "no route"}},
		{"the cloud cannot be read", then(started, unreachable), want{state: StateJoining, reason: v1alpha1.ReasonCloudUnavailable}},
		{"the machine is gone", then(started, vanishes), want{reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"the machine fails", then(started, powerIs(providers.Broken)), want{reason: v1alpha1.ReasonMachineFailed, stalled: true, says: "no valid host"}},
		{"the machine is stopped", then(started, powerIs(providers.Stopped)), want{reason: v1alpha1.ReasonMachineStopped, stalled: true}},
		{"another machine takes the name", then(started, conflictingNode), want{reason: v1alpha1.ReasonNameConflict, stalled: true}},
	})
}

func TestOnlyTheStepsAfterAJoinShareAnObservation(t *testing.T) {
	g := NewWithT(t)
	g.Expect(SyncNode.Precedes(RevokeToken)).To(BeTrue())
	g.Expect(RevokeToken.Precedes(WipeUserData)).To(BeTrue())
	g.Expect(RevokeToken.Precedes(SyncNode)).To(BeFalse())
	g.Expect(SyncNode.Precedes(BeginOperation)).To(BeFalse())
	g.Expect(CordonNode.Precedes(WipeUserData)).To(BeFalse())
}

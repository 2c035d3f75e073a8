package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

func TestSpotMachines(t *testing.T) {
	spot := then(func(s *scene) { s.kind.CapacityTypes = []v1alpha1.CapacityType{v1alpha1.CapacitySpot} }, nodeSpec("capacityType: spot"), ready, func(s *scene) { s.machine().Spot = true })
	warned := then(spot, runsPod, func(s *scene) { s.machine().Interrupted = true })
	drained := then(warned, executes(CordonNode), func(s *scene) { s.around.Workload.Pods = nil })
	reclaimed := then(drained, vanishes, func(s *scene) { s.cloud.Gone = "it was reclaimed" }, executes(NoAction), func(s *scene) { s.cloud.Gone = "" })
	lostEarly := then(started, vanishes, func(s *scene) { s.cloud.Gone, s.around.Token = "it was reclaimed", nil }, executes(NoAction))
	repairs := groupSpec("repair: {}")
	alsoDown := func(s *scene) { s.around.GroupHealth = rollout.Tally{Members: 3, Unhealthy: 3} }
	run(t, []row{
		{"the cloud has none", nodeSpec("capacityType: spot"), want{state: StatePending, reason: v1alpha1.ReasonUnsupported, stalled: true, says: "spec.capacityType"}},
		{"another capacity type needs a new machine", then(spot, nodeSpec("capacityType: on-demand")), want{state: StateReady, update: "capacityType: spot -> unset"}},
		{"a warning cordons the Node", warned, want{state: StateInterrupted, action: CordonNode, phase: v1alpha1.PhaseNotReady, reason: v1alpha1.ReasonInterrupted}},
		{"whatever the group's windows", then(groupSpec(`rollout: {windows: [{schedule: "0 22 * * 6", duration: 1h}]}`), warned, executes(CordonNode)), want{state: StateInterrupted, action: EvictPods}},
		{"the machine is left to the cloud", drained, want{state: StateInterrupted, says: "has been drained"}},
		{"status keeps why it is gone", reclaimed, want{state: StateNotReady, reason: v1alpha1.ReasonMachineMissing, stalled: true, says: "it was reclaimed"}},
		{"one that outlives its notice gets pods again", then(drained, func(s *scene) { s.machine().Interrupted = false }, executes(SyncNode), status("Deletion", BeZero())), want{state: StateReady}},
		{"repair replaces it however many are gone", then(repairs, reclaimed, notReady, executes(NoAction), alsoDown, after(time.Hour)), want{action: BeginOperation, reason: v1alpha1.ReasonRepairing}},
		{"status says so if it never joined", then(lostEarly, after(time.Hour)), want{state: StateJoining, reason: v1alpha1.ReasonMachineMissing, stalled: true, says: "it was reclaimed"}},
		{"and repair replaces that too", then(repairs, lostEarly, after(time.Hour)), want{action: BeginOperation, reason: v1alpha1.ReasonRepairing}},
		{"a deletion does not try to stop it", then(spot, deleted, executes(CordonNode)), want{state: StateDestroying, action: DestroyMachine}},
		{"it is not rebooted", then(spot, reboots, annotate(v1alpha1.RebootAnnotation, "second")), want{state: StateReady, update: "cannot be stopped"}},
	})
}

func TestAMachineIsConfiguredWhenNothingElseIsDue(t *testing.T) {
	unconfigured := func(s *scene) { s.machine().Unconfigured = true }
	run(t, []row{
		{"while it joins", then(started, unconfigured), want{state: StateJoining, action: ConfigureMachine}},
		{"when it is Ready", then(ready, unconfigured), want{state: StateReady, action: ConfigureMachine}},
		{"not while the cloud is busy", then(ready, unconfigured, busy(true)), want{state: StateReady}},
		{"not in place of a deletion", then(ready, unconfigured, deleted), want{state: StateDraining, action: CordonNode}},
	})
}

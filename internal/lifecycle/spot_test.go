package lifecycle

import (
	"testing"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestSpotMachines(t *testing.T) {
	spot := then(func(s *scene) { s.kind.Spot = true }, nodeSpec("capacityType: spot"), ready, func(s *scene) { s.machine().Spot = true })
	warned := then(spot, runsPod, func(s *scene) { s.machine().Interrupted = true })
	drained := then(warned, executes(CordonNode), func(s *scene) { s.around.Workload.Pods = nil })
	reclaimed := then(drained, vanishes, func(s *scene) { s.cloud.Gone = "it was reclaimed" }, executes(NoAction), func(s *scene) { s.cloud.Gone = "" })
	run(t, []row{
		{"the cloud has none", nodeSpec("capacityType: spot"), want{state: StatePending, reason: v1alpha1.ReasonUnsupported, stalled: true, says: "spec.capacityType"}},
		{"another capacity type needs a new machine", then(spot, nodeSpec("capacityType: on-demand")), want{state: StateReady, update: "capacityType: spot -> unset"}},
		{"a warning cordons the Node", warned, want{state: StateInterrupted, action: CordonNode, phase: v1alpha1.PhaseNotReady, reason: v1alpha1.ReasonInterrupted}},
		{"whatever the group's windows", then(groupSpec(`rollout: {windows: [{schedule: "0 22 * * 6", duration: 1h}]}`), warned, executes(CordonNode)), want{state: StateInterrupted, action: EvictPods}},
		{"the machine is left to the cloud", drained, want{state: StateInterrupted, says: "has been drained"}},
		{"status keeps why it is gone", reclaimed, want{state: StateNotReady, reason: v1alpha1.ReasonMachineMissing, stalled: true, says: "it was reclaimed"}},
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

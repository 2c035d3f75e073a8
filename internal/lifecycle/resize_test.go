package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func resizeAnswers(kind providers.Kind) step {
	return func(s *scene) {
		s.pass(func(o *Observation, d Decision) (*Observation, Decision) {
			s.Expect(d.Action).To(Equal(ResizeMachine))
			o, _ = o.RecordResize(providers.Errorf(kind, "no room"))
			return o, d
		})
	}
}

func startAnswers(kind providers.Kind) step {
	return func(s *scene) {
		s.pass(func(o *Observation, d Decision) (*Observation, Decision) {
			s.Expect(d.Action).To(Equal(PowerOnMachine))
			return o.RecordRefusedStart(providers.Errorf(kind, "no room")), d
		})
	}
}

func TestResize(t *testing.T) {
	var (
		resumed = then(rebooting, stops, executes(ResizeMachine, PowerOnMachine, MarkResumed))
		failed  = then(rebooting, stops, resizeAnswers(providers.OutOfCapacity), executes(PowerOnMachine, MarkResumed), reboots, executes(EndOperation))
		ignored = then(executes(ResizeMachine), func(s *scene) { s.machine().Size.DiskSizeInMb = 10240 })
		updated = then(resumed, reboots, executes(EndOperation))

		unstartable = then(rebooting, stops, executes(ResizeMachine), startAnswers(providers.OutOfCapacity))
	)
	run(t, []row{
		{"a disk grows without a drain", resizing, want{state: StateResizing, action: ResizeMachine, phase: v1alpha1.PhaseUpdating, says: "2cpu/2Gi/20Gi", update: "Updating"}},
		{"and then its file system", then(resizing, executes(ResizeMachine), agentWorks), want{state: StateReady, update: "True MatchesSpec"}},
		{"it ends although a replacement is due too", then(ready, inPlace, newDomain, nodeSpec("diskSizeInMb: 20480"), begins, executes(ResizeMachine, StartTask), succeeds), want{action: EndOperation}},
		{"the disk grows before a reboot", then(ready, inPlace, nodeSpec("vcpus: 4, diskSizeInMb: 20480"), begins), want{action: ResizeMachine}},
		{"the cloud is busy", then(resizing, busy(true)), want{state: StateResizing}},
		{"the cloud cannot be read", then(resizing, unreachable), want{state: StateCloudUnreachable, phase: v1alpha1.PhaseUpdating}},
		{"a throttled call is repeated", then(resizing, resizeAnswers(providers.Throttled)), want{action: ResizeMachine}},
		{"calls without effect are not", then(resizing, ignored, ignored, ignored, ignored, ignored), want{action: FailOperation, reason: v1alpha1.ReasonUpdateFailed, stalled: true}},
		{"the machine is gone", then(rebooting, stops, vanishes), want{action: EndOperation, reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"the machine has failed", then(rebooting, stops, powerIs(providers.Broken)), want{action: EndOperation, reason: v1alpha1.ReasonMachineFailed, stalled: true}},

		{"a reboot drains first", rebooting, want{state: StateDraining, action: CordonNode, phase: v1alpha1.PhaseUpdating}},
		{"an edit that is taken back cancels it", then(rebooting, executes(CordonNode), nodeSpec("vcpus: 2")), want{state: StateCanceling, action: CancelOperation}},
		{"so does a stricter policy", then(rebooting, groupSpec("updatePolicy: Manual")), want{action: CancelOperation}},
		{"but not after the shutdown", then(rebooting, stops, nodeSpec("vcpus: 2")), want{action: ResizeMachine}},
		{"a guest that ignores the shutdown", then(rebooting, executes(CordonNode, ShutDownMachine, NoAction), after(time.Minute)), want{state: StateStopping, action: PowerOffMachine}},
		{"a Ready condition from before does not count", resumed, want{state: StateResuming, reason: v1alpha1.ReasonStarting, after: 30 * time.Minute}},
		{"without a boot ID, a heartbeat does", then(ready, func(s *scene) { s.nodes[0].Status.NodeInfo.BootID = "" }, inPlace, moreCPUs, begins, stops,
			executes(ResizeMachine, PowerOnMachine, MarkResumed, NoAction), nodeReady(corev1.ConditionTrue)), want{action: EndOperation}},
		{"the Node does not come back", then(resumed, after(30*time.Minute)), want{action: EndOperation, reason: v1alpha1.ReasonUpdateFailed, stalled: true}},
		{"it is watched for minReady", then(updated, status("Updated", Not(BeNil()))), want{state: StateReady, after: time.Minute}},
		{"and then no longer", then(updated, after(time.Minute), expect(want{}), status("Updated", BeNil())), want{}},
		{"a failure within minReady", then(updated, notReady), want{update: "UpdateFailed: The node stopped being Ready"}},
		{"another flavor", then(withFlavors, readyAtOnce, inPlace, moreCPUs, begins, stops, executes(ResizeMachine, PowerOnMachine, MarkResumed), reboots, executes(EndOperation, SyncNode), status("MachineType", Equal("big"))), want{update: "True MatchesSpec"}},

		{"a failed resize brings the node back, and is not repeated", failed, want{state: StateReady, update: "UpdateFailed: The action Reboot is due. The last attempt has failed: no room"}},
		{"unless it is approved", then(failed, approve), want{action: BeginOperation}},
		{"it is forgotten with its edit", then(failed, nodeSpec("vcpus: 2")), want{action: CancelOperation}},
		{"a throttled start fails nothing", then(rebooting, stops, executes(ResizeMachine), startAnswers(providers.Throttled), status("Operation.Failure", BeEmpty())), want{action: PowerOnMachine}},
		{"a refused start fails the update, and is retried", then(unstartable, status("Operation.Failure", Equal("no room"))), want{action: PowerOnMachine}},
		{"another size then takes over", then(unstartable, nodeSpec("vcpus: 2"), begins), want{action: ResizeMachine}},
	})
}

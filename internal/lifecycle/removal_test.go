package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func TestDelete(t *testing.T) {
	var (
		retain       = nodeSpec("deletionPolicy: Retain")
		protect      = nodeSpec("deletionProtection: true")
		uninstalling = func(s *scene) { s.details.Uninstalling = true }
		destroyed    = then(ready, deleted, stops, executes(DestroyMachine))
		unanswered   = then(answers(providers.OutcomeUnknown, false), deleted)
		halfway      = then(rebooting, stops, deleted)
	)
	run(t, []row{
		{"without a machine", deleted, want{state: StateCleaningUp, action: CleanUp}},
		{"without a machine or credentials", then(unreachable, deleted), want{action: CleanUp}},
		{"with a machine and no credentials", then(ready, unreachable, deleted), want{state: StateCloudUnreachable, says: "deletionPolicy: Retain"}},
		{"restored, with a Node and no credentials", then(ready, restored, unreachable, deleted), want{state: StateCloudUnreachable}},
		{"shuts down after the drain", then(ready, deleted, executes(CordonNode)), want{state: StateStopping, action: ShutDownMachine}},
		{"gives the guest its time", then(ready, deleted, executes(CordonNode, ShutDownMachine)), want{state: StateStopping, after: shutdownPoll}},
		{"and no more", then(ready, deleted, executes(CordonNode, ShutDownMachine), after(time.Minute)), want{state: StateDestroying, action: DestroyMachine}},
		{"a cloud without power control", then(hosted, readyAtOnce, deleted, executes(CordonNode)), want{action: DestroyMachine}},
		{"one call at a time", then(ready, deleted, stops, busy(true)), want{state: StateDestroying}},
		{"the cloud is still destroying", then(destroyed, busy(true)), want{state: StateCleaningUp}},
		{"what the machine left goes first", then(destroyed, leaves("disk")), want{action: CollectGarbage, says: "disk"}},
		{"the Node goes last", destroyed, want{action: CleanUp}},
		{"a machine that is being built", then(requested, deleted), want{reason: v1alpha1.ReasonCreating, phase: v1alpha1.PhaseDeleting}},
		{"a machine that may yet appear", unanswered, want{reason: v1alpha1.ReasonOutcomeUnknown}},
		{"and does not", then(unanswered, after(10*time.Minute)), want{action: CleanUp}},
		{"a machine that is only hidden", then(ready, vanishes, kubeletAlive, deleted), want{reason: v1alpha1.ReasonMachineMissing, says: "kubelet of Node a is alive"}},
		{"even if its kubelet says that it is not Ready", then(ready, vanishes, kubeletAlive, nodeReady(corev1.ConditionFalse), deleted), want{reason: v1alpha1.ReasonMachineMissing}},
		{"but not once the cluster has given up on that kubelet", then(ready, vanishes, kubeletAlive, notReady, deleted), want{action: CleanUp}},
		{"a machine that is gone", then(ready, vanishes, deleted), want{action: CleanUp}},

		{"retained", then(ready, retain, unreachable, deleted), want{state: StateReleasing, action: Release}},
		{"protected", then(ready, protect, deleted), want{state: StateProtected, reason: v1alpha1.ReasonDeletionProtected, stalled: true}},
		{"protected and retained", then(ready, protect, retain, deleted), want{action: Release}},
		{"paused", then(ready, annotate(v1alpha1.PausedAnnotation, "true"), deleted), want{reason: v1alpha1.ReasonPaused, stalled: true}},
		{"along with the operator, even if paused", then(ready, annotate(v1alpha1.PausedAnnotation, "true"), uninstalling, deleted), want{action: Release}},
		{"in the middle of a reboot", halfway, want{action: DestroyMachine}},
		{"a retained machine is not left off", then(halfway, retain), want{action: ResizeMachine, phase: v1alpha1.PhaseDeleting}},
		{"nor a protected one", then(halfway, protect, executes(ResizeMachine)), want{action: PowerOnMachine}},
		{"nor by an uninstall", then(halfway, uninstalling), want{action: ResizeMachine}},
		{"unless the cloud stays away", then(halfway, retain, unreachable, expect(want{state: StateCloudUnreachable}), after(10*time.Minute)), want{action: Release}},
	})
}

func TestWhichActionsCallTheCloudOrEndTheObject(t *testing.T) {
	g := NewWithT(t)
	g.Expect(DestroyMachine.CallsCloud()).To(BeTrue())
	g.Expect(CordonNode.CallsCloud()).To(BeFalse(), "a drain goes on during a back-off")
	g.Expect(Release.RemovesFinalizer()).To(BeTrue())
	g.Expect(RetireMachine.RemovesFinalizer()).To(BeFalse())
}

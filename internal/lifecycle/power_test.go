package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/providers"
)

func TestPowerState(t *testing.T) {
	var (
		off, on = nodeSpec("powerState: Stopped"), nodeSpec("powerState: Running")
		stopped = then(ready, off, begins, stops, notReady, executes(MarkOff, EndOperation, NoAction))
		woken   = then(stopped, on, begins, executes(PowerOnMachine, MarkResumed))
		refused = then(stopped, on, begins, func(s *scene) {
			s.mn.Status = *s.observe().RecordRefusedStart(providers.Errorf(providers.OutOfCapacity, "no room")).Status()
		})
	)
	run(t, []row{
		{"it drains, with no approval and no budget", then(ready, downPeer, off, runsPod, begins, executes(CordonNode)), want{action: EvictPods}},
		{"and can be taken back until then", then(ready, off, runsPod, begins, executes(CordonNode), on), want{action: CancelOperation}},
		{"a stopped node is neither failed nor in progress", then(stopped, condition(v1alpha1.ConditionStopped, "True"), status("Conditions", Not(ContainElement(HaveField("Type", BeElementOf("Ready", "Stalled", "Reconciling")))))), want{state: StateStopped, phase: v1alpha1.PhaseStopped}},
		{"it holds back no rollout", then(stopped, func(s *scene) { s.Expect(rollout.MemberOf(s.mn).Matters()).To(BeFalse()) }), want{}},
		{"it gets labels, and stays cordoned", then(stopped, nodeSpec("labels: [a=b]"), executes(SyncNode), func(s *scene) { s.Expect(s.nodes[0].Spec.Unschedulable).To(BeTrue()) }), want{}},
		{"repair leaves it alone", then(groupSpec("repair: {}"), stopped, after(time.Hour), executes(NoAction), after(time.Hour)), want{state: StateStopped}},
		{"so do updates", then(stopped, byPolicy, newDomain), want{update: "waits until powerState is Running"}},
		{"and an outage of the cloud", then(stopped, unreachable), want{phase: v1alpha1.PhaseStopped}},
		{"someone powers it on", then(stopped, powerIs(providers.Running)), want{action: BeginOperation, phase: v1alpha1.PhaseNotReady}},
		{"it can be deleted", then(stopped, deleted, executes(CordonNode)), want{action: DestroyMachine}},
		{"a stopped machine that is lost is repaired once it is wanted", then(groupSpec("repair: {maxUnhealthy: 1}"), stopped, vanishes, on, executes(SyncNode), after(time.Hour)), want{action: BeginOperation}},
		{"a machine that has failed is only reported", then(ready, powerIs(providers.Broken), off), want{reason: v1alpha1.ReasonMachineFailed, stalled: true}},
		{"a new node joins first", then(off, started), want{state: StateJoining}},
		{"it starts, and waits for its Node", woken, want{state: StateResuming}},
		{"then it is uncordoned", then(woken, reboots, nodeReady(corev1.ConditionTrue), executes(EndOperation), func(s *scene) { s.Expect(s.nodes[0].Spec.Unschedulable).To(BeFalse()) }), want{state: StateReady}},
		{"a start that the cloud refuses is tried again", refused, want{action: PowerOnMachine, update: "no room"}},
		{"and is forgotten once it has worked", then(refused, executes(PowerOnMachine, MarkResumed), reboots, nodeReady(corev1.ConditionTrue), executes(EndOperation, CancelOperation), status("Operation", BeNil())), want{state: StateReady}},
		{"it can be taken back", then(refused, off, begins, executes(MarkOff, EndOperation), status("Operation", BeNil())), want{state: StateStopped}},
		{"or the machine replaced", then(refused, func(s *scene) { annotate(v1alpha1.ReplaceAnnotation, s.mn.Status.Machine.InstanceUID)(s) }, begins), want{action: DestroyMachine}},
		{"a cloud without power control", then(hosted, off), want{reason: v1alpha1.ReasonUnsupported, stalled: true, says: "spec.powerState"}},
	})
}

func TestRequests(t *testing.T) {
	var (
		reboot   = annotate(v1alpha1.RebootAnnotation, "first/1")
		replace  = func(s *scene) { annotate(v1alpha1.ReplaceAnnotation, s.mn.Status.Machine.InstanceUID)(s) }
		booting  = then(ready, reboot, begins, stops, executes(MarkOff, PowerOnMachine, MarkResumed))
		rebooted = then(booting, reboots, executes(EndOperation))
		hung     = then(booting, after(30*time.Minute), executes(EndOperation))
		replaced = then(ready, replace, begins, retired, started, joins, executes(EndOperation))
	)
	run(t, []row{
		{"a reboot happens once", rebooted, want{state: StateReady}},
		{"even after a restore", then(rebooted, restored, executes(BindMachine)), want{state: StateReady}},
		{"it waits for the group's budget", then(ready, downPeer, reboot), want{update: "WaitingForTurn: The action Reboot has been asked for"}},
		{"it does not carry out a resize that nobody approved", then(ready, moreCPUs, reboot, begins, stops), want{action: MarkOff}},
		{"an edit does not cancel it", then(ready, reboot, begins, newDNS), want{action: CordonNode}},
		{"removing the annotation does", then(ready, reboot, begins, annotate(v1alpha1.RebootAnnotation, "")), want{action: CancelOperation}},
		{"one that has failed is not repeated", then(hung, notReady), want{update: "UpdateFailed"}},
		{"until it is asked for again", then(hung, notReady, annotate(v1alpha1.RebootAnnotation, "first/2")), want{action: BeginOperation}},
		{"a replacement happens once", replaced, want{state: StateReady}},
		{"even after a restore", then(replaced, restored, executes(BindMachine)), want{state: StateReady}},
		{"a protected node is not replaced", then(ready, nodeSpec("deletionProtection: true"), replace), want{update: "deletionProtection is set"}},
	})
}

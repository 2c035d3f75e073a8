package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// another adds a ManagedNode of the group lab.
func another(name, spec string) step {
	return func(s *scene) {
		mn := v1alpha1.ManagedNode{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid-of-another", Finalizers: []string{v1alpha1.MachineFinalizer}, CreationTimestamp: metav1.NewTime(s.now)},
			Spec:       v1alpha1.ManagedNodeSpec{NodeGroup: "lab"},
		}
		s.Expect(yaml.UnmarshalStrict([]byte(spec), &mn.Spec)).To(Succeed())
		s.mn.Finalizers, s.others = mn.Finalizers, append(s.others, mn)
	}
}

// turnsToOther makes the last of the others the scene's node.
func turnsToOther(s *scene) {
	last := len(s.others) - 1
	s.mn, s.others[last] = new(s.others[last]), *s.mn
}

func othersGo(s *scene) { s.others = nil }

func handsOver(s *scene) {
	expect(want{state: StateMoving, action: HandOver})(s)
	s.others[0].Status = s.observe().InheritedStatus()
}

func uncordoned(s *scene) { s.Expect(s.nodes[0].Spec.Unschedulable).To(BeFalse()) }

func hasGrace(s *scene) { s.details.MoveGrace = 30 * time.Second }

func TestMoves(t *testing.T) {
	var (
		successor = another("b", "movedFrom: a")
		moved     = then(successor, deleted, handsOver, turnsToOther, othersGo)
		retained  = then(ready, func(s *scene) { s.mn.Name, s.mn.Spec.MovedFrom = "b", "a" }, restored)
	)
	run(t, []row{
		{"the old node goes on until it is deleted", then(ready, successor, executes(NoAction), status("MovesTo", Equal("b"))), want{state: StateReady}},
		{"and the new one waits", then(ready, successor, turnsToOther), want{state: StateMoving, reason: v1alpha1.ReasonWaitingForMove, says: "delete a", after: holderGrace}},
		{"until it is Stalled", then(ready, successor, turnsToOther, after(holderGrace)), want{state: StateMoving, stalled: true}},
		{"deleting the new one touches nothing", then(ready, successor, turnsToOther, deleted), want{action: Withdraw}},
		{"the new one is Ready as it is", then(ready, moved), want{state: StateReady, update: "True MatchesSpec"}},
		{"and keeps the Node's name", then(ready, func(s *scene) { s.mn.Spec.NodeName = "a"; s.mn.Name = "z" }, another("b", "movedFrom: z"), deleted, handsOver, turnsToOther, status("KeptName", Equal("a"))), want{reason: v1alpha1.ReasonWaitingForMove}},
		{"an unhealthy node stays NotReady", then(ready, notReady, moved), want{phase: v1alpha1.PhaseNotReady}},
		{"protection does not hold a move back", then(ready, nodeSpec("deletionProtection: true"), successor, deleted), want{action: HandOver}},
		{"after a crash, the old one only goes", then(ready, successor, deleted, handsOver), want{action: Withdraw}},
		{"and the new one cannot go first", then(ready, successor, deleted, handsOver, turnsToOther, deleted), want{reason: v1alpha1.ReasonWaitingForMove}},

		{"a deletion waits for a successor", then(ready, hasGrace, deleted, executes(NoAction), after(29*time.Second)), want{state: StateMoving, after: time.Second}},
		{"and then drains", then(ready, hasGrace, deleted, executes(NoAction), after(30*time.Second)), want{action: CordonNode}},
		{"it waits only once if it interrupts an update", then(ready, runsPod, annotate(v1alpha1.RebootAnnotation, "first/1"), begins, hasGrace, deleted, executes(NoAction, NoAction), after(30*time.Second),
			executes(CordonNode, EvictPods, EvictPods), func(s *scene) { s.around.Workload = Workload{} }, executes(ShutDownMachine), powerIs(providers.Stopped)), want{action: DestroyMachine}},
		{"a forced one does not wait", then(ready, executes(NoAction), hasGrace, annotate(v1alpha1.ForceDeleteAnnotation, "true"), deleted), want{action: CordonNode}},
		{"a drain is taken back", then(ready, deleted, runsPod, executes(CordonNode), successor, handsOver, turnsToOther, othersGo, status("Deletion", BeZero()), executes(SyncNode), uncordoned), want{state: StateReady}},
		{"a shutdown is awaited", then(ready, deleted, executes(CordonNode, ShutDownMachine), successor), want{state: StateMoving, says: "once the current step has ended"}},
		{"and the machine started again", then(ready, deleted, stops, successor, handsOver, turnsToOther, othersGo, executes(BeginOperation)), want{action: PowerOnMachine}},
		{"unless it had not joined", then(started, deleted, executes(ShutDownMachine), powerIs(providers.Stopped), successor, handsOver, turnsToOther, othersGo), want{action: DiscardMachine, says: "before it had joined"}},
		{"a machine that is still joining is passed on", then(started, moved), want{state: StateJoining}},
		{"what is destroyed cannot be saved", then(ready, deleted, stops, executes(DestroyMachine), successor), want{action: CleanUp}},

		{"another group gets nothing", then(ready, another("b", "{movedFrom: a, nodegroup: other}"), turnsToOther), want{reason: v1alpha1.ReasonCannotMove, stalled: true, says: "another NodeGroup"}},
		{"and the machine is not destroyed for that", then(ready, another("b", "{movedFrom: a, nodegroup: other}"), deleted), want{reason: v1alpha1.ReasonCannotMove, stalled: true, says: "Retain"}},
		{"a worker does not become a control plane", then(ready, another("b", "{movedFrom: a, controlPlane: true}"), turnsToOther), want{stalled: true, says: "spec.controlPlane"}},
		{"a Node keeps its name", then(ready, another("b", "{movedFrom: a, nodeName: b}"), turnsToOther), want{stalled: true, says: "spec.nodeName"}},
		{"a second rename names the first name", then(ready, moved, another("c", "movedFrom: b"), turnsToOther), want{stalled: true, says: "Set the field to a"}},
		{"and holds the deletion until it does", then(ready, moved, another("c", "movedFrom: b"), deleted), want{reason: v1alpha1.ReasonCannotMove, stalled: true}},
		{"a revert moves the machine back", then(ready, moved, func(s *scene) { s.mn.UID = "b" }, another("a", "{}"), deleted), want{action: HandOver}},

		{"a retained machine is taken back", then(retained, executes(ClaimOwnerName, BindMachine)), want{state: StateReady}},
		{"but not by another group", then(retained, func(s *scene) { s.mn.Spec.NodeGroup = "other" }), want{reason: v1alpha1.ReasonCannotMove, stalled: true}},
		{"whose deletion leaves it alone", then(retained, func(s *scene) { s.mn.Spec.NodeGroup = "other" }, deleted), want{action: Withdraw}},
		{"without a machine, one is created", then(nodeSpec("movedFrom: old"), executes(ClaimOwnerName)), want{action: CreateMachine}},
		{"of two new nodes, the one with the name goes first", then(successor, executes(ClaimOwnerName, CreateMachine), appears(providers.Stopped), turnsToOther), want{reason: v1alpha1.ReasonWaitingForMove}},
	})
}

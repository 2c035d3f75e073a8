package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

func groupIs(reason string, stalled bool) step {
	return func(s *scene) {
		conditions.Writer{Conditions: &s.group.Status.Conditions}.NotReady(stalled, reason, "no such template")
	}
}

func groupDeleted(s *scene) { s.group.DeletionTimestamp = new(metav1.NewTime(s.now)) }

// answers makes a create call that ends with an error of the kind.
func answers(kind providers.Kind, leavesResources bool) step {
	return func(s *scene) {
		s.pass(func(o *Observation, d Decision) (*Observation, Decision) {
			s.Expect(d.Action).To(Equal(CreateMachine))
			err := providers.Errorf(kind, "refused")
			o = o.RecordCreate(flavors.Choice(o.Resolved.Requirements), "uid", "", s.now).With(func(o *Observation) { o.Status().NodeIndex = 1 })
			return o.RecordCreateResult(providers.CreateResult{}, err, leavesResources), d.Failed(o, problem.Of(err), time.Second)
		})
	}
}

const pool = "networks: [{network: lan, pools: [{from: 10.0.0.10, to: 10.0.0.20, prefixLength: 24}]}]"

func TestCreate(t *testing.T) {
	soldOut := func(s *scene) {
		for i := range s.group.Status.Offerings {
			s.group.Status.Offerings[i].Zones, s.group.Status.Offerings[i].SoldOut = nil, []string{"z"}
		}
	}
	unanswered := answers(providers.OutcomeUnknown, false)
	run(t, []row{
		{"a new node", then(), want{state: StatePending, action: CreateMachine, reason: v1alpha1.ReasonCreating, phase: v1alpha1.PhasePending}},
		{"its group may come a moment later", noGroup, want{state: StateWaitingForGroup, reason: v1alpha1.ReasonGroupNotFound, after: time.Minute}},
		{"its group does not come", then(noGroup, after(time.Minute)), want{reason: v1alpha1.ReasonGroupNotFound, stalled: true, phase: v1alpha1.PhaseFailed}},
		{"the group of a joined node is gone", then(ready, noGroup), want{state: StateWaitingForGroup, stalled: true, phase: v1alpha1.PhaseNotReady}},
		{"its group has not been checked", func(s *scene) { s.group.Generation++ }, want{reason: v1alpha1.ReasonGroupNotReady, says: "to be checked"}},
		{"its group is wrong", groupIs(v1alpha1.ReasonInvalidTemplate, true), want{reason: v1alpha1.ReasonGroupNotReady, stalled: true, says: "no such template"}},
		{"its group has been deleted", groupDeleted, want{reason: v1alpha1.ReasonGroupNotReady, stalled: true, says: "has been deleted"}},
		{"the cloud cannot be read", unreachable, want{state: StatePending, reason: v1alpha1.ReasonCloudUnavailable}},
		{"a wrong spec", nodeSpec("machineType: none"), want{reason: v1alpha1.ReasonInvalidSpec, stalled: true, says: "spec.machineType"}},
		{"above the group's limit", groupSpec("limits: {max: {vcpus: 1}}"), want{reason: v1alpha1.ReasonLimitReached, stalled: true}},
		{"an unknown zone", nodeSpec("zone: far"), want{reason: v1alpha1.ReasonInvalidPlacement, stalled: true, says: `"far"`}},
		{"another machine's Node has its name", conflictingNode, want{reason: v1alpha1.ReasonNameConflict, stalled: true}},
		{"the cloud picks another name anyway", then(hosted, conflictingNode), want{action: CreateMachine}},
		{"every flavor is sold out", then(withFlavors, soldOut), want{reason: v1alpha1.ReasonSoldOut, after: Recheck}},
		{"the smallest flavor that fits", then(withFlavors, requested, status("MachineType", Equal("small"))), want{state: StateCreating}},
		{"an address comes first", then(groupSpec(pool), executes(AllocateAddresses, CreateMachine), status("Machine.StaticAddresses", ConsistOf("10.0.0.10"))), want{state: StateCreating}},
		{"a paused node", annotate(v1alpha1.PausedAnnotation, "true"), want{reason: v1alpha1.ReasonPaused, stalled: true, says: "next step is: create"}},

		{"the cloud is building", requested, want{state: StateCreating, reason: v1alpha1.ReasonCreating, phase: v1alpha1.PhaseProvisioning, after: Recheck}},
		{"no answer", unanswered, want{state: StateCreating, reason: v1alpha1.ReasonOutcomeUnknown, after: time.Minute}},
		{"no answer and no trace", then(unanswered, after(time.Minute)), want{state: StateCreating, action: CreateMachine}},
		{"a refusal of the second call", then(unanswered, after(time.Minute), answers(providers.Invalid, false), status("Machine.Resent", BeTrue())), want{state: StateCreating}},
		{"a refusal frees all claims", then(answers(providers.Invalid, false), status("Size", BeNil())), want{state: StatePending, action: CreateMachine}},
		{"a refusal that leaves a port", then(answers(providers.Invalid, true), leaves("port")), want{state: StateCreateFailed, action: CollectGarbage, says: "refused"}},
		{"a task that fails", then(requested, cloudFails), want{state: StatePending, action: CreateMachine}},
		{"a machine that fails before it boots", then(requested, appears(providers.Broken)), want{state: StateCreateFailed, action: DiscardMachine, says: "no valid host"}},
		{"its removal is under way", then(requested, appears(providers.Broken), executes(DiscardMachine), busy(true)), want{state: StateCreateFailed}},
		{"its removal cannot be seen", then(requested, appears(providers.Broken), executes(DiscardMachine), unreachable), want{state: StateCreateFailed, reason: v1alpha1.ReasonCloudUnavailable}},
		{"the cloud knows that it never ran", then(requested, after(time.Hour), appears(providers.Broken), func(s *scene) { s.cloud.Machines[0].NeverRan = true }), want{state: StateCreateFailed, action: DiscardMachine}},
		{"it may have run while the operator was away", then(requested, after(time.Hour), appears(providers.Broken)), want{state: StateStarting, reason: v1alpha1.ReasonMachineFailed, stalled: true}},
		{"a machine that was seen is not created again", then(created, expect(want{action: BootMachine}), vanishes), want{state: StateCreating, reason: v1alpha1.ReasonMachineMissing, stalled: true}},
	})
}

func TestACloudThatJoinsNodesGetsTheirTaints(t *testing.T) {
	s := newScene(t)
	then(hosted, nodeSpec("taints: [{key: db, effect: NoSchedule}]"))(s)
	s.Expect(s.observe().CreateRequest(flavors.Choice{}, "new")).To(And(HaveField("InstanceUID", "new"), HaveField("Join.Taints", ConsistOf(HaveField("Key", "db")))))
	requested(s)
	s.Expect(s.observe().CreateRequest(flavors.Choice{}, "new").InstanceUID).To(Equal("uid-1"), "a call that is sent again")
	s.Expect(CreateRecordOf(s.mn, s.now.Add(time.Minute))).To(Equal(&providers.CreateRecord{InstanceUID: "uid-1", Handle: "task", Age: time.Minute, Joining: true}))
	s.Expect(s.mn.Status.Machine.Registration).NotTo(BeNil())

	restored(s)
	s.Expect(CreateRecordOf(s.mn, s.now)).To(BeNil())
	deleted(s)
	s.Expect(CreateRecordOf(s.mn, s.now)).To(Equal(&providers.CreateRecord{Provisioned: true}))
}

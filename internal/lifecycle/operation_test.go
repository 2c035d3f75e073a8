package lifecycle

import (
	"cmp"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

func TestReplace(t *testing.T) {
	var (
		approved   = then(ready, newDomain, approve, begins, retired)
		takenBack  = groupSpec("domain: ''")
		neverReady = then(started, registers, uninitialized, executes(SyncNode, RevokeToken, WipeUserData))
		protect    = nodeSpec("deletionProtection: true")
	)
	run(t, []row{
		{"the old machine goes first", then(replacing, stops), want{state: StateDestroying, action: DestroyMachine, phase: v1alpha1.PhaseUpdating}},
		{"the new one keeps the index", then(replacing, retired, status("NodeIndex", BeEquivalentTo(1))), want{state: StatePending, action: CreateMachine, phase: v1alpha1.PhaseUpdating}},
		{"and ends the update", then(replacing, retired, started, joins, executes(EndOperation)), want{state: StateReady, update: "True MatchesSpec"}},
		{
			"protection during the wait for volumes cancels it",
			then(replacing, func(s *scene) { s.around.Workload.Volumes = []string{"data"} }, executes(CordonNode, AwaitVolumes), protect, executes(CancelOperation),
				status("Operation", BeNil()), status("ProviderID", Equal("x://1-0"))),
			want{state: StateReady},
		},
		{"after the shutdown it blocks it", then(replacing, stops, protect), want{state: StateProtected, reason: v1alpha1.ReasonDeletionProtected, stalled: true}},
		{"a wrong spec cancels it", then(replacing, nodeSpec("machineType: none")), want{action: CancelOperation}},
		{"the new machine does not join", then(replacing, retired, started, after(30*time.Minute), executes(RevokeToken, FailOperation)), want{reason: v1alpha1.ReasonJoinTimeout, stalled: true, update: "UpdateFailed"}},
		{
			"the new machine registers, and is never Ready",
			then(replacing, retired, neverReady, expect(want{reason: v1alpha1.ReasonCloudProviderPending}), after(30*time.Minute), executes(FailOperation)),
			want{stalled: true, update: "False UpdateFailed"},
		},
		{
			"the policy replaces that one once the spec is fixed",
			then(replacing, retired, neverReady, after(30*time.Minute), executes(FailOperation), takenBack, begins, retired, started, joins, executes(EndOperation)),
			want{state: StateReady, update: "True MatchesSpec"},
		},
		{"one that has never joined starts over without approval", then(approved, started, takenBack), want{action: BeginOperation}},
		{"one that has joined needs approval", then(approved, neverReady, takenBack), want{update: "domain: new.test -> unset"}},
		{"but not the join timeout", then(approved, neverReady, takenBack, approve, begins, retired, started, joins, executes(EndOperation)), want{update: "True MatchesSpec"}},
		{"an edit before the create call is built", then(approved, groupSpec("domain: newer.test"), started, joins, executes(EndOperation)), want{update: "True MatchesSpec"}},
	})
}

func TestAReplacementIsCheckedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		given   step
		must    bool
		refusal string
	}{
		"before the shutdown":     {replacing, true, ""},
		"after it":                {then(replacing, stops), false, ""},
		"after it and an edit":    {then(replacing, stops, moreCPUs), true, ""},
		"with a wrong spec":       {then(replacing, stops, nodeSpec("machineType: none")), false, v1alpha1.ReasonInvalidSpec},
		"in a group that is gone": {then(replacing, groupDeleted), false, v1alpha1.ReasonGroupNotReady},
		"once it is deleted":      {then(replacing, deleted), false, ""},
		"a reboot":                {rebooting, false, ""},
	} {
		s := newScene(t)
		c.given(s)
		must, refusal := s.observe().MustRecheck()
		s.Expect(must).To(Equal(c.must), name)
		s.Expect(cmp.Or(refusal, &problem.Problem{}).Reason).To(Equal(c.refusal), name)
	}
}

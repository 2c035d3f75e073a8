package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

func TestJoined(t *testing.T) {
	requests := func(objections ...*problem.Problem) step {
		return func(s *scene) { s.around.CertificateRequests = objections }
	}
	run(t, []row{
		{"at rest nothing is due", ready, want{state: StateReady, reason: v1alpha1.ReasonNodeReady, phase: v1alpha1.PhaseReady, update: "True MatchesSpec"}},
		{"a Node that has never been Ready", then(started, registers, notReady, executes(SyncNode, RevokeToken, WipeUserData)), want{state: StateNotReady, phase: v1alpha1.PhaseJoining}},
		{"and whose join has failed", then(started, registers, notReady, reports(failedJoin)), want{action: SyncNode, reason: v1alpha1.ReasonJoinFailed, stalled: true}},
		{"Ready in spite of a failed step", then(ready, reports(failedJoin), expect(want{}), condition(v1alpha1.ConditionJoined, "although step join")), want{state: StateReady}},
		{"Ready with errors in cloudInit", then(ready, reports("join 0 b29wcw=="), expect(want{}), condition(v1alpha1.ConditionJoined, "had errors: oops")), want{state: StateReady}},
		{"no cloud controller manager", then(groupSpec("externalCloudProvider: true"), ready, uninitialized), want{reason: v1alpha1.ReasonCloudProviderPending, says: "unset externalCloudProvider"}},
		{"the Node is not Ready", then(ready, notReady), want{state: StateNotReady, reason: v1alpha1.ReasonNodeNotReady, phase: v1alpha1.PhaseNotReady, says: "says the kubelet"}},
		{"the Node is deleted", then(ready, func(s *scene) { s.nodes = nil }), want{reason: v1alpha1.ReasonNodeGone, stalled: true}},
		{"the machine is gone", then(ready, vanishes), want{reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"the machine is off", then(ready, powerIs(providers.Stopped)), want{reason: v1alpha1.ReasonMachineStopped, stalled: true}},
		{"the machine has failed", then(ready, powerIs(providers.Broken)), want{reason: v1alpha1.ReasonMachineFailed, stalled: true}},
		{"the cloud cannot be read", then(ready, unreachable, expect(want{}), condition(v1alpha1.ConditionProvisioned, "Unknown CloudUnavailable"), status("Addresses", ConsistOf("10.0.0.5"))), want{state: StateReady}},
		{"its group has been deleted", then(ready, groupDeleted), want{state: StateReady, says: "Apply the group again"}},
		{"a good certificate request", then(ready, requests(nil)), want{action: ApproveCertificates}},
		{"a bad one", then(ready, requests(problem.Transientf(v1alpha1.ReasonCertificateMismatch, "no")), expect(want{}), condition(v1alpha1.ConditionCertificatePending, "CertificateMismatch")), want{}},
		{"paused", then(ready, annotate(v1alpha1.PausedAnnotation, "true"), nodeSpec("labels: [a=b]"), expect(want{}), condition(v1alpha1.ConditionPaused, "True")), want{phase: v1alpha1.PhaseReady}},
	})
}

func TestAKeyThatSomethingElseSets(t *testing.T) {
	overwritten := func(s *scene) { s.nodes[0].Labels["tier"] = "theirs" }
	round := then(overwritten, executes(SyncNode))
	fight := then(nodeSpec("labels: [tier=web]"), ready, round, round, round, round)
	noConflict := status("Conditions", Not(ContainElement(HaveField("Type", v1alpha1.ConditionNodeKeyConflict))))
	run(t, []row{
		{"is put back later", then(fight, condition(v1alpha1.ConditionNodeKeyConflict, "the label tier"), overwritten), want{after: time.Second}},
		{"and later still", then(fight, after(time.Second), round, overwritten), want{after: 2 * time.Second}},
		{"an edit does not wait", then(fight, nodeSpec("labels: [tier=db]")), want{action: SyncNode}},
		{"the conflict ends", then(fight, expect(want{after: time.Minute}), after(time.Minute), expect(want{}), noConflict), want{}},
	})
}

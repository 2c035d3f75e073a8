package lifecycle

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/quorum"
	"github.com/managednode/operator/internal/problem"
)

// etcdHas sets the members: a name alone is a healthy voter, one that ends in ! is unhealthy, and one that ends in ? a learner.
func etcdHas(names ...string) step {
	return func(s *scene) {
		s.around.ControlPlane.HasEtcd, s.around.ControlPlane.Members = true, nil
		for i, name := range names {
			s.around.ControlPlane.Members = append(s.around.ControlPlane.Members, quorum.Member{
				ID: uint64(i), Name: strings.TrimRight(name, "!?"), Healthy: !strings.HasSuffix(name, "!"), Learner: strings.HasSuffix(name, "?"),
			})
		}
	}
}

func TestControlPlane(t *testing.T) {
	var (
		server     = then(groupSpec("controlPlane: {secret: pki}"), nodeSpec("controlPlane: true"), etcdHas("b", "c"))
		othersTurn = func(s *scene) { s.around.ControlPlane.Turn = problem.Transientf(v1alpha1.ReasonWaitingForTurn, "b") }
		unreadable = func(s *scene) {
			s.around.ControlPlane.Problem = problem.Transientf(v1alpha1.ReasonEtcdUnhealthy, "no answer")
		}
		unfit = func(s *scene) {
			s.around.ControlPlane.Unfit = problem.Stalledf(v1alpha1.ReasonInvalidControlPlane, "no key")
		}
		registered = then(server, started, registers, executes(SyncNode))
		promoted   = then(registered, etcdHas("a", "b", "c"), reports("join 0"), executes(RevokeToken, WipeUserData, NoAction))
		hasTurn    = func(has bool) step { return status("ControlPlaneTurn", Equal(has)) }
	)
	run(t, []row{
		{"waits for its turn", then(server, othersTurn), want{reason: v1alpha1.ReasonWaitingForTurn}},
		{"is not created if it could not join", then(server, unfit), want{reason: v1alpha1.ReasonInvalidControlPlane, stalled: true}},
		{"nor started", then(server, created, unfit), want{state: StateStarting, reason: v1alpha1.ReasonInvalidControlPlane, stalled: true}},
		{"nor beside an unhealthy member", then(server, etcdHas("b", "c!")), want{reason: v1alpha1.ReasonEtcdUnhealthy}},
		{"is not Ready without a member", then(registered, hasTurn(true)), want{state: StateNotReady, reason: v1alpha1.ReasonWaitingForMember, says: "no member"}},
		{"nor as a learner", then(registered, etcdHas("a?", "b", "c")), want{says: "not a healthy voter"}},
		{"nor before its script ends", then(registered, etcdHas("a", "b", "c")), want{says: "script has not finished"}},
		{"nor while etcd cannot be read", then(registered, unreadable), want{reason: v1alpha1.ReasonEtcdUnhealthy}},
		{"its join fails", then(registered, reports(failedJoin)), want{reason: v1alpha1.ReasonJoinFailed, stalled: true}},
		{"its join times out", then(registered, after(30*time.Minute), executes(RevokeToken), hasTurn(false)), want{reason: v1alpha1.ReasonJoinTimeout, stalled: true}},
		{"a healthy voter counts in spite of its report", then(registered, etcdHas("a", "b", "c"), reports(failedJoin)), want{state: StateReady, action: RevokeToken}},
		{"gives its turn up", then(promoted, hasTurn(false)), want{state: StateReady}},

		{"leaves in its turn", then(promoted, deleted, othersTurn), want{state: StateWaitingForQuorum, reason: v1alpha1.ReasonWaitingForTurn}},
		{"leaves etcd after the drain", then(promoted, deleted, executes(TakeTurn, CordonNode)), want{state: StateLeavingEtcd, action: RemoveEtcdMember}},
		{"and only then stops", then(promoted, deleted, executes(TakeTurn, CordonNode), etcdHas("b", "c")), want{action: ShutDownMachine}},
		{"the last member stays", then(promoted, etcdHas("a"), annotate(v1alpha1.ForceDeleteAnnotation, "true"), deleted), want{reason: v1alpha1.ReasonQuorumAtRisk, stalled: true}},
		{"a member that the quorum needs gives its turn up", then(promoted, deleted, executes(TakeTurn), etcdHas("a", "b!", "c"), executes(NoAction), hasTurn(false)), want{reason: v1alpha1.ReasonQuorumAtRisk, stalled: true}},
		{"the last server of an external datastore stays", then(promoted, func(s *scene) { s.around.ControlPlane = ControlPlane{Alone: true} }, deleted), want{reason: v1alpha1.ReasonQuorumAtRisk, stalled: true}},

		{"one of two is not rebooted", then(promoted, etcdHas("a", "b"), inPlace, moreCPUs), want{update: "QuorumAtRisk"}},
		{"one of three is, and stays a member", then(promoted, inPlace, moreCPUs, begins, executes(TakeTurn), stops, executes(ResizeMachine, PowerOnMachine, MarkResumed), reboots, etcdHas("a!", "b", "c")), want{state: StateResuming, after: etcdPoll}},
		{"none is replaced that could not join again", then(promoted, etcdHas("a", "b", "c", "d", "e!"), byPolicy, newDomain), want{update: "EtcdUnhealthy"}},
		{"repair does not reset one that the quorum needs", then(repairs, promoted, func(s *scene) { s.around.GroupHealth.Members = 3 }, etcdHas("a", "b!", "c"), notReady, executes(NoAction), after(5*time.Minute)), want{says: "needs this member"}},
	})
}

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

var repairs = groupSpec("repair: {after: 5m}")

func TestRepair(t *testing.T) {
	var (
		tooLong   = then(expect(want{after: 5 * time.Minute}), after(5*time.Minute))
		unhealthy = then(repairs, ready, func(s *scene) { s.around.GroupHealth = rollout.Tally{Members: 2, Unhealthy: 1} }, notReady, tooLong)
		restarted = then(unhealthy, executes(RestartMachine), tooLong)
		refuses   = func(kind providers.Kind) step {
			return func(s *scene) { s.mn.Status = *s.observe().RecordRestart(providers.Errorf(kind, "no")).Status() }
		}
	)
	run(t, []row{
		{"is off by default", then(ready, notReady, expect(want{}), after(time.Hour)), want{state: StateNotReady}},
		{"restarts first", unhealthy, want{action: RestartMachine, reason: v1alpha1.ReasonRepairing}},
		{"then replaces", then(restarted, begins, status("Operation.Repair", BeTrue())), want{action: CordonNode}},
		{"also a machine that the cloud will not start", then(unhealthy, powerIs(providers.Stopped), refuses(providers.OutOfCapacity), after(5*time.Minute)), want{action: BeginOperation}},
		{"but not for want of a permission", then(unhealthy, refuses(providers.Unauthorized), after(5*time.Minute)), want{action: RestartMachine}},
		{"restarts a node whose update waits for its kubelet", then(unhealthy, inPlace, newKey), want{action: RestartMachine}},
		{"and then replaces it", then(restarted, inPlace, newKey, begins, status("Operation.Repair", BeTrue())), want{action: CordonNode}},
		{"unless the Node comes back", then(restarted, begins, nodeReady(corev1.ConditionTrue)), want{action: CancelOperation}},
		{"replaces a machine that is gone", then(unhealthy, vanishes), want{action: BeginOperation}},
		{"not while the cloud cannot be read", then(unhealthy, unreachable), want{}},
		{"leaves a hidden machine alone while its Node is Ready", then(repairs, ready, vanishes, executes(NoAction), after(time.Hour)), want{reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"never replaces a protected node", then(nodeSpec("deletionProtection: true"), restarted), want{says: "cannot run: deletionProtection"}},
		{"nor a retained one", then(nodeSpec("deletionPolicy: Retain"), restarted), want{says: "deletionPolicy is Retain"}},
		{"waits for the budget", then(restarted, peers(rollout.Member{Name: "b", Updating: true})), want{says: "maxUnavailable"}},
		{"stops when too many are unhealthy", then(unhealthy, func(s *scene) { s.around.GroupHealth.Unhealthy = 2 }), want{says: "2 nodes of the group are unhealthy"}},
	})
}

package lifecycle

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestDrain(t *testing.T) {
	var (
		cordoned = then(ready, deleted, executes(CordonNode))
		force    = annotate(v1alpha1.ForceDeleteAnnotation, "true")
		timedOut = then(cordoned, runsPod, groupSpec("timeouts: {drain: 10m}"), after(10*time.Minute))
		volumes  = func(s *scene) { s.around.Workload.Volumes = []string{"data"} }
		operator = func(canMove bool) step {
			return func(s *scene) { s.around.Workload.Self, s.around.OperatorCanMove = &corev1.Pod{}, canMove }
		}
		evicts = func(blocked ...string) step {
			return func(s *scene) {
				s.pass(func(o *Observation, d Decision) (*Observation, Decision) {
					return o, d.AfterEviction(o, []string{"default/web"}, blocked)
				})
			}
		}
		used = then(rebooting, force, stops, executes(ResizeMachine, PowerOnMachine, MarkResumed), reboots, executes(EndOperation))
	)
	run(t, []row{
		{"cordons first", then(ready, runsPod, deleted), want{state: StateDraining, action: CordonNode, phase: v1alpha1.PhaseDraining}},
		{"evicts, however long it takes", then(cordoned, runsPod, after(100*time.Hour), evicts(), condition(v1alpha1.ConditionReady, "leave Node a: default/web")), want{action: EvictPods, after: drainPoll}},
		{"names the way out", then(cordoned, runsPod, evicts("default/db"), condition(v1alpha1.ConditionReady, "DrainBlocked: Pods cannot be evicted: default/db")), want{action: EvictPods}},
		{"deletes pods after the timeout", timedOut, want{action: DeletePods}},
		{"not one that came after it", then(timedOut, func(s *scene) { s.around.Workload.Pods[0].CreationTimestamp.Time = s.now.Add(time.Second) }), want{action: ShutDownMachine}},
		{"nor one whose grace period is over", then(timedOut, func(s *scene) { s.around.Workload.Pods[0].DeletionTimestamp = new(metav1.NewTime(s.now)) }), want{action: ShutDownMachine}},
		{"force-delete skips pods and volumes", then(cordoned, runsPod, volumes, force), want{action: ShutDownMachine}},
		{"but not the operator", then(cordoned, operator(true), force), want{action: EvictOperator}},
		{"which needs another Node", then(cordoned, operator(false)), want{reason: v1alpha1.ReasonOperatorCannotMove, stalled: true}},
		{"waits for volumes", then(cordoned, volumes), want{action: AwaitVolumes, reason: v1alpha1.ReasonWaitingForVolumes, says: "data"}},
		{"until the timeout", then(cordoned, volumes, executes(AwaitVolumes), after(5*time.Minute)), want{action: ShutDownMachine}},
		{"force-delete is removed after one use", then(used, func(s *scene) { s.details.ForceDeleteRemovable = true }), want{action: RemoveForceDelete}},
		{"or else no longer counts", then(used, deleted, executes(CordonNode), runsPod, evicts("default/db"), condition(v1alpha1.ConditionReady, "has been used once")), want{action: EvictPods}},
	})
}

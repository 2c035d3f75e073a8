package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// fails has the next action fail.
func fails(p *problem.Problem) step {
	return func(s *scene) {
		s.pass(func(o *Observation, d Decision) (*Observation, Decision) { return o, d.Failed(o, p, time.Second) })
	}
}

func TestWhatIsReported(t *testing.T) {
	var (
		look   = func(s *scene) { s.pass(func(o *Observation, d Decision) (*Observation, Decision) { return o, d }) }
		denied = problem.Stalledf(v1alpha1.ReasonUnauthorized, "denied")
	)
	for _, c := range []struct {
		name  string
		given step
		phase v1alpha1.Phase
		// code is that of kubernetes-vmware-autoscaler. event is the last pass's type and reason.
		code  int32
		event string
	}{
		{"a create call", requested, v1alpha1.PhaseProvisioning, 1, "Normal Creating"},
		{"a failed action", fails(denied), v1alpha1.PhaseFailed, 3, "Warning Unauthorized"},
		{"the same failure again", then(fails(denied), fails(denied)), v1alpha1.PhaseFailed, 3, ""},
		{"a full queue", fails(problem.Of(providers.Queuedf(time.Second, "later"))), v1alpha1.PhasePending, 0, ""},
		{"no group", then(noGroup, look), v1alpha1.PhasePending, 6, "Warning GroupNotFound"},
		{"a limit", then(groupSpec("limits: {max: {vcpus: 1}}"), look), v1alpha1.PhaseFailed, 7, "Warning LimitReached"},
		{"joining", started, v1alpha1.PhaseJoining, 1, ""},
		{"a Node that cannot be labeled", then(started, registers, fails(denied)), v1alpha1.PhaseJoining, 1, "Warning Unauthorized"},
		{"Ready", then(started, registers, executes(SyncNode)), v1alpha1.PhaseReady, 2, ""},
		{"Ready again", then(ready, notReady, executes(NoAction), nodeReady(corev1.ConditionTrue), executes(NoAction)), v1alpha1.PhaseReady, 2, "Normal NodeReady"},
		{"at rest", ready, v1alpha1.PhaseReady, 2, ""},
		{"an update that cannot begin", then(ready, inPlace, nodeSpec("vcpus: 4"), fails(denied), condition(v1alpha1.ConditionStalled, "denied")), v1alpha1.PhaseReady, 2, "Warning Unauthorized"},
		{"an update that fails", then(resizing, cloudFails, look), v1alpha1.PhaseUpdating, 2, "Warning UpdateFailed"},
		{"a missing machine", then(ready, vanishes, look), v1alpha1.PhaseNotReady, 5, "Warning MachineMissing"},
		{"a deletion", then(ready, deleted, look), v1alpha1.PhaseDraining, 4, "Normal Draining"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, event := newScene(t), ""
			if c.given(s); s.event != nil {
				event = s.event.Type + " " + s.event.Reason
			}
			s.Expect(s.mn.Status).To(And(HaveField("Phase", c.phase), HaveField("Code", c.code)))
			s.Expect(event).To(Equal(c.event))
		})
	}
}

func TestAPassAtRestChangesNoStatus(t *testing.T) {
	s := newScene(t)
	ready(s)
	before := s.mn.Status.DeepCopy()
	then(after(time.Hour), executes(NoAction))(s)
	s.Expect(&s.mn.Status).To(Equal(before))
}

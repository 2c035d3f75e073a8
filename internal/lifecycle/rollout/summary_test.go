package rollout

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

func named(name string) *v1alpha1.ManagedNode {
	return &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestOrder(t *testing.T) {
	server := named("z")
	server.Spec.ControlPlane = true
	want := []*v1alpha1.ManagedNode{server, named("db"), named("db-01"), named("db-1"), named("db-2"), named("db-10"), named("db-99999999999999999999999"), named("web-0")}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, Order)
	NewWithT(t).Expect(got).To(Equal(want))
}

// waiting is a Ready node whose condition UpToDate has the reason.
func waiting(reason string, edits ...func(*v1alpha1.ManagedNodeStatus)) *v1alpha1.ManagedNode {
	mn, is := named(reason), metav1.ConditionFalse
	if reason == v1alpha1.ReasonMatchesSpec {
		is = metav1.ConditionTrue
	}
	mn.Status.Phase, mn.Status.Conditions = v1alpha1.PhaseReady, []metav1.Condition{{Type: v1alpha1.ConditionUpToDate, Status: is, Reason: reason}}
	for _, edit := range edits {
		edit(&mn.Status)
	}
	return mn
}

func TestARolloutFromStartToEnd(t *testing.T) {
	operation := func(op v1alpha1.Operation) *v1alpha1.ManagedNode {
		return waiting(v1alpha1.ReasonUpdating, func(s *v1alpha1.ManagedNodeStatus) { s.Operation = &op })
	}
	var (
		done     = waiting(v1alpha1.ReasonMatchesSpec)
		queued   = waiting(v1alpha1.ReasonWaitingForTurn)
		settling = waiting(v1alpha1.ReasonMatchesSpec, func(s *v1alpha1.ManagedNodeStatus) { s.Updated = &v1alpha1.Updated{} })
		refused  = waiting(v1alpha1.ReasonInvalidSpec, func(s *v1alpha1.ManagedNodeStatus) {
			s.Conditions = append(s.Conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Reason: v1alpha1.ReasonInvalidSpec})
		})
		group = &v1alpha1.NodeGroup{}
		g     = NewWithT(t)
	)
	group.Spec.Rollout.Windows = []v1alpha1.Window{{Schedule: "0 12 * * *", Duration: v1alpha1.Duration{Duration: metav1.Duration{Duration: time.Hour}}}}
	for i, step := range []struct {
		other  *v1alpha1.ManagedNode
		state  v1alpha1.RolloutState
		events []string
	}{
		{named("new"), v1alpha1.RolloutComplete, nil},
		{operation(v1alpha1.Operation{Action: v1alpha1.ActionStop}), v1alpha1.RolloutComplete, nil},
		{operation(v1alpha1.Operation{Repair: true}), v1alpha1.RolloutComplete, nil},
		{refused, v1alpha1.RolloutStalled, nil},
		{waiting(v1alpha1.ReasonDiffersFromSpec), v1alpha1.RolloutWaitingForApproval, nil},
		{queued, v1alpha1.RolloutProgressing, nil},
		{operation(v1alpha1.Operation{}), v1alpha1.RolloutProgressing, []string{v1alpha1.ReasonRolloutStarted}},
		{waiting(v1alpha1.ReasonWaitingForWindow), v1alpha1.RolloutWaitingForWindow, nil},
		{operation(v1alpha1.Operation{Failure: "no"}), v1alpha1.RolloutHalted, []string{v1alpha1.ReasonRolloutHalted}},
		{settling, v1alpha1.RolloutProgressing, []string{v1alpha1.ReasonRolloutResumed}},
		{done, v1alpha1.RolloutComplete, []string{v1alpha1.ReasonRolloutEnded}},
	} {
		summary := Summarize([]*v1alpha1.ManagedNode{done, step.other})
		status, until := summary.Status(group, time.Unix(0, 0))
		var reasons []string
		for _, e := range summary.Events(group.Status.Rollout, status) {
			reasons = append(reasons, e.Reason)
		}
		g.Expect(status.State).To(Equal(step.state), "step %d", i)
		g.Expect(reasons).To(Equal(step.events), "step %d", i)
		g.Expect([]int64{status.NextWindow.Unix(), until.Unix()}).To(HaveEach(BeEquivalentTo(12 * 3600)))
		group.Status.Rollout = status
	}
}

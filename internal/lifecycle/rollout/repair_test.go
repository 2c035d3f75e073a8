package rollout

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestTally(t *testing.T) {
	var (
		ready     = &v1alpha1.ManagedNode{Status: v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseReady}}
		down      = &v1alpha1.ManagedNode{Status: v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseNotReady}}
		repairing = &v1alpha1.ManagedNode{Status: v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseUpdating, Operation: &v1alpha1.Operation{Repair: true}}}
	)
	for name, c := range map[string]struct {
		// The first member is the unhealthy node.
		members            []*v1alpha1.ManagedNode
		limit              *intstr.IntOrString
		unhealthy, allowed int
	}{
		"the default rounds up":           {[]*v1alpha1.ManagedNode{down, ready}, nil, 1, 1},
		"its own status is behind":        {[]*v1alpha1.ManagedNode{ready, down}, nil, 2, 1},
		"one that is being replaced":      {[]*v1alpha1.ManagedNode{down, repairing, ready}, new(intstr.FromInt32(2)), 2, 2},
		"a percentage of all the members": {[]*v1alpha1.ManagedNode{down, ready, ready, ready}, new(intstr.FromString("50%")), 1, 2},
	} {
		var tally Tally
		for _, mn := range c.members {
			tally.Count(mn)
		}
		if unhealthy, allowed := tally.With(c.members[0], &v1alpha1.Repair{MaxUnhealthy: c.limit}); unhealthy != c.unhealthy || allowed != c.allowed {
			t.Errorf("%s: got %d of %d, want %d of %d", name, unhealthy, allowed, c.unhealthy, c.allowed)
		}
	}
}

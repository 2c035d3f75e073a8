package rollout

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
)

var defaultMaxUnhealthy = intstr.FromString("20%")

// Tally counts the nodes of a group, for repair.maxUnhealthy.
type Tally struct{ Members, Unhealthy int }

// Count adds one node, going by its status.
func (t *Tally) Count(mn *v1alpha1.ManagedNode) {
	if t.Members++; countsAsUnhealthy(mn) {
		t.Unhealthy++
	}
}

func countsAsUnhealthy(mn *v1alpha1.ManagedNode) bool {
	op := mn.Status.Operation
	return mn.Status.Phase == v1alpha1.PhaseNotReady || op != nil && op.Repair
}

// With returns how many nodes are unhealthy if mn is, whatever its status says, and how many repair allows. mn has been counted.
func (t Tally) With(mn *v1alpha1.ManagedNode, repair *v1alpha1.Repair) (unhealthy, allowed int) {
	if unhealthy = t.Unhealthy; !countsAsUnhealthy(mn) {
		unhealthy++
	}
	// The schema has checked the percentage.
	allowed, _ = intstr.GetScaledValueFromIntOrPercent(cmp.Or(repair.MaxUnhealthy, &defaultMaxUnhealthy), t.Members, true)
	return unhealthy, allowed
}

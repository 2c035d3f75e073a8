package admission

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
)

var defaultMaxUnhealthy = intstr.FromString("20%")

// Unhealthy counts the unhealthy nodes of mn's group, of which mn is one, and how many repair allows. others may hold mn and strangers.
func Unhealthy(mn *v1alpha1.ManagedNode, repair *v1alpha1.Repair, others []v1alpha1.ManagedNode) (unhealthy, allowed int) {
	members, unhealthy := 1, 1
	for i := range others {
		if other := &others[i]; other.Name != mn.Name && other.Spec.NodeGroup == mn.Spec.NodeGroup {
			members++
			if op := other.Status.Operation; other.Status.Phase == v1alpha1.PhaseNotReady || op != nil && op.Repair {
				unhealthy++
			}
		}
	}
	// The schema has checked the percentage.
	allowed, _ = intstr.GetScaledValueFromIntOrPercent(cmp.Or(repair.MaxUnhealthy, &defaultMaxUnhealthy), members, true)
	return unhealthy, allowed
}

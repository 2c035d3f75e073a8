//go:build chaos

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// crash stops the guest of any node at rest, and leaves it to repair. It spares a control-plane node that etcd's quorum may need.
func (u *user) crash(ctx context.Context) {
	var all v1alpha1.ManagedNodeList
	if slices.ContainsFunc(u.slots, func(s *slot) bool { return s.dirty && s.isServer }) || u.k8s.List(ctx, &all) != nil {
		return
	}
	planeBusy := slices.ContainsFunc(all.Items, func(mn v1alpha1.ManagedNode) bool {
		return mn.Spec.ControlPlane && (!atRest(&mn) || mn.Annotations[v1alpha1.ReplaceAnnotation]+mn.Annotations[v1alpha1.RebootAnnotation] != "")
	})
	healthy := slices.DeleteFunc(all.Items, func(mn v1alpha1.ManagedNode) bool {
		return !atRest(&mn) || mn.Status.Phase != v1alpha1.PhaseReady || mn.Spec.ControlPlane && planeBusy
	})
	if len(healthy) == 0 {
		return
	}
	// Not the user's own source, whose sequence must not depend on timing.
	mn := &healthy[rand.IntN(len(healthy))]
	for _, s := range u.slots {
		if s.object() == mn.Name {
			u.checkRename(s) // A repair may replace the machine.
		}
	}
	u.monitor.workload.lose(mn.Status.NodeName)
	if !u.fleet.Crash(mn.Status.NodeName) {
		return
	}
	u.journal.work.add("crashed guests", 1)
	u.journal.note("USER %s %s", crash, mn.Name)
	// Until the operator has noticed, the next edit would take this node for a healthy one.
	for u.k8s.Get(ctx, client.ObjectKeyFromObject(mn), mn) == nil && mn.Status.Phase == v1alpha1.PhaseReady && sleep(ctx, glance) {
		continue
	}
}

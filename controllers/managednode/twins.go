package managednode

import (
	"context"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// twin is a further machine from an order that was sent twice.
type twin struct {
	*providers.Machine
	hasNode bool
}

// pickMachine says which of the machines that bear the mark is this node's. Where
// a resent order does not explain that there are several, none is touched.
func (r *Reconciler) pickMachine(ctx context.Context, w *world) error {
	machines, record := w.seen.Machines, w.record()
	foreign := func(m *providers.Machine) bool { return m.InstanceUID != record.InstanceUID }
	if record == nil || !record.Resent || slices.ContainsFunc(machines, foreign) {
		if len(machines) > 1 {
			w.seen, w.cloudProblem = providers.Observation{}, problem.Stalledf(v1alpha1.ReasonAmbiguous,
				"The machines %s all bear this node's mark, so none is touched; remove all but one in the cloud", providerIDs(machines))
		} else if len(machines) == 1 {
			w.current = machines[0]
		}
		return nil
	}
	for _, m := range machines {
		found, err := r.nodesWith(ctx, byIdentity, nodes.Identities(m.ProviderID, m.SystemUUID)...)
		if err != nil {
			return err
		}
		w.twins = append(w.twins, twin{m, len(found) > 0})
	}
	recorded := func(t twin) bool { return t.ProviderID == w.mn.Status.ProviderID }
	preferences := []func(twin) bool{recorded}
	// Once a machine has joined, or is being deleted, no other takes its place, even while it cannot be seen.
	if !w.fulfilled() || !w.joined() && !w.leaving() {
		preferences = []func(twin) bool{
			func(t twin) bool { return t.hasNode },
			func(t twin) bool { return recorded(t) && t.Power != providers.Broken },
			func(t twin) bool { return t.Power != providers.Broken },
			recorded, func(twin) bool { return true },
		}
	}
	for _, preferred := range preferences {
		if i := slices.IndexFunc(w.twins, preferred); i >= 0 {
			w.current = w.twins[i].Machine
			w.twins = slices.Delete(w.twins, i, i+1)
			break
		}
	}
	return nil
}

// idleTwin returns a twin that has no Node, or nil.
func (w *world) idleTwin() *providers.Machine {
	if i := slices.IndexFunc(w.twins, func(t twin) bool { return !t.hasNode }); i >= 0 {
		return w.twins[i].Machine
	}
	return nil
}

// twinProblem reports a twin that has joined. Pods may run on it, so only a person's delete removes it.
func twinProblem(w *world) *problem.Problem {
	if i := slices.IndexFunc(w.twins, func(t twin) bool { return t.hasNode }); i >= 0 {
		return problem.Stalledf(v1alpha1.ReasonAmbiguous,
			"An order that got no answer has yielded a second machine, %s, which has joined too; drain it and delete it in the cloud. Deleting this ManagedNode removes both", w.twins[i].ProviderID)
	}
	return nil
}

func providerIDs(machines []*providers.Machine) string {
	var ids []string
	for _, m := range machines {
		ids = append(ids, m.ProviderID)
	}
	slices.Sort(ids)
	return strings.Join(ids, ", ")
}

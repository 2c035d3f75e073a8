package nodegroup

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

// recount is how long a group gathers changes to its members. Counting reads them all.
const recount = time.Second

// tally is what a group's status counts of one member.
type tally struct {
	stage           rollout.Stage
	ready, upToDate bool
}

func tallyOf(mn *v1alpha1.ManagedNode) tally {
	return tally{rollout.StageOf(mn), mn.Status.Phase == v1alpha1.PhaseReady, meta.IsStatusConditionTrue(mn.Status.Conditions, v1alpha1.ConditionUpToDate)}
}

// busyMembers has, by group, the nodes that the operator is at work on. More changes are to be expected while there are any.
type busyMembers struct {
	mu      sync.Mutex
	byGroup map[string]sets.Set[string]
}

// note records a member that exists or is gone, and reports whether it was the last of its group to be busy.
func (b *busyMembers) note(mn *v1alpha1.ManagedNode, exists bool) (last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	group, names := mn.Spec.NodeGroup, b.byGroup[mn.Spec.NodeGroup]
	if exists && !slices.Contains([]v1alpha1.Phase{v1alpha1.PhaseReady, v1alpha1.PhaseNotReady, v1alpha1.PhaseStopped, v1alpha1.PhaseFailed}, mn.Status.Phase) {
		if b.byGroup == nil {
			b.byGroup = map[string]sets.Set[string]{}
		}
		if names == nil {
			b.byGroup[group] = sets.New[string]()
		}
		b.byGroup[group].Insert(mn.Name)
		return false
	}
	last = names.Has(mn.Name) && len(names) == 1
	if delete(names, mn.Name); len(names) == 0 {
		delete(b.byGroup, group)
	}
	return last
}

// recountAfter says whether and when a change to a member calls for a new count. The count is
// prompt once the work has ended, and for the start or the failure of an update, which may be brief.
func (b *busyMembers) recountAfter(before, after *v1alpha1.ManagedNode) (due bool, delay time.Duration) {
	switch was, is := tallyOf(before), tallyOf(after); {
	case b.note(after, true), was.stage != is.stage && (is.stage == rollout.Updating || is.stage == rollout.Failed):
		return true, 0
	default:
		return was != is, recount
	}
}

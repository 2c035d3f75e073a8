package nodeset

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
)

// Members are the ManagedNodes whose names are those of a set.
type Members struct {
	// Kept are the members that are to stay, lowest ordinal first. Surplus are the others, highest first.
	Kept, Surplus []*v1alpha1.ManagedNode
	// Missing are the ordinals that have no ManagedNode. Foreign names those that have one which is not the set's.
	Missing []int
	Foreign []string
}

// Sort ignores the ManagedNodes that have other names.
func Sort(set *v1alpha1.ManagedNodeSet, all []v1alpha1.ManagedNode) (m Members) {
	wanted := make([]*v1alpha1.ManagedNode, Replicas(set))
	for i := range all {
		switch name, ordinal := Split(all[i].Name); {
		case name != set.Name:
		case ordinal < len(wanted):
			wanted[ordinal] = &all[i]
		case Owns(set, &all[i]):
			m.Surplus = append(m.Surplus, &all[i])
		}
	}
	slices.SortFunc(m.Surplus, func(a, b *v1alpha1.ManagedNode) int { return rollout.CompareNames(b.Name, a.Name) })
	for ordinal, mn := range wanted {
		switch {
		case mn == nil:
			m.Missing = append(m.Missing, ordinal)
		case Owns(set, mn):
			m.Kept = append(m.Kept, mn)
		default:
			m.Foreign = append(m.Foreign, mn.Name)
		}
	}
	return m
}

// NextToRemove returns the surplus member to delete now, or else why the next one waits, if there is one. peers are all of the group's nodes.
// A member that is out of service anyway may go before its turn, since it would otherwise use up the budget for the higher ones.
func (m Members) NextToRemove(group *v1alpha1.NodeGroup, peers []rollout.Member) (*v1alpha1.ManagedNode, *problem.Problem) {
	var waits *problem.Problem
	for _, mn := range m.Surplus {
		self := slices.IndexFunc(peers, func(p rollout.Member) bool { return p.Name == mn.Name })
		switch blocker := Blocker(mn); {
		case mn.DeletionTimestamp != nil:
		case blocker != nil:
			return nil, cmp.Or(waits, blocker)
		case self < 0, peers[self].Down, !mn.HasMachine(), mn.Status.Phase == v1alpha1.PhaseStopped && waits == nil, mn.Status.MovesTo != "":
			return mn, nil
		case waits == nil:
			if waits = rollout.MayDisrupt(group, slices.Delete(slices.Clone(peers), self, self+1)); waits == nil {
				return mn, nil
			}
			waits.Reason, waits.Message = v1alpha1.ReasonScalingDown, fmt.Sprintf("%s is the next to be removed. %s", mn.Name, waits.Message)
		}
	}
	return nil, waits
}

// Blocker says why a surplus member is not deleted, and neither is any lower one.
func Blocker(mn *v1alpha1.ManagedNode) *problem.Problem {
	switch {
	case mn.DecodeError != "":
		return problem.Stalledf(v1alpha1.ReasonUndecodable, "%s is not removed until you correct it: %s", mn.Name, mn.DecodeError)
	case mn.Spec.DeletionProtection && mn.Status.MovesTo == "":
		return problem.Stalledf(v1alpha1.ReasonDeletionProtected, "%s has deletionProtection, so it is not removed, and neither is a lower number. Set that to false, in the template if it is there", mn.Name)
	case mn.IsPaused():
		return problem.Stalledf(v1alpha1.ReasonPaused, "%s is paused, so it is not removed, and neither is a lower number. Remove its annotation %s", mn.Name, v1alpha1.PausedAnnotation)
	}
	return nil
}

// Conflict says that a member cannot be created because its name is taken, or is nil.
func (m Members) Conflict() *problem.Problem {
	if len(m.Foreign) == 0 {
		return nil
	}
	return problem.Stalledf(v1alpha1.ReasonNameConflict,
		"This set did not create %s, and leaves that alone. Delete it, or give the set another name. With deletionPolicy: Retain on it, the set's member gets its machine", problem.Enumerate(m.Foreign))
}

// Status returns the set's status. blocker is what has kept the set from creating, updating or removing a member, or nil.
func (m Members) Status(set *v1alpha1.ManagedNodeSet, blocker *problem.Problem, now metav1.Time) v1alpha1.ManagedNodeSetStatus {
	all := slices.Concat(m.Kept, m.Surplus)
	summary := rollout.Summarize(all)
	status := v1alpha1.ManagedNodeSetStatus{
		ObservedGeneration: set.Generation, Conditions: slices.Clone(set.Status.Conditions), Selector: v1alpha1.SetLabel + "=" + set.Name,
		Replicas: summary.Nodes, ReadyReplicas: summary.Ready,
	}
	for _, mn := range all {
		if mn.Status.ObservedGeneration == mn.Generation && meta.IsStatusConditionTrue(mn.Status.Conditions, v1alpha1.ConditionUpToDate) {
			status.UpToDateReplicas++
		}
		if mn.Status.MovesTo != "" {
			status.MovingReplicas++
		}
	}
	c := conditions.Writer{Conditions: &status.Conditions, Generation: set.Generation, Now: now.Time}
	if p := cmp.Or(m.Conflict(), blocker, stalledMember(all), m.progress()); p != nil {
		c.NotReady(p.Stalled, p.Reason, p.Message)
	} else {
		c.Ready(v1alpha1.ReasonNodesReady, fmt.Sprintf("%d of %d nodes are Ready, and %d up to date", status.ReadyReplicas, status.Replicas, status.UpToDateReplicas))
	}
	return status
}

// stalledMember prefers a member that has failed to those that wait for it.
func stalledMember(all []*v1alpha1.ManagedNode) (p *problem.Problem) {
	for _, mn := range all {
		c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionStalled)
		if c != nil && c.ObservedGeneration == mn.Generation && (p == nil || p.Reason == v1alpha1.ReasonUpdatesHalted && c.Reason != p.Reason) {
			p = problem.Stalledf(c.Reason, "%s: %s", mn.Name, c.Message)
		}
	}
	return p
}

// progress says what the set waits for. An update that waits for approval, a window or the end of a pause leaves it Ready.
func (m Members) progress() *problem.Problem {
	var unready, updating []string
	for _, mn := range m.Kept {
		c, phase := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate), mn.Status.Phase
		switch {
		case c != nil && (c.Reason == v1alpha1.ReasonUpdating || c.Reason == v1alpha1.ReasonWaitingForTurn):
			updating = append(updating, mn.Name)
		case mn.Status.ObservedGeneration != mn.Generation, mn.DeletionTimestamp != nil, phase != v1alpha1.PhaseReady && phase != v1alpha1.PhaseStopped:
			unready = append(unready, mn.Name)
		}
	}
	switch {
	case len(m.Missing) > 0:
		return problem.Transientf(v1alpha1.ReasonScalingUp, "Members to create: %d", len(m.Missing))
	case len(m.Surplus) > 0:
		return problem.Transientf(v1alpha1.ReasonScalingDown, "Removing %s", m.Surplus[0].Name)
	case len(updating) > 0:
		return problem.Transientf(v1alpha1.ReasonUpdating, "Waiting for the update of %s", problem.Enumerate(updating))
	case len(unready) > 0:
		return problem.Transientf(v1alpha1.ReasonWaitingForNodes, "Waiting for %s to be Ready", problem.Enumerate(unready))
	}
	return nil
}

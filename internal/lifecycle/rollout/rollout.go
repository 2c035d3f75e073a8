// Package rollout decides when a group can afford to update another node. It does no I/O.
package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

// Member is a node of a group, as the budget sees it.
type Member struct {
	Name string
	// Down says that it is not Ready and has not been stopped on purpose, or is being deleted.
	Down bool
	// Updating says that an update or a repair is under way.
	Updating bool
	// Updated says that it has not been Ready for minReady since its update.
	Updated bool
	// Failed says that its update has failed, or that it failed within minReady afterwards.
	Failed bool
	// Ahead says that it precedes the node in question in the group's Order, and waits for its turn too.
	Ahead bool
}

// MemberOf reads a member from a ManagedNode's status. One that has no machine yet is no node of the
// group, and does not count: it may be waiting for the very address or limit that an update frees.
func MemberOf(mn *v1alpha1.ManagedNode) Member {
	op := mn.Status.Operation
	if op == nil && mn.Status.Machine == nil {
		return Member{Name: mn.Name}
	}
	return Member{
		Name: mn.Name, Down: mn.Status.Phase != v1alpha1.PhaseReady && mn.Status.Phase != v1alpha1.PhaseStopped || mn.DeletionTimestamp != nil,
		Updating: op != nil && !op.Ended, Updated: mn.Status.Updated != nil, Failed: Failure(&mn.Status) != "",
	}
}

// Failure says why a node halts its group's rollout, or is empty.
func Failure(status *v1alpha1.ManagedNodeStatus) string {
	switch {
	case status.Operation != nil && status.Operation.Failure == "" && status.Operation.Earlier != nil:
		return status.Operation.Earlier.Failure
	case status.Operation != nil:
		return status.Operation.Failure
	case status.Updated != nil:
		return status.Updated.Failure
	}
	return ""
}

// Available reports whether the member is outside the group's maxUnavailable.
func (m Member) Available() bool { return !m.Down && !m.Updating && !m.Updated }

// Matters reports whether the member can hold back another.
func (m Member) Matters() bool { return m.Failed || !m.Available() }

// MayUpdate says why self cannot begin an update now, or returns nil. peers are the group's other members that matter.
func MayUpdate(group *v1alpha1.NodeGroup, self Member, peers []Member) *problem.Problem {
	if p := halted(self, peers); p != nil || self.Down {
		return p
	}
	return MayDisrupt(group, peers)
}

// MayDisrupt says why the group cannot afford to lose one more node beside peers, or returns nil.
func MayDisrupt(group *v1alpha1.NodeGroup, peers []Member) *problem.Problem {
	if len(names(peers, func(m Member) bool { return !m.Available() || m.Ahead })) < maxUnavailable(group) {
		return nil
	}
	// Those that are being updated are not named, or each step of a rollout would rewrite the status of all that wait.
	if down := names(peers, func(m Member) bool { return m.Down && !m.Updating }); len(down) > 0 {
		return problem.Transientf(v1alpha1.ReasonWaitingForTurn,
			"Nodes that are not Ready count against the group's maxUnavailable of %d: %s. Fix or delete them", maxUnavailable(group), problem.Enumerate(down))
	}
	return waitForBudget()
}

// MayRepair says why self, which is down, cannot be replaced now. At most maxUnavailable nodes are replaced at a time.
func MayRepair(group *v1alpha1.NodeGroup, self Member, peers []Member) *problem.Problem {
	if p := halted(self, peers); p != nil || self.Failed {
		return p
	}
	if len(names(peers, func(m Member) bool { return m.Updating })) >= maxUnavailable(group) {
		return waitForBudget()
	}
	return nil
}

func waitForBudget() *problem.Problem {
	return problem.Transientf(v1alpha1.ReasonWaitingForTurn, "It waits until the group's maxUnavailable allows it")
}

// halted exempts a node that is being fixed itself, or two failed nodes would wait for each other.
func halted(self Member, peers []Member) *problem.Problem {
	failed := names(peers, func(m Member) bool { return m.Failed })
	if len(failed) == 0 || self.Failed || self.Updating {
		return nil
	}
	return problem.Stalledf(v1alpha1.ReasonUpdatesHalted, "The rollout is halted, because the update of %s has failed. Fix that first; its condition UpToDate has the cause", problem.Enumerate(failed))
}

func maxUnavailable(group *v1alpha1.NodeGroup) int { return int(max(group.Spec.MaxUnavailable, 1)) }

func names(members []Member, match func(Member) bool) (found []string) {
	for _, m := range members {
		if match(m) {
			found = append(found, m.Name)
		}
	}
	slices.Sort(found)
	return found
}

// MinReady returns how long an updated node of the group must stay Ready.
func MinReady(group *v1alpha1.NodeGroup) time.Duration {
	if d := group.Spec.Rollout.MinReady; d != nil {
		return d.Duration
	}
	return v1alpha1.DefaultMinReady
}

// Health is what is known of an updated node at one moment.
type Health struct {
	Now time.Time
	// Problem says why the node is not Ready, or is empty.
	Problem string
	// LastTransition is when its Node's Ready condition last changed.
	LastTransition time.Time
}

// Track returns the next value of status.updated, and how long the node must still stay Ready.
// It returns nil once the node has been Ready for minReady without a break.
func Track(group *v1alpha1.NodeGroup, was v1alpha1.Updated, h Health) (*v1alpha1.Updated, time.Duration) {
	if h.Problem != "" {
		if was.Failure == "" {
			was.Failure = "The node stopped being Ready within rollout.minReady of its update: " + h.Problem
		}
		was.ReadySince = nil
		return &was, 0
	}
	switch {
	case was.ReadySince == nil:
		was.ReadySince = new(metav1.NewTime(h.Now).Rfc3339Copy())
	case h.LastTransition.After(was.ReadySince.Time) && !h.LastTransition.After(h.Now):
		// It was not Ready for a moment that the operator did not see.
		was.ReadySince = new(metav1.NewTime(h.LastTransition))
	}
	if left := was.ReadySince.Add(MinReady(group)).Sub(h.Now); left > 0 {
		return &was, left
	}
	return nil, 0
}

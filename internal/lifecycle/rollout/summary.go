package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// Stage is where one node is in its group's rollout.
type Stage int

// The stages.
const (
	// Outside is for a node that has no machine yet, is being deleted, or is stopped or paused until further notice.
	Outside Stage = iota
	UpToDate
	// Updating lasts until the node has been Ready for minReady.
	Updating
	// Queued is for an update that begins by itself, once its turn has come.
	Queued
	AwaitsWindow
	AwaitsApproval
	// Refused is for an edit that cannot be carried out.
	Refused
	Failed
)

// StageOf reads a node's status.
func StageOf(mn *v1alpha1.ManagedNode) Stage {
	status, op := &mn.Status, mn.Status.Operation
	c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionUpToDate)
	switch {
	case Failure(status) != "":
		return Failed
	case mn.DeletionTimestamp != nil, c == nil:
		return Outside
	case op != nil && (op.Repair || op.Action == v1alpha1.ActionStop || op.Action == v1alpha1.ActionStart):
		return Outside
	case op != nil, status.Updated != nil && status.Updated.Action != v1alpha1.ActionStart && !status.Updated.Repair:
		return Updating
	case c.Status == metav1.ConditionTrue:
		return UpToDate
	}
	return waitingStage(mn, c.Reason)
}

func waitingStage(mn *v1alpha1.ManagedNode, reason string) Stage {
	stalled, update := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionStalled), mn.Status.Update
	switch {
	case mn.Status.Phase == v1alpha1.PhaseStopped, mn.IsPaused():
		return Outside
	case update != nil && len(update.Parts) == 1 && update.Action == v1alpha1.ActionReplace && drift.Irreplaceable(mn) != "":
		return Refused
	case reason == v1alpha1.ReasonWaitingForWindow:
		return AwaitsWindow
	case reason == v1alpha1.ReasonDiffersFromSpec:
		return AwaitsApproval
	case reason == v1alpha1.ReasonAgentOff, stalled != nil && stalled.Reason == reason && reason != v1alpha1.ReasonUpdatesHalted:
		return Refused
	}
	return Queued
}

// Summary is the state of a group's nodes.
type Summary struct {
	Nodes, Ready, UpToDate v1alpha1.Count
	// ByStage has the nodes of each stage, in the order of a rollout.
	ByStage map[Stage][]*v1alpha1.ManagedNode
}

// Summarize reads the status of each member.
func Summarize(members []*v1alpha1.ManagedNode) Summary {
	s := Summary{ByStage: map[Stage][]*v1alpha1.ManagedNode{}}
	for _, mn := range slices.SortedFunc(slices.Values(members), Order) {
		stage := StageOf(mn)
		if s.Nodes, s.ByStage[stage] = s.Nodes+1, append(s.ByStage[stage], mn); mn.Status.Phase == v1alpha1.PhaseReady {
			s.Ready++
		}
		if meta.IsStatusConditionTrue(mn.Status.Conditions, v1alpha1.ConditionUpToDate) {
			s.UpToDate++
		}
	}
	return s
}

// Count returns the number of nodes in the stages.
func (s Summary) Count(stages ...Stage) (n v1alpha1.Count) {
	for _, stage := range stages {
		n += v1alpha1.Count(len(s.ByStage[stage]))
	}
	return n
}

func (s Summary) names(stage Stage) string {
	var names []string
	for _, mn := range s.ByStage[stage] {
		names = append(names, mn.Name)
	}
	return problem.Enumerate(names)
}

// Status returns the next value of the group's status.rollout, and when a window next opens or closes, which may be never.
func (s Summary) Status(group *v1alpha1.NodeGroup, now time.Time) (v1alpha1.RolloutStatus, time.Time) {
	windows, _ := spec.ParseWindows(group) // The group's check reports the mistakes.
	open, until := windows.At(now)
	status := v1alpha1.RolloutStatus{StartedAt: group.Status.Rollout.StartedAt}
	if !open && !until.IsZero() {
		status.NextWindow = new(metav1.NewTime(until))
	}
	status.State, status.Message = s.state(group, status.NextWindow)
	switch {
	case s.Count(Updating, Failed, Queued, AwaitsWindow) == 0:
		status.StartedAt = nil
	case status.StartedAt == nil && s.Count(Updating, Failed) > 0:
		status.StartedAt = new(metav1.NewTime(now).Rfc3339Copy())
	}
	return status, until
}

func (s Summary) state(group *v1alpha1.NodeGroup, nextWindow *metav1.Time) (v1alpha1.RolloutState, string) {
	switch {
	case s.Count(Failed) > 0:
		return v1alpha1.RolloutHalted, fmt.Sprintf("The update of %s has failed. Correct or revert the edit; kubectl managednode status has the cause", s.names(Failed))
	case s.Count(Updating) > 0:
		return v1alpha1.RolloutProgressing, "Updating " + s.names(Updating)
	case group.IsPaused():
		return v1alpha1.RolloutPaused, Paused(group).Message
	case s.Count(Queued) > 0:
		return v1alpha1.RolloutProgressing, "Waiting to update " + s.names(Queued)
	case s.Count(AwaitsWindow) > 0 && nextWindow != nil:
		return v1alpha1.RolloutWaitingForWindow, "The next window opens on " + FormatTime(nextWindow.Time)
	case s.Count(AwaitsWindow) > 0:
		return v1alpha1.RolloutProgressing, "Waiting to update " + s.names(AwaitsWindow)
	case s.Count(Refused) > 0:
		return v1alpha1.RolloutStalled, fmt.Sprintf("The edit to %s cannot be carried out; kubectl managednode status has the cause", s.names(Refused))
	case s.Count(AwaitsApproval) > 0:
		return v1alpha1.RolloutWaitingForApproval, fmt.Sprintf("The update of %s needs approval. Run: kubectl managednode update --group %s", s.names(AwaitsApproval), group.Name)
	}
	return v1alpha1.RolloutComplete, "No update is due"
}

// Event is a Kubernetes Event on the NodeGroup.
type Event struct{ Type, Reason, Message string }

// Events returns those that mark the step from one status to the next.
func (s Summary) Events(was, is v1alpha1.RolloutStatus) (events []Event) {
	if was.StartedAt == nil && is.StartedAt != nil {
		events = append(events, Event{corev1.EventTypeNormal, v1alpha1.ReasonRolloutStarted,
			fmt.Sprintf("The rollout has started. Nodes to update: %d", s.Count(Updating, Failed, Queued, AwaitsWindow))})
	}
	switch wasHalted, halted := was.State == v1alpha1.RolloutHalted, is.State == v1alpha1.RolloutHalted; {
	case halted && !wasHalted:
		events = append(events, Event{corev1.EventTypeWarning, v1alpha1.ReasonRolloutHalted, is.Message})
	case was.StartedAt != nil && is.StartedAt == nil:
		events = append(events, Event{corev1.EventTypeNormal, v1alpha1.ReasonRolloutEnded, fmt.Sprintf("The rollout has ended. %d of %d nodes are up to date", s.UpToDate, s.Nodes)})
	case wasHalted && !halted:
		events = append(events, Event{corev1.EventTypeNormal, v1alpha1.ReasonRolloutResumed, "The rollout is no longer halted"})
	}
	return events
}

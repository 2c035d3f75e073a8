package cli

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
)

// progress is what status shows for one node.
type progress struct {
	Name       string         `json:"name"`
	Group      string         `json:"group"`
	Phase      v1alpha1.Phase `json:"phase"`
	PhaseSince *metav1.Time   `json:"phaseSince,omitempty"`
	// Reached lists the milestones whose condition is true.
	Reached []string `json:"reached"`
	// Step and Message are the reason and the message of the Ready condition.
	Step     string           `json:"step,omitempty"`
	Message  string           `json:"message,omitempty"`
	Blockers []blocker        `json:"blockers,omitempty"`
	Update   *v1alpha1.Update `json:"update,omitempty"`
}

type blocker struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// These phases appear only in the output, never in a status.
const (
	phaseUnknown v1alpha1.Phase = "Unknown"
	phaseDeleted v1alpha1.Phase = "Deleted"
)

var milestones = []string{v1alpha1.ConditionProvisioned, v1alpha1.ConditionJoined, v1alpha1.ConditionReady}

// progressReasons describe normal progress, so they are not blockers.
var progressReasons = []string{
	v1alpha1.ReasonCreating, v1alpha1.ReasonMachineExists, v1alpha1.ReasonStarting, v1alpha1.ReasonWaitingForNode, v1alpha1.ReasonNodeRegistered,
	v1alpha1.ReasonNodeReady, v1alpha1.ReasonMatchesSpec, v1alpha1.ReasonAdopting, v1alpha1.ReasonUpdating, v1alpha1.ReasonRepairing,
	v1alpha1.ReasonRemovingMember, v1alpha1.ReasonDraining, v1alpha1.ReasonShuttingDown, v1alpha1.ReasonDestroying, v1alpha1.ReasonCleaningUp,
	v1alpha1.ReasonPreparingDisks, v1alpha1.ReasonWaitingForMember,
}

func progressOf(mn *v1alpha1.ManagedNode) progress {
	status := mn.Status
	p := progress{
		Name: mn.Name, Group: mn.Spec.NodeGroup, Phase: cmp.Or(status.Phase, phaseUnknown), PhaseSince: status.PhaseSince,
		Reached: []string{}, Update: status.Update,
	}
	for _, kind := range milestones {
		if meta.IsStatusConditionTrue(status.Conditions, kind) {
			p.Reached = append(p.Reached, kind)
		}
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		p.Step, p.Message = ready.Reason, printable.WithoutYAMLValues(ready.Message)
	}
	if stopped := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStopped); stopped != nil {
		p.Step, p.Message = stopped.Reason, stopped.Message
	}
	if mn.DecodeError != "" {
		p.Blockers = append(p.Blockers, blocker{v1alpha1.ReasonUndecodable, mn.DecodeError})
	}
	if status.ObservedGeneration != mn.Generation {
		p.Blockers = append(p.Blockers, blocker{"NotObserved", fmt.Sprintf("The operator has not seen generation %d yet; if this persists, check that it is running", mn.Generation)})
	}
	for _, kind := range []string{
		v1alpha1.ConditionStalled, v1alpha1.ConditionPaused, v1alpha1.ConditionReconciling, v1alpha1.ConditionProvisioned,
		v1alpha1.ConditionAddressConflict, v1alpha1.ConditionNodeKeyConflict, v1alpha1.ConditionCertificatePending, v1alpha1.ConditionSharedHost, v1alpha1.ConditionUpToDate,
	} {
		c := meta.FindStatusCondition(status.Conditions, kind)
		if c == nil || slices.ContainsFunc(p.Blockers, func(b blocker) bool { return b.Reason == c.Reason }) {
			continue
		}
		if kind == v1alpha1.ConditionStalled || !slices.Contains(progressReasons, c.Reason) {
			p.Blockers = append(p.Blockers, blocker{c.Reason, printable.WithoutYAMLValues(c.Message)})
		}
	}
	return p
}

package managednode

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
)

func setConditions(w *world, s step, addressConflict string) {
	c := conditions.Writer{Conditions: &w.mn.Status.Conditions, Generation: w.mn.Generation, Now: w.now}
	setReady(c, s, setUpToDate(c, w, s))
	setProvisioned(c, w, s)
	setJoined(c, w, s)
	if conflict := keyConflict(w); conflict != "" {
		c.Set(v1alpha1.ConditionNodeKeyConflict, metav1.ConditionTrue, v1alpha1.ReasonNodeKeyConflict, conflict)
	} else {
		c.Remove(v1alpha1.ConditionNodeKeyConflict)
	}
	if w.paused() {
		c.Set(v1alpha1.ConditionPaused, metav1.ConditionTrue, v1alpha1.ReasonPaused, "Nothing is done until the annotation "+v1alpha1.PausedAnnotation+" is removed")
	} else {
		c.Remove(v1alpha1.ConditionPaused)
	}
	setCertificatePending(c, w)
	if addressConflict != "" {
		c.Set(v1alpha1.ConditionAddressConflict, metav1.ConditionTrue, v1alpha1.ReasonAddressConflict, addressConflict)
	} else {
		c.Remove(v1alpha1.ConditionAddressConflict)
	}
}

// setReady also stalls a node whose edit is refused or whose update has failed. kstatus reads Stalled
// before Ready, so a health check fails, while the node stays Ready for the autoscalers.
func setReady(c conditions.Writer, s step, blocked *problem.Problem) {
	ready := s.phase == v1alpha1.PhaseReady
	switch {
	case blocked != nil && ready:
		c.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, s.reason, s.message)
		c.Stalled(blocked.Reason, blocked.Message)
	case blocked != nil && !s.stalled && s.phase == v1alpha1.PhaseNotReady:
		c.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, s.reason, s.message)
		c.Stalled(blocked.Reason, blocked.Message)
	case ready:
		c.Ready(s.reason, s.message)
	default:
		c.NotReady(s.stalled, s.reason, s.message)
	}
}

// setProvisioned also carries the cloud's troubles of a node that is Ready in spite of them.
func setProvisioned(c conditions.Writer, w *world, s step) {
	const kind = v1alpha1.ConditionProvisioned
	switch {
	case w.cloudProblem != nil && w.record() != nil:
		c.Set(kind, metav1.ConditionUnknown, w.cloudProblem.Reason, w.cloudProblem.Message)
	case w.machine() == nil:
		c.Set(kind, metav1.ConditionFalse, s.reason, s.message)
	case s.trouble != nil && s.holdup == nil && s.phase == v1alpha1.PhaseReady:
		c.Set(kind, metav1.ConditionTrue, s.trouble.Reason, s.trouble.Message)
	default:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonMachineExists, fmt.Sprintf("Machine %s is on %s", w.mn.Status.ProviderID, w.mn.Status.Location))
	}
}

func setJoined(c conditions.Writer, w *world, s step) {
	const kind = v1alpha1.ConditionJoined
	switch {
	case w.report.Failed() && w.node != nil && nodes.IsReady(w.node):
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, fmt.Sprintf(
			"The machine is Node %s, although step %s of its join exited with code %d. Its output ends: %s", w.node.Name, w.report.Step, w.report.ExitCode, w.report.Output))
	case w.report.Failed():
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonJoinFailed, joinFailed(w).message)
	case w.report.Warning != "" && w.node != nil:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, fmt.Sprintf(
			"The machine is Node %s, but its cloudInit had errors: %s. Read /var/log/cloud-init-output.log on it", w.node.Name, w.report.Warning))
	case w.node != nil:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, "The machine is Node "+w.node.Name)
	case w.joined():
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonNodeGone, "The machine's Node is gone")
	case s.reason == v1alpha1.ReasonJoinTimeout:
		c.Set(kind, metav1.ConditionFalse, s.reason, s.message)
	default:
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonWaitingForNode, "No Node has registered yet")
	}
}

// setUpToDate returns the problem of an edit that is refused or an update that has failed, or nil.
func setUpToDate(c conditions.Writer, w *world, s step) *problem.Problem {
	const kind = v1alpha1.ConditionUpToDate
	var p *problem.Problem
	w.mn.Status.Update = nil
	switch op, failure := w.operation(), rollout.Failure(w.mn); {
	case op != nil && op.Failure == "" && !replacementOutdated(w):
		p = problem.Transientf(v1alpha1.ReasonUpdating, "The action %s is under way", op.Action)
	case w.change != nil:
		w.mn.Status.Update = &w.change.Update
		p = new(*outlook(w, s))
		p.Message = fmt.Sprintf("The action %s is due. %s.%s The differences: %s", w.change.Action, p.Message, describeDisks(w.change.DestroysDisks), strings.Join(w.change.Differences, "; "))
	case failure != "":
		p = problem.Stalledf(v1alpha1.ReasonUpdateFailed, "%s", failure)
	case !w.fulfilled() || w.group == nil || w.deleting():
		c.Remove(kind)
		return nil
	case w.specProblem != nil:
		p = w.specProblem
	default:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonMatchesSpec, "The machine is as its spec and its group ask")
		return nil
	}
	c.Set(kind, metav1.ConditionFalse, p.Reason, p.Message)
	if !p.Stalled {
		return nil
	}
	return p
}

func describeDisks(disks []v1alpha1.ActualDisk) string {
	if len(disks) == 0 {
		return ""
	}
	var items []string
	for _, d := range disks {
		items = append(items, fmt.Sprintf("%s (%s)", d.Name, resource.NewQuantity(d.SizeInMb<<20, resource.BinarySI)))
	}
	return " It destroys these disks: " + strings.Join(items, ", ") + "."
}

// outlook says what a change waits for.
func outlook(w *world, s step) *problem.Problem {
	approve := fmt.Sprintf("To approve it, annotate this object with %s=%s", v1alpha1.ApproveUpdateAnnotation, w.change.ID)
	switch failure, why := rollout.Failure(w.mn), drift.Irreplaceable(w.mn); {
	case s.holdup != nil:
		return s.holdup
	case failure != "":
		return problem.Stalledf(v1alpha1.ReasonUpdateFailed, "The last attempt has failed: %s. %s", failure, approve)
	case w.change.Refusal != nil:
		return w.change.Refusal
	case w.change.Action == v1alpha1.ActionReplace && why != "":
		return problem.Transientf(v1alpha1.ReasonDiffersFromSpec, "It is not taken, since %s", why)
	}
	return problem.Transientf(v1alpha1.ReasonDiffersFromSpec, "%s", approve)
}

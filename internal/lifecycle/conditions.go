package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

func (o *Observation) setConditions(d Decision, addressConflict string) {
	c := conditions.Writer{Conditions: &o.Status().Conditions, Generation: o.ManagedNode.Generation, Now: o.Now}
	setReady(c, d, o.setUpToDate(c, d))
	o.setProvisioned(c, d)
	o.setJoined(c, d)

	var pause string
	if o.ManagedNode.IsPaused() {
		pause = "Nothing is done until the annotation " + v1alpha1.PausedAnnotation + " is removed"
	}
	certificate := cmp.Or(cmp.Or(o.CertificateRequests...), &problem.Problem{})
	c.SetWhile(v1alpha1.ConditionNodeKeyConflict, v1alpha1.ReasonNodeKeyConflict, o.keyConflict())
	c.SetWhile(v1alpha1.ConditionSharedHost, v1alpha1.ReasonSpreadNotMet, o.sharedHost())
	c.SetWhile(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, pause)
	c.SetWhile(v1alpha1.ConditionCertificatePending, certificate.Reason, certificate.Message)
	c.SetWhile(v1alpha1.ConditionAddressConflict, v1alpha1.ReasonAddressConflict, addressConflict)
}

// setReady also stalls a node whose edit is refused or whose update has failed. kstatus reads Stalled
// before Ready, so a health check fails, while the node stays Ready for the autoscalers.
func setReady(c conditions.Writer, d Decision, blocked *problem.Problem) {
	ready := d.Phase == v1alpha1.PhaseReady
	if d.Phase == v1alpha1.PhaseStopped {
		// For kstatus, an object without Ready has reached its goal.
		c.Set(v1alpha1.ConditionStopped, metav1.ConditionTrue, d.Reason, d.Message)
		for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
			c.Remove(kind)
		}
		return
	}
	c.Remove(v1alpha1.ConditionStopped)
	switch {
	case blocked != nil && ready:
		c.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, d.Reason, d.Message)
		c.Stalled(blocked.Reason, blocked.Message)
	case blocked != nil && !d.Stalled && d.Phase == v1alpha1.PhaseNotReady:
		c.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, d.Reason, d.Message)
		c.Stalled(blocked.Reason, blocked.Message)
	case ready:
		c.Ready(d.Reason, d.Message)
	default:
		c.NotReady(d.Stalled, d.Reason, d.Message)
	}
}

// setProvisioned also shows the cloud's problems of a node that is Ready in spite of them.
func (o *Observation) setProvisioned(c conditions.Writer, d Decision) {
	const kind = v1alpha1.ConditionProvisioned
	switch {
	case o.CloudProblem != nil && o.MachineRecord() != nil:
		c.Set(kind, metav1.ConditionUnknown, o.CloudProblem.Reason, o.CloudProblem.Message)
	case o.Machine == nil:
		c.Set(kind, metav1.ConditionFalse, d.Reason, d.Message)
	case d.Problem != nil && d.Blocker == nil && d.Phase == v1alpha1.PhaseReady:
		c.Set(kind, metav1.ConditionTrue, d.Problem.Reason, d.Problem.Message)
	default:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonMachineExists, fmt.Sprintf("Machine %s is on %s", o.Status().ProviderID, o.Status().Location))
	}
}

func (o *Observation) setJoined(c conditions.Writer, d Decision) {
	const kind = v1alpha1.ConditionJoined
	switch r := o.Report; {
	case r.Failed() && o.nodeReady():
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, fmt.Sprintf(
			"The machine is Node %s, although step %s of its join exited with code %d. Its output ends: %s", o.Node.Name, r.Step, r.ExitCode, r.Output))
	case r.Failed():
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonJoinFailed, joinFailed(o).Message)
	case r.Warning != "" && o.Node != nil:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, fmt.Sprintf(
			"The machine is Node %s, but its cloudInit had errors: %s. Read /var/log/cloud-init-output.log on it", o.Node.Name, r.Warning))
	case o.Node != nil:
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, "The machine is Node "+o.Node.Name)
	case o.joined() && !o.Role.Waits():
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonNodeGone, "The machine's Node is gone")
	case d.Reason == v1alpha1.ReasonJoinTimeout:
		c.Set(kind, metav1.ConditionFalse, d.Reason, d.Message)
	default:
		c.Set(kind, metav1.ConditionFalse, v1alpha1.ReasonWaitingForNode, "No Node has registered yet")
	}
}

// UnderWay reports whether an operation has begun that leads to what the spec asks for.
func (o *Observation) UnderWay() bool {
	op := o.Operation()
	return op != nil && op.Failure == "" && !o.replacementOutdated()
}

// setUpToDate returns the problem of an edit that is refused or an update that has failed, or nil.
func (o *Observation) setUpToDate(c conditions.Writer, d Decision) *problem.Problem {
	const kind = v1alpha1.ConditionUpToDate
	var p *problem.Problem
	o.Status().Update = nil
	switch failure := rollout.Failure(o.Status()); {
	case o.Role.Waits():
		c.Remove(kind)
		return nil
	case o.UnderWay():
		p = problem.Transientf(v1alpha1.ReasonUpdating, "The action %s is under way", o.Operation().Action)
	case o.Change != nil:
		o.Status().Update = &o.Change.Update
		p = new(*o.pendingReason(d))
		p.Message = fmt.Sprintf("%s due. %s.%s The differences: %s", describeActions(o.Change.Parts), p.Message, describeDisks(o.Change.DestroysDisks), strings.Join(o.Change.Differences, "; "))
	case d.Blocker != nil && o.Asked() != nil:
		p = new(*d.Blocker)
		p.Message = fmt.Sprintf("The action %s has been asked for. %s", o.Asked().Action, p.Message)
	case failure != "":
		p = problem.Stalledf(v1alpha1.ReasonUpdateFailed, "%s", failure)
	case !o.Provisioned() || o.Group == nil || o.Deleting():
		c.Remove(kind)
		return nil
	case o.SpecProblem != nil:
		p = o.SpecProblem
	default:
		message := "The machine matches its spec and its group"
		if origin := o.MachineRecord().Origin; origin != nil && len(origin.Accepted) > 0 {
			message += ", apart from what has been accepted: " + strings.Join(origin.Accepted, "; ")
		}
		c.Set(kind, metav1.ConditionTrue, v1alpha1.ReasonMatchesSpec, message)
		return nil
	}
	if c.Set(kind, metav1.ConditionFalse, p.Reason, p.Message); !p.Stalled {
		return nil
	}
	return p
}

func describeActions(parts []v1alpha1.UpdatePart) string {
	var names []string
	for _, part := range parts {
		names = append(names, string(part.Action))
	}
	if last := len(names) - 1; last > 0 {
		return "The actions " + strings.Join(names[:last], ", ") + " and " + names[last] + " are"
	}
	return "The action " + names[0] + " is"
}

func describeDisks(disks []v1alpha1.ActualDisk) string {
	if len(disks) == 0 {
		return ""
	}
	var items []string
	for _, d := range disks {
		items = append(items, fmt.Sprintf("%s (%s)", d.Name, spec.Mebibytes(d.SizeInMb)))
	}
	return " It destroys these disks: " + strings.Join(items, ", ") + "."
}

// pendingReason says what the Change waits for.
func (o *Observation) pendingReason(d Decision) *problem.Problem {
	approve := fmt.Sprintf("To approve it, annotate this object with %s=%s", v1alpha1.ApproveUpdateAnnotation, o.Change.ID)
	switch failure, why := rollout.Failure(o.Status()), drift.Irreplaceable(o.ManagedNode); {
	case d.Blocker != nil:
		return d.Blocker
	case failure != "":
		return problem.Stalledf(v1alpha1.ReasonUpdateFailed, "The last attempt has failed: %s. %s", failure, approve)
	case o.Refusal() != nil:
		return o.Refusal()
	case o.wantsStop():
		return problem.Transientf(v1alpha1.ReasonDiffersFromSpec, "It waits until powerState is Running")
	case o.AgentOff && slices.ContainsFunc(o.Change.All(), o.NeedsAgent):
		return problem.Transientf(v1alpha1.ReasonAgentOff, "%s", o.agentProblem().Message)
	case o.Change.Action == v1alpha1.ActionReplace && why != "":
		return problem.Transientf(v1alpha1.ReasonDiffersFromSpec, "The machine cannot be replaced, because %s. Revert the edit, or accept it with kubectl managednode update --accept", why)
	}
	return problem.Transientf(v1alpha1.ReasonDiffersFromSpec, "%s", approve)
}

// Refusal says why a part of the Change cannot be carried out even if it is approved, or is nil.
func (o *Observation) Refusal() *problem.Problem {
	p := o.Change.Refusal()
	for _, part := range o.Change.All() {
		if isSizing(part.Action) {
			p = cmp.Or(p, o.diskRefusal(part.Action))
		} else if skew := o.upgradeSkew(); part.Action == v1alpha1.ActionUpgrade && skew != nil && skew.Stalled {
			p = cmp.Or(p, skew)
		}
	}
	return p
}

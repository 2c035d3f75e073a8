package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

// faults says what each reason means. The conditions' own messages can quote a guest's output, which a plan does not print.
var faults = map[string]string{
	v1alpha1.ReasonMachineMissing:      "Its machine is missing",
	v1alpha1.ReasonMachineInaccessible: "Its machine is inaccessible",
	v1alpha1.ReasonMachineStopped:      "Its machine is powered off",
	v1alpha1.ReasonMachineFailed:       "Its machine has failed",
	v1alpha1.ReasonJoinFailed:          "Its machine failed to join",
	v1alpha1.ReasonJoinTimeout:         "Its machine did not join in time",
	v1alpha1.ReasonNodeGone:            "Its Node is gone",
	v1alpha1.ReasonNodeNotReady:        "Its Node is not Ready",
	v1alpha1.ReasonUpdateFailed:        "Its last update failed",
}

// reportHealth notes what is wrong with a node now. Such a node is never called unchanged.
func (n *node) reportHealth() {
	reason := n.fault()
	if reason == "" || n.refused() {
		return
	}
	n.item.note("%s. For details, run: kubectl managednode status %s", faults[reason], n.mn.Name)
	if n.item.Verdict == Unchanged {
		n.item.Verdict, n.item.Reason = Unhealthy, reason
	}
}

// fault returns a key of faults, or is empty.
func (n *node) fault() string {
	status := n.mn.Status
	if op := status.Operation; !n.mn.HasMachine() || op != nil && op.Failure == "" {
		return "" // An operation takes a node down on purpose.
	}
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionProvisioned} {
		// A Node that has just registered is not Ready yet, so the phase decides that below.
		if c := meta.FindStatusCondition(status.Conditions, kind); c != nil && faults[c.Reason] != "" && c.Reason != v1alpha1.ReasonNodeNotReady {
			return c.Reason
		}
	}
	if rollout.Failure(&status) != "" {
		return v1alpha1.ReasonUpdateFailed
	}
	if status.Machine == nil || status.Machine.JoinedAt == nil || status.Phase == v1alpha1.PhaseStopped {
		return ""
	}
	// The Node itself is read too, since status is stale while the operator is down.
	switch node := n.o.Node; {
	case node == nil:
		return v1alpha1.ReasonNodeGone
	case status.Phase == v1alpha1.PhaseNotReady, status.Phase == v1alpha1.PhaseReady && !nodes.IsReady(node):
		return v1alpha1.ReasonNodeNotReady
	}
	return ""
}

// reportUnknowns is for a node that has been planned. n.mn still has its stored status.
func (n *node) reportUnknowns() {
	if n.refused() {
		return
	}
	if n.item.Verdict == Create && n.group.unchecked() {
		n.item.unknown("the cloud has not checked NodeGroup %s yet", n.group.Name)
	}
	if !n.mn.HasMachine() {
		return
	}
	if c := meta.FindStatusCondition(n.mn.Status.Conditions, v1alpha1.ConditionProvisioned); c != nil && c.Status == metav1.ConditionUnknown {
		n.item.unknown("the operator cannot read its machine (%s)", c.Reason)
	}
	if n.mn.Status.ObservedGeneration < n.mn.Generation {
		n.item.unknown("the operator has not seen its last edit")
	}
	for _, name := range n.group.secretsInFiles {
		n.item.unknown("it is reconfigured if the files change the Secret %s", name)
	}
	if u := n.item.Update; u != nil && u.Action == v1alpha1.ActionReplace && n.o.Change != nil && n.editsNames() {
		n.item.unknown("a new name that means the same image or network is no difference, which only the cloud can say")
	}
}

// editsNames reports whether the files name an image or a network that the operator has not looked up for this machine.
func (n *node) editsNames() bool {
	_, renamed := drift.UnknownNames(n.o.ManagedNode, n.o.Resolved)
	return len(renamed) > 0 && (n.edited || n.group.edited)
}

// finish returns the item. It never says that an object is unchanged if that is stalled or being deleted, or if the plan is not sure.
func (o *object) finish() Item {
	if o.item.Verdict != Unchanged || o.content == nil {
		return o.item
	}
	var status struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	fields, _, _ := unstructured.NestedMap(o.content.Object, "status")
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) // What cannot be read has been refused.
	switch stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); {
	case o.content.GetDeletionTimestamp() != nil:
		o.item.Verdict = Delete
		o.item.note("It is being deleted")
	case stalled != nil:
		o.item.Verdict, o.item.Reason = Unhealthy, stalled.Reason
		o.item.note("It is stalled now. For details, run: kubectl describe %s.%s %s", strings.ToLower(o.item.Kind), v1alpha1.Group, o.item.Name)
	case len(o.item.Unknown) > 0:
		o.item.Verdict = Unknown
	}
	return o.item
}

package plan

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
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

package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

// update plans a node that has a machine.
func (n *node) update() *problem.Problem {
	status, g := &n.mn.Status, &n.group.NodeGroup
	drift.Migrate(n.mn, g, n.resolved)
	if op := status.Operation; op != nil && op.Failure == "" && (status.Machine == nil || op.Goal == drift.Goal(n.mn, g, n.resolved)) {
		n.item.Verdict, n.item.Update = verdictOf[op.Action], &Update{Action: op.Action, Runs: UnderWay}
		if op.Action == v1alpha1.ActionReplace && n.changing() {
			n.listDestroyedDisks()
		}
		return nil
	}
	if status.Machine == nil || status.ProviderID == "" {
		n.item.note("Its machine is being made, and can be compared once it exists")
		return nil
	}
	spec.AcceptTaints(n.mn)
	if n.compareNode(n.node()); len(n.item.NodeChanges) > 0 {
		n.item.Verdict = Relabel
	}
	change := n.compareMachine()
	if change == nil {
		return nil
	}
	n.item.Verdict = verdictOf[change.Action]
	if change.Refusal != nil {
		return change.Refusal
	}
	if n.item.Update.Runs == OnApproval {
		n.item.Update.ID = change.ID
	}
	if change.Action == v1alpha1.ActionRetaint || n.item.Update.Runs == Never {
		return nil
	}
	return n.begin(change)
}

// compareMachine notes how the machine differs from its spec, and when that would end.
func (n *node) compareMachine() *drift.Change {
	g := &n.group.NodeGroup
	change := drift.Compare(n.mn, g, n.resolved, n.group.stock())
	if change == nil {
		return nil
	}
	startsOver := drift.StartsOver(n.mn, g, n.resolved)
	if startsOver {
		change.Action = v1alpha1.ActionReplace
	}
	u := &Update{Action: change.Action, Runs: OnApproval, Differences: change.Differences}
	if permitted := n.permitted(change); startsOver || permitted == change || permitted != nil && len(permitted.Differences) == len(change.Differences) {
		u.Runs = Automatic
	} else if permitted != nil {
		u.Meanwhile = permitted.Action
	}
	if why := drift.Irreplaceable(n.mn); why != "" && change.Action == v1alpha1.ActionReplace {
		u.Runs = Never
		n.item.note("The machine is not replaced, since %s", why)
	} else if change.Action == v1alpha1.ActionReplace {
		n.listDestroyedDisks()
	}
	n.item.Update = u
	return change
}

// permitted returns as much of change as runs with no further approval. By policy alone, a machine that is down is left as it is.
func (n *node) permitted(change *drift.Change) *drift.Change {
	permitted, outage := change.Permitted(n.mn, &n.group.NodeGroup, n.resolved), n.outage()
	if outage == v1alpha1.ReasonMachineMissing && change.Action != v1alpha1.ActionReplace {
		n.item.note("Even if approved, the update waits until the machine is found again")
	}
	if permitted != nil && outage != "" && !change.Approved(n.mn) && !n.changing() {
		n.item.note("Its machine is not running (%s), so the update policy does not apply", outage)
		return nil
	}
	return permitted
}

// outage is the reason by which status says that the machine is not running, or is empty.
func (n *node) outage() string {
	down := []string{v1alpha1.ReasonMachineStopped, v1alpha1.ReasonMachineMissing, v1alpha1.ReasonMachineFailed}
	if ready := meta.FindStatusCondition(n.mn.Status.Conditions, v1alpha1.ConditionReady); ready != nil && slices.Contains(down, ready.Reason) {
		return ready.Reason
	}
	return ""
}

func (n *node) changing() bool { return admission.Changing(n.mn) }

// begin makes the checks that precede an operation.
func (n *node) begin(change *drift.Change) (p *problem.Problem) {
	status := &n.mn.Status
	choice := flavors.Choice{Size: change.Target.Given, Flavor: change.Target.Flavor, Zone: status.Zone}
	if change.Action == v1alpha1.ActionReplace {
		if choice, p = n.order(); p != nil {
			return p
		}
	} else {
		choice.Size.DiskSizeInMb = max(choice.Size.DiskSizeInMb, status.Size.DiskSizeInMb)
	}
	if p := n.admit(choice.Size); p != nil {
		return p
	}
	n.describe(choice)
	status.Machine.StaticAddresses = append(status.Machine.StaticAddresses, n.resolved.StaticAddresses()...)
	if u := n.item.Update; u.Runs == Automatic || u.Meanwhile != "" {
		status.Size = actual(choice.Size)
	}
	if i := slices.IndexFunc(n.group.failedUpdates, func(name string) bool { return name != n.mn.Name }); i >= 0 {
		n.item.note("The group's rollout is halted, because the update of %s failed", n.group.failedUpdates[i])
	}
	return nil
}

// compareNode notes what would be written on the Node, but for the operator's own bookkeeping.
func (n *node) compareNode(node *corev1.Node) {
	if node == nil {
		return
	}
	next := nodes.Apply(node, spec.Node(n.mn, &n.group.NodeGroup, ""), n.mn.Status.Machine.Registration)
	n.item.NodeChanges = slices.Concat(
		changes("label", node.Labels, next.Labels), changes("annotation", node.Annotations, next.Annotations), changes("taint", nodes.TaintValues(node), nodes.TaintValues(next)))
}

func changes(what string, before, after map[string]string) (out []string) {
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, had := before[key]
		switch is, has := after[key]; {
		case strings.HasPrefix(key, v1alpha1.Group+"/"), strings.HasPrefix(key, "cluster.autoscaler.nodegroup/"):
		case !has:
			out = append(out, fmt.Sprintf("%s %s is removed", what, key))
		case !had || was != is:
			out = append(out, fmt.Sprintf("%s %s is set to %q", what, key, is))
		}
	}
	return out
}

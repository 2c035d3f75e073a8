package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
)

// update plans a node that has a machine.
func (n *node) update() *problem.Problem {
	if lifecycle.StateOf(n.o) == lifecycle.StateCanceling {
		n.o = n.o.RecordCancel()
	}
	// A replacement builds whatever the spec says by then. A resize only reaches the goal that it began with.
	op, goal := n.o.Operation(), drift.Goal(n.o.ManagedNode, n.o.Resolved)
	if n.o.UnderWay() && (op.Action == v1alpha1.ActionReplace || op.Goal == goal) {
		n.item.Verdict, n.item.Update = verdictOf[op.Action], &Update{Action: op.Action, Runs: UnderWay}
		if op.Action == v1alpha1.ActionReplace && n.mn.IsChanging() {
			n.listDestroyedDisks()
		}
		if op.Goal != goal && (n.mn.IsChanging() || n.o.MachineRecord() == nil) {
			_, p := n.choose()
			return p
		}
		return nil
	}
	if !n.o.Provisioned() {
		n.item.note("Its machine is being created, and can be compared once it exists")
		return nil
	}
	if n.compareNode(); len(n.item.NodeChanges) > 0 {
		n.item.Verdict = Relabel
	}
	if !n.compareMachine() {
		return nil
	}
	u := n.item.Update
	if n.item.Verdict = verdictOf[u.Action]; u.Runs == OnApproval {
		u.ID = n.o.Change.ID
	}
	switch {
	case u.Runs == Never && u.Meanwhile != "":
		return cmp.Or(n.o.Change.Refusal, n.begin(u.Meanwhile))
	case u.Runs == Never, u.Action == v1alpha1.ActionRetaint:
		return n.o.Change.Refusal
	}
	return n.begin(u.Action)
}

// compareMachine notes how the machine differs from its spec, and when that would end. It reports whether it differs.
func (n *node) compareMachine() bool {
	mn, change, permitted := n.o.ManagedNode, n.o.Change, n.o.PermittedChange()
	if change == nil {
		return false
	}
	u := &Update{Action: change.Action, Runs: OnApproval, Differences: change.Differences}
	if n.o.Machine == nil && change.Action != v1alpha1.ActionReplace {
		n.item.note("Even if approved, the update waits until the machine is found again")
	}
	switch {
	case permitted != nil && len(permitted.Differences) == len(change.Differences):
		u.Action, u.Runs = permitted.Action, Automatic
	case permitted != nil:
		u.Meanwhile = permitted.Action
	case change.Permitted(mn, n.o.Resolved) != nil:
		n.item.note("Its machine is not running (%s), so the update policy does not apply", outage(mn))
	}
	if why := drift.Irreplaceable(mn); why != "" && u.Action == v1alpha1.ActionReplace {
		u.Runs = Never
		n.item.note("The machine is not replaced, since %s", why)
	} else if u.Action == v1alpha1.ActionReplace {
		n.listDestroyedDisks()
	}
	n.item.Update = u
	return true
}

// begin makes the checks that precede an operation, and claims what it will need.
func (n *node) begin(action v1alpha1.UpdateAction) *problem.Problem {
	u, target, status := n.item.Update, n.o.Change.Target, n.o.Status()
	choice, p := flavors.Choice{Size: target.Given, Flavor: target.Flavor, Zone: status.Zone}, n.o.Blocker(action)
	switch {
	case p != nil:
	case action == v1alpha1.ActionReplace:
		choice, p = n.choose()
	default:
		choice.Size.DiskSizeInMb = max(choice.Size.DiskSizeInMb, status.Size.DiskSizeInMb)
		p = n.admit(choice.Size)
	}
	if p != nil {
		return p
	}
	n.describe(choice)
	n.o = n.o.With(func(o *lifecycle.Observation) {
		if o.MachineRecord().StaticAddresses = append(o.MachineRecord().StaticAddresses, o.Resolved.StaticAddresses()...); u.Runs == Automatic || u.Meanwhile != "" {
			o.Status().Size = lifecycle.ActualSize(choice.Size)
		}
	})
	if u.Runs == Automatic || u.Meanwhile != "" {
		n.o = n.o.RecordDiskClaim()
	}
	if p := rollout.MayUpdate(&n.group.NodeGroup, rollout.MemberOf(n.mn), n.group.failed); p != nil && p.Reason == v1alpha1.ReasonUpdatesHalted {
		n.item.note("%s", p.Message)
	}
	return nil
}

// compareNode notes what would be written on the Node, except the operator's own bookkeeping.
func (n *node) compareNode() {
	if node := n.o.Node; node != nil {
		next := n.o.SyncedNode()
		n.item.NodeChanges = slices.Concat(
			changes("label", node.Labels, next.Labels), changes("annotation", node.Annotations, next.Annotations), changes("taint", nodes.TaintValues(node), nodes.TaintValues(next)))
	}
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

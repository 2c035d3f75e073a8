package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
		n.item.unknown("its machine is being created, and can be compared once it exists")
		return nil
	}
	if n.compareNode(); len(n.item.NodeChanges) > 0 {
		n.item.Verdict = Relabel
	}
	switch differs, asked := n.compareMachine(), n.o.Asked(); {
	case asked != nil && (!differs || asked.Request == "" || n.item.Update.Action != v1alpha1.ActionReplace || n.item.Update.Runs != Automatic):
		return n.request(asked)
	case differs:
		return n.beginParts()
	}
	return nil
}

// beginParts is for a machine that compareMachine has found to differ.
func (n *node) beginParts() *problem.Problem {
	u := n.item.Update
	if n.item.Verdict = verdictOf[u.Action]; u.Runs == OnApproval {
		u.ID = n.o.Change.ID
	}
	if u.Action == v1alpha1.ActionReplace && u.Runs == Automatic {
		return n.begin(n.o.PermittedParts()[0], true)
	}
	for i, part := range n.o.Change.All() {
		runs := n.runs(part)
		if len(u.Parts) > 0 && runs.Runs == OnApproval {
			u.Parts[i].ID = part.ID
		}
		if runs.Runs == Never {
			continue
		}
		if p := n.begin(part, runs.Runs == Automatic || runs.Meanwhile != ""); p != nil {
			return p
		}
	}
	return n.o.Change.Refusal()
}

// request plans what powerState or an annotation asks for. It needs no approval.
func (n *node) request(asked *drift.Part) *problem.Problem {
	if u := n.item.Update; u != nil && asked.Action != v1alpha1.ActionReplace {
		n.item.note("Besides, the action %s is due: %s", u.Action, strings.Join(u.Differences, "; "))
	}
	n.item.Verdict, n.item.Update, n.item.DestroysDisks = verdictOf[asked.Action], &Update{Action: asked.Action, Runs: Automatic}, nil
	if asked.Action == v1alpha1.ActionReplace {
		n.listDestroyedDisks()
	}
	return n.begin(asked, true)
}

// runs says when one part would be carried out.
func (n *node) runs(part *drift.Part) Update {
	u := Update{Action: part.Action, Runs: OnApproval, Differences: part.Differences}
	for _, permitted := range n.o.PermittedParts() {
		switch {
		case permitted.Action == v1alpha1.ActionReplace && len(part.RemovesDisks) == 0, permitted.Action == part.Action && len(permitted.Differences) >= len(part.Differences):
			u.Runs = Automatic
		case permitted.Action == part.Action:
			u.Meanwhile = part.Action
		}
	}
	if part.Action == v1alpha1.ActionReplace && drift.Irreplaceable(n.mn) != "" {
		u.Runs = Never
	}
	return u
}

// compareMachine notes how the machine differs from its spec, and when that would end. It reports whether it differs.
func (n *node) compareMachine() bool {
	mn, change, permitted := n.o.ManagedNode, n.o.Change, n.o.PermittedParts()
	if change == nil {
		return false
	}
	u := &Update{Action: change.Action, Runs: Automatic, Differences: change.Differences}
	var byItself v1alpha1.UpdateAction
	for _, part := range change.All() {
		runs := n.runs(part)
		if u.Parts = append(u.Parts, runs); runs.Runs == Automatic || runs.Meanwhile != "" {
			byItself = part.Action
		}
		if runs.Runs != Automatic {
			u.Runs = runs.Runs
		}
	}
	if len(u.Parts) == 1 {
		u.Parts = nil
	}
	switch {
	case u.Runs != Automatic:
		u.Meanwhile = byItself
	case permitted[0].Action == v1alpha1.ActionReplace:
		u.Action, u.Parts = v1alpha1.ActionReplace, nil
	}
	if n.o.Machine == nil && change.Action != v1alpha1.ActionReplace {
		n.item.note("Even if approved, the update waits until the machine is found again")
	}
	if len(permitted) == 0 && len(change.Permitted(mn, n.o.Resolved)) > 0 {
		n.item.note("Its machine is not running (%s), so the update policy does not apply", cmp.Or(outage(mn), string(v1alpha1.PowerStateStopped)))
	}
	if u.Runs == Never {
		n.item.note("The machine is not replaced, since %s", drift.Irreplaceable(mn))
	} else if u.Action == v1alpha1.ActionReplace {
		n.listDestroyedDisks()
	}
	n.item.Update = u
	return true
}

// begin makes the checks that precede an operation, and claims what it will need. automatic says that it needs no approval.
func (n *node) begin(part *drift.Part, automatic bool) *problem.Problem {
	p := n.o.Blocker(part)
	if p != nil && (p.Reason == v1alpha1.ReasonWaitingForTurn || p.Reason == v1alpha1.ReasonNodeNotReady) {
		n.item.note("%s", p.Message)
	} else if p != nil {
		return p
	}
	n.noteRollout(part)
	if !part.InCloud && part.Action != v1alpha1.ActionReplace {
		return nil
	}
	choice := flavors.Choice{Size: part.Target.Given, Flavor: part.Target.Flavor, Zone: n.o.Status().Zone}
	if part.Action == v1alpha1.ActionReplace {
		choice, p = n.choose()
	} else {
		if earlier := n.item.Machine; earlier != nil {
			choice.Size.DiskSizeInMb = earlier.DiskSizeInMb // A Resize precedes a Reboot.
		}
		p = n.admit(choice.Size)
	}
	if p != nil {
		return p
	}
	n.describe(choice)
	n.o = n.o.With(func(o *lifecycle.Observation) {
		if o.MachineRecord().StaticAddresses = append(o.MachineRecord().StaticAddresses, o.Resolved.StaticAddresses()...); automatic {
			o.Status().Size = lifecycle.ActualSize(choice.Size)
		}
	})
	if automatic {
		n.o = n.o.RecordDiskClaim()
	}
	return nil
}

// noteRollout says what in the group makes the part wait.
func (n *node) noteRollout(part *drift.Part) {
	if part.Action == v1alpha1.ActionStop || part.Action == v1alpha1.ActionStart {
		return
	}
	closed, _ := n.o.WindowProblem(lifecycle.Decision{Part: part, Phase: n.mn.Status.Phase})
	halted := rollout.MayUpdate(&n.group.NodeGroup, rollout.MemberOf(n.mn), n.group.failed)
	for _, p := range []*problem.Problem{halted, rollout.Paused(&n.group.NodeGroup), closed} {
		if p != nil && p.Reason != v1alpha1.ReasonWaitingForTurn && !slices.Contains(n.item.Notes, p.Message) {
			n.item.note("%s", p.Message)
		}
	}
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
	value := func(values map[string]string, key string) string {
		if text, has := values[key]; has {
			return strconv.Quote(text)
		}
		return "unset"
	}
	for _, key := range differingKeys(before, after) {
		if !strings.HasPrefix(key, v1alpha1.Group+"/") && !strings.HasPrefix(key, "cluster.autoscaler.nodegroup/") {
			out = append(out, fmt.Sprintf("%s %s: %s -> %s", what, key, value(before, key), value(after, key)))
		}
	}
	return out
}

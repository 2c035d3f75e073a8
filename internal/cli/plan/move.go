package plan

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// planMoves gives each renamed node the status of the one whose machine it takes over.
func planMoves(all []*node, byName map[string]*node) {
	byKey := index[v1alpha1.ManagedNode]{}
	for _, n := range all {
		for _, key := range move.Keys(n.mn) {
			byKey.add(key, n.mn)
		}
	}
	roles := make([]move.Role, len(all))
	for i, n := range all {
		if keys := move.Keys(n.mn); len(keys) > 1 || len(byKey[keys[0]]) > 1 {
			roles[i] = move.RoleOf(n.mn, byKey.all(keys...))
		}
	}
	for i, n := range all {
		switch role := roles[i]; {
		case n.refused() || n.pruned || n.mn.DeletionTimestamp != nil:
		case role.Holder != nil:
			n.takeOver(byName[role.Holder.Name], role.Refusal)
		case role.MustClaim:
			n.claim()
		}
	}
}

func (n *node) takeOver(holder *node, refusal *problem.Problem) {
	switch {
	case refusal != nil:
		holder.awaited = n.mn.Name
		n.item.refuse(refusal.Reason, refusal.Message)
	case holder.successor != nil:
		n.item.refuse(v1alpha1.ReasonCannotMove, "spec.movedFrom: the machine of "+holder.mn.Name+" goes to "+holder.successor.mn.Name+". Remove the field here")
	case !holder.pruned && holder.mn.DeletionTimestamp == nil && (holder.inFiles() || holder.set != nil && holder.set.inFiles()):
		n.item.refuse(v1alpha1.ReasonWaitingForMove, "ManagedNode "+holder.mn.Name+" stays, and keeps the machine of "+n.mn.OwnerName()+
			". To rename it, remove its manifest. For another machine, use a new name and no movedFrom")
	case !holder.mn.HasMachine() && len(holder.mn.Status.Disks) == 0:
		// There is nothing to take over, and describeMove says so.
	default:
		if n.previous = cmp.Or(holder.previous, holder.content); holder.mn.IsPaused() {
			n.item.unknown("%s is paused, and passes its machine on only once that annotation is removed", holder.mn.Name)
		}
		status := move.Inherit(holder.mn, n.mn)
		status.Phase, status.Conditions, status.ObservedGeneration = holder.mn.Status.Phase, holder.mn.Status.Conditions, n.mn.Generation
		n.mn.Status, holder.mn.Status, holder.successor, n.item.MovedFrom = status, v1alpha1.ManagedNodeStatus{}, n, holder.mn.Name
		if !holder.pruned && holder.mn.DeletionTimestamp == nil {
			n.item.note("It waits until %s is deleted, which then drains nothing", holder.mn.Name)
		}
	}
}

// claim is for a node whose movedFrom names no ManagedNode. Its machine may have been retained.
func (n *node) claim() {
	if node := n.cluster.nodesByOwner.first(n.mn.OwnerName()); node != nil && n.mn.Spec.MovedFrom != "" {
		if p := move.NodeMismatch(node, n.mn); p != nil {
			n.item.refuse(p.Reason, p.Message)
		}
	}
}

// describeMove is for a node that has been planned as if it had the machine already.
func (n *node) describeMove() {
	switch {
	case n.refused():
	case n.item.MovedFrom != "":
		n.item.Verdict = Move
		n.item.note("It takes over the machine, the addresses and the disks. Its Node keeps the name %s", spec.NodeName(n.mn))
		if u := n.item.Update; u != nil && !n.stored {
			u.ID = "" // It depends on the new object's UID.
			for i := range u.Parts {
				u.Parts[i].ID = ""
			}
		}
	case n.mn.Spec.MovedFrom != "" && n.item.Verdict == Create:
		n.item.note("movedFrom names %s, which has no machine, so a new one is created. If this is a rename, correct the field", n.mn.Spec.MovedFrom)
	}
}

// passOn plans a node whose machine goes to its successor.
func (n *node) passOn() {
	n.item = Item{Kind: n.item.Kind, Name: n.item.Name, Source: n.item.Source, Verdict: Move, MovedTo: n.successor.mn.Name}
}

// candidate is an object that is deleted with its machines, or is new.
type candidate struct {
	item *Item
	// owner is what movedFrom would have to be.
	group, owner string
	// signs are what a renamed copy would have in common with it.
	signs []string
}

func candidateOf(item *Item, obj metav1.Object, nodeSpec v1alpha1.ManagedNodeSpec, movedFrom string) candidate {
	c := candidate{item: item, group: nodeSpec.NodeGroup, owner: obj.GetName()}
	if nodeSpec.MovedFrom = ""; movedFrom != "" {
		c.owner = movedFrom
	}
	text, _ := json.Marshal(nodeSpec) // It was read from JSON.
	for _, network := range nodeSpec.Networks {
		c.signs = append(c.signs, string(network.Address))
	}
	c.signs = slices.DeleteFunc(append(c.signs, nodeSpec.NodeName, nodeSpec.ProviderID, string(text)), func(sign string) bool { return sign == "" })
	return c
}

// pointOutRenames pairs a deletion and a creation in one group that share an address, a node name or their whole spec, or that are the only ones.
func pointOutRenames(deleted, created []candidate) {
	bySign, perGroup := map[[2]string][]*candidate{}, map[string]int{}
	for i := range deleted {
		for _, sign := range append(deleted[i].signs, "") {
			key := [2]string{deleted[i].group, sign}
			bySign[key] = append(bySign[key], &deleted[i])
		}
	}
	for _, c := range created {
		perGroup[c.group]++
	}
	paired := map[*candidate]bool{}
	for _, c := range created {
		if perGroup[c.group] == 1 && len(bySign[[2]string{c.group, ""}]) == 1 {
			c.signs = append(c.signs, "")
		}
		for _, sign := range c.signs {
			key := [2]string{c.group, sign}
			for len(bySign[key]) > 0 && paired[bySign[key][0]] {
				bySign[key] = bySign[key][1:]
			}
			if len(bySign[key]) > 0 {
				old := bySign[key][0]
				paired[old] = true
				old.item.Warnings = append(old.item.Warnings, "This looks like a rename to "+c.item.Name+". To keep what is destroyed here, give that spec.movedFrom: "+old.owner)
				c.item.Warnings = append(c.item.Warnings, "This looks like a rename of "+old.item.Name+". If so, set spec.movedFrom: "+old.owner)
				break
			}
		}
	}
}

func findForgottenMoves(nodes []*node, sets []*set) {
	var deleted, created []candidate
	for _, n := range nodes {
		switch {
		case n.set != nil || n.content == nil:
		case n.pruned && n.item.Verdict == Delete && n.mn.HasMachine():
			deleted = append(deleted, candidateOf(&n.item, n.mn, n.mn.Spec, n.mn.Spec.MovedFrom))
		case !n.stored && (n.item.Verdict == Create || n.refused()):
			created = append(created, candidateOf(&n.item, n.mn, n.mn.Spec, ""))
		}
	}
	pointOutRenames(deleted, created)
	deleted, created = nil, nil
	moved := map[*set]bool{}
	for _, n := range nodes {
		moved[n.set] = moved[n.set] || n.item.Verdict == Move
	}
	for _, s := range sets {
		if c := candidateOf(&s.item, s, s.Spec.Template.Spec, s.Spec.MovedFrom); s.pruned && !moved[s] {
			deleted = append(deleted, c)
		} else if !s.stored && !moved[s] {
			created = append(created, c)
		}
	}
	pointOutRenames(deleted, created)
}

package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

// generated reports whether a controller made mn, so that no manifest is to be expected.
func generated(mn *v1alpha1.ManagedNode) bool {
	return metav1.GetControllerOf(mn) != nil || mn.IsAutoscaled()
}

// deletionState is the state of mn once it has been deleted, and any reboot has ended.
func (n *node) deletionState(mn *v1alpha1.ManagedNode) lifecycle.State {
	mn = mn.DeepCopy()
	mn.DeletionTimestamp, mn.Status.Operation = new(metav1.NewTime(n.cluster.now)), nil
	return lifecycle.StateOf(n.cluster.observe(mn, nil))
}

// destroys reports whether the deletion of mn goes ahead, and takes the machine with it.
func (n *node) destroys(mn *v1alpha1.ManagedNode) bool {
	state := n.deletionState(mn)
	return state != lifecycle.StateReleasing && state != lifecycle.StateProtected && !mn.IsPaused()
}

func (n *node) mayOwnMachine() bool { return n.mn.HasMachine() || n.takesOverMachine() }

// listDestroyedDisks is for a plan that destroys the node's machine.
func (n *node) listDestroyedDisks() {
	const unknown = "Its status lists no disks yet. At least its boot disk is destroyed"
	if record := n.mn.Status.Machine; record != nil && len(record.Disks) > 0 {
		n.item.DestroysDisks = record.Disks
	} else if !slices.Contains(n.item.Notes, unknown) {
		n.item.note(unknown)
	}
}

// prune plans a node that has no manifest. What is wrong with its spec no longer matters.
func (n *node) prune() {
	n.item = Item{Kind: n.item.Kind, Name: n.item.Name, Verdict: Delete}
	switch state := n.deletionState(n.mn); {
	case n.mn.DeletionTimestamp != nil:
		n.item.Verdict = Unchanged
		n.item.note("It has no manifest, and is being deleted already")
	case state == lifecycle.StateProtected:
		n.item.note("It has no manifest, but deletionProtection blocks the deletion, and its machine stays")
	case !n.mayOwnMachine():
		n.item.note("It has no manifest, and no machine")
	case state == lifecycle.StateReleasing:
		n.item.note("It has no manifest. Its machine and its Node are retained")
	default:
		n.item.Disruption = Delete
		n.listDestroyedDisks()
		n.item.note("It has no manifest, so its Node is drained and its machine destroyed")
	}
	if n.item.Verdict == Delete && n.deletionState(n.mn) != lifecycle.StateProtected {
		n.describeDeletedDisks()
	}
}

// goOnDeleting plans a node that is Terminating, where an edit can unblock the deletion.
func (n *node) goOnDeleting() {
	if n.mayOwnMachine() && n.destroys(n.mn) && !n.destroys(beforeApply(n.object, n.mn)) {
		n.item.Verdict, n.item.Disruption = Delete, Delete
		n.listDestroyedDisks()
		n.describeDeletedDisks()
		n.item.note("This unblocks its deletion, so its Node is drained and its machine destroyed. To keep them, set deletionPolicy: Retain")
	}
	n.item.note("It is being deleted. Applying it after that creates it again")
}

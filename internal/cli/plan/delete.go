package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

// generated reports whether a controller made a ManagedNode, so that no manifest is to be expected.
func generated(obj *unstructured.Unstructured) bool {
	mn := v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(), ManagedFields: obj.GetManagedFields(),
	}}
	return metav1.GetControllerOf(obj) != nil || mn.IsAutoscaled()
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
	why := "It has no manifest"
	if n.set != nil {
		why = "Its set no longer has it"
	}
	switch state := n.deletionState(n.mn); {
	case n.mn.DeletionTimestamp != nil:
		n.item.note("%s, and is being deleted already", why)
		return
	case state == lifecycle.StateProtected:
		n.item.note("%s, but deletionProtection blocks the deletion, and its machine stays", why)
	case !n.mayOwnMachine():
		n.item.note("%s, and no machine", why)
	case state == lifecycle.StateReleasing:
		n.item.note("%s. Its machine and its Node are retained", why)
	case n.awaited != "":
		n.item.note("%s, but its deletion waits while %s asks for its machine", why, n.awaited)
		return
	default:
		n.item.Disruption = Delete
		n.listDestroyedDisks()
		n.item.note("%s, so its Node is drained and its machine destroyed", why)
	}
	if n.deletionState(n.mn) != lifecycle.StateProtected {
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
	if n.item.Verdict == Unchanged {
		n.item.Verdict = Delete
	}
	n.item.note("It is being deleted. Applying it after that creates it again")
}

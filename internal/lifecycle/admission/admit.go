package admission

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
)

// Conflicts are those who may have what a machine needs. Either list may hold more than it must, the node itself included.
type Conflicts struct {
	// SameName want the same node name.
	SameName []v1alpha1.ManagedNode
	// Members are the group's. They are needed only if it limits totals.
	Members []v1alpha1.ManagedNode
	// Allocator is needed only for static addresses.
	Allocator addresses.Allocator
}

// Admit says why a machine of the size, for mn, does not fit beside those of its rivals.
func (r Conflicts) Admit(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, resolved *spec.Resolved, size v1alpha1.Size) *problem.Problem {
	name := spec.NodeName(mn)
	if holder := Holder(mn, r.SameName, func(other *v1alpha1.ManagedNode) bool { return spec.NodeName(other) == name }); holder != "" {
		return problem.Stalledf(v1alpha1.ReasonNameConflict, "spec.nodeName: ManagedNode %s has the name %s; delete it, or create this one under another name", holder, name)
	}
	if p := r.Allocator.Check(resolved); p != nil {
		return p
	}
	var sizes []v1alpha1.ActualSize
	for i := range r.Members {
		if other := &r.Members[i]; other.Name != mn.Name && other.Spec.NodeGroup == group.Name && other.Status.Size != nil {
			sizes = append(sizes, *other.Status.Size)
		}
	}
	return problem.Of(spec.CheckTotals(group, size, sizes))
}

// Holder returns the first by name of the others that have a machine and, unless it is nil, match.
func Holder(mn *v1alpha1.ManagedNode, others []v1alpha1.ManagedNode, match func(*v1alpha1.ManagedNode) bool) (first string) {
	for i := range others {
		if other := &others[i]; other.Name != mn.Name && HasMachine(other) && (match == nil || match(other)) && (first == "" || other.Name < first) {
			first = other.Name
		}
	}
	return first
}

// NameTaken refuses a name that another machine's Node has.
func NameTaken(node string) *problem.Problem {
	return problem.Stalledf(v1alpha1.ReasonNameConflict,
		"Node %s belongs to another machine and is left alone; delete that Node, or create this ManagedNode under another name", node)
}

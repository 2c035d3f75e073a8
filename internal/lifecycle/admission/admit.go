// Package admission says whether a machine fits beside the others: by its name, its addresses and its group's limits. It does no I/O.
package admission

import (
	"cmp"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
)

// Conflicts is what other ManagedNodes have claimed.
type Conflicts struct {
	// SameName has at least those that want the same node name. It may include the node itself.
	SameName []v1alpha1.ManagedNode
	// Usage is that of the group's other nodes. It is needed only if the group limits totals.
	Usage spec.Usage
	// Allocator is needed only for static addresses.
	Allocator addresses.Allocator
}

// Admit says why a machine of the size, for mn, does not fit.
func (c Conflicts) Admit(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, size v1alpha1.Size) *problem.Problem {
	name := spec.NodeName(mn)
	if holder := Holder(mn, c.SameName, func(other *v1alpha1.ManagedNode) bool { return spec.NodeName(other) == name }); holder != "" {
		return problem.Stalledf(v1alpha1.ReasonNameConflict, "spec.nodeName: ManagedNode %s already uses the node name %s. Create this one under another name", holder, name)
	}
	return cmp.Or(c.Allocator.Check(resolved), problem.Of(resolved.CheckTotals(mn, size, c.Usage)))
}

// Holder returns the first by name of the others that have a machine and, unless it is nil, match.
func Holder(mn *v1alpha1.ManagedNode, others []v1alpha1.ManagedNode, match func(*v1alpha1.ManagedNode) bool) (first string) {
	for i := range others {
		if other := &others[i]; other.Name != mn.Name && other.HasMachine() && (match == nil || match(other)) && (first == "" || other.Name < first) {
			first = other.Name
		}
	}
	return first
}

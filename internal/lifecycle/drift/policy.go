package drift

import (
	"cmp"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// Irreplaceable says why nothing but its deletion may destroy mn's machine, or is empty.
func Irreplaceable(mn *v1alpha1.ManagedNode) string {
	switch {
	case mn.Spec.DeletionProtection:
		return "deletionProtection is set"
	case mn.Spec.ProviderID != "":
		return "spec.providerID names this very machine"
	}
	return ""
}

// Approved reports whether a person has approved this very change. A part of a change has no ID.
func (c *Change) Approved(mn *v1alpha1.ManagedNode) bool {
	return c.ID != "" && mn.Annotations[v1alpha1.ApproveUpdateAnnotation] == c.ID
}

// Permitted returns as much of c as may be carried out, or nil.
func (c *Change) Permitted(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) *Change {
	policy := cmp.Or(mn.Spec.UpdatePolicy, resolved.Group.Spec.UpdatePolicy, v1alpha1.UpdatePolicyManual)
	adoption, op := mn.Status.Machine.Origin.Adoption, mn.Status.Operation
	possible := c.Action != v1alpha1.ActionReplace || Irreplaceable(mn) == ""
	switch {
	case c.Approved(mn) && possible:
		return c
	case policy == v1alpha1.UpdatePolicyManual:
		return nil
	case op != nil && op.Failure != "" && op.Goal == Goal(mn, resolved):
		return nil // Repeating what has failed needs approval.
	case adoption != nil && adoption.Asked == resolved.Size:
		return nil
	case policy == v1alpha1.UpdatePolicyReplace && possible && adoption == nil && !spec.Retains(mn) && !c.needsApproval:
		return c
	}
	return c.sizing
}

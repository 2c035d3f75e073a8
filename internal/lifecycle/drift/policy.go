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

// Approved reports whether a person has approved this very change.
func (c *Change) Approved(mn *v1alpha1.ManagedNode) bool {
	return mn.Annotations[v1alpha1.ApproveUpdateAnnotation] == c.ID
}

// Permitted returns as much of c as may be carried out, or nil.
func (c *Change) Permitted(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) *Change {
	policy := cmp.Or(mn.Spec.UpdatePolicy, group.Spec.UpdatePolicy, v1alpha1.UpdatePolicyManual)
	adoption, op := mn.Status.Machine.Origin.Adoption, mn.Status.Operation
	possible := c.Action != v1alpha1.ActionReplace || Irreplaceable(mn) == ""
	switch {
	case c.Approved(mn) && possible:
		return c
	case policy == v1alpha1.UpdatePolicyManual:
		return nil
	case op != nil && op.Failure != "" && op.Goal == Goal(mn, group, merged):
		return nil // The same again needs a person's word.
	case adoption != nil && adoption.Asked == merged.Size:
		return nil
	case policy == v1alpha1.UpdatePolicyReplace && possible && adoption == nil && !spec.Retains(mn):
		return c
	}
	return c.sizing
}

// ReplacementOutdated reports whether the spec was edited after the machine of a replacement that is under way was created.
func ReplacementOutdated(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) bool {
	op, record := mn.Status.Operation, mn.Status.Machine
	return op != nil && !op.Ended && record != nil && record.InstanceUID != op.InstanceUID && op.Goal != Goal(mn, group, merged)
}

// StartsOver reports whether such a machine is discarded without approval if it differs. It has never joined, so it holds nobody's data.
func StartsOver(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) bool {
	return ReplacementOutdated(mn, group, merged) && mn.Status.Machine.JoinedAt == nil && Irreplaceable(mn) == ""
}

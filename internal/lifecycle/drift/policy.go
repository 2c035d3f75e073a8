package drift

import (
	"cmp"
	"slices"
	"strings"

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

// Lists reports whether one of mn's annotations has the ID among its items.
func Lists(mn *v1alpha1.ManagedNode, annotation, id string) bool {
	return id != "" && slices.Contains(strings.Fields(strings.ReplaceAll(mn.Annotations[annotation], ",", " ")), id)
}

// Approved reports whether a person has approved this very part. What a policy picks from a part has no ID.
func (p *Part) Approved(mn *v1alpha1.ManagedNode) bool {
	return Lists(mn, v1alpha1.ApproveUpdateAnnotation, p.ID)
}

func policyOf(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) v1alpha1.UpdatePolicy {
	return cmp.Or(mn.Spec.UpdatePolicy, resolved.Group.Spec.UpdatePolicy, v1alpha1.UpdatePolicyManual)
}

// ReplacesByPolicy reports whether mn's machine may be replaced without approval.
func ReplacesByPolicy(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) bool {
	return policyOf(mn, resolved) == v1alpha1.UpdatePolicyReplace && Irreplaceable(mn) == "" && mn.Status.Machine.Origin.Adoption == nil && !spec.Retains(mn)
}

// Permitted returns as much of each part as may be carried out, in the order in which that happens. A Replace comes first,
// since it ends all differences. c may be nil.
func (c *Change) Permitted(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) (permitted []*Part) {
	for _, part := range c.All() {
		if part = part.permitted(mn, resolved); part == nil {
			continue
		}
		if part.Action != v1alpha1.ActionReplace {
			permitted = append(permitted, part)
			continue
		}
		replace := *part
		for _, other := range permitted {
			replace.RemovesDisks = slices.Concat(replace.RemovesDisks, other.RemovesDisks)
		}
		permitted = slices.Insert(permitted, 0, &replace)
	}
	return permitted
}

func (p *Part) permitted(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) *Part {
	adoption, op := mn.Status.Machine.Origin.Adoption, mn.Status.Operation
	switch {
	case p.Action == v1alpha1.ActionReplace && Irreplaceable(mn) != "":
		return nil
	case p.Approved(mn):
		return p
	case op != nil && op.Failure != "" && op.Goal == Goal(mn, resolved):
		return nil // Repeating what has failed needs approval.
	case mn.IsAutoscaled() && slices.Equal(p.Fields, []string{spec.FieldCredentials}):
		return p // Its autoscaler does not replace it for that.
	case policyOf(mn, resolved) == v1alpha1.UpdatePolicyManual:
		return nil
	case adoption != nil && adoption.Asked == resolved.Size && slices.ContainsFunc(p.differences, func(d difference) bool { return d.changes == compute || d.changes == bootDisk }):
		return nil
	case p.Action != v1alpha1.ActionReplace:
		return p.automatic
	case !slices.ContainsFunc(p.differences, func(d difference) bool { return !d.newImage }):
		return nil
	case ReplacesByPolicy(mn, resolved) && !slices.ContainsFunc(p.differences, func(d difference) bool { return d.needsApproval && d.removes != nil }):
		return p
	}
	return nil
}

// Accept records the differences that need a replacement as accepted, if mn's annotation says so. It reports whether it has. c may be nil.
func (c *Change) Accept(mn *v1alpha1.ManagedNode) bool {
	part := c.Part(v1alpha1.ActionReplace)
	if part == nil || !Lists(mn, v1alpha1.AcceptUpdateAnnotation, part.ID) {
		return false
	}
	origin := mn.Status.Machine.Origin
	for _, d := range part.differences {
		origin.Accepted = append(origin.Accepted, d.key())
	}
	origin.Accepted = slices.Compact(slices.Sorted(slices.Values(origin.Accepted)))
	return true
}

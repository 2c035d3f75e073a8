package drift

import (
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// compareImage finds that the name of the machine's image has come to mean another image, such as a rebuilt template.
// It leaves out an autoscaled node, whose autoscaler would replace it without approval.
func (c comparison) compareImage(mn *v1alpha1.ManagedNode) []difference {
	setting, record := c.group.Image(), mn.Status.Machine
	if setting.Value == "" || c.built[setting.Name] != c.wanted[setting.Name] || c.origin.Adoption != nil || mn.IsAutoscaled() {
		return nil
	}
	i := slices.IndexFunc(c.group.Status.Images, func(image v1alpha1.Image) bool {
		return image.Name == setting.Value && (image.Zone == "" || image.Zone == mn.Status.Zone) &&
			(image.Variant == "" || image.Variant == offeringOf(mn, c.group.Status.Offerings).ImageVariant())
	})
	if i < 0 {
		return nil
	}
	current, built := c.group.Status.Images[i], record.Origin.ImageID
	// An image that each zone or variant has for itself has no reference that says which one it was.
	if j := slices.IndexFunc(record.Origin.References, spec.Name{Kind: v1alpha1.ReferenceImage, Text: c.built[setting.Name]}.Matches); built == "" && j >= 0 && current.Zone+current.Variant == "" {
		built = record.Origin.References[j].ID
	}
	// A machine that is newer than the group's record has the newer image.
	if built == "" || built == current.ID || record.RequestedAt != nil && current.Since.Before(record.RequestedAt) {
		return nil
	}
	return []difference{{
		action: v1alpha1.ActionReplace, needsApproval: true, newImage: true,
		text: describe(setting.Name, fmt.Sprintf("%s (%s)", setting.Value, built), fmt.Sprintf("%s (%s)", setting.Value, current.ID)),
	}}
}

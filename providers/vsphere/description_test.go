package vsphere_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/vsphere"
)

// Machines store these names and values. If one changes, every machine looks out of date.
func TestSettingsAreStable(t *testing.T) {
	g := NewWithT(t)
	for linked, stored := range map[bool]string{true: "true", false: ""} {
		description, ok := vsphere.Factory.Describe(v1alpha1.Provider{VSphere: &v1alpha1.VSphere{Template: "ubuntu", LinkedClone: linked, CustomizationSpec: "linux"}})
		g.Expect(ok).To(BeTrue())
		g.Expect(description.Settings).To(ConsistOf(
			providers.Setting{Name: "provider.vsphere.template", Value: "ubuntu", Image: true},
			providers.Setting{Name: "provider.vsphere.linkedClone", Value: stored},
			providers.Setting{Name: "provider.vsphere.customizationSpec", Value: "linux"},
		))
	}
}

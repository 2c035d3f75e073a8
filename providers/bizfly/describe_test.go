package bizfly

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Machines store these names and values, so a change would make them all look outdated.
func TestSettingsAreStable(t *testing.T) {
	g := NewWithT(t)
	spec := &v1alpha1.Bizfly{
		CredentialsSecret: "login", BKE: &v1alpha1.BKE{TokenSecret: "token"}, KubernetesVersion: "1.34", SSHKey: "admin",
		Firewalls: []v1alpha1.CloudID{"b", "a", "b"},
	}
	before := spec.DeepCopy()
	d, _ := Factory.Describe(v1alpha1.Provider{Bizfly: spec})
	g.Expect(d.Settings).To(ConsistOf([]providers.Setting{
		{Name: "provider.bizfly.image", Value: "v1.34", Image: true},
		{Name: "provider.bizfly.kubernetesVersion", Value: "v1.34", Image: true},
		{Name: "provider.bizfly.billingPlan", Value: "on_demand", OnDemand: true},
		{Name: "provider.bizfly.networkPlan", Value: "free_datatransfer", NetworkPlan: true},
		{Name: "provider.bizfly.publicIPv4", Value: "true"},
		{Name: "provider.bizfly.publicIPv6"},
		{Name: "provider.bizfly.firewalls", Value: "a, b"},
		{Name: "provider.bizfly.sshKey", Value: "admin"},
	}))
	g.Expect(d).To(And(HaveField("DiskType", "SSD"), HaveField("Secrets", ConsistOf("login", "token"))))
	g.Expect(spec).To(Equal(before))

	d, _ = Factory.Describe(v1alpha1.Provider{Bizfly: &v1alpha1.Bizfly{ImageID: "id", VolumeType: "BASIC_HDD1"}})
	g.Expect(d.Settings).To(And(HaveLen(7), ContainElements([]providers.Setting{
		{Name: "provider.bizfly.image", Value: "id", Image: true}, {Name: "provider.bizfly.publicIPv4"},
	})))
	g.Expect(d).To(And(HaveField("DiskType", "BASIC_HDD1"), HaveField("DiskTypes", BeEmpty())))
}

func TestLastingSecretsInUserDataMustBeAllowed(t *testing.T) {
	g := NewWithT(t)
	d, _ := Factory.Describe(v1alpha1.Provider{Bizfly: &v1alpha1.Bizfly{}})
	g.Expect(d.Unsupported).To(HaveKeyWithValue(providers.SecretUserData, ContainSubstring("set provider.bizfly.allowSecretsInUserData")))
	d, _ = Factory.Describe(v1alpha1.Provider{Bizfly: &v1alpha1.Bizfly{AllowSecretsInUserData: true}})
	g.Expect(d.Unsupported).NotTo(HaveKey(providers.SecretUserData))
}

func TestSameDiskType(t *testing.T) {
	for c, want := range map[[3]string]bool{
		{"SSD", "SSD", "basic"}: true, {"SSD", "HDD", ""}: false,
		{"SSD", "PREMIUM-SSD1", "premium"}: true, {"BASIC_HDD1", "HDD", ""}: true,
		{"SSD", "PREMIUM-SSD1", "basic"}: false, {"SSD", "PREMIUM-HDD1", "premium"}: false,
	} {
		NewWithT(t).Expect(sameDiskType(c[0], c[1], c[2])).To(Equal(want), "%v", c)
	}
}

package huawei

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestAddressesComeFromTheRegionUnlessOverridden(t *testing.T) {
	g := NewWithT(t)
	g.Expect(endpoint{region: "ap-southeast-3"}.url(ecsService)).To(Equal("https://ecs.ap-southeast-3.myhuaweicloud.com"))
	g.Expect(endpoint{region: "eu-west-101"}.url(cceService)).To(Equal("https://cce.eu-west-101.myhuaweicloud.eu"))

	private := endpoint{region: "xx-west-1"}
	private.overrides.CCE = "https://cce.example.com/"
	g.Expect(private.url(cceService)).To(Equal("https://cce.example.com"))
	g.Expect(private.url(vpcService)).Error().To(MatchError(ContainSubstring("endpoints.vpc")))
}

func TestBSSIsGuessedOnlyWhereNothingIsOverridden(t *testing.T) {
	g := NewWithT(t)
	g.Expect(endpoint{region: "cn-north-4"}.priceURL()).To(Equal("https://bss.myhuaweicloud.com"))
	g.Expect(endpoint{region: "ap-southeast-3"}.priceURL()).To(Equal("https://bss-intl.myhuaweicloud.com"))
	g.Expect(endpoint{region: "eu-west-101"}.priceURL()).To(Equal("https://bss.myhuaweicloud.eu"))

	const private = "https://api.example.com"
	for overrides, want := range map[v1alpha1.HuaweiEndpoints]string{{CCE: private}: "", {ECS: private}: "", {VPC: private}: "", {BSS: private}: private} {
		g.Expect(endpoint{region: "ap-southeast-3", overrides: overrides}.priceURL()).To(Equal(want))
	}
}

func TestOptionalServicesAreGuessedOnlyWhereNothingIsOverridden(t *testing.T) {
	g := NewWithT(t)
	const private = "https://api.example.com"
	for s, host := range map[service]string{evsService: "evs", imsService: "ims", kpsService: "kms", iamService: "iam"} {
		g.Expect(endpoint{region: "ap-southeast-3"}.url(s)).To(Equal("https://" + host + ".ap-southeast-3.myhuaweicloud.com"))
		g.Expect(endpoint{region: "xx-west-1"}.url(s)).Error().To(MatchError(errNoEndpoint))
		for _, overrides := range []v1alpha1.HuaweiEndpoints{{CCE: private}, {ECS: private}, {VPC: private}, {BSS: private}} {
			g.Expect(endpoint{region: "ap-southeast-3", overrides: overrides}.url(s)).Error().To(MatchError(errNoEndpoint))
		}
	}
}

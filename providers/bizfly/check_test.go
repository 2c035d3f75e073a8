package bizfly_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
)

func TestNamesTheFieldThatDoesNotResolve(t *testing.T) {
	bothWays(t, func(r *rig) {
		for field, spoil := range map[string]func(*v1alpha1.Bizfly){
			"zones":             func(s *v1alpha1.Bizfly) { s.Zones = []v1alpha1.Name{"HN9"} },
			"volumeType":        func(s *v1alpha1.Bizfly) { s.VolumeType = "TAPE" },
			"imageID":           func(s *v1alpha1.Bizfly) { s.ImageID = "unknown" },
			"kubernetesVersion": func(s *v1alpha1.Bizfly) { s.ImageID, s.KubernetesVersion = "", "v1.20.1" },
			"sshKey":            func(s *v1alpha1.Bizfly) { s.SSHKey = "unknown" },
			"firewalls":         func(s *v1alpha1.Bizfly) { s.Firewalls = []v1alpha1.CloudID{"nodes"} },
			"tags[0].key":       func(s *v1alpha1.Bizfly) { s.Tags = []v1alpha1.Tag{{Key: "ManagedNode_Name"}} },
			"tags[0]":           func(s *v1alpha1.Bizfly) { s.Tags = []v1alpha1.Tag{{Key: "k", Value: strings.Repeat("ế", 100)}} },
			"bke.tokenSecret":   func(s *v1alpha1.Bizfly) { s.BKE = &v1alpha1.BKE{TokenSecret: fake.CredentialsSecret} },
		} {
			r.spec = r.fake.Provider().Bizfly
			spoil(r.spec)
			r.Expect(r.check()).To(failWith(providers.Invalid, "spec.provider.bizfly."+field+":"))
		}
		r.spec = r.fake.Provider().Bizfly
		r.spec.SSHKey, r.spec.Firewalls, r.spec.VolumeType = fake.SSHKey, []v1alpha1.CloudID{fake.Firewall}, "PREMIUM-HDD1"
		for _, image := range []string{fake.Image, fake.CustomImage, fake.WorkerImage("v1.33.9")} {
			r.spec.ImageID = v1alpha1.CloudID(image)
			r.Expect(r.check(fake.PrivateNetworkID)).To(Succeed())
		}
		r.Expect(r.check(fake.RepeatedNetwork)).To(failWith(providers.Invalid, "spec.networks[0].network", "vpc-repeated-2"))
	})
}

func TestLeavesToTheCreateCallWhatNoListConfirms(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec.SSHKey, r.spec.Firewalls = fake.SSHKey, []v1alpha1.CloudID{fake.Firewall}
	for _, h := range []http.HandlerFunc{
		answer(http.StatusForbidden, ""), answer(http.StatusNotFound, ""),
		answer(http.StatusOK, `{"items":[]}`), answer(http.StatusOK, `[{"item":{}}]`), answer(http.StatusOK, `[{"name":"admin"}]`),
	} {
		r.fake.Intercept(fake.ListKeys, h)
		r.fake.Intercept(fake.ListFirewalls, h)
		r.Expect(r.check()).To(Succeed())
	}
	r.fake.Intercept(fake.ListKeys, answer(http.StatusOK, `[]`))
	r.Expect(r.check()).To(failWith(providers.Invalid, "sshKey"))
	r.fake.Intercept(fake.ListKeys, answer(http.StatusBadGateway, ""))
	r.Expect(r.check()).To(failWith(providers.Unavailable))
}

func TestOfferings(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	offered := func() (names []string) {
		info, err := r.cloud().Check(r.ctx, nil)
		r.Expect(err).NotTo(HaveOccurred())
		for _, o := range info.Offerings {
			if o.OnRequest {
				o.Name += fmt.Sprint(" ", o.GPUs)
			}
			names = append(names, o.Name+" "+strings.Join(o.Zones, ","))
		}
		return names
	}
	r.Expect(offered()).To(Equal([]string{
		"p4a.1c_0g ", "p4a.2c_2g_gpu {t4 1} HN1,HN2", "p4a.2c_4g HN1,HN2", "p4a.2c_8g HN1,HN2", "p4a.4c_8g HN1,HN2", "p4a.4c_16g HN1,HN2", "p4a.8c_32g HN1,HN2", "p4a.16c_64g HN1,HN2",
	}), "premium alone, without VPS flavors; one under 1 GiB is listed, and sold nowhere")

	r.spec.Categories, r.spec.Zones = []string{"enterprise", "basic"}, []v1alpha1.Name{"HN2", "HN1"}
	r.Expect(offered()).To(Equal([]string{"e2.2c_4g HN2", "2c_4g_basic HN2,HN1"}), "a flavor that nodes may have stays listed")
	r.spec.Categories = []string{"basic"}
	req := request("a")
	r.Expect(r.create(req)).To(failWith(providers.Invalid, req.Flavor))
	req.Flavor = "2c_4g_basic"
	r.Expect(r.sent(req)).To(And(HaveField("Flavor", req.Flavor), HaveField("Category", "basic")))
	r.spec.Categories = []string{"premium"}
	r.Expect(r.await(req.Owner).Machines).To(ConsistOf(HaveField("Flavor", req.Flavor)), "a server keeps a flavor that is no longer offered")

	r.spec.Categories = []string{"dedicated"}
	r.Expect(r.check()).To(failWith(providers.Invalid, ".categories", "on_demand"))
	r.spec.BillingPlan = "saving_plan"
	r.Expect(offered()).To(Equal([]string{"d2.8c_16g HN2,HN1"}))
	r.Expect(r.fake.Calls(fake.ListFlavors)).To(Equal(1))
}

func TestImageByVersion(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec = r.fake.BKEProvider().Bizfly
	for asked, got := range map[string]string{
		"v1.33.9": "v1.33.9", "1.34.3": "v1.34.3", "v1.33.4": "v1.33.10", "v1.34": "v1.34.5", "v1.33.flatcar": "v1.33.11.flatcar",
	} {
		r.spec.KubernetesVersion = asked
		r.Expect(r.sent(request(asked)).OS.ID).To(Equal(fake.WorkerImage(got)), asked)
	}
	r.spec.ImageID = fake.CustomImage
	r.Expect(r.sent(request("a")).OS.ID).To(Equal(fake.CustomImage))
}

func TestFlatcarNeedsBKE(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	for _, c := range []struct{ image, version, field string }{
		{"", "v1.33.flatcar", "kubernetesVersion"}, {fake.WorkerImage("v1.33.11.flatcar"), "v1.33", "imageID"}, {fake.FlatcarImage, "v1.33", "imageID"},
	} {
		r.spec = r.fake.BKEProvider().Bizfly
		r.spec.ImageID, r.spec.KubernetesVersion = v1alpha1.CloudID(c.image), c.version
		r.Expect(r.check()).To(Succeed())
		r.spec.BKE = nil
		r.Expect(r.check()).To(failWith(providers.Invalid, c.field+": Flatcar"))
	}
	r.spec.ImageID, r.spec.KubernetesVersion = fake.Image, "v1.33.flatcar"
	r.Expect(r.check()).To(Succeed(), "imageID wins")
}

package bizfly_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
)

// clusterVersion is that of the rig's cluster.
const clusterVersion = "v1.33.7+k3s1"

func TestTheImageFollowsTheClustersVersion(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec = r.fake.BKEProvider().Bizfly
	r.spec.KubernetesVersion = ""
	r.Expect(r.sent(request("a"))).To(And(HaveField("OS.ID", fake.WorkerImage("v1.33.10")), HaveField("Metadata", HaveKeyWithValue("kubernetes_version", "v1.33.10"))))
	r.Expect(r.cloud().Identify(r.ctx, v1alpha1.ReferenceImage, r.describe().Settings[0].Value)).To(HaveField("ID", fake.WorkerImage("v1.33.10")))

	r.spec.ImageMapping = []v1alpha1.VersionImage{{KubernetesVersion: "v1.34.1", ImageID: fake.Image}}
	r.Expect(r.check()).To(failWith(providers.Invalid, "imageMapping", "v1.33.7"))
	r.spec.ImageMapping = append(r.spec.ImageMapping, v1alpha1.VersionImage{KubernetesVersion: "1.33.2", ImageID: "gone"})
	r.Expect(r.check()).To(failWith(providers.Invalid, "imageMapping", `"gone"`))
	r.spec.ImageMapping[1].ImageID = fake.CustomImage
	r.Expect(r.sent(request("b")).OS.ID).To(Equal(fake.CustomImage))
	r.Expect(r.cloud().Identify(r.ctx, v1alpha1.ReferenceImage, "v1.33.7")).To(HaveField("ID", fake.CustomImage), "so writing the cluster's version down changes nothing")

	r.spec.KubernetesVersion = "1.34"
	r.Expect(r.describe().Settings[0].Value).To(Equal(fake.Image), "an edit of the mapping is then an edit of the image")
}

func TestPlansVendorsAndDiskTypes(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.Expect(r.describe()).To(And(HaveField("CapacityTypes", BeEmpty()), HaveField("NetworkPlans", ConsistOf("free_datatransfer"))), "a node gets only what its group allows")
	r.spec.CapacityTypes, r.spec.NetworkPlans, r.spec.DiskTypes = []string{"spot"}, []string{"free_bandwidth"}, []string{"HDD"}
	r.Expect(r.describe()).To(And(HaveField("DiskTypes", ConsistOf("HDD")), HaveField("NetworkPlans", HaveExactElements("free_datatransfer", "free_bandwidth"))))
	req := request("a")
	req.CapacityType, req.NetworkPlan = v1alpha1.CapacitySpot, "free_bandwidth"
	r.Expect(r.sent(req)).To(And(HaveField("BillingPlan", "spot_instance"), HaveField("NetworkPlan", "free_bandwidth"), HaveField("RootDisk.Type", "HDD")))

	r.spec.Categories, r.spec.CPUVendors = []string{"premium", "basic", "enterprise"}, []string{"Intel"}
	r.Expect(r.cloud().Check(r.ctx, nil)).To(HaveField("Offerings", ConsistOf(
		And(HaveField("Name", "2c_4g_basic"), HaveField("PricePercent", BeEquivalentTo(100)), HaveField("CapacityTypes", ConsistOf(v1alpha1.CapacitySpot))),
		And(HaveField("Name", "e2.2c_4g"), HaveField("PricePercent", BeNumerically(">", 100))))), "premium is preferred to basic")

	r.spec.Categories = []string{"basic", "premium"}
	r.Expect(r.cloud().Check(r.ctx, nil)).To(HaveField("Offerings", ContainElement(And(HaveField("Name", "2c_4g_basic"), HaveField("PricePercent", BeNumerically("<", 100))))))
}

package huawei

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Machines store these names and values, so a change would make them all look outdated.
func TestSettingsAreStable(t *testing.T) {
	g := NewWithT(t)
	fast := v1alpha1.HuaweiVolumeType{Type: "GPSSD2", IOPS: 3000, Throughput: 125}
	spec := &v1alpha1.HuaweiCCE{
		OS: "Ubuntu 22.04", ImageID: "id", KeyPair: "admin", Agency: "nodes", PreInstall: " true \t\n",
		UserVolumes: []v1alpha1.HuaweiUserVolume{
			{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 50, HuaweiVolumeType: fast}, MountPath: "/data"},
			{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 10}},
		},
	}
	before := spec.DeepCopy()
	d, _ := Factory.Describe(v1alpha1.Provider{HuaweiCCE: spec})
	g.Expect(d.Settings).To(ConsistOf([]providers.Setting{
		{Name: "provider.huaweiCCE.architecture", Value: "amd64"},
		{Name: "provider.huaweiCCE.os", Value: "Ubuntu 22.04"},
		{Name: "provider.huaweiCCE.imageID", Value: "id"},
		{Name: "provider.huaweiCCE.keyPair", Value: "admin"},
		{Name: "provider.huaweiCCE.runtime", Value: "containerd"},
		{Name: "provider.huaweiCCE.ecsGroupID"},
		{Name: "provider.huaweiCCE.agency", Value: "nodes"},
		{Name: "provider.huaweiCCE.rootVolume", Value: "SSD"},
		{Name: "provider.huaweiCCE.kubernetesVolume", Value: "100Gi SSD"},
		{Name: "provider.huaweiCCE.userVolumes", Value: "50Gi GPSSD2 iops 3000 throughput 125 /data, 10Gi SSD"},
		{Name: "provider.huaweiCCE.preInstall", Value: " true", Secret: true},
		{Name: "provider.huaweiCCE.postInstall", Secret: true},
	}))
	g.Expect(d.DiskType).To(BeEmpty())
	g.Expect(spec).To(Equal(before))
}

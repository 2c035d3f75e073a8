package bizfly_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestIdentify(t *testing.T) {
	const image, network = v1alpha1.ReferenceImage, v1alpha1.ReferenceNetwork
	r := newRig(t, fake.Quirks{})
	newest, exact := fake.WorkerImage("v1.34.5"), []string{"1.34.5", "v1.34.5"}
	for _, want := range []v1alpha1.Reference{
		{Kind: network, Name: iaas.Network, ID: fake.NetworkID, Aliases: []string{iaas.Network}},
		{Kind: network, Name: fake.NetworkID, ID: fake.NetworkID, Aliases: []string{iaas.Network}},
		{Kind: network, Name: "vpc-repeated-1", ID: "vpc-repeated-1"},
		{Kind: image, Name: fake.Image, ID: fake.Image},
		{Kind: image, Name: newest, ID: newest, Aliases: exact},
		{Kind: image, Name: "1.34.5", ID: newest, Aliases: exact},
		{Kind: image, Name: "v1.34", ID: newest, Aliases: exact},
		{Kind: image, Name: "v1.34.4", ID: newest, Aliases: exact},
	} {
		r.Expect(r.cloud().Identify(r.ctx, want.Kind, want.Name)).To(Equal(want))
	}
	for name, kind := range map[string]v1alpha1.ReferenceKind{fake.RepeatedNetwork: network, "nowhere": network, "v1.20": image, "unknown": image} {
		_, err := r.cloud().Identify(r.ctx, kind, name)
		r.Expect(err).To(failWith(providers.Invalid, name))
	}

	r.restart()
	r.fake.Fail(fake.ListVersions, http.StatusForbidden)
	r.Expect(r.cloud().Identify(r.ctx, image, fake.Image)).To(HaveField("ID", fake.Image))
}

func TestDisksAreThoseThatDeleteDestroys(t *testing.T) {
	bothWays(t, func(r *rig) {
		req := request("a")
		req.Size.DiskSizeInMb = 40960
		r.fake.AttachVolume(r.launch(req).SystemUUID)
		r.restart()
		r.Expect(r.await(req.Owner).Machines[0].Disks).To(Equal([]v1alpha1.ActualDisk{{Name: "root", SizeInMb: 40960}}))
		r.Expect(r.fake.Calls(fake.GetVolume)).To(BeZero())
	})
}

package huawei_test

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestEveryNameOfASubnetGivesItsID(t *testing.T) {
	r := newRig(t)
	cloud := r.cloud()
	r.fake.AddSubnet(iaas.PrivateNetwork, netip.MustParsePrefix("192.168.2.0/24"))
	for name, want := range map[string]v1alpha1.Reference{
		iaas.Network:         {ID: fake.SubnetID, Aliases: []string{fake.SubnetID}},
		fake.SubnetID:        {ID: fake.SubnetID, Aliases: []string{iaas.Network}},
		"":                   {ID: fake.SubnetID, Aliases: []string{fake.SubnetID, iaas.Network}},
		fake.PrivateSubnetID: {ID: fake.PrivateSubnetID, Aliases: []string{}},
	} {
		want.Kind, want.Name = v1alpha1.ReferenceNetwork, name
		r.Expect(cloud.Identify(t.Context(), want.Kind, name)).To(Equal(want))
	}
	for _, name := range []string{iaas.PrivateNetwork, fake.ForeignNetwork} {
		r.Expect(cloud.Identify(t.Context(), v1alpha1.ReferenceNetwork, name)).Error().To(failWith(providers.Invalid, name))
	}
	r.Expect(cloud.Identify(t.Context(), v1alpha1.ReferenceImage, "an-id")).To(HaveField("ID", "an-id"))
}

func TestAMachineListsTheDisksThatGoWithIt(t *testing.T) {
	r := newRig(t)
	r.spec.UserVolumes = []v1alpha1.HuaweiUserVolume{{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 500}}}
	m := r.launch(request("a"))
	// The machine keeps its disks, whatever the group says later.
	r.spec.UserVolumes = nil
	r.Expect(r.await(m.Owner, one(providers.Running)).Machines[0].Disks).To(Equal([]v1alpha1.ActualDisk{
		{Name: "root", SizeInMb: 40 << 10}, {Name: "kubernetesVolume", SizeInMb: 100 << 10}, {Name: "userVolumes[0]", SizeInMb: 500 << 10},
	}))
	r.destroy(m.Owner)
}

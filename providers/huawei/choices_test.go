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

func TestNodeDefaults(t *testing.T) {
	r := newRig(t)
	defaults := func() map[string]providers.NodeDefaults {
		info, err := r.cloud().Check(t.Context(), nil)
		r.Expect(err).NotTo(HaveOccurred())
		return info.NodeDefaults
	}
	r.Expect(defaults()).To(And(
		HaveKeyWithValue("c7.large.2", providers.NodeDefaults{
			MaxPods: 20, KubeletDiskInMb: 102400, KubeReserved: providers.Reserved{MilliCPU: 70, MemoryInMb: 600}, SystemReserved: providers.Reserved{MemoryInMb: 500},
		}),
		HaveKeyWithValue("c7.large.4", HaveField("MaxPods", int32(40))),
		HaveKeyWithValue("c7.4xlarge.4", And(HaveField("MaxPods", int32(110)), HaveField("KubeReserved.MilliCPU", int32(110)))),
	))
	r.fake.SetTurbo(true)
	r.spec.Runtime = "docker"
	r.Expect(defaults()).To(HaveKeyWithValue("c7.large.2", And(HaveField("MaxPods", int32(16)), HaveField("KubeReserved.MemoryInMb", int32(900)))))
}

func TestANodeGoesToTheSubnetWithTheMostFreeAddresses(t *testing.T) {
	r := newRig(t)
	second := r.fake.AddSubnet("second", netip.MustParsePrefix("10.5.0.0/24"))
	r.spec.Subnets, r.spec.ECSGroupID = []v1alpha1.ResourceName{iaas.Network, "second"}, "group-1"
	for name, subnet := range []string{fake.SubnetID, second} {
		req := request(string(rune('a' + name)))
		req.NICs = nil
		r.launch(req)
		defer r.destroy(req.Owner)
		r.Expect(r.sent("spec", "nodeNicSpec", "primaryNic", "subnetId")).To(MatchJSON(`"` + subnet + `"`))
		r.Expect(r.sent("spec", "ecsGroupId")).To(MatchJSON(`"group-1"`))
	}
	r.spec.Subnets[1] = "secnod"
	r.Expect(r.check()).To(failWith(providers.Invalid, "spec.provider.huaweiCCE.subnets[1]: ", "second"))
}

func TestTheProjectIsLookedUp(t *testing.T) {
	r := newRig(t)
	named := r.await(request("a").Owner).Scope
	r.spec.ProjectID = ""
	r.launch(request("a"))
	r.Expect(r.await(request("a").Owner).Scope).To(Equal(named))
	r.destroy(request("a").Owner)

	r.restart()
	r.fake.EditAccount(func(a *fake.Account) { a.DeniesLookups = true })
	r.Expect(r.check()).To(failWith(providers.Invalid, "projectID", "may not list projects"))
	r.spec.Endpoints.IAM = ""
	r.Expect(r.check()).To(failWith(providers.Invalid, "projectID", "endpoints.iam"))
}

func TestAnExtraArchitectureIsOnlyOnRequest(t *testing.T) {
	r := newRig(t)
	before := r.describe().Settings
	r.spec.ExtraArchitectures = []string{"arm64"}
	r.Expect(r.offerings()).To(ContainElements(
		And(HaveField("Name", "kc1.large.2"), HaveField("Architecture", "arm64"), HaveField("OnRequest", true)), And(HaveField("Name", "c7.large.2"), HaveField("OnRequest", false))))
	r.Expect(r.describe().Settings).To(Equal(before))
}

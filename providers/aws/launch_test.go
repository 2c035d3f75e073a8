package aws_test

import (
	"crypto/rand"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func withAddress(req providers.CreateRequest, address string) providers.CreateRequest {
	req.NICs[0].Address = netip.MustParsePrefix(address)
	return req
}

func TestALaunchIsSafeByDefault(t *testing.T) {
	r := newRig(t)
	r.spec.VolumeTypes = nil
	req := r.request("text")
	m := r.launch(req)
	i := r.fake.Instances()[0]
	r.Expect(i.Request).To(And(
		HaveKeyWithValue("MetadataOptions.HttpTokens", ConsistOf("required")), HaveKeyWithValue("MetadataOptions.HttpPutResponseHopLimit", ConsistOf("1")),
		HaveKeyWithValue("ClientToken", ConsistOf(req.InstanceUID)), Not(HaveKey("InstanceMarketOptions.MarketType"))))
	r.Expect(i.UserData).To(BeEquivalentTo("text"))
	r.Expect(i.Tags).To(And(HaveKeyWithValue("Name", "a"), HaveKeyWithValue("kubernetes.io/cluster/lab", "owned")))
	r.Expect(i.Interfaces).To(ConsistOf(And(HaveField("Public", false), HaveField("SecurityGroups", ConsistOf(fake.ClusterSecurityGroup)))))
	r.Expect(r.fake.Volumes()).To(ConsistOf(And(HaveField("Encrypted", true), HaveField("Type", "gp3"), HaveField("GiB", int32(20)), HaveField("WithInstance", true))))
	r.Expect(m.ProviderID).To(And(Equal("aws:///"+fake.ZoneA+"/"+i.ID), HavePrefix(r.facts.ProviderIDPrefix)))
	r.Expect(r.facts.Nodeadm).To(And(HaveField("Cluster", fake.Cluster), HaveField("MaxPods", BeZero())))
}

func TestALaunchHasTheGroupsSettings(t *testing.T) {
	r := newRig(t)
	r.spec.AMIs, r.spec.Tags, r.spec.SourceDestCheck = []v1alpha1.Selector{"two-volumes"}, []v1alpha1.Tag{{Key: "team", Value: "a&b <c>"}}, new(false)
	r.spec.VolumeTypes = []v1alpha1.EBSVolumeType{{Name: "plain", Encrypted: new(false)}, {Name: "fast", IOPS: new(int32(6000)), Throughput: new(int32(500)), KMSKeyID: "alias/nodes"}}
	req := withAddress(r.request(""), "10.0.0.9/24")
	req.NICs[0].Primary, req.DiskType = false, "fast"
	req.NICs = append(req.NICs, providers.NIC{Network: "network=" + iaas.PrivateNetwork, Primary: true})
	m := r.launch(req)
	r.Expect(m).To(And(HaveField("Addresses", HaveExactElements(netip.MustParseAddr("192.168.1.100"), netip.MustParseAddr("10.0.0.9"))), HaveField("Disks", HaveLen(2))))
	r.Expect(r.facts.Nodeadm.MaxPods).To(BeEquivalentTo(2*9+2), "one of three interfaces is not the CNI's")
	r.Expect(m.Resizing.Cold).To(BeFalse(), "another type would need another maxPods")
	r.Expect(r.fake.Volumes()).To(HaveEach(And(
		HaveField("IOPS", int32(6000)), HaveField("Throughput", int32(500)), HaveField("KMSKey", "alias/nodes"), HaveField("Tags", HaveKeyWithValue("team", "a&b <c>")))))

	r.spec.Tags = append(r.spec.Tags, v1alpha1.Tag{Key: "later"})
	r.Expect(r.cloud().Configure(t.Context(), r.machine(HaveField("Unconfigured", true)))).To(Succeed())
	r.machine(HaveField("Unconfigured", false))
	r.Expect(r.fake.Instances()[0]).To(And(HaveField("Tags", HaveKey("later")),
		HaveField("Interfaces", HaveEach(And(HaveField("SourceDestCheck", false), HaveField("Tags", HaveKey("node.k8s.amazonaws.com/no_manage")))))))

	theirs := r.fake.AttachVolume(m.SystemUUID, true)
	r.destroy(m)
	r.Expect(r.fake.Volumes()).To(ConsistOf(HaveField("ID", theirs)), "the AMI's volumes go, and no other")
}

func TestWhatCannotWorkIsRefusedBeforeTheCommit(t *testing.T) {
	second := providers.NIC{Network: iaas.PrivateNetwork}
	for says, edit := range map[string]func(*rig, *providers.CreateRequest){
		"is in eu-west-1b":    func(_ *rig, req *providers.CreateRequest) { withAddress(*req, "10.0.1.9/24") },
		"is outside":          func(_ *rig, req *providers.CreateRequest) { withAddress(*req, "10.7.0.9/24") },
		"reserves the first":  func(_ *rig, req *providers.CreateRequest) { withAddress(*req, "10.0.0.3/24") },
		"and the last":        func(_ *rig, req *providers.CreateRequest) { withAddress(*req, "10.0.0.255/24") },
		"closest are: VM Net": func(_ *rig, req *providers.CreateRequest) { req.NICs[0].Network = "VM Networks" },
		"no subnet":           func(_ *rig, req *providers.CreateRequest) { req.NICs[0].Network = "=" },
		"only 3 interfaces":   func(_ *rig, req *providers.CreateRequest) { req.NICs = append(req.NICs, second, second, second) },
		"no public address":   func(r *rig, req *providers.CreateRequest) { r.spec.PublicIP, req.NICs = true, append(req.NICs, second) },
		"cannot boot from":    func(_ *rig, req *providers.CreateRequest) { req.DiskType = "hdd" },
	} {
		r := newRig(t)
		req := r.request("")
		edit(r, &req)
		r.Expect(r.create(req)).To(beOfKind(providers.Invalid, says))
		r.Expect(r.record).To(BeNil())
	}
}

func TestUserDataFitsOrIsRefusedBeforeTheLaunch(t *testing.T) {
	r := newRig(t)
	noise := make([]byte, 16400)
	_, _ = rand.Read(noise)
	for _, dryRun := range []bool{true, false} {
		req := r.request(string(noise))
		req.DryRun = dryRun
		r.Expect(r.create(req)).To(beOfKind(providers.Invalid, "limit is 16384", "spec.cloudInit"))
	}
	r.Expect(r.fake.Count(iaas.Create)).To(BeZero())
	r.launch(r.request(strings.Repeat("text that repeats\n", 2000)))
}

func TestTheAnswersToALaunchAreToldApart(t *testing.T) {
	for _, c := range []struct {
		status        int
		code, message string
		want          providers.Kind
		says          string
	}{
		{500, "InsufficientInstanceCapacity", "", providers.SoldOut, ""},
		{400, "Unsupported", "", providers.SoldOut, ""},
		{400, "InsufficientFreeAddressesInSubnet", "", providers.SoldOut, ""},
		{400, "VcpuLimitExceeded", "", providers.Exhausted, "Service Quotas"},
		{400, "MaxSpotInstanceCountExceeded", "", providers.Exhausted, ""},
		{503, "RequestLimitExceeded", "", providers.Throttled, ""},
		{403, "UnauthorizedOperation", "no iam:PassRole. Encoded authorization failure message: " + strings.Repeat("Ab1_", 99), providers.Unauthorized, "ec2:RunInstances failed with UnauthorizedOperation: no iam:PassRole"},
		{403, "AuthFailure.ServiceLinkedRoleCreationNotPermitted", "", providers.Unauthorized, "create-service-linked-role"},
		{401, "AuthFailure", "key " + fake.SecretKey, providers.Unauthorized, "check the credentials"},
		{400, "InvalidParameterValue", "Value (x) for parameter iamInstanceProfile.name is invalid", providers.Failed, "if it is new"},
		{400, "InvalidParameterValue", "", providers.Invalid, ""},
		{400, "InvalidAMIID.NotFound", "", providers.Invalid, ""},
		{400, "InvalidIPAddress.InUse", "", providers.OutOfCapacity, ""},
		{500, "InternalError", "", providers.OutcomeUnknown, ""},
		{503, "Unavailable", "", providers.OutcomeUnknown, ""},
		{200, "no instance", "", providers.OutcomeUnknown, ""},
	} {
		r := newRig(t)
		r.fake.Reject("ec2:RunInstances", c.status, c.code, c.message)
		err := r.create(r.request(""))
		r.Expect(err).To(beOfKind(c.want, c.says), c.code)
		r.Expect(err.Error()).NotTo(Or(ContainSubstring("Ab1_"), ContainSubstring(fake.SecretKey)))
	}
}

func TestADryRunFindsAnAddressThatAnotherInstanceHas(t *testing.T) {
	r := newRig(t)
	r.launch(withAddress(r.request(""), "10.0.0.9/24"))
	req := withAddress(r.request(""), "10.0.0.9/24")
	req.DryRun = true
	r.Expect(r.create(req)).To(Succeed())
	req.Owner.Name = "b"
	r.Expect(r.create(req)).To(HaveField("Reason", v1alpha1.ReasonAddressConflict))
}

func TestADryRunFindsTerminationProtection(t *testing.T) {
	r := newRig(t)
	m, req := r.launch(r.request("")), r.request("")
	req.DryRun = true
	r.Expect(r.create(req)).To(Succeed())
	r.fake.Protect(m.SystemUUID)
	r.Expect(r.create(req)).To(beOfKind(providers.Invalid, "termination protection"))
	r.Expect(r.cloud().Delete(t.Context(), m)).To(beOfKind(providers.Invalid, "may not be terminated"))
}

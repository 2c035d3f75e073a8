package huawei_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func (r *rig) dryRun(req providers.CreateRequest) error {
	req.DryRun = true
	_, err := r.cloud().Create(r.t.Context(), req, nil)
	return err
}

// newFullRig has a group that names one of everything.
func newFullRig(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	r.spec.ImageID, r.spec.Agency = fake.ImageID, fake.Agency
	r.spec.UserVolumes = []v1alpha1.HuaweiUserVolume{{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: 60, HuaweiVolumeType: v1alpha1.HuaweiVolumeType{Type: "SAS"}}}}
	return r
}

// fillSubnet gives all free addresses of a /24 to others.
func (r *rig) fillSubnet(id, prefix string) {
	for host := 100; host < 255; host++ {
		r.fake.AddPort(id, netip.MustParseAddr(fmt.Sprint(prefix, host)))
	}
}

func TestADryRunFindsWhatTheAccountHasLost(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*fake.Account)
		want types.GomegaMatcher
		// wholeGroup says that no node of the group could be made.
		wholeGroup bool
	}{
		"key pair":          {func(a *fake.Account) { a.KeyPairs = nil }, failWith(providers.Invalid, "huaweiCCE.keyPair"), true},
		"image":             {func(a *fake.Account) { a.Images = nil }, failWith(providers.Invalid, "huaweiCCE.imageID"), true},
		"image not active":  {func(a *fake.Account) { a.Images[0].Status = "killed" }, failWith(providers.Invalid, "killed"), true},
		"image for ARM":     {func(a *fake.Account) { a.Images[0].ARM = "true" }, failWith(providers.Invalid, "amd64"), true},
		"image too big":     {func(a *fake.Account) { a.Images[0].MinDisk = 80 }, failWith(providers.Invalid, "spec.diskSizeInMb", "81920"), false},
		"agency":            {func(a *fake.Account) { a.Agencies = []string{"other"} }, failWith(providers.Invalid, "huaweiCCE.agency"), true},
		"volume type":       {func(a *fake.Account) { delete(a.VolumeTypes, "SAS") }, failWith(providers.Invalid, "userVolumes[0].type"), true},
		"type in this zone": {func(a *fake.Account) { a.VolumeTypes["SSD"] = fake.VolumeType{Zones: []string{fake.ZoneB}} }, failWith(providers.Invalid, "rootVolume.type", fake.ZoneA), false},
		"type sold out": {
			func(a *fake.Account) {
				a.VolumeTypes["SAS"] = fake.VolumeType{Zones: []string{fake.ZoneA}, SoldOut: []string{fake.ZoneB, fake.ZoneA}}
			},
			failWith(providers.OutOfCapacity, "sold out"), false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFullRig(t)
			m := r.launch(request("a"))
			r.Expect(r.check()).To(Succeed())
			r.Expect(r.dryRun(request("a"))).To(Succeed())

			r.fake.EditAccount(c.edit)
			r.Expect(r.dryRun(request("a"))).To(c.want)
			r.clock.jump(5 * time.Minute)
			if c.wholeGroup {
				r.Expect(r.check()).To(c.want)
			} else {
				r.Expect(r.check()).To(Succeed())
			}
			r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))
			r.destroy(m.Owner)
		})
	}
}

func TestADryRunCountsWhatTheOldMachineFrees(t *testing.T) {
	// The old machine has 2 vCPUs, 4 GiB, and three disks of 200 GiB in all. Another node takes the same.
	exact := fake.Quotas{Servers: 2, VCPUs: 6, MemoryMiB: 12288, Disks: 6, DiskGiB: 410}
	next := request("a")
	next.Flavor, next.Size = "c7.xlarge.2", v1alpha1.Size{VCPUs: 4, MemorySizeInMb: 8192, DiskSizeInMb: 51200}
	r := newFullRig(t)
	old, other := r.launch(request("a")), r.launch(request("b"))
	for name, lower := range map[string]func(*fake.Quotas){
		"quota of servers": func(q *fake.Quotas) { q.Servers-- },
		"quota of vCPUs":   func(q *fake.Quotas) { q.VCPUs-- },
		"quota of memory":  func(q *fake.Quotas) { q.MemoryMiB-- },
		"quota of disks":   func(q *fake.Quotas) { q.Disks-- },
		"quota of GiB":     func(q *fake.Quotas) { q.DiskGiB-- },
	} {
		r.fake.EditAccount(func(a *fake.Account) { a.Quotas = exact; lower(&a.Quotas) })
		r.Expect(r.dryRun(next)).To(failWith(providers.Exhausted, name))
	}
	r.fake.EditAccount(func(a *fake.Account) { a.Quotas = exact })
	r.Expect(r.dryRun(next)).To(Succeed())
	// The cloud agrees, and the failed dry runs have paused no create call.
	r.destroy(old.Owner)
	r.destroy(r.launch(next).Owner)
	r.destroy(other.Owner)
}

func TestADryRunKnowsTheClustersNodeLimit(t *testing.T) {
	r := newRig(t)
	r.fake.EditAccount(func(a *fake.Account) { a.ClusterFlavor = "cce.s1.small" })
	m := r.launch(request("a"))
	for i := range 49 {
		r.fake.AddForeignNode(fmt.Sprint("theirs-", i))
	}
	r.Expect(r.dryRun(request("a"))).To(Succeed())
	r.Expect(r.dryRun(request("lost"))).To(failWith(providers.Exhausted, "50 nodes"))
	r.destroy(m.Owner)
}

func TestADryRunChecksTheFlavorInItsZone(t *testing.T) {
	r, req := newRig(t), request("a")
	req.Flavor = "m7.3xlarge.8"
	r.Expect(r.dryRun(req)).To(Succeed())
	req.Zone = fake.ZoneB
	r.Expect(r.dryRun(req)).To(failWith(providers.SoldOut, req.Flavor))
}

func TestADryRunChecksAddresses(t *testing.T) {
	r := newRig(t)
	old, other := r.launch(request("a")), r.launch(request("b"))
	fixed := func(address netip.Addr) providers.CreateRequest {
		req := request("a")
		req.NICs[0].Address = netip.PrefixFrom(address, 24)
		return req
	}
	r.fake.AddPort(fake.SubnetID, netip.MustParseAddr("10.0.0.7"))
	r.Expect(r.dryRun(fixed(old.Addresses[0]))).To(Succeed())
	r.Expect(r.dryRun(fixed(netip.MustParseAddr("10.0.0.8")))).To(Succeed())
	r.Expect(r.dryRun(fixed(other.Addresses[0]))).To(failWith(providers.Invalid, "spec.networks[0].address", "CCE node b-"))
	r.Expect(r.dryRun(fixed(netip.MustParseAddr("10.0.0.7")))).To(failWith(providers.Invalid, "spec.networks[0].address", "port"))

	r.fillSubnet(fake.SubnetID, "10.0.0.")
	r.fillSubnet(fake.PrivateSubnetID, "192.168.1.")
	req := request("a")
	r.Expect(r.dryRun(req)).To(Succeed(), "the old machine frees an address")
	req.NICs = append(req.NICs, providers.NIC{Network: iaas.PrivateNetwork})
	r.Expect(r.dryRun(req)).To(failWith(providers.OutOfCapacity, iaas.PrivateNetwork))
	r.destroy(old.Owner)
	r.destroy(other.Owner)
}

func TestAKeyPairIsLookedForInBothServices(t *testing.T) {
	r := newRig(t)
	r.fake.EditAccount(func(a *fake.Account) { a.SharedKeyPairs = []string{"shared"} })
	r.spec.KeyPair = "shared"
	r.Expect(r.check()).To(Succeed())
	r.spec.KeyPair, r.spec.Endpoints.KPS = "lost", ""
	r.Expect(r.check()).To(failWith(providers.Invalid, "keyPair"))
}

func TestACheckThatCannotBeMadeStopsNothing(t *testing.T) {
	always := func(reply fake.Reply) func(*rig) {
		return func(r *rig) { r.fake.Stage(fake.Lookup, slices.Repeat([]fake.Reply{reply}, 100)...) }
	}
	optionalEndpoints := func(url v1alpha1.URL) func(*rig) {
		return func(r *rig) {
			e := &r.spec.Endpoints
			e.EVS, e.IMS, e.KPS, e.IAM = url, url, url, url
		}
	}
	for name, prepare := range map[string]func(*rig){
		"no permission":         func(r *rig) { r.fake.EditAccount(func(a *fake.Account) { a.DeniesLookups = true }) },
		"keys not accepted":     always(refusal(http.StatusUnauthorized, "APIGW.0301")),
		"call not published":    always(refusal(http.StatusNotFound, "APIGW.0101")),
		"proxy's own 404":       always(fake.Reply{Status: http.StatusNotFound, Body: "<html>Not Found</html>"}),
		"empty answers":         always(fake.Reply{Status: http.StatusOK, Body: "{}"}),
		"no endpoints":          optionalEndpoints(""),
		"services out of reach": optionalEndpoints("http://blocked.invalid"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newFullRig(t)
			prepare(r)
			r.Expect(r.check()).To(Succeed())
			r.Expect(r.dryRun(request("a"))).To(Succeed())
			r.destroy(r.launch(request("a")).Owner)
		})
	}
}

func TestAnOutageDelaysAReplacementButNotTheGroup(t *testing.T) {
	for status, kind := range map[int]providers.Kind{http.StatusBadGateway: providers.Unavailable, http.StatusTooManyRequests: providers.Throttled} {
		r := newRig(t)
		r.fake.Stage(fake.Lookup, slices.Repeat([]fake.Reply{{Status: status}}, 100)...)
		r.Expect(r.check()).To(Succeed())
		r.Expect(r.dryRun(request("a"))).To(failWith(kind, "cannot check"))
		r.fake.Unstage(fake.Lookup)
		r.Expect(r.dryRun(request("a"))).To(Succeed())
	}
}

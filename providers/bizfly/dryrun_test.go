package bizfly_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// dryRun returns nil if the provider would have sent the create call.
func (r *rig) dryRun(req providers.CreateRequest) error {
	req.DryRun = true
	_, err := r.cloud().Create(r.ctx, req, nil)
	return err
}

func TestADryRunFindsWhatTheCreateCallWouldFailOn(t *testing.T) {
	empty := func(route fake.Route, body string) func(*rig, *providers.CreateRequest) {
		return func(r *rig, _ *providers.CreateRequest) { r.fake.Intercept(route, answer(http.StatusOK, body)) }
	}
	for want, spoil := range map[string]func(*rig, *providers.CreateRequest){
		"sshKey":            empty(fake.ListKeys, `[]`),
		"firewalls":         empty(fake.ListFirewalls, `[]`),
		"no flavor":         empty(fake.ListFlavors, `[]`),
		"no VPC":            empty(fake.ListVPCs, `[]`),
		"kubernetesVersion": empty(fake.ListVersions, `{"controller_versions":[]}`),
		"no image":          func(r *rig, _ *providers.CreateRequest) { r.spec.ImageID = "unknown" },
		"queued":            func(r *rig, _ *providers.CreateRequest) { r.spec.ImageID = fake.QueuedImage },
		"Flatcar":           func(r *rig, _ *providers.CreateRequest) { r.spec.ImageID = fake.FlatcarImage },
		"no volume type":    func(r *rig, _ *providers.CreateRequest) { r.spec.VolumeType = "TAPE" },
		"spec.diskSizeInMb": func(r *rig, _ *providers.CreateRequest) { r.spec.ImageID = fake.LargeImage },
		"spec.memorySizeInMb": func(r *rig, req *providers.CreateRequest) {
			r.spec.ImageID, req.Size.DiskSizeInMb = fake.LargeImage, 40960
		},
		"no ENTERPRISE-HDD1": func(r *rig, req *providers.CreateRequest) { r.spec.VolumeType, req.Zone = "ENTERPRISE-HDD1", "HN2" },
		"no HDD": func(r *rig, req *providers.CreateRequest) {
			r.spec.Categories, req.Flavor, req.Zone, req.DiskType = []string{"enterprise"}, "e2.2c_4g", "HN2", "HDD"
		},
		"user data": func(_ *rig, req *providers.CreateRequest) { req.Boot = boot(strings.Repeat("x", 49150)) },
		"broadcast": func(_ *rig, req *providers.CreateRequest) {
			req.NICs[0].Address = netip.MustParsePrefix("10.0.0.255/24")
		},
		"is in use by": func(r *rig, req *providers.CreateRequest) {
			r.fake.AddPort(iaas.Network, "theirs")
			req.NICs[0].Address = netip.MustParsePrefix("10.0.0.101/24")
		},
	} {
		t.Run(want, func(t *testing.T) {
			bothWays(t, func(r *rig) {
				r.spec.SSHKey, r.spec.Firewalls = fake.SSHKey, []v1alpha1.CloudID{fake.Firewall}
				r.spec.ImageID, r.spec.KubernetesVersion = "", fake.KubernetesVersion
				r.launch(request("a"))
				r.Expect(r.dryRun(request("a"))).To(Succeed())
				req := request("a")
				spoil(r, &req)
				r.Expect(r.dryRun(req)).To(failWith(providers.Invalid, want))
				r.Expect([]int{r.fake.Calls(fake.CreatePort), r.fake.Calls(fake.CreateServer)}).To(HaveEach(1))
			})
		})
	}
}

func TestADryRunPassesWhatBizflyAccepts(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.spec.ImageID = fake.LargeImage
		req := request("a")
		req.Flavor, req.Size.DiskSizeInMb, req.Zone, req.DiskType = "p4a.2c_8g", 39<<10+1, "HN2", "HDD"
		req.NICs[0].Address = netip.MustParsePrefix("10.0.0.254/24")
		r.launch(req)
		r.Expect(r.dryRun(req)).To(Succeed())
		for _, list := range []fake.Route{fake.ListVolumeTypes, fake.ListCustomImages} {
			r.fake.Fail(list, http.StatusForbidden)
		}
		r.Expect(r.dryRun(req)).To(Succeed())
	})
}

func TestADryRunCountsTheAddressThatTheOldServerFrees(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.launch(request("a"))
	r.fake.Intercept(fake.ListVPCs, answer(http.StatusOK, fmt.Sprintf(
		`[{"id":%q,"name":%q,"subnets":[{"cidr":"10.0.0.100/30","gateway_ip":"10.0.0.101"}]}]`, fake.NetworkID, iaas.Network)))
	r.Expect(r.dryRun(request("a"))).To(Succeed())
	r.Expect(r.dryRun(request("b"))).To(failWith(providers.OutOfCapacity, "no free address"))
}

func TestAnOrdinaryCreateCallSkipsTheChecksOfADryRun(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec.SSHKey, r.spec.Firewalls = fake.SSHKey, []v1alpha1.CloudID{fake.Firewall}
	r.launch(request("a"))
	for _, list := range []fake.Route{fake.ListKeys, fake.ListFirewalls, fake.ListVolumeTypes, fake.ListCustomImages} {
		r.Expect(r.fake.Calls(list)).To(BeZero(), string(list))
	}
}

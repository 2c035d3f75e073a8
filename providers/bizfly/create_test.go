package bizfly_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestDefaultsCostLeast(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.Expect(r.sent(request("a"))).To(And(
		HaveField("BillingPlan", "on_demand"), HaveField("NetworkPlan", "free_datatransfer"), HaveField("WAN", false), HaveField("IPv6", false),
		HaveField("RootDisk", fake.Disk{Size: 20, Type: "SSD"}), HaveField("Password", HaveValue(BeFalse())), HaveField("UserData", userData),
	))
}

func TestCreatesWhatTheGroupSays(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	s := r.spec
	s.BillingPlan, s.NetworkPlan, s.DiskType, s.SSHKey = "spot_instance", "free_bandwidth", "HDD", fake.SSHKey
	s.PublicIPv4, s.PublicIPv6, s.Tags = new(true), true, []v1alpha1.Tag{{Key: "team", Value: "data"}}
	req := request("a")
	req.Size.DiskSizeInMb = 40961
	m := r.launch(req)
	r.Expect(r.fake.RequestOf(m.SystemUUID)).To(And(
		HaveField("BillingPlan", "spot_instance"), HaveField("NetworkPlan", "free_bandwidth"), HaveField("SSHKey", fake.SSHKey),
		HaveField("RootDisk", fake.Disk{Size: 41, Type: "HDD"}), HaveField("Metadata", HaveKeyWithValue("team", "data")),
	))
	r.Expect(m.ProviderID).To(Equal("bizflycloud://" + r.fake.Machines()[0].ID))
	r.Expect(fmt.Sprint(m.Addresses)).To(MatchRegexp(`^\[10\.0\.0\.100 198\.18\.\S+ 2001:db8::\S+\]$`))

	s.DiskType, s.VolumeType = "", "PREMIUM-HDD1"
	r.Expect(r.sent(request("b")).RootDisk).To(Equal(fake.Disk{Size: 20, VolumeType: "PREMIUM-HDD1"}))
}

func TestPortsGiveAddressesAndFirewalls(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.spec.Firewalls = []v1alpha1.CloudID{fake.Firewall}
		req := request("a")
		req.NICs = append(req.NICs, providers.NIC{Network: fake.PrivateNetworkID, Address: netip.MustParsePrefix("192.168.1.9/24")})
		req.Boot = func(facts providers.BootFacts) (providers.BootData, error) {
			return providers.BootData{UserData: fmt.Append(nil, facts.Addresses)}, nil
		}
		id := r.launch(req).SystemUUID
		r.Expect(r.fake.RequestOf(id)).To(And(
			HaveField("UserData", "[[10.0.0.100/24] [192.168.1.9/24]]"), HaveField("Firewalls", ConsistOf(fake.Firewall)), HaveField("VPCs", BeEmpty()),
		))
		r.Expect(r.fake.Machines()[0].NICs).To(ConsistOf(HaveField("Address.String()", "10.0.0.100/24"), HaveField("Address.String()", "192.168.1.9/24")))
		r.Expect(r.fake.FirewallsOf(id)).To(Equal([][]string{{fake.Firewall}, {fake.Firewall}}))
	})
}

func TestRefusesAnAddressThatCannotBeHad(t *testing.T) {
	bothWays(t, func(r *rig) {
		theirs := r.fake.AddPort(iaas.Network, "theirs")
		for address, why := range map[string]string{"10.0.0.100/24": theirs, "10.9.0.5/24": "outside", "10.0.0.1/24": "gateway", "10.0.0.5/16": "/24"} {
			req := request("a")
			req.NICs[0].Address = netip.MustParsePrefix(address)
			r.Expect(r.create(req)).To(failWith(providers.Invalid, "spec.networks[0].", why))
		}
		r.Expect(r.records).To(BeEmpty())

		// Only the cloud knows that this one is reserved, and by then the first port exists.
		req := request("a")
		req.NICs = append(req.NICs, providers.NIC{Network: iaas.PrivateNetwork, Address: netip.MustParsePrefix("192.168.1.255/24")})
		r.Expect(typed(r.create(req)).Reason).To(Equal(v1alpha1.ReasonAddressConflict))
		r.Expect(r.fake.Leftovers()).To(BeEmpty())
		r.Expect(r.fake.Has(theirs)).To(BeTrue())
	})
}

func TestRefusesUserDataThatCannotBeSent(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	req := request("a")
	for _, data := range []string{strings.Repeat("x", 49150), "\x1f\x8b"} {
		req.Boot = boot(data)
		r.Expect(r.create(req)).To(failWith(providers.Invalid, "spec.cloudInit"))
	}
	r.Expect(r.fake.Calls(fake.CreatePort)).To(BeZero())
	req.Boot = boot(strings.Repeat("x", 49149))
	r.launch(req)
}

func TestARefusalPausesCreateCallsButNotDeletions(t *testing.T) {
	for refusal, want := range map[iaas.Refusal]providers.Error{
		iaas.Quota:    {Kind: providers.Exhausted, Reason: v1alpha1.ReasonQuotaExceeded},
		iaas.Balance:  {Kind: providers.Exhausted, Reason: v1alpha1.ReasonBalanceTooLow},
		iaas.Throttle: {Kind: providers.Throttled},
	} {
		bothWays(t, func(r *rig) {
			m := r.launch(request("a"))
			r.fake.Refuse(refusal)
			for range 2 {
				r.Expect(typed(r.create(request("b")))).To(And(
					HaveField("Kind", want.Kind), HaveField("Reason", want.Reason), HaveField("RetryAfter", BeNumerically(">", 30*time.Second))))
			}
			r.Expect(r.fake.Count(iaas.Create)).To(Equal(2))
			r.destroy(m.Owner)
			r.Expect(r.fake.Leftovers()).To(BeEmpty())

			r.fake.Refuse(iaas.None)
			r.clock.jump(7 * time.Minute)
			r.launch(request("b"))
		})
	}
}

func TestABadRequestIsTheNodesOwn(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	req := request("a")
	req.Size.DiskSizeInMb = (fake.MaxDiskGiB + 1) << 10
	r.Expect(r.create(req)).To(failWith(providers.Invalid, "HTTP 400", "diskSizeInMb"))
	r.launch(request("b"))
}

func TestARefusalPausesOnlyCreateCallsThatAreAsBig(t *testing.T) {
	for name, enlarge := range map[string]func(*providers.CreateRequest){
		"disk":      func(req *providers.CreateRequest) { req.Size.DiskSizeInMb *= 100 },
		"flavor":    func(req *providers.CreateRequest) { req.Flavor, req.Size.MemorySizeInMb = "p4a.2c_8g", 8192 },
		"disk type": func(req *providers.CreateRequest) { req.DiskType = "HDD" },
		"networks": func(req *providers.CreateRequest) {
			req.NICs = append(req.NICs, providers.NIC{Network: iaas.PrivateNetwork})
		},
	} {
		r := newRig(t, fake.Quirks{})
		big := request("a")
		enlarge(&big)
		r.fake.Refuse(iaas.Quota)
		r.Expect(r.create(big)).To(failWith(providers.Exhausted), name)
		r.fake.Refuse(iaas.None)
		r.launch(request("b"))
		r.Expect(r.create(big)).To(failWith(providers.Exhausted), name)
	}
}

func TestTheDefaultFirewallStaysOnlyWhereTheGroupNamesNoneOrNamesIt(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.Expect(r.fake.FirewallsOf(r.launch(request("a")).SystemUUID)).To(Equal([][]string{{fake.DefaultFirewall}}))
	r.spec.Firewalls = []v1alpha1.CloudID{fake.Firewall, fake.DefaultFirewall}
	r.Expect(r.fake.FirewallsOf(r.launch(request("b")).SystemUUID)).To(Equal([][]string{{fake.DefaultFirewall, fake.Firewall}}))
	r.spec.Firewalls = []v1alpha1.CloudID{fake.Firewall}
	r.Expect(r.fake.FirewallsOf(r.launch(request("c")).SystemUUID)).To(Equal([][]string{{fake.Firewall}}))
}

func TestSoldOut(t *testing.T) {
	bothWays(t, func(r *rig) {
		req := request("a")
		r.fake.SellOut(req.Flavor, req.Zone)
		err := r.create(req)
		if err == nil {
			err = r.await(req.Owner).Failure
		}
		r.Expect(err).To(failWith(providers.SoldOut, fake.NoHost))
	})
}

func TestNeverRepeatsAnRequestOfUnknownOutcome(t *testing.T) {
	for _, h := range []http.HandlerFunc{answer(http.StatusBadGateway, "<html>"), answer(http.StatusAccepted, `{}`), answer(http.StatusOK, "")} {
		r := newRig(t, fake.Quirks{})
		r.fake.Intercept(fake.CreateServer, h)
		req := request("a")
		r.Expect(r.create(req)).To(failWith(providers.OutcomeUnknown))
		r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))
		r.Expect(r.fake.Leftovers()).To(ConsistOf(HavePrefix("port ")), "the create call may still need its port")

		r.fake.Intercept(fake.CreateServer, nil)
		req.ProviderState = r.records[req.Owner].ProviderState
		r.launch(req)
		r.Expect(r.fake.Calls(fake.CreatePort)).To(Equal(1))
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, form := range []fake.ErrorForm{fake.MessageObject, fake.BareString, fake.HTML, fake.EmptyBody} {
		r := newRig(t, fake.Quirks{Errors: form, EchoesRequests: true})
		var errs []error
		r.fake.Fail(fake.ListVPCs, http.StatusBadGateway)
		errs = append(errs, r.check())
		r.fake.Fail(fake.ListVPCs, 0)

		r.fake.Fail(fake.CreateServer, http.StatusUnprocessableEntity)
		errs = append(errs, r.create(request("a")))
		r.spec = r.fake.BKEProvider().Bizfly
		errs = append(errs, r.create(request("a")))
		r.fake.Intercept(fake.CreateServer, answer(http.StatusUnprocessableEntity, strings.Join([]string{fake.Password, fake.ClusterToken, bootToken}, " or ")))
		errs = append(errs, r.create(request("a")))

		r.restart()
		r.fake.Fail(fake.Login, http.StatusInternalServerError)
		errs = append(errs, r.check())
		r.fake.Fail(fake.Login, 0)
		r.clock.jump(time.Minute)

		for _, err := range errs {
			r.Expect(err).To(MatchError(ContainSubstring("HTTP")))
			for _, secret := range []string{fake.Password, fake.ClusterToken, bootToken, "gAAAAA", "\n"} {
				r.Expect(err.Error()).NotTo(ContainSubstring(secret))
			}
		}
	}
}

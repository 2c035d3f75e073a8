package cloudinit

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestRoutesAreRankedAndReachTheirNextHop(t *testing.T) {
	dhcp := Interface{DHCP4: true, UseDHCPRoutes: true}
	static := func(address, gateway string) Interface {
		return Interface{Addresses: []netip.Prefix{netip.MustParsePrefix(address)}, Gateway: netip.MustParseAddr(gateway)}
	}
	routed := func(iface Interface, via string) Interface {
		iface.Routes = []Route{{To: netip.MustParsePrefix("0.0.0.0/0"), Via: netip.MustParseAddr(via)}}
		return iface
	}
	front, back := static("10.0.0.5/24", "10.0.0.1"), static("10.1.0.5/24", "10.1.0.1")
	// The first interface is the primary one. Each is written as the metrics of its lease and routes, with ! for on-link.
	for _, test := range []struct {
		interfaces []Interface
		want       string
	}{
		{[]Interface{dhcp, back}, "| 2001"},
		{[]Interface{dhcp, dhcp}, "| lease:2001"},
		{[]Interface{front, dhcp, back}, "0 | lease:2001 | 2002"},
		{[]Interface{front, routed(Interface{Addresses: back.Addresses}, "10.1.0.1")}, "0 | 2001"},
		{[]Interface{static("fd00::5/64", "fe80::1"), static("fd01::5/64", "fd02::1")}, "50 | 2001!"},
		{[]Interface{static("10.0.0.5/32", "169.254.0.1")}, "0!"},
		{[]Interface{static("10.0.0.5/24", "10.9.0.1")}, "0!"},
		{[]Interface{routed(dhcp, "10.9.0.1")}, "0!"},
	} {
		test.interfaces[0].Primary = true
		var words []string
		for i, iface := range test.interfaces {
			e := newEthernet(iface, staticRoutes(test.interfaces, i), defaultMetric(test.interfaces, i))
			if e.DHCP4Overrides != nil {
				words = append(words, fmt.Sprint("lease:", e.DHCP4Overrides.RouteMetric))
			}
			for _, r := range e.Routes {
				words = append(words, fmt.Sprint(r.Metric, map[bool]string{true: "!"}[r.OnLink]))
			}
			words = append(words, "|")
		}
		if got := strings.Join(words[:len(words)-1], " "); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.interfaces, got, test.want)
		}
	}
}

func TestOneEvictionSignalKeepsTheOthers(t *testing.T) {
	m := Machine{Kubelet: v1alpha1.Kubelet{EvictionHard: thresholds{"memory.available": "1Gi"}}}
	if got := kubeletArgs(m, kubeletEviction)["eviction-hard"]; got != "imagefs.available<15%,imagefs.inodesFree<5%,memory.available<1Gi,nodefs.available<10%,nodefs.inodesFree<5%" {
		t.Errorf("got %q", got)
	}
	if got, set := kubeletArgs(Machine{}, kubeletEviction)["eviction-hard"]; set {
		t.Errorf("with no signal, %q overrides the cluster's kubelet configuration", got)
	}
}

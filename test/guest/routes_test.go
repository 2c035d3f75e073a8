//go:build guest

package guest

import (
	"net/netip"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/cloudinit"
	simulated "github.com/managednode/operator/test/sandbox/guest"
)

// leases is what a guest without netplan is left with: each lease's routes at its manager's own metric, and no route with an on-link next hop.
const leases = `set -e
for i in 0 1 2; do
  ip link add e$i address 02:00:00:00:00:0$i type veth peer name peer$i
  ip link set e$i up; ip link set peer$i up
  ip address add 10.$i.0.5/24 dev e$i
done
ip route add default via 10.1.0.1 proto boot
ip -6 route add default via fe80::1 dev e1 proto ra metric 100
ip route add default via 10.2.0.1 proto dhcp metric 101
ip route add 10.9.0.0/16 via 10.2.0.1 proto dhcp metric 101
`

var _ = It("Without netplan, the kernel gets the routes that cloud-init drops", func() {
	machine := cloudinit.Machine{Interfaces: []cloudinit.Interface{
		{
			MAC: "02:00:00:00:00:00", Primary: true, Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/24")}, Gateway: netip.MustParseAddr("169.254.0.1"),
			Routes: []cloudinit.Route{{To: netip.MustParsePrefix("::/0"), Via: netip.MustParseAddr("fe80::1")}},
		},
		{MAC: "02:00:00:00:00:01", DHCP4: true, UseDHCPRoutes: true},
		{MAC: "02:00:00:00:00:02", DHCP4: true},
	}}
	files := must(simulated.Files(must(cloudinit.UserData(machine, cloudinit.K3s{}))))
	script := write("routes.sh", strings.ReplaceAll(files[cloudinit.Dir+"/routes.sh"], "/etc/netplan", dir))

	// Twice, as its timer runs it.
	out := run("unshare", "--net", "sh", "-c", leases+`sh "$0"; sh "$0"; { ip -4 route; ip -6 route; } | grep via`, script)
	Expect(strings.Split(strings.TrimSpace(out), "\n")).To(ConsistOf(
		HavePrefix("default via 169.254.0.1 dev e0 proto 241 onlink"), HavePrefix("default via 10.1.0.1 dev e1 metric 2001"),
		HavePrefix("default via fe80::1 dev e0 proto 241 metric 50"), HavePrefix("default via fe80::1 dev e1 metric 2001"),
	))
})

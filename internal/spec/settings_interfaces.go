package spec

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/providers"
)

// Placeholders for an address that is not known.
const (
	// PoolAddress has yet to be allocated.
	PoolAddress = "a-pool-address"
	// OtherAddress is on an adopted machine, in place of the one that its spec asks for.
	OtherAddress = "another-address"
)

const defaultMTU = 1500

// Interface is one network interface, as the cloud and the guest see it.
type Interface struct {
	cloudinit.Interface
	Network, Adapter string
	// InheritedGateway is the group's, where it lies in no subnet of the interface and Gateway is unset.
	InheritedGateway netip.Addr
	// Placeholders stand for further addresses.
	Placeholders []string
}

func (s *Resolved) interfaces() []Interface {
	completed := withOnLinkGateways(s.Interfaces, s.Group.Spec.Networks)
	out := make([]Interface, len(s.Interfaces))
	for i, nic := range s.NICs {
		out[i] = Interface{Interface: s.Interfaces[i], Network: nic.Network, Adapter: nic.Adapter}
		if !out[i].Gateway.IsValid() {
			out[i].InheritedGateway = completed[i].Gateway
		}
	}
	for _, d := range s.PoolClaims {
		if !d.Address.IsValid() {
			out[d.Interface].Placeholders = append(out[d.Interface].Placeholders, PoolAddress)
		}
	}
	return out
}

func (s Settings) normalizeInterfaces(f Fields, cloud providers.Capabilities) {
	interfaces := s.Interfaces
	if len(interfaces) == 0 && cloud.DefaultNetwork {
		// The network without a name is the cloud's default.
		interfaces = []Interface{{Interface: cloudinit.Interface{Primary: true, DHCP4: true, UseDHCPRoutes: true}}}
	}
	for i, iface := range interfaces {
		prefix := fmt.Sprintf("networks[%d].", i)
		f[prefix+"network"] = iface.Network
		f.setFlag(prefix+"primary", iface.Primary && i > 0)
		f.setList(prefix+"addresses", iface.addresses())
		f.setFlag(prefix+"dhcp", iface.DHCP4)
		f.setFlag(prefix+"dhcp6", iface.DHCP6)
		f.set(prefix+"nic", iface.Name)
		f.set(prefix+"mac-address", iface.MAC)
		if (iface.DHCP4 || iface.DHCP6) && !iface.UseDHCPRoutes {
			f.set(prefix+"use-dhcp-routes", "false")
		}
		if iface.Adapter != v1alpha1.DefaultAdapter {
			f.set(prefix+"adapter", iface.Adapter)
		}
		if iface.MTU != 0 && iface.MTU != defaultMTU {
			f.set(prefix+"mtu", strconv.Itoa(int(iface.MTU)))
		}
		gateways, routes := iface.routes(!cloud.CloudNetwork)
		f.setList(prefix+"gateway", gateways)
		f.setList(prefix+"routes", routes)
	}
}

// addresses keeps the order that has a meaning: the first address of each family is the source
// address, and on the primary interface the first of all decides the node's primary family.
func (i Interface) addresses() []string {
	var firsts, others []string
	for n, p := range i.Addresses {
		if slices.IndexFunc(i.Addresses, func(q netip.Prefix) bool { return q.Addr().Is4() == p.Addr().Is4() }) == n {
			firsts = append(firsts, p.String())
		} else {
			others = append(others, p.String())
		}
	}
	if !i.Primary {
		firsts = asSet(firsts)
	}
	return slices.Concat(firsts, asSet(others), i.Placeholders)
}

// routes counts a default route of the primary interface as its gateway. Where the
// guest does not configure its network, the cloud supplies the gateway whether or not it is written.
func (i Interface) routes(guestConfigures bool) (gateways, routes []string) {
	if gateway := cmp.Or(i.Gateway, i.InheritedGateway); gateway.IsValid() && guestConfigures {
		gateways = append(gateways, gateway.String())
	}
	for _, r := range i.Routes {
		switch {
		case guestConfigures && i.Primary && r.To.Bits() == 0 && r.Metric == 0:
			gateways = append(gateways, r.Via.String())
		case r.Metric == 0:
			routes = append(routes, fmt.Sprintf("%s via %s", r.To, r.Via))
		default:
			routes = append(routes, fmt.Sprintf("%s via %s metric %d", r.To, r.Via, r.Metric))
		}
	}
	return asSet(gateways), asSet(routes)
}

// SecondaryNetwork returns the network of the interface that has addr, unless that is the primary interface.
func (f Fields) SecondaryNetwork(addr netip.Addr) (string, bool) {
	primary, found := 0, -1
	for i := range maxInterfaces {
		prefix := fmt.Sprintf("networks[%d].", i)
		if f[prefix+"primary"] != "" {
			primary = i
		}
		if strings.Contains(", "+f[prefix+"addresses"], ", "+addr.String()+"/") {
			found = i
		}
	}
	return f[fmt.Sprintf("networks[%d].network", found)], found >= 0 && found != primary
}

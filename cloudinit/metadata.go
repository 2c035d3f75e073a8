package cloudinit

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// Metrics that give the default route to the primary interface. Its own is 0 if static, 100 if leased, and up to 1024 if a router advertises it.
const (
	secondaryMetric = 2000
	// primaryIPv6Metric is explicit because the kernel takes 0 for 1024 in IPv6, which another interface's advertised route can beat.
	primaryIPv6Metric = 50
)

type metadata struct {
	InstanceID    quoted  `yaml:"instance-id"`
	LocalHostname quoted  `yaml:"local-hostname"`
	Network       netplan `yaml:"network"`
}

type netplan struct {
	Version   int                 `yaml:"version"`
	Ethernets map[string]ethernet `yaml:"ethernets"`
}

type ethernet struct {
	Match struct {
		MAC quoted `yaml:"macaddress"`
	} `yaml:"match"`
	SetName        string         `yaml:"set-name,omitempty"`
	DHCP4          bool           `yaml:"dhcp4"`
	DHCP6          bool           `yaml:"dhcp6,omitempty"`
	DHCPIdentifier string         `yaml:"dhcp-identifier,omitempty"`
	DHCP4Overrides *dhcpOverrides `yaml:"dhcp4-overrides,omitempty"`
	DHCP6Overrides *dhcpOverrides `yaml:"dhcp6-overrides,omitempty"`
	Addresses      []quoted       `yaml:"addresses,omitempty"`
	Routes         []NetplanRoute `yaml:"routes,omitempty"`
	Nameservers    *nameservers   `yaml:"nameservers,omitempty"`
	MTU            int32          `yaml:"mtu,omitempty"`
}

type dhcpOverrides struct {
	UseRoutes   bool  `yaml:"use-routes"`
	RouteMetric int32 `yaml:"route-metric,omitempty"`
}

// NetplanRoute is a route as netplan has it.
type NetplanRoute struct {
	To     quoted `yaml:"to" json:"to"`
	Via    quoted `yaml:"via" json:"via"`
	Metric int32  `yaml:"metric,omitempty" json:"metric,omitempty"`
	OnLink bool   `yaml:"on-link,omitempty" json:"on-link,omitempty"`
}

type nameservers struct {
	Addresses []v1alpha1.IP         `yaml:"addresses,omitempty"`
	Search    []v1alpha1.DomainName `yaml:"search,omitempty"`
}

// Metadata renders cloud-init's metadata, with the network as netplan. It contains no secret.
func Metadata(m Machine) ([]byte, error) {
	network, err := networkOf(m)
	if err != nil {
		return nil, err
	}
	return marshal(metadata{InstanceID: quoted(m.InstanceID), LocalHostname: quoted(m.Name), Network: network})
}

// NetworkConfig renders the network of Metadata alone.
func NetworkConfig(m Machine) ([]byte, error) {
	network, err := networkOf(m)
	if err != nil {
		return nil, err
	}
	return marshal(network)
}

func networkOf(m Machine) (netplan, error) {
	network := netplan{Version: 2, Ethernets: map[string]ethernet{}}
	for i, iface := range m.Interfaces {
		if iface.MAC == "" {
			return network, fmt.Errorf("interface %d has no MAC address to match it by", i)
		}
		e := newEthernet(iface, staticRoutes(m.Interfaces, i), defaultMetric(m.Interfaces, i))
		if len(m.DNS.Nameservers)+len(m.DNS.Search) > 0 && iface.configured() {
			e.Nameservers = &nameservers{Addresses: m.DNS.Nameservers, Search: m.DNS.Search}
		}
		network.Ethernets[cmp.Or(iface.Name, interfaceID(m.Interfaces, i))] = e
	}
	return network, nil
}

// interfaceID is the netplan key of an interface that is not renamed, and differs from every name asked for.
func interfaceID(all []Interface, i int) string {
	id := fmt.Sprintf("id%d", i)
	for slices.ContainsFunc(all, func(other Interface) bool { return other.Name == id }) {
		id += "x"
	}
	return id
}

// defaultMetric ranks the default routes of an interface. It is 0 on the primary one.
func defaultMetric(all []Interface, i int) int32 {
	if all[i].Primary {
		return 0
	}
	return secondaryMetric + int32(i)
}

// staticRoutes returns an interface's gateway and routes, ranked. A default route that the user wrote
// under routes keeps its rank, unless it would tie with the primary interface's.
func staticRoutes(all []Interface, i int) []Route {
	routes := declaredRoutes(all[i])
	for j, r := range routes {
		if r.To.Bits() != 0 || r.Metric != 0 {
			continue
		}
		isGateway := j == 0 && all[i].Gateway.IsValid()
		ties := slices.ContainsFunc(declaredRoutes(primaryInterface(all)), func(p Route) bool { return p.To == r.To && p.Metric == 0 })
		switch {
		case all[i].Primary && r.Via.Is6() && len(all) > 1:
			routes[j].Metric = primaryIPv6Metric
		case isGateway, ties:
			routes[j].Metric = defaultMetric(all, i)
		}
	}
	return routes
}

func declaredRoutes(iface Interface) (routes []Route) {
	if gw := iface.Gateway; gw.IsValid() {
		// Not "default", which cloud-init's own parser knows only from 25.3.
		routes = []Route{{To: DefaultRoute(gw), Via: gw}}
	}
	return append(routes, iface.Routes...)
}

func newEthernet(iface Interface, routes []Route, leaseMetric int32) ethernet {
	e := ethernet{SetName: iface.Name, DHCP4: iface.DHCP4, DHCP6: iface.DHCP6, MTU: iface.MTU}
	e.Match.MAC = quoted(strings.ToLower(iface.MAC))
	if iface.DHCP4 {
		// The default identifier comes from the machine id, which clones of an unclean template share.
		e.DHCPIdentifier = "mac"
	}
	// netplan wants the same overrides for both families.
	if overrides := (dhcpOverrides{iface.UseDHCPRoutes, leaseMetric}); overrides != (dhcpOverrides{UseRoutes: true}) {
		if iface.DHCP4 {
			e.DHCP4Overrides = &overrides
		}
		if iface.DHCP6 {
			e.DHCP6Overrides = &overrides
		}
	}
	for _, p := range iface.Addresses {
		e.Addresses = append(e.Addresses, quoted(p.String()))
	}
	e.Routes = netplanRoutes(iface, routes)
	return e
}

func netplanRoutes(iface Interface, routes []Route) (out []NetplanRoute) {
	for _, r := range routes {
		out = append(out, NetplanRoute{To: quoted(r.To.String()), Via: quoted(r.Via.String()), Metric: r.Metric, OnLink: offSubnet(iface, r.Via)})
	}
	return out
}

func (i Interface) configured() bool { return i.DHCP4 || i.DHCP6 || len(i.Addresses) > 0 }

// offSubnet reports whether the kernel may refuse via as a next hop unless told that it is on the link.
// A lease's subnet is not known beforehand. Only IPv6 has a link-local subnet on every interface.
func offSubnet(iface Interface, via netip.Addr) bool {
	return !iface.OnSubnet(via) && (via.Is4() || !via.IsLinkLocalUnicast())
}

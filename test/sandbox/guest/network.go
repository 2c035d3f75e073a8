package guest

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/yaml"
)

// metadata is as much of cloud-init's metadata as a guest accepts. These types
// are written apart from the renderer's, so that a mistake there shows here.
type metadata struct {
	InstanceID    string `json:"instance-id"`
	LocalHostname string `json:"local-hostname"`
	Network       struct {
		Version   int                 `json:"version"`
		Ethernets map[string]Ethernet `json:"ethernets"`
	} `json:"network"`
}

// Ethernet is the netplan of one interface.
type Ethernet struct {
	Match struct {
		MAC string `json:"macaddress"`
	} `json:"match"`
	SetName        string         `json:"set-name"`
	DHCP4          bool           `json:"dhcp4"`
	DHCP6          bool           `json:"dhcp6"`
	DHCPIdentifier string         `json:"dhcp-identifier"`
	DHCP4Overrides *Overrides     `json:"dhcp4-overrides"`
	DHCP6Overrides *Overrides     `json:"dhcp6-overrides"`
	Addresses      []netip.Prefix `json:"addresses"`
	Routes         []Route        `json:"routes"`
	Nameservers    struct {
		Addresses []netip.Addr `json:"addresses"`
		Search    []string     `json:"search"`
	} `json:"nameservers"`
	MTU int `json:"mtu"`
}

// Overrides are netplan's DHCP overrides.
type Overrides struct {
	UseRoutes   bool `json:"use-routes"`
	RouteMetric int  `json:"route-metric"`
}

// Route is a route in netplan.
type Route struct {
	To     netip.Prefix `json:"to"`
	Via    netip.Addr   `json:"via"`
	Metric int          `json:"metric"`
	OnLink bool         `json:"on-link"`
}

// Interface is a configured interface.
type Interface struct {
	Ethernet
	// IPs are the static addresses, then the lease.
	IPs []string
}

func parseMetadata(text []byte) (m metadata, err error) {
	if err := yaml.UnmarshalStrict(text, &m); err != nil {
		return m, fmt.Errorf("metadata: %w", err)
	}
	if m.InstanceID == "" || m.LocalHostname == "" || m.Network.Version != 2 {
		return m, errors.New("metadata: instance-id, local-hostname and network version 2 are required")
	}
	return m, nil
}

// configure brings up the interfaces, by MAC.
func (m metadata) configure(macs []string, lease func(mac string) string) (map[string]Interface, error) {
	interfaces := map[string]Interface{}
	for id, e := range m.Network.Ethernets {
		if _, twice := interfaces[e.Match.MAC]; twice || !slices.Contains(macs, e.Match.MAC) {
			return nil, fmt.Errorf("netplan: %s matches no free card among %v", id, macs)
		}
		iface := Interface{Ethernet: e}
		for _, p := range e.Addresses {
			iface.IPs = append(iface.IPs, p.Addr().String())
		}
		if e.DHCP4 {
			iface.IPs = append(iface.IPs, lease(e.Match.MAC))
		}
		for _, r := range e.Routes {
			onSubnet := slices.ContainsFunc(e.Addresses, func(p netip.Prefix) bool { return p.Contains(r.Via) })
			linkLocal := r.Via.Is6() && r.Via.IsLinkLocalUnicast()
			if r.To.Addr().Is4() != r.Via.Is4() || !onSubnet && !r.OnLink && !linkLocal {
				return nil, fmt.Errorf("netplan: %s cannot reach %s via %s", id, r.To, r.Via)
			}
		}
		interfaces[e.Match.MAC] = iface
	}
	return interfaces, nil
}

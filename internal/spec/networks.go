package spec

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/providers"
)

const maxInterfaces = 10

// pair is the two items for one network. Either may be empty.
type pair struct {
	node, group v1alpha1.Network
	// field locates the item for an error message.
	field  string
	claims []PoolClaim
}

// setNetworks gives s the group's interfaces in its order, then those that the node adds.
func (s *Resolved) setNetworks(node, group []v1alpha1.Network, allocated []v1alpha1.PoolAddress) (err error) {
	pairs := make([]pair, len(group))
	for i, g := range group {
		pairs[i] = pair{group: g, field: fmt.Sprintf("NodeGroup spec.networks[%d]", i)}
	}
	for i, n := range node {
		j := indexOf(group, n.Network)
		if j < 0 {
			j, pairs = len(pairs), append(pairs, pair{})
		}
		pairs[j].node, pairs[j].field = n, fmt.Sprintf("spec.networks[%d]", i)
	}
	if len(pairs) > maxInterfaces {
		return invalid("spec.networks", "with the group's there are %d interfaces; at most %d fit", len(pairs), maxInterfaces)
	}

	primary := primaryIndex(pairs)
	for i, p := range pairs {
		if p.claims, err = p.poolClaims(i, allocated); err != nil {
			return err
		}
		iface, err := p.overlay(i == primary)
		if err != nil {
			return err
		}
		if err := p.checkUnique(iface, s.Interfaces); err != nil {
			return err
		}
		s.Interfaces, s.NICs, s.PoolClaims = append(s.Interfaces, iface), append(s.NICs, p.nic(iface)), append(s.PoolClaims, p.claims...)
	}
	return nil
}

func (p pair) nic(iface cloudinit.Interface) providers.NIC {
	nic := providers.NIC{
		Network: cmp.Or(p.node.Network, p.group.Network), Field: p.field, Primary: iface.Primary,
		MAC: iface.MAC, Adapter: cmp.Or(p.node.Adapter, p.group.Adapter), Gateway: iface.Gateway,
	}
	for _, address := range slices.Backward(iface.Addresses) {
		if address.Addr().Is4() {
			nic.Address = address
		} else {
			nic.Address6 = address
		}
	}
	nic.IPv6, nic.NoIPv4 = iface.DHCP6 || nic.Address6.IsValid(), !iface.DHCP4 && !nic.Address.IsValid()
	for _, route := range iface.Routes {
		nic.NextHops = append(nic.NextHops, route.Via)
	}
	return nic
}

func indexOf(list []v1alpha1.Network, name string) int {
	return slices.IndexFunc(list, func(n v1alpha1.Network) bool { return n.Network == name })
}

// primaryIndex prefers the node's choice, then the group's, then the first that does not decline.
func primaryIndex(pairs []pair) int {
	for _, chosen := range []func(pair) bool{
		func(p pair) bool { return ptr.Deref(p.node.Primary, false) },
		func(p pair) bool { return ptr.Deref(cmp.Or(p.node.Primary, p.group.Primary), false) },
		func(p pair) bool { return cmp.Or(p.node.Primary, p.group.Primary) == nil },
	} {
		if i := slices.IndexFunc(pairs, chosen); i >= 0 {
			return i
		}
	}
	return 0
}

func (p pair) overlay(primary bool) (cloudinit.Interface, error) {
	iface := cloudinit.Interface{
		Name:          cmp.Or(p.node.NIC, p.group.NIC),
		Primary:       primary,
		DHCP6:         ptr.Deref(cmp.Or(p.node.DHCP6, p.group.DHCP6), false),
		UseDHCPRoutes: ptr.Deref(cmp.Or(p.node.UseDHCPRoutes, p.group.UseDHCPRoutes), true),
		MTU:           cmp.Or(p.node.MTU, p.group.MTU),
	}
	if mac := strings.ToLower(p.node.MACAddress); mac != v1alpha1.MACGenerate && mac != v1alpha1.MACIgnore {
		iface.MAC = mac
	}
	var err error
	if iface.Addresses, err = p.addresses(); err != nil {
		return iface, err
	}
	static := len(iface.Addresses)+len(p.claims) > 0
	for _, d := range p.claims {
		if d.Address.IsValid() {
			iface.Addresses = append(iface.Addresses, d.Address)
		}
	}
	if p.node.Address != "" || len(p.claims) > 0 && p.claims[0].Ranges[0].From.Is4() {
		iface.DHCP4 = ptr.Deref(p.node.DHCP, false)
	} else {
		iface.DHCP4 = ptr.Deref(cmp.Or(p.node.DHCP, p.group.DHCP), !static && !iface.DHCP6)
	}
	if primary && !iface.DHCP4 && !iface.DHCP6 && !static {
		return iface, invalid(p.field, "the primary interface would have no address; set address or dhcp: true")
	}
	if iface.Gateway, err = p.gateway(iface); err != nil {
		return iface, err
	}
	iface.Routes, err = p.routes()
	return iface, err
}

func (p pair) checkUnique(iface cloudinit.Interface, earlier []cloudinit.Interface) error {
	var taken []netip.Addr
	for _, other := range earlier {
		if iface.Name != "" && iface.Name == other.Name {
			return invalid(p.field+".nic", "another interface is named %s too; give each its own name", iface.Name)
		}
		if iface.MAC != "" && iface.MAC == other.MAC {
			return invalid(p.field+".mac-address", "another interface has %s too; give each its own", iface.MAC)
		}
		for _, prefix := range other.Addresses {
			taken = append(taken, prefix.Addr())
		}
	}
	for _, prefix := range iface.Addresses {
		if slices.Contains(taken, prefix.Addr()) {
			return invalid(p.field+".address", "%s is given twice; remove one", prefix.Addr())
		}
		taken = append(taken, prefix.Addr())
	}
	return nil
}

// ZoneOfAddresses returns the zone that a static address ties the machine to, or "".
func (s *Resolved) ZoneOfAddresses() string {
	for _, subnet := range s.Group.Status.Subnets {
		cidr, _ := netip.ParsePrefix(subnet.CIDR) // The zero value contains nothing.
		if slices.ContainsFunc(s.NICs, func(nic providers.NIC) bool {
			return nic.Network == subnet.Network && cidr.Contains(nic.Address.Addr())
		}) {
			return subnet.Zone
		}
	}
	return ""
}

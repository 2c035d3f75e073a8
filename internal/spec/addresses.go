package spec

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

func (p pair) addresses() ([]netip.Prefix, error) {
	var out []netip.Prefix
	if p.node.Address != "" {
		prefix, err := p.address()
		if err != nil {
			return nil, err
		}
		out = append(out, prefix)
	}
	for i, text := range p.node.Addresses {
		prefix, err := hostPrefix(fmt.Sprintf("%s.addresses[%d]", p.field, i), string(text))
		if err != nil {
			return nil, err
		}
		out = append(out, prefix)
	}
	return out, nil
}

func (p pair) address() (netip.Prefix, error) {
	bare, length, hasLength := strings.Cut(string(p.node.Address), "/")
	mask := netmaskText(p.node.Netmask)
	if mask == "" && !hasLength {
		mask = netmaskText(p.group.Netmask)
	}
	if mask == "" && !hasLength {
		return netip.Prefix{}, invalid(p.field+".netmask", "%s has no netmask; set one, or write the address with a /prefix", bare)
	}
	if mask != "" {
		bits, ok := prefixLength(mask, strings.Contains(bare, ":"))
		if !ok {
			return netip.Prefix{}, invalid(p.field+".netmask", "%s does not fit the address %s; give its prefix length", mask, bare)
		}
		if hasLength && length != strconv.Itoa(bits) {
			return netip.Prefix{}, invalid(p.field+".netmask", "%s contradicts the /%s of the address; remove one", mask, length)
		}
		length = strconv.Itoa(bits)
	}
	return hostPrefix(p.field+".address", bare+"/"+length)
}

func netmaskText(mask *intstr.IntOrString) string {
	if mask == nil {
		return ""
	}
	return mask.String()
}

func prefixLength(mask string, ipv6 bool) (int, bool) {
	if bits, err := strconv.Atoi(mask); err == nil {
		return bits, ipv6 || bits <= 32
	}
	dotted, err := netip.ParseAddr(mask)
	bits, size := net.IPMask(dotted.AsSlice()).Size()
	return bits, err == nil && size == 32 && !ipv6
}

// hostPrefix parses an address that an interface can hold.
func hostPrefix(field, text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().IsGlobalUnicast() || !plain(prefix.Addr()) || prefix.Bits() == 0 {
		return prefix, invalid(field, "%s is not an address that a node can have; write one such as 10.0.0.80/24", text)
	}
	addr := prefix.Addr()
	if addr.Is4() && prefix.Bits() < 31 && addr == prefix.Masked().Addr() || IsBroadcast(prefix, addr) {
		return prefix, invalid(field, "%s is the network or broadcast address of %s; choose one between them", addr, prefix.Masked())
	}
	return prefix, nil
}

// plain reports whether a guest can be configured with addr: it has no zone, and is no IPv4 address in IPv6 form.
func plain(addr netip.Addr) bool { return addr.Zone() == "" && !addr.Is4In6() }

// IsBroadcast reports whether addr is the subnet's broadcast address, if it has one.
func IsBroadcast(subnet netip.Prefix, addr netip.Addr) bool {
	return addr.Is4() && subnet.Bits() < 31 && subnet.Contains(addr) && !subnet.Contains(addr.Next())
}

func (p pair) gateway(iface cloudinit.Interface) (netip.Addr, error) {
	own := p.node.Gateway != ""
	text := p.group.Gateway
	if own {
		text = p.node.Gateway
	}
	if text == "" {
		return netip.Addr{}, nil
	}
	gateway, err := nextHop(p.field+".gateway", text)
	if err != nil {
		return gateway, err
	}
	// Any address of its family reaches a gateway on the link, whatever the subnet.
	reachable := iface.DHCP4 && gateway.Is4() || gateway.Is6() && (iface.DHCP6 || gateway.IsLinkLocalUnicast())
	for _, d := range p.claims {
		reachable = reachable || slices.ContainsFunc(d.Ranges, func(r Range) bool { return r.From.Is4() == gateway.Is4() })
	}
	for _, prefix := range iface.Addresses {
		if prefix.Addr() == gateway {
			return gateway, invalid(p.field+".address", "%s is the gateway's address; choose another", gateway)
		}
		if IsBroadcast(prefix, gateway) {
			return gateway, invalid(p.field+".gateway", "%s is the broadcast address of %s; correct the gateway or the netmask", gateway, prefix.Masked())
		}
		reachable = reachable || prefix.Addr().Is4() == gateway.Is4()
	}
	switch {
	case iface.OnSubnet(gateway), own && reachable:
		return gateway, nil
	case own:
		return gateway, invalid(p.field+".gateway", "this interface has no address of the same family as %s; add one, or correct the gateway", gateway)
	}
	return netip.Addr{}, nil
}

func (p pair) routes() ([]cloudinit.Route, error) {
	list := p.group.Routes
	if p.node.Routes != nil {
		list = p.node.Routes
	}
	var out []cloudinit.Route
	for i, r := range list {
		field := fmt.Sprintf("%s.routes[%d]", p.field, i)
		via, err := nextHop(field+".via", r.Via)
		if err != nil {
			return nil, err
		}
		to := cloudinit.DefaultRoute(via)
		if text := string(r.To); text != "default" {
			if !strings.Contains(text, "/") {
				text += "/" + strconv.Itoa(via.BitLen())
			}
			if to, err = netip.ParsePrefix(text); err != nil || to.Addr().Is4() != via.Is4() {
				return nil, invalid(field+".to", "%s is not a network of the same family as via; write one such as 172.30.0.0/16", r.To)
			}
		}
		out = append(out, cloudinit.Route{To: to.Masked(), Via: via, Metric: r.Metric})
	}
	return out, nil
}

func nextHop(field string, text v1alpha1.IP) (netip.Addr, error) {
	addr, err := netip.ParseAddr(string(text))
	if err != nil || !plain(addr) || !addr.IsGlobalUnicast() && !addr.IsLinkLocalUnicast() {
		return addr, invalid(field, "%s cannot be a next hop; write a router's address such as 10.0.0.1", text)
	}
	return addr, nil
}

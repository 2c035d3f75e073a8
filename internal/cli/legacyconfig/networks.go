package legacyconfig

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
)

func (b *builder) networks() {
	spec, network := &b.group.Spec, b.block.get("network")
	spec.Domain = v1alpha1.DomainName(strings.TrimSuffix(b.from("domain", network.get("domain")).text(), "."))
	for i, name := range network.get("dns").get("search").items() {
		spec.DNS.Search = append(spec.DNS.Search, v1alpha1.DomainName(strings.TrimSuffix(b.from(fmt.Sprintf("dns.search[%d]", i), name).text(), ".")))
	}
	for i, server := range network.get("dns").get("nameserver").items() {
		spec.DNS.Nameservers = append(spec.DNS.Nameservers, v1alpha1.IP(b.from(fmt.Sprintf("dns.nameservers[%d]", i), server).text()))
	}
	interfaces := b.from("networks", network.get("interfaces"))
	for i, item := range interfaces.items() {
		field := fmt.Sprintf("networks[%d]", i)
		spec.Networks = append(spec.Networks, b.network(field, b.from(field, item)))
	}
	if len(spec.Networks) == 0 {
		spec.Networks = []v1alpha1.Network{{Network: Placeholder}}
		interfaces.warn("missing; replace %s with the name of a network", Placeholder)
	}
}

func (b *builder) network(field string, item *value) v1alpha1.Network {
	get := func(key string) *value { return b.from(field+"."+key, item.get(key)) }
	n := v1alpha1.Network{
		Network: get("network").required("%s", "the name of the network"), NIC: get("nic").text(),
		Gateway: v1alpha1.IP(get("gateway").text()), DHCP: new(get("dhcp").flag(false)),
	}
	if get("primary").flag(false) {
		n.Primary = new(true)
	}
	// The default was false in the predecessor, and is true in a NodeGroup.
	if routes := get("use-dhcp-routes"); routes.present() || *n.DHCP {
		n.UseDHCPRoutes = new(routes.flag(false))
	}
	if mask := get("netmask").text(); mask != "" {
		n.Netmask = new(intstr.Parse(mask))
	}
	if n.Adapter = strings.ToLower(get("adapter").text()); !slices.Contains([]string{"", "vmxnet3", "e1000", "e1000e"}, n.Adapter) {
		n.Adapter = ""
		get("adapter").drop("new machines get vmxnet3, e1000 or e1000e")
	}
	if mac := get("mac-address"); !slices.Contains([]string{"", v1alpha1.MACGenerate, v1alpha1.MACIgnore}, strings.ToLower(mac.text())) {
		mac.drop("a MAC belongs to one node; set it on its ManagedNode")
	}
	get("exists").drop("a new machine has exactly the interfaces that are listed, whatever its template has")
	for i, route := range get("routes").items() {
		b.from(fmt.Sprintf("%s.routes[%d]", field, i), route)
		n.Routes = append(n.Routes, v1alpha1.Route{
			To: v1alpha1.Destination(route.get("to").text()), Via: v1alpha1.IP(route.get("via").text()), Metric: route.get("metric").number(),
		})
	}
	switch address := get("address"); {
	case address.text() == "":
	case *n.DHCP:
		address.drop("it had no effect, since dhcp is true")
	default:
		b.pool(&n, item)
	}
	checkGateway(n, item.get("gateway"))
	return n
}

// checkGateway warns about nodes that lose the gateway. In a NodeGroup, only a static address in its subnet inherits it.
func checkGateway(n v1alpha1.Network, key *value) {
	gateway, err := netip.ParseAddr(string(n.Gateway))
	if err != nil {
		return
	}
	keep := fmt.Sprintf("to keep it, add {to: default, via: %s} to the routes", gateway)
	if *n.DHCP && *n.UseDHCPRoutes {
		key.warn("DHCP nodes no longer get this gateway, only the routes from DHCP; %s of this network", keep)
	}
	if len(n.Pools) == 0 {
		key.warn("a ManagedNode with its own address inherits this gateway only if both are in the same subnet; %s of that ManagedNode", keep)
		return
	}
	from, _ := netip.ParseAddr(string(n.Pools[0].From)) // It was made from an address.
	if subnet := netip.PrefixFrom(from, int(n.Pools[0].PrefixLength)).Masked(); !subnet.Contains(gateway) {
		key.warn("is outside %s, so nodes in that subnet no longer get this gateway; %s of this network", subnet, keep)
	}
}

// pool covers the addresses that the predecessor assigned: it added a node's index, from 1, to the last octet.
func (b *builder) pool(n *v1alpha1.Network, item *value) {
	address := item.get("address")
	bare, length, _ := strings.Cut(address.text(), "/")
	base, err := netip.ParseAddr(bare)
	if err != nil || !base.Is4() || !base.IsGlobalUnicast() {
		address.fail("must be an IPv4 address such as 10.0.0.100")
		return
	}
	bits, ok := prefixLength(base, cmp.Or(item.get("netmask").text(), length))
	if !ok {
		item.get("netmask").fail("must be a mask such as 255.255.255.0")
		return
	}
	subnet, maxNodes := netip.PrefixFrom(base, bits).Masked(), b.root.get("maxNode").number()
	last, count := base, int32(0)
	for ; (maxNodes == 0 || count < maxNodes) && last.As4()[3] < 255 && subnet.Contains(last.Next().Next()); count++ {
		last = last.Next()
	}
	switch {
	case count == 0:
		address.fail("leaves no address after it in %s", subnet)
		return
	case maxNodes == 0:
		address.warn("without maxNode the pool runs to %s; shorten it to the addresses that are free", last)
	case count < maxNodes:
		address.warn("the pool ends at %s, and so has only %d addresses for a maxNode of %d", last, count, maxNodes)
	}
	n.Pools = []v1alpha1.AddressPool{{From: v1alpha1.IP(base.Next().String()), To: v1alpha1.IP(last.String()), PrefixLength: int32(bits)}}
	if n.Netmask == nil {
		n.Netmask = new(intstr.FromInt(bits))
	}
}

// prefixLength falls back to the address's class, as the predecessor does.
func prefixLength(addr netip.Addr, mask string) (bits int, ok bool) {
	if mask == "" {
		bits, _ = net.IP(addr.AsSlice()).DefaultMask().Size()
	} else if dotted, err := netip.ParseAddr(mask); err == nil {
		bits, _ = net.IPMask(dotted.AsSlice()).Size()
	} else {
		bits, _ = strconv.Atoi(mask)
	}
	return bits, bits >= 1 && bits <= 32
}

package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/subnet"
)

type neutronNetwork struct {
	named
	Project      string `json:"project_id"`
	External     bool   `json:"router:external"`
	PortSecurity *bool  `json:"port_security_enabled"`
}

type neutronSubnet struct {
	ID      string
	Network string `json:"network_id"`
	CIDR    netip.Prefix
	Gateway netip.Addr `json:"gateway_ip"`
}

type port struct {
	ID             string    `json:"id,omitempty"`
	Name           string    `json:"name"`
	Description    string    `json:"description"`
	Network        string    `json:"network_id"`
	Server         string    `json:"device_id,omitempty"`
	FixedIPs       []fixedIP `json:"fixed_ips,omitempty"`
	SecurityGroups []string  `json:"security_groups,omitempty"`
	Pairs          []pair    `json:"allowed_address_pairs,omitempty"`
}

type fixedIP struct {
	Subnet  string     `json:"subnet_id,omitempty"`
	Address netip.Addr `json:"ip_address,omitzero"`
}

type pair struct {
	Address v1alpha1.Address `json:"ip_address"`
}

type floatingIP struct {
	ID          string `json:"id,omitempty"`
	Description string `json:"description"`
	Network     string `json:"floating_network_id"`
	Address     string `json:"floating_ip_address,omitempty"`
	Port        string `json:"port_id"`
}

// portTag is the ownership tag of a port or a floating IP. It is their description, since Neutron drops the tags in a create call.
func portTag(owner providers.Owner) string { return "managednode-" + nova.Digest(owner) }

func (c *cloud) ownPorts(ctx context.Context, owner providers.Owner) ([]port, []floatingIP, error) {
	account, err := c.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	filter := url.Values{"description": {portTag(owner)}, "project_id": {account.project}}
	ports, err := list[port](ctx, c.client, network, "ports", "ports", filter)
	if err != nil {
		return nil, nil, err
	}
	ips, err := list[floatingIP](ctx, c.client, network, "floatingips", "floatingips", filter)
	if statusOf(err) == http.StatusNotFound && c.spec.FloatingIPNetwork == "" {
		err = nil // The cloud has no routers.
	}
	return slices.DeleteFunc(ports, func(p port) bool { return p.Description != portTag(owner) }),
		slices.DeleteFunc(ips, func(ip floatingIP) bool { return ip.Description != portTag(owner) }), err
}

var networkFinder = subnet.Finder[neutronNetwork]{Noun: "network", Identity: func(n neutronNetwork) (string, string) { return n.ID, n.Name }}

func (c *cloud) networks(ctx context.Context) ([]neutronNetwork, error) {
	return list[neutronNetwork](ctx, c.client, network, "networks", "networks", nil)
}

// link is an interface with its port, which has yet to be created.
type link struct {
	providers.NIC
	port    port
	subnets []neutronSubnet
	// floating is the ID of the network that the port gets a floating IP from, or empty.
	floating string
	// shared says that the network is another project's.
	shared bool
}

// planPorts resolves the interfaces and the group's settings for them, and reports each mistake.
func (c *cloud) planPorts(ctx context.Context, nics []providers.NIC) (links []link, mistakes error) {
	networks, err := c.networks(ctx)
	if err != nil {
		return nil, err
	}
	groups, mistakes := c.securityGroups(ctx)
	if !providers.OnlyMistakes(mistakes) {
		return nil, mistakes
	}
	var floating neutronNetwork
	if name := string(c.spec.FloatingIPNetwork); name != "" {
		external := slices.DeleteFunc(slices.Clone(networks), func(n neutronNetwork) bool { return !n.External })
		floating, err = find(external, name, v1alpha1.ReasonInvalidNetwork, "floatingIPNetwork")
		mistakes = providers.Combine(mistakes, err)
	}
	for _, nic := range nics {
		found, err := networkFinder.Find(networks, nic.Network, nic.Field)
		if err != nil {
			mistakes = providers.Combine(mistakes, err)
			continue
		}
		l := link{NIC: nic, port: port{Network: found.ID}, shared: found.Project != c.account.Load().project}
		if l.subnets, err = list[neutronSubnet](ctx, c.client, network, "subnets", "subnets", url.Values{"network_id": {found.ID}}); err != nil {
			return nil, err
		}
		if l.subnets = slices.DeleteFunc(l.subnets, func(s neutronSubnet) bool { return s.Network != found.ID }); nic.Primary {
			l.floating = floating.ID
		}
		// Without port security a port may send and receive anything, and Neutron refuses both settings.
		if found.PortSecurity == nil || *found.PortSecurity {
			l.port.SecurityGroups = groups
			for _, address := range c.spec.AllowedAddressPairs {
				l.port.Pairs = append(l.port.Pairs, pair{address})
			}
		}
		mistakes = providers.Combine(mistakes, l.chooseAddresses())
		links = append(links, l)
	}
	return links, mistakes
}

func (c *cloud) securityGroups(ctx context.Context) (ids []string, _ error) {
	account, err := c.connect(ctx)
	if err != nil || len(c.spec.SecurityGroups) == 0 {
		return nil, err
	}
	all, err := list[named](ctx, c.client, network, "security-groups", "security_groups", url.Values{"fields": {"id", "name"}, "project_id": {account.project}})
	if err != nil {
		return nil, err
	}
	for _, name := range texts(c.spec.SecurityGroups) {
		// One that another project shares is given by ID.
		if uuid.Validate(name) == nil && !slices.ContainsFunc(all, func(n named) bool { return n.ID == name }) {
			var shared named
			if c.do(ctx, call{service: network, path: "security-groups/" + url.PathEscape(name), key: "security_group", into: &shared}) == nil {
				all = append(all, named{ID: shared.ID})
			}
		}
	}
	found, err := findAll(all, texts(c.spec.SecurityGroups), v1alpha1.ReasonInvalidNetwork, "securityGroups")
	for _, group := range found {
		ids = append(ids, group.ID)
	}
	return distinct(ids), err
}

// subnetFor returns the subnet that has addr, or else the first of its family.
func (l link) subnetFor(addr netip.Addr) (neutronSubnet, bool) {
	i := slices.IndexFunc(l.subnets, func(s neutronSubnet) bool { return s.CIDR.Contains(addr) })
	if i < 0 {
		i = slices.IndexFunc(l.subnets, func(s neutronSubnet) bool { return s.CIDR.Addr().Is4() == addr.Is4() })
	}
	if i < 0 {
		return neutronSubnet{}, false
	}
	return l.subnets[i], true
}

// chooseAddresses checks the interface against its subnets. Without a static address, Neutron picks a subnet of each family that has room.
func (l *link) chooseAddresses() error {
	for family, static := range []netip.Prefix{l.Address, l.Address6} {
		if wanted := []bool{!l.NoIPv4, l.IPv6}; !wanted[family] {
			continue
		}
		addr := cmp.Or(static.Addr(), []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}[family])
		found, ok := l.subnetFor(addr)
		if !ok {
			return message.Path(l.Field).Invalidf(v1alpha1.ReasonInvalidNetwork, "network", "%q has no %s subnet that the project can see; add one, or choose another network", l.Network, []string{"IPv4", "IPv6"}[family])
		}
		nic := providers.NIC{Network: l.Network, Field: l.Field, Address: static}
		if l.Gateway.IsValid() && l.Gateway.Is4() == addr.Is4() {
			nic.Gateway = l.Gateway
		}
		if err := (subnet.Subnet{CIDR: found.CIDR, Gateway: found.Gateway}).Check(nic); err != nil {
			return err
		}
		if l.Address.IsValid() || l.Address6.IsValid() || l.NoIPv4 {
			l.port.FixedIPs = append(l.port.FixedIPs, fixedIP{found.ID, static.Addr()})
		}
	}
	for _, via := range l.NextHops {
		if !slices.ContainsFunc(l.subnets, func(s neutronSubnet) bool { return s.CIDR.Contains(via) }) {
			return message.Path(l.Field).Invalidf(v1alpha1.ReasonInvalidNetwork, "routes", "the next hop %s is in no subnet of %q; choose one that is", via, l.Network)
		}
	}
	return nil
}

// checkPort refuses a static address that someone else's port has.
func (c *cloud) checkPort(ctx context.Context, req providers.CreateRequest, own []server, l link) error {
	var fresh []fixedIP
	for _, ip := range l.port.FixedIPs {
		if !ip.Address.IsValid() {
			continue
		}
		ports, err := list[port](ctx, c.client, network, "ports", "ports", url.Values{"network_id": {l.port.Network}, "fixed_ips": {"ip_address=" + ip.Address.String()}})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(ports, func(p port) bool { return slices.Contains(p.FixedIPs, ip) })
		switch invalid := message.Path(l.Field).Invalidf; {
		case i < 0:
			fresh = append(fresh, ip)
		case ports[i].Description == portTag(req.Owner):
		case slices.ContainsFunc(own, func(s server) bool { return s.ID == ports[i].Server }):
			return invalid(v1alpha1.ReasonAddressConflict, "address",
				"port %s has %s, and may outlast the adopted server. To let the operator delete it, run: openstack port set --description %s %[1]s", ports[i].ID, ip.Address, portTag(req.Owner))
		default:
			return invalid(v1alpha1.ReasonAddressConflict, "address", "port %s has %s; choose another address, or delete that port", ports[i].ID, ip.Address)
		}
	}
	if !req.DryRun || !l.shared || len(fresh)+len(l.port.Pairs) == 0 {
		return nil
	}
	// On another project's network, the cloud's policy decides whether a port may have these. Only a trial tells.
	l.port.FixedIPs, l.floating = fresh, ""
	trial, err := c.createPort(ctx, req, l)
	if err != nil {
		return forOneNode(err)
	}
	return c.remove(ctx, network, "ports/"+url.PathEscape(trial.ID))
}

// createPort also gives the port its floating IP.
func (c *cloud) createPort(ctx context.Context, req providers.CreateRequest, l link) (created port, _ error) {
	l.port.Name, l.port.Description = req.Name, portTag(req.Owner)
	err := c.do(ctx, call{what: "create a port on " + l.Network, service: network, path: "ports", key: "port", body: l.port, into: &created, creates: true})
	if err == nil && l.floating != "" {
		err = c.do(ctx, call{what: "create a floating IP", service: network, path: "floatingips", key: "floatingip", creates: true,
			body: floatingIP{Description: l.port.Description, Network: l.floating, Port: created.ID}})
	}
	switch kind, status := providers.KindOf(err), statusOf(err); {
	case kind == providers.Failed && status == http.StatusConflict:
		// The address has just been taken, or the subnet is full.
		return created, message.Reclassify(err, providers.OutOfCapacity, "", "")
	case kind == providers.NotFound || status == http.StatusBadRequest:
		return created, message.Reclassify(err, providers.Invalid, v1alpha1.ReasonInvalidNetwork, "check "+l.Field)
	}
	return created, err
}

// addresses returns the port's first address of each family that the interface asks for, IPv4 first.
func (l link) addresses(p port) (found []netip.Prefix) {
	for family, static := range []netip.Prefix{l.Address, l.Address6} {
		i := slices.IndexFunc(p.FixedIPs, func(ip fixedIP) bool { return ip.Address.Is4() == (family == 0) })
		if wanted := []bool{!l.NoIPv4, l.IPv6}; wanted[family] && i >= 0 {
			in, _ := l.subnetFor(p.FixedIPs[i].Address)
			found = append(found, cmp.Or(static, netip.PrefixFrom(p.FixedIPs[i].Address, in.CIDR.Bits())))
		}
	}
	return found
}

package bizfly

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/subnet"
)

type vpc struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Subnets []struct {
		CIDR    netip.Prefix `json:"cidr"`
		Gateway netip.Addr   `json:"gateway_ip"`
	} `json:"subnets"`
}

// subnetOf returns the IPv4 subnet that holds addr, else the first, else the zero value.
func (v vpc) subnetOf(addr netip.Addr) (found subnet.Subnet) {
	for _, s := range v.Subnets {
		if s.CIDR.Addr().Is4() && (s.CIDR.Contains(addr) || !found.CIDR.IsValid()) {
			found = subnet.Subnet{CIDR: s.CIDR, Gateway: s.Gateway}
		}
	}
	return found
}

func (s *session) listVPCs(ctx context.Context) ([]vpc, error) {
	return readList[vpc](ctx, s, "list the VPCs", "vpc-networks")
}

var vpcFinder = subnet.Finder[vpc]{Noun: "VPC", Identity: func(v vpc) (id, name string) { return v.ID, v.Name }}

// findVPC takes an ID or a name. field is the path of the manifest's item.
func findVPC(all []vpc, network, field string) (vpc, error) {
	found, err := vpcFinder.Find(all, network, field)
	if err == nil && !found.subnetOf(netip.Addr{}).CIDR.IsValid() {
		return vpc{}, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "%s.network: VPC %q has no IPv4 subnet; choose another", field, network)
	}
	return found, err
}

// link is an interface whose network has been found.
type link struct {
	providers.NIC
	vpc vpc
}

func (s *session) resolveNICs(ctx context.Context, nics []providers.NIC) ([]link, error) {
	all, err := s.listVPCs(ctx)
	if err != nil {
		return nil, err
	}
	links := make([]link, len(nics))
	for i, nic := range nics {
		v, err := findVPC(all, nic.Network, nic.Field)
		if err != nil {
			return nil, err
		}
		if err := v.subnetOf(nic.Address.Addr()).Check(nic); err != nil {
			return nil, err
		}
		links[i] = link{nic, v}
	}
	return links, nil
}

// port is a network interface. A server's ports are created before the server. Only that gives a fixed address,
// reveals the addresses before the boot data is rendered, and lets only one of two create calls for a node succeed.
type port struct {
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	VPC       string             `json:"network_id"`
	Server    string             `json:"device_id"`
	Firewalls []v1alpha1.CloudID `json:"security_groups"`
	FixedIPs  []struct {
		Address netip.Addr `json:"ip_address"`
	} `json:"fixed_ips"`
}

func (p port) address() netip.Addr {
	for _, ip := range p.FixedIPs {
		if ip.Address.Is4() {
			return ip.Address
		}
	}
	return netip.Addr{}
}

// portPrefix is the ownership tag of a port, which has no metadata.
func portPrefix(owner providers.Owner) string { return "mn-" + nova.Digest(owner) + "-" }

var portSuffix = regexp.MustCompile(`^\d{1,2}(-fixed)?$`)

// hasTag takes only a name that portName can give, so a port that someone has named after ours is not ours.
func (p port) hasTag(prefix string) bool {
	suffix, tagged := strings.CutPrefix(p.Name, prefix)
	return tagged && portSuffix.MatchString(suffix)
}

// portName tells fixed addresses apart, so that a node which no longer asks for one does not keep it.
func portName(owner providers.Owner, index int, l link) string {
	if l.Address.IsValid() {
		return fmt.Sprintf("%s%d-fixed", portPrefix(owner), index)
	}
	return fmt.Sprintf("%s%d", portPrefix(owner), index)
}

func (s *session) listPorts(ctx context.Context) ([]port, error) {
	return readList[port](ctx, s, "list the network interfaces", "network-interfaces")
}

func (s *session) ownPorts(ctx context.Context, owner providers.Owner) ([]port, error) {
	all, err := s.listPorts(ctx)
	prefix := portPrefix(owner)
	return slices.DeleteFunc(all, func(p port) bool { return !p.hasTag(prefix) }), err
}

// sparePorts returns the ports that an earlier attempt has left, and refuses a request that could not get its own.
func (s *session) sparePorts(ctx context.Context, req providers.CreateRequest, links []link) (spare []port, err error) {
	owner, prefix := req.Owner, portPrefix(req.Owner)
	all, err := s.listPorts(ctx)
	if err != nil {
		return nil, err
	}
	if req.DryRun {
		if err := s.checkPorts(ctx, owner, links, all); err != nil {
			return nil, err
		}
	}
	for _, p := range all {
		switch clash := slices.IndexFunc(links, func(l link) bool { return l.Address.IsValid() && l.vpc.ID == p.VPC && l.Address.Addr() == p.address() }); {
		case p.hasTag(prefix) && p.Server != "" && !req.DryRun:
			return nil, stillAttached("network interface "+p.Name, p.Server)
		case p.hasTag(prefix):
			spare = append(spare, p)
		case clash >= 0:
			return nil, addressTaken(links[clash], "is in use by network interface "+p.ID)
		}
	}
	return spare, nil
}

func addressTaken(l link, how string) error {
	return message.RetryAfter(time.Minute, providers.Invalidf(v1alpha1.ReasonAddressConflict,
		"%s.address: %s %s; free it, or choose another address", l.Field, l.Address.Addr(), how))
}

// ensurePorts returns a port for each link. What is spare is used again or deleted first, so the count never grows.
func (c *cloud) ensurePorts(ctx context.Context, owner providers.Owner, links []link, spare []port) ([]port, error) {
	ports := make([]port, len(links))
	for i, l := range links {
		if at := slices.IndexFunc(spare, func(p port) bool {
			return p.Name == portName(owner, i, l) && p.VPC == l.vpc.ID && p.address().IsValid() && (!l.Address.IsValid() || p.address() == l.Address.Addr())
		}); at >= 0 {
			ports[i] = spare[at]
			spare = slices.Delete(spare, at, at+1)
		}
	}
	if err := c.deletePorts(ctx, spare); err != nil {
		return nil, err
	}
	for i, l := range links {
		var err error
		if ports[i].ID == "" {
			if ports[i], err = c.createPort(ctx, portName(owner, i, l), l); err != nil {
				return nil, err
			}
		}
		if err := c.setFirewalls(ctx, ports[i]); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

func (s *session) createPort(ctx context.Context, name string, l link) (made port, err error) {
	what := fmt.Sprintf("create a network interface in %q", l.Network)
	status, err := s.do(ctx, call{
		what: what, method: http.MethodPost, path: "vpc-networks/" + url.PathEscape(l.vpc.ID) + "/network-interfaces", into: &made,
		body: struct {
			Name    string     `json:"name"`
			Address netip.Addr `json:"fixed_ip,omitzero"`
		}{name, l.Address.Addr()},
	})
	switch rejected := status == http.StatusBadRequest || status == http.StatusConflict; {
	case rejected && l.Address.IsValid():
		return made, addressTaken(l, "may be in use or reserved: "+err.Error())
	case rejected:
		return made, message.Reclassify(err, providers.OutOfCapacity, "", "the subnet may be full, or the quota of network interfaces used up")
	case status == http.StatusPaymentRequired:
		return made, message.Reclassify(err, providers.Exhausted, v1alpha1.ReasonBalanceTooLow, "")
	case err != nil:
		return made, err
	case made.ID == "" || !made.address().IsValid():
		return made, unreadable(what)
	case l.Address.IsValid() && made.address() != l.Address.Addr():
		return made, addressTaken(l, "was not granted")
	}
	return made, nil
}

// setFirewalls gives a port the group's firewalls and no others, since it is not known which ports get those of the create call.
// A new port has a default security group. Rules only ever allow, so that group would let in what the firewalls keep out.
func (c *cloud) setFirewalls(ctx context.Context, p port) error {
	if len(c.spec.Firewalls) == 0 {
		return nil
	}
	if err := c.changeFirewalls(ctx, p, "add", without(c.spec.Firewalls, p.Firewalls)); err != nil {
		return err
	}
	return c.changeFirewalls(ctx, p, "remove", without(p.Firewalls, c.spec.Firewalls))
}

func without(ids, excluded []v1alpha1.CloudID) []v1alpha1.CloudID {
	return slices.DeleteFunc(slices.Clone(ids), func(id v1alpha1.CloudID) bool { return slices.Contains(excluded, id) })
}

// changeFirewalls takes the verb add or remove.
func (s *session) changeFirewalls(ctx context.Context, p port, verb string, ids []v1alpha1.CloudID) error {
	if len(ids) == 0 {
		return nil
	}
	status, err := s.do(ctx, call{
		what: fmt.Sprintf("%s the firewalls %v of network interface %s", verb, ids, p.Name), method: http.MethodPost, path: portPath(p) + "/action",
		body: struct {
			Action    string             `json:"action"`
			Firewalls []v1alpha1.CloudID `json:"security_groups"`
		}{verb + "_firewall", ids},
	})
	if status == http.StatusBadRequest || status == http.StatusNotFound {
		return message.Reclassify(err, providers.Failed, v1alpha1.ReasonInvalidNetwork, "check spec.provider.bizfly.firewalls")
	}
	return err
}

func portPath(p port) string { return "network-interfaces/" + url.PathEscape(p.ID) }

func (s *session) deletePorts(ctx context.Context, ports []port) error {
	for _, p := range ports {
		if err := s.remove(ctx, call{what: "delete network interface " + p.Name, path: portPath(p)}); err != nil {
			return err
		}
	}
	return nil
}

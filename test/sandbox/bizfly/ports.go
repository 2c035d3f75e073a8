package bizfly

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// The IDs of iaas.Network and iaas.PrivateNetwork, and the name that two further VPCs share.
const (
	NetworkID        = "vpc-main"
	PrivateNetworkID = "vpc-private"
	RepeatedNetwork  = "Repeated"
)

type vpc struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Default bool     `json:"is_default"`
	MTU     int      `json:"mtu"`
	Subnets []subnet `json:"subnets"`
}

type subnet struct {
	ID      string       `json:"id"`
	CIDR    netip.Prefix `json:"cidr"`
	Gateway netip.Addr   `json:"gateway_ip"`
}

var vpcs = []*vpc{
	newVPC(NetworkID, iaas.Network, "10.0.0.0/24"), newVPC(PrivateNetworkID, iaas.PrivateNetwork, "192.168.1.0/24"),
	newVPC("vpc-repeated-1", RepeatedNetwork, "10.1.0.0/24"), newVPC("vpc-repeated-2", RepeatedNetwork, "10.2.0.0/24"),
	newVPC("vpc-fleet", iaas.FleetNetwork, "10.8.0.0/16"),
}

func newVPC(id, name, cidr string) *vpc {
	prefix := netip.MustParsePrefix(cidr)
	return &vpc{ID: id, Name: name, Default: id == NetworkID, MTU: 1500, Subnets: []subnet{{id + "-subnet", prefix, prefix.Addr().Next()}}}
}

func findVPC(id string) *vpc { return find(vpcs, func(v *vpc) bool { return v.ID == id }) }

func listVPCs(request) reply { return ok(vpcs) }

func getVPC(r request) reply {
	if v := findVPC(r.id); v != nil {
		return ok(v)
	}
	return notFound(r)
}

type port struct {
	id, region, name, mac string
	vpc                   *vpc
	address               netip.Addr
	firewalls             []string
	server                *server
	// automatic is true for what a create call's vpc_network_ids has made, and foreign for what a test has.
	automatic, foreign bool
}

// AddPort makes someone else's unattached port in HaNoi with the network's next free address, and returns its ID.
func (s *Server) AddPort(network, name string) (id string) {
	v := find(vpcs, func(v *vpc) bool { return v.Name == network || v.ID == network })
	s.locked(func() { id = s.addPort(&port{region: hanoi, name: name, vpc: v, foreign: true}).id })
	return id
}

func (s *Server) addPort(p *port) *port {
	if !p.address.IsValid() {
		p.address = s.freeAddress(p)
	}
	p.id, p.mac = uuid.NewString(), s.nextMAC()
	s.ports = append(s.ports, p)
	return p
}

// freeAddress lies outside the subnet once that is full.
func (s *Server) freeAddress(p *port) netip.Addr {
	first := p.vpc.Subnets[0].CIDR.Addr().As4()
	first[3] = 100
	address, taken := netip.AddrFrom4(first), s.taken(p)
	for taken[address] {
		address = address.Next()
	}
	return address
}

// taken returns the addresses in use in a port's network.
func (s *Server) taken(p *port) map[netip.Addr]bool {
	addresses := map[netip.Addr]bool{}
	for _, other := range s.ports {
		if other.region == p.region && other.vpc == p.vpc {
			addresses[other.address] = true
		}
	}
	return addresses
}

func (s *Server) nextMAC() string {
	s.serial++
	return fmt.Sprintf("fa:16:3e:00:%02x:%02x", byte(s.serial>>8), byte(s.serial))
}

func (s *Server) removePort(p *port) {
	s.ports = slices.DeleteFunc(s.ports, func(other *port) bool { return other == p })
}

func (s *Server) port(id string) *port {
	return find(s.ports, func(p *port) bool { return p.id == id })
}

func (p *port) plug(vm *server) { p.server, vm.ports = vm, append(vm.ports, p) }

func (p *port) unplug() {
	if vm := p.server; vm != nil {
		p.server, vm.ports = nil, slices.DeleteFunc(vm.ports, func(other *port) bool { return other == p })
	}
}

func (p *port) guard(firewalls []string) {
	p.firewalls = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.firewalls, firewalls))))
}

type portView struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Network   string    `json:"network_id"`
	MAC       string    `json:"mac_address"`
	Status    string    `json:"status"`
	Device    string    `json:"device_id"`
	FixedIPs  []fixedIP `json:"fixed_ips"`
	Firewalls []string  `json:"security_groups"`
	Server    struct {
		ID string `json:"id,omitempty"`
	} `json:"attached_server"`
}

type fixedIP struct {
	Subnet  string     `json:"subnet_id"`
	Address netip.Addr `json:"ip_address"`
}

func (p *port) view() portView {
	out := portView{
		ID: p.id, Name: p.name, Network: p.vpc.ID, MAC: p.mac, Status: "DOWN",
		FixedIPs: []fixedIP{{p.vpc.Subnets[0].ID, p.address}}, Firewalls: append([]string{}, p.firewalls...),
	}
	if p.server != nil {
		out.Status, out.Device, out.Server.ID = "ACTIVE", p.server.id, p.server.id
	}
	return out
}

func (s *Server) createPort(r request) reply {
	var in struct {
		Name    string     `json:"name"`
		Address netip.Addr `json:"fixed_ip"`
	}
	p := &port{region: r.region, vpc: findVPC(r.id)}
	if !s.quirks.NoDefaultFirewall {
		p.firewalls = []string{DefaultFirewall}
	}
	if p.vpc == nil {
		return notFound(r)
	}
	if !r.decode(&in) || len(in.Name) > 255 {
		return malformed()
	}
	if p.name, p.address = in.Name, in.Address; !p.address.IsValid() {
		p.address = s.freeAddress(p)
	}
	switch net := p.vpc.Subnets[0]; {
	case !net.CIDR.Contains(p.address) || p.address == net.Gateway || p.address == net.CIDR.Addr() || !net.CIDR.Contains(p.address.Next()):
		return refuse(http.StatusBadRequest, "Không cấp được địa chỉ IP")
	case s.taken(p)[p.address] && !s.quirks.AllowsDuplicateIP:
		return refuse(http.StatusConflict, "Địa chỉ IP đã được sử dụng")
	}
	return reply{status: http.StatusCreated, body: s.addPort(p).view()}
}

func (s *Server) listPorts(r request) reply {
	out, query := []portView{}, r.URL.Query()
	for _, p := range s.ports {
		if v := p.view(); p.region == r.region &&
			(!query.Has("vpc-network-id") || query.Get("vpc-network-id") == v.Network) && (!query.Has("status") || query.Get("status") == v.Status) {
			out = append(out, v)
		}
	}
	return ok(out)
}

func (s *Server) withPort(r request, f func(*port) reply) reply {
	if p := s.port(r.id); p != nil && p.region == r.region {
		return f(p)
	}
	return notFound(r)
}

func (s *Server) getPort(r request) reply {
	return s.withPort(r, func(p *port) reply { return ok(p.view()) })
}

// deletePort pulls an attached port out of its server, as Neutron does.
func (s *Server) deletePort(r request) reply {
	return s.withPort(r, func(p *port) reply {
		p.unplug()
		s.removePort(p)
		return reply{status: http.StatusNoContent}
	})
}

func (s *Server) portAction(r request) reply {
	return s.withPort(r, func(p *port) reply {
		var in struct {
			Action    string   `json:"action"`
			Server    string   `json:"server_id"`
			Firewalls []string `json:"security_groups"`
		}
		switch {
		case !r.decode(&in) || slices.ContainsFunc(in.Firewalls, unknownFirewall):
			return malformed()
		case in.Action == "add_firewall" && len(in.Firewalls) > 0:
			p.guard(in.Firewalls)
		case in.Action == "remove_firewall":
			p.firewalls = slices.DeleteFunc(p.firewalls, func(id string) bool { return slices.Contains(in.Firewalls, id) })
		case in.Action == "attach_server" && p.server == nil && s.server(in.Server) != nil:
			p.plug(s.server(in.Server))
		case in.Action == "detach_server":
			p.unplug()
		default:
			return malformed()
		}
		return ok(p.view())
	})
}

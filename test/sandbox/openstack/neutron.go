package openstack

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

type port struct {
	object
	Description    string    `json:"description"`
	Network        string    `json:"network_id"`
	Server         string    `json:"device_id"`
	MAC            string    `json:"mac_address"`
	FixedIPs       []fixedIP `json:"fixed_ips"`
	SecurityGroups []string  `json:"security_groups"`
}

type fixedIP struct {
	Subnet  string     `json:"subnet_id"`
	Address netip.Addr `json:"ip_address"`
}

func (p *port) has(addr netip.Addr) bool {
	return slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool { return ip.Address == addr })
}

type floatingIP struct {
	object
	Description string `json:"description"`
	Network     string `json:"floating_network_id"`
	Address     string `json:"floating_ip_address"`
	Port        string `json:"port_id"`
}

func (s *Server) neutronRoutes() map[string]handler {
	return map[string]handler{
		"POST /network/v2.0/ports": func(r request) reply { return s.createPort(unwrap[port](r, "port")) },
		"GET /network/v2.0/ports": func(r request) reply {
			return page(s, r, "ports", where(s.ports, func(p *port) bool {
				return s.matches(r, "description", p.Description) && slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool { return s.matches(r, "fixed_ips", "ip_address="+ip.Address.String()) })
			}))
		},
		"DELETE /network/v2.0/ports/{id}": func(r request) reply {
			if byID(s.ports, r.PathValue("id")) == nil {
				return notFound(r)
			}
			for _, ip := range where(s.floatingIPs, func(ip *floatingIP) bool { return ip.Port == r.PathValue("id") }) {
				ip.Port = ""
			}
			s.ports = without(s.ports, r.PathValue("id")) // Even one that is attached.
			return noContent
		},
		"POST /network/v2.0/floatingips": func(r request) reply {
			ip := unwrap[floatingIP](r, "floatingip")
			if !byID(networks, ip.Network).External || byID(s.ports, ip.Port) == nil {
				return notFound(r)
			}
			ip.ID, ip.Address = uuid.NewString(), fmt.Sprint("203.0.113.", s.counts[iaas.Any]%250+2)
			s.floatingIPs = append(s.floatingIPs, &ip)
			return wrap(http.StatusCreated, "floatingip", ip)
		},
		"GET /network/v2.0/floatingips": func(r request) reply {
			return page(s, r, "floatingips", where(s.floatingIPs, func(ip *floatingIP) bool { return s.matches(r, "description", ip.Description) }))
		},
		"DELETE /network/v2.0/floatingips/{id}": func(r request) reply {
			s.floatingIPs = without(s.floatingIPs, r.PathValue("id"))
			return noContent
		},
	}
}

func (s *Server) createPort(p port) reply {
	if byID(networks, p.Network).ID == "" || slices.ContainsFunc(p.SecurityGroups, func(id string) bool { return byID(securityGroups, id).ID == "" }) {
		return refuse(http.StatusNotFound, "The network or a security group could not be found.")
	}
	if byID(networks, p.Network).Project != Project && slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool { return ip.Address.IsValid() }) {
		return refuse(http.StatusForbidden, "(rule:create_port and rule:create_port:fixed_ips:ip_address) is disallowed by policy")
	}
	if len(p.FixedIPs) == 0 {
		for _, n := range where(subnets, func(n subnet) bool { return n.Network == p.Network }) {
			p.FixedIPs = append(p.FixedIPs, fixedIP{Subnet: n.ID})
		}
	}
	taken := func(addr netip.Addr) bool {
		return slices.ContainsFunc(s.ports, func(other *port) bool { return other.has(addr) })
	}
	for i, ip := range p.FixedIPs {
		cidr := byID(subnets, ip.Subnet).CIDR
		if !ip.Address.IsValid() {
			ip.Address = cidr.Addr()
			for n := 0; n < 100 || taken(ip.Address); n++ {
				ip.Address = ip.Address.Next()
			}
		}
		if !cidr.Contains(ip.Address) {
			return refuse(http.StatusBadRequest, "IP address %s is not a valid IP for the specified subnet.", ip.Address)
		} else if taken(ip.Address) {
			return refuse(http.StatusConflict, "IP address %s already allocated in subnet %s", ip.Address, ip.Subnet)
		}
		p.FixedIPs[i] = ip
	}
	id := uuid.New()
	p.ID, p.MAC = id.String(), fmt.Sprintf("fa:16:3e:%02x:%02x:%02x", id[0], id[1], id[2])
	s.ports = append(s.ports, &p)
	return wrap(http.StatusCreated, "port", p)
}

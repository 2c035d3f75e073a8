package huawei

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"
)

type port struct {
	ID       string    `json:"id"`
	Network  string    `json:"network_id"`
	Device   string    `json:"device_id"`
	FixedIPs []fixedIP `json:"fixed_ips"`
}

type fixedIP struct {
	Address netip.Addr `json:"ip_address"`
}

// AddPort gives an address of a subnet to something that is no node, such as a load balancer.
func (s *Server) AddPort(subnetID string, address netip.Addr) {
	s.locked(func() {
		s.foreignPorts = append(s.foreignPorts, port{uuid.NewString(), subnetID, uuid.NewString(), []fixedIP{{address}}})
	})
}

func (s *Server) ports() []port {
	ports := append([]port{}, s.foreignPorts...)
	for _, n := range s.nodes {
		wanted := append([]nic{n.requested.Spec.NICs.Primary}, n.requested.Spec.NICs.Extra...)
		for i, card := range n.machine.NICs {
			ports = append(ports, port{card.MAC, cmp.Or(wanted[i].SubnetID, SubnetID), n.machine.ID, []fixedIP{{card.Address.Addr()}}})
		}
	}
	return ports
}

func (s *Server) takenAddresses() map[netip.Addr]bool {
	taken := map[netip.Addr]bool{}
	for _, p := range s.ports() {
		taken[p.FixedIPs[0].Address] = true
	}
	return taken
}

func (s *Server) listPorts(r request) Reply {
	differs := func(filter, value string) bool { return cmp.Or(r.URL.Query().Get(filter), value) != value }
	return wrap(http.StatusOK, "ports", slices.DeleteFunc(s.ports(), func(p port) bool {
		return differs("network_id", p.Network) || differs("device_id", p.Device) || differs("fixed_ips", "ip_address="+p.FixedIPs[0].Address.String())
	}))
}

// showSubnet counts as free only what the fake would hand out.
func (s *Server) showSubnet(r request) Reply {
	at := slices.IndexFunc(s.subnets, func(n subnet) bool { return n.ID == r.PathValue("subnet") })
	if at < 0 {
		return s.refuse(http.StatusNotFound, "VPC.0202", "The subnet does not exist")
	}
	return wrap(http.StatusOK, "subnet", s.subnets[at].counted(s.takenAddresses()))
}

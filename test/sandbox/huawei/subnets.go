package huawei

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	// SubnetID is iaas.Network, the cluster's own subnet.
	SubnetID = "5b0e7a11-0000-4000-8000-000000000001"
	// PrivateSubnetID is iaas.PrivateNetwork.
	PrivateSubnetID = "5b0e7a11-0000-4000-8000-000000000002"
	// ForeignNetwork is a subnet outside the cluster's VPC.
	ForeignNetwork = "Another VPC"

	vpcID         = "7fc00000-0000-4000-8000-000000000001"
	maxSubnetPage = 2000
	firstLease    = 100
)

type subnet struct {
	ID        string       `json:"id"`
	Name      string       `json:"name"`
	CIDR      netip.Prefix `json:"cidr"`
	Gateway   netip.Addr   `json:"gateway_ip"`
	VPC       string       `json:"vpc_id"`
	NeutronID string       `json:"neutron_subnet_id"`
	Status    string       `json:"status"`
	Free      int          `json:"available_ip_address_count"`
}

// counted returns the subnet with the number of addresses that lease has left.
func (n subnet) counted(taken map[netip.Addr]bool) subnet {
	n.Free = max(1<<(32-n.CIDR.Bits())-1-firstLease, 0)
	first := n.CIDR.Addr()
	for range firstLease {
		first = first.Next()
	}
	for addr := range taken {
		if n.CIDR.Contains(addr) && n.CIDR.Contains(addr.Next()) && !addr.Less(first) {
			n.Free--
		}
	}
	return n
}

func newSubnet(id, name, vpc string, cidr netip.Prefix) subnet {
	return subnet{ID: id, Name: name, CIDR: cidr, Gateway: cidr.Addr().Next(), VPC: vpc, NeutronID: uuid.NewString(), Status: "ACTIVE"}
}

func defaultSubnets() []subnet {
	return []subnet{
		newSubnet(SubnetID, iaas.Network, vpcID, netip.MustParsePrefix("10.0.0.0/24")),
		newSubnet(PrivateSubnetID, iaas.PrivateNetwork, vpcID, netip.MustParsePrefix("192.168.1.0/24")),
		newSubnet(uuid.NewString(), iaas.FleetNetwork, vpcID, netip.MustParsePrefix("10.8.0.0/16")),
		newSubnet(uuid.NewString(), ForeignNetwork, uuid.NewString(), netip.MustParsePrefix("172.16.0.0/24")),
	}
}

// AddSubnet adds a subnet to the cluster's VPC. Its name need not be unique.
func (s *Server) AddSubnet(name string, cidr netip.Prefix) (id string) {
	id = uuid.NewString()
	s.locked(func() { s.subnets = append(s.subnets, newSubnet(id, name, vpcID, cidr)) })
	return id
}

func (s *Server) listSubnets(r request) Reply {
	vpc := r.URL.Query().Get("vpc_id")
	all := slices.DeleteFunc(slices.Clone(s.subnets), func(n subnet) bool { return vpc != "" && n.VPC != vpc })
	items, _, err := page(r, all, func(n subnet) string { return n.ID }, maxSubnetPage, maxSubnetPage)
	if err != nil {
		return s.refuse(http.StatusBadRequest, "VPC.0201", "%v", err)
	}
	taken := s.takenAddresses()
	for i := range items {
		items[i] = items[i].counted(taken)
	}
	return encode(http.StatusOK, struct {
		Subnets []subnet `json:"subnets"`
	}{items})
}

// connect returns a node's interfaces, or none and the refusal.
func (s *Server) connect(spec nics) ([]iaas.NIC, Reply) {
	taken := s.takenAddresses()
	spec.Primary.SubnetID = cmp.Or(spec.Primary.SubnetID, SubnetID)
	var cards []iaas.NIC
	for i, want := range append([]nic{spec.Primary}, spec.Extra...) {
		at := slices.IndexFunc(s.subnets, func(n subnet) bool { return n.ID == want.SubnetID && n.VPC == vpcID })
		switch {
		case at < 0:
			return nil, s.refuse(http.StatusBadRequest, "CCE.01400002", "Subnet %q was not found in the VPC", want.SubnetID)
		case len(want.FixedIPs) > 0 && (i > 0 || want.IPBlock != ""):
			return nil, s.badRequest("fixedIps is not allowed on extNics, or with ipBlock")
		}
		address, err := s.subnets[at].lease(want.FixedIPs, taken)
		if err != nil {
			return nil, s.badRequest("%v", err)
		}
		taken[address.Addr()] = true
		s.serial++
		cards = append(cards, iaas.NIC{MAC: fmt.Sprintf("fa:16:3e:00:%02x:%02x", byte(s.serial>>8), byte(s.serial)), Address: address})
	}
	return cards, Reply{}
}

func (n subnet) lease(fixed []string, taken map[netip.Addr]bool) (netip.Prefix, error) {
	if len(fixed) > 0 {
		addr, err := netip.ParseAddr(fixed[0])
		if err != nil || len(fixed) > 1 || !n.CIDR.Contains(addr) || addr == n.Gateway || taken[addr] {
			return netip.Prefix{}, fmt.Errorf("the address %s is in use, or not in the subnet", fixed[0])
		}
		return netip.PrefixFrom(addr, n.CIDR.Bits()), nil
	}
	for i, addr := 0, n.CIDR.Addr(); n.CIDR.Contains(addr.Next()); i, addr = i+1, addr.Next() {
		if i >= firstLease && !taken[addr] {
			return netip.PrefixFrom(addr, n.CIDR.Bits()), nil
		}
	}
	return netip.Prefix{}, fmt.Errorf("subnet %s has no free address", n.ID)
}

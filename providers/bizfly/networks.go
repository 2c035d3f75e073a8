package bizfly

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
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

func (s *session) checkNetworks(ctx context.Context, networks []string) error {
	all, err := s.listVPCs(ctx)
	for i := 0; err == nil && i < len(networks); i++ {
		_, err = findVPC(all, networks[i], fmt.Sprintf("spec.networks[%d]", i))
	}
	return err
}

// link is an interface whose network has been found.
type link struct {
	providers.NIC
	vpc vpc
}

func (s *session) resolveNICs(ctx context.Context, nics []providers.NIC) ([]link, error) {
	if len(nics) == 0 {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: a server needs at least one VPC; name one in the node or its group")
	}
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

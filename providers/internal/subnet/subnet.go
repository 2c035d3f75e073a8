// Package subnet finds the network that a node's interface names, and checks the interface against it.
package subnet

import (
	"net/netip"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// Subnet is what the cloud's DHCP hands to a guest.
type Subnet struct {
	CIDR netip.Prefix
	// Gateway is the zero value for none.
	Gateway netip.Addr
}

// Check refuses what nic asks for and the guest would not get.
func (s Subnet) Check(nic providers.NIC) error {
	invalid := func(field, format string, args ...any) error {
		return message.Path(nic.Field).Invalidf(v1alpha1.ReasonInvalidNetwork, field, format, args...)
	}
	switch addr := nic.Address.Addr(); {
	case !nic.Address.IsValid():
	case !s.CIDR.Contains(addr):
		return invalid("address", "%s is outside %s, the subnet of %q; choose an address in it", addr, s.CIDR, nic.Network)
	case addr == s.Gateway:
		return invalid("address", "%s is the gateway of %q; choose another address", addr, nic.Network)
	case nic.Address.Bits() != s.CIDR.Bits():
		return invalid("netmask", "the subnet of %q is %s; use /%d", nic.Network, s.CIDR, s.CIDR.Bits())
	}
	if nic.Gateway.IsValid() && nic.Gateway != s.Gateway {
		return invalid("gateway", "%s is not the gateway that the cloud gives to %q; remove it, or add a route", nic.Gateway, nic.Network)
	}
	for _, via := range nic.NextHops {
		if !s.CIDR.Contains(via) {
			return invalid("routes", "the next hop %s is outside %s, the subnet of %q; choose one in it", via, s.CIDR, nic.Network)
		}
	}
	return nil
}

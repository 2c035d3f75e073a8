// Package subnet finds the network that a node's interface names, and checks the interface against it.
package subnet

import (
	"fmt"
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

// Finder looks up a cloud's networks, of type T, by ID or name.
type Finder[T any] struct {
	// Noun is the cloud's word for a network. Hint ends the message about one that is not found.
	Noun, Hint string
	Identity   func(T) (id, name string)
}

// Find returns the one network that has the ID, or else the name. field is the path of the manifest's item.
func (f Finder[T]) Find(all []T, network, field string) (T, error) {
	return f.Named(all, network, field+".network")
}

// Named is Find for a field that holds only the name.
func (f Finder[T]) Named(all []T, network, field string) (found T, err error) {
	var names, ids []string
	for _, item := range all {
		id, name := f.Identity(item)
		if id == network {
			return item, nil
		}
		if names = append(names, name); name == network {
			found, ids = item, append(ids, id)
		}
	}
	switch {
	case len(ids) == 0:
		return found, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "%s: there is no %s %q; choose from the closest: %s%s", field, f.Noun, network, message.Closest(network, names), f.Hint)
	case len(ids) > 1:
		return found, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "%s: several %ss are named %q; use one of the IDs %s", field, f.Noun, network, message.Choices(ids))
	}
	return found, nil
}

// Aliases returns the name of network if Find leads back from it, which it does not from a name that several share.
func (f Finder[T]) Aliases(all []T, network T) []string {
	id, name := f.Identity(network)
	found, err := f.Find(all, name, "")
	if foundID, _ := f.Identity(found); err != nil || foundID != id || name == "" {
		return nil
	}
	return []string{name}
}

// NICs returns an interface without an address on each of a group's networks, so that they can be checked like a node's.
func NICs(networks []string) (nics []providers.NIC) {
	for i, name := range networks {
		nics = append(nics, providers.NIC{Network: name, Field: fmt.Sprintf("spec.networks[%d]", i)})
	}
	return nics
}

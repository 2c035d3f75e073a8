package spec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Range is a pool's range.
type Range struct {
	From, To netip.Addr
	Subnet   netip.Prefix
}

// PoolClaim is an interface's claim to one address from the pools of one family.
type PoolClaim struct {
	// Interface is an index into Resolved.Interfaces.
	Interface int
	Network   string
	Ranges    []Range
	// Address is the zero value until the node has one in status.
	Address netip.Prefix
}

// NeedsAllocation reports whether an address has yet to be allocated, so that no machine can be made from s.
func (s *Resolved) NeedsAllocation() bool {
	return slices.ContainsFunc(s.PoolClaims, func(d PoolClaim) bool { return !d.Address.IsValid() })
}

// CheckPools refuses a pool that is not a range of one subnet.
func CheckPools(group *v1alpha1.NodeGroup) (mistakes error) {
	for i, n := range group.Spec.Networks {
		_, err := ranges(fmt.Sprintf("spec.networks[%d]", i), n.Pools)
		mistakes = providers.Combine(mistakes, err)
	}
	return mistakes
}

func ranges(field string, pools []v1alpha1.AddressPool) (out []Range, err error) {
	for i, pool := range pools {
		from, _ := netip.ParseAddr(string(pool.From)) // What does not parse fails the next check.
		to, _ := netip.ParseAddr(string(pool.To))
		subnet := netip.PrefixFrom(from, int(pool.PrefixLength)).Masked()
		if !from.IsGlobalUnicast() || !plain(from) || !subnet.Contains(to) || to.Less(from) {
			return nil, invalid(fmt.Sprintf("%s.pools[%d]", field, i), "%s to %s is not a range within one /%d subnet; write one such as 10.0.0.100 to 10.0.0.150", pool.From, pool.To, pool.PrefixLength)
		}
		out = append(out, Range{from, to, subnet})
	}
	return out, nil
}

// followRenames moves an address whose network the group no longer names to the network whose pools have its subnet.
func followRenames(allocated []v1alpha1.PoolAddress, networks []v1alpha1.Network) []v1alpha1.PoolAddress {
	allocated = slices.Clone(allocated)
	for i, has := range allocated {
		prefix, err := netip.ParsePrefix(has.Address)
		if err != nil || indexOf(networks, has.Network) >= 0 {
			continue
		}
		for _, n := range networks {
			all, _ := ranges("", n.Pools) // A bad pool is refused when an address is allocated from it.
			ofSubnet := slices.ContainsFunc(all, func(r Range) bool { return r.Subnet == prefix.Masked() })
			hasOne := slices.ContainsFunc(allocated, func(other v1alpha1.PoolAddress) bool {
				return other.Network == n.Network && strings.Contains(other.Address, ":") == prefix.Addr().Is6()
			})
			if ofSubnet && !hasOne {
				allocated[i].Network = n.Network
				break
			}
		}
	}
	return allocated
}

// poolClaims returns the claims of the pair's interface, with the addresses that the node has.
func (p pair) poolClaims(index int, allocated []v1alpha1.PoolAddress) (poolClaims []PoolClaim, err error) {
	all, err := ranges(fmt.Sprintf("NodeGroup spec.networks[%d]", index), p.group.Pools)
	for _, family := range []struct {
		is6    bool
		leased *bool
	}{{false, p.node.DHCP}, {true, p.node.DHCP6}} {
		d := PoolClaim{Interface: index, Network: p.group.Network, Ranges: slices.DeleteFunc(slices.Clone(all), func(r Range) bool { return r.From.Is6() != family.is6 })}
		own := slices.ContainsFunc(append([]v1alpha1.Address{p.node.Address}, p.node.Addresses...), func(a v1alpha1.Address) bool {
			return a != "" && strings.Contains(string(a), ":") == family.is6
		})
		if len(d.Ranges) == 0 || own || ptr.Deref(family.leased, false) {
			continue
		}
		for _, has := range allocated {
			// An address outlasts a range that has shrunk, but not a move to another subnet.
			if prefix, err := netip.ParsePrefix(has.Address); err == nil && has.Network == d.Network &&
				slices.ContainsFunc(d.Ranges, func(r Range) bool { return r.Subnet == prefix.Masked() }) {
				d.Address = prefix
			}
		}
		poolClaims = append(poolClaims, d)
	}
	return poolClaims, err
}

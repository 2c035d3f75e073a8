package addresses

import (
	"net/netip"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// network has all the known names of the network that a secondary interface is on.
// It is nil for an address that must be unique on all networks: a node IP, or one whose network is not known.
type network []string

func (n network) separateFrom(other network) bool {
	return n != nil && other != nil && !slices.ContainsFunc(n, func(name string) bool { return slices.Contains(other, name) })
}

func networkNamed(name string, references []v1alpha1.Reference) network {
	if i := slices.IndexFunc(references, spec.Name{Kind: v1alpha1.ReferenceNetwork, Text: name}.Matches); i >= 0 {
		return append(network{references[i].Name, references[i].ID}, references[i].Aliases...)
	}
	return network{name}
}

// networkOf returns the network on which a machine with the origin has addr.
func networkOf(origin *v1alpha1.Origin, addr netip.Addr) network {
	if origin == nil {
		return nil
	}
	if name, ok := spec.ParseFields(origin.Settings).SecondaryNetwork(addr); ok {
		return networkNamed(name, origin.References)
	}
	return nil
}

func originOf(mn *v1alpha1.ManagedNode) *v1alpha1.Origin {
	if mn.Status.Machine == nil {
		return nil
	}
	return mn.Status.Machine.Origin
}

// Clash reports whether it matters that two nodes both claim an address. A node that is between two machines has it on no network.
func Clash(a, b *v1alpha1.ManagedNode, address string) bool {
	own := networkOf(originOf(a), parse(address))
	return own == nil || b.Status.Machine != nil && !own.separateFrom(networkOf(originOf(b), parse(address)))
}

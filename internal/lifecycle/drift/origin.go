package drift

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

// The values of Origin.Version.
const (
	format1       = 0
	currentFormat = 2
)

// NewOrigin returns the origin of a machine that is built as its spec asks.
func NewOrigin(resolved *spec.Resolved) *v1alpha1.Origin { return originOf(resolved.Fields) }

func originOf(fields spec.Fields) *v1alpha1.Origin {
	return &v1alpha1.Origin{Version: currentFormat, Settings: fields.List()}
}

// Adopted returns the origin of a machine that someone else made, and those of the spec's static addresses that it has.
// It is assumed to match the spec, except where the cloud or the Node shows otherwise.
// reported are all its addresses, or none if the cloud does not know them.
func Adopted(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, node *corev1.Node, reported []string) (*v1alpha1.Origin, []string) {
	settings, has := asBuilt(mn, resolved), resolved.StaticAddresses()
	if len(reported) > 0 {
		has = slices.DeleteFunc(has, func(address string) bool { return !slices.Contains(reported, address) })
		for i := range settings.Interfaces {
			keepReported(&settings.Interfaces[i], reported)
		}
	}
	origin := originOf(settings.Normalize())
	origin.Adoption = &v1alpha1.Adoption{Asked: resolved.Size}
	if node != nil && mn.Spec.ControlPlane && nodes.AllowsDeployment(node) != mn.Spec.AllowDeployment {
		origin.Adoption.AllowsDeployment = new(!mn.Spec.AllowDeployment)
	}
	return origin, has
}

// keepReported puts a placeholder for each address that the machine does not have.
func keepReported(iface *spec.Interface, reported []string) {
	asked := iface.Addresses
	iface.Addresses, iface.Placeholders = nil, slices.Repeat([]string{spec.OtherAddress}, len(iface.Placeholders))
	for _, prefix := range asked {
		if slices.Contains(reported, prefix.Addr().String()) {
			iface.Addresses = append(iface.Addresses, prefix)
		} else {
			iface.Placeholders = append(iface.Placeholders, fmt.Sprint(spec.OtherAddress, "/", prefix.Bits()))
		}
	}
}

// asBuilt is what kubernetes-vmware-autoscaler made of a manifest: it ignored a network that the
// group lacks, and left one that the manifest names without routes.
func asBuilt(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) spec.Settings {
	built := resolved.Settings()
	built.Disks = nil // Only the operator creates data disks, so no adopted machine has mounted one.
	if mn.Spec.ProviderID != "" {
		return built
	}
	built.Interfaces = built.Interfaces[:len(resolved.Group.Spec.Networks)]
	for i, iface := range built.Interfaces {
		if slices.ContainsFunc(mn.Spec.Networks, func(named v1alpha1.Network) bool { return named.Network == iface.Network }) {
			built.Interfaces[i].Routes = nil
		}
	}
	return built
}

package drift

import (
	"fmt"
	"slices"
	"strings"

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
func NewOrigin(resolved *spec.Resolved) *v1alpha1.Origin {
	return &v1alpha1.Origin{Version: currentFormat, Settings: resolved.Fields.List(), SSHKeys: resolved.KeyIDs(), Credentials: resolved.Group.Credentials}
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
	origin := NewOrigin(resolved)
	origin.Settings, origin.Adoption = settings.Normalize().List(), &v1alpha1.Adoption{Asked: resolved.Size}
	origin.Held = pendingInPlace(origin, resolved)
	if node != nil && mn.Spec.ControlPlane && nodes.AllowsDeployment(node) != mn.Spec.AllowDeployment {
		origin.Adoption.AllowsDeployment = new(!mn.Spec.AllowDeployment)
	}
	return origin, has
}

// pendingInPlace returns the value of Origin.Held. Only the Node could say whether the version is pending, so that is always listed.
func pendingInPlace(origin *v1alpha1.Origin, resolved *spec.Resolved) (values []string) {
	for _, field := range differingFields(spec.ParseFields(origin.Settings), resolved.Fields) {
		if spec.AreaOf(field) != "" {
			values = append(values, field+"="+resolved.Fields[field])
		}
	}
	if resolved.KubernetesVersion != "" {
		values = append(values, spec.FieldVersion+"="+resolved.KubernetesVersion)
	}
	return values
}

// Apply records in origin that the guest has the task's values for the fields.
func Apply(origin *v1alpha1.Origin, fields []string, task *v1alpha1.Task) {
	built, values := spec.ParseFields(origin.Settings), spec.ParseFields(task.Settings)
	for _, field := range fields {
		if field == spec.FieldCredentials {
			origin.Credentials = values[field]
			continue
		}
		if built.Put(field, values[field]); field == spec.FieldSSHKeys {
			origin.SSHKeys = task.SSHKeys
		}
	}
	applied := func(item string) bool {
		field, _, _ := strings.Cut(item, "=")
		return slices.Contains(fields, field)
	}
	origin.Settings, origin.Unconfirmed, origin.Held = built.List(), slices.DeleteFunc(origin.Unconfirmed, applied), slices.DeleteFunc(origin.Held, applied)
}

// MarkUnconfirmed records in origin that the guest may have either value for the fields. The Node itself says which version it has.
func MarkUnconfirmed(origin *v1alpha1.Origin, fields []string) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(origin.Unconfirmed, fields))))
	origin.Unconfirmed = slices.DeleteFunc(all, func(field string) bool { return field == spec.FieldVersion })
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

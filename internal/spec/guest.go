package spec

import (
	"net/netip"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// Guest returns what cloud-init is told of a machine, but for what only its cloud knows. mn must have a machine record.
func Guest(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, spec *Resolved) cloudinit.Machine {
	g := group.Spec
	return cloudinit.Machine{
		Name: NodeName(mn), Domain: string(g.Domain), InstanceID: mn.Status.Machine.InstanceUID, ControlPlane: mn.Spec.ControlPlane,
		Interfaces: WithOnLinkGateways(spec.Interfaces, g.Networks), DNS: g.DNS, SSHAuthorizedKeys: g.SSHAuthorizedKeys, CloudConfig: g.CloudInit,
		Labels: Node(mn, group, "").Labels, Taints: RegistrationTaints(mn, group),
		Kubelet: spec.Kubelet, ExternalCloudProvider: g.ExternalCloudProvider, JoinTimeout: g.Timeouts.Join.Or(v1alpha1.DefaultJoinTimeout),
	}
}

// WithOnLinkGateways hands down a group's gateway that no subnet could contain: a link-local one, or one for an address without a subnet.
// Spec leaves these out, because format 1 of a machine's origin did. The group's interfaces come first in both lists.
func WithOnLinkGateways(interfaces []cloudinit.Interface, group []v1alpha1.Network) []cloudinit.Interface {
	out := slices.Clone(interfaces)
	for i, network := range group[:min(len(group), len(out))] {
		gateway, err := netip.ParseAddr(string(network.Gateway))
		reaches := func(p netip.Prefix) bool {
			return p.Addr().Is4() == gateway.Is4() && (gateway.IsLinkLocalUnicast() || p.IsSingleIP())
		}
		ownDefault := func(r cloudinit.Route) bool { return r.To == cloudinit.DefaultRoute(gateway) }
		if err == nil && !out[i].Gateway.IsValid() && slices.ContainsFunc(out[i].Addresses, reaches) && !slices.ContainsFunc(out[i].Routes, ownDefault) {
			out[i].Gateway = gateway
		}
	}
	return out
}

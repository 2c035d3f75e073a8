package spec

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// Guest returns what cloud-init is told about mn's machine, except what only the cloud knows and the GuestSettings. mn must have a machine record.
func (s *Resolved) Guest(mn *v1alpha1.ManagedNode) cloudinit.Machine {
	group, g := s.Group.NodeGroup, s.Group.Spec
	guest := cloudinit.Machine{
		Name: NodeName(mn), Domain: string(g.Domain), InstanceID: mn.Status.Machine.InstanceUID, ControlPlane: s.ControlPlane,
		Interfaces: withOnLinkGateways(s.Interfaces, g.Networks), DNS: g.DNS, SSHAuthorizedKeys: g.SSHAuthorizedKeys, CloudConfig: g.CloudInit,
		Labels: DesiredNode(mn, group, "").Labels, Taints: RegistrationTaints(mn, group),
		Kubelet: s.Kubelet, ExternalCloudProvider: g.ExternalCloudProvider, JoinTimeout: s.Group.JoinTimeout(),
		CloudNetwork: s.Group.CloudNetwork, ReportCommand: s.Group.ReportCommand, KubernetesVersion: s.KubernetesVersion, InstallCommand: g.Upgrade.Command,
	}
	guest.Disks = s.GuestDisks(&mn.Status)
	if prefix := s.Group.ProviderIDPrefix; prefix != "" {
		guest.ProviderID = prefix + cloudinit.InstanceIDPlaceholder
	}
	return guest
}

// GuestDisks returns the data disks that the guest is to set up. A cloud that does not keep disks sets them up itself.
func (s *Resolved) GuestDisks(status *v1alpha1.ManagedNodeStatus) (disks []cloudinit.Disk) {
	if !s.Group.KeepsDisks() {
		return nil
	}
	for _, d := range s.Disks {
		record := cmp.Or(status.Disk(d.Name), &v1alpha1.DiskStatus{Blank: true})
		// A disk has no serial yet in a dry run or a plan.
		disks = append(disks, cloudinit.Disk{Name: d.Name, Serial: cmp.Or(record.Serial, "serial-assigned-later"), Filesystem: d.Filesystem, MountPath: d.MountPath, Blank: record.Blank})
	}
	return disks
}

// withOnLinkGateways applies a group's gateway that no subnet could contain: a link-local one, or one for an address without a subnet.
// Resolved.Interfaces leave these out, because format 1 of a machine's origin did. The group's interfaces come first in both lists.
func withOnLinkGateways(interfaces []cloudinit.Interface, group []v1alpha1.Network) []cloudinit.Interface {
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

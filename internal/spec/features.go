package spec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// unsupported refuses a field that needs a feature which the group's cloud does not have.
func (g *Group) unsupported(feature providers.Feature, field string) error {
	if why, unsupported := g.Unsupported[feature]; unsupported {
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "%s: this cloud does not support it: %s", field, why)
	}
	return nil
}

// refusal finds each such field.
type refusal struct {
	group *Group
	err   error
}

func (r *refusal) check(used bool, feature providers.Feature, field string) {
	if used {
		r.err = providers.Combine(r.err, r.group.unsupported(feature, field))
	}
}

func checkGroupFeatures(group *Group) error {
	r, spec := refusal{group: group}, group.Spec
	r.check(spec.ControlPlane != nil, providers.ControlPlane, "spec.controlPlane")
	r.check(spec.AllowAdoption, providers.Adoption, "spec.allowAdoption")
	r.check(len(spec.DNS.Nameservers)+len(spec.DNS.Search) > 0, providers.Netplan, "spec.dns")
	r.check(spec.CloudInit != "", providers.CloudInit, "spec.cloudInit")
	r.check(spec.CloudInitSecret != "", providers.CloudInit, "spec.cloudInitSecret")
	r.check(!equality.Semantic.DeepEqual(spec.Guest, v1alpha1.Guest{}), providers.CloudInit, "spec.guest")
	r.check(len(spec.SSHAuthorizedKeys) > 0, providers.CloudInit, "spec.sshAuthorizedKeys")
	r.check(spec.Domain != "", providers.CloudInit, "spec.domain")
	r.check(spec.ExternalCloudProvider, providers.KubeletFlags, "spec.externalCloudProvider")
	r.check(spec.ApproveServingCertificates, providers.KubeletFlags, "spec.approveServingCertificates")
	r.secretUserData(spec)
	r.networks(spec.Networks)
	r.settings(spec.NodeSettings)
	return r.err
}

func (r *refusal) secretUserData(spec v1alpha1.NodeGroupSpec) {
	r.check(spec.CloudInitSecret != "", providers.SecretUserData, "spec.cloudInitSecret")
	r.check(spec.Guest.Proxy != nil && spec.Guest.Proxy.CredentialsSecret != "", providers.SecretUserData, "spec.guest.proxy.credentialsSecret")
	for i, registry := range spec.Guest.Registries {
		r.check(registry.CredentialsSecret != "", providers.SecretUserData, fmt.Sprintf("spec.guest.registries[%d].credentialsSecret", i))
	}
	kubeadm := spec.Bootstrap != nil && spec.Bootstrap.Kubeadm != nil
	r.check(spec.ControlPlane != nil && spec.ControlPlane.Secret != "" && !kubeadm, providers.SecretUserData, "spec.controlPlane.secret")
}

// staticByFamily counts the addresses that an interface has, or is to get from a pool.
func (s *Resolved) staticByFamily(iface int) (v4, v6 int) {
	count := func(addr netip.Addr) {
		if addr.Is4() {
			v4++
		} else {
			v6++
		}
	}
	for _, address := range s.Interfaces[iface].Addresses {
		count(address.Addr())
	}
	for _, claim := range s.PoolClaims {
		if claim.Interface == iface && !claim.Address.IsValid() {
			count(claim.Ranges[0].From)
		}
	}
	return v4, v6
}

func checkNodeFeatures(mn *v1alpha1.ManagedNode, spec *Resolved) error {
	r := refusal{group: spec.Group}
	r.check(mn.Spec.ControlPlane, providers.ControlPlane, "spec.controlPlane")
	r.check(mn.Spec.ProviderID != "", providers.Adoption, "spec.providerID")
	r.check(mn.Spec.NodeName != "", providers.NodeName, "spec.nodeName")
	r.check(mn.Spec.DiskType != "", providers.RootDiskType, "spec.diskType")
	r.check(mn.Spec.Spread != nil, providers.Spread, "spec.spread")
	if mn.Spec.PowerState == v1alpha1.PowerStateStopped && !spec.Group.PowerControl {
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "spec.powerState: this cloud cannot stop a machine. Remove the field")
	}
	for _, d := range spec.Disks {
		r.check(d.MountPath == "", providers.RawDisks, d.Field+".mountPath")
		r.check(d.Filesystem == "xfs", providers.XFS, d.Field+".filesystem")
		r.check(d.DeletionPolicy == v1alpha1.DeletionPolicyRetain, providers.RetainedDisks, d.Field+".deletionPolicy")
	}
	r.networks(mn.Spec.Networks)
	r.settings(mn.Spec.NodeSettings)
	for i, iface := range spec.Interfaces {
		v4, v6 := spec.staticByFamily(i)
		r.check(iface.DHCP4 && v4 > 0 || !iface.DHCP4 && !iface.DHCP6 && v4+v6 == 0, providers.Netplan, spec.NICs[i].Field+".dhcp")
		r.check(v4 > 1 || v6 > 1, providers.Netplan, spec.NICs[i].Field+".addresses")
		r.check(v4+v6 > 0 && !iface.Primary, providers.SecondaryAddress, spec.NICs[i].Field+".address")
	}
	return r.err
}

func (r *refusal) networks(list []v1alpha1.Network) {
	for i, n := range list {
		field := fmt.Sprintf("spec.networks[%d].", i)
		r.check(strings.Contains(n.MACAddress, ":"), providers.VirtualCards, field+"mac-address")
		r.check(n.Adapter != "", providers.VirtualCards, field+"adapter")
		r.check(n.Adapter != "", providers.Adapter, field+"adapter")
		r.check(n.NIC != "", providers.Netplan, field+"nic")
		r.check(n.MTU != 0, providers.Netplan, field+"mtu")
		r.check(ptr.Deref(n.DHCP6, false), providers.DualStack, field+"dhcp6")
		r.check(len(n.Addresses) > 0, providers.DualStack, field+"addresses")
		r.check(strings.Contains(string(n.Address), ":"), providers.DualStack, field+"address")
		r.check(slices.ContainsFunc(n.Pools, func(p v1alpha1.AddressPool) bool { return strings.Contains(string(p.From), ":") }), providers.DualStack, field+"pools")
		r.check(!ptr.Deref(n.UseDHCPRoutes, true), providers.Netplan, field+"use-dhcp-routes")
	}
}

func (r *refusal) settings(s v1alpha1.NodeSettings) {
	const field = "spec.kubelet."
	k := s.Kubelet
	r.check(len(s.StartupTaints) > 0, providers.StartupTaints, "spec.startupTaints")
	r.check(k.MaxPods != nil, providers.KubeletCapacity, field+"maxPods")
	r.check(k.KubeReserved != v1alpha1.Reservation{}, providers.KubeletCapacity, field+"kubeReserved")
	r.check(k.SystemReserved != v1alpha1.Reservation{}, providers.KubeletCapacity, field+"systemReserved")
	r.check(len(k.EvictionHard) > 0, providers.KubeletFlags, field+"evictionHard")
	r.check(len(k.EvictionSoft) > 0, providers.KubeletFlags, field+"evictionSoft")
	r.check(len(k.EvictionSoftGracePeriod) > 0, providers.KubeletFlags, field+"evictionSoftGracePeriod")
	r.check(k.EvictionMaxPodGracePeriod != nil, providers.KubeletFlags, field+"evictionMaxPodGracePeriod")
	r.check(k.ImageGCHighThresholdPercent != nil, providers.KubeletFlags, field+"imageGCHighThresholdPercent")
	r.check(k.ImageGCLowThresholdPercent != nil, providers.KubeletFlags, field+"imageGCLowThresholdPercent")
	r.check(k.CPUCFSQuota != nil, providers.KubeletFlags, field+"cpuCFSQuota")
}

func (s *Resolved) checkBilling(mn *v1alpha1.ManagedNode) error {
	switch group := s.Group; {
	case s.NetworkPlan != "" && !slices.Contains(group.NetworkPlans, s.NetworkPlan):
		return invalid("spec.networkPlan", "NodeGroup %s has no network plan %q. Remove the field%s", group.Name, s.NetworkPlan, problem.OrChoose(group.NetworkPlans))
	case s.CapacityType != "" && !slices.Contains(group.CapacityTypes, s.CapacityType):
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "spec.capacityType: NodeGroup %s has no %s machines. Remove the field", group.Name, s.CapacityType)
	case s.CapacityType != v1alpha1.CapacitySpot:
	case s.ControlPlane:
		return invalid("spec.capacityType", "a control-plane node cannot be a spot machine, since several can be reclaimed at once; remove the field")
	case mn.Spec.PowerState == v1alpha1.PowerStateStopped:
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "spec.powerState: a spot machine cannot be stopped. Remove the field")
	}
	return nil
}

package spec

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/providers"
)

// Settings is all that a machine is configured with, as the manifests spell it.
type Settings struct {
	Provider          v1alpha1.Provider
	Bootstrap         v1alpha1.Bootstrap
	DNS               v1alpha1.DNS
	Domain            v1alpha1.DomainName
	SSHAuthorizedKeys []string
	CloudInit         string
	// CloudInitSecret says whether the group has one.
	CloudInitSecret       bool
	Guest                 v1alpha1.Guest
	ExternalCloudProvider bool
	// ControlPlaneConfig is the group's controlPlane.extraConfig, on a control-plane node.
	ControlPlaneConfig string
	// DiskType is the node's own.
	DiskType          string
	Disks             []Disk
	GPUs              v1alpha1.GPUs
	Kubelet           v1alpha1.Kubelet
	Interfaces        []Interface
	KubernetesVersion string
	CapacityType      v1alpha1.CapacityType
	// NetworkPlan is the node's own.
	NetworkPlan string

	describe providers.Describer
}

// Settings returns the settings of a new machine. The caller may change them.
func (s *Resolved) Settings() Settings {
	g := &s.Group.Spec
	out := Settings{
		Provider: *g.Provider.DeepCopy(), DNS: g.DNS, Domain: g.Domain, SSHAuthorizedKeys: g.SSHAuthorizedKeys, CloudInit: g.CloudInit,
		ExternalCloudProvider: g.ExternalCloudProvider, DiskType: s.DiskType, Kubelet: s.Kubelet, Interfaces: s.interfaces(), describe: s.Group.describe,
		CloudInitSecret: g.CloudInitSecret != "", Guest: g.Guest, Disks: s.Disks, GPUs: s.GPUs, KubernetesVersion: s.KubernetesVersion,
		CapacityType: s.CapacityType, NetworkPlan: s.NetworkPlan,
	}
	if g.Bootstrap != nil {
		out.Bootstrap = *g.Bootstrap.DeepCopy()
	}
	if s.ControlPlane && g.ControlPlane != nil {
		out.ControlPlaneConfig = g.ControlPlane.ExtraConfig
	}
	return out
}

const fieldDiskType = "diskType"

// Normalize fills in the defaults, and gives each value one spelling.
func (s Settings) Normalize() Fields {
	f := Fields{}
	cloud, _ := s.describe(s.Provider)
	for _, setting := range cloud.Settings {
		switch {
		case setting.Secret:
			f.setSecret(setting.Name, setting.Value)
		case setting.NetworkPlan:
			f.set(setting.Name, cmp.Or(s.NetworkPlan, setting.Value))
		case !setting.OnDemand || s.CapacityType == "":
			f.set(setting.Name, setting.Value)
		}
	}
	if f.set(fieldDiskType, cloud.DiskType); len(cloud.DiskTypes) > 0 {
		f.set(fieldDiskType, s.DiskType)
	}
	if _, local := cloud.Unsupported[providers.RootDiskType]; local {
		delete(f, fieldDiskType)
	}
	s.normalizeBootstrap(f)
	s.normalizeKubelet(f)
	s.normalizeDisks(f, cloud)
	s.normalizeGPUs(f, cloud)
	s.normalizeGuestFields(f)
	s.normalizeInterfaces(f, cloud.Capabilities)
	f.setList("dns.nameservers", WithoutRepeats(mapped(s.DNS.Nameservers, canonicalIP)))
	f.setList("dns.search", WithoutRepeats(mapped(s.DNS.Search, canonicalDomain)))
	f.set("domain", canonicalDomain(s.Domain))
	keys := slices.DeleteFunc(mapped(s.SSHAuthorizedKeys, cloudinit.CanonicalSSHKey), func(key string) bool { return key == "" })
	f.setSecret(FieldSSHKeys, asSet(keys)...)
	f.setSecret("cloudInit", cloudinit.CanonicalUserData(s.CloudInit))
	f.set(FieldVersion, s.KubernetesVersion)
	f.set("capacityType", string(s.CapacityType))
	f.setFlag("externalCloudProvider", s.ExternalCloudProvider)
	return f
}

func canonicalDomain(name v1alpha1.DomainName) string { return strings.ToLower(string(name)) }

func canonicalIP(ip v1alpha1.IP) string {
	if addr, err := netip.ParseAddr(string(ip)); err == nil {
		return addr.String()
	}
	return string(ip)
}

// defaultCRISocket is what kubeadm uses unless the image runs another runtime.
const defaultCRISocket = "unix:///run/containerd/containerd.sock"

func (s Settings) normalizeBootstrap(f Fields) {
	b := s.Bootstrap
	if k := b.Kubeadm; k != nil {
		if socket := strings.Replace(k.CRISocket, "unix:///var/run/", "unix:///run/", 1); socket != defaultCRISocket {
			f.set("bootstrap.kubeadm.criSocket", socket)
		}
		f.setSecret("bootstrap.kubeadm.kubeletExtraArgs", mapped(slices.Sorted(maps.Keys(k.KubeletExtraArgs)), func(name string) string {
			return name + "=" + string(k.KubeletExtraArgs[name])
		})...)
	}
	if b.K3s != nil && b.K3s.Install != nil {
		f.set("bootstrap.k3s.install.version", b.K3s.Install.Version)
	}
	if b.RKE2 != nil && b.RKE2.Install != nil {
		f.set("bootstrap.rke2.install.version", b.RKE2.Install.Version)
	}
	if b.External != nil {
		f.setSecret("bootstrap.external.command", b.External.Command...)
	}
	f.setSecret("extraConfig", cloudinit.CanonicalYAML(s.extraConfig()))
}

// extraConfig returns the one of the group's extraConfig fields that this machine reads.
func (s Settings) extraConfig() string {
	switch b := s.Bootstrap; {
	case b.External != nil:
		return cmp.Or(s.ControlPlaneConfig, b.External.ExtraConfig)
	case b.K3s != nil || b.RKE2 != nil:
		return cmp.Or(s.ControlPlaneConfig, cmp.Or(b.K3s, b.RKE2).ExtraConfig)
	}
	return ""
}

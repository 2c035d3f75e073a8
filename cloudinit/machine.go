// Package cloudinit renders what a machine reads at its first boot. It does no
// I/O. All YAML is marshaled, never templated, so users' text stays text.
package cloudinit

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

// Machine is one machine, with its group's settings merged in.
type Machine struct {
	// Name is the host name and the Node's name.
	Name   string
	Domain string
	// InstanceID must stay the same for life, or cloud-init runs the join again.
	InstanceID string
	// ProviderID ends in InstanceIDPlaceholder where the cloud assigns it after taking the user data.
	ProviderID   string
	ControlPlane bool

	// CloudNetwork says that the cloud configures the interfaces, so that no Metadata is read and the join sets the routes.
	CloudNetwork      bool
	Interfaces        []Interface
	DNS               v1alpha1.DNS
	SSHAuthorizedKeys []string
	// CloudConfig is the user's own user data: a cloud-config, a script, a Jinja template or a multi-part message.
	CloudConfig string

	Guest Guest
	Disks []Disk
	// Labels may have keys that a kubelet must not set; those are left out.
	Labels                map[string]string
	Taints                []corev1.Taint
	Kubelet               v1alpha1.Kubelet
	ExternalCloudProvider bool

	// KubernetesVersion has no leading v. It is empty for the image's. InstallCommand, if set, installs it.
	KubernetesVersion, InstallCommand string

	// JoinTimeout is how long the join keeps trying. Zero means the API's default.
	JoinTimeout time.Duration
	// ReportCommand is shell that sends the line in "$1" to the operator, or empty.
	ReportCommand string
}

// Interface is the configuration of one network interface.
type Interface struct {
	MAC string
	// Name is empty to keep the guest's own name.
	Name string
	// Primary marks the interface that supplies the node IP.
	Primary       bool
	DHCP4, DHCP6  bool
	UseDHCPRoutes bool
	Addresses     []netip.Prefix
	// Gateway is the zero value for none.
	Gateway netip.Addr
	Routes  []Route
	MTU     int32
}

// Route is a static route.
type Route struct {
	To     netip.Prefix
	Via    netip.Addr
	Metric int32
}

// OnSubnet reports whether addr lies in the subnet of one of the static addresses.
func (i Interface) OnSubnet(addr netip.Addr) bool {
	return slices.ContainsFunc(i.Addresses, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// DefaultRoute returns the destination that covers all of via's address family.
func DefaultRoute(via netip.Addr) netip.Prefix {
	return netip.PrefixFrom(via, 0).Masked()
}

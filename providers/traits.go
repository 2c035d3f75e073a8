package providers

import "time"

// Traits says how a cloud differs from others.
type Traits struct {
	// JoinsNodes is true where the cloud itself joins a machine to the cluster. Such a machine gets no boot data.
	JoinsNodes bool
	// PicksNames is true where the Node's name is the cloud's choice.
	PicksNames bool
	// AssignsAddresses is true where Machine.Addresses are the cloud's own record, and not what the guest reports.
	AssignsAddresses bool
	// Unsupported maps what the cloud cannot honour to a sentence that says why, or what to do instead.
	// A group or node that uses such a feature is refused, and never reaches Create.
	Unsupported map[Feature]string
	// Zones are those that a CreateRequest can name, unless the cloud is a Catalog. DiskTypes are likewise, the default first.
	Zones, DiskTypes []string
	// ReportCommand is shell by which a guest makes the one line in "$1" come
	// back as Machine.Report. It is empty where the cloud has no way back.
	ReportCommand string
	// ProviderIDPrefix and cloud-init's instance ID are the provider ID, where that is not known to CreateRequest.Boot.
	ProviderIDPrefix string
	// ResendAfter is how long to wait, after an order that got no answer and
	// has left no trace, before it is safe to send it again.
	ResendAfter time.Duration
	// AppearsWithin is how long such an order may still yield a machine. A deletion waits it out.
	AppearsWithin time.Duration
}

// Feature is something in a manifest that not every cloud can honour.
type Feature string

// The features.
const (
	// ControlPlane is controlPlane, on a node or a group.
	ControlPlane Feature = "ControlPlane"
	// Adoption is spec.providerID, and the group's allowAdoption.
	Adoption Feature = "Adoption"
	// NodeName is spec.nodeName.
	NodeName Feature = "NodeName"
	// StartupTaints are taints that exist only if the Node registers with them.
	StartupTaints Feature = "StartupTaints"

	// VirtualCards is a network's literal mac-address, and its adapter.
	VirtualCards Feature = "VirtualCards"
	// Netplan is what only our own configuration of the guest's network can do: a network's nic, mtu,
	// dhcp6, addresses, IPv6 address, use-dhcp-routes: false, a lease beside a static address or
	// neither of them, and the group's dns.
	Netplan Feature = "Netplan"
	// SecondaryAddress is a static address on an interface that is not the primary one.
	SecondaryAddress Feature = "SecondaryAddress"

	// CloudInit is the group's cloudInit, sshAuthorizedKeys and domain.
	CloudInit Feature = "CloudInit"
	// KubeletFlags is the kubelet's eviction, image GC and CFS settings, and the
	// group's externalCloudProvider and approveServingCertificates.
	KubeletFlags Feature = "KubeletFlags"
	// KubeletCapacity is the kubelet's maxPods, kubeReserved and systemReserved.
	KubeletCapacity Feature = "KubeletCapacity"
)

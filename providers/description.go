package providers

import (
	"regexp"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// Describer returns the description of a group's provider settings, or false if they are for another provider.
// It needs no credentials and does no I/O, so that plan can call it.
type Describer func(spec v1alpha1.Provider) (Description, bool)

// Description is all that can be known from a group's provider settings alone.
type Description struct {
	Capabilities
	// Secrets names the Secrets that Open needs.
	Secrets []string
	// Zones are those that a node can name, on a cloud without flavors.
	Zones []string
	// DiskTypes are those that a node can name. DiskType is that of a node that names none.
	DiskTypes []string
	DiskType  string
	// SameDiskType, if set, reports whether two names mean one disk type for a flavor of the category. An empty category is unknown.
	SameDiskType func(a, b, category string) bool
	// GPUTypes maps those that a node can name to what they stand for, on a cloud without flavors. Machines store the latter for life.
	GPUTypes map[string]string
	// NetworkPlans are those that a node can name, the default first.
	NetworkPlans []string
	// These are published as they are in the group's status.autoscaling. The Karpenter plugin must know each key.
	ZoneLabels, RegionLabels, GPUTypeLabels []string
	LabelPrefix                             string
	// AutoscaledDiskInMb is the boot disk of an autoscaled node if the group gives no size, or zero for the usual one.
	AutoscaledDiskInMb int32
	// Invalid is what is wrong with the settings, as far as can be told without the cloud, or nil.
	Invalid error
	// CheckMachine, if set, refuses a machine that the settings rule out.
	CheckMachine func(v1alpha1.Size, v1alpha1.GPUs) error
	// Settings are those that only a new machine takes, with defaults filled in and one spelling for each value.
	// Machines store them for life, so a name or a spelling must never change.
	Settings []Setting
}

// Setting is one of a provider's own settings. An empty value means the same as none.
type Setting struct {
	// Name is the field's path in a NodeGroup's spec, such as provider.vsphere.template.
	Name, Value string
	// Secret says that the value may hold a secret, so only its digest is stored.
	Secret bool
	// Image says that the value is a name that Cloud.Identify takes for an image. The first such setting
	// chooses the image. A further one is never looked up, and may only be respelled with that image's other names.
	Image bool
	// NetworkPlan says that a node's own networkPlan takes the value's place. OnDemand says that no other capacity type has the setting.
	NetworkPlan, OnDemand bool
}

// BootMode is how a cloud gets a machine to join the cluster.
type BootMode int

// The boot modes.
const (
	// BootWithCreate takes the boot data with the create call, from CreateRequest.Boot.
	BootWithCreate BootMode = iota
	// BootAfterCreate creates a machine powered off. The Cloud is a Bootstrapper.
	BootAfterCreate
	// JoinedByCloud takes no boot data. The cloud joins the node itself, as CreateRequest.Join says.
	JoinedByCloud
)

// Capabilities say how a cloud differs from others.
type Capabilities struct {
	Boot BootMode
	// CloudNetwork says that the cloud assigns addresses and configures the guest's interfaces.
	CloudNetwork bool
	// DefaultNetwork says that a node which lists no network gets one interface, on the network that Cloud.Identify finds for an empty name.
	DefaultNetwork bool
	// Flavors says that machines come in the fixed sizes that Check lists.
	Flavors bool
	// PowerControl says that the Cloud is a PowerManager.
	PowerControl bool
	// SpreadRules says that the Cloud is a RuleKeeper.
	SpreadRules bool
	// SpreadsItself says that the cloud chooses the host by CreateRequest.Spread, and is no Spreader.
	SpreadsItself bool
	// CapacityTypes are the ways to buy a machine besides on-demand.
	CapacityTypes []v1alpha1.CapacityType
	// Nodeadm says that a guest joins an EKS cluster with BootFacts.Nodeadm, and needs no token.
	Nodeadm bool
	// Unsupported maps what the cloud cannot do to a sentence that says why, or what to do instead.
	// A group or node that uses such a feature is refused, and never reaches Create.
	Unsupported map[Feature]string
	// ReportCommand is a shell command by which a guest makes the line in "$1" come back as Machine.Report. It may be empty.
	ReportCommand string
	// ProviderIDPrefix and cloud-init's instance ID form the provider ID, where boot data is rendered before the machine exists.
	ProviderIDPrefix string
	// ResendAfter is how long to wait before a create call that got no answer and left no trace is sent again.
	// AppearsWithin is how long such a call may still yield a machine. A deletion waits that long.
	ResendAfter, AppearsWithin time.Duration
}

// PicksNames reports whether the Node's name is the cloud's choice.
func (c Capabilities) PicksNames() bool {
	_, unsupported := c.Unsupported[NodeName]
	return unsupported
}

// NeedsBootstrap reports whether a group must say how its machines join, and they get a token.
func (c Capabilities) NeedsBootstrap() bool { return c.Boot != JoinedByCloud && !c.Nodeadm }

// KeepsDisks reports whether the Cloud is a DiskManager.
func (c Capabilities) KeepsDisks() bool {
	_, unsupported := c.Unsupported[RetainedDisks]
	return !unsupported
}

// Feature is something in a manifest that not every cloud supports.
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
	// Adapter is a network's adapter alone.
	Adapter Feature = "Adapter"
	// Netplan is what only our own configuration of the guest's network can do: a network's nic, mtu,
	// use-dhcp-routes: false, several addresses of one family or none at all, and the group's dns.
	Netplan Feature = "Netplan"
	// DualStack is a network's dhcp6, its addresses, and an IPv6 address or pool.
	DualStack Feature = "DualStack"
	// SecondaryAddress is a static address on an interface that is not the primary one.
	SecondaryAddress Feature = "SecondaryAddress"

	// CloudInit is the group's cloudInit, cloudInitSecret, guest, sshAuthorizedKeys and domain.
	CloudInit Feature = "CloudInit"
	// SecretUserData is what puts a secret that does not expire into the user data: cloudInitSecret,
	// the credentials in guest, and controlPlane.secret with any bootstrap method but kubeadm.
	SecretUserData Feature = "SecretUserData"
	// KubeletFlags is the kubelet's eviction, image GC and CFS settings, and the
	// group's externalCloudProvider and approveServingCertificates.
	KubeletFlags Feature = "KubeletFlags"
	// KubeletCapacity is the kubelet's maxPods, kubeReserved and systemReserved.
	KubeletCapacity Feature = "KubeletCapacity"
	// RetainedDisks is a data disk whose deletionPolicy is Retain. Without it, data disks are created and destroyed with their machine.
	RetainedDisks Feature = "RetainedDisks"
	// RootDiskType is a node's diskType.
	RootDiskType Feature = "RootDiskType"
	// RawDisks is a data disk without a mountPath.
	RawDisks Feature = "RawDisks"
	// XFS is a data disk with that file system.
	XFS Feature = "XFS"
	// Spread is spec.spread. With it, the Cloud is a Spreader or has SpreadsItself.
	Spread Feature = "Spread"
)

var notInGPUType = regexp.MustCompile(`[^a-z0-9.]+`)

// FlavorGPUs returns a flavor's GPUs, with the cloud's name for them as a label value. It returns none for a name or a count that makes no sense.
func FlavorGPUs(name string, count int64) v1alpha1.GPUs {
	name = strings.Trim(notInGPUType.ReplaceAllString(strings.ToLower(name), "-"), "-.")
	if name == "" || len(name) > 63 || count < 1 || count > 64 {
		return v1alpha1.GPUs{}
	}
	return v1alpha1.GPUs{Type: v1alpha1.Name(name), Count: int32(count)}
}

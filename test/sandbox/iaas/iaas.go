// Package iaas is what the fakes of the public clouds have in common, so that one test can drive each.
package iaas

import (
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

// Every fake has these networks, each with its gateway at .1, and hands out addresses from .100 up.
const (
	Network        = "VM Network" // 10.0.0.0/24
	PrivateNetwork = "VM Private" // 192.168.1.0/24
	FleetNetwork   = "VM Fleet"   // 10.8.0.0/16
)

// Cloud is a fake that speaks its cloud's wire protocol on loopback.
//
// It has two zones, and in both at least the flavors 2 vCPUs/4 GiB, 2/8, 4/8, 4/16, 8/32 and 16/64.
type Cloud interface {
	// Provider returns the settings of a group that uses both zones, and Secrets the data of all that it names.
	Provider() v1alpha1.Provider
	Secrets() map[string]map[string][]byte
	// Connect makes machines boot guests.
	Connect(guests Guests)
	Close()

	// Machines returns the machines that exist, listed or not, oldest first.
	Machines() []Machine
	// Leftovers names every server, disk and port made through the API that still exists.
	Leftovers() []string
	// DataDisks returns the disks made through the API that do not go with a machine.
	DataDisks() []DataDisk
	// Count returns how many requests of a kind have come, refused ones included.
	Count(kind Call) int

	// SetBuildTime sets how long the machines created from now on take to build. The default is none.
	SetBuildTime(d time.Duration)
	// LoseReply carries out the next create, and drops the connection.
	LoseReply()
	// Hide keeps all machines out of lists and reads, until show is called. They build and boot regardless.
	Hide() (show func())
	// SellOut makes create calls for a flavor in a zone fail, in the way of this cloud. It stays listed.
	SellOut(flavor, zone string)
	// Refuse answers every create with a refusal, until it is called with None.
	Refuse(r Refusal)
	// FailNext makes the next accepted create calls fail, one for each item.
	FailNext(failures ...Failure)
	// Break puts a machine into the cloud's error state, and halts its guest.
	Break(id string)
}

// Call is a kind of request.
type Call int

// The kinds of request.
const (
	Any Call = iota
	Create
	Delete
	// List is a list of machines.
	List
)

// Refusal is a reason for which a cloud takes no create call.
type Refusal int

// The refusals.
const (
	None Refusal = iota
	Quota
	Balance
	Throttle
)

// Failure is a way in which an accepted create call fails.
type Failure int

// The failures.
const (
	// Vanishes leaves no machine, and whatever else this cloud may leave, such as the root disk.
	Vanishes Failure = iota
	// Errors leaves a machine in the cloud's error state, whose guest never boots.
	Errors
)

// Machine is a machine as its guest knows it.
type Machine struct {
	// ID is the UUID in its firmware, and cloud-init's instance ID.
	ID, Name        string
	Flavor, Zone    string
	CPUs, MemoryMiB int32
	DiskGiB         int32
	// NICs are in the guest's order, which need not be the order asked for. A WAN interface comes first.
	NICs []NIC
	// DiskSerials returns udev's ID_SERIAL for each disk that is attached now. It may be nil.
	DiskSerials func() []string
	// Console writes to the log of the serial console. It may be nil.
	Console func(text string)
	// UserData is for cloud-init, exactly as it was sent.
	UserData []byte
	// Join is set if the cloud joins the machine, and was given all that it needs for that.
	Join *Join
	// EKS is set on AWS.
	EKS *EKS
	// Architecture is empty for amd64. GPUs are found by a device plugin, once the Node has a network.
	Architecture string
	GPUs         int32
	// Addons are what the cluster's cloud controller manager, CNI and CSI drivers do to the Node.
	Addons Addons
}

// Addons change a Node while it starts.
type Addons struct {
	// Taints are on the Node from its registration until it has a network. It then gets the Labels.
	Taints []string
	Labels map[string]string
}

// ControllerLabels returns what a cloud controller manager sets, and the zone under each of a CSI driver's keys.
func ControllerLabels(region, zone, instanceType string, csiKeys ...string) map[string]string {
	labels := map[string]string{
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region, corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone,
		corev1.LabelInstanceTypeStable: instanceType, corev1.LabelInstanceType: instanceType,
	}
	for _, key := range csiKeys {
		labels[key] = zone
	}
	return labels
}

// EKS is the cluster that an instance's nodeadm can join, and what nodeadm finds out about the instance.
type EKS struct {
	Cluster, Endpoint, CA, ServiceCIDR string
	NodeName, ProviderID               string
	MaxPods                            int32
	// KubeReserved is nodeadm's default for that flag.
	KubeReserved string
	// Admitted says that the instance's role has an access entry.
	Admitted bool
}

// DataDisk is a disk that can outlive a machine.
type DataDisk struct {
	// ID is the one that the provider reports.
	ID, Name string
	SizeInMb int64
	// AttachedTo has the firmware UUIDs of the machines that have the disk.
	AttachedTo []string
}

// NIC is an interface, and what the cloud's DHCP gives it.
type NIC struct {
	MAC               string
	Address, Address6 netip.Prefix
}

// Add sets the address of one family.
func (n *NIC) Add(address netip.Prefix) {
	if address.Addr().Is4() {
		n.Address = address
	} else {
		n.Address6 = address
	}
}

// Join is how a cloud registers a Node.
type Join struct {
	NodeName, ProviderID string
	NodeIP               netip.Addr
	Taints               []v1alpha1.Taint
	// MaxPods is zero for the default.
	MaxPods int32
	// Reserved is the kubelet's kube-reserved and system-reserved together, such as cpu=70m,memory=1100Mi.
	Reserved string
	// KubeletDiskGiB is zero if the kubelet uses the boot disk.
	KubeletDiskGiB int32
	// Script is the shell that the cloud runs in the guest for the operator and the user.
	Script string
	// Uninitialized has the Node carry the taint of that name until Guests.Initialize.
	Uninitialized bool
}

// Guests run on a cloud's machines. No method blocks or calls back.
type Guests interface {
	PowerOn(m Machine)
	// Initialize says that the cloud has finished with the machine's Node, which may not have registered yet.
	Initialize(id string)
	PowerOff(id string)
}

// ReservedMilliCPU is what EKS and CCE reserve of a machine.
func ReservedMilliCPU(vcpus int32) int32 {
	if vcpus <= 4 {
		return []int32{0, 60, 70, 75, 80}[vcpus]
	}
	return 80 + (vcpus-4)*25/10
}

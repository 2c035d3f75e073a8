package providers

import (
	"net/netip"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// Owner identifies the ManagedNode that a machine belongs to. Unlike an object's UID, it survives a restore from backup.
type Owner struct {
	// Cluster is the cluster ID.
	Cluster string
	// Name is the ManagedNode's name.
	Name string
}

func (o Owner) String() string { return o.Cluster + "/" + o.Name }

// CreateRequest describes a machine to create.
type CreateRequest struct {
	Owner Owner
	// InstanceUID is a UUID that tells this machine from the owner's earlier and later ones.
	InstanceUID string
	// Name is the name wanted for the machine and its Node.
	Name string
	// Size is the flavor's, on a cloud with flavors. The cloud may make the disk bigger.
	Size v1alpha1.Size
	// Flavor names one of GroupInfo.Offerings, and Zone one of that offering's
	// zones. On a cloud without flavors, an empty Zone leaves the choice to the provider.
	Flavor, Zone string
	// DiskType is one of Description.DiskTypes, or empty for the default.
	DiskType string
	NICs     []NIC
	// Disks are the node's data disks. A DiskManager only checks that the machine can have them.
	Disks []PlannedDisk
	// GPUs name one of Description.GPUTypes. On a cloud with flavors, Flavor has them already.
	GPUs v1alpha1.GPUs
	// Host is one that Spreader.Hosts has returned, or empty to leave the choice to the provider.
	Host string
	// Spread is the node's, or nil. It is for a cloud that has SpreadsItself.
	Spread *v1alpha1.Spread
	// CapacityType is one of Capabilities.CapacityTypes, or empty for on-demand.
	CapacityType v1alpha1.CapacityType
	// NetworkPlan is one of Description.NetworkPlans, or empty for the default.
	NetworkPlan string
	// Declared are all the static addresses. A cloud that does not know a guest's addresses keeps them with the ownership tag.
	Declared []string
	// DryRun asks only for the checks, with fresh data. Names and resources that the owner's current machine uses count as free.
	DryRun bool
	// ProviderState is that of the unanswered create call that this one repeats, or empty.
	ProviderState string

	// Boot makes the boot data, for BootWithCreate. Call it after commit, as often as needed.
	// In a DryRun it has no effect and holds no credential, so call it before commit to check the size.
	// Boot is nil in the other boot modes.
	Boot func(BootFacts) (BootData, error)
	// Join is set for JoinedByCloud.
	Join Join
}

// BootFacts are what the boot data needs, and only the provider knows.
type BootFacts struct {
	// Addresses has those of each of CreateRequest.NICs, IPv4 first, or is nil while they are not known.
	Addresses [][]netip.Prefix
	// ProviderIDPrefix, if set, takes the place of Capabilities.ProviderIDPrefix.
	ProviderIDPrefix string
	Nodeadm          Nodeadm
}

// Nodeadm is what a guest needs to join an EKS cluster. It has the fields of cloudinit.Nodeadm.
type Nodeadm struct {
	Cluster, Endpoint, CA, ServiceCIDR string
	MaxPods                            int32
}

// Join is what a cloud that joins a node itself must configure.
type Join struct {
	// Taints must be on the Node when it registers. Labels and annotations come later, from the operator.
	Taints  []v1alpha1.Taint
	Kubelet v1alpha1.Kubelet
	// Script is a whole sh script to run once as root in the guest, or empty. It sets up data disks and persistent routes.
	Script string
}

// NIC is a network interface to create.
type NIC struct {
	// Network is a name or an ID.
	Network string
	// Field is the item's path in the manifest, for error messages.
	Field string
	// Primary marks the one interface that supplies the node IP.
	Primary bool
	// MAC is empty to let the cloud assign one.
	MAC string
	// Adapter is empty for the cloud's default.
	Adapter string
	// The rest is for a cloud that configures the guest's network. It requests the addresses, and checks
	// all against its subnets. Address, Address6 and Gateway are zero to leave them to the cloud.
	Address, Address6 netip.Prefix
	Gateway           netip.Addr
	NextHops          []netip.Addr
	// IPv6 asks for an address of that family, and NoIPv4 for none of the other.
	IPv6, NoIPv4 bool
}

// BootData is what cloud-init reads.
type BootData struct {
	// ID names the credentials in UserData, and comes back as Machine.UserDataID. It is not secret.
	ID       string
	UserData []byte
	// Metadata includes the network configuration, which NetworkConfig has alone, for a datasource that takes it as a file of its own.
	Metadata, NetworkConfig []byte
}

// CreateRecord is a create call that was recorded, and may or may not have been sent.
type CreateRecord struct {
	// InstanceUID is the request's. It is empty for an object that was restored without its status.
	InstanceUID string
	// Handle is what Create returned, or empty if no answer was recorded.
	Handle string
	// ProviderState tells the provider where to look, since the group may have been edited.
	// It is the value given to Commit, or the one last seen on the Machine.
	ProviderState string
	// Age is how long ago it was recorded.
	Age time.Duration
	// Provisioned is true once no machine is expected any more: it has been seen, or the create call has failed.
	Provisioned bool
	// Joining is true while the guest may still report. A cloud in which Machine.Report costs a call reads it only then.
	Joining bool
	// Gone is true once an Observation has said why the machine is gone.
	Gone bool
}

// Observation is what a cloud holds for one owner.
type Observation struct {
	// Scope is the same as GroupInfo.Scope.
	Scope string
	// Machines are all that have the owner's ownership tag, except those still being built.
	// There are several only if a create call was sent twice, or someone copied the tag.
	Machines []*Machine
	// Busy is true while the cloud works on the create call or on another step, and until
	// the provider has seen the effect of its own last call. Options.Notify is called when it ends.
	Busy bool
	// Failure is why the create call, or the last step since, failed after it was
	// accepted. A failed create call will yield no further machine.
	Failure error
	// Gone says why a machine that has been seen no longer exists, if the cloud tells.
	Gone string
	// OrphanedResources names what a GarbageCollector made for the owner and the cloud still holds.
	// It is read only if there is a CreateRecord, no machine, and nothing is Busy.
	OrphanedResources []string
	// PromisedID is the ProviderID of the record's CreateResult. A cloud that picks Node names sets it while the record
	// has a Handle and no machine is seen, since the Node of a machine that failed while it was built must be removed.
	PromisedID string
	// Unproven describes what may have been made for the owner, but cannot be proven to be the owner's.
	// It is reported and never deleted. It is read when OrphanedResources is.
	Unproven []string
}

// Power is whether a machine runs.
type Power string

// The power states.
const (
	Running Power = "Running"
	Stopped Power = "Stopped"
	// Broken is a machine that the cloud reports as failed. Machine.Fault says why.
	Broken Power = "Broken"
)

// Machine is a machine that has our ownership tag.
type Machine struct {
	Owner Owner
	// InstanceUID is the request's. A cloud that stores only a prefix completes it from CreateRecord, if the prefix matches.
	InstanceUID string
	ProviderID  string
	// SystemUUID is what the guest reads from its firmware, in either byte order.
	SystemUUID string
	Power      Power
	Fault      error
	// NeverRan is true if the cloud knows that the machine has never started, and so has nobody's data.
	NeverRan bool
	// Size has zeros for what is not known.
	Size         v1alpha1.Size
	Flavor, Zone string
	Resizing     v1alpha1.Resizing
	// ImageID is as in CreateResult, where the cloud keeps it with the machine.
	ImageID string
	// Spot is true for a spot machine, which cannot be stopped. Interrupted says that the cloud is about to take it back.
	Spot, Interrupted bool
	// Unconfigured is true while Configurer.Configure has something to do.
	Unconfigured bool
	// Disks are those that Delete destroys with the machine, the boot disk first and named root.
	Disks []v1alpha1.ActualDisk
	// Host is the machine's host, as Spreader.Hosts names it.
	Host string
	// Location tells a person where the machine is.
	Location string
	// ProviderState comes back in CreateRecord.
	ProviderState string
	// Addresses are those that the cloud reports on the machine's own interfaces.
	Addresses []netip.Addr
	// Declared is the request's, where the cloud keeps it.
	Declared []string
	// Adopted is true for a machine that Adopt has tagged.
	Adopted bool
	// Report is what the guest last reported. Anyone in the guest can have written it.
	Report string
	// UserDataID is the ID of the user data that a Bootstrapper's machine holds, or empty.
	UserDataID string
	// Wiped is true once WipeUserData has run, which says that the machine has joined.
	Wiped bool
}

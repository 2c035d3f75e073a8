package vsphere

import (
	"github.com/google/uuid"

	"github.com/managednode/operator/providers"
)

// Keys in a VM's extraConfig. Every later release must go on reading them.
const (
	keyCluster     = "managednode.cluster"
	keyName        = "managednode.name"
	keyInstanceUID = "managednode.incarnation"
	keyZone        = "managednode.zone"
	// keyDisks lists the disks that came from the template, as device key or device key=UUID.
	keyDisks = "managednode.disks"
	// keyUserData is the ID of the user data, or wiped.
	keyUserData = "managednode.userdata"
	// keyHardware is a digest of the request to which the hardware was last adjusted.
	keyHardware = "managednode.hardware"
	// keyAddresses lists the static addresses, with commas between them.
	keyAddresses = "managednode.addresses"
	// keyAdopted is set on a VM that someone else made.
	keyAdopted = "managednode.adopted"
	// keyUUIDSet is set once the BIOS UUID was set after the clone.
	keyUUIDSet = "managednode.uuidset"
	// keySharedFolder is set once someone else's disk was found in the VM's folder.
	keySharedFolder = "managednode.sharedfolder"

	wiped = "wiped"

	guestMetadata = "guestinfo.metadata"
	guestUserData = "guestinfo.userdata"
	guestReport   = "guestinfo.managednode.report"
	encodingKey   = ".encoding"
)

var uuidNamespace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("nodemanager.aldunelabs.com"))

// instanceUUID lets vCenter's index find an owner's VM with no state of ours.
// It also tells the VM from a clone made by hand, which inherits extraConfig but not this.
func instanceUUID(owner providers.Owner) string {
	return uuid.NewSHA1(uuidNamespace, []byte(owner.String())).String()
}

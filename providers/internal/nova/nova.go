// Package nova has what holds for OpenStack, and for the clouds that put an API of their own in front of it.
package nova

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// The states of a server that callers tell apart.
const (
	Build   = "BUILD"
	Active  = "ACTIVE"
	Error   = "ERROR"
	Deleted = "DELETED"
)

// Power takes an unknown status for that of a running server.
func Power(status string) providers.Power {
	switch status {
	case Error, Build:
		return providers.Broken
	case "SHUTOFF", "SUSPENDED", "PAUSED", "SHELVED", "SHELVED_OFFLOADED":
		return providers.Stopped
	}
	return providers.Running
}

// MaxMetadata is the limit on a key or a value of a server's metadata, in bytes.
const MaxMetadata = 255

// Tag is the ownership tag in a server's metadata.
type Tag struct {
	Cluster     string `json:"managednode_cluster"`
	Name        string `json:"managednode_name"`
	InstanceUID string `json:"managednode_incarnation"`
}

// NewTag fails if the owner does not fit.
func NewTag(owner providers.Owner, instanceUID string) (Tag, error) {
	if len(owner.Cluster) > MaxMetadata {
		return Tag{}, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "the cluster id is longer than the %d bytes that a server's metadata allows; shorten --cluster-id", MaxMetadata)
	}
	return Tag{owner.Cluster, owner.Name, instanceUID}, nil
}

// Owner returns whose the server is.
func (t Tag) Owner() providers.Owner { return providers.Owner{Cluster: t.Cluster, Name: t.Name} }

// Present is false for someone else's server.
func (t Tag) Present() bool { return t.Cluster != "" && t.Name != "" }

// Digest stands for an owner where its name does not fit.
func Digest(owner providers.Owner) string {
	sum := sha256.Sum256([]byte(owner.Cluster + "\x00" + owner.Name))
	return hex.EncodeToString(sum[:12])
}

// CheckUserData applies Nova's limit, which counts after base64.
func CheckUserData(cloud string, data []byte) error {
	const most = 65535
	if base64.StdEncoding.EncodedLen(len(data)) > most {
		return providers.Invalidf(v1alpha1.ReasonInvalidBootstrap,
			"the user data has %d bytes, and %s's limit is %d; shorten the group's spec.cloudInit", len(data), cloud, base64.StdEncoding.DecodedLen(most))
	}
	return nil
}

// GiB rounds up to the unit of a volume's size.
func GiB(sizeInMb int64) int32 { return int32((sizeInMb + 1023) / 1024) }

// Disk describes a volume, except for where it is.
func Disk(tag providers.DiskTag, id, status string, gib int32) providers.Disk {
	// A virtio disk shows its guest only so much of the ID.
	const serialLength = 20
	d := providers.Disk{Tag: tag, ID: id, SizeInMb: int64(gib) << 10, Serial: id[:min(len(id), serialLength)]}
	if strings.HasPrefix(status, "error") {
		d.Fault = providers.Errorf(providers.Failed, "the volume is in the state %s", status)
	}
	if d.Busy = d.Fault == nil && status != "available" && status != "in-use"; d.Busy {
		d.State = status
	}
	return d
}

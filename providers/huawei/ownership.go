package huawei

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"

	"github.com/managednode/operator/providers"
)

// A name is <prefix>-<cluster><owner>-<instance UID>. That is at most 50 characters, which CCE keeps whole when it adds a suffix.
const (
	prefixLength      = 20
	clusterLength     = 8
	ownerLength       = 12
	instanceUIDLength = 8
)

var taggedName = regexp.MustCompile(`^(.{1,20})-([a-z2-7]{20})-([0-9a-f]{8})(-[a-z0-9]{5})?$`)

// ownershipTag is what a node's name says of its owner.
type ownershipTag struct {
	// prefix is for people, and decides nothing.
	prefix string
	// key is the digest of the cluster id, and then that of the owner.
	key string
	// instanceUID is the beginning of the request's.
	instanceUID string
}

func newTag(owner providers.Owner, instanceUID string) ownershipTag {
	prefix := owner.Name
	if prefix == "" || prefix[0] < 'a' {
		prefix = "n" + prefix // CCE wants a letter first.
	}
	return ownershipTag{
		prefix:      strings.TrimRight(prefix[:min(len(prefix), prefixLength)], "-."),
		key:         keyOf(owner),
		instanceUID: instanceUID[:min(len(instanceUID), instanceUIDLength)],
	}
}

func parseTag(name string) (ownershipTag, bool) {
	parts := taggedName.FindStringSubmatch(name)
	if parts == nil {
		return ownershipTag{}, false
	}
	return ownershipTag{prefix: parts[1], key: parts[2], instanceUID: parts[3]}, true
}

func (t ownershipTag) String() string { return t.prefix + "-" + t.key + "-" + t.instanceUID }

// matches reports whether the tag is that of the machine with the given instance UID.
func (t ownershipTag) matches(instanceUID string) bool {
	return strings.HasPrefix(instanceUID, t.instanceUID)
}

func keyOf(owner providers.Owner) string {
	return clusterDigest(owner.Cluster) + digest(owner.String(), ownerLength)
}

func clusterDigest(cluster string) string { return digest(cluster, clusterLength) }

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

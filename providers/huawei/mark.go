package huawei

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"

	"github.com/managednode/operator/providers"
)

// A name is <stem>-<cluster><owner>-<incarnation>. That is at most 50 characters, which CCE keeps whole when it adds a suffix.
const (
	stemLength        = 20
	clusterLength     = 8
	ownerLength       = 12
	incarnationLength = 8
)

var markedName = regexp.MustCompile(`^(.{1,20})-([a-z2-7]{20})-([0-9a-f]{8})(-[a-z0-9]{5})?$`)

// mark is what a node's name says of its owner.
type mark struct {
	// stem is for people, and decides nothing.
	stem string
	// key is the digest of the cluster id, and then that of the owner.
	key string
	// incarnation is the beginning of the request's.
	instanceUID string
}

func newMark(owner providers.Owner, instanceUID string) mark {
	stem := owner.Name
	if stem == "" || stem[0] < 'a' {
		stem = "n" + stem // CCE wants a letter first.
	}
	return mark{
		stem:        strings.TrimRight(stem[:min(len(stem), stemLength)], "-."),
		key:         keyOf(owner),
		instanceUID: instanceUID[:min(len(instanceUID), incarnationLength)],
	}
}

func parseMark(name string) (mark, bool) {
	parts := markedName.FindStringSubmatch(name)
	if parts == nil {
		return mark{}, false
	}
	return mark{stem: parts[1], key: parts[2], instanceUID: parts[3]}, true
}

func (m mark) String() string { return m.stem + "-" + m.key + "-" + m.instanceUID }

// begins reports whether this is the mark of the given incarnation.
func (m mark) begins(instanceUID string) bool { return strings.HasPrefix(instanceUID, m.instanceUID) }

func keyOf(owner providers.Owner) string {
	return clusterDigest(owner.Cluster) + digest(owner.String(), ownerLength)
}

func clusterDigest(cluster string) string { return digest(cluster, clusterLength) }

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

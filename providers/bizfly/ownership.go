package bizfly

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// maxMetadata is stock Nova's limit on a key or a value, in bytes.
const maxMetadata = 255

// ownershipTag is our part of a server's metadata. The rest is never decoded: it has BKE's cluster token.
type ownershipTag struct {
	Cluster     string `json:"managednode_cluster"`
	Name        string `json:"managednode_name"`
	InstanceUID string `json:"managednode_incarnation"`
	// Flavor is the name that was requested, which the cloud does not return. It is valid while the server has Size.
	Flavor string `json:"managednode_flavor"`
	Size   string `json:"managednode_size"`
}

func (m ownershipTag) owner() providers.Owner {
	return providers.Owner{Cluster: m.Cluster, Name: m.Name}
}

func (m ownershipTag) present() bool { return m.Cluster != "" && m.Name != "" }

func sizeText(vcpus, memoryMiB int32) string { return fmt.Sprintf("%dx%d", vcpus, memoryMiB) }

// ownerDigest stands for an owner where its name does not fit.
func ownerDigest(owner providers.Owner) string {
	sum := sha256.Sum256([]byte(owner.Cluster + "\x00" + owner.Name))
	return hex.EncodeToString(sum[:12])
}

// metadata returns the group's tags and the ownership tag.
func (c *cloud) metadata(req providers.CreateRequest, o v1alpha1.Offering) (map[string]string, error) {
	if len(req.Owner.Cluster) > maxMetadata {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "the cluster id is longer than the %d bytes that a server's metadata allows; shorten --cluster-id", maxMetadata)
	}
	metadata := map[string]string{
		"managednode_cluster": req.Owner.Cluster, "managednode_name": req.Owner.Name, "managednode_incarnation": req.InstanceUID,
		"managednode_flavor": o.Name, "managednode_size": sizeText(o.VCPUs, o.MemorySizeInMb),
	}
	for _, tag := range c.spec.Tags {
		metadata[tag.Key] = tag.Value
	}
	return metadata, c.checkMetadata()
}

// reserved ignores case, as encoding/json does when the ownership tag is read back.
func reserved(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, "managednode_") || strings.HasPrefix(key, "bke_") ||
		slices.Contains([]string{"bizfly_cloud_service", "kubernetes_version", "category", "os_type", "network_plan"}, key)
}

// checkMetadata is not part of Open, so that a bad tag or token never blocks a deletion.
func (c *cloud) checkMetadata() error {
	for i, tag := range c.spec.Tags {
		switch field := fmt.Sprintf("tags[%d]", i); {
		case reserved(tag.Key):
			return invalid(v1alpha1.ReasonInvalidSpec, field+".key", "%q is reserved for the operator or for Bizfly; choose another key", tag.Key)
		case len(tag.Key) > maxMetadata || len(tag.Value) > maxMetadata:
			return invalid(v1alpha1.ReasonInvalidSpec, field, "the key or the value is longer than %d bytes; shorten it", maxMetadata)
		}
	}
	if bke := c.spec.BKE; bke != nil && (c.clusterToken == "" || len(c.clusterToken) > maxMetadata) {
		return invalid(v1alpha1.ReasonInvalidCredentials, "bke.tokenSecret", "Secret %s needs the cluster's token, of at most %d bytes, under the key token", bke.TokenSecret, maxMetadata)
	}
	return nil
}

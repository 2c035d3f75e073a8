package huawei

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
)

// cluster is what we use of a CCE cluster.
type cluster struct {
	phase, flavor string
	vpc, subnet   string
	// turbo gives each pod an interface of the VPC, which not every flavor can.
	turbo bool
}

func (c *client) showCluster(ctx context.Context) (cluster, error) {
	reply, err := callCCE(ctx, c, (*cce.CceClient).ShowCluster, &model.ShowClusterRequest{ClusterId: c.cluster})
	if hasStatus(err, http.StatusNotFound) {
		return cluster{}, invalid(v1alpha1.ReasonInvalidPlacement, "clusterID",
			"project %s in %s has no cluster %s; check region, projectID, clusterID and endpoints.cce", c.projectID(), c.region, c.cluster)
	}
	if err == nil && value(reply.Spec).HostNetwork == nil {
		err = errEmptyReply
	}
	if err != nil {
		return cluster{}, classify("read the CCE cluster", err)
	}
	return cluster{
		phase: value(value(reply.Status).Phase), flavor: value(reply.Spec.Flavor), vpc: reply.Spec.HostNetwork.Vpc, subnet: reply.Spec.HostNetwork.Subnet,
		turbo: value(reply.Spec.ContainerNetwork).Mode.Value() == "eni",
	}, nil
}

// phase is CCE's word for a node's state. There are more than these.
type phase string

const deleting phase = "Deleting"

func (p phase) building() bool { return p == "" || p == "Build" || p == "Installing" }

func (p phase) failed() bool {
	return p == "Error" || p == "RepairFailed" || p == "Shelved" || p == "Unknow"
}

// node is what we use of a CCE node. It has no timestamps, so two are equal unless something has happened.
type node struct {
	uid, name string
	// tag is zero if the name is not one of ours.
	tag           ownershipTag
	phase         phase
	job, serverID string
	flavor, zone  string
	rootGiB       int32
	// dataGiB has the sizes of the data volumes that CCE made with the node, the Kubernetes volume first.
	dataGiB   []int32
	addresses []netip.Addr
}

func newNode(n model.Node) node {
	meta, spec, status := value(n.Metadata), value(n.Spec), value(n.Status)
	out := node{
		uid: value(meta.Uid), name: value(meta.Name),
		phase: phase(value(status.Phase).Value()), job: value(status.JobID), serverID: value(status.ServerId),
		flavor: spec.Flavor, zone: spec.Az, rootGiB: value(spec.RootVolume).Size,
	}
	out.tag, _ = parseTag(out.name)
	for _, v := range value(spec.DataVolumes) {
		out.dataGiB = append(out.dataGiB, v.Size)
	}
	for _, text := range []*string{status.PrivateIP, status.PrivateIPv6IP, status.PublicIP} {
		if addr, err := netip.ParseAddr(value(text)); err == nil {
			out.addresses = append(out.addresses, addr)
		}
	}
	return out
}

// taggedNodes returns the cluster's nodes that have an ownership tag, by its key.
func (c *client) taggedNodes(ctx context.Context) (map[string][]node, error) {
	all, err := c.allNodes(ctx)
	if hasStatus(err, http.StatusNotFound) || err == nil && len(all) == 0 {
		// Either may mean that the cluster is not there, which says nothing of its nodes.
		if _, err := c.showCluster(ctx); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, classify("list the cluster's nodes", err)
	}
	slices.SortFunc(all, func(a, b node) int { return strings.Compare(a.uid, b.uid) })
	tagged := map[string][]node{}
	// A node can be on two pages.
	for _, n := range slices.CompactFunc(all, func(a, b node) bool { return a.uid == b.uid }) {
		if n.tag.key != "" {
			tagged[n.tag.key] = append(tagged[n.tag.key], n)
		}
	}
	return tagged, nil
}

func (c *client) allNodes(ctx context.Context) (all []node, err error) {
	for marker, seen := "", map[string]bool{}; !seen[marker]; {
		seen[marker] = true
		page, err := callCCE(ctx, c, (*cce.CceClient).ListNodes, &model.ListNodesRequest{ClusterId: c.cluster, Marker: optional(marker)})
		if err != nil {
			return nil, err
		}
		// An empty cluster has no items, but its list is still a list.
		if !strings.HasSuffix(value(page.Kind), "List") && page.Items == nil && page.PageInfo == nil {
			return nil, errEmptyReply
		}
		for _, item := range value(page.Items) {
			n := newNode(item)
			if n.uid == "" && n.tag.key != "" {
				return nil, errEmptyReply
			}
			all = append(all, n)
		}
		if marker = value(value(page.PageInfo).NextMarker); marker == "" {
			return all, nil
		}
	}
	return nil, errRepeatedPages
}

// showNode reads a node live. It returns nil if the cluster is there and the node is not.
func (c *client) showNode(ctx context.Context, uid string) (*node, error) {
	reply, err := callCCE(ctx, c, (*cce.CceClient).ShowNode, &model.ShowNodeRequest{ClusterId: c.cluster, NodeId: uid})
	if hasStatus(err, http.StatusNotFound) {
		_, err := c.showCluster(ctx)
		return nil, err
	}
	if err == nil && value(value(reply.Metadata).Uid) != uid {
		err = errEmptyReply
	}
	if err != nil {
		return nil, classify("read the CCE node "+uid, err)
	}
	return new(newNode(model.Node{Metadata: reply.Metadata, Spec: reply.Spec, Status: reply.Status})), nil
}

// Delete implements providers.Cloud. CCE also deletes the server and the disks that it created with the node.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	// An empty ID would address the whole collection.
	if m.ProviderID == "" {
		return providers.Errorf(providers.NotFound, "the machine of %s has no CCE node ID", m.Owner.Name)
	}
	return c.deletes.Do(ctx, func() error {
		defer c.poller.Touch(m.Owner)
		n, err := c.showNode(ctx, m.ProviderID)
		if n == nil {
			return err
		}
		if n.tag.key != keyOf(m.Owner) {
			return providers.Errorf(providers.NotFound, "the CCE node %s does not have the ownership tag of %s, so it is left alone", n.name, m.Owner.Name)
		}
		// Delete even a node that is Deleting, since it may only have failed.
		_, err = callCCE(ctx, c.client, (*cce.CceClient).DeleteNode, &model.DeleteNodeRequest{ClusterId: c.cluster, NodeId: n.uid})
		switch {
		case err == nil, n.phase == deleting && refusedForState(err):
			c.deletions.Set(n.uid, nil, deleteTimeout)
		case !hasStatus(err, http.StatusNotFound):
			return classify("delete the CCE node "+n.name, err)
		}
		return nil
	})
}

// refusedForState reports whether CCE may have refused only because the deletion is in progress.
func refusedForState(err error) bool {
	r, ok := errors.AsType[*apiError](err)
	if !ok || !httpapi.Refused(r.status) {
		return false
	}
	kind := r.errorClass().kind
	return kind == providers.Unavailable || kind == providers.Invalid
}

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

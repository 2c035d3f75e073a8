package huawei

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"
)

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

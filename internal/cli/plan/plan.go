// Package plan predicts what the operator would do, by calling package lifecycle as the operator does.
// It needs no cloud, and writes nothing.
package plan

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/schema"
)

// Cluster is what the API server has. Our own kinds are untyped, since another schema may have let them in.
type Cluster struct {
	// Version is the API server's, or empty if it is not known.
	Version                  string
	ManagedNodes, NodeGroups []unstructured.Unstructured
	Nodes                    []corev1.Node
}

// Bootstrap completes a group's way of joining, as bootstrap.Resolver does.
type Bootstrap interface {
	Check(ctx context.Context, group *v1alpha1.NodeGroup) error
	Resolve(ctx context.Context, group *v1alpha1.NodeGroup, token string) (cloudinit.Distribution, error)
}

// Request is what to plan.
type Request struct {
	Manifests []manifests.Manifest
	Cluster   Cluster
	Bootstrap Bootstrap
	// All reports on the cluster's objects too. Else only the manifests are, and the nodes of a group that they change.
	All bool
	// Prune takes the manifests for the whole set, so that the ManagedNodes which they lack are deleted.
	Prune bool
	// CloudInit renders each node's boot data.
	CloudInit bool
	// UserText keeps in the boot data what the user wrote, which may have secrets.
	UserText bool
}

// Make returns the plan.
func Make(ctx context.Context, req Request) Result {
	c, result := newCluster(req.Cluster.Nodes), Result{Items: []Item{}}
	for _, o := range apply(ctx, schema.NodeGroup, req.Cluster.NodeGroups, req.Manifests) {
		g := &group{object: o}
		if o.decode(&g.NodeGroup, &g.DecodeError) {
			if req.All || o.inFiles() {
				g.check(ctx, req.Bootstrap)
			}
			c.addGroup(g)
		}
		if req.All || o.inFiles() {
			result.Items = append(result.Items, o.item)
		}
	}

	objects := apply(ctx, schema.ManagedNode, req.Cluster.ManagedNodes, req.Manifests)
	all := make([]*node, len(objects))
	c.managed = make([]v1alpha1.ManagedNode, len(objects))
	for i, o := range objects {
		o.decode(&c.managed[i], &c.managed[i].DecodeError)
		all[i] = &node{object: o, cluster: c, mn: &c.managed[i], group: c.groups[c.managed[i].Spec.NodeGroup]}
		all[i].pruned = req.Prune && !o.inFiles() && !generated(all[i].mn)
		all[i].findMachine()
	}
	c.index(all, req.Cluster.Version)
	for _, n := range slices.SortedStableFunc(slices.Values(all), func(a, b *node) int { return cmp.Compare(a.turn(), b.turn()) }) {
		n.plan()
		c.record(n)
	}
	for _, n := range all {
		if req.All || n.inFiles() || n.pruned || n.group != nil && n.group.edited {
			if req.CloudInit {
				n.render(ctx, req.Bootstrap, req.UserText)
			}
			result.Items = append(result.Items, n.item)
		}
	}
	return result
}

// Package plan predicts what the operator would do, by calling package lifecycle as the operator does.
// It needs no cloud, and writes nothing.
package plan

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/schema"
)

// Cluster is what the API server has. Our own kinds are untyped, since another schema may have let them in.
type Cluster struct {
	// Version is the API server's, or empty if it is not known.
	Version                                   string
	ManagedNodes, ManagedNodeSets, NodeGroups []unstructured.Unstructured
	Nodes                                     []corev1.Node
}

// Bootstrap completes a group's join method, as bootstrap.Resolver does.
type Bootstrap interface {
	Check(ctx context.Context, group *v1alpha1.NodeGroup) error
	Resolve(ctx context.Context, group *v1alpha1.NodeGroup, token string) (cloudinit.Distribution, error)
}

// Request is what to plan.
type Request struct {
	Manifests []manifests.Manifest
	// Secrets names those that the files define.
	Secrets   []string
	Cluster   Cluster
	Bootstrap Bootstrap
	// All reports on the cluster's objects too. Otherwise the plan has only the manifests, and the nodes of the groups that they change.
	All bool
	// Prune takes the manifests for the whole set, so that the ManagedNodes and sets which they lack are deleted.
	Prune bool
	// CloudInit renders each node's boot data.
	CloudInit bool
	// UserText keeps in the boot data what the user wrote, which may have secrets.
	UserText bool
}

// Make returns the plan.
func Make(ctx context.Context, req Request) Result {
	c := newCluster(req.Cluster.Nodes)
	groups := c.applyGroups(ctx, req)
	sets, setObjects := applySets(ctx, req)
	all := c.applyNodes(ctx, req, sets)
	c.index(all, req.Cluster.Version)
	for _, n := range slices.SortedStableFunc(slices.Values(all), func(a, b *node) int { return cmp.Compare(a.turn(), b.turn()) }) {
		n.plan()
		c.record(n)
	}
	findForgottenMoves(all, sets)

	result := Result{Items: []Item{}}
	for _, o := range slices.Concat(groups, setObjects) {
		if req.All || o.inFiles() || o.pruned {
			o.item.Changes = o.specChanges()
			result.Items = append(result.Items, o.finish())
		}
	}
	for _, n := range all {
		if req.All || n.affected() {
			if req.CloudInit {
				n.render(ctx, req.Bootstrap, req.UserText)
			}
			result.Items = append(result.Items, n.finish())
		}
	}
	return result
}

func (c *cluster) applyGroups(ctx context.Context, req Request) []*object {
	objects := apply(ctx, schema.NodeGroup, req.Cluster.NodeGroups, req.Manifests)
	for _, o := range objects {
		g := &group{object: o}
		if !o.decode(&g.NodeGroup, &g.DecodeError) {
			continue
		}
		if req.All || o.inFiles() {
			g.check(ctx, req.Bootstrap)
		}
		c.addGroup(g)
		g.secretsInFiles = slices.DeleteFunc(g.applied.CredentialsSecrets(), func(name string) bool { return !slices.Contains(req.Secrets, name) })
	}
	return objects
}

// applySets returns the sets that can be read, and all.
func applySets(ctx context.Context, req Request) (sets []*set, objects []*object) {
	objects = apply(ctx, schema.ManagedNodeSet, req.Cluster.ManagedNodeSets, req.Manifests)
	for _, o := range objects {
		if s := (&set{object: o}); o.decode(&s.ManagedNodeSet, &s.DecodeError) {
			o.pruned, sets = req.Prune && !o.inFiles(), append(sets, s)
		}
	}
	return sets, objects
}

func (c *cluster) applyNodes(ctx context.Context, req Request, sets []*set) []*node {
	objects := apply(ctx, schema.ManagedNode, req.Cluster.ManagedNodes, req.Manifests)
	for _, o := range objects {
		o.pruned = req.Prune && !o.inFiles() && !generated(o.content)
	}
	objects = expandSets(sets, objects, metav1.NewTime(c.now))
	all, byName := make([]*node, len(objects)), map[string]*node{}
	c.managed = make([]v1alpha1.ManagedNode, len(objects))
	for i, o := range objects {
		o.decode(&c.managed[i], &c.managed[i].DecodeError)
		all[i] = &node{object: o, cluster: c, mn: &c.managed[i], group: c.groups[c.managed[i].Spec.NodeGroup]}
		byName[o.item.Name] = all[i]
	}
	planMoves(slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return n.content == nil }), byName)
	for _, s := range sets {
		s.keepBlocked(byName)
	}
	for _, n := range all {
		n.findMachine()
	}
	return all
}

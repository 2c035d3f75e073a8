package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/lifecycle/skew"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers/all"
)

// cluster is the Cluster with the manifests applied. Each node that is planned leaves its claims in its status, for the next to see.
// Everything is indexed, so that planning one node does not read all the others.
type cluster struct {
	now        time.Time
	groups     map[string]*group
	nodeGroups []v1alpha1.NodeGroup
	managed    []v1alpha1.ManagedNode
	nodes      []corev1.Node
	versions   skew.Cluster

	nodesByName, nodesByIdentity, nodesByOwner, nodesByLegacyOwner index[corev1.Node]
	// byWantedName and byNodeName have the ManagedNodes that have a machine. byLegacyName has those that the predecessor left.
	byWantedName, byNodeName, byLegacyName index[v1alpha1.ManagedNode]
	addresses                              *addresses.Registry
}

// index finds objects by a key that is not empty.
type index[T any] map[string][]*T

func (x index[T]) add(key string, obj *T) {
	if key != "" && !slices.Contains(x[key], obj) {
		x[key] = append(x[key], obj)
	}
}

// first returns an object that has one of the keys, or nil.
func (x index[T]) first(keys ...string) *T {
	for _, key := range keys {
		if found := x[key]; len(found) > 0 {
			return found[0]
		}
	}
	return nil
}

// all returns copies of the objects that have one of the keys.
func (x index[T]) all(keys ...string) (found []T) {
	for _, key := range keys {
		for _, obj := range x[key] {
			found = append(found, *obj)
		}
	}
	return found
}

func newCluster(all []corev1.Node) *cluster {
	type (
		byNode    = index[corev1.Node]
		byManaged = index[v1alpha1.ManagedNode]
	)
	c := &cluster{
		now: time.Now(), groups: map[string]*group{}, nodes: all,
		nodesByName: byNode{}, nodesByIdentity: byNode{}, nodesByOwner: byNode{}, nodesByLegacyOwner: byNode{},
		byWantedName: byManaged{}, byNodeName: byManaged{}, byLegacyName: byManaged{},
	}
	for i := range all {
		node := &all[i]
		c.nodesByName.add(node.Name, node)
		c.nodesByIdentity.add(nodes.Identity(node), node)
		c.nodesByLegacyOwner.add(nodes.LegacyOwner(node), node)
		if owner := node.Annotations[v1alpha1.OwnerAnnotation]; strings.Contains(owner, "/") {
			c.nodesByOwner.add(owner[strings.LastIndex(owner, "/")+1:], node)
		}
	}
	return c
}

func (c *cluster) addGroup(g *group) {
	g.applied, g.before = spec.NewGroup(g.checked(), all.Describe), spec.NewGroup(beforeApply(g.object, &g.NodeGroup), all.Describe)
	g.orphans = sets.New(g.Status.Orphans...)
	c.groups[g.Name], c.nodeGroups = g, append(c.nodeGroups, g.NodeGroup)
}

// index reads what the nodes have before any is planned.
func (c *cluster) index(all []*node, serverVersion string) {
	c.addresses = addresses.NewRegistry(c.managed, c.nodes, c.nodeGroups)
	wanted := map[string]string{}
	for _, n := range all {
		if n.group != nil && n.mn.Spec.ControlPlane {
			wanted[n.mn.Status.NodeName] = spec.KubernetesVersion(n.mn, &n.group.NodeGroup)
		}
		if was := n.mn.Status.Predecessor; was != nil {
			c.byLegacyName.add(was.NodeName, n.mn)
		}
		if g := n.group; g != nil {
			if g.health.Count(n.mn); rollout.MemberOf(n.mn).Failed {
				g.failed = append(g.failed, rollout.MemberOf(n.mn))
			}
		}
		c.record(n)
	}
	c.versions = skew.NewCluster(serverVersion, c.nodes, wanted)
}

// record indexes the name, the addresses and the size that a node has now.
func (c *cluster) record(n *node) {
	c.addresses.Update(n.mn)
	if n.mn.HasMachine() {
		c.byWantedName.add(spec.NodeName(n.mn), n.mn)
	}
	if n.mn.Status.Machine != nil {
		c.byNodeName.add(n.mn.Status.NodeName, n.mn)
	}
	if g := n.group; g != nil {
		usage := spec.UsageOf(&n.mn.Status)
		g.usage, n.counted = g.usage.Add(-1, n.counted).Add(1, usage), usage
		g.takeRetainedDisks(n.mn)
	}
}

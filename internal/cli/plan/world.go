package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
)

// world is the cluster with the manifests applied. Each node that is planned leaves its claims in its status, for the next to see.
// Everything is indexed, so that planning one node does not read all the others.
type world struct {
	groups     map[string]*group
	nodeGroups []v1alpha1.NodeGroup
	managed    []v1alpha1.ManagedNode
	nodes      []corev1.Node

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

func newWorld(all []corev1.Node) *world {
	type (
		byNode    = index[corev1.Node]
		byManaged = index[v1alpha1.ManagedNode]
	)
	w := &world{
		groups: map[string]*group{}, nodes: all,
		nodesByName: byNode{}, nodesByIdentity: byNode{}, nodesByOwner: byNode{}, nodesByLegacyOwner: byNode{},
		byWantedName: byManaged{}, byNodeName: byManaged{}, byLegacyName: byManaged{},
	}
	for i := range all {
		node := &all[i]
		w.nodesByName.add(node.Name, node)
		w.nodesByIdentity.add(nodes.Identity(node), node)
		w.nodesByLegacyOwner.add(nodes.LegacyOwner(node), node)
		if owner := node.Annotations[v1alpha1.OwnerAnnotation]; strings.Contains(owner, "/") {
			w.nodesByOwner.add(owner[strings.LastIndex(owner, "/")+1:], node)
		}
	}
	return w
}

func (w *world) addGroup(g *group) {
	g.before, g.orphans, g.repairBudgets = beforeApply(g.object, &g.NodeGroup), sets.New(g.Status.Orphans...), map[budgetKey]bool{}
	w.groups[g.Name], w.nodeGroups = g, append(w.nodeGroups, g.NodeGroup)
}

// index reads what the nodes have before any is planned.
func (w *world) index(all []*node) {
	w.addresses = addresses.NewRegistry(w.managed, w.nodes, w.nodeGroups)
	for _, n := range all {
		if was := n.mn.Status.Predecessor; was != nil {
			w.byLegacyName.add(was.NodeName, n.mn)
		}
		if n.group != nil && updateFailed(n.mn) {
			n.group.failedUpdates = append(n.group.failedUpdates, n.mn.Name)
		}
		w.record(n)
	}
}

// record takes note of the name, the addresses and the size that a node has now.
func (w *world) record(n *node) {
	w.addresses.Update(n.mn)
	if n.hasMachine() {
		w.byWantedName.add(spec.NodeName(n.mn), n.mn)
	}
	if n.mn.Status.Machine != nil {
		w.byNodeName.add(n.mn.Status.NodeName, n.mn)
	}
	if size := n.mn.Status.Size; size != nil && n.group != nil {
		n.group.sizes.set(n.mn.Name, *size)
	}
}

// sizeList has the sizes of a group's machines.
type sizeList struct {
	names    []string
	sizes    []v1alpha1.ActualSize
	position map[string]int
}

func (l *sizeList) set(name string, size v1alpha1.ActualSize) {
	if i, known := l.position[name]; known {
		l.sizes[i] = size
		return
	}
	if l.position == nil {
		l.position = map[string]int{}
	}
	l.position[name], l.names, l.sizes = len(l.sizes), append(l.names, name), append(l.sizes, size)
}

// except returns all sizes but that of the named node. It moves that one to the end, so as to copy nothing.
func (l *sizeList) except(name string) []v1alpha1.ActualSize {
	i, known := l.position[name]
	if !known {
		return l.sizes
	}
	last := len(l.sizes) - 1
	l.sizes[i], l.sizes[last] = l.sizes[last], l.sizes[i]
	l.names[i], l.names[last] = l.names[last], l.names[i]
	l.position[l.names[i]], l.position[name] = i, last
	return l.sizes[:last]
}

package managednode

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
)

// nodeIndex is status.nodeIndex within a group. The zero index is none.
type nodeIndex struct {
	group string
	index int32
}

func nodeIndexOf(mn *v1alpha1.ManagedNode) nodeIndex {
	return nodeIndex{mn.Spec.NodeGroup, mn.Status.NodeIndex}
}

func (i nodeIndex) String() string { return fmt.Sprint(i.group, "/", i.index) }

// nodeIndexes are those that ManagedNodes had after their last pass, or are claiming in this one. The cache has the rest.
type nodeIndexes struct {
	mu      sync.Mutex
	byName  map[string]nodeIndex
	holders map[nodeIndex]int
}

func (x *nodeIndexes) note(name string, at nodeIndex) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.set(name, at)
}

// set needs x.mu.
func (x *nodeIndexes) set(name string, at nodeIndex) {
	if x.byName == nil {
		x.byName, x.holders = map[string]nodeIndex{}, map[nodeIndex]int{}
	}
	if was, had := x.byName[name]; had {
		delete(x.byName, name)
		if x.holders[was]--; x.holders[was] == 0 {
			delete(x.holders, was)
		}
	}
	if at.index != 0 {
		x.byName[name] = at
		x.holders[at]++
	}
}

// noteIndex ends a pass that began with the index cached. A node that is being deleted leaves that to the cache, which
// drops it with the object: the pass that learns of the object's end may come after another node's claim.
func (p *pass) noteIndex(cached nodeIndex) {
	at := nodeIndexOf(p.o.Stored)
	if p.o.Deleting() && at == cached {
		at = nodeIndex{}
	}
	p.indexes.note(p.o.Stored.Name, at)
}

// claimIndex records the index that the Node already shows, or else the group's lowest free one. It must run within a claim.
func (p *pass) claimIndex(ctx context.Context) error {
	p.indexes.mu.Lock()
	defer p.indexes.mu.Unlock()
	mine := nodeIndexOf(p.o.ManagedNode)
	if mine.index == 0 && p.o.Node != nil {
		mine.index = indexOf(p.o.Node)
	}
	for at := (nodeIndex{mine.group, 1}); mine.index == 0; at.index++ {
		if p.indexes.holders[at] > 0 {
			continue
		}
		if taken, err := p.cacheHas(ctx, at); err != nil {
			return err
		} else if !taken {
			mine = at
		}
	}
	p.indexes.set(p.o.ManagedNode.Name, mine)
	p.record(func(o *lifecycle.Observation) { o.Status().NodeIndex = mine.index })
	return nil
}

// cacheHas counts Nodes too: they may be retained, or wait for their restored ManagedNode.
func (r *Reconciler) cacheHas(ctx context.Context, at nodeIndex) (bool, error) {
	peers, err := r.matching(ctx, byNodeIndex, at.String(), client.DisableReadYourWritesConsistency)
	if err != nil || len(peers) > 0 {
		return true, err
	}
	var others corev1.NodeList
	if err := r.Client.List(ctx, &others, client.MatchingFields{byNodeIndex: at.String()}, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
		return true, err
	}
	for _, other := range others.Items {
		// Unlike the list, this waits for a deletion of ours.
		if err := r.Client.Get(ctx, client.ObjectKey{Name: other.Name}, &corev1.Node{}, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
			return true, err
		}
	}
	return false, nil
}

func indexOf(node *corev1.Node) int32 {
	index, _ := strconv.ParseUint(node.Annotations[spec.NodeIndexAnnotation], 10, 31) // 0 if there is none.
	return int32(index)
}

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
	"github.com/managednode/operator/internal/spec"
)

// ordinal is a node index in a group. The zero index is none.
type ordinal struct {
	group string
	index int32
}

func ordinalOf(mn *v1alpha1.ManagedNode) ordinal {
	return ordinal{mn.Spec.NodeGroup, mn.Status.NodeIndex}
}

func (o ordinal) String() string { return fmt.Sprint(o.group, "/", o.index) }

// ordinals are those that ManagedNodes had after their last pass, or are claiming in this one. The cache has the rest.
type ordinals struct {
	mu      sync.Mutex
	byName  map[string]ordinal
	holders map[ordinal]int
}

func (o *ordinals) note(name string, at ordinal) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.set(name, at)
}

// set needs o.mu.
func (o *ordinals) set(name string, at ordinal) {
	if o.byName == nil {
		o.byName, o.holders = map[string]ordinal{}, map[ordinal]int{}
	}
	if was, had := o.byName[name]; had {
		delete(o.byName, name)
		if o.holders[was]--; o.holders[was] == 0 {
			delete(o.holders, was)
		}
	}
	if at.index != 0 {
		o.byName[name] = at
		o.holders[at]++
	}
}

// noteIndex ends a pass that began with the index cached. A node that is being deleted leaves that to the cache, which
// drops it with the object: the pass that learns of the object's end may come after another node's claim.
func (r *Reconciler) noteIndex(w *world, cached ordinal) {
	at := ordinalOf(w.stored)
	if w.deleting() && at == cached {
		at = ordinal{}
	}
	r.ordinals.note(w.mn.Name, at)
}

// claimIndex gives w the index that its Node already shows, or else the group's lowest free one.
func (r *Reconciler) claimIndex(ctx context.Context, w *world) error {
	r.ordinals.mu.Lock()
	defer r.ordinals.mu.Unlock()
	status := &w.mn.Status
	if status.NodeIndex == 0 && w.node != nil {
		status.NodeIndex = indexOf(w.node)
	}
	for at := (ordinal{w.group.Name, 1}); status.NodeIndex == 0; at.index++ {
		if r.ordinals.holders[at] > 0 {
			continue
		}
		taken, err := r.cacheHas(ctx, at)
		if err != nil {
			return err
		}
		if !taken {
			status.NodeIndex = at.index
		}
	}
	r.ordinals.set(w.mn.Name, ordinalOf(w.mn))
	return nil
}

// cacheHas counts Nodes too: they may be retained, or wait for their restored ManagedNode.
func (r *Reconciler) cacheHas(ctx context.Context, at ordinal) (bool, error) {
	peers, err := r.matching(ctx, byOrdinal, at.String(), client.DisableReadYourWritesConsistency)
	if err != nil || len(peers) > 0 {
		return true, err
	}
	var others corev1.NodeList
	if err := r.Client.List(ctx, &others, client.MatchingFields{byOrdinal: at.String()}, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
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

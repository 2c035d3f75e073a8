package managednode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

func desiredNode(w *world) nodes.Desired { return spec.Node(w.mn, w.group, w.owner.String()) }

func syncedNode(w *world) *corev1.Node {
	return nodes.Apply(w.node, desiredNode(w), w.record().Registration)
}

func nodeInSync(w *world) bool { return equality.Semantic.DeepEqual(w.node, syncedNode(w)) }

// register puts our labels, annotations and taints on the Node.
func (r *Reconciler) register(ctx context.Context, w *world) error {
	rewritten := w.stored.Status.Machine != nil && w.stored.Status.Machine.JoinedAt != nil
	synced := syncedNode(w)
	keys := nodes.DifferingKeys(w.node, synced)
	if err := r.patchNode(ctx, w, synced); err != nil {
		return err
	}
	// The first write is no rewrite, so a node at rest costs no memory.
	if rewritten {
		r.rewrites.record(w, keys)
	}
	// From here on, the Node itself records which keys are ours. But a cloud may put back a taint that it was given.
	if w.cloud != nil && !w.traits().JoinsNodes {
		w.record().Registration = nil
	}
	return nil
}

// patchNode locks optimistically, because a patch replaces the whole list of taints.
func (r *Reconciler) patchNode(ctx context.Context, w *world, node *corev1.Node) error {
	if equality.Semantic.DeepEqual(w.node, node) {
		return nil
	}
	if err := r.Client.Patch(ctx, node, client.MergeFromWithOptions(w.node, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("updating Node %s: %w", node.Name, err)
	}
	w.node = node
	return nil
}

package managednode

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
)

// syncNode puts our labels, annotations and taints on the Node.
func (p *pass) syncNode(ctx context.Context) error {
	synced, err := p.patchNode(ctx, p.o.Node, p.o.SyncedNode())
	if err == nil {
		p.o = p.o.RecordSync(synced)
	}
	return err
}

// editNode writes what edit makes of the machine's Node, if there is one.
func (p *pass) editNode(ctx context.Context, edit func(*corev1.Node) *corev1.Node) error {
	if p.o.Node == nil {
		return nil
	}
	edited, err := p.patchNode(ctx, p.o.Node, edit(p.o.Node))
	if err == nil {
		p.record(func(o *lifecycle.Observation) { o.Node = edited })
	}
	return err
}

// patchNode locks optimistically, because a patch replaces the whole list of taints.
func (r *Reconciler) patchNode(ctx context.Context, before, after *corev1.Node) (*corev1.Node, error) {
	if equality.Semantic.DeepEqual(before, after) {
		return before, nil
	}
	if err := r.Client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, fmt.Errorf("updating Node %s: %w", before.Name, err)
	}
	return after, nil
}

// removeNode removes what a machine leaves in the cluster. Call it only once the cloud confirms that the machine is gone.
func (p *pass) removeNode(ctx context.Context) error {
	node := p.o.Node
	if node == nil && p.o.Provisioned() {
		// The kubelet may have registered in its last moment, before the cache could know.
		late := &corev1.Node{}
		if err := p.Live.Get(ctx, client.ObjectKey{Name: spec.NodeName(p.o.ManagedNode)}, late); client.IgnoreNotFound(err) != nil {
			return err
		} else if slices.Contains(lifecycle.Identities(p.o.ManagedNode), nodes.Identity(late)) {
			node = late
		}
	}
	if node != nil {
		if err := p.purgeNode(ctx, node); err != nil {
			return err
		}
	}
	if err := p.forgetNodePassword(ctx); err != nil {
		return err
	}
	p.reportUnproven(ctx)
	return nil
}

// purgeNode force-deletes the pods of a Node whose machine is gone, and then deletes the Node.
func (r *Reconciler) purgeNode(ctx context.Context, node *corev1.Node) error {
	if err := r.Drainer.Purge(ctx, node.Name); err != nil {
		return err
	}
	return r.deleteNode(ctx, node)
}

// freeNodeName deletes a Node whose name the cloud may give to the next machine, whose kubelet would take the Node for its own.
// A Node that has a pod stays, because the pod garbage collector force-deletes the pods of a deleted Node.
func (r *Reconciler) freeNodeName(ctx context.Context, node *corev1.Node) error {
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return fmt.Errorf("listing the pods of Node %s: %w", node.Name, err)
	}
	if len(pods.Items) > 0 {
		return nil
	}
	return r.deleteNode(ctx, node)
}

// deleteNode does not wait until the Node is gone, since others may have finalizers on it.
func (r *Reconciler) deleteNode(ctx context.Context, node *corev1.Node) error {
	if err := r.Client.Delete(ctx, node.DeepCopy(), client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return nil
}

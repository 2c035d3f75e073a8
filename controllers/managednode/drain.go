package managednode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/nodes"
)

func (r *Reconciler) cordon(ctx context.Context, w *world) error {
	if err := r.patchNode(ctx, w, nodes.Cordon(w.node)); err != nil {
		return err
	}
	stamp(&w.mn.Status.Deletion.DrainStartedAt, w.now)
	return nil
}

// evict asks once for each pod, and says in s who is still there.
func (r *Reconciler) evict(ctx context.Context, w *world, s step, pods []*corev1.Pod) step {
	result := r.Drainer.Evict(ctx, pods)
	if len(result.Blocked) == 0 {
		s.message = fmt.Sprintf("Waiting for pods to leave Node %s: %s", w.node.Name, drain.Names(result.Leaving))
		return s
	}
	s.reason = v1alpha1.ReasonDrainBlocked
	s.message = fmt.Sprintf("Pods cannot be evicted: %s. Make room for them elsewhere, or %s", drain.Names(result.Blocked), overrideHint(w))
	return s
}

// evictSelf moves the operator, whose successor finishes the deletion. Not
// even an override skips this, as a powered-off operator would leak the machine.
func (r *Reconciler) evictSelf(ctx context.Context, w *world, s step) (step, error) {
	if w.overridden() {
		return s, r.Drainer.Delete(ctx, w.workload.Self)
	}
	return r.evict(ctx, w, s, []*corev1.Pod{w.workload.Self}), nil
}

package managednode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/lifecycle/conditions"
)

// reportUndecodable is the whole pass over a node that is only partly known. Its machine is not touched, and its phase and
// conditions stay: a node that looked down would be replaced by an autoscaler, and would block its group's updates.
func (r *Reconciler) reportUndecodable(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	if deleted, err := r.readDeletion(ctx, mn); err != nil {
		return err
	} else if deleted.uninstalling {
		return finalizer.Set(ctx, r.Client, mn, v1alpha1.MachineFinalizer, false)
	}
	message := conditions.Bound(fmt.Sprintf("%s. Nothing is done to this node until you correct it", mn.DecodeError))
	if mn.Status.Message == message {
		return nil
	}
	// The Event comes first, since the API server may refuse every write to an object that its schema no longer admits.
	r.Events.Eventf(mn, nil, corev1.EventTypeWarning, v1alpha1.ReasonUndecodable, "Decode", "%s", message)
	reported := mn.DeepCopy()
	reported.Status.Message = message
	return r.Client.Status().Patch(ctx, reported, client.MergeFromWithOptions(mn, client.MergeFromWithOptimisticLock{}))
}

package nodegroup

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/lifecycle/conditions"
)

// finalize releases a deleted group as soon as its members can do without the object, so that it can be applied again.
func (r *Reconciler) finalize(ctx context.Context, access clouds.Access, members int32) error {
	group := access.Group.NodeGroup
	switch {
	case access.Saved && members > 0:
		return nil
	case access.Saved:
		return r.Clouds.DiscardSavedGroup(ctx, r.Client, group.Name)
	case members == 0:
		return finalizer.Set(ctx, r.Client, group, v1alpha1.InUseFinalizer, false)
	}
	saved, err := r.Clouds.SaveGroup(ctx, r.Client, group)
	if err != nil {
		return errors.Join(err, r.reportUnsaved(ctx, group, members, err))
	}
	if !saved || !controllerutil.ContainsFinalizer(group, v1alpha1.InUseFinalizer) {
		return nil
	}
	if err := finalizer.Set(ctx, r.Client, group, v1alpha1.InUseFinalizer, false); err != nil {
		return err
	}
	r.Events.Eventf(group, nil, corev1.EventTypeWarning, v1alpha1.ReasonGroupInUse, "Delete",
		"The group was deleted while ManagedNodes (%d) name it, which keeps their machines. If that was a mistake, apply the group again", members)
	return nil
}

func (r *Reconciler) reportUnsaved(ctx context.Context, group *v1alpha1.NodeGroup, members int32, cause error) error {
	before := group.DeepCopy()
	group.Status.ObservedGeneration, group.Status.Nodes = group.Generation, members
	c := conditions.Writer{Conditions: &group.Status.Conditions, Generation: group.Generation, Now: r.Clock.Now()}
	c.NotReady(false, v1alpha1.ReasonGroupInUse, fmt.Sprintf(
		"The group stays for its ManagedNodes (%d) until the operator can save it in a Secret. Check the operator's namespace and Role: %v", members, cause))
	if equality.Semantic.DeepEqual(before.Status, group.Status) {
		return nil
	}
	return r.Client.Status().Patch(ctx, group, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

package nodegroup

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// deleteDisk answers the annotation. It removes that first, so that a request which fails cannot delete the disk at a later time.
func (r *Reconciler) deleteDisk(ctx context.Context, access clouds.Access, disks []providers.Disk, unlisted *problem.Problem) error {
	group := access.Group.NodeGroup
	id, before := group.Annotations[v1alpha1.DeleteDiskAnnotation], group.DeepCopy()
	delete(group.Annotations, v1alpha1.DeleteDiskAnnotation)
	if err := r.Client.Patch(ctx, group, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	disk, err := r.deletable(ctx, group, disks, id)
	if unlisted == nil && disk.ID == "" && slices.ContainsFunc(group.Status.RetainedDisks, func(d v1alpha1.RetainedDisk) bool { return d.ID == id }) {
		// It is listed only because some storage cannot be read. If it is there, it shows again once that can.
		r.noteDeleted(group.Name, id)
		r.Events.Eventf(group, nil, corev1.EventTypeWarning, v1alpha1.ReasonDiskNotDeleted, "Delete", "The disk %s cannot be found, so it is not deleted, and is no longer listed", id)
		return nil
	}
	if manager, ok := access.Cloud.(providers.DiskManager); ok && unlisted == nil && err == nil {
		err = manager.DeleteDisk(ctx, disk)
	}
	if err = cmp.Or(unlisted.Err(), err); err != nil {
		r.Events.Eventf(group, nil, corev1.EventTypeWarning, v1alpha1.ReasonDiskNotDeleted, "Delete", "%s", conditions.Bound("The disk "+id+" is not deleted: "+err.Error()))
		return nil
	}
	r.noteDeleted(group.Name, id)
	log.FromContext(ctx).Info("Deleting a retained disk", "node", disk.Tag.Node, "disk", disk.Tag.Name, "id", id)
	r.Events.Eventf(group, nil, corev1.EventTypeNormal, v1alpha1.ReasonDiskDeleted, "Delete", "Deleting the retained disk %s of %s (%s)", disk.Tag.Name, disk.Tag.Node, id)
	return nil
}

func (r *Reconciler) noteDeleted(group, id string) {
	list := r.disks.get(group)
	list.deleted, list.deletedAt, list.expires = id, r.Clock.Now(), time.Time{}
	r.disks.set(group, list)
}

// deletable asks the API server, since the cache may not have the ManagedNode that is about to take the disk back.
func (r *Reconciler) deletable(ctx context.Context, group *v1alpha1.NodeGroup, disks []providers.Disk, id string) (providers.Disk, error) {
	_, all, unread := managedNodes(ctx, r.Live, group.Name)
	disk, err := ownersIn(group.Name, all).Deletable(group, disks, id)
	return disk, cmp.Or(err, client.IgnoreNotFound(unread))
}

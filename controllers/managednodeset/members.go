package managednodeset

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/nodeset"
	"github.com/managednode/operator/internal/problem"
)

// syncMembers updates, creates and removes members. A member that cannot be written holds back no other step.
func (r *Reconciler) syncMembers(ctx context.Context, set *v1alpha1.ManagedNodeSet) error {
	members, err := r.members(ctx, set)
	if err != nil {
		return err
	}
	// A surplus member gets the template too, which may lift its protection, or set it.
	updateErr := r.update(ctx, set, members.Surplus)
	template := nodeset.Member(set, 0)
	if p := problem.Of(updateErr); len(members.Surplus) > 0 && (p == nil || p.Reason == v1alpha1.ReasonInvalidSpec && nodeset.Blocker(template) == nil) {
		err = r.removeNext(ctx, set)
	}
	return cmp.Or(updateErr, r.update(ctx, set, members.Kept), r.create(ctx, set, members.Missing), err)
}

func (r *Reconciler) update(ctx context.Context, set *v1alpha1.ManagedNodeSet, members []*v1alpha1.ManagedNode) (first error) {
	for _, mn := range members {
		if mn.DecodeError != "" {
			continue // Its own status says so.
		}
		updated, err := nodeset.Updated(set, mn)
		if err == nil {
			err = refusal(mn.Name, r.patchMember(ctx, mn, updated))
		}
		// The later members must not get ahead of this one in the rollout.
		if apierrors.IsConflict(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (r *Reconciler) patchMember(ctx context.Context, before, after *v1alpha1.ManagedNode) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return r.Client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *Reconciler) create(ctx context.Context, set *v1alpha1.ManagedNodeSet, ordinals []int) error {
	if len(ordinals) == 0 {
		return nil
	}
	if err := r.confirmUnchanged(ctx, set); err != nil {
		return err
	}
	for _, ordinal := range ordinals {
		mn := nodeset.Member(set, ordinal)
		mn.Finalizers = []string{v1alpha1.MachineFinalizer} // This saves its own controller a write.
		if err := r.Client.Create(ctx, mn); err != nil {
			return refusal(mn.Name, err)
		}
	}
	return nil
}

// refusal explains why the API server has not taken a member, such as for a label that is not valid.
func refusal(name string, err error) error {
	if apierrors.IsInvalid(err) {
		return problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.template: it cannot be applied to %s: %v. Correct the template", name, err)
	}
	return err
}

// removeNext deletes one surplus member, if the group's budget allows it. That wakes the set for the next.
func (r *Reconciler) removeNext(ctx context.Context, set *v1alpha1.ManagedNodeSet) error {
	next, err := r.nextToRemove(ctx, set)
	if next == nil {
		return err
	}
	if err := r.confirmUnchanged(ctx, set); err != nil {
		return err
	}
	err = r.Budget.Exclusively(ctx, next.Name, func() error {
		confirmed, err := r.nextToRemove(ctx, set)
		if confirmed == nil || confirmed.Name != next.Name {
			return cmp.Or(err, changed(set))
		}
		// With the version, a member that has just been protected or released is not deleted.
		return r.Client.Delete(ctx, confirmed.DeepCopy(), client.Preconditions{UID: &confirmed.UID, ResourceVersion: &confirmed.ResourceVersion})
	})
	if err == nil {
		r.Events.Eventf(set, next, corev1.EventTypeNormal, v1alpha1.ReasonScalingDown, "Delete", "Removing %s", next.Name)
	}
	return err
}

func (r *Reconciler) nextToRemove(ctx context.Context, set *v1alpha1.ManagedNodeSet) (*v1alpha1.ManagedNode, error) {
	members, err := r.members(ctx, set)
	if err != nil || !slices.ContainsFunc(members.Surplus, func(mn *v1alpha1.ManagedNode) bool { return mn.DeletionTimestamp == nil }) {
		return nil, err
	}
	name, group := members.Surplus[0].Spec.NodeGroup, &v1alpha1.NodeGroup{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, group); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	peers, err := r.Budget.Peers(ctx, name, "")
	if err != nil {
		return nil, err
	}
	next, waits := members.NextToRemove(group, peers)
	return next, waits.Err()
}

// confirmUnchanged asks the API server, since the cache may not have the edit that takes a scale-down back.
func (r *Reconciler) confirmUnchanged(ctx context.Context, set *v1alpha1.ManagedNodeSet) error {
	var live v1alpha1.ManagedNodeSet
	if err := r.Live.Get(ctx, client.ObjectKeyFromObject(set), &live); err != nil {
		return err
	}
	if live.UID != set.UID || live.Generation != set.Generation || !slices.Equal(live.Finalizers, set.Finalizers) {
		return changed(set)
	}
	return nil
}

func changed(set *v1alpha1.ManagedNodeSet) error {
	return apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("managednodesets").GroupResource(), set.Name, errors.New("it or a member has just changed"))
}

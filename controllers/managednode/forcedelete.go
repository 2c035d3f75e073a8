package managednode

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

// forceDeleteRemovable reports whether a force-delete annotation has been used, and does not come from a manifest.
func (p *pass) forceDeleteRemovable(ctx context.Context) (bool, error) {
	if !p.o.Status().ForceDeleteUsed {
		return false, nil
	}
	// The cache drops managedFields.
	var live v1alpha1.ManagedNode
	err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.o.Stored), &live)
	return err == nil && !forceDeleteIsApplied(&live), client.IgnoreNotFound(err)
}

// forceDeleteIsApplied reports whether the annotation comes from a manifest, by client-side or server-side apply.
func forceDeleteIsApplied(mn *v1alpha1.ManagedNode) bool {
	return strings.Contains(mn.Annotations[corev1.LastAppliedConfigAnnotation], v1alpha1.ForceDeleteAnnotation) ||
		slices.ContainsFunc(mn.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
			return e.Operation == metav1.ManagedFieldsOperationApply && e.FieldsV1 != nil && strings.Contains(e.FieldsV1.GetRawString(), v1alpha1.ForceDeleteAnnotation)
		})
}

func (p *pass) removeForceDelete(ctx context.Context) error {
	without := p.o.Stored.DeepCopy()
	delete(without.Annotations, v1alpha1.ForceDeleteAnnotation)
	if err := p.Client.Patch(ctx, without, client.MergeFromWithOptions(p.o.Stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.record(func(o *lifecycle.Observation) { o.Stored, o.Status().ForceDeleteUsed = without, false })
	return nil
}

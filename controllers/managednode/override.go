package managednode

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
)

// The force-delete annotation applies to one operation. Afterwards it is removed. One that comes
// from a manifest would only be put back, so it stays, and status says that it has been used.

func (w *world) hasOverride() bool { return w.mn.Annotations[v1alpha1.ForceDeleteAnnotation] == "true" }

func (w *world) forced() bool { return w.hasOverride() && !w.mn.Status.ForceDeleteUsed }

// overrideHint ends a sentence that says how to skip a drain.
func overrideHint(w *world) string {
	if w.mn.Status.ForceDeleteUsed {
		return "remove the annotation " + v1alpha1.ForceDeleteAnnotation + ", which has been used once, and then set it again"
	}
	return "annotate this ManagedNode with " + v1alpha1.ForceDeleteAnnotation + "=true"
}

// useOverride is called once an operation has no drain ahead of it.
func useOverride(w *world) { w.mn.Status.ForceDeleteUsed = w.hasOverride() }

// observeOverride must run before the origin is migrated.
func (r *Reconciler) observeOverride(ctx context.Context, w *world) error {
	status := &w.mn.Status
	// Format 1 did not record that an earlier operation had used it.
	if !w.hasOverride() || drift.InFormat1(w.mn) && status.Operations > 0 && !w.leaving() {
		useOverride(w)
	}
	if !status.ForceDeleteUsed {
		return nil
	}
	// The cache drops managedFields.
	var live v1alpha1.ManagedNode
	err := r.Live.Get(ctx, client.ObjectKeyFromObject(w.mn), &live)
	w.dropsOverride = err == nil && !overrideIsApplied(&live)
	return client.IgnoreNotFound(err)
}

// overrideIsApplied reports whether the annotation comes from a manifest, by client-side or server-side apply.
func overrideIsApplied(mn *v1alpha1.ManagedNode) bool {
	return strings.Contains(mn.Annotations[corev1.LastAppliedConfigAnnotation], v1alpha1.ForceDeleteAnnotation) ||
		slices.ContainsFunc(mn.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
			return e.Operation == metav1.ManagedFieldsOperationApply && e.FieldsV1 != nil && strings.Contains(e.FieldsV1.GetRawString(), v1alpha1.ForceDeleteAnnotation)
		})
}

func decideOverride(w *world, s step) step {
	if w.dropsOverride && s.action == none {
		return s.do(removeOverride).within(soon)
	}
	return s
}

func (r *Reconciler) removeOverride(ctx context.Context, w *world) error {
	without := w.stored.DeepCopy()
	delete(without.Annotations, v1alpha1.ForceDeleteAnnotation)
	if err := r.Client.Patch(ctx, without, client.MergeFromWithOptions(w.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	w.stored, w.mn.Status.ForceDeleteUsed = without, false
	return nil
}

// Package finalizer adds and removes finalizers without writing anything else.
package finalizer

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Set adds the finalizer to obj if present is true, and otherwise removes it. It patches, since an update would rewrite spec.
func Set(ctx context.Context, c client.Writer, obj client.Object, name string, present bool) error {
	if controllerutil.ContainsFinalizer(obj, name) == present {
		return nil
	}
	before := obj.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has its original's type.
	if present {
		controllerutil.AddFinalizer(obj, name)
	} else {
		controllerutil.RemoveFinalizer(obj, name)
	}
	return c.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

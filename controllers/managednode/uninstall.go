package managednode

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",namespace=managednode-system,resources=namespaces,verbs=get

// deletedByUninstall reports whether mn was deleted along with the operator. Nobody has then asked to destroy its machine.
func (r *Reconciler) deletedByUninstall(ctx context.Context, mn *v1alpha1.ManagedNode) (bool, error) {
	if mn.DeletionTimestamp == nil || removalBegun(mn) {
		return false, nil
	}
	for _, part := range []struct{ apiVersion, kind, name string }{
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "managednodes." + v1alpha1.Group},
		{"v1", "Namespace", r.Namespace},
	} {
		// Read live and on every pass: a stale answer would destroy the whole fleet.
		obj := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: part.apiVersion, Kind: part.kind}}
		switch err := r.Live.Get(ctx, client.ObjectKey{Name: part.name}, obj); {
		case apierrors.IsNotFound(err), err == nil && deletedWith(mn, obj):
			return true, nil
		case err != nil:
			return false, fmt.Errorf("checking whether the %s %s is being deleted: %w", part.kind, part.name, err)
		}
	}
	return false, nil
}

// removalBegun reports whether the operator began this deletion while it was still installed. To stop now would leak the machine.
func removalBegun(mn *v1alpha1.ManagedNode) bool {
	return !mn.IsChanging() && !mn.Spec.DeletionProtection && mn.Status.Deletion != v1alpha1.DeletionRecord{}
}

// deletedWith reports whether a part of the installation is being deleted, or has been created again since mn was deleted.
// Objects outlast their CRD if someone removes its finalizer, and come back with the next one, still marked for deletion.
func deletedWith(mn *v1alpha1.ManagedNode, part metav1.Object) bool {
	created := part.GetCreationTimestamp()
	return part.GetDeletionTimestamp() != nil || mn.CreationTimestamp.Before(&created) && !created.Before(mn.DeletionTimestamp)
}

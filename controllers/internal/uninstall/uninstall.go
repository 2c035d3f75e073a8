// Package uninstall tells an object that was deleted along with the operator from one that someone has asked to remove.
package uninstall

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",namespace=managednode-system,resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=managednodes.nodemanager.aldunelabs.com;managednodesets.nodemanager.aldunelabs.com;nodegroups.nodemanager.aldunelabs.com,verbs=get

// Deleted reports whether obj, which is being deleted, went with the operator's namespace or with the CRD of one of the resources.
// live must not be a cache: a stale answer would destroy the whole fleet.
func Deleted(ctx context.Context, live client.Reader, obj metav1.Object, namespace string, resources ...string) (bool, error) {
	var parts []*metav1.PartialObjectMetadata
	add := func(apiVersion, kind, name string) {
		parts = append(parts, &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, resource := range resources {
		add("apiextensions.k8s.io/v1", "CustomResourceDefinition", resource+"."+v1alpha1.Group)
	}
	add("v1", "Namespace", namespace)
	for _, part := range parts {
		kind, name := part.Kind, part.Name
		switch err := live.Get(ctx, client.ObjectKey{Name: name}, part); {
		case apierrors.IsNotFound(err), err == nil && deletedWith(obj, part):
			return true, nil
		case err != nil:
			return false, fmt.Errorf("checking whether the %s %s is being deleted: %w", kind, name, err)
		}
	}
	return false, nil
}

// deletedWith reports whether a part of the installation is being deleted, or has been created again since obj was deleted.
// Objects outlast their CRD if someone removes its finalizer, and come back with the next one, still marked for deletion.
func deletedWith(obj, part metav1.Object) bool {
	created := part.GetCreationTimestamp()
	return part.GetDeletionTimestamp() != nil || obj.GetCreationTimestamp().Time.Before(created.Time) && !created.Before(obj.GetDeletionTimestamp())
}

package controllers

import (
	"context"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/drain"
)

// pageSize bounds how many whole objects are in memory at a start.
const pageSize = 200

func cacheOptions(namespace string) cache.Options {
	return cache.Options{
		// A read of any other kind fails, and does not start a cluster-wide cache of it.
		ReaderFailOnMissingInformer: true,
		DefaultTransform:            cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Secret{}: {Namespaces: map[string]cache.Config{namespace: {}}},
			&certificatesv1.CertificateSigningRequest{}: {Field: fields.OneTermEqualSelector("spec.signerName", certificatesv1.KubeletServingSignerName)},
			&v1alpha1.ManagedNode{}:                     {Transform: trimmed},
			&v1alpha1.ManagedNodeSet{}:                  {Transform: trimmed},
			&corev1.Node{}:                              {Transform: trimmed},
			&storagev1.VolumeAttachment{}:               {Transform: trimmed},
		},
		NewInformer: func(lw toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(paged(toolscache.ToListerWatcherWithContext(lw)), obj, resync, indexers)
		},
	}
}

// trim drops the bulk of an object, which we never read.
func trim(obj any) {
	switch obj := obj.(type) {
	case *corev1.Node:
		obj.ManagedFields, obj.Status.Images = nil, nil
	case *v1alpha1.ManagedNode:
		trimManagedFields(obj)
	case *v1alpha1.ManagedNodeSet:
		trimManagedFields(obj)
	case *storagev1.VolumeAttachment:
		drain.TrimAttachment(obj)
	}
}

// appliedEntry is shared by all objects, and must not be changed.
var appliedEntry = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationApply}}

// trimManagedFields keeps only what v1alpha1.IsApplied needs.
func trimManagedFields(obj metav1.Object) {
	applied := v1alpha1.IsApplied(obj)
	if obj.SetManagedFields(nil); applied && !v1alpha1.IsApplied(obj) {
		obj.SetManagedFields(appliedEntry)
	}
}

func trimmed(obj any) (any, error) {
	trim(obj)
	return obj, nil
}

// paged is for an API server that cannot stream a list. An informer would get all objects in one answer, and transform them only afterwards.
func paged(lw toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		WatchFuncWithContext: lw.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			// A caller that sets no limit may not ask for a second page. With a version, the server may ignore the limit.
			if opts.Limit > 0 {
				opts.Limit, opts.ResourceVersion = pageSize, ""
			}
			list, err := lw.ListWithContext(ctx, opts)
			if err != nil {
				return nil, err
			}
			return list, meta.EachListItem(list, func(item runtime.Object) error {
				trim(item)
				return nil
			})
		},
	}
}

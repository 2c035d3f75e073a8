package managednodeset

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/nodeset"
)

// bySet has each ManagedNode under the name of the set that could have made it.
const bySet = "set"

const (
	workers = 4
	// recountPerMember is how long a set gathers changes to its members, for each of them. A pass reads them all.
	recountPerMember = 2 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager, opts controller.Options) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ManagedNode{}, bySet, func(mn client.Object) []string {
		set, _ := nodeset.Split(mn.GetName())
		return []string{set}
	}); err != nil {
		return err
	}
	edited := predicate.TypedFuncs[*v1alpha1.ManagedNodeSet]{UpdateFunc: func(e event.TypedUpdateEvent[*v1alpha1.ManagedNodeSet]) bool {
		before, after := e.ObjectOld, e.ObjectNew
		return before.UID != after.UID || before.Generation != after.Generation || !slices.Equal(before.Finalizers, after.Finalizers) || before.DecodeError != after.DecodeError
	}}
	opts.MaxConcurrentReconciles = workers
	return ctrl.NewControllerManagedBy(mgr).Named("managednodeset").WithOptions(opts).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.ManagedNodeSet{}, &handler.TypedEnqueueRequestForObject[*v1alpha1.ManagedNodeSet]{}, edited)).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.ManagedNode{}, r.onMembers())).
		Complete(r)
}

func (r *Reconciler) onMembers() handler.TypedFuncs[*v1alpha1.ManagedNode, reconcile.Request] {
	type member = *v1alpha1.ManagedNode
	wake := func(ctx context.Context, q queue, mn member) {
		var set v1alpha1.ManagedNodeSet
		name, _ := nodeset.Split(mn.Name)
		key := client.ObjectKey{Name: name}
		if name != "" && r.Client.Get(ctx, key, &set, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency) == nil {
			q.AddAfter(reconcile.Request{NamespacedName: key}, time.Duration(set.Status.Replicas)*recountPerMember)
		}
	}
	return handler.TypedFuncs[member, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[member], q queue) { wake(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[member], q queue) { wake(ctx, q, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[member], q queue) { wake(ctx, q, e.Object) },
	}
}

package nodegroup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/lifecycle/capacity"
	"github.com/managednode/operator/internal/spec"
)

// workers lets the groups of other endpoints pass those of a slow one.
const workers = 32

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, opts controller.Options) error {
	opts.MaxConcurrentReconciles = workers
	edited := predicate.TypedFuncs[*v1alpha1.NodeGroup]{UpdateFunc: func(e event.TypedUpdateEvent[*v1alpha1.NodeGroup]) bool {
		before, after := e.ObjectOld, e.ObjectNew
		return before.UID != after.UID || before.Generation != after.Generation || len(after.Finalizers) < len(before.Finalizers) || before.DecodeError != after.DecodeError ||
			before.Annotations[v1alpha1.DeleteDiskAnnotation] != after.Annotations[v1alpha1.DeleteDiskAnnotation] || before.IsPaused() != after.IsPaused()
	}}
	return ctrl.NewControllerManagedBy(mgr).Named("nodegroup").WithOptions(opts).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.NodeGroup{}, &handler.TypedEnqueueRequestForObject[*v1alpha1.NodeGroup]{}, edited)).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.ManagedNode{}, r.onMembers())).
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Node{}, handler.TypedFuncs[*corev1.Node, reconcile.Request]{UpdateFunc: onNode})).
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Secret{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofSecret))).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.SoldOut.Listen(func(group string) { q.Add(requests(group)[0]) })
			return nil
		})).
		Complete(r)
}

func (r *Reconciler) onMembers() handler.TypedFuncs[*v1alpha1.ManagedNode, reconcile.Request] {
	type member = *v1alpha1.ManagedNode
	wake := func(ctx context.Context, q queue, mn member) {
		var group v1alpha1.NodeGroup
		request := requests(mn.Spec.NodeGroup)[0]
		// A first member waits for the finalizer.
		if r.Client.Get(ctx, request.NamespacedName, &group, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency) == nil && group.Status.Nodes > 1 {
			q.AddAfter(request, recount)
		} else {
			q.Add(request)
		}
	}
	return handler.TypedFuncs[member, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[member], q queue) {
			r.busy.note(e.Object, true)
			wake(ctx, q, e.Object)
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[member], q queue) {
			r.disks.noteRelease(e.Object, &v1alpha1.ManagedNode{})
			r.busy.note(e.Object, false)
			wake(ctx, q, e.Object)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[member], q queue) {
			r.disks.noteRelease(e.ObjectOld, e.ObjectNew)
			switch record := e.ObjectNew.Status.Machine; {
			case e.ObjectOld.UID != e.ObjectNew.UID:
				wake(ctx, q, e.ObjectOld)
				wake(ctx, q, e.ObjectNew)
			case !slices.Equal(diskIDs(e.ObjectOld), diskIDs(e.ObjectNew)):
				wake(ctx, q, e.ObjectNew)
			case e.ObjectOld.Status.Machine == nil && record != nil && record.RequestedAt == nil: // It has taken an orphan back.
				wake(ctx, q, e.ObjectNew)
			}
			if due, delay := r.busy.recountAfter(e.ObjectOld, e.ObjectNew); due {
				q.AddAfter(requests(e.ObjectNew.Spec.NodeGroup)[0], delay)
			}
		},
	}
}

// onNode is for what a device plugin or a cloud controller manager adds after a Node has gone Ready.
func onNode(_ context.Context, e event.TypedUpdateEvent[*corev1.Node], q queue) {
	if group := e.ObjectNew.Annotations[spec.GroupAnnotation]; group != "" && capacity.Differs(e.ObjectOld, e.ObjectNew) {
		q.AddAfter(requests(group)[0], recount)
	}
}

func (r *Reconciler) ofSecret(ctx context.Context, secret *corev1.Secret) []reconcile.Request {
	if group := clouds.SavedGroupName(secret); group != "" {
		return requests(group)
	}
	groups, err := r.Clouds.GroupsUsing(ctx, secret.Name)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the groups of a Secret", "secret", secret.Name)
	}
	return requests(groups...)
}

func requests(groups ...string) []reconcile.Request {
	out := make([]reconcile.Request, len(groups))
	for i, name := range groups {
		out[i].NamespacedName = client.ObjectKey{Name: name}
	}
	return out
}

package managednode

import (
	"context"
	"maps"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers"
)

// workers is four times what one vCenter session can occupy, so that a slow endpoint stalls no other.
const workers = 64

// wokenForBudget is how many of the nodes that wait to be updated are woken when the budget has room. Waking all would be wasteful in a big group.
const wokenForBudget = 8

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager, opts controller.Options) error {
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	opts.MaxConcurrentReconciles = workers
	cache := mgr.GetCache()
	return ctrl.NewControllerManagedBy(mgr).Named("managednode").WithOptions(opts).
		WatchesRawSource(source.Kind(cache, &v1alpha1.ManagedNode{}, &handler.TypedEnqueueRequestForObject[*v1alpha1.ManagedNode]{}, changed(editedByUser))).
		WatchesRawSource(source.Kind(cache, &v1alpha1.ManagedNode{}, r.wakePeers())).
		WatchesRawSource(source.Kind(cache, &v1alpha1.ManagedNode{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofRelated), changed(roleChanged))).
		WatchesRawSource(source.Kind(cache, &v1alpha1.ManagedNode{}, unsettledFirst)).
		WatchesRawSource(source.Kind(cache, &v1alpha1.NodeGroup{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofGroup), changed(groupChanged))).
		WatchesRawSource(source.Kind(cache, &corev1.Secret{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofSecret))).
		WatchesRawSource(source.Kind(cache, &corev1.Node{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofNode), changed(nodeChanged))).
		WatchesRawSource(source.Kind(cache, &certificatesv1.CertificateSigningRequest{}, handler.TypedEnqueueRequestsFromMapFunc(r.ofRequest))).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			r.queue = q
			r.Clouds.Listen(func(owner providers.Owner) {
				for _, request := range r.ofOwner(context.WithoutCancel(ctx), owner.Name) {
					q.Add(request)
				}
			})
			return nil
		})).
		Complete(r)
}

func changed[T client.Object](differs func(before, after T) bool) predicate.TypedFuncs[T] {
	return predicate.TypedFuncs[T]{UpdateFunc: func(e event.TypedUpdateEvent[T]) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || differs(e.ObjectOld, e.ObjectNew)
	}}
}

// unsettledFirst keeps a node that has work to do from waiting, after a start, behind all those that have none.
var unsettledFirst = handler.TypedFuncs[*v1alpha1.ManagedNode, reconcile.Request]{
	CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*v1alpha1.ManagedNode], q queue) {
		ranked, ok := q.(priorityqueue.PriorityQueue[reconcile.Request])
		if mn := e.Object; ok && e.IsInInitialList && (mn.Status.Phase != v1alpha1.PhaseReady || mn.Status.ObservedGeneration != mn.Generation) {
			ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(0)}, requestFor(mn.Name))
		}
	},
}

// editedByUser leaves out our own writes. A deletion raises the generation too.
func editedByUser(before, after *v1alpha1.ManagedNode) bool {
	return before.Generation != after.Generation || !maps.Equal(before.Annotations, after.Annotations) ||
		len(after.Finalizers) < len(before.Finalizers)
}

// roleChanged reports whether what move.RoleOf reads of a node has changed.
func roleChanged(before, after *v1alpha1.ManagedNode) bool {
	return before.Generation != after.Generation || len(before.Finalizers) != len(after.Finalizers) || before.HasMachine() != after.HasMachine() ||
		!equality.Semantic.DeepEqual(before.Status.Move, after.Status.Move)
}

func (r *Reconciler) ofRelated(ctx context.Context, mn *v1alpha1.ManagedNode) []reconcile.Request {
	return slices.DeleteFunc(r.requests(ctx, byMoveKey, move.Keys(mn)...), func(other reconcile.Request) bool { return other.Name == mn.Name })
}

// ofOwner includes a ManagedNode that is gone, so that the cloud stops watching its machine.
func (r *Reconciler) ofOwner(ctx context.Context, name string) []reconcile.Request {
	return append(r.requests(ctx, byMoveKey, name), requestFor(name))
}

func groupChanged(before, after *v1alpha1.NodeGroup) bool {
	return before.Generation != after.Generation || !slices.Equal(before.Finalizers, after.Finalizers) ||
		!equality.Semantic.DeepEqual(before.Status.Conditions, after.Status.Conditions) || !equality.Semantic.DeepEqual(before.Status.Offerings, after.Status.Offerings) ||
		!slices.Equal(before.Status.DiskTypes, after.Status.DiskTypes) || !slices.Equal(before.Status.HeldAddresses, after.Status.HeldAddresses) ||
		before.Status.RetainedDiskSizeInMb != after.Status.RetainedDiskSizeInMb || before.IsPaused() != after.IsPaused() ||
		!equality.Semantic.DeepEqual(before.Status.Images, after.Status.Images) || !before.Status.Rollout.NextWindow.Equal(after.Status.Rollout.NextWindow)
}

// nodeChanged leaves out the kubelet's heartbeats.
func nodeChanged(before, after *corev1.Node) bool {
	was, is := nodes.ReadyCondition(before), nodes.ReadyCondition(after)
	return was.Status != is.Status || was.Message != is.Message || nodes.Identity(before) != nodes.Identity(after) ||
		before.Status.NodeInfo.BootID != after.Status.NodeInfo.BootID || nodes.LegacyOwner(before) != nodes.LegacyOwner(after) ||
		!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
		!equality.Semantic.DeepEqual(before.Spec, after.Spec) || !slices.Equal(before.Status.Addresses, after.Status.Addresses) ||
		before.Status.NodeInfo.KubeletVersion != after.Status.NodeInfo.KubeletVersion || !equality.Semantic.DeepEqual(before.Status.Capacity, after.Status.Capacity)
}

func (r *Reconciler) ofGroup(ctx context.Context, group *v1alpha1.NodeGroup) []reconcile.Request {
	return r.requests(ctx, byGroup, group.Name)
}

func (r *Reconciler) ofSecret(ctx context.Context, secret *corev1.Secret) []reconcile.Request {
	groups, err := r.Clouds.GroupsUsing(ctx, secret.Name)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the groups of a Secret", "secret", secret.Name)
	}
	return r.requests(ctx, byGroup, groups...)
}

func (r *Reconciler) ofNode(ctx context.Context, node *corev1.Node) []reconcile.Request {
	requests := append(r.requests(ctx, byIdentity, nodes.Identity(node)), r.requests(ctx, byNodeName, node.Name)...)
	if name := nodes.LegacyOwner(node); name != "" {
		requests = append(requests, r.ofOwner(ctx, name)...)
	}
	if name, ours := strings.CutPrefix(node.Annotations[v1alpha1.OwnerAnnotation], r.owner("").String()); ours {
		requests = append(requests, r.ofOwner(ctx, name)...)
	}
	return requests
}

func (r *Reconciler) ofRequest(ctx context.Context, csr *certificatesv1.CertificateSigningRequest) []reconcile.Request {
	return r.requests(ctx, byNodeName, requester(csr)...)
}

// wakePeers wakes those who share an address with a node, and those who wait for what it gives up.
func (r *Reconciler) wakePeers() handler.TypedEventHandler[*v1alpha1.ManagedNode, reconcile.Request] {
	wake := func(ctx context.Context, q queue, before, after *v1alpha1.ManagedNode) {
		var peers []reconcile.Request
		if was, is := addresses.Claimed(before), addresses.Claimed(after); !slices.Equal(was, is) {
			peers = r.requests(ctx, byAddress, slices.Concat(was, is)...)
			if slices.ContainsFunc(peers, func(peer reconcile.Request) bool { return peer.Name != before.Name }) {
				q.Add(requestFor(before.Name)) // It may have written before it saw the other.
			}
		}
		peers = append(peers, r.waitingForBudget(ctx, before, after)...)
		if before.Status.Host != after.Status.Host || !equality.Semantic.DeepEqual(before.Spec.Spread, after.Spec.Spread) {
			peers = append(peers, r.requests(ctx, bySpread, slices.Concat(spreadGroup(before), spreadGroup(after))...)...)
		}
		if frees(before, after) {
			peers = append(peers, r.requests(ctx, byWaiting, "true")...)
		}
		if before.Status.ControlPlaneTurn && !after.Status.ControlPlaneTurn {
			peers = append(peers, r.requests(ctx, byControlPlane, "true")...)
		}
		if before.Spec.ControlPlane && before.Status.KubernetesVersion != after.Status.KubernetesVersion {
			peers = append(peers, r.requests(ctx, byAwaitingPlane, "true")...)
		}
		for _, peer := range peers {
			if peer.Name != before.Name {
				q.Add(peer)
			}
		}
	}
	return handler.TypedFuncs[*v1alpha1.ManagedNode, reconcile.Request]{
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*v1alpha1.ManagedNode], q queue) {
			wake(ctx, q, e.ObjectOld, e.ObjectNew)
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*v1alpha1.ManagedNode], q queue) {
			wake(ctx, q, e.Object, &v1alpha1.ManagedNode{})
		},
	}
}

// frees reports whether a node may have given up something that another waits for. A new record says on which networks its addresses are.
func frees(before, after *v1alpha1.ManagedNode) bool {
	was, is := &before.Status, &after.Status
	return was.Machine != nil && is.Machine == nil || len(is.PoolAddresses) < len(was.PoolAddresses) || len(is.Disks) < len(was.Disks) ||
		was.Machine == nil && is.Machine != nil && len(is.Machine.StaticAddresses) > 0
}

// waitingForBudget returns those who should hear that a node has become available, no longer waits, or has halted or released the rollout.
func (r *Reconciler) waitingForBudget(ctx context.Context, before, after *v1alpha1.ManagedNode) (requests []reconcile.Request) {
	was, is := rollout.MemberOf(before), rollout.MemberOf(after)
	if was.Failed != is.Failed {
		return r.requests(ctx, byQueue, before.Spec.NodeGroup)
	}
	if freed, left := !was.Available() && is.Available(), inQueue(before) && !inQueue(after); !freed && !left {
		return nil
	}
	waiting, err := r.matching(ctx, byQueue, before.Spec.NodeGroup, client.DisableReadYourWritesConsistency)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list ManagedNodes", "index", byQueue)
	}
	var next []*v1alpha1.ManagedNode
	for i := range waiting {
		if !waiting[i].IsPaused() {
			next = append(next, &waiting[i])
		}
	}
	slices.SortFunc(next, rollout.Order)
	for _, mn := range next[:min(len(next), wokenForBudget)] {
		requests = append(requests, requestFor(mn.Name))
	}
	return requests
}

func (r *Reconciler) requests(ctx context.Context, index string, values ...string) []reconcile.Request {
	var requests []reconcile.Request
	for _, value := range values {
		// An event handler must not wait for the cache that feeds it.
		list, err := r.matching(ctx, index, value, client.DisableReadYourWritesConsistency)
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot list ManagedNodes", "index", index)
		}
		for _, mn := range list {
			requests = append(requests, requestFor(mn.Name))
		}
	}
	return requests
}

func requestFor(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

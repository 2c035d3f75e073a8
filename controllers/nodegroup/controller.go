// Package nodegroup checks that a NodeGroup resolves, and saves a deleted one for the ManagedNodes that still use it.
package nodegroup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/lifecycle/capacity"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec/flavors"
)

const conflictRetry = 50 * time.Millisecond

// Reconciler reconciles NodeGroups.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes.
	Client client.Client
	// Live reads from the API server.
	Live      client.Reader
	Events    events.EventRecorder
	Clock     clock.PassiveClock
	ClusterID string
	Clouds    *clouds.Registry
	SoldOut   *flavors.SoldOut
	Bootstrap bootstrap.Resolver

	mu     sync.Mutex
	checks map[string]check
	disks  diskLists
	busy   busyMembers
	// revisions has, by group, the Access.Revision of its last pass.
	revisions sync.Map
}

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=nodegroups,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=nodegroups/status,verbs=patch
// +kubebuilder:rbac:groups="",namespace=managednode-system,resources=secrets,verbs=get;list;watch;create;delete

// Reconcile brings one NodeGroup's finalizer and status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	after, err := r.reconcile(ctx, req.Name)
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: conflictRetry}, nil
	case err != nil && ctx.Err() == nil:
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	access, err := r.Clouds.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	if access.Group == nil {
		r.forget(name)
		return 0, nil
	}
	group := access.Group.NodeGroup
	if last, _ := r.revisions.Swap(name, access.Revision); group.DecodeError != "" && last != access.Revision {
		// At once, since the API server may refuse every write to an object that its schema no longer admits.
		r.Events.Eventf(group, nil, corev1.EventTypeWarning, v1alpha1.ReasonUndecodable, "Decode", "%s", conditions.Bound(access.Problem.Message))
	}
	own, all, err := managedNodes(ctx, r.Client, name)
	if err != nil {
		return 0, err
	}
	members, err := r.confirmMembers(ctx, group, len(own))
	if err != nil {
		return 0, err
	}
	if group.DeletionTimestamp != nil && (members == 0 || group.DecodeError == "") {
		return 0, r.finalize(ctx, access, members)
	}
	if err := r.setFinalizer(ctx, group, members); err != nil {
		return 0, err
	}

	result := r.check(ctx, access, all)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	before := group.DeepCopy()
	r.setStatus(group, members, result, all)
	r.setRetainedDisks(group, all)
	summary := rollout.Summarize(own)
	after := max(min(result.expires.Sub(r.Clock.Now()), r.setRollout(group, summary)), time.Millisecond)
	stock := r.SoldOut.Apply(name, access.Revision, result.offerings, r.Clock.Now())
	if group.Status.Offerings = stock.Offerings; stock.Changes > 0 {
		after = min(after, stock.Changes)
	}
	r.setChoices(ctx, access, &before.Status, result.cloud, own)
	if !equality.Semantic.DeepEqual(before.Status, group.Status) {
		if err := r.Client.Status().Patch(ctx, group, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return 0, err
		}
		r.announce(ctx, before, group)
		for _, e := range summary.Events(before.Status.Rollout, group.Status.Rollout) {
			r.Events.Eventf(group, nil, e.Type, e.Reason, "Rollout", "%s", conditions.Bound(e.Message))
		}
	}
	r.noteWritten(name)
	// Last, since a slow list of disks must not delay the group's Ready condition.
	next, err := r.reconcileDisks(ctx, access, result)
	return min(after, next), err
}

// setChoices publishes what a node can ask for, and what it would get.
func (r *Reconciler) setChoices(ctx context.Context, access clouds.Access, before *v1alpha1.NodeGroupStatus, cloud capacity.Cloud, members []*v1alpha1.ManagedNode) {
	group := access.Group
	if group.DecodeError != "" {
		return
	}
	if status := &group.Status; access.Cloud != nil {
		status.Unsupported, status.Zones, status.DiskTypes, status.NetworkPlans = unsupported(group.Unsupported), group.Zones, group.DiskTypes, group.NetworkPlans
		status.GPUTypes, status.GuestCredentials = slices.Sorted(maps.Keys(group.GPUTypes)), group.Credentials
	}
	capacity.Publish(group, before, cloud, capacity.Samples(group, members, func(name string) *corev1.Node {
		node := &corev1.Node{}
		if r.Client.Get(ctx, client.ObjectKey{Name: name}, node, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency) != nil {
			return nil
		}
		return node
	}))
}

// setRollout returns how long its result holds at most.
func (r *Reconciler) setRollout(group *v1alpha1.NodeGroup, summary rollout.Summary) time.Duration {
	status, now := &group.Status, r.Clock.Now()
	status.ReadyNodes, status.UpToDateNodes, status.UpdatingNodes = summary.Ready, summary.UpToDate, summary.Count(rollout.Updating)
	var until time.Time
	if status.Rollout, until = summary.Status(group, now); until.IsZero() {
		return checkInterval
	}
	return until.Sub(now)
}

// setFinalizer keeps the finalizer on exactly while the group has members. A copy of an earlier group of that name is then of no more use.
func (r *Reconciler) setFinalizer(ctx context.Context, group *v1alpha1.NodeGroup, members int32) error {
	if group.DeletionTimestamp != nil {
		return nil // No finalizer can be added any more.
	}
	if err := finalizer.Set(ctx, r.Client, group, v1alpha1.InUseFinalizer, members > 0); err != nil {
		return err
	}
	return r.Clouds.DiscardSavedGroup(ctx, r.Client, group.Name)
}

func (r *Reconciler) announce(ctx context.Context, before, group *v1alpha1.NodeGroup) {
	was, is := meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConditionReady), meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady)
	if is == nil || is.Reason == v1alpha1.ReasonUndecodable || was != nil && was.Reason == is.Reason {
		return
	}
	kind := corev1.EventTypeWarning
	if is.Reason == v1alpha1.ReasonResolved {
		kind = corev1.EventTypeNormal
	}
	log.FromContext(ctx).Info(is.Message, "reason", is.Reason)
	r.Events.Eventf(group, nil, kind, is.Reason, "Check", "%s", conditions.Bound(is.Message))
}

// Package managednodeset does the I/O for a ManagedNodeSet. Package nodeset makes the decisions.
package managednodeset

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/uninstall"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/nodeset"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
)

const (
	conflictRetry = 50 * time.Millisecond
	// budgetPoll comes back to a set that waits for nodes of its group which are not its members.
	budgetPoll = 5 * time.Second
)

// Budget keeps a scale-down and an update from both using the last of a group's maxUnavailable.
type Budget interface {
	// Exclusively runs write, which changes the named ManagedNode, while no update can begin.
	Exclusively(ctx context.Context, name string, write func() error) error
	Peers(ctx context.Context, group, except string) ([]rollout.Member, error)
}

// Reconciler reconciles ManagedNodeSets.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes.
	Client client.Client
	// Live reads from the API server.
	Live   client.Reader
	Events events.EventRecorder
	Clock  clock.PassiveClock
	// Namespace is the operator's own.
	Namespace string
	Budget    Budget
}

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodesets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodesets/status,verbs=patch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes,verbs=create;delete

// Reconcile brings one set's members and status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	after, err := r.reconcile(ctx, req.Name)
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		return ctrl.Result{RequeueAfter: conflictRetry}, nil
	case err != nil && ctx.Err() == nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	set := &v1alpha1.ManagedNodeSet{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, set); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	if set.DeletionTimestamp != nil {
		if done, err := r.finalize(ctx, set); done || err != nil {
			return 0, err
		}
	} else if err := finalizer.Set(ctx, r.Client, set, v1alpha1.MembersFinalizer, true); err != nil {
		return 0, err
	}
	blocker := problem.Stalledf(v1alpha1.ReasonUndecodable, "%s. Nothing is done to the members until you correct it", set.DecodeError)
	if set.DecodeError == "" {
		err := r.syncMembers(ctx, set)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
			return 0, err
		}
		blocker = problem.Of(err)
	}
	if err := r.patchStatus(ctx, set, blocker); err != nil || blocker == nil {
		return 0, err
	} else if blocker.Stalled {
		return lifecycle.Recheck, nil
	}
	return budgetPoll, nil
}

// members returns the cache's own ManagedNodes, which must not be changed.
func (r *Reconciler) members(ctx context.Context, set *v1alpha1.ManagedNodeSet) (nodeset.Members, error) {
	var list v1alpha1.ManagedNodeList
	err := r.Client.List(ctx, &list, client.MatchingFields{bySet: set.Name}, client.UnsafeDisableDeepCopy)
	return nodeset.Sort(set, list.Items), err
}

// finalize reports whether a deleted set is done with. If nobody has asked to destroy the members, it releases them.
func (r *Reconciler) finalize(ctx context.Context, set *v1alpha1.ManagedNodeSet) (bool, error) {
	if !controllerutil.ContainsFinalizer(set, v1alpha1.MembersFinalizer) {
		return true, nil
	}
	keep, err := uninstall.Deleted(ctx, r.Live, set, r.Namespace, "managednodesets", "managednodes")
	if err != nil {
		return false, err
	}
	// The cache may lack a member whose create call got no answer. Without their CRD there are none.
	var list v1alpha1.ManagedNodeList
	if err := r.Live.List(ctx, &list, client.MatchingLabels{v1alpha1.SetLabel: set.Name}); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	members := nodeset.Sort(set, list.Items).Surplus
	if len(members) > 0 && !keep && !controllerutil.ContainsFinalizer(set, metav1.FinalizerOrphanDependents) {
		return false, nil
	}
	for _, mn := range members {
		// One that the garbage collector has deleted keeps its reference, which tells its own controller why it was.
		if keep && mn.DeletionTimestamp != nil {
			continue
		}
		if err := r.patchMember(ctx, mn, nodeset.Released(mn)); client.IgnoreNotFound(err) != nil {
			return false, err
		}
	}
	return true, client.IgnoreNotFound(finalizer.Set(ctx, r.Client, set, v1alpha1.MembersFinalizer, false))
}

func (r *Reconciler) patchStatus(ctx context.Context, set *v1alpha1.ManagedNodeSet, blocker *problem.Problem) error {
	members, err := r.members(ctx, set)
	if err != nil {
		return err
	}
	before := set.DeepCopy()
	if set.Status = members.Status(set, blocker, metav1.NewTime(r.Clock.Now())); equality.Semantic.DeepEqual(before.Status, set.Status) {
		return nil
	}
	if err := r.Client.Status().Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	was := cmp.Or(meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConditionStalled), &metav1.Condition{})
	if is := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionStalled); is != nil && is.Reason != was.Reason {
		r.Events.Eventf(set, nil, corev1.EventTypeWarning, is.Reason, "Reconcile", "%s", conditions.Bound(is.Message))
	}
	return nil
}

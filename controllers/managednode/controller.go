// Package managednode takes a ManagedNode through its life.
//
// Each pass reads the world (observe*.go), names the next step with a pure function (decide*.go),
// takes it (actions.go leads to each action's file) and writes status (status.go). Nothing waits inside a pass.
package managednode

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/cluster/servingcert"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// conflictRetry follows a write that lost a race. The winner's change is not always one that wakes us.
const conflictRetry = 50 * time.Millisecond

// Reconciler reconciles ManagedNodes.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes.
	Client client.Client
	// Live reads from the API server.
	Live      client.Reader
	Events    events.EventRecorder
	Clock     clock.PassiveClock
	ClusterID string
	// Namespace is the operator's own.
	Namespace string
	Clouds    *clouds.Registry
	SoldOut   *flavors.SoldOut
	Bootstrap bootstrap.Resolver
	Tokens    jointoken.Store
	APIServer servingcert.APIServer
	Drainer   drain.Drainer

	claims   claims
	ordinals ordinals
	// tokenless has the names of the nodes that are known to have no join token, which spares their passes a read.
	tokenless  sync.Map
	setbacks   setbacks
	rewrites   rewrites
	references references
}

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups=storage.k8s.io,resources=volumeattachments,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=managednodes.nodemanager.aldunelabs.com;nodegroups.nodemanager.aldunelabs.com,verbs=get
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=kube-node-lease,resources=leases,verbs=get

// Reconcile makes one pass over one ManagedNode.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	after, err := r.reconcile(ctx, req.Name)
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: wait.Jitter(conflictRetry, 1)}, nil
	case ctx.Err() != nil:
		return ctrl.Result{}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	mn := &v1alpha1.ManagedNode{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, mn); apierrors.IsNotFound(err) {
		r.Clouds.Forget(r.owner(name))
		r.setbacks.forget(name)
		r.rewrites.forget(name)
		r.ordinals.note(name, ordinal{})
		r.tokenless.Delete(name)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if mn.DecodeError != "" {
		// A corrected status does not wake the controller.
		return recheck, client.IgnoreNotFound(r.reportUndecodable(ctx, mn))
	}
	if mn.DeletionTimestamp == nil {
		if err := finalizer.Set(ctx, r.Client, mn, v1alpha1.MachineFinalizer, true); err != nil {
			return 0, client.IgnoreNotFound(err)
		}
	} else if !controllerutil.ContainsFinalizer(mn, v1alpha1.MachineFinalizer) {
		return 0, nil
	}

	w, err := r.observe(ctx, mn)
	if err != nil {
		return 0, err
	}
	defer r.noteIndex(w, ordinalOf(w.stored))
	if w.cloudProblem != nil && w.cloudProblem.Queued() {
		// A cloud that is only busy says nothing new about the node.
		return wait.Jitter(w.cloudProblem.Backoff(1), 1), nil
	}
	for s := decide(w); ; {
		taken, err := r.take(ctx, w, s)
		if err != nil || taken.released {
			return 0, err
		}
		r.setbacks.count(name, w.cloudProblem != nil || taken.trouble != nil)
		taken.message += deletedGroupHint(w, taken)
		next := taken.action.successors()
		if err := r.report(ctx, w, taken); err != nil || len(next) == 0 {
			return taken.after, client.IgnoreNotFound(err)
		}
		if s = decide(w); !slices.Contains(next, s.action) {
			return taken.after, nil
		}
	}
}

func (r *Reconciler) owner(name string) providers.Owner {
	return providers.Owner{Cluster: r.ClusterID, Name: name}
}

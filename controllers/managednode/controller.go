// Package managednode does the I/O for a ManagedNode. Package lifecycle makes the decisions.
//
// Each pass observes (observe.go), calls lifecycle.Decide, executes the one action
// (execute.go leads to each action's file) and patches status (status.go). Nothing waits inside a pass.
package managednode

import (
	"context"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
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
	"github.com/managednode/operator/internal/cluster/tasks"
	"github.com/managednode/operator/internal/lifecycle"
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
	Agent     tasks.Runner

	claims   claims
	indexes  nodeIndexes
	memories memories
	turns    turns
	// queue is set before the first pass.
	queue queue
}

// pass is one reconcile of one ManagedNode.
type pass struct {
	*Reconciler
	// o is never changed. An action that records something replaces it.
	o *lifecycle.Observation
	d lifecycle.Decision

	// The rest is what actions need and decisions do not. cloud is nil if it could not be opened.
	cloud providers.Cloud
	// revision changes with the group's spec and its Secrets.
	revision     string
	guestSecrets map[string]providers.Secret
	// networks are the secondary ones, for an action that claims addresses.
	networks     []v1alpha1.Reference
	memory       *memory
	token        *jointoken.Token
	controlPlane *bootstrap.ControlPlane
	approvable   []*certificatesv1.CertificateSigningRequest
}

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups=storage.k8s.io,resources=volumeattachments,verbs=list;watch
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
		return 0, r.forget(ctx, name)
	} else if err != nil {
		return 0, err
	}
	if mn.DecodeError != "" {
		// A corrected status does not wake the controller.
		return lifecycle.Recheck, client.IgnoreNotFound(r.reportUndecodable(ctx, mn))
	}
	if mn.DeletionTimestamp == nil {
		if err := finalizer.Set(ctx, r.Client, mn, v1alpha1.MachineFinalizer, true); err != nil {
			return 0, client.IgnoreNotFound(err)
		}
	} else if !controllerutil.ContainsFinalizer(mn, v1alpha1.MachineFinalizer) {
		return 0, nil
	}

	p := &pass{Reconciler: r, memory: r.memories.of(name)}
	p.memory.ownerName = mn.OwnerName()
	err := p.observe(ctx, mn)
	if p.o != nil && (err != nil || p.o.CloudProblem == nil || !p.o.CloudProblem.Queued()) {
		defer p.noteTurn()
	}
	if err != nil {
		return 0, err
	}
	defer p.noteIndex(nodeIndexOf(mn))
	if busy := p.o.CloudProblem; busy != nil && busy.Queued() {
		// A cloud that is only busy says nothing new about the node.
		return wait.Jitter(busy.Backoff(1), 1), nil
	}
	return p.run(ctx, lifecycle.Decide(p.o))
}

// run executes a decision and patches status. It returns when to come back.
func (p *pass) run(ctx context.Context, d lifecycle.Decision) (time.Duration, error) {
	p.d = d
	if err := p.execute(ctx); err != nil || p.d.Action.RemovesFinalizer() {
		return 0, err
	}
	// The allocation has been written, and the create call checks it again, so it needs no pass of its own.
	if p.d.Action == lifecycle.AllocateAddresses {
		if next := lifecycle.Decide(p.o); next.Action == lifecycle.CreateMachine {
			return p.run(ctx, next)
		}
	}
	err := p.patchStatus(ctx)
	p.remember()
	// Skipping the observations between the steps that follow a join saves calls to the cloud.
	if err == nil && p.d.Action.Precedes(lifecycle.WipeUserData) {
		if next := lifecycle.Decide(p.o); p.d.Action.Precedes(next.Action) {
			return p.run(ctx, next)
		}
	}
	return p.d.RequeueAfter, client.IgnoreNotFound(err)
}

func (r *Reconciler) wake(name string) { r.queue.Add(requestFor(name)) }

func (r *Reconciler) owner(name string) providers.Owner {
	return providers.Owner{Cluster: r.ClusterID, Name: name}
}

package managednode

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// admission makes the check and the claim of a name, an address, a turn and a share of a limit one act.
type claims struct {
	sync.RWMutex
	// last names the node that last had the lock to itself.
	last   string
	doubts doubts
}

// claim makes a check, the claim that take notes in status, and its write one act.
func (r *Reconciler) claim(ctx context.Context, w *world, take func() error) error {
	r.claims.Lock()
	defer r.claims.Unlock()
	// An earlier claim must not be forgotten before the cache has it.
	if err := r.awaitLastClaim(ctx); err != nil {
		return err
	}
	r.claims.last = w.mn.Name
	return r.commit(ctx, w, take)
}

// claimOrder is claim for a new machine. Those that cannot compete with each other go side by side, since a write takes long.
func (r *Reconciler) claimOrder(ctx context.Context, w *world, take func() error) error {
	if w.competes() {
		return r.claim(ctx, w, take)
	}
	r.claims.RLock()
	defer r.claims.RUnlock()
	if err := r.awaitLastClaim(ctx); err != nil {
		return err
	}
	return r.commit(ctx, w, take)
}

// competes is false for a machine that needs nothing but an index and its object's own name.
func (w *world) competes() bool {
	return spec.NodeName(w.mn) != w.mn.Name || w.mn.Spec.ControlPlane || len(w.resolved.StaticAddresses()) > 0 || w.group.Spec.Limits.Total != (v1alpha1.Totals{})
}

// awaitLastClaim returns once the cache has that claim and any doubtful one. For the first a read is enough, since it waits for our writes to the object.
func (r *Reconciler) awaitLastClaim(ctx context.Context) error {
	if err := r.claims.doubts.settle(ctx, r.Client, r.Live); err != nil || r.claims.last == "" {
		return err
	}
	return client.IgnoreNotFound(r.Client.Get(ctx, client.ObjectKey{Name: r.claims.last}, &v1alpha1.ManagedNode{}, client.UnsafeDisableDeepCopy))
}

// commit leaves status as before if it fails: the end of the pass would else write the claim without the check.
func (r *Reconciler) commit(ctx context.Context, w *world, take func() error) error {
	before := w.mn.Status.DeepCopy()
	err := take()
	if err == nil {
		if err = r.writeStatus(ctx, w, client.MergeFromWithOptimisticLock{}); err != nil && !apierrors.IsConflict(err) {
			r.claims.doubts.add(w.mn.Name)
		}
	}
	if err != nil {
		w.mn.Status = *before
	}
	return err
}

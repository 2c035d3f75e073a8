package managednode

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/providers"
)

// reclaimed reports whether a cloud that reuses Node names confirms that the machine is gone.
// A Node that outlives such a machine keeps the next machine with its name from joining.
func (w *world) reclaimed() bool {
	return w.traits().PicksNames && w.record() != nil && w.cloudProblem == nil && !w.seen.Busy && w.machine() == nil
}

// observeReclaimed looks at the Node of a machine that is gone. It must run before a failed order is dropped.
func (r *Reconciler) observeReclaimed(ctx context.Context, w *world) (err error) {
	if w.reclaimed() && w.node != nil && !w.leaving() {
		w.kubeletAlive, err = r.renewsLease(ctx, w, w.node)
		return err
	}
	node, err := r.nodeOfLostOrder(ctx, w)
	if node == nil {
		return err
	}
	if !w.failed() && w.seen.Failure == nil {
		// The cloud no longer says why the machine is gone, so only a silent kubelet proves that it is.
		if alive, err := r.renewsLease(ctx, w, node); alive || err != nil {
			return err
		}
		w.seen.Failure = providers.Errorf(providers.Failed, "the cloud removed the machine after its Node %s had registered", node.Name)
	}
	// This keeps the order, which is the only record of the Node, until sweep has removed it.
	w.seen.OrphanedResources = append(w.seen.OrphanedResources, "Node "+node.Name)
	return nil
}

// decideReclaimed adds to s the removal of a Node whose machine is gone. s goes on reporting the missing machine.
func decideReclaimed(w *world, s step) step {
	if w.reclaimed() && w.node != nil && !w.kubeletAlive {
		return s.do(removeStaleNode)
	}
	return s
}

// nodeOfLostOrder returns the Node of a machine that the cloud removed before it had finished building it, or nil.
func (r *Reconciler) nodeOfLostOrder(ctx context.Context, w *world) (*corev1.Node, error) {
	promiser, ok := w.cloud.(providers.Promiser)
	if !ok || !w.reclaimed() || w.fulfilled() || w.record().Handle == "" {
		return nil, nil
	}
	id := promiser.Promise(providers.CreateRequest{Owner: w.owner, InstanceUID: w.record().InstanceUID}, w.record().Handle)
	found, err := r.nodesWith(ctx, byIdentity, nodes.Identities(id, "")...)
	// Others may hold finalizers on the Node, so its end is not awaited.
	if len(found) == 0 || found[0].DeletionTimestamp != nil {
		return nil, err
	}
	return &found[0], nil
}

// sweepNode removes the Node of a lost order once its kubelet is silent.
func (r *Reconciler) sweepNode(ctx context.Context, w *world) error {
	node, err := r.nodeOfLostOrder(ctx, w)
	if node == nil {
		return err
	}
	if alive, err := r.renewsLease(ctx, w, node); alive || err != nil {
		return err
	}
	return r.purgeNode(ctx, node)
}

// renewsLease ignores whether the Node is Ready: a kubelet that is not still runs its pods.
func (r *Reconciler) renewsLease(ctx context.Context, w *world, node *corev1.Node) (bool, error) {
	var lease coordinationv1.Lease
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node.Name}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return lease.Spec.RenewTime != nil && w.now.Sub(lease.Spec.RenewTime.Time) < leaseValidity, nil
}

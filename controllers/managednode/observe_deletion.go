package managednode

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/nodes"
)

// leaseValidity is how long a kubelet's heartbeat counts, as it does for the controller manager.
const leaseValidity = 40 * time.Second

func (r *Reconciler) observeDeletion(ctx context.Context, w *world) (err error) {
	if w.mn.Spec.DeletionProtection && w.deleting() && !w.finishesFirst() {
		// Whenever the protection is lifted, the deletion starts afresh.
		w.mn.Status.Deletion = v1alpha1.DeletionRecord{}
	}
	if w.deleting() {
		if w.uninstalling, err = r.deletedByUninstall(ctx, w.mn); err != nil {
			return err
		}
	}
	if w.markedNode() == nil || w.mn.Status.Deletion.ShutdownAt != nil || w.uninstalling {
		return nil
	}
	if w.machine() == nil {
		w.kubeletAlive, err = r.kubeletAlive(ctx, w)
		return err
	}
	if !w.node.Spec.Unschedulable || w.mn.Status.Deletion.DrainStartedAt == nil {
		return nil
	}
	if w.workload, err = r.Drainer.Observe(ctx, w.node, w.mn.Status.Deletion.DrainStartedAt.Time, w.now); err != nil || w.workload.Self == nil {
		return err
	}
	w.selfCanMove, err = r.hasRefuge(ctx, w.workload.Self)
	return err
}

func (r *Reconciler) kubeletAlive(ctx context.Context, w *world) (bool, error) {
	var lease coordinationv1.Lease
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: w.markedNode().Name}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	renewed := lease.Spec.RenewTime
	return nodes.IsReady(w.markedNode()) && renewed != nil && w.now.Sub(renewed.Time) < leaseValidity, nil
}

// hasRefuge reports whether a Node that is not itself on its way out would take pod.
func (r *Reconciler) hasRefuge(ctx context.Context, pod *corev1.Pod) (bool, error) {
	var list corev1.NodeList
	if err := r.Client.List(ctx, &list); err != nil {
		return false, err
	}
	for i := range list.Items {
		node := &list.Items[i]
		if !drain.Fits(pod, node) {
			continue
		}
		owners, err := r.matching(ctx, byIdentity, nodes.Identity(node))
		if err != nil {
			return false, err
		}
		if len(owners) == 0 || owners[0].DeletionTimestamp == nil {
			return true, nil
		}
	}
	return false, nil
}

package managednode

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/cluster/metrics"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

func (r *Reconciler) removeMember(ctx context.Context, w *world) error {
	return w.plane.Etcd.Remove(ctx, *w.plane.member, w.plane.members)
}

func (r *Reconciler) shutDown(ctx context.Context, w *world) (err error) {
	if stopper, ok := w.cloud.(providers.Stopper); ok {
		err = stopper.ShutDown(ctx, w.machine())
	}
	// A request that never got through is made again. One that the guest cannot follow leads to a power-off.
	if !turnedAway(err) && providers.KindOf(err) != providers.Unavailable {
		stamp(&w.mn.Status.Deletion.ShutdownAt, w.now)
	}
	return err
}

// destroy only starts the deletion: the machine may run on for minutes. Its pods stay until the cloud no longer has it.
func (r *Reconciler) destroy(ctx context.Context, w *world) error {
	if err := r.saveProviderState(ctx, w); err != nil {
		return err
	}
	err := w.cloud.Delete(ctx, w.machine())
	if !turnedAway(err) || w.machine().Power != providers.Running {
		stamp(&w.mn.Status.Deletion.ShutdownAt, w.now)
	}
	if err != nil || !w.traits().PicksNames || w.node == nil {
		return err
	}
	return r.freeNodeName(ctx, w.node)
}

// discard destroys the machine of a failed order.
func (r *Reconciler) discard(ctx context.Context, w *world) error {
	if err := r.saveProviderState(ctx, w); err != nil {
		return err
	}
	return w.cloud.Delete(ctx, w.machine())
}

// saveProviderState precedes a deletion, after which the provider's note may be the only proof that a disk was the machine's.
func (r *Reconciler) saveProviderState(ctx context.Context, w *world) error {
	if stored := w.stored.Status.Machine; stored != nil && stored.ProviderState == w.record().ProviderState {
		return nil
	}
	return r.writeStatus(ctx, w)
}

// freeNodeName deletes a Node whose name the cloud may give to the next machine, whose kubelet would take the Node for its own.
// A Node that has a pod stays, because the pod garbage collector force-deletes the pods of a deleted Node.
func (r *Reconciler) freeNodeName(ctx context.Context, node *corev1.Node) error {
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return fmt.Errorf("listing the pods of Node %s: %w", node.Name, err)
	}
	if len(pods.Items) > 0 {
		return nil
	}
	return r.deleteNode(ctx, node)
}

// turnedAway reports whether it is certain that the cloud has not acted on a call.
func turnedAway(err error) bool {
	return slices.Contains([]providers.Kind{providers.Queued, providers.Throttled, providers.Unauthorized}, providers.KindOf(err))
}

// sweep removes what a machine that is gone, or a failed order, left behind.
func (r *Reconciler) sweep(ctx context.Context, w *world) error {
	if sweeper, ok := w.cloud.(providers.GarbageCollector); ok {
		r.reportUnproven(ctx, w) // The cloud may find it only by way of what is now removed.
		return sweeper.CollectGarbage(ctx, w.owner, *w.order())
	}
	return r.sweepNode(ctx, w)
}

// turnToTwin ends with a machine that is gone, so that the deletion begins anew for its twin.
func (r *Reconciler) turnToTwin(ctx context.Context, w *world) error {
	if err := r.removeNode(ctx, w); err != nil {
		return err
	}
	forgetMachine(w)
	return nil
}

func (r *Reconciler) cleanUp(ctx context.Context, w *world) error {
	if err := r.removeNode(ctx, w); err != nil {
		return err
	}
	return r.release(ctx, w)
}

// removeNode removes what a machine leaves in the cluster. Call it only once the cloud confirms that the machine is gone.
func (r *Reconciler) removeNode(ctx context.Context, w *world) error {
	node := w.node
	if node == nil && w.fulfilled() {
		// The kubelet may have registered in its last moment, and the cache not know yet.
		late := &corev1.Node{}
		if err := r.Live.Get(ctx, client.ObjectKey{Name: spec.NodeName(w.mn)}, late); client.IgnoreNotFound(err) != nil {
			return err
		} else if slices.Contains(identities(w.mn), nodes.Identity(late)) {
			node = late
		}
	}
	if node != nil {
		if err := r.purgeNode(ctx, node); err != nil {
			return err
		}
	}
	if err := r.forgetNodePassword(ctx, w); err != nil {
		return err
	}
	r.reportUnproven(ctx, w)
	return nil
}

// purgeNode force-deletes the pods of a Node whose machine is gone, and then deletes the Node.
func (r *Reconciler) purgeNode(ctx context.Context, node *corev1.Node) error {
	if err := r.Drainer.Purge(ctx, node.Name); err != nil {
		return err
	}
	return r.deleteNode(ctx, node)
}

// deleteNode does not wait for the Node's end, since others may hold finalizers on it.
func (r *Reconciler) deleteNode(ctx context.Context, node *corev1.Node) error {
	if err := r.Client.Delete(ctx, node, client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return nil
}

// reportUnproven names what is left in the cloud because its owner cannot be proven.
// The group gets the Event too, since the ManagedNode may be about to go.
func (r *Reconciler) reportUnproven(ctx context.Context, w *world) {
	if len(w.seen.Unproven) == 0 {
		return
	}
	message := conditions.Bound(fmt.Sprintf("Left in the cloud, because nothing proves that they belong to ManagedNode %s: %s. Delete them there if they are not needed",
		w.mn.Name, strings.Join(w.seen.Unproven, ", ")))
	log.FromContext(ctx).Info(message, "reason", v1alpha1.ReasonResourcesLeft)
	r.Events.Eventf(w.stored, nil, corev1.EventTypeWarning, v1alpha1.ReasonResourcesLeft, "CleanUp", "%s", message)
	if w.group != nil {
		// The related object keeps the Events of different nodes from being merged into one series.
		r.Events.Eventf(w.group, w.stored, corev1.EventTypeWarning, v1alpha1.ReasonResourcesLeft, "CleanUp", "%s", message)
	}
}

// letGo leaves the machine and its Node as they were before the deletion began.
func (r *Reconciler) letGo(ctx context.Context, w *world) error {
	if err := r.disown(ctx, w); err != nil {
		return err
	}
	if w.node != nil {
		if err := r.patchNode(ctx, w, nodes.Uncordon(w.node)); err != nil {
			return err
		}
	} else if err := r.holdAddresses(ctx, w); err != nil {
		return err
	}
	return r.release(ctx, w)
}

// holdAddresses has the group speak for a machine that has no Node to do so, until its next check finds the machine.
func (r *Reconciler) holdAddresses(ctx context.Context, w *world) error {
	if w.group == nil || w.record() == nil || len(w.record().StaticAddresses) == 0 {
		return nil
	}
	group := w.group.DeepCopy()
	for _, address := range w.record().StaticAddresses {
		if held := (v1alpha1.HeldAddress{Address: address, Owner: w.mn.Name}); !slices.Contains(group.Status.HeldAddresses, held) {
			group.Status.HeldAddresses = append(group.Status.HeldAddresses, held)
		}
	}
	return client.IgnoreNotFound(r.Client.Status().Patch(ctx, group, client.MergeFromWithOptions(w.group, client.MergeFromWithOptimisticLock{})))
}

func (r *Reconciler) release(ctx context.Context, w *world) error {
	if err := r.revoke(ctx, w); err != nil {
		return err
	}
	err := finalizer.Set(ctx, r.Client, w.stored, v1alpha1.MachineFinalizer, false)
	if err == nil {
		metrics.EndPhase(w.mn.Status, w.now)
	}
	return client.IgnoreNotFound(err)
}

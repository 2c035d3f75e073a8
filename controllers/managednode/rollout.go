package managednode

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
)

// observePeers reads the group's other nodes that can hold this one back, going by their status.
func (r *Reconciler) observePeers(ctx context.Context, w *world) error {
	found, err := r.matching(ctx, byUnavailable, w.group.Name)
	for i := range found {
		if found[i].Name != w.mn.Name {
			w.peers = append(w.peers, rollout.MemberOf(&found[i]))
		}
	}
	return err
}

// confirmBudget must run within r.claim. It also reads each peer's Node, since after a restart their status may be old.
func (r *Reconciler) confirmBudget(ctx context.Context, w *world, s step) error {
	members, err := r.matching(ctx, byGroup, w.group.Name)
	if err != nil {
		return err
	}
	w.peers = nil
	for i := range members {
		peer := rollout.MemberOf(&members[i])
		if peer.Name == w.mn.Name {
			continue
		}
		if !peer.Down && members[i].Status.NodeName != "" {
			var node corev1.Node
			err := r.Client.Get(ctx, client.ObjectKey{Name: members[i].Status.NodeName}, &node, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			peer.Down = !nodes.IsReady(&node)
		}
		w.peers = append(w.peers, peer)
	}
	if p := budgetProblem(w, s); p != nil {
		return p
	}
	return nil
}

// outageGrace is how long Kubernetes leaves pods on a Node that is not Ready.
const outageGrace = 5 * time.Minute

// budgetProblem says why the group cannot afford s.change, or without one a repair.
func budgetProblem(w *world, s step) *problem.Problem {
	self := rollout.MemberOf(w.mn)
	if s.change == nil {
		return rollout.MayRepair(w.group, self, w.peers)
	}
	self.Down = s.phase != v1alpha1.PhaseReady && (self.Failed || self.Updating || !mayBeBlip(w))
	return rollout.MayUpdate(w.group, self, w.peers)
}

// mayBeBlip reports whether a node that was waiting for its update has only just gone down.
// A short network outage would otherwise start the updates of a whole group at once.
func mayBeBlip(w *world) bool {
	stored := w.stored.Status
	if stored.Update == nil || stored.Phase != v1alpha1.PhaseReady && stored.Phase != v1alpha1.PhaseNotReady {
		return false
	}
	due := meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionUpToDate)
	return stored.Phase == v1alpha1.PhaseReady || due != nil && !stored.PhaseSince.Before(&due.LastTransitionTime) && w.left(stored.PhaseSince, outageGrace) > 0
}

// overBudget reports whether the group could not afford to update this node if it were Ready.
func overBudget(w *world) bool {
	return rollout.MayUpdate(w.group, rollout.Member{Updating: true}, w.peers) != nil
}

// trackUpdated follows an updated node until it has been Ready for minReady.
func trackUpdated(w *world) {
	status := &w.mn.Status
	if status.Updated == nil || !w.joined() {
		return
	}
	health := rollout.Health{Now: w.now}
	if s := readiness(w); s.phase != v1alpha1.PhaseReady {
		health.Problem = conditions.Bound(s.message)
	} else {
		health.LastTransition = nodes.ReadyCondition(w.node).LastTransitionTime.Time
	}
	status.Updated, w.minReadyLeft = rollout.Track(w.group, *status.Updated, health)
}

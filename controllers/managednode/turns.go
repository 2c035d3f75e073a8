package managednode

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

// turns keeps a rollout in order. One edit wakes all of a group's nodes at once, so status cannot
// say yet which of them want an update. A node counts as wanting one until a pass has found otherwise.
type turns struct {
	mu     sync.Mutex
	byName map[string]turn
}

// turn is the outcome of a node's last pass.
type turn struct {
	// node and group describe what that pass had read.
	node, group string
	queued      bool
	notBefore   time.Time
}

func (t *turns) set(name string, outcome turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		t.byName = map[string]turn{}
	}
	t.byName[name] = outcome
}

func (t *turns) forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byName, name)
}

func (t *turns) mayWantTurn(mn *v1alpha1.ManagedNode, group string, now time.Time) bool {
	if mn.IsPaused() || mn.DecodeError != "" || mn.Status.Machine == nil {
		return false
	}
	t.mu.Lock()
	last := t.byName[mn.Name]
	t.mu.Unlock()
	return last.group != group || last.node != requested(mn) || last.queued && !now.Before(last.notBefore)
}

// requested changes with each edit that can make an update due.
func requested(mn *v1alpha1.ManagedNode) string {
	return fmt.Sprint(mn.UID, mn.Generation, mn.IsPaused(), mn.Annotations[v1alpha1.ApproveUpdateAnnotation], mn.Annotations[v1alpha1.RebootAnnotation], mn.Annotations[v1alpha1.ReplaceAnnotation])
}

// groupState changes with each change to the group that can make an update due.
func (p *pass) groupState() string {
	if p.o.Group == nil {
		return ""
	}
	group := p.o.Group
	return fmt.Sprint(p.revision, group.IsPaused(), group.Status.ObservedGeneration, meta.IsStatusConditionTrue(group.Status.Conditions, v1alpha1.ConditionReady))
}

// noteTurn ends a pass. A node that differs and has just taken a step may ask for its turn next.
func (p *pass) noteTurn() {
	queued := p.d.Queued || p.o.Change != nil && p.d.Action != lifecycle.NoAction
	p.turns.set(p.o.Stored.Name, turn{node: requested(p.o.Stored), group: p.groupState(), queued: queued, notBefore: p.d.NotBefore})
}

// confirmBudget is final only within a claim. It wakes the nodes that this one lets go first.
func (p *pass) confirmBudget(ctx context.Context) error {
	members, peers, err := p.readPeerStates(ctx, p.o.Group.Name, p.o.ManagedNode.Name)
	if err != nil {
		return err
	}
	var ahead []*v1alpha1.ManagedNode
	// The fix for a failed node lets nobody go first, since the others are halted until it has run.
	group, yields := p.groupState(), p.d.Phase == v1alpha1.PhaseReady && !rollout.MemberOf(p.o.ManagedNode).Failed
	for i, other := range members {
		if yields && peers[i].Available() && rollout.Order(other, p.o.ManagedNode) < 0 && p.turns.mayWantTurn(other, group, p.o.Now) {
			peers[i].Ahead, ahead = true, append(ahead, other)
		}
	}
	p.record(func(o *lifecycle.Observation) { o.Peers = peers })
	refusal := p.o.BudgetProblem(p.d)
	if refusal != nil {
		slices.SortFunc(ahead, rollout.Order)
		for _, other := range ahead[:min(len(ahead), wokenForBudget)] {
			p.wake(other.Name)
		}
	}
	return refusal.Err()
}

// Peers returns the group's nodes but one, as its budget sees them. Call it within Exclusively.
func (r *Reconciler) Peers(ctx context.Context, group, except string) ([]rollout.Member, error) {
	_, peers, err := r.readPeerStates(ctx, group, except)
	return peers, err
}

// readPeerStates also reads each member's Node, since after a restart its status may be old.
func (r *Reconciler) readPeerStates(ctx context.Context, group, except string) (members []*v1alpha1.ManagedNode, peers []rollout.Member, _ error) {
	all, err := r.matching(ctx, byGroup, group)
	if err != nil {
		return nil, nil, err
	}
	for i := range all {
		mn, peer := &all[i], rollout.MemberOf(&all[i])
		if mn.Name == except {
			continue
		}
		if !peer.Down && mn.Status.NodeName != "" && mn.Status.Phase != v1alpha1.PhaseStopped {
			var node corev1.Node
			err := r.Client.Get(ctx, client.ObjectKey{Name: mn.Status.NodeName}, &node, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
			if client.IgnoreNotFound(err) != nil {
				return nil, nil, err
			}
			peer.Down = !nodes.IsReady(&node)
		}
		members, peers = append(members, mn), append(peers, peer)
	}
	return members, peers, nil
}

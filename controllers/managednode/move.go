package managednode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/providers"
)

// readRole waits for our own writes only if another ManagedNode concerns mn, which is rare.
func (r *Reconciler) readRole(ctx context.Context, mn *v1alpha1.ManagedNode) (move.Role, error) {
	others, err := r.related(ctx, mn, client.DisableReadYourWritesConsistency)
	if err == nil && len(others) > 0 {
		others, err = r.related(ctx, mn)
	}
	return move.RoleOf(mn, others), err
}

// related returns the other ManagedNodes that share one of mn's move.Keys.
func (r *Reconciler) related(ctx context.Context, mn *v1alpha1.ManagedNode, opts ...client.ListOption) (others []v1alpha1.ManagedNode, _ error) {
	for _, key := range move.Keys(mn) {
		found, err := r.matching(ctx, byMoveKey, key, opts...)
		if err != nil {
			return nil, err
		}
		for i := range found {
			if found[i].Name != mn.Name {
				others = append(others, found[i])
			}
		}
	}
	return others, nil
}

func (p *pass) claimOwnerName(ctx context.Context) error {
	return p.claim(ctx, func() error {
		role, err := p.readRole(ctx, p.o.Stored)
		if err == nil && !role.MustClaim {
			return providers.Queuedf(conflictRetry, "Another ManagedNode has just claimed the machine of %s", p.o.Owner.Name)
		}
		p.o = p.o.RecordOwnerClaim()
		return err
	})
}

// handOver writes the successor's status before this object goes, so that one of the two always has the record of the machine.
func (p *pass) handOver(ctx context.Context) error {
	heir := p.o.Role.Successor.DeepCopy()
	heir.Status = p.o.InheritedStatus()
	if err := p.Exclusively(ctx, heir.Name, func() error {
		return p.Client.Status().Patch(ctx, heir, client.MergeFromWithOptions(p.o.Role.Successor, client.MergeFromWithOptimisticLock{}))
	}); err != nil {
		return fmt.Errorf("passing the machine to ManagedNode %s: %w", heir.Name, err)
	}
	p.Events.Eventf(heir, nil, corev1.EventTypeNormal, v1alpha1.ReasonMoved, "Move", "Took over the machine, the addresses and the disks of %s", p.o.ManagedNode.Name)
	return p.withdraw(ctx)
}

// withdraw leaves the join token alone, which belongs to the machine.
func (p *pass) withdraw(ctx context.Context) error {
	if err := p.removeTasks(ctx); err != nil {
		return err
	}
	return client.IgnoreNotFound(finalizer.Set(ctx, p.Client, p.o.Stored.DeepCopy(), v1alpha1.MachineFinalizer, false))
}

// forget drops what is kept in memory of a ManagedNode that is gone. The cloud goes on watching a machine that another has taken over.
func (r *Reconciler) forget(ctx context.Context, name string) error {
	owner := r.memories.of(name).ownerName
	if owner == "" {
		owner = name
	}
	others, err := r.matching(ctx, byMoveKey, owner, client.DisableReadYourWritesConsistency)
	if err != nil {
		return err
	}
	if len(others) == 0 {
		r.Clouds.Forget(r.owner(owner))
	}
	r.memories.forget(name)
	r.turns.forget(name)
	r.indexes.note(name, nodeIndex{})
	return nil
}

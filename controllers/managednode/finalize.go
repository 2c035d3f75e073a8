package managednode

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/finalizer"
	"github.com/managednode/operator/internal/cluster/metrics"
	"github.com/managednode/operator/internal/cluster/nodes"
)

func (p *pass) cleanUp(ctx context.Context) error {
	if err := p.removeNode(ctx); err != nil {
		return err
	}
	return p.removeFinalizer(ctx)
}

// release leaves the machine and its Node as they were before the deletion began.
func (p *pass) release(ctx context.Context) error {
	if err := p.disown(ctx); err != nil {
		return err
	}
	if err := p.editNode(ctx, nodes.Uncordon); err != nil {
		return err
	}
	if err := p.reserveAddresses(ctx); err != nil {
		return err
	}
	return p.removeFinalizer(ctx)
}

// reserveAddresses lists the addresses of a machine that has no Node in the group's status, until the group's next check finds the machine.
func (p *pass) reserveAddresses(ctx context.Context) error {
	o := p.o
	if o.Node != nil || o.Group == nil || o.MachineRecord() == nil || len(o.MachineRecord().StaticAddresses) == 0 {
		return nil
	}
	group := o.Group.DeepCopy()
	for _, address := range o.MachineRecord().StaticAddresses {
		if held := (v1alpha1.HeldAddress{Address: address, Owner: o.Owner.Name}); !slices.Contains(group.Status.HeldAddresses, held) {
			group.Status.HeldAddresses = append(group.Status.HeldAddresses, held)
		}
	}
	return client.IgnoreNotFound(p.Client.Status().Patch(ctx, group, client.MergeFromWithOptions(o.Group.NodeGroup, client.MergeFromWithOptimisticLock{})))
}

func (p *pass) removeFinalizer(ctx context.Context) error {
	if err := errors.Join(p.revokeToken(ctx), p.removeTasks(ctx)); err != nil {
		return err
	}
	err := finalizer.Set(ctx, p.Client, p.o.Stored.DeepCopy(), v1alpha1.MachineFinalizer, false)
	if err == nil {
		metrics.EndPhase(*p.o.Status(), p.o.Now)
	}
	return client.IgnoreNotFound(err)
}

package managednode

import (
	"context"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/providers"
)

// beginOperation records an update or a repair, once all that can be checked beforehand says that it will work.
func (p *pass) beginOperation(ctx context.Context) (err error) {
	part := p.d.Part
	if part != nil && part.Action == v1alpha1.ActionRetaint {
		return p.claim(ctx, func() error { p.o = p.o.RecordBegin(p.d); return nil })
	}
	// Refusing early spares the cloud its checks.
	if err := p.confirmBudget(ctx); err != nil {
		return err
	}
	var size v1alpha1.Size
	if part == nil || part.Action == v1alpha1.ActionReplace {
		size, err = p.dryRun(ctx)
	} else if err = p.checkTask(ctx); part.InCloud {
		size = part.Target.Given
	}
	if err == nil {
		err = p.removeTasks(ctx)
	}
	if err != nil {
		return err
	}
	return p.claim(ctx, func() error {
		if err := p.confirmBudget(ctx); err != nil {
			return err
		}
		if p.o = p.o.RecordBegin(p.d); size == (v1alpha1.Size{}) {
			return nil
		}
		return p.admit(ctx, size)
	})
}

// irrevocable makes an action after which an operation cannot be canceled. That is recorded first.
// Otherwise an operator that died during the action could leave the machine stopped, gone or out of etcd.
func irrevocable(action func(*pass, context.Context) error) func(*pass, context.Context) error {
	return func(p *pass, ctx context.Context) error {
		if err := p.recheckReplacement(ctx); err != nil {
			return err
		}
		if !p.o.ManagedNode.IsChanging() || p.o.Operation().Committed {
			return action(p, ctx)
		}
		if err := p.commit(ctx, func() error { p.o = p.o.RecordCommitted(true); return nil }); err != nil {
			return err
		}
		err := action(p, ctx)
		if hadNoEffect(err) && p.o.Status().Deletion.ShutdownAt == nil {
			p.o = p.o.RecordCommitted(false)
		}
		return err
	}
}

// hadNoEffect reports whether it is certain that the cloud has not acted on a call.
func hadNoEffect(err error) bool {
	return slices.Contains([]providers.Kind{providers.Queued, providers.Throttled, providers.Unauthorized}, providers.KindOf(err))
}

func (p *pass) recheckReplacement(ctx context.Context) error {
	if must, refusal := p.o.MustRecheck(); !must {
		return refusal.Err()
	}
	if err := p.identifyNetworks(ctx); err != nil {
		return err
	}
	size, err := p.dryRun(ctx)
	if err != nil {
		return err
	}
	return p.admit(ctx, size)
}

func (p *pass) failOperation(context.Context) error {
	p.o = p.o.RecordFailure(p.d.Message)
	return nil
}

// endOperation and cancelOperation uncordon the Node before they free the group's budget. A stopped machine's stays cordoned.
func (p *pass) endOperation(ctx context.Context) error {
	err := p.removeTasks(ctx)
	if err == nil && !p.o.RecordEnd(p.d).MachineRecord().Stopped {
		err = p.editNode(ctx, nodes.Uncordon)
	}
	if err == nil {
		p.o = p.o.RecordEnd(p.d)
	}
	return err
}

func (p *pass) cancelOperation(ctx context.Context) error {
	err := p.removeTasks(ctx)
	if err == nil {
		err = p.editNode(ctx, nodes.Uncordon)
	}
	if err == nil {
		p.o = p.o.RecordCancel()
	}
	return err
}

package managednode

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
)

// startTask stores the task, then records it, then creates its Job. So a Job runs what status says, whatever is edited meanwhile.
func (p *pass) startTask(ctx context.Context) (err error) {
	if p.o.Operation().Task == nil {
		err = p.storeTask(ctx)
	}
	if err == nil {
		if err = p.Agent.Start(ctx, p.o.ManagedNode, p.o.Node, p.o.Operation().Task, p.o.Now); err != nil && p.o.TaskOverdue() {
			p.o, err = p.o.RecordNoJob(err), nil
		}
		return err
	}
	if apierrors.IsForbidden(err) || problem.Of(err).Stalled {
		p.o, err = p.o.RecordFailure(problem.Of(err).Message), nil
	}
	return err
}

func (p *pass) storeTask(ctx context.Context) error {
	task, err := p.renderTask(ctx, p.o)
	if err == nil {
		err = p.Agent.Store(ctx, p.o.ManagedNode, task)
	}
	if err != nil {
		return err
	}
	return p.commit(ctx, func() error { p.o = p.o.RecordTask(task); return nil })
}

// renderTask needs no token, since the node has joined.
func (p *pass) renderTask(ctx context.Context, o *lifecycle.Observation) (task cloudinit.Task, err error) {
	edit, guest, group := o.Edit(), o.Resolved.Guest(o.ManagedNode), o.Group
	if edit.NeedsGuest() {
		if guest.Guest, err = group.GuestSettings(p.guestSecrets); err != nil {
			return task, err
		}
	}
	var distribution cloudinit.Distribution
	if group.Nodeadm {
		distribution = cloudinit.Nodeadm{Endpoint: group.Status.APIServer}
	} else if group.Spec.Bootstrap != nil {
		if distribution, err = p.Bootstrap.Resolve(ctx, group.NodeGroup, ""); err != nil {
			return task, err
		}
	}
	if guest.ControlPlane {
		distribution = bootstrap.Server{ExtraConfig: group.Spec.ControlPlane.ExtraConfig}.From(distribution)
	}
	if task, err = cloudinit.NewTask(edit, guest, distribution); err != nil {
		return task, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "the extraConfig of NodeGroup %s: %v", group.Name, err)
	}
	task.ID = o.TaskName()
	return task, nil
}

// checkTask finds out before a drain whether the task of the operation that is about to begin can be started.
func (p *pass) checkTask(ctx context.Context) error {
	if !p.o.NeedsAgent(p.d.Part) {
		return nil
	}
	if _, err := p.renderTask(ctx, p.o.RecordBegin(p.d)); err != nil {
		return err
	}
	if action := p.d.Part.Action; action == v1alpha1.ActionReconfigure || action == v1alpha1.ActionResize {
		if err := p.Agent.CheckRoom(ctx, p.o.Node); err != nil {
			return err
		}
	}
	return p.Agent.Check(ctx, p.o.ManagedNode, p.o.Node)
}

// removeTasks must precede the end of an operation, so that no Job runs later.
func (p *pass) removeTasks(ctx context.Context) error {
	if op := p.o.Operation(); op == nil || op.Ended || op.Action == v1alpha1.ActionReplace {
		return nil
	}
	return p.Agent.Remove(ctx, p.o.ManagedNode)
}

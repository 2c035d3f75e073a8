package vsphere

import (
	"context"

	"github.com/vmware/govmomi/object"

	"github.com/managednode/operator/providers"
)

// step is a task on an existing VM. It is kept in memory only: after a restart
// the VM's state says what is left to do, and every step can be repeated.
type step struct {
	task, vm ref
	// what completes "cannot ...".
	what string
}

// begin follows a step. Until its task ends, the VM's own changes are not worth a notification.
func (s *session) begin(owner providers.Owner, started step) {
	s.steps.Update(owner, func(current *step) { *current = started })
	s.watch.track(owner, started.task)
}

type reader func(context.Context, *conn, providers.Owner) (*vm, error)

// act runs f on owner's VM as find reads it, and follows the task that f returns, if any.
func (c *cloud) act(ctx context.Context, find reader, owner providers.Owner, what string, f func(*conn, *vm) (*object.Task, error)) error {
	return c.session.do(ctx, what, func(conn *conn) error {
		v, err := find(ctx, conn, owner)
		c.session.observed.Delete(owner)
		if err != nil {
			return err
		} else if v == nil {
			return providers.Errorf(providers.NotFound, "cannot %s: it no longer exists", what)
		}
		started, err := f(conn, v)
		if err == nil && started != nil {
			c.session.begin(owner, step{started.Reference(), v.Self, what})
		}
		return err
	})
}

package vsphere

import (
	"context"
	"strings"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// step is a task on an existing VM. It is kept in memory only: after a restart
// the VM's state says what is left to do, and every step can be repeated.
type step struct {
	task ref
	// what completes "cannot ...".
	what string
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
			c.session.steps.Update(owner, func(s *step) { *s = step{started.Reference(), what} })
			c.session.watch.track(owner, v.Self, started.Reference())
		}
		return err
	})
}

func unfinished(state types.TaskInfoState) bool {
	return state == types.TaskInfoStateQueued || state == types.TaskInfoStateRunning
}

// readTask returns nil if vCenter has forgotten the task, as it does ten
// minutes after its end and when it restarts. A failed read is an error.
func readTask(ctx context.Context, conn *conn, r ref) (*types.TaskInfo, error) {
	var t mo.Task
	if err := conn.properties().RetrieveOne(ctx, r, []string{"info"}, &t); isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &t.Info, nil
}

func taskError(info *types.TaskInfo) error {
	if info == nil || info.Error == nil {
		return nil
	}
	return task.Error{LocalizedMethodFault: info.Error}
}

// progress is the state of an owner's tasks.
type progress struct {
	// running are the tasks to wait for.
	running []ref
	failure error
}

func (c *cloud) stepProgress(ctx context.Context, conn *conn, owner providers.Owner) (progress, error) {
	s := c.session.steps.Get(owner)
	if s == (step{}) {
		return progress{}, nil
	}
	info, err := readTask(ctx, conn, s.task)
	if err != nil {
		return progress{}, err
	}
	if info != nil && unfinished(info.State) {
		return progress{running: []ref{s.task}}, nil
	}
	c.session.steps.Forget(owner)
	// These two faults only mean that the VM was already in the wanted state, or gone.
	if err := taskError(info); !fault.Is(err, &types.InvalidPowerState{}) && !isGone(err) {
		return progress{failure: classify(s.what, err)}, nil
	}
	return progress{}, nil
}

// cloneProgress follows a create call whose VM has not been seen yet.
func (c *cloud) cloneProgress(ctx context.Context, conn *conn, owner providers.Owner, record providers.CreateRecord) (p progress, err error) {
	if record.Handle == "" {
		p.running, err = c.unclaimedClones(ctx, conn, owner, record)
		return p, err
	}
	clone := ref{Type: "Task", Value: record.Handle}
	info, err := readTask(ctx, conn, clone)
	switch {
	case err != nil:
		return p, err
	case info == nil || !isClone(info):
		return p, nil
	case unfinished(info.State):
		c.session.clones.claim(owner, record.Handle)
		return progress{running: []ref{clone}}, nil
	case fault.Is(taskError(info), &types.DuplicateName{}):
		// The name may be held by an earlier clone of ours whose answer was lost.
		record.Age = 0
		if p.running, err = c.unclaimedClones(ctx, conn, owner, record); err != nil || len(p.running) > 0 {
			return p, err
		}
	}
	return progress{failure: classify("clone the template", taskError(info))}, nil
}

func isClone(info *types.TaskInfo) bool {
	return strings.HasPrefix(info.DescriptionId, "VirtualMachine.clone")
}

// unclaimedClones returns the running clones of the template that could be
// owner's: a VM cannot be found while it is cloned, and a task does not name its
// target. If the record has an age, only clones that began about that long ago count.
func (c *cloud) unclaimedClones(ctx context.Context, conn *conn, owner providers.Owner, record providers.CreateRecord) ([]ref, error) {
	var template mo.VirtualMachine
	if id := parseProviderState(record.ProviderState).template; id != "" {
		// vCenter does not delete a template while it is being cloned.
		if err := conn.properties().RetrieveOne(ctx, ref{Type: "VirtualMachine", Value: id}, []string{"recentTask"}, &template); err != nil && !isGone(err) {
			return nil, err
		}
	}
	if len(template.RecentTask) == 0 {
		return nil, nil
	}
	var tasks []mo.Task
	if err := conn.properties().Retrieve(ctx, template.RecentTask, []string{"info"}, &tasks); err != nil {
		return nil, err
	}
	now, err := methods.GetCurrentTime(ctx, conn)
	if err != nil {
		return nil, err
	}
	var running []ref
	for _, t := range tasks {
		recent := record.Age == 0 || (now.Sub(t.Info.QueueTime)-record.Age).Abs() < appearsWithin
		if isClone(&t.Info) && unfinished(t.Info.State) && recent && !c.session.clones.claimedByOther(owner, t.Self.Value) {
			running = append(running, t.Self)
		}
	}
	return running, nil
}

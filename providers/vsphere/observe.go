package vsphere

import (
	"context"
	"strings"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// observedTTL is how long a step may rely on the VM that Observe read.
const observedTTL = 2 * time.Second

func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, err error) {
	err = c.session.do(ctx, "read the VM", func(conn *conn) (err error) {
		seen, err = c.observe(ctx, conn, owner, record)
		return err
	})
	return seen, err
}

func (c *cloud) observe(ctx context.Context, conn *conn, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, err error) {
	seen.Scope = conn.ServiceContent.About.InstanceUuid
	// Tasks are read before the VM, so that one that ends in between is not mistaken for one that left nothing.
	var p progress
	cloning := record != nil && !record.Provisioned
	if cloning {
		p, err = c.cloneProgress(ctx, conn, owner, *record)
	} else {
		p, err = c.stepProgress(ctx, conn, owner)
	}
	if err != nil {
		return seen, err
	}
	if cloning && len(p.running) == 1 && p.running[0].Value == record.Handle {
		c.session.watch.track(owner, p.running...)
		seen.Busy = true
		return seen, nil
	}
	c.session.clones.release(owner)
	if len(p.running) == 0 {
		c.session.gpus.end(owner)
	}

	c.session.observed.Delete(owner)
	v, err := p.findVM(ctx, conn, owner)
	switch {
	case err != nil:
		return seen, err
	case v != nil:
		if cloning {
			p = progress{}
		}
		seen.Machines = []*providers.Machine{v.machine()}
		if seen.Machines[0].Host, err = c.session.hostName(ctx, conn, v.Runtime.Host); err != nil {
			return seen, err
		}
		if len(p.running) > 0 {
			c.session.watch.track(owner, p.running...)
			break
		}
		c.session.watch.trackVM(owner, v)
		if m := seen.Machines[0]; !m.Wiped && !m.Adopted {
			c.session.observed.Set(owner, v, observedTTL)
		}
	default:
		c.session.watch.track(owner, p.running...)
		if record != nil && len(p.running) == 0 && p.failure == nil {
			if err := c.confirmAbsence(ctx, conn, parseProviderState(record.ProviderState)); err != nil {
				return seen, err
			}
		}
	}
	seen.Busy, seen.Failure = len(p.running) > 0, p.failure
	return seen, nil
}

// observedVM is findVM for a step that directly follows an observation and destroys nothing. A VM's hardware is slow to read.
func (c *cloud) observedVM(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	cached, _ := c.session.observed.Get(owner)
	if v, ok := cached.(*vm); ok {
		return v, nil
	}
	return findVM(ctx, conn, owner)
}

// confirmAbsence fails unless the places that could hold a VM can be seen: the
// group's folder, and the one that it was last in, unless that has been deleted.
func (c *cloud) confirmAbsence(ctx context.Context, conn *conn, last providerState) error {
	if _, err := c.findScope(ctx, conn); err != nil || last.folder == "" {
		return err
	}
	var folder mo.Folder
	if err := conn.properties().RetrieveOne(ctx, ref{Type: "Folder", Value: last.folder}, []string{"childType"}, &folder); !isGone(err) {
		return err
	}
	return nil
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
	// vm is the one that a clone has just made, or that a step has just succeeded on, if any.
	vm ref
}

// findVM does not search for the VM of a task.
func (p progress) findVM(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	if p.vm != (ref{}) {
		if v, err := readVM(ctx, conn, owner, p.vm); v != nil || err != nil {
			return v, err
		}
	}
	return findVM(ctx, conn, owner)
}

func (c *cloud) stepProgress(ctx context.Context, conn *conn, owner providers.Owner) (progress, error) {
	s := c.session.steps.Get(owner)
	if s == (step{}) {
		return progress{}, nil
	}
	if _, ok := c.session.watch.succeeded(s.task); ok {
		c.session.steps.Forget(owner)
		return progress{vm: s.vm}, nil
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
	if made, ok := c.session.watch.succeeded(clone); ok {
		return progress{vm: made}, nil
	}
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

package bizfly

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

const (
	// How long a step counts as in progress while the server does not show it. Then it may be taken again.
	deleteWithin = 10 * time.Minute
	powerWithin  = 30 * time.Second
	busyPause    = 5 * time.Second
)

// step is a change to a server that the cloud has accepted.
type step struct {
	server string
	// what completes "failed to ...".
	what string
	// done says whether the server shows the change. It is nil for a delete.
	done  func(server) bool
	task  string
	until time.Time
}

// Delete implements providers.Cloud.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.change(ctx, m, func(s server) (*step, error) {
		if s.TaskState == "deleting" && s.changing(c.clock.Now()) {
			return nil, nil
		}
		if taken, err := c.detachBeforeDelete(ctx, m.Owner, s); taken != nil || err != nil {
			return taken, err
		}
		// A root disk that is not listed survives, and any disk that is listed does not.
		body := map[string][]string{"delete_volume": {}}
		if root := s.rootDisk(parseProviderState(m.ProviderState).at(s)); root.ID != "" {
			body["delete_volume"] = []string{root.ID}
		}
		var reply taskReply
		err := c.act(ctx, s, call{what: "delete server " + s.ID, method: http.MethodDelete, path: serverPath(s.ID), into: &reply, body: body})
		return &step{server: s.ID, what: "delete server " + s.ID, task: reply.Task, until: c.clock.Now().Add(deleteWithin)}, err
	})
}

// change takes a step on m's server, if a live read shows that it still has m's ownership tag. A server that is gone needs none.
func (c *cloud) change(ctx context.Context, m *providers.Machine, take func(server) (*step, error)) error {
	id, ok := strings.CutPrefix(m.ProviderID, providerIDPrefix)
	if !ok || id == "" {
		return providers.Errorf(providers.NotFound, "%q is not the provider ID of a Bizfly server", m.ProviderID)
	}
	return c.changes.Do(ctx, func() error {
		s, err := c.readServer(ctx, id)
		if err != nil {
			return err
		}
		defer c.poller.Touch(m.Owner)
		if s == nil {
			return nil
		}
		if s.Tag.Owner() != m.Owner || s.Tag.InstanceUID != m.InstanceUID {
			return providers.Errorf(providers.NotFound, "server %s does not have the ownership tag of %s, so it is left alone", id, m.Owner)
		}
		taken, err := take(*s)
		if err == nil && taken != nil {
			c.work.Update(m.Owner, func(w *work) { w.step = taken })
		}
		return err
	})
}

// act makes a call on a server, and explains a refusal by the server's state.
func (c *cloud) act(ctx context.Context, s server, r call) error {
	r.secrets = []string{c.clusterToken}
	status, err := c.do(ctx, r)
	switch {
	case status == http.StatusNotFound:
		return nil
	case !status.refused() || status == http.StatusTooManyRequests || status == http.StatusUnauthorized:
		return err
	case s.changing(c.clock.Now()), status == http.StatusConflict && !s.Locked:
		return message.RetryAfter(busyPause, message.Reclassify(err, providers.Queued, "", "waiting for the server's current operation to finish"))
	case s.Locked:
		return message.RetryAfter(time.Minute, message.Reclassify(err, providers.Invalid, v1alpha1.ReasonDeletionProtected,
			"the server is locked; unlock it in Bizfly's dashboard"))
	}
	return err
}

// followStep says whether the last step is still in progress, or why it failed. The server's state outweighs the task's.
func (c *cloud) followStep(ctx context.Context, owner providers.Owner, servers []server) (busy bool, failure, err error) {
	st := c.work.Get(owner).step
	if st == nil {
		return false, nil, nil
	}
	at := slices.IndexFunc(servers, func(s server) bool { return s.ID == st.server })
	if now := c.clock.Now(); at >= 0 && now.Before(st.until) && (st.done == nil || !st.done(servers[at])) {
		if st.task == "" || servers[at].changing(now) {
			return true, nil, nil
		}
		task, err := c.followTask(ctx, owner, st.task, false)
		if err != nil || task.state != taskFailed {
			return true, nil, err
		}
		failure = providers.Errorf(providers.Failed, "Bizfly failed to %s%s; its task is %s", st.what, quoted(task.detail), st.task)
	}
	c.work.Update(owner, func(w *work) { w.step = nil })
	return false, failure, nil
}

// resizeWithin allows for a move to another host.
const resizeWithin = 30 * time.Minute

type action struct {
	Name   string `json:"action"`
	Flavor string `json:"flavor_name,omitempty"`
}

type taskReply struct {
	Task string `json:"task_id"`
}

// Resize implements providers.PowerManager. Bizfly keeps a server within its category.
func (c *cloud) Resize(ctx context.Context, m *providers.Machine, size v1alpha1.Size, flavor string) error {
	return c.change(ctx, m, func(s server) (*step, error) {
		var reply taskReply
		where, gib := parseProviderState(m.ProviderState).at(s), (size.DiskSizeInMb+1023)/1024
		r := call{what: "resize server " + s.ID, method: http.MethodPost, path: serverPath(s.ID) + "/action", into: &reply, body: action{"resize", flavor}}
		done := func(s server) bool { return s.Flavor.VCPUs == size.VCPUs && s.Flavor.MemoryMiB == size.MemorySizeInMb }
		if root := s.rootDisk(where); root.ID != "" && root.GiB < gib {
			r.what, r.path, r.body = "grow volume "+root.ID, diskPath(root.ID)+"/action", volumeAction{Type: "extend", GiB: gib}
			done = func(s server) bool { return s.rootDisk(where).GiB >= gib }
		} else if done(s) {
			return nil, nil
		}
		err := c.act(ctx, s, r)
		return &step{server: s.ID, what: r.what, task: reply.Task, done: done, until: c.clock.Now().Add(resizeWithin)}, err
	})
}

// SetPower implements providers.PowerManager. Bizfly has only one way to stop a server.
func (c *cloud) SetPower(ctx context.Context, m *providers.Machine, power providers.PowerAction) error {
	var name string
	var from, to providers.Power
	switch power {
	case providers.PowerOn:
		name, from, to = "start", providers.Stopped, providers.Running
	case providers.PowerOff, providers.ShutDown:
		name, from, to = "stop", providers.Running, providers.Stopped
	case providers.Reset:
		name, from, to = "hard_reboot", providers.Running, providers.Running
	}
	return c.change(ctx, m, func(s server) (*step, error) {
		if s.power() != from || s.TaskState == "powering-off" || s.TaskState == "powering-on" {
			return nil, nil
		}
		// The reply may show the old state, and is not read.
		err := c.act(ctx, s, call{what: name + " server " + s.ID, method: http.MethodPost, path: serverPath(s.ID) + "/action", body: action{Name: name}})
		return &step{server: s.ID, done: func(s server) bool { return s.power() == to }, until: c.clock.Now().Add(powerWithin)}, err
	})
}

// taskPace is the number of lists from one read of a task to the next. Tasks cannot be listed, so each costs a call.
const taskPace = 5

type taskState int

const (
	taskRunning taskState = iota
	taskSucceeded
	taskFailed
	// taskUnknown is a 404: the task has failed, has expired, or is not on record yet.
	taskUnknown
)

// taskStatus is what was last read of a task.
type taskStatus struct {
	id    string
	at    time.Time
	state taskState
	// hasServer is true if the result names a server, and detail is the cloud's message about a failure.
	hasServer bool
	detail    string
}

// followTask reads a task if that is due. It reports a change only on the next call, by
// which time the poller knows that its list may be older than what the task has done.
func (c *cloud) followTask(ctx context.Context, owner providers.Owner, id string, force bool) (taskStatus, error) {
	last := c.work.Get(owner).task
	if last.id != id {
		last = taskStatus{}
	}
	ended := last.state == taskSucceeded || last.state == taskFailed
	if ended || !force && c.clock.Since(last.at) < taskPace*c.interval {
		return last, nil
	}
	next, err := c.readTask(ctx, id)
	if err != nil {
		return last, err
	}
	c.work.Update(owner, func(w *work) { w.task = next })
	if next.state != last.state {
		c.poller.Touch(owner)
		next.state = taskRunning
	}
	return next, nil
}

func (c *cloud) readTask(ctx context.Context, id string) (taskStatus, error) {
	var reply struct {
		Ready bool `json:"ready"`
		// Result may be a server, another object, a string or null.
		Result json.RawMessage `json:"result"`
	}
	t := taskStatus{id: id, at: c.clock.Now()}
	err := c.read(ctx, call{what: "read task " + id, path: "tasks/" + url.PathEscape(id), into: &reply, secrets: []string{c.clusterToken}})
	if providers.KindOf(err) == providers.NotFound {
		t.state = taskUnknown
		return t, nil
	}
	if err != nil || !reply.Ready {
		return t, err
	}
	var result struct {
		ID      string `json:"id"`
		Success *bool  `json:"success"`
	}
	if json.Unmarshal(reply.Result, &result) != nil || result.Success != nil && !*result.Success {
		t.state, t.detail = taskFailed, c.redact(messageOf(reply.Result), c.clusterToken)
	} else {
		t.state, t.hasServer = taskSucceeded, result.ID != ""
	}
	return t, nil
}

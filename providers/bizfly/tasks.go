package bizfly

import (
	"context"
	"encoding/json"
	"net/url"
	"time"

	"github.com/managednode/operator/providers"
)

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

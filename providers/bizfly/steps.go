package bizfly

import (
	"context"
	"net/http"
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
		// The call may be about one of the server's volumes.
		if now, unread := c.readServer(ctx, s.ID); now == nil {
			return unread
		}
	case !status.refused() || status == http.StatusTooManyRequests || status == http.StatusUnauthorized:
		return err
	case s.changing(c.clock.Now()), status == http.StatusConflict && !s.Locked && c.hasChanged(ctx, s):
		return message.RetryAfter(busyPause, message.Reclassify(err, providers.Queued, "", "waiting for the server's current operation to finish"))
	case s.Locked:
		return message.RetryAfter(time.Minute, message.Reclassify(err, providers.Invalid, v1alpha1.ReasonDeletionProtected,
			"the server is locked; unlock it in Bizfly's dashboard"))
	}
	return err
}

// hasChanged reports whether an operation may have begun or ended on a server since it was read.
func (c *cloud) hasChanged(ctx context.Context, before server) bool {
	s, err := c.readServer(ctx, before.ID)
	return err != nil || s == nil || s.changing(c.clock.Now()) || s.Status != before.Status || s.Updated != before.Updated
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

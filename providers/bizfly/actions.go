package bizfly

import (
	"context"
	"net/http"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nova"
)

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
		where, gib := parseProviderState(m.ProviderState).at(s), nova.GiB(int64(size.DiskSizeInMb))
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

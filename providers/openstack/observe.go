package openstack

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nova"
)

// Observe implements providers.Cloud. For a machine at rest it makes no call.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, _ error) {
	servers, stale, err := c.poller.Get(ctx, owner)
	if err != nil {
		return seen, err
	}
	account := c.account.Load() // A list has succeeded.
	if len(servers) == 0 && record != nil && !stale {
		var left orphans
		if err := c.reads.Do(ctx, func() (err error) { left, err = c.findOrphans(ctx, owner, *record); return err }); err != nil {
			return seen, err
		}
		if servers = left.unlisted; len(servers) == 0 {
			seen = absent(*record, left)
		}
	}
	for _, s := range servers {
		if s.unread != nil {
			return providers.Observation{}, s.unread
		}
		now := c.clock.Now()
		if seen.Busy = seen.Busy || s.changing(now); !s.building(now) {
			m := c.machine(s, account.region)
			m.Report = c.reports.Get(m, record, func() ([]byte, error) { return c.consoleLog(ctx, s) })
			seen.Machines = append(seen.Machines, m)
		}
	}
	failed := len(seen.Machines) > 0 && !slices.ContainsFunc(servers, func(s server) bool { return s.Status != nova.Error })
	if failed && record != nil && !record.Provisioned {
		seen.Failure = seen.Machines[0].Fault
	}
	seen.Scope, seen.Busy = account.scope(), seen.Busy || stale
	c.poller.Follow(owner, seen.Busy)
	return seen, nil
}

// absent is the observation when no server can be read.
func absent(record providers.CreateRecord, left orphans) providers.Observation {
	accepted := !record.Provisioned && (record.Handle != "" || left.blocked != nil)
	switch {
	case accepted && (record.Age < resendAfter || left.blocked != nil && record.Age < appearsWithin):
		return providers.Observation{Busy: true}
	case accepted && left.blocked == nil:
		return providers.Observation{OrphanedResources: left.names(), Failure: providers.Errorf(providers.Failed, "server %s was deleted before it was built", record.Handle)}
	}
	return providers.Observation{OrphanedResources: left.names()}
}

func (c *cloud) consoleLog(ctx context.Context, s server) ([]byte, error) {
	var log struct{ Output string }
	read := call{what: "read the console log", service: compute, path: s.path() + "/action", body: json.RawMessage(`{"os-getConsoleOutput":{"length":1000}}`), into: &log}
	err := c.reads.Do(ctx, func() error { return c.do(ctx, read) })
	return []byte(log.Output), err
}

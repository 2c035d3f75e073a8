package bizfly

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/poll"
)

// Observe implements providers.Cloud. For a machine at rest it makes no call.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (providers.Observation, error) {
	servers, stale, err := c.poller.Get(ctx, owner)
	if err != nil {
		return providers.Observation{}, err
	}
	seen, err := c.observe(ctx, owner, record, servers, stale)
	if err != nil {
		return providers.Observation{}, err
	}
	c.poller.Follow(owner, seen.Busy)
	seen.Scope, err = c.scope(ctx)
	return seen, err
}

func (c *cloud) observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord, servers []server, stale bool) (providers.Observation, error) {
	c.rememberBootDisk(owner, servers)
	if stale && (pending(record) || len(servers) == 0) {
		return providers.Observation{Busy: true}, nil
	}
	outcome, err := c.followCreate(ctx, owner, record, servers)
	if err != nil || outcome.running {
		return providers.Observation{Busy: true}, err
	}
	if len(servers) == 0 && record != nil {
		left, err := c.findOrphans(ctx, owner, *record)
		if err != nil {
			return providers.Observation{}, err
		}
		if servers = left.unlisted; len(servers) == 0 {
			return absent(record, outcome, left), nil
		}
	}
	seen, err := c.present(ctx, record, outcome, servers, parseProviderState(ptr.Deref(record, providers.CreateRecord{}).ProviderState))
	if err != nil {
		return seen, err
	}
	if stale {
		seen.Busy = true
		return seen, nil
	}
	busy, failure, err := c.followStep(ctx, owner, servers)
	if seen.Busy = seen.Busy || busy; failure != nil {
		seen.Failure = failure
	}
	return seen, err
}

func pending(record *providers.CreateRecord) bool { return record != nil && !record.Provisioned }

// createOutcome is what the task of a create call says about it. The zero value says nothing.
type createOutcome struct {
	running bool
	// expected is true while a server may still appear.
	expected bool
	failure  error
}

func (c *cloud) followCreate(ctx context.Context, owner providers.Owner, record *providers.CreateRecord, servers []server) (createOutcome, error) {
	if !pending(record) || record.Handle == "" {
		return createOutcome{}, nil
	}
	built := slices.ContainsFunc(servers, func(s server) bool { return !s.building() })
	if built && record.Age >= appearsWithin {
		return createOutcome{}, nil
	}
	task, err := c.followTask(ctx, owner, record.Handle, built)
	switch {
	case err != nil && built:
		return createOutcome{}, nil // The server's own state is enough.
	case err != nil:
		return createOutcome{}, err
	case task.state == taskRunning:
		return createOutcome{running: record.Age < poll.StalledAfter || c.work.Get(owner).task.state != taskRunning}, nil
	case task.hasServer:
		return createOutcome{expected: record.Age < appearsWithin}, nil
	case task.state == taskUnknown && record.Age < resendAfter:
		return createOutcome{expected: true}, nil
	}
	// The cloud gives no error code. Another flavor or zone is the one remedy that needs no person.
	return createOutcome{failure: providers.Errorf(providers.SoldOut, "Bizfly accepted the request and then failed to build the server%s; its task is %s", quoted(task.detail), record.Handle)}, nil
}

// absent is the observation when no server can be read.
func absent(record *providers.CreateRecord, outcome createOutcome, left orphans) providers.Observation {
	switch {
	case outcome.expected, pending(record) && left.blocked != nil && record.Age < appearsWithin:
		return providers.Observation{Busy: true}
	case left.blocked != nil:
		// Something of ours is attached to a server, so the create call may well have succeeded.
		return providers.Observation{OrphanedResources: left.names(), Unproven: left.unproven}
	}
	return providers.Observation{Failure: outcome.failure, OrphanedResources: left.names(), Unproven: left.unproven}
}

func (c *cloud) present(ctx context.Context, record *providers.CreateRecord, outcome createOutcome, servers []server, state providerState) (seen providers.Observation, err error) {
	var built []server
	for _, s := range servers {
		if s.building() && (record == nil || record.Age < poll.StalledAfter) {
			seen.Busy = true
			continue
		}
		built, seen.Busy = append(built, s), seen.Busy || !s.building() && s.changing(c.clock.Now())
	}
	if len(built) == 0 {
		return seen, nil
	}
	if state.searching() && (state.Resent || state.at(built[0]).Root == "") {
		// The IDs are recorded now, because the search by name ends here.
		disks, err := c.unprovenDisks(ctx, state)
		if err != nil {
			return seen, err
		}
		state.Unproven = make([]string, len(disks))
		for i, d := range disks {
			state.Unproven[i] = d.ID
		}
		slices.Sort(state.Unproven)
	}
	for _, s := range built {
		seen.Machines = append(seen.Machines, s.machine(c.endpoint.region, state))
	}
	// A server that works outweighs what its task says.
	if outcome.failure != nil && !slices.ContainsFunc(servers, func(s server) bool { return s.Status != nova.Error }) {
		seen.Failure = outcome.failure
		for _, m := range seen.Machines {
			m.Fault = outcome.failure
		}
	}
	return seen, nil
}

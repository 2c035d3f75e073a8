package bizfly

import (
	"context"
	"slices"

	"github.com/managednode/operator/providers"
)

// Observe implements providers.Cloud. For a machine at rest it makes no call.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, order *providers.CreateRecord) (providers.Observation, error) {
	servers, stale, err := c.poller.Get(ctx, owner)
	if err != nil {
		return providers.Observation{}, err
	}
	seen, err := c.observe(ctx, owner, order, servers, stale)
	if err != nil {
		return providers.Observation{}, err
	}
	c.poller.Follow(owner, seen.Busy)
	seen.Scope, err = c.scope(ctx)
	return seen, err
}

func (c *cloud) observe(ctx context.Context, owner providers.Owner, order *providers.CreateRecord, servers []server, stale bool) (providers.Observation, error) {
	c.rememberBootDisk(owner, servers)
	if stale && (awaited(order) || len(servers) == 0) {
		return providers.Observation{Busy: true}, nil
	}
	fate, err := c.followOrder(ctx, owner, order, servers)
	if err != nil || fate.running {
		return providers.Observation{Busy: true}, err
	}
	if len(servers) == 0 && order != nil {
		left, err := c.survey(ctx, owner, *order)
		if err != nil {
			return providers.Observation{}, err
		}
		if servers = left.unlisted; len(servers) == 0 {
			return absent(order, fate, left), nil
		}
	}
	seen, err := c.present(ctx, order, fate, servers, whereaboutsOf(order))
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

func awaited(order *providers.CreateRecord) bool { return order != nil && !order.Provisioned }

// fate is what an order's task says of it. The zero value says nothing.
type fate struct {
	running bool
	// promised is true while a server may still come into view.
	promised bool
	failure  error
}

func (c *cloud) followOrder(ctx context.Context, owner providers.Owner, order *providers.CreateRecord, servers []server) (fate, error) {
	if !awaited(order) || order.Handle == "" {
		return fate{}, nil
	}
	built := slices.ContainsFunc(servers, func(s server) bool { return !s.building() })
	if built && order.Age >= appearsWithin {
		return fate{}, nil
	}
	task, err := c.followTask(ctx, owner, order.Handle, built)
	switch {
	case err != nil && built:
		return fate{}, nil // The server speaks for itself.
	case err != nil:
		return fate{}, err
	case task.state == taskRunning:
		return fate{running: order.Age < stuckAfter || c.workOf(owner).task.state != taskRunning}, nil
	case task.yielded:
		return fate{promised: order.Age < appearsWithin}, nil
	case task.state == taskUnknown && order.Age < resendAfter:
		return fate{promised: true}, nil
	}
	// The cloud has no code for why. Another flavour or zone is the one remedy that needs no person.
	return fate{failure: providers.Errorf(providers.SoldOut, "Bizfly accepted the order and then failed to build the server%s; its task is %s", quoted(task.words), order.Handle)}, nil
}

// absent is the observation when no server can be read.
func absent(order *providers.CreateRecord, f fate, left remains) providers.Observation {
	switch {
	case f.promised, awaited(order) && left.held != nil && order.Age < appearsWithin:
		return providers.Observation{Busy: true}
	case left.held != nil:
		// Something of ours is attached to a server, so the order may well have succeeded.
		return providers.Observation{OrphanedResources: left.names(), Unproven: left.unproven}
	}
	return providers.Observation{Failure: f.failure, OrphanedResources: left.names(), Unproven: left.unproven}
}

func (c *cloud) present(ctx context.Context, order *providers.CreateRecord, f fate, servers []server, w providerState) (seen providers.Observation, err error) {
	var built []server
	for _, s := range servers {
		if s.building() && (order == nil || order.Age < stuckAfter) {
			seen.Busy = true
			continue
		}
		built, seen.Busy = append(built, s), seen.Busy || !s.building() && s.changing(c.clock.Now())
	}
	if len(built) == 0 {
		return seen, nil
	}
	if w.searching() && (w.Resent || w.at(built[0]).Root == "") {
		if w.Strays, err = c.findStrays(ctx, w); err != nil {
			return seen, err
		}
	}
	for _, s := range built {
		seen.Machines = append(seen.Machines, s.machine(c.endpoint.region, w))
	}
	// A server that works outweighs what its task says.
	if f.failure != nil && !slices.ContainsFunc(servers, func(s server) bool { return s.Status != statusError }) {
		seen.Failure = f.failure
		for _, m := range seen.Machines {
			m.Fault = f.failure
		}
	}
	return seen, nil
}

package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/managednode/operator/providers"
)

// pending is what a session has lately done or seen for an owner.
type pending struct {
	// effect is what the calls on an instance lead to.
	effect
	// missingSince is when reads stopped showing an instance that was never seen terminated.
	missingSince time.Time
	volumes      []recentVolume
	// volumeTokens has the client token of each call to create a volume that got no answer.
	volumeTokens []volumeToken
}

// effect has zero values for what has not been changed.
type effect struct {
	instance, kind string
	states         []types.InstanceStateName
	rootGiB        int32
	until          time.Time
}

// effectWindow bounds the wait for an effect, which someone else may have undone.
const effectWindow = 2 * time.Minute

func (e effect) missing(i instance, now time.Time) bool {
	return i.id == e.instance && now.Before(e.until) &&
		(e.states != nil && !slices.Contains(e.states, i.state) || e.kind != "" && e.kind != i.kind || i.root().gib < e.rootGiB)
}

// expect keeps the instance Busy while reads do not show the effect of a call that has succeeded. It returns err.
func (s *session) expect(i instance, err error, change func(*effect)) error {
	if err == nil {
		s.pending.Update(i.owner(), func(p *pending) {
			if p.instance != i.id || s.clock.Now().After(p.until) {
				p.effect = effect{instance: i.id}
			}
			change(&p.effect)
			p.until = s.clock.Now().Add(effectWindow)
		})
	}
	return err
}

// Observe implements providers.Cloud. For a machine at rest it makes no call.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, _ error) {
	c.queue.serve(owner.Cluster)
	all, stale, err := c.poller.Get(ctx, owner)
	if err != nil {
		return seen, err
	}
	// An old read can still show the machine that the recorded one replaces.
	live := slices.DeleteFunc(slices.Clone(all), func(i instance) bool {
		return !i.exists() || i.state == shuttingDown && record != nil && record.InstanceUID != "" && record.InstanceUID != i.tags[tagInstanceUID]
	})
	if len(live) == 0 && record != nil {
		if seen, live, err = c.absent(ctx, owner, *record, all); err != nil {
			c.poller.Follow(owner, providers.KindOf(err) == providers.Queued)
			return seen, err
		}
	} else if !c.pending.Get(owner).missingSince.IsZero() {
		c.pending.Update(owner, func(p *pending) { p.missingSince = time.Time{} })
	}
	c.addMachines(ctx, &seen, live, record)
	seen.Busy = seen.Busy || stale
	// An instance that is stopping is not Busy, since one that is stuck there must be forced off or terminated.
	c.poller.Follow(owner, seen.Busy || slices.ContainsFunc(live, func(i instance) bool { return i.state == stopping }))
	seen.Scope, err = c.scope(ctx)
	return seen, err
}

func (c *cloud) addMachines(ctx context.Context, seen *providers.Observation, live []instance, record *providers.CreateRecord) {
	for _, i := range live {
		passing := i.state == starting || i.state == shuttingDown
		// Until an instance has run, EC2 may still terminate it, which is a failed launch and not a lost machine.
		if record != nil && !record.Provisioned && (passing || i.size.DiskSizeInMb == 0 && record.Age < lagWindow) {
			seen.Busy = true
			continue
		}
		m := c.machine(i)
		m.Report = c.reports.Get(m, record, func() ([]byte, error) { return c.consoleOutput(ctx, i) })
		seen.Machines, seen.Busy = append(seen.Machines, m), seen.Busy || passing || c.pending.Get(i.owner()).missing(i, c.clock.Now())
	}
}

// absent is for an owner that has a record, and no instance in the list but terminated ones. It returns an instance that the list has missed.
func (c *cloud) absent(ctx context.Context, owner providers.Owner, record providers.CreateRecord, listed []instance) (seen providers.Observation, live []instance, err error) {
	state := parseProviderState(record.ProviderState)
	var found *instance
	if n := slices.IndexFunc(listed, func(i instance) bool { return i.tags[tagInstanceUID] == record.InstanceUID }); n >= 0 {
		found = &listed[n]
	} else if id := cmp.Or(state.Instance, record.Handle); id != "" && !record.Gone {
		// A terminated instance loses its tags after a while.
		if err := c.reads.Do(ctx, func() (err error) { found, err = c.readInstance(ctx, id); return err }); err != nil {
			return seen, nil, err
		} else if found != nil && found.exists() && found.owner() == owner {
			return seen, []instance{*found}, nil
		}
	}
	if seen, err = c.explainAbsence(owner, record, found); err == nil && !seen.Busy {
		seen.OrphanedResources, err = c.orphans(ctx, state)
	}
	return seen, nil, err
}

// explainAbsence takes what EC2 still shows of the recorded instance, or nil.
func (c *cloud) explainAbsence(owner providers.Owner, record providers.CreateRecord, found *instance) (seen providers.Observation, _ error) {
	switch id, ended := parseProviderState(record.ProviderState).Instance, found != nil && !found.exists(); {
	case ended && !record.Provisioned:
		seen.Failure = launchFailure(*found)
	case ended && found.reasonCode == reclaimed:
		seen.Gone = "AWS has reclaimed the spot instance"
	case ended:
		seen.Gone = "the instance was terminated (" + found.why() + ")"
	case !record.Provisioned && record.Handle != "" && record.Handle != handleTerminated && record.Age < listedFor:
		seen.Busy = true
	case !record.Provisioned && record.Handle != "":
		seen.Failure = providers.Errorf(providers.Failed, "EC2 accepted the launch, and no longer lists the instance")
	case id != "" && !record.Gone:
		if err := c.awaitLag(owner, id); err != nil {
			return seen, err
		} else if found == nil { // Otherwise it exists, and someone has removed its tags.
			seen.Gone = "EC2 no longer lists the instance"
		}
	}
	return seen, nil
}

// awaitLag fails until an instance has been missing for so long that no lagging read explains it.
func (c *cloud) awaitLag(owner providers.Owner, id string) (err error) {
	c.pending.Update(owner, func(p *pending) {
		if p.missingSince.IsZero() {
			p.missingSince = c.clock.Now()
		}
		if c.clock.Since(p.missingSince) < lagWindow {
			err = providers.Queuedf(c.options.PollInterval, "EC2 does not show instance %s with its ownership tag; waiting up to %s, since its reads lag", id, lagWindow)
		}
	})
	return err
}

func (c *cloud) consoleOutput(ctx context.Context, i instance) (log []byte, _ error) {
	err := c.reads.Do(ctx, func() error {
		out, err := call(ctx, c.client, c.ec2().GetConsoleOutput, &ec2.GetConsoleOutputInput{InstanceId: &i.id, Latest: new(true)})
		log, _ = base64.StdEncoding.DecodeString(text(out.Output)) // What cannot be decoded has no report.
		return err
	})
	return log, err
}

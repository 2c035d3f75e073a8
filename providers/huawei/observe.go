package huawei

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Observe implements providers.Cloud.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, recorded *providers.CreateRecord) (providers.Observation, error) {
	nodes, stale, err := c.poller.Get(ctx, owner)
	if err != nil {
		return providers.Observation{}, err
	}
	seen := providers.Observation{Scope: c.scope(), Busy: stale}
	record := value(recorded)
	pending := recorded != nil && !record.Provisioned && !slices.ContainsFunc(nodes, func(n node) bool { return n.tag.matches(record.InstanceUID) })

	// The list may lag, so what was recorded is looked up before it is called absent.
	var unlisted *node
	switch {
	case stale:
	case pending && record.Handle != "":
		unlisted, err = c.followCreate(ctx, owner, record, &seen)
	case len(nodes) == 0 && record.ProviderState != "":
		unlisted, err = c.readRecorded(ctx, owner, record, record.ProviderState)
	}
	if err != nil {
		return providers.Observation{}, err
	}
	if unlisted != nil {
		nodes = append(slices.Clone(nodes), *unlisted)
	}

	for _, n := range nodes {
		_, deleteRequested := c.deletions.Get(n.uid)
		seen.Busy = seen.Busy || deleteRequested || n.phase.building()
		if !n.phase.building() {
			seen.Machines = append(seen.Machines, c.machine(ctx, owner, record, n, deleteRequested))
		}
	}
	if len(seen.Machines) == 0 {
		seen.PromisedID = parseHandle(record.Handle).uid
	}
	c.poller.Follow(owner, seen.Busy || pending && seen.Failure == nil && record.Age < appearsWithin)
	return seen, nil
}

// followCreate finds out what has become of an accepted create call whose node is not listed. It records
// that in seen, and returns the node if the list has taken too long to show it.
func (c *cloud) followCreate(ctx context.Context, owner providers.Owner, record providers.CreateRecord, seen *providers.Observation) (*node, error) {
	handle := parseHandle(record.Handle)
	// The job comes first: once it has ended, a node that is not there will not come.
	j, jobErr := c.job(ctx, owner, handle.job)
	n, err := c.readRecorded(ctx, owner, record, handle.uid)
	young := record.Age < appearsWithin
	switch {
	case err != nil:
		return nil, err
	case n != nil && !young:
		return n, nil
	case n != nil:
		seen.Busy = true
	case jobErr != nil:
		return nil, jobErr
	case j.failed():
		seen.Failure = j.explain("CCE failed to build the node, and deleted it")
	default:
		seen.Busy = j.running() || young
	}
	return nil, nil
}

// readRecorded reads a node that was recorded as owner's. One that has lost its ownership tag must not be changed, but is not gone.
func (c *cloud) readRecorded(ctx context.Context, owner providers.Owner, record providers.CreateRecord, uid string) (*node, error) {
	if uid == "" {
		return nil, nil
	}
	n, err := c.showNode(ctx, uid)
	if n == nil || n.tag.key == keyOf(owner) {
		return n, err
	}
	return nil, providers.Invalidf(v1alpha1.ReasonMachineInaccessible,
		"the CCE node %s was renamed to %q, which removed its ownership tag; rename it to %s, or delete it in the CCE console",
		uid, n.name, newTag(owner, cmp.Or(record.InstanceUID, uid)))
}

func (c *cloud) machine(ctx context.Context, owner providers.Owner, record providers.CreateRecord, n node, deleteRequested bool) *providers.Machine {
	m := &providers.Machine{
		Owner: owner, InstanceUID: n.tag.instanceUID, ProviderID: n.uid, SystemUUID: n.serverID,
		Power: providers.Running, Size: c.catalog.size(ctx, n.flavor), Flavor: n.flavor, Zone: n.zone,
		Location: fmt.Sprintf("%s/%s/%s", c.region, c.cluster, n.name), ProviderState: n.uid, Addresses: slices.Clone(n.addresses),
	}
	m.Size.DiskSizeInMb, m.Disks = n.rootGiB*1024, n.disks()
	if n.tag.matches(record.InstanceUID) {
		m.InstanceUID = record.InstanceUID
	}
	// Any other phase, known or not, leaves it to the Node to say whether the machine is healthy.
	switch {
	case n.phase == deleting && deleteRequested:
		// Not Stopped: the guest may run until the node is gone.
		m.Power, m.Fault = providers.Broken, providers.Errorf(providers.Failed, "CCE is deleting the node")
	case n.phase == deleting:
		m.Power, m.Fault = providers.Broken, c.fault(ctx, owner, n, "CCE shows the node as Deleting, so it has failed or is being removed")
	case n.phase.failed():
		m.Power, m.Fault = providers.Broken, c.fault(ctx, owner, n, "the CCE node is in phase "+string(n.phase))
	}
	return m
}

// fault leaves out the job's reason if that cannot be read, since a broken node must stay deletable.
func (c *cloud) fault(ctx context.Context, owner providers.Owner, n node, what string) error {
	j, _ := c.job(ctx, owner, n.job)
	return j.explain(what)
}

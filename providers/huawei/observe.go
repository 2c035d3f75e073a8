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
	order := value(recorded)
	awaited := recorded != nil && !order.Provisioned && !slices.ContainsFunc(nodes, func(n node) bool { return n.mark.begins(order.InstanceUID) })

	// The list may lag, so what was recorded is looked up before it is called absent.
	var unlisted *node
	switch {
	case stale:
	case awaited && order.Handle != "":
		unlisted, err = c.trace(ctx, owner, order, &seen)
	case len(nodes) == 0 && order.ProviderState != "":
		unlisted, err = c.recall(ctx, owner, order, order.ProviderState)
	}
	if err != nil {
		return providers.Observation{}, err
	}
	if unlisted != nil {
		nodes = append(slices.Clone(nodes), *unlisted)
	}

	for _, n := range nodes {
		leaving := c.awaitsDeletion(owner, n.uid)
		seen.Busy = seen.Busy || leaving || n.phase.building()
		if !n.phase.building() {
			seen.Machines = append(seen.Machines, c.machine(ctx, owner, order, n, leaving))
		}
	}
	c.poller.Follow(owner, seen.Busy || awaited && seen.Failure == nil && order.Age < appearsWithin)
	return seen, nil
}

// trace finds out what has become of an accepted order whose node is not listed. It notes
// that in seen, and returns the node if the list has taken too long to show it.
func (c *cloud) trace(ctx context.Context, owner providers.Owner, order providers.CreateRecord, seen *providers.Observation) (*node, error) {
	receipt := parseReceipt(order.Handle)
	// The job comes first: once it has ended, a node that is not there will not come.
	j, jobErr := c.job(ctx, owner, receipt.job)
	n, err := c.recall(ctx, owner, order, receipt.uid)
	young := order.Age < appearsWithin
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
		seen.Failure = j.explain("CCE gave up on the node and took it back")
	default:
		seen.Busy = j.running() || young
	}
	return nil, nil
}

// recall reads a node that was recorded as owner's. One that has lost its mark is neither ours to change, nor gone.
func (c *cloud) recall(ctx context.Context, owner providers.Owner, order providers.CreateRecord, uid string) (*node, error) {
	if uid == "" {
		return nil, nil
	}
	n, err := c.showNode(ctx, uid)
	if n == nil || n.mark.key == keyOf(owner) {
		return n, err
	}
	return nil, providers.Invalidf(v1alpha1.ReasonMachineInaccessible,
		"the CCE node %s was renamed to %q, and its name is what marks it as this ManagedNode's; rename it to %s, or delete it in the CCE console",
		uid, n.name, newMark(owner, cmp.Or(order.InstanceUID, uid)))
}

func (c *cloud) machine(ctx context.Context, owner providers.Owner, order providers.CreateRecord, n node, leaving bool) *providers.Machine {
	m := &providers.Machine{
		Owner: owner, InstanceUID: n.mark.instanceUID, ProviderID: n.uid, SystemUUID: n.serverID,
		Power: providers.Running, Size: c.catalog.size(ctx, n.flavor), Flavor: n.flavor, Zone: n.zone,
		Location: fmt.Sprintf("%s/%s/%s", c.region, c.cluster, n.name), ProviderState: n.uid, Addresses: slices.Clone(n.addresses),
	}
	m.Size.DiskSizeInMb, m.Disks = n.rootGiB*1024, n.disks()
	if n.mark.begins(order.InstanceUID) {
		m.InstanceUID = order.InstanceUID
	}
	// Any other phase, known or not, leaves it to the Node to say whether the machine is well.
	switch {
	case n.phase == deleting && leaving:
		// Not Stopped: the guest may run until the node is gone.
		m.Power, m.Fault = providers.Broken, providers.Errorf(providers.Failed, "CCE is deleting the node")
	case n.phase == deleting:
		m.Power, m.Fault = providers.Broken, c.fault(ctx, owner, n, "CCE shows the node as Deleting, so it has failed or is being removed")
	case n.phase.failed():
		m.Power, m.Fault = providers.Broken, c.fault(ctx, owner, n, "the CCE node is in phase "+string(n.phase))
	}
	return m
}

// fault does without the job's reason if that cannot be had, since a broken node must stay deletable.
func (c *cloud) fault(ctx context.Context, owner providers.Owner, n node, what string) error {
	j, _ := c.job(ctx, owner, n.job)
	return j.explain(what)
}

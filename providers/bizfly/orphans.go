package bizfly

import (
	"context"
	"slices"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// orphans is what the cloud still has for an owner that has no server in the list.
type orphans struct {
	ports []port
	disks []disk
	// leave names the Node that BKE has yet to be told of, or is empty.
	leave string
	// unlisted are the owner's servers that the list has missed.
	unlisted []server
	// blocked is set while a port or disk is attached to a server that cannot be read, and so may only be hidden.
	blocked error
	// unproven describes what matches by name alone. It is never deleted.
	unproven []string
}

func (r orphans) names() (names []string) {
	for _, p := range r.ports {
		names = append(names, "network interface "+p.Name)
	}
	for _, d := range r.disks {
		names = append(names, "volume "+d.ID)
	}
	if r.leave != "" {
		names = append(names, "BKE's record of node "+r.leave)
	}
	return names
}

func stillAttached(what, server string) error {
	return message.RetryAfter(busyPause, providers.Errorf(providers.Unavailable,
		"%s is attached to server %s, which Bizfly does not list as this node's; if this persists, detach it in Bizfly's dashboard", what, server))
}

// findOrphans reads live. It follows each attachment to its server: what someone has put to use elsewhere is no longer ours.
func (c *cloud) findOrphans(ctx context.Context, owner providers.Owner, record providers.CreateRecord) (r orphans, err error) {
	state := parseProviderState(record.ProviderState)
	if r.ports, err = c.ownPorts(ctx, owner); err != nil {
		return r, err
	}
	root := state.Root
	if known := c.work.Get(owner).bootDisk; root == "" && known.instanceUID == record.InstanceUID {
		root = known.id
	}
	if r.disks, err = c.readDisks(ctx, []string{root}); err != nil {
		return r, err
	}
	// A create call without a task or a port was refused or never sent, so a disk of its name is someone else's.
	if !state.searching() || record.Handle != "" || len(r.ports) > 0 {
		if r.unproven, err = c.describeUnproven(ctx, owner, state, r.disks); err != nil {
			return r, err
		}
	}
	ids := []string{state.Server}
	for _, p := range r.ports {
		ids = append(ids, p.Server)
	}
	for _, d := range r.disks {
		ids = append(ids, d.server())
	}
	foreign := map[string]bool{}
	for _, id := range distinct(ids) {
		switch s, err := c.readServer(ctx, id); {
		case err != nil:
			return r, err
		case s == nil:
		case s.Tag.Owner() == owner:
			r.unlisted = append(r.unlisted, *s)
		default:
			foreign[id] = true
		}
	}
	r.ports = slices.DeleteFunc(r.ports, func(p port) bool { return foreign[p.Server] })
	r.disks = slices.DeleteFunc(r.disks, func(d disk) bool { return foreign[d.server()] })
	if c.spec.BKE != nil && state.Server != "" && !foreign[state.Server] && !c.leaveOf(owner, state).done {
		r.leave = state.Name
	}
	r.blocked = r.attachment()
	return r, nil
}

func (c *cloud) describeUnproven(ctx context.Context, owner providers.Owner, state providerState, proven []disk) (unproven []string, err error) {
	disks, err := c.unprovenDisks(ctx, state)
	for _, d := range disks {
		if !slices.ContainsFunc(proven, func(own disk) bool { return own.ID == d.ID }) {
			unproven = append(unproven, d.String())
		}
	}
	if c.leaveOf(owner, state).nameInUse {
		unproven = append(unproven, "BKE's record of node "+state.Name+" (another server of the cluster has that name)")
	}
	return unproven, err
}

func (r orphans) attachment() error {
	for _, p := range r.ports {
		if p.Server != "" {
			return stillAttached("network interface "+p.Name, p.Server)
		}
	}
	for _, d := range r.disks {
		if d.server() != "" {
			return stillAttached("volume "+d.ID, d.server())
		}
	}
	return nil
}

// CollectGarbage implements providers.GarbageCollector.
func (c *cloud) CollectGarbage(ctx context.Context, owner providers.Owner, record providers.CreateRecord) error {
	return c.changes.Do(ctx, func() error {
		r, err := c.findOrphans(ctx, owner, record)
		if err != nil {
			return err
		}
		defer c.poller.Touch(owner)
		if len(r.unlisted) > 0 {
			return providers.Queuedf(c.interval, "server %s still exists", r.unlisted[0].ID)
		}
		if r.blocked != nil {
			return r.blocked
		}
		if len(r.disks) > 0 {
			return c.deleteDisks(ctx, r.disks)
		}
		if err := c.deletePorts(ctx, r.ports); err != nil || r.leave == "" {
			return err
		}
		return c.leaveCluster(ctx, owner, parseProviderState(record.ProviderState))
	})
}

func (s *session) deleteDisks(ctx context.Context, disks []disk) (waiting error) {
	for _, d := range disks {
		if !d.idle() {
			waiting = providers.Queuedf(s.interval, "waiting for volume %s, which is %s", d.ID, d.Status)
		} else if err := s.remove(ctx, call{what: "delete volume " + d.ID, path: diskPath(d.ID)}); err != nil {
			return err
		}
	}
	return waiting
}

package openstack

import (
	"context"
	"net/url"
	"slices"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

// orphans is what the cloud still has for an owner that has no server in the list.
type orphans struct {
	softDeleted []server
	floatingIPs []floatingIP
	ports       []port
	root        *volume
	groups      []serverGroup
	// unlisted are the owner's servers that the list has missed, as it does those of a cell that is down.
	unlisted []server
	// blocked is set while something is attached to a server that cannot be read, and so may only be hidden.
	blocked error
}

func (o orphans) names() (names []string) {
	for _, s := range o.softDeleted {
		names = append(names, "deleted server "+s.ID)
	}
	for _, ip := range o.floatingIPs {
		names = append(names, "floating IP "+ip.Address)
	}
	for _, p := range o.ports {
		names = append(names, "port "+p.ID)
	}
	if o.root != nil {
		names = append(names, "volume "+o.root.ID)
	}
	for _, g := range o.groups {
		names = append(names, "server group "+g.Name)
	}
	return names
}

// findOrphans reads again if it is blocked, since Nova may have finished a deletion between the reads of a port and of its server.
func (c *cloud) findOrphans(ctx context.Context, owner providers.Owner, record providers.CreateRecord) (orphans, error) {
	o, err := c.readOrphans(ctx, owner, record)
	if err == nil && o.blocked != nil {
		return c.readOrphans(ctx, owner, record)
	}
	return o, err
}

// readOrphans follows each attachment to its server: what someone has put to use elsewhere is no longer ours.
func (c *cloud) readOrphans(ctx context.Context, owner providers.Owner, record providers.CreateRecord) (o orphans, err error) {
	state := parseProviderState(record.ProviderState)
	if o.ports, o.floatingIPs, err = c.ownPorts(ctx, owner); err != nil {
		return o, err
	}
	var holders []string
	if state.Root != "" {
		if o.root, err = get[volume](ctx, c.client, storage, "volume", state.Root); err != nil {
			return o, err
		} else if o.root != nil {
			holders = o.root.servers()
		}
	}
	for _, p := range o.ports {
		holders = append(holders, p.Server)
	}
	for _, id := range distinct(slices.Concat(holders, []string{state.Server, record.Handle})) {
		s, err := get[server](ctx, c.client, compute, "server", id)
		if err != nil {
			return o, err
		}
		o.addServer(owner, id, s, slices.Contains(holders, id))
	}
	o.floatingIPs = slices.DeleteFunc(o.floatingIPs, func(ip floatingIP) bool {
		return ip.Port != "" && !slices.ContainsFunc(o.ports, func(p port) bool { return p.ID == ip.Port })
	})
	if o.unlisted, err = c.withRoots(ctx, o.unlisted); err != nil || state.ServerGroup == "" {
		return o, err
	}
	o.groups, err = c.serverGroups(ctx, state.ServerGroup)
	o.groups = slices.DeleteFunc(o.groups, func(g serverGroup) bool { return len(g.Members) > 0 })
	return o, err
}

// addServer takes in what was read of a server, which is nil if it was not found.
func (o *orphans) addServer(owner providers.Owner, id string, s *server, holds bool) {
	switch {
	case s == nil || s.Status == nova.Deleted:
		if holds {
			o.blocked = message.RetryAfter(busyPause, providers.Errorf(providers.Unavailable,
				"a port or the root volume is attached to server %s, which Nova does not find; if this persists, delete them in OpenStack", id))
		}
	case s.Metadata.Owner() != owner:
		o.ports = slices.DeleteFunc(o.ports, func(p port) bool { return p.Server == id })
		if o.root != nil && slices.Contains(o.root.servers(), id) {
			o.root = nil
		}
	case s.Status == softDeleted:
		o.softDeleted = append(o.softDeleted, *s)
	default:
		o.unlisted = append(o.unlisted, *s)
	}
}

// CollectGarbage implements providers.GarbageCollector.
func (c *cloud) CollectGarbage(ctx context.Context, owner providers.Owner, record providers.CreateRecord) error {
	defer c.poller.Touch(owner)
	return c.changes.Do(ctx, func() error { return c.collect(ctx, owner, record) })
}

// collect returns nil once nothing is left.
func (c *cloud) collect(ctx context.Context, owner providers.Owner, record providers.CreateRecord) error {
	if parseProviderState(record.ProviderState).ServerGroup != "" {
		c.spreading.Lock()
		defer c.spreading.Unlock()
	}
	o, err := c.findOrphans(ctx, owner, record)
	switch {
	case err != nil:
		return err
	case len(o.unlisted) > 0:
		return providers.Queuedf(c.interval, "server %s still exists", o.unlisted[0].ID)
	case len(o.softDeleted) > 0:
		if s := o.softDeleted[0]; s.TaskState == "" {
			if err := c.preserveVolumes(ctx, s, parseProviderState(record.ProviderState).Root); err != nil {
				return err
			}
			if err := c.act(ctx, s, "forceDelete", noArguments); err != nil {
				return err
			}
		}
		return providers.Queuedf(c.interval, "waiting for Nova to release the ports and volumes of server %s", o.softDeleted[0].ID)
	case o.blocked != nil:
		return o.blocked
	case o.root != nil && nova.Disk(providers.DiskTag{}, "", o.root.Status, 0).Busy:
		return providers.Queuedf(c.interval, "waiting for volume %s, which is %s", o.root.ID, o.root.Status)
	}
	remove := func(from service, collection, id string) {
		if err == nil {
			err = c.remove(ctx, from, collection+"/"+url.PathEscape(id))
		}
	}
	for _, ip := range o.floatingIPs {
		remove(network, "floatingips", ip.ID)
	}
	for _, p := range o.ports {
		remove(network, "ports", p.ID)
	}
	for _, g := range o.groups {
		remove(compute, "os-server-groups", g.ID)
	}
	if o.root != nil {
		remove(storage, "volumes", o.root.ID)
	}
	return err
}

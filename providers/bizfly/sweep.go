package bizfly

import (
	"cmp"
	"context"
	"slices"

	"github.com/managednode/operator/providers"
)

// remains is what the cloud holds for an owner that has no server in the list.
type remains struct {
	ports []port
	disks []disk
	// leave names the Node that BKE has yet to be told of, or is empty.
	leave string
	// unlisted are the owner's servers that the list has missed.
	unlisted []server
	// held is set while a port or disk is attached to a server that cannot be read, and so may only be hidden.
	held error
	// unproven describes what matches by name alone. It is never deleted.
	unproven []string
}

func (r remains) names() (names []string) {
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
	err := providers.Errorf(providers.Unavailable, "%s is attached to server %s, which Bizfly does not list as this node's; if that lasts, detach it in Bizfly's dashboard", what, server)
	err.RetryAfter = busyPause
	return err
}

// survey reads live. It follows each attachment to its server: what someone has put to use elsewhere is no longer ours.
func (c *cloud) survey(ctx context.Context, owner providers.Owner, order providers.CreateRecord) (r remains, err error) {
	w := parseProviderState(order.ProviderState)
	if r.ports, err = c.ownPorts(ctx, owner); err != nil {
		return r, err
	}
	if r.disks, err = c.readDisks(ctx, []string{cmp.Or(w.Root, c.rememberedBootDisk(owner, order.InstanceUID))}); err != nil {
		return r, err
	}
	// An order without a task or a port was refused or never sent, so a disk of its name is someone else's.
	if !w.searching() || order.Handle != "" || len(r.ports) > 0 {
		if r.unproven, err = c.describeUnproven(ctx, owner, w, r.disks); err != nil {
			return r, err
		}
	}
	ids := []string{w.Server}
	for _, p := range r.ports {
		ids = append(ids, p.Server)
	}
	for _, d := range r.disks {
		ids = append(ids, d.server())
	}
	foreign := map[string]bool{}
	for _, id := range slices.DeleteFunc(distinct(ids), func(id string) bool { return id == "" }) {
		switch s, err := c.readServer(ctx, id); {
		case err != nil:
			return r, err
		case s == nil:
		case s.Mark.owner() == owner:
			r.unlisted = append(r.unlisted, *s)
		default:
			foreign[id] = true
		}
	}
	r.ports = slices.DeleteFunc(r.ports, func(p port) bool { return foreign[p.Server] })
	r.disks = slices.DeleteFunc(r.disks, func(d disk) bool { return foreign[d.server()] })
	if c.mustLeave(owner, w) && !foreign[w.Server] {
		r.leave = w.Name
	}
	r.held = r.attachment()
	return r, nil
}

func (c *cloud) describeUnproven(ctx context.Context, owner providers.Owner, w providerState, proven []disk) (unproven []string, err error) {
	disks, err := c.unprovenDisks(ctx, w)
	for _, d := range disks {
		if !slices.ContainsFunc(proven, func(own disk) bool { return own.ID == d.ID }) {
			unproven = append(unproven, d.String())
		}
	}
	if c.leaveOf(owner, w).nameInUse {
		unproven = append(unproven, "BKE's record of node "+w.Name+" (another server of the cluster has that name)")
	}
	return unproven, err
}

func (r remains) attachment() error {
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
func (c *cloud) CollectGarbage(ctx context.Context, owner providers.Owner, order providers.CreateRecord) error {
	return c.removals.Do(ctx, func() error {
		r, err := c.survey(ctx, owner, order)
		if err != nil {
			return err
		}
		defer c.poller.Touch(owner)
		if len(r.unlisted) > 0 {
			return providers.Queuedf(c.interval, "server %s still exists", r.unlisted[0].ID)
		}
		if r.held != nil {
			return r.held
		}
		if len(r.disks) > 0 {
			return c.deleteDisks(ctx, r.disks)
		}
		if err := c.deletePorts(ctx, r.ports); err != nil || r.leave == "" {
			return err
		}
		return c.leaveCluster(ctx, owner, parseProviderState(order.ProviderState))
	})
}

func (s *session) deleteDisks(ctx context.Context, disks []disk) (waiting error) {
	for _, d := range disks {
		if !d.idle() {
			waiting = providers.Queuedf(s.interval, "waiting for volume %s, which is %s", d.ID, d.Status)
		} else if err := s.remove(ctx, "delete volume "+d.ID, diskPath(d.ID)); err != nil {
			return err
		}
	}
	return waiting
}

package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

const busyPause = 2 * time.Second

func (s server) path() string { return "servers/" + url.PathEscape(s.ID) }

// change takes a step on m's server, if a live read shows that it still has m's ownership tag. A server that is gone needs none.
func (c *cloud) change(ctx context.Context, m *providers.Machine, take func(server) error) error {
	return c.changes.Do(ctx, func() error {
		defer c.poller.Touch(m.Owner)
		s, err := get[server](ctx, c.client, compute, "server", m.SystemUUID)
		switch {
		case err != nil || s == nil || s.Status == softDeleted:
			return err
		case s.Metadata.Owner() != m.Owner || s.Metadata.InstanceUID != m.InstanceUID:
			return providers.Errorf(providers.NotFound, "server %s does not have the ownership tag of %s, so it is left alone", s.ID, m.Owner)
		}
		switch err = take(*s); {
		case statusOf(err) == http.StatusConflict && s.Locked:
			return message.RetryAfter(time.Minute, message.Reclassify(err, providers.Invalid, v1alpha1.ReasonDeletionProtected, "unlock it with: openstack server unlock "+s.ID))
		case statusOf(err) == http.StatusConflict && c.isTransient(ctx, *s):
			return message.RetryAfter(busyPause, message.Reclassify(err, providers.Queued, "", "waiting for the server's current operation to finish"))
		}
		return forOneNode(err)
	})
}

// isTransient reports whether a conflict comes from work in progress. One that comes from a dead host or a lasting state must end the wait.
func (c *cloud) isTransient(ctx context.Context, before server) bool {
	s, err := get[server](ctx, c.client, compute, "server", before.ID)
	return err != nil || s == nil || s.changing(c.clock.Now()) || s.Status != before.Status || s.TaskState != before.TaskState
}

// forOneNode keeps a refusal for quota from pausing the calls of other nodes.
func forOneNode(err error) error {
	if providers.KindOf(err) == providers.Exhausted {
		return message.Reclassify(err, providers.Invalid, v1alpha1.ReasonQuotaExceeded, "")
	}
	return err
}

var noArguments = json.RawMessage("null")

func (c *cloud) act(ctx context.Context, s server, action string, arguments any) error {
	return c.do(ctx, call{what: "send " + action + " to server " + s.ID, service: compute, path: s.path() + "/action", key: action, body: arguments})
}

// Delete implements providers.Cloud.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.change(ctx, m, func(s server) error {
		if err := c.preserveVolumes(ctx, s, parseProviderState(m.ProviderState).Root); err != nil {
			return err
		}
		return c.remove(ctx, compute, s.path())
	})
}

// preserveVolumes returns nil once Nova would delete no volume but the root with the server. root is empty if Cinder has not shown which that is.
func (c *cloud) preserveVolumes(ctx context.Context, s server, root string) error {
	for _, v := range s.Volumes {
		if !v.DeleteOnTermination || v.ID == root || len(s.Volumes) == 1 && s.bootsFromVolume() {
			continue
		}
		switch err := c.detach(ctx, s, v.ID); {
		case err == nil:
			return providers.Queuedf(busyPause, "detaching volume %s, which Nova would delete with the server", v.ID)
		case !strings.Contains(err.Error(), "Cannot detach a root device"):
			advice := "Nova would delete that volume with the server. To keep it, run: openstack server volume set --preserve-on-termination " + s.ID + " " + v.ID
			return failure{message.Reclassify(err, providers.KindOf(err), "", advice), statusOf(err)}
		}
	}
	return nil
}

// confirm ends a resize. Nova shows the old state a little longer, and then refuses a second confirmation with 400.
func (c *cloud) confirm(ctx context.Context, s server) error {
	switch err := c.act(ctx, s, "confirmResize", noArguments); {
	case statusOf(err) == http.StatusBadRequest && c.clock.Since(s.Updated) > powerStalledAfter:
		return message.Reclassify(err, providers.Unavailable, "", "if this lasts, confirm or revert the resize yourself")
	case err != nil && statusOf(err) != http.StatusBadRequest:
		return err
	}
	return providers.Queuedf(c.interval, "waiting for Nova to confirm the resize of server %s", s.ID)
}

// Resize implements providers.PowerManager.
func (c *cloud) Resize(ctx context.Context, m *providers.Machine, size v1alpha1.Size, flavor string) error {
	return c.change(ctx, m, func(s server) error {
		if s.Status == verifyResize {
			return c.confirm(ctx, s)
		}
		found, err := c.withRoots(ctx, []server{s})
		if err != nil {
			return err
		} else if root, gib := found[0].root, nova.GiB(int64(size.DiskSizeInMb)); root.ID != "" && root.Size < gib {
			return c.extend(ctx, root.ID, gib)
		} else if s.Flavor.VCPUs == size.VCPUs && s.Flavor.RAM == size.MemorySizeInMb {
			return nil
		}
		target, err := c.flavor(ctx, flavor)
		if err != nil {
			return err
		}
		return c.act(ctx, s, "resize", struct {
			ID string `json:"flavorRef"`
		}{target.ID})
	})
}

var starts = map[string]string{"PAUSED": "unpause", "SUSPENDED": "resume", "SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve"}

// SetPower implements providers.PowerManager. Nova has one way to stop a server: it asks the guest, and cuts the power after a while.
func (c *cloud) SetPower(ctx context.Context, m *providers.Machine, action providers.PowerAction) error {
	return c.change(ctx, m, func(s server) error {
		switch power := s.power(); {
		case s.Status == verifyResize:
			return c.confirm(ctx, s)
		case action == providers.PowerOn && power == providers.Stopped:
			return c.act(ctx, s, cmp.Or(starts[s.Status], "os-start"), noArguments)
		case action == providers.PowerOn || power != providers.Running || s.TaskState == "powering-off":
			return nil
		case action == providers.Reset:
			return c.act(ctx, s, "reboot", json.RawMessage(`{"type":"HARD"}`))
		}
		return c.act(ctx, s, "os-stop", noArguments)
	})
}

var providerID = regexp.MustCompile(`^openstack://([^/]*)/([^/]+)$`)

// Adopt implements providers.Adopter. It takes the provider ID with or without a region, and the machine keeps it.
func (c *cloud) Adopt(ctx context.Context, req providers.AdoptRequest) error {
	refuse := func(format string, args ...any) error {
		return providers.Invalidf(v1alpha1.ReasonCannotAdopt, format, args...)
	}
	account, err := c.connect(ctx)
	if err != nil {
		return err
	}
	id := cmp.Or(req.ProviderID, providerIDPrefix+req.SystemUUID)
	parts := providerID.FindStringSubmatch(id)
	if parts == nil || parts[1] != "" && parts[1] != account.region {
		return refuse("spec.providerID: %s is not that of a server in the region %s; it has the form %sID", id, account.region, providerIDPrefix)
	}
	tag, err := nova.NewTag(req.Owner, req.InstanceUID)
	if err != nil {
		return err
	}
	return c.changes.Do(ctx, func() error {
		defer c.poller.Touch(req.Owner)
		switch s, err := get[server](ctx, c.client, compute, "server", parts[2]); {
		case err != nil:
			return err
		case s == nil || s.Project != account.project || s.Status == softDeleted:
			return refuse("the group's project has no server %s; use a NodeGroup of the server's project", parts[2])
		case s.Metadata.Owner() == req.Owner:
			return nil
		case s.Metadata.Present():
			return refuse("server %s has the ownership tag of %s, and is left alone", s.ID, s.Metadata.Owner())
		case req.Name != "" && req.Name != s.Name:
			return refuse("server %s is named %s, not %s, and is left alone", s.ID, s.Name, req.Name)
		case len(c.spec.Zones) > 0 && !slices.Contains(c.spec.Zones, v1alpha1.Name(s.Zone)):
			return refuse("server %s is in the zone %s; add that to the group's zones", s.ID, s.Zone)
		default:
			return c.do(ctx, call{what: "tag server " + s.ID, service: compute, path: s.path() + "/metadata", key: "metadata", body: metadata{Tag: tag, Adopted: id}})
		}
	})
}

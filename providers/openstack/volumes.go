package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

// volume is a root disk, or a data disk if its name is a providers.DiskTag.
type volume struct {
	ID, Name, Status string
	Size             int32
	Type             string `json:"volume_type"`
	Zone             string `json:"availability_zone"`
	Updated          string `json:"updated_at"`
	Metadata         volumeMetadata
	Attachments      []volumeAttachment
}

type volumeMetadata struct {
	// Zone is Nova's zone that the volume was made for. Cinder's own zones often have other names.
	Zone string `json:"managednode_zone"`
}

type volumeAttachment struct {
	Server string `json:"server_id"`
	Device string
}

func (v volume) servers() (ids []string) {
	for _, a := range v.Attachments {
		ids = append(ids, a.Server)
	}
	return distinct(ids)
}

func (s *session) listVolumes(ctx context.Context) ([]volume, error) {
	return list[volume](ctx, s.client, storage, "volumes/detail", "volumes", nil)
}

// Disks implements providers.DiskManager.
func (c *cloud) Disks(ctx context.Context, query providers.DiskQuery) (found providers.DiskList, _ error) {
	account, err := c.connect(ctx)
	if err != nil || account.services[storage] == nil && len(query.IDs) == 0 {
		return found, err
	}
	var volumes []volume
	err = c.reads.Do(ctx, func() (err error) {
		if len(query.IDs) == 0 {
			volumes, err = c.listVolumes(ctx)
		}
		for _, id := range query.IDs {
			if v, err := get[volume](ctx, c.client, storage, "volume", id); err != nil {
				return err
			} else if v != nil {
				volumes = append(volumes, *v)
			}
		}
		return err
	})
	if err != nil {
		return found, err
	}
	servers, err := c.poller.All(ctx)
	for _, v := range volumes {
		if tag, selected := query.Match(v.Name); selected {
			found.Disks = append(found.Disks, c.disk(v, tag, servers[nova.Digest(providers.Owner{Cluster: query.Owner.Cluster, Name: tag.Node})]))
		}
	}
	slices.SortFunc(found.Disks, func(a, b providers.Disk) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}

// disk takes the servers of the disk's node, since an adopted one may have its provider ID in another form.
func (c *cloud) disk(v volume, tag providers.DiskTag, own []server) providers.Disk {
	d := nova.Disk(tag, v.ID, v.Status, v.Size)
	if zone := cmp.Or(v.Metadata.Zone, v.Zone); len(c.spec.Zones) == 0 || slices.Contains(c.spec.Zones, v1alpha1.Name(zone)) {
		d.Zones = []string{zone}
	}
	if slices.Contains(c.spec.VolumeTypes, v1alpha1.Name(v.Type)) {
		d.Type = v.Type
	}
	for _, id := range v.servers() {
		holder := server{ID: id}
		if i := slices.IndexFunc(own, func(s server) bool { return s.ID == id }); i >= 0 {
			holder = own[i]
		}
		d.AttachedTo = append(d.AttachedTo, holder.providerID())
	}
	return d
}

func (c *cloud) volumeType(asked string) string {
	return cmp.Or(asked, cmp.Or(texts(c.spec.VolumeTypes)...))
}

// CreateDisk sends the request once: there is no idempotency key.
func (c *cloud) CreateDisk(ctx context.Context, req providers.DiskRequest) error {
	body := struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Size        int32          `json:"size"`
		Type        string         `json:"volume_type,omitempty"`
		Zone        string         `json:"availability_zone,omitempty"`
		Metadata    volumeMetadata `json:"metadata"`
	}{req.Tag.String(), "Data disk " + req.Tag.Name + " of ManagedNode " + req.Tag.Node + ". Do not rename it.", nova.GiB(req.SizeInMb), c.volumeType(req.Type), "", volumeMetadata{req.Zone}}
	return c.creates.Do(ctx, func() error {
		zones, err := c.availabilityZones(ctx, storage)
		if err != nil {
			return err
		} else if slices.ContainsFunc(zones, func(z zone) bool { return z.ZoneName == req.Zone }) {
			body.Zone = req.Zone
		}
		err = c.do(ctx, call{what: "create the disk " + req.Tag.Name, service: storage, path: "volumes", key: "volume", body: body, creates: true})
		if statusOf(err) == http.StatusBadRequest || providers.KindOf(err) == providers.NotFound {
			return message.Reclassify(err, providers.Invalid, v1alpha1.ReasonInvalidDisk, "check the disk's size and type")
		}
		return forOneNode(err)
	})
}

// changeDisk takes a step, if a live read shows that the volume still has its tag, is at rest, and is on no server but m's. m may be nil.
func (c *cloud) changeDisk(ctx context.Context, m *providers.Machine, d providers.Disk, take func(volume) error) error {
	v, err := get[volume](ctx, c.client, storage, "volume", d.ID)
	if err != nil {
		return err
	} else if v == nil || v.Name != d.Tag.String() {
		return providers.Errorf(providers.NotFound, "the disk %s (%s) cannot be found", d.Tag.Name, d.ID)
	}
	now := c.disk(*v, d.Tag, nil)
	if others := slices.DeleteFunc(now.AttachedTo, func(id string) bool { return m != nil && id == providerIDPrefix+m.SystemUUID }); len(others) > 0 {
		return providers.DiskInUse(d, others)
	} else if now.Busy {
		return providers.Queuedf(busyPause, "waiting for volume %s, which is %s", d.ID, v.Status)
	}
	return forOneNode(take(*v))
}

// AttachDisk implements providers.DiskManager.
func (c *cloud) AttachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.change(ctx, m, func(s server) error {
		return c.changeDisk(ctx, m, d, func(v volume) error {
			if len(v.Attachments) > 0 {
				return nil
			}
			return c.do(ctx, call{what: "attach the disk " + d.Tag.Name, service: compute, path: s.path() + "/os-volume_attachments", key: "volumeAttachment", body: struct {
				ID string `json:"volumeId"`
			}{v.ID}})
		})
	})
}

// DetachDisk implements providers.DiskManager.
func (c *cloud) DetachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.change(ctx, m, func(s server) error {
		return c.changeDisk(ctx, m, d, func(volume) error { return c.detach(ctx, s, d.ID) })
	})
}

func (c *cloud) detach(ctx context.Context, s server, id string) error {
	return c.remove(ctx, compute, s.path()+"/os-volume_attachments/"+url.PathEscape(id))
}

// GrowDisk implements providers.DiskManager.
func (c *cloud) GrowDisk(ctx context.Context, m *providers.Machine, d providers.Disk, sizeInMb int64) error {
	return c.changes.Do(ctx, func() error {
		return c.changeDisk(ctx, m, d, func(v volume) error {
			if v.Size >= nova.GiB(sizeInMb) {
				return nil
			}
			return c.extend(ctx, v.ID, nova.GiB(sizeInMb))
		})
	})
}

func (c *cloud) extend(ctx context.Context, id string, gib int32) error {
	return c.do(ctx, call{what: "grow volume " + id, service: storage, path: "volumes/" + url.PathEscape(id) + "/action", key: "os-extend", body: struct {
		Size int32 `json:"new_size"`
	}{gib}})
}

// DeleteDisk implements providers.DiskManager.
func (c *cloud) DeleteDisk(ctx context.Context, d providers.Disk) error {
	err := c.changes.Do(ctx, func() error {
		return c.changeDisk(ctx, nil, d, func(v volume) error { return c.remove(ctx, storage, "volumes/"+url.PathEscape(v.ID)) })
	})
	if providers.KindOf(err) == providers.NotFound {
		return nil
	}
	return err
}

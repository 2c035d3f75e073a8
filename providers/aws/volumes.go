package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/uuid"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

type volume struct {
	tags
	id, zone string
	gib      int32
	state    types.VolumeState
	created  time.Time
	// instances have it, or are getting or losing it, which is when it is moving.
	instances []string
	moving    bool
}

// recentVolume is one that a lagging read may miss.
type recentVolume struct {
	volume
	until time.Time
}

type volumeToken struct{ request, token string }

// unprovenKey is the key in session.seen of the tag of a new volume that has yet to be seen usable. Its value is the volume's KMS key.
type unprovenKey string

func gib(sizeInMb int64) int32 { return int32((sizeInMb + 1023) / 1024) }

func (s *session) describeVolumes(ctx context.Context, by ...types.Filter) ([]volume, error) {
	in := &ec2.DescribeVolumesInput{Filters: by, MaxResults: new(int32(500))}
	return pages(ctx, s.client, s.ec2().DescribeVolumes, in, &in.NextToken, func(o *ec2.DescribeVolumesOutput) (page []volume, _ *string) {
		for _, got := range o.Volumes {
			v := volume{tags: tagsOf(got.Tags), id: text(got.VolumeId), zone: text(got.AvailabilityZone), gib: ptr.Deref(got.Size, 0), state: got.State, created: ptr.Deref(got.CreateTime, time.Time{})}
			for _, a := range got.Attachments {
				if a.State != types.VolumeAttachmentStateDetached {
					v.instances, v.moving = append(v.instances, text(a.InstanceId)), v.moving || a.State != types.VolumeAttachmentStateAttached
				}
			}
			page = append(page, v)
		}
		return page, o.NextToken
	})
}

// volumeType fills in the defaults.
func (c *cloud) volumeType(name string) v1alpha1.EBSVolumeType {
	all := volumeTypes(&c.spec)
	t := all[max(0, slices.IndexFunc(all, func(t v1alpha1.EBSVolumeType) bool { return string(t.Name) == name }))]
	// EC2 refuses an explicit false where the account or the snapshot is encrypted.
	t.Type, t.Encrypted = cmp.Or(t.Type, gp3), map[bool]*bool{true: new(true)}[ptr.Deref(t.Encrypted, true)]
	return t
}

// Disks implements providers.DiskManager.
func (c *cloud) Disks(ctx context.Context, query providers.DiskQuery) (found providers.DiskList, _ error) {
	by := []types.Filter{filter("tag:"+tagCluster, query.Owner.Cluster), filter("tag-key", tagDisk)}
	if query.Owner.Name != "" {
		by = append(by, filter("tag:"+tagName, query.Owner.Name))
	}
	var volumes []volume
	if err := c.reads.Do(ctx, func() (err error) { volumes, err = c.describeVolumes(ctx, by...); return err }); err != nil {
		return found, err
	}
	instances, err := c.poller.All(ctx)
	for _, v := range c.withYoung(query.Owner, volumes) {
		if v.state == types.VolumeStateAvailable || v.state == types.VolumeStateInUse {
			c.seen.Delete(unprovenKey(v.tags[tagDisk]))
		}
		_, deleted := c.seen.Get(endedKey(v.id))
		if tag, selected := query.Match(v.tags[tagDisk]); selected && !deleted && v.state != types.VolumeStateDeleting && v.state != types.VolumeStateDeleted {
			found.Disks = append(found.Disks, c.disk(v, tag, instances[v.owner().String()]))
		}
	}
	slices.SortFunc(found.Disks, func(a, b providers.Disk) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}

// withYoung adds the owner's new volumes that a read has missed, as ones that are being created.
func (s *session) withYoung(owner providers.Owner, read []volume) []volume {
	if owner.Name == "" {
		return read
	}
	s.pending.Update(owner, func(p *pending) {
		p.volumes = slices.DeleteFunc(slices.Clone(p.volumes), func(y recentVolume) bool { return s.clock.Now().After(y.until) })
		for _, v := range read {
			if left := lagWindow - time.Since(v.created); left > 0 && !slices.ContainsFunc(p.volumes, func(y recentVolume) bool { return y.id == v.id }) {
				p.volumes = append(p.volumes, recentVolume{v, s.clock.Now().Add(left)})
			}
		}
		for _, y := range p.volumes {
			if !slices.ContainsFunc(read, func(v volume) bool { return v.id == y.id }) {
				y.state = types.VolumeStateCreating
				read = append(read, y.volume)
			}
		}
		if len(read) > 0 {
			p.volumeTokens = slices.DeleteFunc(slices.Clone(p.volumeTokens), func(t volumeToken) bool {
				return slices.ContainsFunc(read, func(v volume) bool { return strings.HasPrefix(t.request, v.tags[tagDisk]+" ") })
			})
		}
	})
	return read
}

// disk takes the instances of the disk's node, since an adopted one may have its provider ID in another form.
func (c *cloud) disk(v volume, tag providers.DiskTag, own []instance) providers.Disk {
	// NVMe has the ID, without its dash, as the serial number.
	d := providers.Disk{Tag: tag, ID: v.id, SizeInMb: int64(c.largest(v.id, v.gib)) << 10, Serial: strings.Replace(v.id, "-", "", 1), Busy: v.moving || v.state == types.VolumeStateCreating}
	if v.state == types.VolumeStateError {
		d.Fault = providers.Errorf(providers.Failed, "the volume is in the state error")
	}
	if allows(c.spec.Zones, v.zone) {
		d.Zones = []string{v.zone}
	}
	if name := v.tags[tagDiskType]; string(c.volumeType(name).Name) == name {
		d.Type = name
	}
	for _, id := range v.instances {
		holder := instance{id: id, zone: v.zone}
		if n := slices.IndexFunc(own, func(i instance) bool { return i.id == id }); n >= 0 {
			// EC2 is about to release the volumes of a terminated instance.
			holder, d.Busy = own[n], d.Busy || !own[n].exists()
		}
		d.AttachedTo = append(d.AttachedTo, holder.providerID())
	}
	return d
}

// CreateDisk implements providers.DiskManager. A disk's tag cannot be its client token, since a disk can be deleted and created again.
func (c *cloud) CreateDisk(ctx context.Context, req providers.DiskRequest) error {
	owner, t := providers.Owner{Cluster: req.Cluster, Name: req.Tag.Node}, c.volumeType(req.Type)
	v := volume{zone: req.Zone, gib: gib(req.SizeInMb), tags: c.withGroupTags(tags{
		tagCluster: owner.Cluster, tagName: owner.Name, tagDisk: req.Tag.String(), tagDiskType: string(t.Name), tagDisplayName: req.Tag.Node + "/" + req.Tag.Name,
	})}
	// EC2 accepts a volume whose key cannot be used, and then drops it without a word.
	if key, _ := c.seen.Get(unprovenKey(req.Tag.String())); t.KMSKeyID != "" && key == t.KMSKeyID {
		return providers.Invalidf(v1alpha1.ReasonInvalidDisk, "the new volume of the disk %s never became available; check that the operator's role may use the KMS key %s", req.Tag.Name, t.KMSKeyID)
	}
	token := volumeToken{fmt.Sprint(req.Tag, " ", v.zone, " ", v.gib, " ", t.Name), uuid.NewString()}
	for _, earlier := range c.pending.Get(owner).volumeTokens {
		if earlier.request == token.request {
			token = earlier
		}
	}
	return c.creates.Do(ctx, func() error {
		out, err := call(ctx, c.client, c.ec2().CreateVolume, &ec2.CreateVolumeInput{
			ClientToken: &token.token, AvailabilityZone: &v.zone, Size: &v.gib, TagSpecifications: v.on(types.ResourceTypeVolume),
			VolumeType: types.VolumeType(t.Type), Iops: t.IOPS, Throughput: t.Throughput, Encrypted: t.Encrypted, KmsKeyId: optional(t.KMSKeyID),
		})
		c.pending.Update(owner, func(p *pending) {
			if p.volumeTokens = slices.DeleteFunc(slices.Clone(p.volumeTokens), func(t volumeToken) bool { return t == token }); unanswered(err) {
				p.volumeTokens = append(p.volumeTokens, token)
			} else if v.id = text(out.VolumeId); v.id != "" {
				p.volumes = append(slices.Clip(p.volumes), recentVolume{v, c.clock.Now().Add(lagWindow)})
			}
		})
		switch {
		case err == nil:
			c.seen.Set(unprovenKey(req.Tag.String()), t.KMSKeyID, 3*lagWindow)
		case providers.KindOf(err) == providers.SoldOut && req.Machine == nil:
			return err // The node can still go to another zone.
		case unanswered(err):
			return message.Reclassify(err, providers.OutcomeUnknown, "", "the volume may have been created")
		case providers.KindOf(err) == providers.Invalid:
			return message.Reclassify(err, providers.Invalid, v1alpha1.ReasonInvalidDisk, "check the size and the type of the disk "+req.Tag.Name)
		}
		return forOneNode(err)
	})
}

// changeDisk takes a step, if a live read shows that the volume still has its tag, is at rest, and is on no instance but m's. m may be nil.
func (c *cloud) changeDisk(ctx context.Context, m *providers.Machine, d providers.Disk, take func(volume) error) error {
	found, err := c.describeVolumes(ctx, filter("volume-id", d.ID))
	n := slices.IndexFunc(found, func(v volume) bool { return v.id == d.ID })
	switch {
	case err != nil:
		return err
	case n < 0:
		return providers.Queuedf(busyPause, "waiting for EC2 to show volume %s", d.ID)
	case found[n].tags[tagDisk] != d.Tag.String():
		return providers.Errorf(providers.NotFound, "volume %s no longer has the tag of the disk %s, so it is left alone", d.ID, d.Tag.Name)
	}
	now := c.disk(found[n], d.Tag, nil)
	if others := slices.DeleteFunc(now.AttachedTo, func(id string) bool { return m != nil && strings.HasSuffix(id, "/"+m.SystemUUID) }); now.Busy {
		return providers.Queuedf(busyPause, "waiting for volume %s", d.ID)
	} else if len(others) > 0 {
		return providers.DiskInUse(d, others)
	}
	return forOneNode(take(found[n]))
}

// AttachDisk implements providers.DiskManager. The EBS CSI driver takes its device names from /dev/xvdaa on.
func (c *cloud) AttachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.change(ctx, m, func(i instance) error {
		return c.changeDisk(ctx, m, d, func(v volume) error {
			if len(v.instances) > 0 {
				return nil
			}
			for _, letter := range strings.Split("fghijklmnopqrstuvwxyzbcde", "") {
				if slices.ContainsFunc(i.attachments, func(a attachment) bool { return a.device == "/dev/sd"+letter || a.device == "/dev/xvd"+letter }) {
					continue
				}
				// A read may not show a name as taken yet.
				err := send(ctx, c.client, c.ec2().AttachVolume, ec2.AttachVolumeInput{InstanceId: &i.id, VolumeId: &v.id, Device: new("/dev/sd" + letter)})
				if codeOf(err) != "InvalidParameterValue" || !strings.Contains(err.Error(), "already in use") {
					return err
				}
			}
			return providers.Invalidf(v1alpha1.ReasonInvalidDisk, "instance %s has no device name left for the disk %s; remove a disk", i.id, d.Tag.Name)
		})
	})
}

// DetachDisk implements providers.DiskManager.
func (c *cloud) DetachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.change(ctx, m, func(i instance) error {
		return c.changeDisk(ctx, m, d, func(v volume) error {
			if len(v.instances) == 0 {
				return nil
			}
			return send(ctx, c.client, c.ec2().DetachVolume, ec2.DetachVolumeInput{InstanceId: &i.id, VolumeId: &v.id})
		})
	})
}

// GrowDisk implements providers.DiskManager.
func (c *cloud) GrowDisk(ctx context.Context, m *providers.Machine, d providers.Disk, sizeInMb int64) error {
	return c.changes.Do(ctx, func() error {
		return c.changeDisk(ctx, m, d, func(v volume) error {
			if c.largest(v.id, v.gib) >= gib(sizeInMb) {
				return nil
			}
			return c.grow(ctx, v.id, gib(sizeInMb))
		})
	})
}

// growthKey is the key in session.seen of a size that has been asked for.
type growthKey struct {
	volume string
	gib    int32
}

// grow asks once, since a volume can be modified only four times in a day.
func (s *session) grow(ctx context.Context, id string, gib int32) error {
	if _, asked := s.seen.Get(growthKey{id, gib}); asked {
		return providers.Queuedf(busyPause, "waiting for volume %s to grow", id)
	}
	err := send(ctx, s.client, s.ec2().ModifyVolume, ec2.ModifyVolumeInput{VolumeId: &id, Size: &gib})
	if err == nil {
		s.seen.Set(growthKey{id, gib}, true, lagWindow)
	}
	return err
}

// DeleteDisk implements providers.DiskManager.
func (c *cloud) DeleteDisk(ctx context.Context, d providers.Disk) error {
	return c.changes.Do(ctx, func() error {
		return c.changeDisk(ctx, nil, d, func(v volume) error {
			err := send(ctx, c.client, c.ec2().DeleteVolume, ec2.DeleteVolumeInput{VolumeId: &v.id})
			if err != nil && providers.KindOf(err) != providers.NotFound {
				return err
			}
			c.seen.Set(endedKey(v.id), true, 2*lagWindow)
			return nil
		})
	})
}

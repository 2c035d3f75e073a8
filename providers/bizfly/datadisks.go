package bizfly

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

// A data disk is a volume whose name is its tag.

// diskStepWithin is how long a change counts as in progress while the volume does not show it. Then it may be made again.
const diskStepWithin = 5 * time.Minute

// diskStep is a change to a volume that the cloud has accepted. The volume's status may lag behind it.
type diskStep struct {
	done func(disk) bool
	task string
}

// Disks implements providers.DiskManager.
func (c *cloud) Disks(ctx context.Context, query providers.DiskQuery) (list providers.DiskList, _ error) {
	volumes, err := c.readDisks(ctx, query.IDs)
	if err == nil && len(query.IDs) == 0 {
		volumes, err = readList[disk](ctx, c.session, "list the volumes", "volumes")
	}
	for _, v := range volumes {
		if tag, selected := query.Match(v.Name); selected && err == nil {
			d := c.dataDisk(v, tag)
			if !d.Busy && d.Fault == nil {
				d.Busy, d.Fault, err = c.followDiskStep(ctx, v)
			}
			list.Disks = append(list.Disks, d)
		}
	}
	slices.SortFunc(list.Disks, func(a, b providers.Disk) int { return cmp.Compare(a.ID, b.ID) })
	return list, err
}

func (c *cloud) dataDisk(v disk, tag providers.DiskTag) providers.Disk {
	d := nova.Disk(tag, v.ID, v.Status, v.GiB)
	if slices.Contains(c.spec.Zones, v1alpha1.Name(v.Zone)) {
		d.Zones = []string{v.Zone}
	}
	if parts := volumeTypeName.FindStringSubmatch(v.Type); parts != nil && c.spec.VolumeType == "" {
		d.Type = parts[2]
	}
	for _, a := range v.Attachments {
		d.AttachedTo = append(d.AttachedTo, providerIDPrefix+a.Server)
	}
	return d
}

// followDiskStep says whether the last change is still in progress, or why it failed.
func (c *cloud) followDiskStep(ctx context.Context, v disk) (busy bool, failure, err error) {
	cached, _ := c.diskSteps.Get(v.ID)
	switch st := cached.(type) {
	case error:
		return false, st, nil
	case diskStep:
		if st.done(v) {
			c.diskSteps.Delete(v.ID)
			return false, nil, nil
		}
		if st.task == "" {
			return true, nil, nil
		}
		task, err := c.readTask(ctx, st.task)
		if err != nil || task.state != taskFailed {
			return true, nil, err
		}
		failure = providers.Errorf(providers.Failed, "Bizfly failed to change the volume%s; its task is %s", quoted(task.detail), st.task)
		c.diskSteps.Set(v.ID, failure, time.Minute)
	}
	return false, failure, nil
}

type volumeRequest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	GiB         int32  `json:"size"`
	Type        string `json:"volume_type"`
	Category    string `json:"category"`
	Zone        string `json:"availability_zone"`
	BillingPlan string `json:"billing_plan"`
}

// CreateDisk sends the request once: there is no idempotency key.
func (c *cloud) CreateDisk(ctx context.Context, req providers.DiskRequest) error {
	offerings, err := c.offerings(ctx)
	if err != nil {
		return err
	}
	body := volumeRequest{
		Name: req.Tag.String(), Description: "Data disk " + req.Tag.Name + " of ManagedNode " + req.Tag.Node + ". Do not rename it.",
		GiB: nova.GiB(req.SizeInMb), Category: c.spec.Categories[0], Zone: req.Zone, BillingPlan: "on_demand",
	}
	if i := slices.IndexFunc(offerings, func(o v1alpha1.Offering) bool { return o.Name == req.Flavor }); i >= 0 {
		body.Category = offerings[i].Category
	}
	if body.Type, err = c.exactVolumeType(ctx, req.Type, body.Category); err != nil {
		return err
	}
	return c.creates.Do(ctx, func() error {
		status, err := c.do(ctx, call{what: "create the disk " + req.Tag.Name + " in " + req.Zone, method: http.MethodPost, path: "volumes", body: body})
		switch {
		case err == nil, status == unsent, status == http.StatusUnauthorized, status == http.StatusTooManyRequests:
			return err
		case !status.refused():
			return message.Reclassify(err, providers.OutcomeUnknown, "", "the disk may have been created")
		case status == http.StatusConflict:
			return message.Reclassify(err, providers.SoldOut, "", "")
		}
		// Not Exhausted, which would pause the create calls of nodes that have no disks.
		return message.Reclassify(err, providers.Invalid, v1alpha1.ReasonInvalidDisk, "check the disk's size and type, and the project's quota and balance")
	})
}

// exactVolumeType returns the type that Bizfly picks for a server's own disk of that medium, if it lists one.
func (c *cloud) exactVolumeType(ctx context.Context, medium, category string) (string, error) {
	if c.spec.VolumeType != "" {
		return string(c.spec.VolumeType), nil
	}
	medium = cmp.Or(medium, c.spec.DiskType)
	types, err := c.volumeTypes(ctx)
	for _, t := range types {
		for _, name := range []string{t.Type, t.Name} {
			if name != medium && sameDiskType(medium, name, category) {
				return name, nil
			}
		}
	}
	return medium, err
}

type volumeAction struct {
	Type   string `json:"type"`
	GiB    int32  `json:"new_size,omitempty"`
	Server string `json:"instance_uuid,omitempty"`
}

// changeDisk makes a call unless it is done, if a live read shows that the volume still has its tag, and that no server but m's has it. m may be nil.
func (c *cloud) changeDisk(ctx context.Context, m *providers.Machine, d providers.Disk, r call, done func(disk) bool) error {
	return c.changes.Do(ctx, func() error {
		found, err := c.readDisks(ctx, []string{d.ID})
		if err != nil {
			return err
		} else if len(found) == 0 || found[0].Name != d.Tag.String() {
			return providers.Errorf(providers.NotFound, "the disk %s (%s) cannot be found", d.Tag.Name, d.ID)
		}
		now := c.dataDisk(found[0], d.Tag)
		if others := slices.DeleteFunc(now.AttachedTo, func(id string) bool { return m != nil && id == m.ProviderID }); len(others) > 0 {
			return providers.DiskInUse(d, others)
		}
		if done(found[0]) {
			return nil
		} else if now.Busy {
			return providers.Queuedf(busyPause, "waiting for volume %s, which is %s", d.ID, found[0].Status)
		}
		var reply taskReply
		if r.method == http.MethodPost {
			r.into = &reply
		}
		switch status, err := c.do(ctx, r); {
		case status == http.StatusConflict:
			// Not Queued, which would raise no Event if it lasts: the volume itself is at rest.
			return message.RetryAfter(busyPause, message.Reclassify(err, providers.Unavailable, "", "its server may be busy, so the call is repeated"))
		case err != nil:
			return err
		}
		c.diskSteps.Set(d.ID, diskStep{done, reply.Task}, diskStepWithin)
		return nil
	})
}

func actOn(d providers.Disk, action volumeAction) call {
	return call{what: action.Type + " the disk " + d.Tag.Name, method: http.MethodPost, path: diskPath(d.ID) + "/action", body: action}
}

// AttachDisk implements providers.DiskManager.
func (c *cloud) AttachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.changeDisk(ctx, m, d, actOn(d, volumeAction{Type: "attach", Server: m.SystemUUID}), func(v disk) bool { return v.server() == m.SystemUUID })
}

// DetachDisk implements providers.DiskManager.
func (c *cloud) DetachDisk(ctx context.Context, m *providers.Machine, d providers.Disk) error {
	return c.changeDisk(ctx, m, d, actOn(d, volumeAction{Type: "detach", Server: m.SystemUUID}), func(v disk) bool { return v.server() == "" })
}

// detachBeforeDelete takes one data disk from a server, so that no data depends on what Bizfly does with the volumes of a deleted one.
// It returns nil if none is left, or if the server has failed and so cannot give it up.
func (c *cloud) detachBeforeDelete(ctx context.Context, owner providers.Owner, s server) (*step, error) {
	for _, attached := range s.Disks {
		tag, ours := providers.DiskQuery{Owner: owner}.Match(attached.Name)
		if !ours || s.Status == nova.Error {
			continue
		}
		var reply taskReply
		r := actOn(providers.Disk{Tag: tag, ID: attached.ID}, volumeAction{Type: "detach", Server: s.ID})
		r.into = &reply
		err := c.act(ctx, s, r)
		return &step{server: s.ID, what: r.what, task: reply.Task, until: c.clock.Now().Add(diskStepWithin), done: func(now server) bool {
			return !slices.ContainsFunc(now.Disks, func(d attachedDisk) bool { return d.ID == attached.ID })
		}}, err
	}
	return nil, nil
}

// GrowDisk implements providers.DiskManager.
func (c *cloud) GrowDisk(ctx context.Context, m *providers.Machine, d providers.Disk, sizeInMb int64) error {
	return c.changeDisk(ctx, m, d, actOn(d, volumeAction{Type: "extend", GiB: nova.GiB(sizeInMb)}), func(v disk) bool { return v.GiB >= nova.GiB(sizeInMb) })
}

// DeleteDisk implements providers.DiskManager.
func (c *cloud) DeleteDisk(ctx context.Context, d providers.Disk) error {
	err := c.changeDisk(ctx, nil, d, call{what: "delete the disk " + d.Tag.Name, method: http.MethodDelete, path: diskPath(d.ID)}, func(v disk) bool { return v.Status == "deleting" })
	if providers.KindOf(err) == providers.NotFound {
		return nil
	}
	return err
}

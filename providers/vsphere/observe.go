package vsphere

import (
	"context"
	"time"

	"github.com/vmware/govmomi/vim25/mo"

	"github.com/managednode/operator/providers"
)

// observedTTL is how long a step may rely on the VM that Observe read.
const observedTTL = 2 * time.Second

func (c *cloud) Observe(ctx context.Context, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, err error) {
	err = c.session.do(ctx, "read the VM", func(conn *conn) (err error) {
		seen, err = c.observe(ctx, conn, owner, record)
		return err
	})
	return seen, err
}

func (c *cloud) observe(ctx context.Context, conn *conn, owner providers.Owner, record *providers.CreateRecord) (seen providers.Observation, err error) {
	seen.Scope = conn.ServiceContent.About.InstanceUuid
	// Tasks are read before the VM, so that one that ends in between is not mistaken for one that left nothing.
	var p progress
	cloning := record != nil && !record.Provisioned
	if cloning {
		p, err = c.cloneProgress(ctx, conn, owner, *record)
	} else {
		p, err = c.stepProgress(ctx, conn, owner)
	}
	if err != nil {
		return seen, err
	}
	if cloning && len(p.running) == 1 && p.running[0].Value == record.Handle {
		c.session.watch.track(owner, p.running...)
		seen.Busy = true
		return seen, nil
	}
	c.session.clones.release(owner)

	c.session.observed.Delete(owner)
	v, err := findVM(ctx, conn, owner)
	switch {
	case err != nil:
		return seen, err
	case v != nil:
		if cloning {
			p = progress{}
		}
		seen.Machines = []*providers.Machine{v.machine()}
		c.session.watch.trackVM(owner, v, p.running...)
		if m := seen.Machines[0]; !m.Wiped && !m.Adopted && len(p.running) == 0 {
			c.session.observed.Set(owner, v, observedTTL)
		}
	default:
		c.session.watch.track(owner, p.running...)
		if record != nil && len(p.running) == 0 && p.failure == nil {
			if err := c.confirmAbsence(ctx, conn, parseProviderState(record.ProviderState)); err != nil {
				return seen, err
			}
		}
	}
	seen.Busy, seen.Failure = len(p.running) > 0, p.failure
	return seen, nil
}

// observedVM is findVM for a step that directly follows an observation and destroys nothing. A VM's hardware is slow to read.
func (c *cloud) observedVM(ctx context.Context, conn *conn, owner providers.Owner) (*vm, error) {
	cached, _ := c.session.observed.Get(owner)
	if v, ok := cached.(*vm); ok {
		return v, nil
	}
	return findVM(ctx, conn, owner)
}

// confirmAbsence fails unless the places that could hold a VM can be seen: the
// group's folder, and the one that it was last in, unless that has been deleted.
func (c *cloud) confirmAbsence(ctx context.Context, conn *conn, last providerState) error {
	if _, err := c.findScope(ctx, conn); err != nil || last.folder == "" {
		return err
	}
	var folder mo.Folder
	if err := conn.properties().RetrieveOne(ctx, ref{Type: "Folder", Value: last.folder}, []string{"childType"}, &folder); !isGone(err) {
		return err
	}
	return nil
}

// Package vsphere makes machines by cloning a template through vCenter.
//
// Every observation is live, and so is the read before a step that destroys. The one
// watch of each session only signals when to read again.
package vsphere

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the vSphere provider. Groups with the same server and credentials share a session.
var Factory = providers.Factory{Describe: describe, New: newProvider}

type provider struct {
	*pool.Pool[endpoint, *session]
	options providers.Options

	mu     sync.Mutex
	queues map[string]*cloneQueue // by host
}

func newProvider(options providers.Options) providers.Provider {
	p := &provider{options: options, queues: map[string]*cloneQueue{}}
	p.Pool = pool.New(newEndpoint, p.newSession, func(s *session, settings v1alpha1.Provider, _ pool.Secrets) providers.Cloud {
		return &cloud{spec: *settings.VSphere.DeepCopy(), session: s}
	})
	return p
}

func (p *provider) newSession(e endpoint) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	host := strings.ToLower(e.url.Host)
	if p.queues[host] == nil {
		p.queues[host] = newCloneQueue(p.options.MaxClones, p.options.Notify)
	}
	c := p.options.Clock
	s := &session{endpoint: e, clock: c, gate: gate.New(c, maxCalls), clones: p.queues[host], observed: cache.NewExpiringWithClock(c)}
	s.watch = startWatch(s, p.options.Notify)
	return s
}

// Forget implements providers.Provider. A slot in a clone queue outlives the session that took it.
func (p *provider) Forget(owner providers.Owner) {
	p.Pool.Forget(owner)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range p.queues {
		q.leave(owner)
	}
}

// cloud is one group's view of a vCenter.
type cloud struct {
	spec    v1alpha1.VSphere
	session *session
	// cached is the inventory as last resolved, or nil.
	cached atomic.Pointer[inventory]
}

var (
	_ providers.Cloud        = (*cloud)(nil)
	_ providers.Bootstrapper = (*cloud)(nil)
	_ providers.PowerManager = (*cloud)(nil)
	_ providers.Adopter      = (*cloud)(nil)
)

func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, err error) {
	err = c.session.do(ctx, "read the inventory", func(conn *conn) error {
		info.Scope = conn.ServiceContent.About.InstanceUuid
		c.cached.Store(nil)
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		if _, err := c.source(ctx, conn, inv); err != nil {
			return err
		}
		if _, err := c.customization(ctx, conn); err != nil {
			return err
		}
		for _, place := range inv.placements {
			if _, err := usableDatastores(ctx, conn, place); err != nil {
				return err
			}
			if _, err := inv.resolveNetworks(ctx, conn, place, networks); err != nil {
				return err
			}
		}
		return nil
	})
	return info, err
}

func (c *cloud) List(ctx context.Context, cluster string, _ []string) (owners []providers.Owner, err error) {
	err = c.session.do(ctx, "list VMs", func(conn *conn) error {
		inv, err := c.inventory(ctx, conn)
		if err != nil {
			return err
		}
		var found []types.ObjectContent
		nameOption := fmt.Sprintf("config.extraConfig[%q]", keyName)
		if err := retrieveAll(ctx, conn, inv.folder, []string{kindVM}, []string{"config.instanceUuid", nameOption}, &found); err != nil {
			return err
		}
		for _, object := range found {
			owner, instance := providers.Owner{Cluster: cluster}, ""
			if err := expiredIn(object); err != nil {
				return err
			}
			for _, property := range object.PropSet {
				switch value := property.Val.(type) {
				case string:
					instance = value
				case types.OptionValue:
					owner.Name, _ = value.Value.(string)
				}
			}
			if instance == instanceUUID(owner) {
				owners = append(owners, owner)
			}
		}
		return nil
	})
	return owners, err
}

// appearsWithin bounds how long after we began to send a clone vCenter may still accept it.
const appearsWithin = 2 * callTimeout

var capabilities = providers.Capabilities{
	Boot:          providers.BootAfterCreate,
	PowerControl:  true,
	ReportCommand: `vmware-rpctool "info-set ` + guestReport + ` $1" || vmtoolsd --cmd "info-set ` + guestReport + ` $1"`,
	// Sending again soon is safe, because a folder refuses a second VM of the same name.
	ResendAfter:   3 * time.Second,
	AppearsWithin: appearsWithin,
}

func describe(spec v1alpha1.Provider) (providers.Description, bool) {
	v := spec.VSphere
	if v == nil {
		return providers.Description{}, false
	}
	var zones []string
	for _, zone := range v.Zones {
		zones = append(zones, string(zone.Name))
	}
	flag := map[bool]string{true: "true"}
	return providers.Description{
		Capabilities: capabilities,
		Secrets:      []string{string(v.CredentialsSecret)},
		Zones:        zones,
		Settings: []providers.Setting{
			{Name: "provider.vsphere.template", Value: string(v.Template), Image: true},
			{Name: "provider.vsphere.linkedClone", Value: flag[v.LinkedClone]},
			{Name: "provider.vsphere.customizationSpec", Value: v.CustomizationSpec},
		},
	}, true
}

// Package vsphere makes machines by cloning a template through vCenter.
//
// Every observation reads the VM, and so does each step that destroys. The one watch
// of each session only signals when to read again, and which tasks have succeeded.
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
var Factory = providers.Factory{Name: "vsphere", Starter: starter, Describe: describe, New: newProvider}

type provider struct {
	*pool.Pool[endpoint, *session]
	options providers.Options

	mu     sync.Mutex
	shared map[string]*shared // by host
}

// shared is what all the sessions on one vCenter have in common.
type shared struct {
	clones *cloneQueue
	gpus   gpuClaims

	// editingRule guards the rest: the last edit of a rule, whose end has not been seen, and the failures that their editors have yet to hear of.
	editingRule  sync.Mutex
	ruleTask     ref
	ruleEditor   providers.Owner
	ruleFailures map[providers.Owner]error
}

func newProvider(options providers.Options) providers.Provider {
	p := &provider{options: options, shared: map[string]*shared{}}
	p.Pool = pool.New(newEndpoint, p.newSession, func(s *session, settings v1alpha1.Provider, _ pool.Secrets) providers.Cloud {
		return &cloud{spec: *settings.VSphere.DeepCopy(), session: s}
	})
	return p
}

func (p *provider) newSession(e endpoint) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	host := strings.ToLower(e.url.Host)
	if p.shared[host] == nil {
		p.shared[host] = &shared{clones: newCloneQueue(p.options.MaxClones, p.options.Notify), ruleFailures: map[providers.Owner]error{}}
	}
	c := p.options.Clock
	s := &session{endpoint: e, clock: c, gate: gate.New(c, maxCalls), shared: p.shared[host], observed: cache.NewExpiringWithClock(c), hostNames: cache.NewExpiringWithClock(c)}
	s.watch = startWatch(s, p.options.Notify)
	return s
}

// Forget implements providers.Provider. A slot in a clone queue outlives the session that took it.
func (p *provider) Forget(owner providers.Owner) {
	p.Pool.Forget(owner)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.shared {
		s.clones.leave(owner)
		s.gpus.end(owner)
	}
}

// cloud is one group's view of a vCenter.
type cloud struct {
	spec    v1alpha1.VSphere
	session *session
	// cached is the inventory as last resolved, or nil.
	cached        atomic.Pointer[inventory]
	cachedStorage atomic.Pointer[storageView]
}

var (
	_ providers.Cloud        = (*cloud)(nil)
	_ providers.Bootstrapper = (*cloud)(nil)
	_ providers.PowerManager = (*cloud)(nil)
	_ providers.Adopter      = (*cloud)(nil)
	_ providers.DiskManager  = (*cloud)(nil)
	_ providers.Spreader     = (*cloud)(nil)
	_ providers.RuleKeeper   = (*cloud)(nil)
)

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
	SpreadRules:   true,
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
	var diskTypes []string
	for _, t := range v.StoragePolicies {
		diskTypes = append(diskTypes, string(t.Name))
	}
	hardware := overrides(v.Hardware)
	flag := map[bool]string{true: "true"}
	return providers.Description{
		Capabilities: capabilities,
		Secrets:      []string{string(v.CredentialsSecret)},
		Zones:        zones,
		DiskTypes:    diskTypes,
		GPUTypes:     gpuTypes(v),
		ZoneLabels:   []string{"topology.csi.vmware.com/k8s-zone"},
		RegionLabels: []string{"topology.csi.vmware.com/k8s-region"},
		Invalid:      hardware.check(),
		CheckMachine: hardware.checkMachine,
		Settings: append([]providers.Setting{
			{Name: "provider.vsphere.template", Value: string(v.Template), Image: true},
			{Name: "provider.vsphere.linkedClone", Value: flag[v.LinkedClone]},
			{Name: "provider.vsphere.customizationSpec", Value: v.CustomizationSpec},
		}, hardware.settings()...),
	}, true
}

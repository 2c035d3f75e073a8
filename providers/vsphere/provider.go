// Package vsphere makes machines by cloning a template through vCenter.
//
// Every observation is live, and so is the read before a step that destroys. The one
// watch of each session only signals when to read again.
package vsphere

import (
	"strings"
	"sync"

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

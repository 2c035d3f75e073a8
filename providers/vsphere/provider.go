// Package vsphere makes machines by cloning a template through vCenter.
//
// Every observation is live, and so is the read before a step that destroys. The one
// watch of each session only signals when to read again.
package vsphere

import (
	"strings"
	"sync"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the vSphere provider.
var Factory = providers.Factory{
	Describe: describe,
	New: func(options providers.Options) providers.Provider {
		return &provider{options: options, queues: map[string]*cloneQueue{}}
	},
}

type provider struct {
	pool.Pool[endpoint, *session]
	options providers.Options

	mu     sync.Mutex
	queues map[string]*cloneQueue // by host
}

// Open implements providers.Provider. Groups with the same server and credentials share a session.
func (p *provider) Open(group string, spec v1alpha1.Provider, secrets map[string]providers.Secret) (providers.Cloud, error) {
	e, err := newEndpoint(spec.VSphere, secrets[string(spec.VSphere.CredentialsSecret)])
	if err != nil {
		return nil, err
	}
	return p.View(group, spec, secrets, e,
		func() *session { return newSession(e, p.options, p.queue(e)) },
		func(s *session) providers.Cloud { return &cloud{spec: *spec.VSphere.DeepCopy(), session: s} })
}

func (p *provider) queue(e endpoint) *cloneQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	host := strings.ToLower(e.url.Host)
	if p.queues[host] == nil {
		p.queues[host] = newCloneQueue(p.options.MaxClones, p.options.Notify)
	}
	return p.queues[host]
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

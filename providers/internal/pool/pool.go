// Package pool shares sessions among the groups that reach one endpoint with the same credentials.
package pool

import (
	"reflect"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Session is what groups share.
type Session interface {
	Forget(owner providers.Owner)
	Close()
}

// Pool is the part of a providers.Provider that is the same for every cloud. Its zero value is ready.
type Pool[K comparable, S Session] struct {
	mu       sync.Mutex
	groups   map[string]view[K]
	sessions map[K]S
	stopped  bool
	closing  sync.WaitGroup
}

type view[K comparable] struct {
	key     K
	spec    *v1alpha1.Provider
	secrets map[string]providers.Secret
	cloud   providers.Cloud
}

// View returns the group's Cloud, which is the same for as long as spec and secrets are.
// key is all that a session depends on.
func (p *Pool[K, S]) View(group string, spec v1alpha1.Provider, secrets map[string]providers.Secret, key K,
	newSession func() S, newCloud func(S) providers.Cloud,
) (providers.Cloud, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil, providers.Queuedf(time.Second, "the operator is shutting down")
	}
	if v, ok := p.groups[group]; ok && v.key == key && reflect.DeepEqual(v.spec, &spec) && reflect.DeepEqual(v.secrets, secrets) {
		return v.cloud, nil
	}
	if p.groups == nil {
		p.groups, p.sessions = map[string]view[K]{}, map[K]S{}
	}
	if _, ok := p.sessions[key]; !ok {
		p.sessions[key] = newSession()
	}
	p.groups[group] = view[K]{key, spec.DeepCopy(), secrets, newCloud(p.sessions[key])}
	p.closeUnused()
	return p.groups[group].cloud, nil
}

// Close implements providers.Provider.
func (p *Pool[K, S]) Close(group string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.groups, group)
	p.closeUnused()
}

func (p *Pool[K, S]) closeUnused() {
	used := map[K]bool{}
	for _, v := range p.groups {
		used[v.key] = true
	}
	for key, s := range p.sessions {
		if !used[key] {
			delete(p.sessions, key)
			p.closing.Go(s.Close)
		}
	}
}

// Forget implements providers.Provider.
func (p *Pool[K, S]) Forget(owner providers.Owner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		s.Forget(owner)
	}
}

// Shutdown implements providers.Provider.
func (p *Pool[K, S]) Shutdown() {
	p.mu.Lock()
	p.stopped = true
	clear(p.groups)
	p.closeUnused()
	p.mu.Unlock()
	p.closing.Wait()
}

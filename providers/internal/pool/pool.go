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

// Pool is a providers.Provider for any cloud. K is all that a session depends on.
type Pool[K comparable, S Session] struct {
	keyOf      func(v1alpha1.Provider, Secrets) (K, error)
	newSession func(K) S
	newCloud   func(S, v1alpha1.Provider, Secrets) providers.Cloud

	mu       sync.Mutex
	groups   map[string]view[K]
	sessions map[K]S
	stopped  bool
	closing  sync.WaitGroup
}

// Secrets are a group's Secrets, by name.
type Secrets = map[string]providers.Secret

type view[K comparable] struct {
	key     K
	spec    *v1alpha1.Provider
	secrets Secrets
	cloud   providers.Cloud
}

// New returns a pool in which the groups with equal keys share a session. None of the functions may do I/O.
func New[K comparable, S Session](
	keyOf func(v1alpha1.Provider, Secrets) (K, error), newSession func(K) S, newCloud func(S, v1alpha1.Provider, Secrets) providers.Cloud,
) *Pool[K, S] {
	return &Pool[K, S]{keyOf: keyOf, newSession: newSession, newCloud: newCloud, groups: map[string]view[K]{}, sessions: map[K]S{}}
}

// Open implements providers.Provider. A group's Cloud is the same for as long as spec and secrets are.
func (p *Pool[K, S]) Open(group string, spec v1alpha1.Provider, secrets Secrets) (providers.Cloud, error) {
	key, err := p.keyOf(spec, secrets)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil, providers.Queuedf(time.Second, "the operator is shutting down")
	}
	if v, ok := p.groups[group]; ok && v.key == key && reflect.DeepEqual(v.spec, &spec) && reflect.DeepEqual(v.secrets, secrets) {
		return v.cloud, nil
	}
	if _, ok := p.sessions[key]; !ok {
		p.sessions[key] = p.newSession(key)
	}
	p.groups[group] = view[K]{key, spec.DeepCopy(), secrets, p.newCloud(p.sessions[key], spec, secrets)}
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

// Work is a session's memory of what is in progress for each owner, such as tasks. Its zero value is ready.
type Work[T any] struct {
	mu      sync.Mutex
	byOwner map[providers.Owner]T
}

// Get returns owner's value, or the zero value.
func (w *Work[T]) Get(owner providers.Owner) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byOwner[owner]
}

// Update changes owner's value under a lock.
func (w *Work[T]) Update(owner providers.Owner, change func(*T)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byOwner == nil {
		w.byOwner = map[providers.Owner]T{}
	}
	value := w.byOwner[owner]
	change(&value)
	w.byOwner[owner] = value
}

// Forget drops owner's value.
func (w *Work[T]) Forget(owner providers.Owner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byOwner, owner)
}

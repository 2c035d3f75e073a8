package pool

import (
	"sync"

	"github.com/managednode/operator/providers"
)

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

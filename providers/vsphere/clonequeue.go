package vsphere

import (
	"slices"
	"sync"
	"time"

	"github.com/managednode/operator/providers"
)

// cloneQueue limits the clones in flight on one vCenter, and knows whose they are.
type cloneQueue struct {
	limit  int
	notify func(providers.Owner)

	mu sync.Mutex
	// running maps owners to task IDs, which are empty until vCenter has answered.
	running map[providers.Owner]string
	waiting []providers.Owner
}

func newCloneQueue(limit int, notify func(providers.Owner)) *cloneQueue {
	return &cloneQueue{limit: limit, notify: notify, running: map[providers.Owner]string{}}
}

// enter gives owner a slot. If there is none, owner is notified when one becomes free.
func (q *cloneQueue) enter(owner providers.Owner) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, has := q.running[owner]; has || len(q.running) < q.limit {
		q.running[owner] = ""
		q.dequeue(owner)
		return nil
	}
	if !slices.Contains(q.waiting, owner) {
		q.waiting = append(q.waiting, owner)
	}
	return providers.Queuedf(time.Minute, "waiting for one of the %d running clones on this vCenter to finish", q.limit)
}

// claim records a clone that is running, even beyond the limit.
func (q *cloneQueue) claim(owner providers.Owner, task string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[owner] = task
}

// claimedByOther reports whether task is known to be someone else's clone.
func (q *cloneQueue) claimedByOther(owner providers.Owner, task string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for other, claimed := range q.running {
		if claimed == task && other != owner {
			return true
		}
	}
	return false
}

// release frees owner's slot, if it has one.
func (q *cloneQueue) release(owner providers.Owner) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, has := q.running[owner]; has {
		q.free(owner)
	}
}

// ended frees the slot of a task that has ended, if it is owner's clone.
func (q *cloneQueue) ended(owner providers.Owner, task string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[owner] == task {
		q.free(owner)
	}
}

func (q *cloneQueue) free(owner providers.Owner) {
	delete(q.running, owner)
	if len(q.waiting) > 0 {
		q.notify(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
}

// leave forgets owner.
func (q *cloneQueue) leave(owner providers.Owner) {
	q.release(owner)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dequeue(owner)
}

func (q *cloneQueue) dequeue(owner providers.Owner) {
	q.waiting = slices.DeleteFunc(q.waiting, func(o providers.Owner) bool { return o == owner })
}

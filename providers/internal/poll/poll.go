// Package poll replaces a watch on a cloud that has none. One list of an endpoint serves all its machines.
package poll

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
)

// StalledAfter ends the wait for an operation that the cloud never finishes, so that the node can be deleted.
const StalledAfter = 2 * time.Hour

const (
	// idleFactor stretches the interval between lists while no machine is changing.
	idleFactor = 10
	// tolerated is how many transient failures in a row are hidden from callers.
	tolerated = 2
	// maxWait is how long a caller waits for the first list.
	maxWait = 2 * time.Second
)

// Poller lists an endpoint's machines, of type T, and notifies the owners whose machines have changed.
type Poller[T any] struct {
	source   func(context.Context) (map[string][]T, error)
	key      func(providers.Owner) string
	clock    clock.Clock
	interval time.Duration
	notify   func(providers.Owner)
	// wake has a signal when the next list should skip the idle wait.
	wake chan struct{}
	// first is closed once the first list has succeeded or failed.
	first chan struct{}
	// asked is closed by start, when the first caller needs a list.
	asked   chan struct{}
	start   func()
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	machines map[string][]T
	err      error
	failures int
	backoff  wait.Backoff
	// begun counts the lists, and current is the number of the one that machines came from.
	begun, current int
	owners         map[providers.Owner]*subscription
}

type subscription struct {
	key string
	// outdated is the number of the last list that cannot show the owner's latest change.
	outdated  int
	following bool
}

// New returns a poller that begins to list when it is first asked. key returns the key of an owner's ownership tag.
// source returns all machines that have such a tag, by its key and in a stable order.
// It fails rather than return a partial list, and its errors are typed.
func New[T any](source func(context.Context) (map[string][]T, error), key func(providers.Owner) string, options providers.Options) *Poller[T] {
	p := &Poller[T]{
		source: source, key: key, clock: options.Clock, interval: options.PollInterval, notify: options.Notify,
		wake: make(chan struct{}, 1), first: make(chan struct{}), asked: make(chan struct{}), owners: map[providers.Owner]*subscription{},
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.start, p.cancel = sync.OnceFunc(func() { close(p.asked) }), cancel
	p.running.Go(func() { p.run(ctx) })
	return p
}

// Close ends the polling.
func (p *Poller[T]) Close() {
	p.cancel()
	p.running.Wait()
}

// All returns the last list, which must not be changed.
func (p *Poller[T]) All(ctx context.Context) (map[string][]T, error) {
	if err := p.await(ctx); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.machines, p.err
}

// Get returns owner's machines, which must not be changed, and notifies owner of their changes from now
// on. stale says that the list is older than the owner's last Touch. The next list then notifies owner too.
func (p *Poller[T]) Get(ctx context.Context, owner providers.Owner) (machines []T, stale bool, err error) {
	p.with(owner, func(*subscription) {})
	if err := p.await(ctx); err != nil {
		return nil, false, err
	}
	p.with(owner, func(i *subscription) {
		machines, stale, err = p.machines[i.key], p.current <= i.outdated, p.err
	})
	return machines, stale, err
}

// Touch says that a call may just have changed owner's machines. Call it once that call has returned, even with an error.
func (p *Poller[T]) Touch(owner providers.Owner) {
	p.with(owner, func(i *subscription) { i.outdated = p.begun })
	p.signal()
}

// Follow says whether the cloud is working for owner. While it is, lists are frequent and each notifies owner.
func (p *Poller[T]) Follow(owner providers.Owner, busy bool) {
	p.with(owner, func(i *subscription) { i.following = busy })
	if busy {
		p.signal()
	}
}

// Forget stops notifying owner.
func (p *Poller[T]) Forget(owner providers.Owner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.owners, owner)
}

func (p *Poller[T]) with(owner providers.Owner, f func(*subscription)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owners[owner] == nil {
		p.owners[owner] = &subscription{key: p.key(owner)}
	}
	f(p.owners[owner])
}

func (p *Poller[T]) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Poller[T]) await(ctx context.Context) error {
	p.start()
	select {
	case <-p.first:
		return nil
	case <-ctx.Done():
	case <-time.After(maxWait):
	}
	return providers.Queuedf(maxWait, "waiting for the cloud's first list of machines")
}

func (p *Poller[T]) run(ctx context.Context) {
	select {
	case <-p.asked:
	case <-ctx.Done():
		return
	}
	listed := sync.OnceFunc(func() { close(p.first) })
	for {
		pause, urgent := p.list(ctx)
		listed()
		if !p.sleep(ctx, pause, nil) || !urgent && !p.sleep(ctx, (idleFactor-1)*p.interval, p.wake) {
			return
		}
	}
}

func (p *Poller[T]) sleep(ctx context.Context, d time.Duration, unless <-chan struct{}) bool {
	timer := p.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	case <-unless:
	}
	return ctx.Err() == nil
}

// list makes one list, and returns the least time until the next and whether that is due then.
func (p *Poller[T]) list(ctx context.Context) (pause time.Duration, urgent bool) {
	p.mu.Lock()
	p.begun++
	select {
	case <-p.wake:
	default:
	}
	p.mu.Unlock()
	machines, err := p.source(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		return p.failed(err), true
	}
	for owner, i := range p.owners {
		if p.err != nil || i.following || p.current <= i.outdated || !reflect.DeepEqual(p.machines[i.key], machines[i.key]) {
			p.notify(owner)
		}
		urgent = urgent || i.following
	}
	p.machines, p.current, p.err, p.failures = machines, p.begun, nil, 0
	return p.interval, urgent
}

// failed records an error, and returns how long to back off. It needs p.mu.
func (p *Poller[T]) failed(err error) time.Duration {
	p.failures++
	kind := providers.KindOf(err)
	transient := kind == providers.Throttled || kind == providers.Unavailable || kind == providers.Queued
	if p.current == 0 || !transient || p.failures > tolerated {
		if p.err == nil || providers.KindOf(p.err) != kind {
			for owner := range p.owners {
				p.notify(owner)
			}
		}
		p.err = err
	}
	if p.failures == 1 {
		p.backoff = wait.Backoff{Duration: p.interval, Factor: 2, Steps: idleFactor, Cap: idleFactor * p.interval}
	}
	pause := p.backoff.Step()
	if typed, ok := errors.AsType[*providers.Error](err); ok {
		pause = max(pause, typed.RetryAfter)
	}
	return pause
}

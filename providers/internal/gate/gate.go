// Package gate limits the calls to an endpoint: how many run at a time, and how soon a refused one is repeated.
package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// maxWait is how long a caller waits for a slot, so that a slow endpoint does not block all workers.
const maxWait = time.Second

// defaultPauses are for errors that have no RetryAfter.
var defaultPauses = map[providers.Kind]time.Duration{providers.Throttled: time.Minute, providers.Exhausted: 5 * time.Minute}

// Gate lets a few calls through at a time, and none for a while after the cloud has asked for a pause.
type Gate struct {
	clock clock.PassiveClock
	slots chan struct{}
	pause Pause
}

// New returns a gate for width calls at a time.
func New(c clock.PassiveClock, width int) *Gate {
	return &Gate{clock: c, slots: make(chan struct{}, width)}
}

// Do runs call, whose error must be typed. After a Throttled or Exhausted error,
// later calls are not run, and get the same error until its time has passed.
func (g *Gate) Do(ctx context.Context, call func() error) error {
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-ctx.Done():
		return providers.Queuedf(maxWait, "the operator is shutting down")
	case <-time.After(maxWait):
		return providers.Queuedf(maxWait, "waiting for the cloud to answer earlier calls")
	}
	if err := g.pause.Err(g.clock); err != nil {
		return err
	}
	err := call()
	if typed, ok := errors.AsType[*providers.Error](err); ok && defaultPauses[typed.Kind] > 0 {
		cause := *typed
		cause.RetryAfter = wait.Jitter(cmp.Or(cause.RetryAfter, defaultPauses[cause.Kind]), 0.2)
		return g.pause.Start(g.clock, cause)
	}
	return err
}

const (
	// LoginPause follows a refused login, so that a stale password does not lock the account.
	// vCenter's default policy locks one after five failures that are less than three minutes apart.
	LoginPause = 3*time.Minute + 5*time.Second
	// minPause lets callers that arrive together share one failure.
	minPause = time.Second
)

// Pause repeats an error for a while, instead of the call that caused it. Its zero value is not paused.
type Pause struct{ last atomic.Pointer[failure] }

type failure struct {
	cause providers.Error
	until time.Time
}

// errAt returns the cause with the time that is left, or nil if there is none.
func (f *failure) errAt(now time.Time) error {
	if f == nil || !now.Before(f.until) {
		return nil
	}
	err := f.cause
	err.RetryAfter = min(err.RetryAfter, f.until.Sub(now))
	return &err
}

// Start pauses for cause.RetryAfter, or for a second if that is longer. It returns cause.
func (p *Pause) Start(c clock.PassiveClock, cause providers.Error) error {
	p.last.Store(&failure{cause, c.Now().Add(max(cause.RetryAfter, minPause))})
	return &cause
}

// Err returns the cause of the pause while it lasts.
func (p *Pause) Err(c clock.PassiveClock) error { return p.last.Load().errAt(c.Now()) }

// Try runs call unless it is paused. A typed error starts a pause, unless the caller had given up.
func (p *Pause) Try(ctx context.Context, c clock.PassiveClock, call func() error) error {
	if err := p.Err(c); err != nil {
		return err
	}
	err := call()
	if typed, ok := errors.AsType[*providers.Error](err); ok && ctx.Err() == nil {
		return p.Start(c, *typed)
	}
	return err
}

// Demand is what a new machine takes from the quotas. Leave out what the cloud does not count.
type Demand struct {
	VCPUs, MemoryMiB, DiskGiB int32
	NICs                      int
	DiskType                  string
	// Class names the quota, where machines count toward different ones.
	Class string
}

func (d Demand) atLeast(other Demand) bool {
	return d.VCPUs >= other.VCPUs && d.MemoryMiB >= other.MemoryMiB && d.DiskGiB >= other.DiskGiB &&
		d.NICs >= other.NICs && d.DiskType == other.DiskType && d.Class == other.Class
}

// Quota remembers the create calls that recently exceeded a quota. Its zero value is ready.
type Quota struct {
	// IncludesBalance treats a low balance like a quota, for a cloud where a smaller machine may still be affordable.
	IncludesBalance bool

	mu      sync.Mutex
	refused map[Demand]*failure
}

// Create is Do for a create call. A refusal for quota pauses only the calls
// that ask for at least as much, so that one oversized node blocks no other.
func (g *Gate) Create(ctx context.Context, quota *Quota, demand Demand, call func() error) error {
	var overQuota error
	err := g.Do(ctx, func() error {
		if overQuota = quota.check(demand, g.clock.Now()); overQuota != nil {
			return nil
		}
		err := call()
		typed, ok := errors.AsType[*providers.Error](err)
		if !ok || typed.Kind != providers.Exhausted || typed.Reason != v1alpha1.ReasonQuotaExceeded && !quota.IncludesBalance {
			return err
		}
		overQuota = quota.add(demand, *typed, g.clock.Now())
		return nil
	})
	return cmp.Or(err, overQuota)
}

func (q *Quota) add(demand Demand, cause providers.Error, now time.Time) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refused == nil {
		q.refused = map[Demand]*failure{}
	}
	maps.DeleteFunc(q.refused, func(_ Demand, f *failure) bool { return f.errAt(now) == nil })
	cause.RetryAfter = cmp.Or(cause.RetryAfter, defaultPauses[cause.Kind])
	q.refused[demand] = &failure{cause, now.Add(cause.RetryAfter)}
	return &cause
}

// check returns the refusal that applies to demand for longest, or nil.
func (q *Quota) check(demand Demand, now time.Time) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var longest *failure
	for refused, f := range q.refused {
		if demand.atLeast(refused) && (longest == nil || f.until.After(longest.until)) {
			longest = f
		}
	}
	return longest.errAt(now)
}

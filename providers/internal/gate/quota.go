package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Demand is what a new machine takes from the quotas. Leave out what the cloud does not count.
type Demand struct {
	VCPUs, MemoryMiB, DiskGiB int32
	NICs                      int
	DiskType                  string
}

func (d Demand) atLeast(other Demand) bool {
	return d.VCPUs >= other.VCPUs && d.MemoryMiB >= other.MemoryMiB && d.DiskGiB >= other.DiskGiB &&
		d.NICs >= other.NICs && d.DiskType == other.DiskType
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

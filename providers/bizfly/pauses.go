package bizfly

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
)

// pauses are a group's recent refusals for quota or balance. Each delays only the orders that ask for
// at least as much, so that one oversized node stops no other. Its zero value is ready.
type pauses struct {
	mu   sync.Mutex
	list []pause
}

type pause struct {
	refused providers.CreateRequest
	cause   providers.Error
	until   time.Time
}

func (p pause) covers(req providers.CreateRequest) bool {
	was := p.refused
	return req.Size.VCPUs >= was.Size.VCPUs && req.Size.MemorySizeInMb >= was.Size.MemorySizeInMb &&
		rootDiskGiB(req) >= rootDiskGiB(was) && req.DiskType == was.DiskType && len(req.NICs) >= len(was.NICs)
}

func (p pause) errorAt(now time.Time) error {
	err := p.cause
	err.RetryAfter = p.until.Sub(now)
	return &err
}

// start records a refusal, and returns it with the time to wait.
func (ps *pauses) start(req providers.CreateRequest, cause *providers.Error, now time.Time) error {
	p := pause{
		refused: providers.CreateRequest{Size: req.Size, DiskType: req.DiskType, NICs: req.NICs},
		cause:   *cause, until: now.Add(wait.Jitter(gate.ExhaustedPause, 0.2)),
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = append(ps.list, p)
	return p.errorAt(now)
}

// check returns the refusal that still applies to req, or nil.
func (ps *pauses) check(req providers.CreateRequest, now time.Time) error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = slices.DeleteFunc(ps.list, func(p pause) bool { return !now.Before(p.until) })
	for _, p := range ps.list {
		if p.covers(req) {
			return p.errorAt(now)
		}
	}
	return nil
}

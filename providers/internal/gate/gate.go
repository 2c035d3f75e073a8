// Package gate limits the calls to an endpoint: how many run at a time, and how soon a refused one is repeated.
package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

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

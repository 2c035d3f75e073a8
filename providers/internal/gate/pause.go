package gate

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
)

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

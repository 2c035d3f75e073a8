package sandbox

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"
)

// Clock runs with real time, and can jump ahead of it.
type Clock struct {
	*clocktesting.FakeClock
	stop chan struct{}

	mu     sync.Mutex
	offset time.Duration
}

// NewClock starts a clock.
func NewClock() *Clock {
	c := &Clock{FakeClock: clocktesting.NewFakeClock(time.Now()), stop: make(chan struct{})}
	go wait.NonSlidingUntil(func() { c.Advance(0) }, 2*time.Millisecond, c.stop)
	return c
}

// Advance jumps ahead, and fires the timers on the way.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset += d
	c.SetTime(time.Now().Add(c.offset))
}

// Stop stops the clock.
func (c *Clock) Stop() { close(c.stop) }

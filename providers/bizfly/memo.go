package bizfly

import (
	"sync/atomic"
	"time"
)

const memoLife = 5 * time.Minute

// memo keeps for a while what every order needs and the cloud seldom changes. Its zero value is empty.
type memo[T any] struct{ last atomic.Pointer[memoEntry[T]] }

type memoEntry[T any] struct {
	value T
	until time.Time
}

// get returns a value that must not be changed. It holds no lock while it reads, so a slow cloud queues nobody here.
func (m *memo[T]) get(now time.Time, read func() (T, error)) (T, error) {
	if last := m.last.Load(); last != nil && now.Before(last.until) {
		return last.value, nil
	}
	value, err := read()
	if err == nil {
		m.last.Store(&memoEntry[T]{value, now.Add(memoLife)})
	}
	return value, err
}

// expire makes the next get read again.
func (m *memo[T]) expire() { m.last.Store(nil) }

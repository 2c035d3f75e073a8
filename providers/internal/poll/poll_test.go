package poll

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
)

// reply answers the one list that is in progress.
type reply struct {
	machines map[string][]int
	err      error
}

type endpoint struct {
	*Poller[int]
	begun   chan struct{}
	replies chan reply
	woken   chan string
}

func start(t *testing.T) endpoint {
	t.Helper()
	e := endpoint{begun: make(chan struct{}, 100), replies: make(chan reply, 1), woken: make(chan string, 100)}
	list := func(ctx context.Context) (map[string][]int, error) {
		e.begun <- struct{}{}
		select {
		case r := <-e.replies:
			return r.machines, r.err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	key := func(o providers.Owner) string { return o.Name }
	e.Poller = New(list, key, providers.Options{Clock: clock.RealClock{}, PollInterval: time.Millisecond, Notify: func(o providers.Owner) { e.woken <- o.Name }})
	t.Cleanup(e.Close)
	e.start()
	<-e.begun
	e.answer(reply{machines: map[string][]int{"a": {1}}})
	return e
}

// answer returns once the reply has been taken in, and the next list has begun.
func (e endpoint) answer(r reply) {
	e.replies <- r
	<-e.begun
}

var a, b = providers.Owner{Name: "a"}, providers.Owner{Name: "b"}

func TestOnlyThoseWhoseMachinesChangedAreWoken(t *testing.T) {
	g, e := NewWithT(t), start(t)
	g.Expect(e.Get(t.Context(), a)).To(Equal([]int{1}))
	g.Expect(e.Get(t.Context(), b)).To(BeEmpty())
	e.answer(reply{machines: map[string][]int{"a": {1}, "b": {2}}})
	g.Expect(e.woken).To(Receive(Equal("b")))
	g.Expect(e.woken).To(BeEmpty())
}

func TestAListThatBeganBeforeAChangeDoesNotCount(t *testing.T) {
	g, e := NewWithT(t), start(t)
	e.Touch(b)
	for _, want := range []bool{true, true, false} {
		_, stale, err := e.Get(t.Context(), b)
		g.Expect(stale, err).To(Equal(want))
		e.answer(reply{})
	}
	g.Expect(e.woken).To(Receive(Equal("b")))
}

func TestATransientFailureIsHiddenAndALastingOneIsNot(t *testing.T) {
	g, e := NewWithT(t), start(t)
	down := providers.Errorf(providers.Unavailable, "down")
	for range tolerated {
		e.answer(reply{err: down})
		g.Expect(e.Get(t.Context(), a)).To(Equal([]int{1}))
	}
	e.answer(reply{err: down})
	_, _, err := e.Get(t.Context(), a)
	g.Expect(err).To(MatchError(down))
	g.Expect(e.woken).To(Receive(Equal("a")))

	e.answer(reply{machines: map[string][]int{"a": {1}}})
	g.Expect(e.woken).To(Receive(Equal("a")))
	g.Expect(e.Get(t.Context(), a)).To(Equal([]int{1}))
}

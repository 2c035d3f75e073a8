package bizfly

import (
	"context"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/poll"
)

const gateWidth = 4

// session is what the groups of one endpoint share.
type session struct {
	*client
	interval time.Duration
	poller   *poll.Poller[server]
	// The gates are apart so that an empty balance, which pauses orders, never holds up a deletion.
	reads, orders, removals *gate.Gate

	flavors  memo[[]flavor]
	versions memo[[]workerVersion]

	mu   sync.Mutex
	work map[providers.Owner]work
}

// work is what is under way for an owner. A restart may lose it, which costs calls or leaves a disk unproven.
type work struct {
	task     taskReading
	step     *step
	leave    leave
	bootDisk bootDisk
}

func newSession(e endpoint, c clock.Clock, interval time.Duration, notify providers.Listener) *session {
	s := &session{
		client: newClient(e, c), interval: interval, work: map[providers.Owner]work{},
		reads: gate.New(c, gateWidth), orders: gate.New(c, gateWidth), removals: gate.New(c, gateWidth),
	}
	s.poller = poll.New(poll.Source[server]{List: s.listServers, Key: ownerDigest}, c, interval, notify)
	return s
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.work, owner)
}

// Close implements pool.Session. Bizfly has no call to end a login.
func (s *session) Close() {
	s.poller.Close()
	s.transport.CloseIdleConnections()
}

func (s *session) workOf(owner providers.Owner) work {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.work[owner]
}

func (s *session) note(owner providers.Owner, change func(*work)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.work[owner]
	change(&w)
	s.work[owner] = w
}

// read makes a GET through the gate.
func (s *session) read(ctx context.Context, r call) error {
	r.method = http.MethodGet
	return s.reads.Do(ctx, func() error {
		_, err := s.do(ctx, r)
		return err
	})
}

// readList reads a bare array. Anything else is an error, so that no odd reply passes for an empty list.
func readList[T any](ctx context.Context, s *session, what, path string) ([]T, error) {
	var items []T
	if err := s.read(ctx, call{what: what, path: path, into: &items}); err != nil {
		return nil, err
	}
	if items == nil {
		return nil, unreadable(what)
	}
	return items, nil
}

// remove makes a DELETE, for which 404 is success.
func (s *session) remove(ctx context.Context, what, path string) error {
	if status, err := s.do(ctx, call{what: what, method: http.MethodDelete, path: path}); status != http.StatusNotFound {
		return err
	}
	return nil
}

package bizfly

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
)

const gateWidth = 4

// The keys of session.lists.
const flavorsKey, versionsKey = "flavors", "versions"

// session is what the groups of one endpoint share.
type session struct {
	*client
	interval time.Duration
	poller   *poll.Poller[server]
	// The gates are separate, so that a pause in creating servers never blocks a deletion.
	reads, creates, changes *gate.Gate

	// lists has the flavors and the worker images.
	lists *cache.Expiring
	work  pool.Work[work]
}

// work is what is in progress for an owner. A restart may lose it, which costs calls or leaves a disk unproven.
type work struct {
	task     taskStatus
	step     *step
	leave    leave
	bootDisk bootDisk
}

func newSession(e endpoint, options providers.Options) *session {
	c := options.Clock
	s := &session{
		client: newClient(e, c), interval: options.PollInterval, lists: cache.NewExpiringWithClock(c),
		reads: gate.New(c, gateWidth), creates: gate.New(c, gateWidth), changes: gate.New(c, gateWidth),
	}
	s.poller = poll.New(s.listServers, ownerDigest, options)
	return s
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.work.Forget(owner)
}

// Close implements pool.Session. Bizfly has no call to end a login.
func (s *session) Close() {
	s.poller.Close()
	s.transport.CloseIdleConnections()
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

// remove makes a call that deletes something, for which 404 is success.
func (s *session) remove(ctx context.Context, r call) error {
	r.method = cmp.Or(r.method, http.MethodDelete)
	if status, err := s.do(ctx, r); status != http.StatusNotFound {
		return err
	}
	return nil
}

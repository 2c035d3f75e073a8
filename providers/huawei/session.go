package huawei

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/poll"
)

// deletePatience is how long a deletion may take before it is asked for again.
const deletePatience = 5 * time.Minute

// session is what the groups of one cluster share.
type session struct {
	*client
	clock  clock.PassiveClock
	poller *poll.Poller[node]
	pricer *pricer
	// Deletions have a gate of their own, since an exhausted quota must not hold back what frees it.
	creates, deletes *gate.Gate
	overQuota        quotaRefusals

	mu sync.Mutex
	// asked has when we asked for a node's deletion. CCE can show a failed node as Deleting too.
	asked map[ownedID]time.Time
	// ended has the jobs that will not change again.
	ended map[ownedID]job
}

// ownedID is the ID of a node or a job, kept for as long as its owner is watched.
type ownedID struct {
	owner providers.Owner
	id    string
}

func newSession(api *client, prices *priceList, c clock.Clock, interval time.Duration, notify providers.Listener) *session {
	return &session{
		client: api, clock: c,
		poller:  poll.New(poll.Source[node]{List: api.markedNodes, Key: keyOf}, c, interval, notify),
		pricer:  &pricer{client: api, clock: c, list: prices},
		creates: gate.New(c, 1), deletes: gate.New(c, 2),
		asked: map[ownedID]time.Time{}, ended: map[ownedID]job{},
	}
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.asked, func(k ownedID, _ time.Time) bool { return k.owner == owner })
	maps.DeleteFunc(s.ended, func(k ownedID, _ job) bool { return k.owner == owner })
}

// Close implements pool.Session.
func (s *session) Close() {
	s.poller.Close()
	s.pricer.close()
}

func (s *session) noteDeletion(owner providers.Owner, uid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[ownedID{owner, uid}] = s.clock.Now()
}

func (s *session) awaitsDeletion(owner providers.Owner, uid string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, ok := s.asked[ownedID{owner, uid}]
	return ok && s.clock.Since(at) < deletePatience
}

// job reads a job, and one that has ended only once.
func (s *session) job(ctx context.Context, owner providers.Owner, id string) (job, error) {
	s.mu.Lock()
	j, ok := s.ended[ownedID{owner, id}]
	s.mu.Unlock()
	if ok {
		return j, nil
	}
	j, err := s.showJob(ctx, id)
	if err == nil && j.phase != "" && !j.running() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ended[ownedID{owner, id}] = j
	}
	return j, err
}

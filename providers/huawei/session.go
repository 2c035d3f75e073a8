package huawei

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
)

// deleteTimeout is how long a deletion may take before it is asked for again.
const deleteTimeout = 5 * time.Minute

// session is what the groups of one cluster share.
type session struct {
	*client
	clock  clock.Clock
	poller *poll.Poller[node]
	pricer *pricer
	// Deletions have a gate of their own, since an exhausted quota must not block what frees it.
	creates, deletes *gate.Gate
	quota            gate.Quota

	// deletions has the IDs of the nodes whose deletion we asked for. CCE can show a failed node as Deleting too.
	deletions *cache.Expiring
	// endedJobs will not change again.
	endedJobs pool.Work[[]job]
}

func newSession(api *client, prices *priceList, options providers.Options) *session {
	c := options.Clock
	return &session{
		client: api, clock: c,
		poller:  poll.New(api.taggedNodes, keyOf, options),
		pricer:  &pricer{client: api, clock: c, list: prices},
		creates: gate.New(c, 1), deletes: gate.New(c, 2),
		deletions: cache.NewExpiringWithClock(c),
	}
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.endedJobs.Forget(owner)
}

// Close implements pool.Session.
func (s *session) Close() {
	s.poller.Close()
	s.pricer.close()
}

// job reads a job, and one that has ended only once.
func (s *session) job(ctx context.Context, owner providers.Owner, id string) (job, error) {
	ended := s.endedJobs.Get(owner)
	if i := slices.IndexFunc(ended, func(j job) bool { return j.id == id }); i >= 0 {
		return ended[i], nil
	}
	j, err := s.showJob(ctx, id)
	if err == nil && j.phase != "" && !j.running() {
		s.endedJobs.Update(owner, func(jobs *[]job) { *jobs = append(*jobs, j) })
	}
	return j, err
}

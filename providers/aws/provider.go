// Package aws launches EC2 instances, with EBS volumes as their disks.
//
// One list of instances serves all nodes of a session. EC2's reads lag its writes, and a later read can be older than an
// earlier one. So an instance is gone only once it is seen terminated or has been missing for lagWindow, and a session
// remembers what it has just done.
package aws

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/console"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the AWS provider. Groups with the same credentials, role, region and queue share a session.
var Factory = providers.Factory{Name: "aws", Starter: starter, Describe: describe, New: func(options providers.Options) providers.Provider {
	return pool.New(newEndpoint, func(e endpoint) *session { return newSession(e, options) }, newCloud)
}}

const (
	// lagWindow is how long AWS advises to wait for a read to show a write.
	lagWindow = 5 * time.Minute
	// listedFor is how long a terminated instance can still be read.
	listedFor = time.Hour
	// A client token makes it safe to send a launch again.
	resendAfter = time.Minute
	busyPause   = 2 * time.Second
	gateWidth   = 4
)

// session is what the groups of one endpoint share.
type session struct {
	*client
	options providers.Options
	poller  *poll.Poller[instance]
	// The gates are separate, so that a pause in launching never blocks a deletion.
	reads, creates, changes *gate.Gate
	reports                 console.Reports
	catalog                 atomic.Pointer[catalog]
	queue                   *queue
	// pending has what reads may not show yet. seen has facts that only move one way, which an older read must not take back.
	pending pool.Work[pending]
	seen    *cache.Expiring
	prices  priceList
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newSession(e endpoint, options providers.Options) *session {
	c := options.Clock
	s := &session{
		client: newClient(e, c), options: options, seen: cache.NewExpiringWithClock(c),
		reads: gate.New(c, gateWidth), creates: gate.New(c, gateWidth), changes: gate.New(c, gateWidth),
	}
	s.poller, s.reports.Options = poll.New(s.listInstances, providers.Owner.String, options), options
	ctx, stop := context.WithCancel(context.Background())
	if s.stop = stop; e.queue != "" {
		s.queue = &queue{session: s, serving: make(chan struct{})}
		s.running.Go(func() { s.queue.run(ctx) })
	}
	return s
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.reports.Forget(owner)
	s.pending.Forget(owner)
}

// Close implements pool.Session.
func (s *session) Close() {
	s.stop()
	s.running.Wait()
	s.poller.Close()
}

// cloud is one group's view of a session.
type cloud struct {
	*session
	spec  v1alpha1.AWS
	quota gate.Quota
	// checked is from the last Check, so that a new instance has the AMI that the group's status shows.
	checked atomic.Pointer[launchInputs]
}

func newCloud(s *session, settings v1alpha1.Provider, _ pool.Secrets) providers.Cloud {
	return &cloud{session: s, spec: *settings.AWS.DeepCopy()}
}

// List implements providers.Cloud. A group's placement is its account in its region.
func (c *cloud) List(ctx context.Context, cluster string, _ []string) (owners []providers.Owner, _ error) {
	c.queue.serve(cluster)
	all, err := c.poller.All(ctx)
	for _, instances := range all {
		if owner := instances[0].owner(); owner.Cluster == cluster && slices.ContainsFunc(instances, instance.exists) {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return owners, err
}

// Package bizfly makes machines through the API gateway of Bizfly Cloud.
//
// The gateway fronts OpenStack but speaks a protocol of its own, so of gophercloud only the core
// client is used. One list of servers serves all nodes of a session. A server is read again before it is changed.
package bizfly

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the Bizfly Cloud provider. Groups with the same endpoint, region, project and credentials share a session.
var Factory = providers.Factory{Name: "bizfly", Starter: starter, Describe: describe, New: newProvider}

func newProvider(options providers.Options) providers.Provider {
	return pool.New(newEndpoint, func(e endpoint) *session { return newSession(e, options) }, newCloud)
}

const gateWidth = 4

// The keys of session.lists.
const flavorsKey, versionsKey = "flavors", "versions"

// session is what the groups of one endpoint share.
type session struct {
	*client
	interval       time.Duration
	clusterVersion func() (string, error)
	poller         *poll.Poller[server]
	// The gates are separate, so that a pause in creating servers never blocks a deletion.
	reads, creates, changes *gate.Gate

	// lists has the flavors and the worker images.
	lists *cache.Expiring
	work  pool.Work[work]
	// diskSteps maps a volume's ID to its last diskStep, or to the error with which that failed.
	diskSteps *cache.Expiring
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
		client: newClient(e, c), interval: options.PollInterval, lists: cache.NewExpiringWithClock(c), diskSteps: cache.NewExpiringWithClock(c),
		reads: gate.New(c, gateWidth), creates: gate.New(c, gateWidth), changes: gate.New(c, gateWidth), clusterVersion: options.ClusterVersion,
	}
	s.poller = poll.New(s.listServers, nova.Digest, options)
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

const (
	// The cloud controller manager accepts two slashes only, whatever its messages say.
	providerIDPrefix = "bizflycloud://"
	// resendAfter is four times the longest that a server is known to have come after its root disk.
	resendAfter = 5 * time.Minute
	// appearsWithin is how long Bizfly's Terraform provider waits for a create.
	appearsWithin = 20 * time.Minute
)

// cloud is one group's view of a session.
type cloud struct {
	*session
	// spec has its defaults filled in.
	spec         v1alpha1.Bizfly
	clusterToken string
	quota        gate.Quota
}

var _ interface {
	providers.Cloud
	providers.PowerManager
	providers.GarbageCollector
	providers.DiskManager
} = (*cloud)(nil)

func newCloud(s *session, settings v1alpha1.Provider, secrets pool.Secrets) providers.Cloud {
	c := &cloud{session: s, spec: withDefaults(settings.Bizfly), quota: gate.Quota{IncludesBalance: true}}
	if bke := c.spec.BKE; bke != nil {
		c.clusterToken = secrets[string(bke.TokenSecret)].Text("token")
	}
	return c
}

// scope leaves the endpoint out, because several endpoints can lead to one project.
func (c *cloud) scope(ctx context.Context) (string, error) {
	account, err := c.connect(ctx)
	if err != nil {
		return "", err
	}
	return c.endpoint.region + "/" + account.project, nil
}

// List implements providers.Cloud. A group's placement is its project in its region.
func (c *cloud) List(ctx context.Context, cluster string, _ []string) ([]providers.Owner, error) {
	all, err := c.poller.All(ctx)
	if err != nil {
		return nil, err
	}
	var owners []providers.Owner
	for _, servers := range all {
		if owner := servers[0].Tag.Owner(); owner.Cluster == cluster {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return owners, nil
}

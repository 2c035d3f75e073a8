// Package huawei creates nodes through Huawei's Cloud Container Engine (CCE), which joins them to its cluster.
//
// CCE returns neither labels nor tags, so the ownership tag is in the node's name.
// One list of the cluster serves all observations; a deletion reads its node live.
package huawei

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
	"github.com/managednode/operator/providers/internal/subnet"
)

// Factory is the Huawei CCE provider. Groups with the same cluster and credentials share a session.
var Factory = providers.Factory{
	Name:     "huaweiCCE",
	Starter:  starter,
	Describe: describe,
	New:      func(options providers.Options) providers.Provider { return newProvider(options) },
}

type cceProvider struct {
	*pool.Pool[endpoint, *session]
	transport *http.Transport
}

func newProvider(options providers.Options) *cceProvider {
	// The SDK's own transport ignores the proxy variables, and would not outlive a call.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 45 * time.Second}
	prices := &priceList{quotes: map[priceKey]quote{}}
	open := func(e endpoint) *session { return newSession(newClient(e, transport, options.Clock), prices, options) }
	return &cceProvider{pool.New(newEndpoint, open, newCloud), transport}
}

// Shutdown implements providers.Provider.
func (p *cceProvider) Shutdown() {
	p.Pool.Shutdown()
	p.transport.CloseIdleConnections()
}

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

const (
	// resendAfter is many times the call's timeout, since CCE has no idempotency key.
	resendAfter   = 5 * time.Minute
	appearsWithin = 10 * time.Minute
)

// cloud is one group's view of its cluster.
type cloud struct {
	*session
	template template
	catalog  *catalog
	// checks remembers that the group's references were valid, for as long as the catalog lasts.
	checks *cache.Expiring
}

// newCloud checks nothing that only a new node needs, so that a mistake in it never blocks a deletion.
func newCloud(s *session, settings v1alpha1.Provider, secrets pool.Secrets) providers.Cloud {
	t := template{withDefaults(settings.HuaweiCCE), secrets[string(settings.HuaweiCCE.PasswordSecret)].Text(passwordKey)}
	return &cloud{session: s, template: t, catalog: newCatalog(s.client, s.clock, t.HuaweiCCE), checks: cache.NewExpiringWithClock(s.clock)}
}

// Check implements providers.Cloud. No call lists the operating systems, so CCE checks os when the first node is created.
func (c *cloud) Check(ctx context.Context, networks []string) (providers.GroupInfo, error) {
	if err := c.findProject(ctx); err != nil {
		return providers.GroupInfo{}, providers.Combine(c.template.check(), err)
	}
	info := providers.GroupInfo{Scope: c.scope(), Region: c.region}
	checks := []func() error{c.template.check, func() error { _, err := c.resolveNICs(ctx, nil); return err }}
	for _, nic := range subnet.NICs(networks) {
		checks = append(checks, func() error { _, err := c.resolveNICs(ctx, []providers.NIC{nic}); return err })
	}
	var offerings []v1alpha1.Offering
	checks = append(checks, func() error {
		flavors, err := c.catalog.current(ctx)
		if err != nil {
			return err
		}
		offerings, info.NodeDefaults = flavors.offerings, flavors.defaults
		return flavors.problem
	}, func() error {
		_, err := memo.Get(c.checks, "references", func() (bool, error) {
			return true, runChecks(ctx, false, c.referenceChecks(providers.CreateRequest{}, maxRoot)...)
		})
		return err
	})
	if err := providers.CheckAll(checks...); err != nil {
		return info, err
	}
	for _, o := range offerings {
		info.Offerings = append(info.Offerings, *o.DeepCopy())
	}
	c.pricer.fill(ctx, info.Offerings)
	return info, nil
}

// List implements providers.Cloud. An owner that is not known goes by the prefix of its node's name.
func (c *cloud) List(ctx context.Context, cluster string, known []string) ([]providers.Owner, error) {
	all, err := c.poller.All(ctx)
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, name := range known {
		names[keyOf(providers.Owner{Cluster: cluster, Name: name})] = name
	}
	var owners []providers.Owner
	ours := clusterDigest(cluster)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if !strings.HasPrefix(key, ours) {
			continue
		}
		n := all[key][0]
		owner := providers.Owner{Cluster: cluster, Name: cmp.Or(names[key], n.tag.prefix)}
		// A truncated prefix must not be mistaken for another owner.
		if keyOf(owner) != key && (slices.Contains(known, owner.Name) || slices.Contains(owners, owner)) {
			owner.Name = n.name
		}
		owners = append(owners, owner)
	}
	return owners, nil
}

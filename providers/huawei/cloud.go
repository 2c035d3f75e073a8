package huawei

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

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
	// checks remembers that the group's references were valid.
	checks *cache.Expiring
}

// newCloud checks nothing that only a new node needs, so that a mistake in it never blocks a deletion.
func newCloud(s *session, settings v1alpha1.Provider, secrets pool.Secrets) providers.Cloud {
	t := template{withDefaults(settings.HuaweiCCE), secrets[string(settings.HuaweiCCE.PasswordSecret)].Text(passwordKey)}
	return &cloud{session: s, template: t, catalog: newCatalog(s.client, s.clock, t.HuaweiCCE), checks: cache.NewExpiringWithClock(s.clock)}
}

// Check implements providers.Cloud. No call lists the operating systems, so CCE checks os when the first node is created.
func (c *cloud) Check(ctx context.Context, networks []string) (providers.GroupInfo, error) {
	info := providers.GroupInfo{Scope: c.scope()}
	if err := c.template.check(); err != nil {
		return info, err
	}
	nics := make([]providers.NIC, len(networks))
	for i, name := range networks {
		nics[i] = providers.NIC{Network: name, Field: fmt.Sprintf("spec.networks[%d]", i)}
	}
	if _, err := c.resolveNICs(ctx, nics); err != nil {
		return info, err
	}
	flavors, err := c.catalog.current(ctx)
	if err != nil {
		return info, err
	}
	if flavors.problem != nil {
		return info, flavors.problem
	}
	if err := c.checkReferences(ctx); err != nil {
		return info, err
	}
	for _, o := range flavors.offerings {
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

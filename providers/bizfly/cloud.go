package bizfly

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/pool"
)

const (
	// The cloud controller manager accepts two slashes only, whatever its messages say.
	providerIDPrefix = "bizflycloud://"
	// resendAfter is four times the longest that a server is known to have come after its root disk.
	resendAfter = 5 * time.Minute
	// appearsWithin is how long Bizfly's Terraform provider waits for a create.
	appearsWithin = 20 * time.Minute
	// stuckAfter ends the wait for an operation that never finishes, so that the node can be deleted.
	stuckAfter = 2 * time.Hour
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
		if owner := servers[0].Tag.owner(); owner.Cluster == cluster {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return owners, nil
}

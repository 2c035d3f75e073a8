package bizfly

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	// The cloud controller manager accepts two slashes only, whatever its messages say.
	providerIDPrefix = "bizflycloud://"
	// resendAfter is four times the longest that a server is known to have come after its root disk.
	resendAfter = 5 * time.Minute
	// appearsWithin is how long Bizfly's Terraform provider waits for a create.
	appearsWithin = 20 * time.Minute
	// stuckAfter ends the wait for what the cloud has begun and never ends, so that the node can be deleted.
	stuckAfter = 2 * time.Hour
)

// cloud is one group's view of a session.
type cloud struct {
	*session
	// spec has its defaults filled in.
	spec         v1alpha1.Bizfly
	clusterToken string
	pauses       pauses
}

var _ interface {
	providers.Cloud
	providers.Catalog
	providers.Stopper
	providers.GarbageCollector
} = (*cloud)(nil)

func newCloud(s *session, spec *v1alpha1.Bizfly, secrets map[string]providers.Secret) *cloud {
	c := &cloud{session: s, spec: spec.WithDefaults()}
	if spec.BKE != nil {
		c.clusterToken = secrets[string(spec.BKE.TokenSecret)].Text("token")
	}
	return c
}

// Traits implements providers.Cloud.
func (c *cloud) Traits() providers.Traits {
	t := providers.Traits{
		AssignsAddresses: true, ProviderIDPrefix: providerIDPrefix, ResendAfter: resendAfter, AppearsWithin: appearsWithin,
		Unsupported: map[providers.Feature]string{
			providers.Adoption:     "a server gets its mark only when it is made",
			providers.VirtualCards: "Bizfly chooses the adapter and the MAC address",
			providers.Netplan:      "Bizfly's DHCP configures the guest's network, of which only an IPv4 address and routes can be set",
		},
	}
	switch c.spec.DiskType {
	case "SSD":
		t.DiskTypes = []string{"SSD", "HDD"}
	case "HDD":
		t.DiskTypes = []string{"HDD", "SSD"}
	}
	if c.spec.BKE != nil {
		const kubelet = "BKE configures the kubelet itself"
		t.JoinsNodes = true
		t.Unsupported[providers.ControlPlane] = "BKE runs the control plane itself"
		t.Unsupported[providers.StartupTaints] = "BKE registers a Node without taints"
		t.Unsupported[providers.CloudInit] = "BKE's own script sets the guest up; for SSH, set provider.bizfly.sshKey"
		t.Unsupported[providers.KubeletFlags], t.Unsupported[providers.KubeletCapacity] = kubelet, kubelet
	}
	return t
}

// scope leaves the endpoint out, which is only one of the ways to a project.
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
		if owner := servers[0].Mark.owner(); owner.Cluster == cluster {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return owners, nil
}

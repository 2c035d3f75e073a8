package huawei

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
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
	// checkedAt is when the group's references were last found good.
	checkedAt atomic.Pointer[time.Time]
}

var (
	_ providers.Cloud   = (*cloud)(nil)
	_ providers.Catalog = (*cloud)(nil)
)

func newCloud(s *session, t template) *cloud {
	return &cloud{session: s, template: t, catalog: newCatalog(s.client, s.clock, t.HuaweiCCE)}
}

// Traits implements providers.Cloud.
func (*cloud) Traits() providers.Traits {
	return providers.Traits{
		JoinsNodes: true, PicksNames: true, AssignsAddresses: true, ResendAfter: resendAfter, AppearsWithin: appearsWithin,
		Unsupported: map[providers.Feature]string{
			providers.ControlPlane:     "CCE runs the control plane itself",
			providers.Adoption:         "a CCE node gets its mark only when it is made",
			providers.NodeName:         "CCE names a Node after its address; read the name from status",
			providers.VirtualCards:     "Huawei Cloud picks the adapter and its MAC address",
			providers.Netplan:          "CCE configures the guest's network from the subnet; use the subnet's settings, or huaweiCCE.postInstall",
			providers.SecondaryAddress: "CCE takes a fixed address only on the primary interface; use dhcp: true on the others",
			providers.CloudInit:        "CCE takes no user data; use huaweiCCE.keyPair, preInstall and postInstall",
			providers.KubeletFlags:     "CCE configures the kubelet, and takes only maxPods, kubeReserved and systemReserved",
		},
	}
}

// Check implements providers.Cloud. No call lists the operating systems, so CCE judges os at the first order.
func (c *cloud) Check(ctx context.Context, networks []string) (string, error) {
	if err := c.template.check(); err != nil {
		return "", err
	}
	nics := make([]providers.NIC, len(networks))
	for i, name := range networks {
		nics[i] = providers.NIC{Network: name, Field: fmt.Sprintf("spec.networks[%d]", i)}
	}
	if _, err := c.connect(ctx, nics); err != nil {
		return "", err
	}
	flavors, err := c.catalog.current(ctx)
	if err != nil {
		return "", err
	}
	if flavors.objection != nil {
		return "", flavors.objection
	}
	if err := c.checkReferences(ctx); err != nil {
		return "", err
	}
	return c.scope(), nil
}

// Offerings implements providers.Catalog.
func (c *cloud) Offerings(ctx context.Context) ([]v1alpha1.Offering, error) {
	flavors, err := c.catalog.current(ctx)
	if err != nil {
		return nil, err
	}
	offerings := make([]v1alpha1.Offering, len(flavors.offerings))
	for i := range offerings {
		flavors.offerings[i].DeepCopyInto(&offerings[i])
	}
	c.pricer.fill(ctx, offerings)
	return offerings, nil
}

// List implements providers.Cloud. An owner that is not known goes by the stem of its node's name.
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
		owner := providers.Owner{Cluster: cluster, Name: cmp.Or(names[key], n.mark.stem)}
		// A stem that was cut short must not pass for another owner.
		if keyOf(owner) != key && (slices.Contains(known, owner.Name) || slices.Contains(owners, owner)) {
			owner.Name = n.name
		}
		owners = append(owners, owner)
	}
	return owners, nil
}

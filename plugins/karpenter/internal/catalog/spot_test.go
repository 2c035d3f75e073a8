package catalog

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

func withSpot() *api.NodeGroup {
	group := withFlavors()
	for i := range group.Status.Offerings {
		o := &group.Status.Offerings[i]
		o.Zones, o.SoldOut, o.CapacityTypes, o.PricePerHour = []string{"a", "b"}, nil, []string{"spot", "saving-plan"}, "1"
		o.SpotPrices = []api.SpotPrice{{Zone: "a", PerHour: "0.3"}, {Zone: "b", PerHour: "0.2"}}
	}
	return group
}

func poolWith(operator corev1.NodeSelectorOperator, values ...string) *karpv1.NodePool {
	pool := &karpv1.NodePool{}
	pool.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: karpv1.CapacityTypeLabelKey, Operator: operator, Values: values}}
	return pool
}

func bought(c *Catalog, group *api.NodeGroup, pool *karpv1.NodePool) string {
	choice, _ := c.Choose(group, pool, claimFor("1"))
	return choice.Labels[karpv1.CapacityTypeLabelKey] + " " + choice.Spec.CapacityType + " " + choice.Spec.MachineType + "/" + choice.Spec.Zone
}

func TestAPoolGetsOnlyTheCapacityTypesThatItAsksFor(t *testing.T) {
	for _, tc := range []struct {
		pool *karpv1.NodePool
		want string
	}{
		{anyPool, "on-demand  s/a"},
		{poolWith(corev1.NodeSelectorOpNotIn, "spot"), "on-demand  s/a"},
		{poolWith(corev1.NodeSelectorOpNotIn, "on-demand"), "spot spot s/b"},
		{poolWith(corev1.NodeSelectorOpIn, "on-demand", "spot"), "spot spot s/b"},
		{poolWith(corev1.NodeSelectorOpIn, "on-demand", "saving-plan"), "saving-plan saving-plan s/a"},
	} {
		c, _ := newCatalog()
		NewWithT(t).Expect(bought(c, withSpot(), tc.pool)).To(Equal(tc.want), "%v", tc.pool.Spec.Template.Spec.Requirements)
	}
	c, _ := newCatalog()
	NewWithT(t).Expect(bought(c, withFlavors(), poolWith(corev1.NodeSelectorOpIn, "spot"))).To(Equal("  /"), "a pool for spot never gets on-demand")
}

func TestSoldOutSpotFallsBackToOnDemand(t *testing.T) {
	g, group, both := NewWithT(t), withSpot(), poolWith(corev1.NodeSelectorOpIn, "on-demand", "spot")
	c, clock := newCatalog()
	const attempt = AvoidFor + time.Minute
	var tried []string
	for range spotAttempts {
		choice, _ := c.Choose(group, both, claimFor("1"))
		tried = append(tried, bought(c, group, both))
		mn := &api.ManagedNode{ObjectMeta: metav1.ObjectMeta{Labels: choice.Labels, CreationTimestamp: metav1.NewTime(clock.Now())}, Spec: choice.Spec}
		clock.Step(attempt)
		c.Avoid(group, mn, api.ReasonSoldOut)
	}
	g.Expect(tried).To(Equal([]string{"spot spot s/b", "spot spot m/b", "spot spot l/b", "spot spot s/a", "spot spot m/a"}))
	g.Expect(bought(c, group, both)).To(Equal("on-demand  s/a"))
	g.Expect(bought(c, group, poolWith(corev1.NodeSelectorOpIn, "spot"))).To(Equal("spot spot l/a"))
	clock.Step(AvoidFor + attempt)
	g.Expect(bought(c, group, both)).To(Equal("spot spot s/b"))

	c.Avoid(group, &api.ManagedNode{Spec: api.ManagedNodeSpec{MachineType: "s", CapacityType: "spot"}}, api.ReasonQuotaExceeded)
	g.Expect(bought(c, group, both)).To(Equal("on-demand  s/a"), "the quota is that for spot alone")
}

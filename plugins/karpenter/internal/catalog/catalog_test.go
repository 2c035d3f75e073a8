package catalog

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// free leaves all of a machine to its pods.
func free(vcpus, gpus int32) api.Allocatable {
	return api.Allocatable{MilliCPU: vcpus * 1000, MemorySizeInMb: 2048, Pods: 110, GPUs: gpus}
}

func withFlavors() *api.NodeGroup {
	return &api.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Status: api.NodeGroupStatus{
		DiskTypes: []string{"SSD", "HDD"}, NetworkPlans: []string{"transfer", "bandwidth"},
		Offerings: []api.Offering{
			{Name: "s", VCPUs: 2, MemorySizeInMb: 4096, Allocatable: free(2, 0), Architecture: "amd64", Category: "basic", Zones: []string{"b"}, SoldOut: []string{"a"}},
			{Name: "m", VCPUs: 4, MemorySizeInMb: 8192, Allocatable: free(4, 0), Architecture: "amd64", Category: "premium", Zones: []string{"a", "b"}},
			{Name: "l", VCPUs: 8, MemorySizeInMb: 16384, Allocatable: free(8, 0), Architecture: "arm64", Category: "premium", Zones: []string{"b"}},
		},
	}}
}

func typed() *api.NodeGroup {
	return &api.NodeGroup{
		Spec: api.NodeGroupSpec{MachineTypes: []api.MachineType{
			{Name: "tiny"}, {Name: "small", Size: api.Size{VCPUs: 2, MemorySizeInMb: 4000, DiskSizeInMb: 40960}}, {Name: "large", Size: api.Size{VCPUs: 8}},
		}},
		Status: api.NodeGroupStatus{MachineTypes: []api.MachineTypeStatus{
			{Name: "tiny", Allocatable: free(2, 0)}, {Name: "small", Allocatable: free(2, 0)}, {Name: "large", Allocatable: free(8, 0)},
		}},
	}
}

// anyPool has no requirements.
var anyPool = &karpv1.NodePool{}

func newCatalog() (*Catalog, *clocktesting.FakeClock) {
	clock := clocktesting.NewFakeClock(time.Now())
	return &Catalog{Clock: clock}, clock
}

func claimFor(cpu string, keysAndValues ...string) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	for i := 0; i < len(keysAndValues); i += 2 {
		claim.Spec.Requirements = append(claim.Spec.Requirements,
			karpv1.NodeSelectorRequirementWithMinValues{Key: keysAndValues[i], Operator: corev1.NodeSelectorOpIn, Values: keysAndValues[i+1 : i+2]})
	}
	return claim
}

func available(c *Catalog, group *api.NodeGroup) (names []string) {
	for _, it := range c.InstanceTypes(group, anyPool) {
		for _, o := range it.Offerings.Available() {
			names = append(names, it.Name+"/"+o.Zone())
		}
	}
	return names
}

func TestChoose(t *testing.T) {
	for name, tc := range map[string]struct {
		group *api.NodeGroup
		edit  func(*api.NodeGroup)
		claim *karpv1.NodeClaim
		want  api.ManagedNodeSpec
	}{
		"the cheapest":                   {group: withFlavors(), claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "s", Zone: "b"}},
		"one that fits":                  {group: withFlavors(), claim: claimFor("3"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"}},
		"none that fits":                 {group: withFlavors(), claim: claimFor("9")},
		"not a sold-out one":             {group: withFlavors(), claim: claimFor("1", corev1.LabelTopologyZone, "a"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"}},
		"by architecture":                {group: withFlavors(), claim: claimFor("1", corev1.LabelArchStable, "arm64"), want: api.ManagedNodeSpec{MachineType: "l", Zone: "b"}},
		"by instance type":               {group: withFlavors(), claim: claimFor("1", corev1.LabelInstanceTypeStable, "l"), want: api.ManagedNodeSpec{MachineType: "l", Zone: "b"}},
		"by category":                    {group: withFlavors(), claim: claimFor("1", CategoryLabel, "premium"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"}},
		"by disk type":                   {group: withFlavors(), claim: claimFor("1", DiskTypeLabel, "HDD"), want: api.ManagedNodeSpec{MachineType: "s", Zone: "b", DiskType: "HDD"}},
		"to consolidate":                 {group: withFlavors(), claim: claimFor("1", karpv1.CapacityTypeLabelKey, "spot"), want: api.ManagedNodeSpec{MachineType: "s", Zone: "b"}},
		"by network plan":                {group: withFlavors(), claim: claimFor("1", NetworkPlanLabel, "bandwidth"), want: api.ManagedNodeSpec{MachineType: "s", Zone: "b", NetworkPlan: "bandwidth"}},
		"by vCPUs":                       {group: withFlavors(), claim: claimFor("1", CPULabel, "8"), want: api.ManagedNodeSpec{MachineType: "l", Zone: "b"}},
		"by a CSI driver's zone":         {group: withFlavors(), claim: claimFor("1", "topology.ebs.csi.aws.com/zone", "a"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"}},
		"by another provider's label":    {group: withFlavors(), claim: claimFor("1", "karpenter.bizflycloud.com/node-category", "premium"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"}},
		"in no region that is not known": {group: withFlavors(), claim: claimFor("1", corev1.LabelTopologyRegion, "west")},
		"in the group's region": {
			group: withFlavors(), edit: func(g *api.NodeGroup) { g.Status.Autoscaling.Region = "west" },
			claim: claimFor("1", corev1.LabelTopologyRegion, "west"), want: api.ManagedNodeSpec{MachineType: "s", Zone: "b"},
		},
		"not a flavor whose disk is too small": {
			group: withFlavors(), edit: func(g *api.NodeGroup) { g.Status.Offerings[0].DiskSizeInMb = 1024 },
			claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"},
		},
		"by the weight of the category": {
			group: withFlavors(), edit: func(g *api.NodeGroup) { g.Status.Offerings[0].PricePercent = 250 },
			claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"},
		},
		"no trait it lacks": {group: typed(), claim: claimFor("1", DiskTypeLabel, "HDD")},
		"no invented zone":  {group: typed(), claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "tiny"}},
		"a failure domain": {
			group: typed(), edit: func(g *api.NodeGroup) { g.Status.Zones = []string{"a", "b"} },
			claim: claimFor("1", corev1.LabelTopologyZone, "b"), want: api.ManagedNodeSpec{MachineType: "tiny", Zone: "b"},
		},
		"none against a label of the group": {group: typed(), edit: func(g *api.NodeGroup) { g.Spec.Labels = []string{"tier=db"} }, claim: claimFor("1", "tier", "web")},
		"within the limits": {
			group: typed(), edit: func(g *api.NodeGroup) {
				g.Spec.Limits.Min, g.Status.Autoscaling.DiskSizeInMb = api.Size{VCPUs: 4, DiskSizeInMb: 50000}, 50000
			},
			claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "large", DiskSizeInMb: 50000},
		},
		"none above the limits": {group: typed(), edit: func(g *api.NodeGroup) { g.Spec.Limits.Max.VCPUs = 4 }, claim: claimFor("3")},
		"by the group's price": {
			group: withFlavors(), edit: func(g *api.NodeGroup) {
				g.Spec.Prices = []api.Price{{Name: "s", PerHour: "2"}, {Name: "m", PerHour: "1"}}
			},
			claim: claimFor("1"), want: api.ManagedNodeSpec{MachineType: "m", Zone: "a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.edit != nil {
				tc.edit(tc.group)
			}
			c, _ := newCatalog()
			choice, found := c.Choose(tc.group, anyPool, tc.claim)
			choice.Spec.NodeGroup = ""
			NewWithT(t).Expect(choice.Spec).To(Equal(tc.want))
			NewWithT(t).Expect(found).To(Equal(tc.want.MachineType != ""))
		})
	}
}

func TestEstimatesAreInTheCurrencyOfTheKnownPrices(t *testing.T) {
	group := withFlavors()
	group.Status.Offerings[0].PricePerHour, group.Status.Offerings[1].PricePerHour = "1000", "9"
	group.Spec.Prices = []api.Price{{Name: "m", PerHour: "2000"}}
	var prices []float64
	for _, s := range shapesOf(group) {
		prices = append(prices, s.price)
	}
	NewWithT(t).Expect(prices).To(HaveExactElements(1000.0, 2000.0, BeNumerically("~", 4000, 0.01)))
}

func TestAllocatableIsTheOperators(t *testing.T) {
	g, group := NewWithT(t), withFlavors()
	c, _ := newCatalog()
	group.Status.Offerings[0].Allocatable = api.Allocatable{MilliCPU: 1930, MemorySizeInMb: 2588, EphemeralStorageInMb: 1024, Pods: 20}
	it := c.InstanceTypes(group, anyPool)[0]
	has := it.Allocatable()
	g.Expect([]string{has.Cpu().String(), has.Memory().String(), has.StorageEphemeral().String(), has.Pods().String()}).To(Equal([]string{"1930m", "2588Mi", "1Gi", "20"}))
	g.Expect([]string{it.Capacity.Cpu().String(), it.Capacity.Memory().String()}).To(Equal([]string{"2", "4Gi"}))
}

func TestAvoid(t *testing.T) {
	all := []string{"s/b", "m/a", "m/b", "l/b"}
	for reason, left := range map[string][]string{
		api.ReasonSoldOut:       {"s/b", "m/b", "l/b"},
		api.ReasonQuotaExceeded: {"s/b"},
		api.ReasonBalanceTooLow: nil,
	} {
		t.Run(reason, func(t *testing.T) {
			g, group := NewWithT(t), withFlavors()
			c, clock := newCatalog()
			mn := &api.ManagedNode{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyZone: "a"}}, Spec: api.ManagedNodeSpec{MachineType: "m"},
			}
			c.Avoid(group, mn, reason)
			g.Expect(available(c, group)).To(Equal(left))
			g.Expect(c.InstanceTypes(group, anyPool)).To(HaveLen(3), "a type that vanished would drift its nodes")
			clock.Step(AvoidFor)
			g.Expect(available(c, group)).To(Equal(all))

			c.Avoid(group, mn, reason)
			group.Generation++
			g.Expect(available(c, group)).To(Equal(all))
		})
	}
}

func TestGPUs(t *testing.T) {
	g, group := NewWithT(t), withFlavors()
	group.Status.Offerings = append(group.Status.Offerings,
		api.Offering{Name: "g1", VCPUs: 2, MemorySizeInMb: 4096, Architecture: "amd64", Zones: []string{"a"}, GPUs: api.GPUs{Type: "t4", Count: 1}, Allocatable: free(2, 1), OnRequest: true},
		api.Offering{Name: "g2", VCPUs: 4, MemorySizeInMb: 8192, Architecture: "amd64", Zones: []string{"a"}, GPUs: api.GPUs{Type: "t4", Count: 2}, Allocatable: free(4, 2), OnRequest: true})
	c, _ := newCatalog()
	choose := func(group *api.NodeGroup, gpus string, keysAndValues ...string) Choice {
		claim := claimFor("1", keysAndValues...)
		claim.Spec.Resources.Requests[ResourceGPU] = resource.MustParse(gpus)
		choice, _ := c.Choose(group, anyPool, claim)
		return choice
	}
	g.Expect(c.InstanceTypes(group, anyPool)).To(ContainElement(And(HaveField("Name", "g2"), HaveField("Capacity", HaveKeyWithValue(ResourceGPU, *resource.NewQuantity(2, resource.DecimalSI))))))
	g.Expect(choose(group, "1")).To(And(HaveField("Spec.MachineType", "g1"), HaveField("Labels", HaveKeyWithValue(GPUTypeLabel, "t4"))))
	g.Expect(choose(group, "2").Spec.MachineType).To(Equal("g2"))
	g.Expect(choose(group, "0", GPUTypeLabel, "t4").Spec.MachineType).To(Equal("g1"))

	group.Status.Offerings[1].Zones, group.Status.Offerings[1].SoldOut = nil, []string{"a", "b"}
	g.Expect(choose(group, "0", corev1.LabelTopologyZone, "a").Spec.MachineType).To(BeEmpty(), "a GPU flavor is no fallback")

	onPremises := typed()
	onPremises.Spec.MachineTypes[2].GPUs.Type, onPremises.Status.MachineTypes[2].Allocatable.GPUs = "a100", 1
	g.Expect(choose(onPremises, "1").Spec.MachineType).To(Equal("large"))
}

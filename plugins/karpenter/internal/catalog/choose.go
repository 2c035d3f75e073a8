package catalog

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// Choice is what to create for a claim, and the labels that its Node will have.
type Choice struct {
	Spec   api.ManagedNodeSpec
	Labels map[string]string
}

// Choose returns the cheapest offering that is available and serves the claim; of equal ones, the group's first.
func (c *Catalog) Choose(group *api.NodeGroup, pool *karpv1.NodePool, claim *karpv1.NodeClaim) (choice Choice, found bool) {
	wants, all := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...), c.InstanceTypes(group, pool)
	// A consolidation asks for spot whenever its NodePool does not rule that out, even if it compared only on-demand prices.
	if !slices.ContainsFunc(all, func(it *cloudprovider.InstanceType) bool {
		return it.Requirements.Intersects(wants) == nil && it.Offerings.HasCompatible(wants)
	}) {
		delete(wants, karpv1.CapacityTypeLabelKey)
	}
	shapes := map[string]shape{}
	for _, s := range shapesOf(group) {
		shapes[s.name] = s
	}
	var (
		best     string
		cheapest *cloudprovider.Offering
	)
	for _, it := range fitting(all, shapes, wants, claim.Spec.Resources.Requests) {
		for _, o := range it.Offerings.Available().Compatible(wants) {
			if cheapest == nil || o.Price < cheapest.Price {
				best, cheapest = it.Name, o
			}
		}
	}
	if cheapest == nil {
		return Choice{}, false
	}
	return newChoice(group, shapes[best], cheapest, wants), true
}

func newChoice(group *api.NodeGroup, s shape, o *cloudprovider.Offering, wants scheduling.Requirements) Choice {
	spec, labels := api.ManagedNodeSpec{NodeGroup: group.Name, MachineType: s.name, DiskSizeInMb: s.askedDisk}, s.labels()
	if labels[corev1.LabelTopologyZone] = o.Zone(); group.HasZones() {
		spec.Zone = o.Zone()
	}
	if labels[karpv1.CapacityTypeLabelKey] = o.CapacityType(); o.CapacityType() != karpv1.CapacityTypeOnDemand {
		spec.CapacityType = o.CapacityType()
	}
	if region := group.Status.Autoscaling.Region; region != "" {
		labels[corev1.LabelTopologyRegion] = region
	}
	// A node whose claim does not care follows the group's default, and drifts when that changes.
	pick := func(key string, choices []string, firstIsDefault bool) (asked string) {
		if i := slices.IndexFunc(choices, wants.Get(key).Has); i >= 0 && (wants.Has(key) || firstIsDefault) {
			if labels[key] = choices[i]; wants.Has(key) {
				return choices[i]
			}
		}
		return ""
	}
	// On a cloud without flavors, the default is none of the disk types.
	spec.DiskType, spec.NetworkPlan = pick(DiskTypeLabel, group.Status.DiskTypes, len(group.Status.Offerings) > 0), pick(NetworkPlanLabel, group.Status.NetworkPlans, true)
	AddAliases(labels, group.Status.Autoscaling.LabelPrefix)
	return Choice{spec, labels}
}

// fitting returns the types that could serve a claim. Those with GPUs are no fallback for others that are sold out.
func fitting(all []*cloudprovider.InstanceType, shapes map[string]shape, wants scheduling.Requirements, requests corev1.ResourceList) []*cloudprovider.InstanceType {
	// A NodeOverlay may have promised more GPUs than any type has.
	var most int64
	for _, s := range shapes {
		most = max(most, int64(s.allocatable.GPUs))
	}
	gpus := min(most, requests.Name(ResourceGPU, resource.DecimalSI).Value())
	all = slices.DeleteFunc(all, func(it *cloudprovider.InstanceType) bool {
		return it.Requirements.Intersects(wants) != nil || !resources.Fits(wellKnown(requests), it.Allocatable()) || int64(shapes[it.Name].allocatable.GPUs) < gpus
	})
	if plain := slices.DeleteFunc(slices.Clone(all), func(it *cloudprovider.InstanceType) bool { return shapes[it.Name].onRequest }); len(plain) > 0 {
		return plain
	}
	return all
}

// wellKnown leaves out extended resources, which a NodeOverlay may have promised.
func wellKnown(requests corev1.ResourceList) corev1.ResourceList {
	known := corev1.ResourceList{}
	for name := range karpv1.WellKnownResources {
		known[name] = requests[name]
	}
	return known
}

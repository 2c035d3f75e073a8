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
func (c *Catalog) Choose(group *api.NodeGroup, claim *karpv1.NodeClaim) (choice Choice, found bool) {
	wants := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	// A consolidation asks for spot whenever its NodePool does not rule that out, although it compared our on-demand prices.
	delete(wants, karpv1.CapacityTypeLabelKey)
	var (
		best     *cloudprovider.InstanceType
		cheapest *cloudprovider.Offering
	)
	shapes := map[string]shape{}
	for _, s := range shapesOf(group) {
		shapes[s.name] = s
	}
	for _, it := range fitting(c.InstanceTypes(group), shapes, wants, claim.Spec.Resources.Requests) {
		for _, o := range it.Offerings.Available().Compatible(wants) {
			if cheapest == nil || o.Price < cheapest.Price {
				best, cheapest = it, o
			}
		}
	}
	if best == nil {
		return Choice{}, false
	}

	s := shapes[best.Name]
	choice = Choice{
		Spec: api.ManagedNodeSpec{NodeGroup: group.Name, MachineType: s.name, DiskSizeInMb: s.raisedDisk},
		Labels: map[string]string{
			corev1.LabelInstanceTypeStable: s.name, corev1.LabelTopologyZone: cheapest.Zone(), corev1.LabelArchStable: s.architecture,
			corev1.LabelOSStable: string(corev1.Linux), karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
		},
	}
	if len(group.Status.Offerings)+len(group.Status.Zones) > 0 {
		choice.Spec.Zone = cheapest.Zone()
	}
	if s.category != "" {
		choice.Labels[CategoryLabel] = s.category
	}
	if s.gpus.Type != "" {
		choice.Labels[GPUTypeLabel] = s.gpus.Type
	}
	// On a cloud without flavors, the default is none of the disk types.
	if i := slices.IndexFunc(group.Status.DiskTypes, wants.Get(DiskTypeLabel).Has); i >= 0 && (wants.Has(DiskTypeLabel) || len(group.Status.Offerings) > 0) {
		choice.Labels[DiskTypeLabel] = group.Status.DiskTypes[i]
		// A node whose claim does not care follows the group's default, and drifts when that changes.
		if wants.Has(DiskTypeLabel) {
			choice.Spec.DiskType = group.Status.DiskTypes[i]
		}
	}
	return choice, true
}

// fitting returns the types that could serve a claim. Those with GPUs are no fallback for others that are sold out.
func fitting(all []*cloudprovider.InstanceType, shapes map[string]shape, wants scheduling.Requirements, requests corev1.ResourceList) []*cloudprovider.InstanceType {
	// A NodeOverlay may have promised more GPUs than any type has.
	var most int64
	for _, s := range shapes {
		most = max(most, int64(s.gpus.Count))
	}
	gpus := min(most, requests.Name(ResourceGPU, resource.DecimalSI).Value())
	all = slices.DeleteFunc(all, func(it *cloudprovider.InstanceType) bool {
		return it.Requirements.Intersects(wants) != nil || !resources.Fits(wellKnown(requests), it.Allocatable()) || int64(shapes[it.Name].gpus.Count) < gpus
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

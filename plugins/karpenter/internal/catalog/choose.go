package catalog

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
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
	for _, it := range c.InstanceTypes(group) {
		if it.Requirements.Intersects(wants) != nil || !resources.Fits(wellKnown(claim.Spec.Resources.Requests), it.Allocatable()) {
			continue
		}
		for _, o := range it.Offerings.Available().Compatible(wants) {
			if cheapest == nil || o.Price < cheapest.Price {
				best, cheapest = it, o
			}
		}
	}
	if best == nil {
		return Choice{}, false
	}

	shapes := shapesOf(group)
	s := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == best.Name })]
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
	if i := slices.IndexFunc(group.Status.DiskTypes, wants.Get(DiskTypeLabel).Has); i >= 0 {
		choice.Labels[DiskTypeLabel] = group.Status.DiskTypes[i]
		// A node whose claim does not care follows the group's default, and drifts when that changes.
		if wants.Has(DiskTypeLabel) {
			choice.Spec.DiskType = group.Status.DiskTypes[i]
		}
	}
	return choice, true
}

// wellKnown leaves out extended resources, which only a NodeOverlay can have promised.
func wellKnown(requests corev1.ResourceList) corev1.ResourceList {
	known := corev1.ResourceList{}
	for name := range karpv1.WellKnownResources {
		known[name] = requests[name]
	}
	return known
}

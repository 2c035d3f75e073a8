// Package catalog turns a NodeGroup into Karpenter's instance types.
package catalog

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// Catalog lists instance types, and marks what has lately failed to launch as unavailable.
type Catalog struct {
	Clock clock.PassiveClock

	mu      sync.Mutex
	byGroup map[string]*history
}

// InstanceTypes returns all that a NodePool has of a group, including those that are unavailable now.
// nodeZones are the zones that the pool's Nodes are labeled with.
func (c *Catalog) InstanceTypes(group *api.NodeGroup, pool *karpv1.NodePool, nodeZones ...string) []*cloudprovider.InstanceType {
	allowed := capacityTypesOf(pool)
	failures := c.failuresOf(group, slices.Contains(allowed, karpv1.CapacityTypeOnDemand))
	// On a cloud that tells us neither, a person may have given the zone and the region under the CSI driver's keys.
	csiZones, regions := namedByAlias(group, pool, corev1.LabelTopologyZone), []string{group.Status.Autoscaling.Region}
	if regions[0] == "" {
		regions = namedByAlias(group, pool, corev1.LabelTopologyRegion)
	}
	var all []*cloudprovider.InstanceType
	for _, s := range shapesOf(group) {
		if len(csiZones) > 0 && slices.Equal(s.zones, []string{defaultZone}) && !group.HasZones() {
			s.zones = csiZones
		}
		capacity, reserved := s.resources()
		it := &cloudprovider.InstanceType{Name: s.name, Capacity: capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: reserved}}
		zones := slices.Concat(s.zones, s.soldOut)
		if !group.HasZones() {
			// A cloud controller manager may know zones that the group does not. Karpenter prices a Node by its zone.
			zones = append(zones, slices.DeleteFunc(slices.Clone(nodeZones), func(zone string) bool { return slices.Contains(zones, zone) })...)
		}
		for _, capacityType := range s.capacityTypes {
			for _, zone := range zones {
				avoided := slices.ContainsFunc(failures, func(f failure) bool { return f.covers(s, zone, capacityType) })
				it.Offerings = append(it.Offerings, &cloudprovider.Offering{
					Requirements: scheduling.NewRequirements(in(corev1.LabelTopologyZone, zone), in(karpv1.CapacityTypeLabelKey, capacityType)),
					Price:        s.priceOf(zone, capacityType), Available: !avoided && slices.Contains(s.zones, zone) && slices.Contains(allowed, capacityType),
				})
			}
		}
		// What the pool has not asked for must not lower the price that consolidation expects.
		it.Offerings = slices.DeleteFunc(it.Offerings, func(o *cloudprovider.Offering) bool {
			return o.CapacityType() != karpv1.CapacityTypeOnDemand && !slices.Contains(allowed, o.CapacityType())
		})
		it.Requirements = requirements(group, s, zones, regions)
		all = append(all, it)
	}
	return all
}

// capacityTypesOf returns those that a NodePool asks for. One that merely fails to rule them out gets no spot machine and no commitment.
func capacityTypesOf(pool *karpv1.NodePool) (allowed []string) {
	template := pool.Spec.Template
	all := scheduling.NewNodeSelectorRequirementsWithMinValues(template.Spec.Requirements...)
	all.Add(scheduling.NewLabelRequirements(template.Labels).Values()...)
	wanted := all.Get(karpv1.CapacityTypeLabelKey)
	switch {
	case wanted.Operator() == corev1.NodeSelectorOpIn:
		return wanted.Values()
	case wanted.Has(karpv1.CapacityTypeOnDemand):
		return []string{karpv1.CapacityTypeOnDemand}
	case wanted.Has(karpv1.CapacityTypeSpot):
		return []string{karpv1.CapacityTypeSpot}
	}
	return nil
}

// requirements has the group's own labels too, so that a NodePool which contradicts one launches nothing.
func requirements(group *api.NodeGroup, s shape, zones, regions []string) scheduling.Requirements {
	labels := group.NodeLabels()
	delete(labels, corev1.LabelTopologyZone)
	r, own := scheduling.NewLabelRequirements(labels), s.labels()
	for _, key := range slices.Concat(slices.Collect(maps.Keys(own)), shapeLabels) {
		r.Add(in(key, own[key]))
	}
	r.Add(
		in(corev1.LabelTopologyZone, zones...), in(karpv1.CapacityTypeLabelKey, s.capacityTypes...), in(corev1.LabelWindowsBuild),
		in(DiskTypeLabel, group.Status.DiskTypes...), in(NetworkPlanLabel, group.Status.NetworkPlans...),
	)
	if !r.Has(corev1.LabelTopologyRegion) {
		r.Add(in(corev1.LabelTopologyRegion, regions...))
	}
	return r
}

// in requires one of the values; with none, that the label is absent.
func in(key string, values ...string) *scheduling.Requirement {
	if len(values) == 0 || values[0] == "" {
		return scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist)
	}
	return scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, slices.Clone(values)...)
}

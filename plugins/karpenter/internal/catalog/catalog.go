// Package catalog turns a NodeGroup into Karpenter's instance types.
package catalog

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// Labels by which a NodePool or a pod selects provider-specific properties.
const (
	CategoryLabel = api.Group + "/category"
	DiskTypeLabel = api.Group + "/disk-type"
	GPUTypeLabel  = api.Group + "/gpu-type"
)

// ResourceGPU is what a pod requests GPUs as.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

func init() { karpv1.WellKnownLabels.Insert(CategoryLabel, DiskTypeLabel, GPUTypeLabel) }

// Catalog lists instance types, and corrects them by what launches have shown.
type Catalog struct {
	Clock clock.PassiveClock

	mu      sync.Mutex
	byGroup map[string]*history
}

// history is what launches have shown about one generation of a group. An edit may invalidate any of it.
type history struct {
	uid        types.UID
	generation int64
	failures   []failure
	measured   map[string]nodeResources
}

// historyOf returns the group's history without its expired failures. The caller must hold c.mu.
func (c *Catalog) historyOf(group *api.NodeGroup) *history {
	h := c.byGroup[group.Name]
	if h == nil || h.uid != group.UID || h.generation < group.Generation {
		if c.byGroup == nil {
			c.byGroup = map[string]*history{}
		}
		h = &history{uid: group.UID, generation: group.Generation, measured: map[string]nodeResources{}}
		c.byGroup[group.Name] = h
	}
	now := c.Clock.Now()
	h.failures = slices.DeleteFunc(h.failures, func(f failure) bool { return !now.Before(f.until) })
	return h
}

// InstanceTypes returns all of a group's, including those that are unavailable now.
func (c *Catalog) InstanceTypes(group *api.NodeGroup) []*cloudprovider.InstanceType {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.historyOf(group)
	var all []*cloudprovider.InstanceType
	for _, s := range shapesOf(group) {
		r := estimate(s.size, group.Spec.Kubelet).with(h.measured[s.name])
		if s.gpus.Count > 0 {
			r.capacity[ResourceGPU] = *resource.NewQuantity(int64(s.gpus.Count), resource.DecimalSI)
		}
		it := &cloudprovider.InstanceType{
			Name: s.name, Requirements: requirements(group, s),
			Capacity: r.capacity, Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: r.reserved},
		}
		for _, zone := range slices.Concat(s.zones, s.soldOut) {
			avoided := slices.ContainsFunc(h.failures, func(f failure) bool { return f.covers(s, zone) })
			it.Offerings = append(it.Offerings, &cloudprovider.Offering{
				Requirements: scheduling.NewRequirements(in(corev1.LabelTopologyZone, zone), in(karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeOnDemand)),
				Price:        s.price, Available: !avoided && slices.Contains(s.zones, zone),
			})
		}
		all = append(all, it)
	}
	return all
}

// requirements has the group's own labels too, so that a NodePool which contradicts one launches nothing.
func requirements(group *api.NodeGroup, s shape) scheduling.Requirements {
	labels := group.NodeLabels()
	delete(labels, corev1.LabelTopologyZone)
	r := scheduling.NewLabelRequirements(labels)
	r.Add(
		in(corev1.LabelInstanceTypeStable, s.name), in(corev1.LabelArchStable, s.architecture), in(corev1.LabelOSStable, string(corev1.Linux)),
		in(corev1.LabelTopologyZone, slices.Concat(s.zones, s.soldOut)...), in(karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeOnDemand),
		in(CategoryLabel, s.category), in(GPUTypeLabel, s.gpus.Type), in(DiskTypeLabel, group.Status.DiskTypes...), in(corev1.LabelWindowsBuild),
	)
	if !r.Has(corev1.LabelTopologyRegion) {
		r.Add(in(corev1.LabelTopologyRegion))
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

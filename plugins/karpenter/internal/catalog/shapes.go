package catalog

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// defaultZone stands for a group's own placement, since Karpenter needs a zone for every offering.
const defaultZone = "default"

// defaultSize is the operator's, for what a machine type leaves out.
var defaultSize = api.Size{VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240}

// shape is a flavor or a machine type.
type shape struct {
	name, architecture, category string
	size                         api.Size
	gpus                         api.GPUs
	allocatable                  api.Allocatable
	// onRequest says that it is launched only for a claim that nothing else could serve.
	onRequest bool
	// askedDisk is the disk to ask for, or 0 if the machine type or the group gives the right one.
	askedDisk int32
	// capacityTypes begins with on-demand.
	zones, soldOut, capacityTypes []string
	// listed is a decimal number, or "".
	listed       string
	pricePercent int32
	price        float64
	spotPrices   []api.SpotPrice
}

// shapesOf returns the cloud's flavors, or on a cloud that has none the group's machine types.
func shapesOf(group *api.NodeGroup) []shape {
	shapes := flavorsOf(group)
	if len(group.Status.Offerings) == 0 {
		shapes = machineTypesOf(group)
	}
	limits := group.Spec.Limits
	shapes = slices.DeleteFunc(shapes, func(s shape) bool { return !atLeast(s.size, limits.Min) || !atMost(s.size, limits.Max) })
	price(shapes, group.Spec.Prices)
	return shapes
}

// defaultDisk is for a node whose machine type has no size for it.
func defaultDisk(group *api.NodeGroup) int32 {
	// Status follows an edit of the limits a moment later. A type that is missing meanwhile would make its nodes drift.
	return max(cmp.Or(group.Status.Autoscaling.DiskSizeInMb, group.Spec.DiskSizeInMb, defaultSize.DiskSizeInMb), group.Spec.Limits.Min.DiskSizeInMb)
}

func flavorsOf(group *api.NodeGroup) (shapes []shape) {
	for _, o := range group.Status.Offerings {
		// The operator would take a machine type of the same name in its place.
		shadowed := slices.ContainsFunc(group.Spec.MachineTypes, func(t api.MachineType) bool { return t.Name == o.Name })
		if shadowed || len(validation.IsValidLabelValue(o.Name)) > 0 {
			continue
		}
		s := shape{
			name: o.Name, architecture: o.Architecture, category: o.Category, zones: o.Zones, soldOut: o.SoldOut,
			size: api.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb, DiskSizeInMb: defaultDisk(group)}, askedDisk: group.Status.Autoscaling.DiskSizeInMb,
			gpus: o.GPUs, allocatable: o.Allocatable, capacityTypes: append([]string{karpv1.CapacityTypeOnDemand}, o.CapacityTypes...),
			listed: o.PricePerHour, pricePercent: o.PricePercent, spotPrices: o.SpotPrices,
			// Without GPUs, a real price says all that matters about a special flavor.
			onRequest: o.OnRequest && (o.GPUs.Count > 0 || o.PricePerHour == ""),
		}
		if o.DiskSizeInMb > 0 && o.DiskSizeInMb < s.size.DiskSizeInMb {
			s.zones, s.soldOut = nil, slices.Concat(o.Zones, o.SoldOut) // The flavor's own disk is too small.
		}
		shapes = append(shapes, s)
	}
	return shapes
}

func machineTypesOf(group *api.NodeGroup) (shapes []shape) {
	labels, zones := group.NodeLabels(), group.Status.Zones
	if len(zones) == 0 {
		zones = []string{cmp.Or(labels[corev1.LabelTopologyZone], defaultZone)}
	}
	for _, t := range group.Spec.MachineTypes {
		s := shape{
			name: t.Name, architecture: cmp.Or(labels[corev1.LabelArchStable], karpv1.ArchitectureAmd64), zones: zones, capacityTypes: []string{karpv1.CapacityTypeOnDemand},
			size: api.Size{
				VCPUs: cmp.Or(t.VCPUs, defaultSize.VCPUs), MemorySizeInMb: cmp.Or(t.MemorySizeInMb, defaultSize.MemorySizeInMb),
				DiskSizeInMb: cmp.Or(t.DiskSizeInMb, defaultDisk(group)),
			},
		}
		if t.DiskSizeInMb == 0 {
			s.askedDisk = group.Status.Autoscaling.DiskSizeInMb
		}
		if t.GPUs.Type != "" {
			s.gpus, s.onRequest = api.GPUs{Type: t.GPUs.Type, Count: max(t.GPUs.Count, 1)}, true
		}
		// Nothing fits on a type that the operator has yet to describe.
		if i := slices.IndexFunc(group.Status.MachineTypes, func(known api.MachineTypeStatus) bool { return known.Name == t.Name }); i >= 0 {
			s.allocatable = group.Status.MachineTypes[i].Allocatable
		}
		shapes = append(shapes, s)
	}
	return shapes
}

func atLeast(s, least api.Size) bool {
	return s.VCPUs >= least.VCPUs && s.MemorySizeInMb >= least.MemorySizeInMb && s.DiskSizeInMb >= least.DiskSizeInMb
}

func atMost(s, most api.Size) bool {
	return atLeast(api.Size{
		VCPUs: cmp.Or(most.VCPUs, s.VCPUs), MemorySizeInMb: cmp.Or(most.MemorySizeInMb, s.MemorySizeInMb), DiskSizeInMb: cmp.Or(most.DiskSizeInMb, s.DiskSizeInMb),
	}, s)
}

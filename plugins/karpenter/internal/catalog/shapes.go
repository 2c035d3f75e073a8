package catalog

import (
	"cmp"
	"slices"
	"strconv"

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
	// onRequest says that it is launched only for a claim that nothing else could serve.
	onRequest bool
	// raisedDisk is the disk to ask for where the default is below the group's minimum, else 0.
	raisedDisk     int32
	zones, soldOut []string
	// listed is a decimal number, or "".
	listed string
	price  float64
}

// shapesOf returns the cloud's flavors, or on a cloud that has none the group's machine types.
func shapesOf(group *api.NodeGroup) []shape {
	var shapes []shape
	for _, o := range group.Status.Offerings {
		// The operator would take a machine type of the same name in its place.
		shadowed := slices.ContainsFunc(group.Spec.MachineTypes, func(t api.MachineType) bool { return t.Name == o.Name })
		if !shadowed && len(validation.IsValidLabelValue(o.Name)) == 0 {
			shapes = append(shapes, shape{
				name: o.Name, architecture: o.Architecture, category: o.Category, zones: o.Zones, soldOut: o.SoldOut, listed: o.PricePerHour,
				size: api.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb}, gpus: o.GPUs, onRequest: o.OnRequest,
			})
		}
	}
	if len(group.Status.Offerings) == 0 {
		labels, zones := group.NodeLabels(), group.Status.Zones
		if len(zones) == 0 {
			zones = []string{cmp.Or(labels[corev1.LabelTopologyZone], defaultZone)}
		}
		for _, t := range group.Spec.MachineTypes {
			s := shape{name: t.Name, architecture: cmp.Or(labels[corev1.LabelArchStable], karpv1.ArchitectureAmd64), zones: zones, size: t.Size}
			if t.GPUs.Type != "" {
				s.gpus, s.onRequest = api.GPUs{Type: t.GPUs.Type, Count: max(t.GPUs.Count, 1)}, true
			}
			shapes = append(shapes, s)
		}
	}
	limits := group.Spec.Limits
	for i := range shapes {
		s := &shapes[i]
		if s.size.DiskSizeInMb == 0 && limits.Min.DiskSizeInMb > defaultSize.DiskSizeInMb {
			s.raisedDisk = limits.Min.DiskSizeInMb
		}
		s.size = api.Size{
			VCPUs:          cmp.Or(s.size.VCPUs, defaultSize.VCPUs),
			MemorySizeInMb: cmp.Or(s.size.MemorySizeInMb, defaultSize.MemorySizeInMb),
			DiskSizeInMb:   cmp.Or(s.size.DiskSizeInMb, s.raisedDisk, defaultSize.DiskSizeInMb),
		}
	}
	shapes = slices.DeleteFunc(shapes, func(s shape) bool { return !atLeast(s.size, limits.Min) || !atMost(s.size, limits.Max) })
	price(shapes, group.Spec.Prices)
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

// price takes the group's prices, then the cloud's. The rest are estimated at the rate of those, so that they compare.
func price(shapes []shape, given []api.Price) {
	// A vCPU counts as 4 GiB, as it does where the operator chooses a flavor. A GPU counts as much as a big machine.
	const perGPU = 64
	weight := func(s shape) float64 {
		return float64(s.size.VCPUs) + float64(s.size.MemorySizeInMb)/4096 + perGPU*float64(s.gpus.Count)
	}
	byName := map[string]string{}
	for _, p := range given {
		byName[p.Name] = p.PerHour
	}
	var sum, weights float64
	var unknown []*shape
	for i := range shapes {
		s := &shapes[i]
		if value, err := strconv.ParseFloat(cmp.Or(byName[s.name], s.listed), 64); err == nil {
			s.price, sum, weights = value, sum+value, weights+weight(*s)
		} else {
			unknown = append(unknown, s)
		}
	}
	rate := 0.02
	if sum > 0 {
		rate = sum / weights
	}
	for _, s := range unknown {
		s.price = rate * weight(*s)
	}
}

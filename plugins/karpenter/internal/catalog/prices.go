package catalog

import (
	"cmp"
	"strconv"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// shares of the on-demand price stand in for the prices that a cloud does not give. They only need to rank the capacity types.
var shares = map[string]float64{karpv1.CapacityTypeOnDemand: 1, capacityTypeSavingPlan: 0.8, karpv1.CapacityTypeSpot: 0.5}

func (s shape) priceOf(zone, capacityType string) float64 {
	for _, p := range s.spotPrices {
		if price, err := strconv.ParseFloat(p.PerHour, 64); err == nil && p.Zone == zone && capacityType == karpv1.CapacityTypeSpot {
			return price
		}
	}
	return s.price * cmp.Or(shares[capacityType], 1)
}

// price takes the group's prices, then the cloud's. The rest are estimated at the rate of those, so that they compare.
func price(shapes []shape, given []api.Price) {
	// A vCPU counts as 4 GiB, as it does where the operator chooses a flavor. A GPU counts as much as a big machine.
	const perGPU = 64
	weight := func(s shape) float64 {
		return (float64(s.size.VCPUs) + float64(s.size.MemorySizeInMb)/4096 + perGPU*float64(s.gpus.Count)) * float64(cmp.Or(s.pricePercent, 100)) / 100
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

package forecast

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/managednode/operator/api/v1alpha1"
)

// Hourly rates for estimates. They only need to rank sizes.
const (
	perVCPU = 0.03
	perGiB  = 0.004
)

// PricePerHour is that of the node's capacity type.
func (f *Forecast) PricePerHour() float64 {
	capacityType := f.mn.Spec.CapacityType
	for _, p := range f.offering.SpotPrices {
		if price, err := strconv.ParseFloat(p.PerHour, 64); err == nil && p.Zone == f.mn.Status.Zone && capacityType == v1alpha1.CapacitySpot {
			return price
		}
	}
	return f.onDemandPrice() * cmp.Or(shares[capacityType], 1)
}

// shares of the on-demand price stand in for the prices that a cloud does not give.
var shares = map[v1alpha1.CapacityType]float64{v1alpha1.CapacitySavingPlan: 0.8, v1alpha1.CapacitySpot: 0.5}

// onDemandPrice is the group's price for the machine type or its flavor, else the cloud's, else an estimate.
func (f *Forecast) onDemandPrice() float64 {
	own := map[string]string{}
	for _, p := range f.group.Spec.Prices {
		own[string(p.Name)] = p.PerHour
	}
	for _, text := range []string{own[string(f.mn.Spec.MachineType)], own[f.offering.Name], f.offering.PricePerHour} {
		if price, err := strconv.ParseFloat(text, 64); err == nil {
			return price
		}
	}
	capacity, _ := f.resources()
	return estimate(capacity) * float64(cmp.Or(f.offering.PricePercent, 100)) / 100
}

// PodPricePerHour estimates what a machine that fitted the pod exactly would cost.
func PodPricePerHour(pod *corev1.Pod) float64 {
	return estimate(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
}

func estimate(r corev1.ResourceList) float64 {
	return perVCPU*r.Cpu().AsApproximateFloat64() + perGiB*r.Memory().AsApproximateFloat64()/(1<<30)
}

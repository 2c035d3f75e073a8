package forecast

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Hourly rates for estimates. They only need to rank sizes.
const (
	perVCPU = 0.03
	perGiB  = 0.004
)

// PricePerHour is the group's price for the machine type or its flavor, else the cloud's, else an estimate.
func (f *Forecast) PricePerHour() float64 {
	own := map[string]string{}
	for _, p := range f.group.Spec.Prices {
		own[string(p.Name)] = p.PerHour
	}
	for _, text := range []string{own[string(f.mn.Spec.MachineType)], own[f.offering.Name], f.offering.PricePerHour} {
		if price, err := strconv.ParseFloat(text, 64); err == nil {
			return price
		}
	}
	return estimate(f.capacity())
}

// PodPricePerHour estimates what a machine that fitted the pod exactly would cost.
func PodPricePerHour(pod *corev1.Pod) float64 {
	return estimate(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
}

func estimate(r corev1.ResourceList) float64 {
	return perVCPU*r.Cpu().AsApproximateFloat64() + perGiB*r.Memory().AsApproximateFloat64()/(1<<30)
}

package spec

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
)

// The kubelet's own defaults, against which a lone threshold is checked.
const (
	defaultImageGCHigh = 85
	defaultImageGCLow  = 80
)

// kubelet overlays node on group, and refuses what would stop the kubelet from starting.
func kubelet(node, group v1alpha1.Kubelet) (v1alpha1.Kubelet, error) {
	k := v1alpha1.Kubelet{
		MaxPods:                     cmp.Or(node.MaxPods, group.MaxPods),
		KubeReserved:                reservation(node.KubeReserved, group.KubeReserved),
		SystemReserved:              reservation(node.SystemReserved, group.SystemReserved),
		EvictionHard:                overlayMap(node.EvictionHard, group.EvictionHard),
		EvictionSoft:                overlayMap(node.EvictionSoft, group.EvictionSoft),
		EvictionSoftGracePeriod:     overlayMap(node.EvictionSoftGracePeriod, group.EvictionSoftGracePeriod),
		EvictionMaxPodGracePeriod:   cmp.Or(node.EvictionMaxPodGracePeriod, group.EvictionMaxPodGracePeriod),
		ImageGCHighThresholdPercent: cmp.Or(node.ImageGCHighThresholdPercent, group.ImageGCHighThresholdPercent),
		ImageGCLowThresholdPercent:  cmp.Or(node.ImageGCLowThresholdPercent, group.ImageGCLowThresholdPercent),
		CPUCFSQuota:                 cmp.Or(node.CPUCFSQuota, group.CPUCFSQuota),
	}
	for _, signal := range slices.Sorted(maps.Keys(k.EvictionSoft)) {
		if _, ok := k.EvictionSoftGracePeriod[signal]; !ok {
			return k, invalid("spec.kubelet.evictionSoftGracePeriod", "%s is in evictionSoft and has no grace period; give it one", signal)
		}
	}
	high, low := ptr.Deref(k.ImageGCHighThresholdPercent, defaultImageGCHigh), ptr.Deref(k.ImageGCLowThresholdPercent, defaultImageGCLow)
	if low >= high {
		return k, invalid("spec.kubelet.imageGCLowThresholdPercent", "%d must be below imageGCHighThresholdPercent, which is %d", low, high)
	}
	if negative(k.KubeReserved) {
		return k, invalid("spec.kubelet.kubeReserved", "quantities must not be negative")
	}
	if negative(k.SystemReserved) {
		return k, invalid("spec.kubelet.systemReserved", "quantities must not be negative")
	}
	return k, nil
}

func reservation(node, group v1alpha1.Reservation) v1alpha1.Reservation {
	return v1alpha1.Reservation{
		CPU:              cmp.Or(node.CPU, group.CPU),
		Memory:           cmp.Or(node.Memory, group.Memory),
		EphemeralStorage: cmp.Or(node.EphemeralStorage, group.EphemeralStorage),
		PID:              cmp.Or(node.PID, group.PID),
	}
}

func negative(r v1alpha1.Reservation) bool {
	return slices.ContainsFunc([]*resource.Quantity{r.CPU, r.Memory, r.EphemeralStorage, r.PID},
		func(q *resource.Quantity) bool { return q != nil && q.Sign() < 0 })
}

func overlayMap[V any](node, group map[string]V) map[string]V {
	out := map[string]V{}
	maps.Copy(out, group)
	maps.Copy(out, node)
	return out
}

// checkReservation keeps a value for one resource from dropping what nodeadm reserves of the other.
func (s *Resolved) checkReservation() error {
	if r := s.Kubelet.KubeReserved; s.Group.Nodeadm && r != (v1alpha1.Reservation{}) && (r.CPU == nil || r.Memory == nil) {
		return invalid("spec.kubelet.kubeReserved", "it replaces all that EKS reserves; set both cpu and memory")
	}
	return nil
}

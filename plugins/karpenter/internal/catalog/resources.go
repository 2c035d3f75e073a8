package catalog

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

const (
	// visibleMemory is the share of a machine's memory that its kernel is assumed to leave.
	visibleMemory = 0.925
	defaultPods   = 110
)

// nodeResources is a Node's capacity, and the part of it that pods cannot use.
type nodeResources struct{ capacity, reserved corev1.ResourceList }

func estimate(size api.Size, kubelet api.Kubelet) nodeResources {
	memory, disk := int64(float64(size.MemorySizeInMb)*visibleMemory)<<20, int64(size.DiskSizeInMb)<<20
	return nodeResources{
		capacity: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewQuantity(int64(size.VCPUs), resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(memory, resource.BinarySI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk, resource.BinarySI),
			corev1.ResourcePods:             *resource.NewQuantity(int64(cmp.Or(kubelet.MaxPods, defaultPods)), resource.DecimalSI),
		},
		reserved: resources.Merge(reservation(kubelet.KubeReserved), reservation(kubelet.SystemReserved), corev1.ResourceList{
			corev1.ResourceMemory:           threshold(cmp.Or(kubelet.EvictionHard["memory.available"], "100Mi"), memory),
			corev1.ResourceEphemeralStorage: threshold(cmp.Or(kubelet.EvictionHard["nodefs.available"], "10%"), disk),
		}),
	}
}

func reservation(r api.Reservation) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: r.CPU, corev1.ResourceMemory: r.Memory, corev1.ResourceEphemeralStorage: r.EphemeralStorage}
}

// threshold reads a quantity or a percentage, whose form the CRD has checked.
func threshold(level string, total int64) resource.Quantity {
	if level == "100%" { // To the kubelet, that turns a threshold off.
		return resource.Quantity{}
	}
	if number, ok := strings.CutSuffix(level, "%"); ok {
		percent, _ := strconv.ParseFloat(number, 64)
		return *resource.NewQuantity(int64(float64(total)*percent/100), resource.BinarySI)
	}
	quantity, _ := resource.ParseQuantity(level)
	return quantity
}

func (r nodeResources) with(measured nodeResources) nodeResources {
	maps.Copy(r.capacity, measured.capacity)
	maps.Copy(r.reserved, measured.reserved)
	return r
}

// Measure replaces the estimate for an instance type by what one of its Nodes reports. An estimate
// that is too high would have Karpenter launch node after node for a pod that fits on none.
func (c *Catalog) Measure(group *api.NodeGroup, instanceType string, node *corev1.Node) {
	r := nodeResources{capacity: corev1.ResourceList{}, reserved: corev1.ResourceList{}}
	for name := range karpv1.WellKnownResources {
		if has, free := node.Status.Capacity[name], node.Status.Allocatable[name]; !free.IsZero() {
			r.capacity[name] = has.DeepCopy()
			has = has.DeepCopy()
			has.Sub(free)
			r.reserved[name] = has
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.historyOf(group).measured[instanceType] = r
}

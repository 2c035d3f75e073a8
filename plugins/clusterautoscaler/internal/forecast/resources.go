package forecast

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// resourceGPU is the only one that cluster-autoscaler takes for a GPU by default.
const resourceGPU corev1.ResourceName = "nvidia.com/gpu"

// resources returns what counts toward the autoscaler's limits, and what pods can use.
func (f *Forecast) resources() (capacity, allocatable corev1.ResourceList) {
	mebibytes := func(n int64) resource.Quantity { return *resource.NewQuantity(n<<20, resource.BinarySI) }
	number := func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }
	free := f.allocatable
	allocatable = corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(int64(free.MilliCPU), resource.DecimalSI), corev1.ResourceMemory: mebibytes(int64(free.MemorySizeInMb)),
		corev1.ResourceEphemeralStorage: mebibytes(int64(free.EphemeralStorageInMb)), corev1.ResourcePods: number(int64(free.Pods)),
	}
	if free.GPUs > 0 {
		allocatable[resourceGPU] = number(int64(free.GPUs))
	}
	capacity = allocatable.DeepCopy()
	capacity[corev1.ResourceCPU], capacity[corev1.ResourceMemory] = number(int64(f.size.VCPUs)), mebibytes(int64(f.size.MemorySizeInMb))
	return capacity, allocatable
}

package catalog

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ResourceGPU is what a pod requests GPUs as.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

// resources returns what counts toward a NodePool's limits, and the part of that which pods cannot use.
func (s shape) resources() (capacity, reserved corev1.ResourceList) {
	mebibytes := func(n int32) resource.Quantity { return *resource.NewQuantity(int64(n)<<20, resource.BinarySI) }
	number := func(n int32) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }
	free := s.allocatable
	capacity = corev1.ResourceList{
		corev1.ResourceCPU: number(s.size.VCPUs), corev1.ResourceMemory: mebibytes(s.size.MemorySizeInMb),
		corev1.ResourceEphemeralStorage: mebibytes(free.EphemeralStorageInMb), corev1.ResourcePods: number(free.Pods),
	}
	if free.GPUs > 0 {
		capacity[ResourceGPU] = number(free.GPUs)
	}
	return capacity, corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(s.size.VCPUs)*1000-int64(free.MilliCPU), resource.DecimalSI),
		corev1.ResourceMemory: mebibytes(s.size.MemorySizeInMb - free.MemorySizeInMb),
	}
}

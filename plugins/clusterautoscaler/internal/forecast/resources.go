package forecast

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
)

// The kubelet's defaults.
const defaultMaxPods = 110

var defaultEvictionHard = map[string]v1alpha1.Threshold{"memory.available": "100Mi", "nodefs.available": "10%"}

// resourceGPU is the only one that cluster-autoscaler takes for a GPU by default.
const resourceGPU corev1.ResourceName = "nvidia.com/gpu"

func (f *Forecast) capacity() corev1.ResourceList {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(f.size.VCPUs), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(f.size.MemorySizeInMb)<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(f.size.DiskSizeInMb)<<20, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(int64(ptr.Deref(f.kubelet.MaxPods, defaultMaxPods)), resource.DecimalSI),
	}
	if gpus := cmp.Or(f.mn.Status.GPUs.Count, f.offering.GPUs.Count); gpus > 0 {
		capacity[resourceGPU] = *resource.NewQuantity(int64(gpus), resource.DecimalSI)
	}
	return capacity
}

func (f *Forecast) allocatable(capacity corev1.ResourceList) (corev1.ResourceList, error) {
	left := capacity.DeepCopy()
	subtract := func(name corev1.ResourceName, amount *resource.Quantity) {
		if amount == nil {
			return
		}
		rest := left[name]
		if rest.Sub(*amount); rest.Sign() < 0 {
			rest.Set(0)
		}
		left[name] = rest
	}
	for _, reserved := range []v1alpha1.Reservation{f.kubelet.KubeReserved, f.kubelet.SystemReserved} {
		subtract(corev1.ResourceCPU, reserved.CPU)
		subtract(corev1.ResourceMemory, reserved.Memory)
		subtract(corev1.ResourceEphemeralStorage, reserved.EphemeralStorage)
	}
	for signal, name := range map[string]corev1.ResourceName{"memory.available": corev1.ResourceMemory, "nodefs.available": corev1.ResourceEphemeralStorage} {
		amount, err := threshold(cmp.Or(f.kubelet.EvictionHard[signal], defaultEvictionHard[signal]), capacity[name])
		if err != nil {
			return nil, fmt.Errorf("spec.kubelet.evictionHard: %s: %w", signal, err)
		}
		subtract(name, &amount)
	}
	return left, nil
}

func threshold(t v1alpha1.Threshold, whole resource.Quantity) (resource.Quantity, error) {
	if t == "100%" { // To the kubelet, 100% turns a threshold off.
		return resource.Quantity{}, nil
	}
	number, relative := strings.CutSuffix(string(t), "%")
	if !relative {
		return resource.ParseQuantity(number)
	}
	percent, err := strconv.ParseFloat(number, 64)
	return *resource.NewQuantity(int64(float64(whole.Value())*percent/100), resource.BinarySI), err
}

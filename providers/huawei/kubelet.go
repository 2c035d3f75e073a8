package huawei

import (
	"cmp"
	"fmt"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/message"
)

const (
	minPods = 16
	maxPods = 256
	// pidMax is the kernel's limit, as CCE assumes it.
	pidMax = 1 << 22
)

// reservable is a resource that CCE reserves in whole units.
type reservable struct {
	key string
	// suffix is the unit, as a quantity writes it.
	suffix string
	// Both reservations together must be below limit, which is in units.
	limit   int32
	limitIs string
}

func kubeletParams(k v1alpha1.Kubelet, size v1alpha1.Size, volumeGiB int32) (p model.NodeExtendParam, err error) {
	if p.MaxPods = k.MaxPods; p.MaxPods != nil && (*p.MaxPods < minPods || *p.MaxPods > maxPods) {
		return p, invalidKubelet("maxPods", "CCE does not accept %d; use %d to %d", *p.MaxPods, minPods, maxPods)
	}
	kube, system := k.KubeReserved, k.SystemReserved
	cpu := reservable{"cpu", "m", size.VCPUs * 1000 / 2, "half of the node's CPU"}
	memory := reservable{"memory", "Mi", size.MemorySizeInMb, "the node's memory"}
	storage := reservable{"ephemeral-storage", "Gi", (volumeGiB + 1) / 2, "half of the group's kubernetesVolume"}
	pids := reservable{"pid", "", pidMax / 2, "half of the process IDs"}
	var errs [4]error
	p.KubeReservedCpu, p.SystemReservedCpu, errs[0] = cpu.count(kube.CPU, system.CPU)
	p.KubeReservedMem, p.SystemReservedMem, errs[1] = memory.count(kube.Memory, system.Memory)
	p.KubeReservedStorage, p.SystemReservedStorage, errs[2] = storage.count(kube.EphemeralStorage, system.EphemeralStorage)
	p.KubeReservedPid, p.SystemReservedPid, errs[3] = pids.count(kube.PID, system.PID)
	return p, cmp.Or(errs[:]...)
}

// count returns the two reservations in units, or nil for one that is left to CCE.
func (r reservable) count(kube, system *resource.Quantity) (kubeUnits, systemUnits *int32, err error) {
	if kubeUnits, err = r.units("kubeReserved", kube, r.limit); err != nil {
		return nil, nil, err
	}
	systemUnits, err = r.units("systemReserved", system, r.limit-value(kubeUnits))
	return kubeUnits, systemUnits, err
}

func (r reservable) units(field string, q *resource.Quantity, below int32) (*int32, error) {
	if q == nil {
		return nil, nil
	}
	field += "." + r.key
	// Comparing first keeps the arithmetic from overflowing.
	if q.Cmp(resource.MustParse(fmt.Sprint(below)+r.suffix)) >= 0 {
		return nil, invalidKubelet(field, "CCE needs kubeReserved and systemReserved together to be below %d%s, %s; reserve less", r.limit, r.suffix, r.limitIs)
	}
	unit := resource.MustParse("1" + r.suffix)
	n := q.MilliValue() / unit.MilliValue()
	if q.Cmp(resource.MustParse(fmt.Sprint(n)+r.suffix)) != 0 {
		return nil, invalidKubelet(field, "CCE reserves only multiples of %s, which %s is not; use %d%s", &unit, q, n+1, r.suffix)
	}
	return new(int32(n)), nil
}

func invalidKubelet(field, format string, args ...any) error {
	return message.Path("spec.kubelet").Invalidf(v1alpha1.ReasonInvalidSpec, field, format, args...)
}

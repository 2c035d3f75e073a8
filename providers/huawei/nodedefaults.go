package huawei

import (
	"strconv"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// podInterfaces is how many pods can have an interface of their own, as each does in a Turbo cluster.
func (f flavor) podInterfaces() int32 {
	n, _ := strconv.ParseInt(value(f.specs.QuotasubNetworkInterfaceMaxNum), 10, 32) // What is no number counts as none.
	return int32(n)
}

// nodeDefaults follows CCE's rules for reserving node resources, model v2.
func (f flavor) nodeDefaults(c cluster, group v1alpha1.HuaweiCCE) providers.NodeDefaults {
	memory, pods, perPod := f.size.MemorySizeInMb, int32(20), int32(5)
	for _, tier := range []struct{ gib, pods int32 }{{8, 40}, {16, 60}, {32, 80}, {64, 110}} {
		if memory >= tier.gib<<10 {
			pods = tier.pods
		}
	}
	if group.Runtime == "docker" {
		perPod = 20
	}
	d := providers.NodeDefaults{
		MaxPods: pods, KubeletDiskInMb: group.KubernetesVolume.SizeInGb << 10,
		KubeReserved:   providers.Reserved{MilliCPU: providers.TieredMilliCPU(f.size.VCPUs), MemoryInMb: 500 + perPod*pods},
		SystemReserved: providers.Reserved{MemoryInMb: 400 + 25*(memory>>10)},
	}
	if c.turbo {
		d.MaxPods = min(pods, f.podInterfaces())
	}
	return d
}

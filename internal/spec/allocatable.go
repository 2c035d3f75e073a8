package spec

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// An estimate errs on the low side. With one that is too high, an autoscaler buys nodes for a pod that fits on none of them.
const (
	// visibleMemory is the share of a machine's memory that its kernel leaves.
	visibleMemory = 0.925
	// visibleDisk is the share of a disk that other partitions and the file system's own data leave.
	visibleDisk = 0.95
)

// The kubelet's defaults.
const (
	defaultMaxPods         = 110
	defaultMemoryThreshold = "100Mi"
	defaultDiskThreshold   = "10%"
)

// AutoscaledDisk returns the boot disk that autoscalers ask for if a machine type has no size for it, or zero if the default serves.
func (g *Group) AutoscaledDisk() int32 {
	limits := g.Spec.Limits
	size := max(cmp.Or(g.Spec.DiskSizeInMb, g.AutoscaledDiskInMb, defaultSize.DiskSizeInMb), limits.Min.DiskSizeInMb)
	if most := limits.Max.DiskSizeInMb; most > 0 && len(g.Spec.Disks) > 0 {
		size = max(g.defaultDisk(), limits.Min.DiskSizeInMb) // The data disks count toward the limit too.
	} else if most > 0 {
		size = min(size, most)
	}
	if size == g.defaultDisk() {
		return 0
	}
	return size
}

func (g *Group) defaultDisk() int32 { return cmp.Or(g.Spec.DiskSizeInMb, defaultSize.DiskSizeInMb) }

// Shape is the hardware of a new autoscaled node. Its disk has the size that is asked for, or the flavor's.
type Shape struct {
	v1alpha1.Size
	// Flavor is empty on a cloud that has none.
	Flavor string
	GPUs   v1alpha1.GPUs
}

// ShapeOfFlavor is for a node that names the flavor.
func (g *Group) ShapeOfFlavor(o v1alpha1.Offering) Shape {
	disk := cmp.Or(o.DiskSizeInMb, g.AutoscaledDisk(), g.defaultDisk())
	return Shape{v1alpha1.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb, DiskSizeInMb: disk}, o.Name, o.GPUs}
}

// ShapeOfType is for a node that names the machine type. It returns false if no flavor fits.
func (g *Group) ShapeOfType(t v1alpha1.MachineType, stock []v1alpha1.Offering) (Shape, bool) {
	s := Shape{GPUs: t.GPUs, Size: v1alpha1.Size{
		VCPUs: cmp.Or(t.VCPUs, defaultSize.VCPUs), MemorySizeInMb: cmp.Or(t.MemorySizeInMb, defaultSize.MemorySizeInMb),
		DiskSizeInMb: cmp.Or(t.DiskSizeInMb, g.AutoscaledDisk(), g.defaultDisk()),
	}}
	if s.GPUs.Type != "" {
		s.GPUs.Count = max(s.GPUs.Count, 1)
	}
	if !g.Flavors {
		return s, true
	}
	want := flavors.Requirements{Size: s.Size, GPUs: s.GPUs}
	for _, o := range stock {
		if o.Name == string(s.GPUs.Type) && o.GPUs.Type != "" {
			want.Flavor, want.GPUs = o.Name, o.GPUs
		}
	}
	if scaling := g.Spec.Autoscaling; scaling != nil && scaling.MachineType == t.Name {
		if want.Zone = string(scaling.Zone); scaling.CapacityType != v1alpha1.CapacityOnDemand {
			want.CapacityType = scaling.CapacityType
		}
	}
	choice, p := flavors.Forecast(stock, want)
	return Shape{choice.Size, choice.Flavor, choice.GPUs}, p == nil
}

// Estimate works out a new node's allocatable as its kubelet will. The group's kubelet settings override the cloud's defaults.
func (g *Group) Estimate(s Shape, cloud providers.NodeDefaults) v1alpha1.Allocatable {
	k := g.Spec.Kubelet
	cpu := float64(s.VCPUs) * 1000
	memory := float64(s.MemorySizeInMb) * visibleMemory
	disk := float64(cmp.Or(cloud.KubeletDiskInMb, max(s.DiskSizeInMb, cloud.MinDiskInMb))) * visibleDisk
	memory -= threshold(cmp.Or(k.EvictionHard["memory.available"], defaultMemoryThreshold), memory)
	disk -= threshold(cmp.Or(k.EvictionHard["nodefs.available"], defaultDiskThreshold), disk)
	reserve := func(own v1alpha1.Reservation, fallback providers.Reserved) {
		cpu -= inUnits(own.CPU, 0.001, fallback.MilliCPU)
		memory -= inUnits(own.Memory, 1<<20, fallback.MemoryInMb)
		disk -= inUnits(own.EphemeralStorage, 1<<20, fallback.StorageInMb)
	}
	reserve(k.KubeReserved, cloud.KubeReserved)
	reserve(k.SystemReserved, cloud.SystemReserved)
	return v1alpha1.Allocatable{
		MilliCPU: count(cpu), MemorySizeInMb: count(memory), EphemeralStorageInMb: count(disk),
		Pods: v1alpha1.Count(ptr.Deref(k.MaxPods, cmp.Or(cloud.MaxPods, defaultMaxPods))), GPUs: v1alpha1.Count(s.GPUs.Count),
	}
}

func inUnits(q *resource.Quantity, unit float64, fallback int32) float64 {
	if q == nil {
		return float64(fallback)
	}
	return math.Round(q.AsApproximateFloat64() / unit)
}

// threshold returns a quantity or a percentage, whose form the CRD has checked, in MiB.
func threshold(level v1alpha1.Threshold, total float64) float64 {
	if level == "100%" { // To the kubelet, that turns a threshold off.
		return 0
	}
	if number, relative := strings.CutSuffix(string(level), "%"); relative {
		percent, _ := strconv.ParseFloat(number, 64)
		return total * percent / 100
	}
	quantity, _ := resource.ParseQuantity(string(level))
	return inUnits(&quantity, 1<<20, 0)
}

func count(amount float64) v1alpha1.Count { return v1alpha1.Count(min(max(amount, 0), math.MaxInt32)) }

// Package capacity says what pods can use of a group's new nodes. Both autoscalers read the result from the group's status.
package capacity

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// Cloud is what the last check of the group found out.
type Cloud struct {
	// Resolved is false if the check failed, so that the other fields are not known.
	Resolved bool
	Region   string
	Defaults map[string]providers.NodeDefaults
}

// Publish fills in the allocatable of each offering and machine type in the group's status, and status.autoscaling.
// before is the stored status. What it has measured stands until the group is edited, also once the Nodes are gone.
func Publish(group *spec.Group, before *v1alpha1.NodeGroupStatus, cloud Cloud, samples []Sample) {
	status, edited := &group.Status, before.ObservedGeneration != group.Generation
	allocatable := func(s spec.Shape, last v1alpha1.Allocatable) v1alpha1.Allocatable {
		a := group.Estimate(s, cloud.Defaults[s.Flavor])
		if last.Measured && !edited || !cloud.Resolved && s.Flavor != "" {
			a = last
			a.Measured = last.Measured && !edited
		}
		return measure(a, s, cloud.Defaults[s.Flavor], samples)
	}

	stored := make(map[string]v1alpha1.Offering, len(before.Offerings))
	for _, o := range before.Offerings {
		stored[o.Name] = o
	}
	status.Offerings = slices.Clone(status.Offerings)
	for i := range status.Offerings {
		o, was := &status.Offerings[i], stored[status.Offerings[i].Name]
		o.Allocatable = allocatable(group.ShapeOfFlavor(*o), was.Allocatable)
		// Providers forget prices at a restart. Karpenter would replace nodes over the estimates, and again over the real prices.
		if o.PricePerHour = cmp.Or(o.PricePerHour, was.PricePerHour); len(o.SpotPrices) == 0 {
			o.SpotPrices = was.SpotPrices
		}
	}

	last := map[string]v1alpha1.Allocatable{}
	for _, t := range before.MachineTypes {
		last[t.Name] = t.Allocatable
	}
	status.MachineTypes = nil
	for _, t := range group.Spec.MachineTypes {
		if s, fits := group.ShapeOfType(t, status.Offerings); fits {
			known := last[string(t.Name)]
			// What is sold out decides which flavor the type stands for.
			if was, _ := group.ShapeOfType(t, before.Offerings); was != s {
				known.Measured = false
			}
			status.MachineTypes = append(status.MachineTypes, v1alpha1.MachineTypeStatus{Name: string(t.Name), Allocatable: allocatable(s, known)})
		}
	}

	known := before.Autoscaling.Region
	if edited && cloud.Resolved {
		known = ""
	}
	status.Autoscaling = v1alpha1.AutoscalingStatus{
		Region:       cmp.Or(regionIn(group, group.Spec.Labels), regionOf(group, samples), known, cloud.Region),
		DiskSizeInMb: v1alpha1.Count(group.AutoscaledDisk()),
		ZoneLabels:   group.ZoneLabels, RegionLabels: group.RegionLabels, GPUTypeLabels: group.GPUTypeLabels, LabelPrefix: group.LabelPrefix,
	}
}

// measure replaces figures by those of the first Node that has the shape. One with another disk says nothing about storage.
func measure(a v1alpha1.Allocatable, s spec.Shape, cloud providers.NodeDefaults, samples []Sample) v1alpha1.Allocatable {
	const mostItems, mostStorage = 1 << 16, 1 << 30
	take := func(to *v1alpha1.Count, value, most int64) {
		if value > 0 {
			*to = v1alpha1.Count(min(value, most))
		}
	}
	// A cloud rounds a disk up to whole GiB, and to its minimum.
	largestDisk := max((s.DiskSizeInMb+1023)/1024*1024, cloud.MinDiskInMb)
	for _, sample := range slices.Backward(samples) {
		has, reported := sample.shape, sample.node.Status.Allocatable
		if has.Flavor != s.Flavor || has.VCPUs != s.VCPUs || has.MemorySizeInMb != s.MemorySizeInMb || s.Flavor == "" && has.GPUs != s.GPUs {
			continue
		}
		take(&a.MilliCPU, reported.Cpu().MilliValue(), int64(s.VCPUs)*1000)
		take(&a.MemorySizeInMb, reported.Memory().Value()>>20, int64(s.MemorySizeInMb))
		take(&a.Pods, reported.Pods().Value(), mostItems)
		if sample.autoscaled { // A person may have set up time slicing on their own node.
			take(&a.GPUs, reported.Name(ResourceGPU, "").Value(), mostItems)
		}
		if a.Measured = true; cloud.KubeletDiskInMb > 0 || s.DiskSizeInMb <= has.DiskSizeInMb && has.DiskSizeInMb <= largestDisk {
			take(&a.EphemeralStorageInMb, reported.StorageEphemeral().Value()>>20, mostStorage)
		}
	}
	return a
}

// ResourceGPU is what a pod requests GPUs as.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

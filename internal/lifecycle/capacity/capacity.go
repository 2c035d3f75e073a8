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
		return measure(a, s, samples)
	}

	last := make(map[string]v1alpha1.Allocatable, len(before.Offerings))
	for _, o := range before.Offerings {
		last[o.Name] = o.Allocatable
	}
	status.Offerings = slices.Clone(status.Offerings)
	for i, o := range status.Offerings {
		status.Offerings[i].Allocatable = allocatable(group.ShapeOfFlavor(o), last[o.Name])
	}

	clear(last)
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
		Region:       cmp.Or(regionIn(group.Spec.Labels), regionOf(samples), known, cloud.Region),
		DiskSizeInMb: v1alpha1.Count(group.AutoscaledDisk()), ZoneLabels: group.ZoneLabels, LabelPrefix: group.LabelPrefix,
	}
}

// measure replaces figures by those of a Node that has the shape. One with another disk says nothing about storage.
func measure(a v1alpha1.Allocatable, s spec.Shape, samples []Sample) v1alpha1.Allocatable {
	for _, sample := range samples {
		has := sample.shape
		if has.Flavor != s.Flavor || has.VCPUs != s.VCPUs || has.MemorySizeInMb != s.MemorySizeInMb || s.Flavor == "" && has.GPUs != s.GPUs {
			continue
		}
		reported := sample.node.Status.Allocatable
		take := func(to *v1alpha1.Count, value, most int64) {
			if value > 0 {
				*to = v1alpha1.Count(min(value, most))
			}
		}
		const mostItems, mostStorage = 1 << 16, 1 << 30
		take(&a.MilliCPU, reported.Cpu().MilliValue(), int64(s.VCPUs)*1000)
		take(&a.MemorySizeInMb, reported.Memory().Value()>>20, int64(s.MemorySizeInMb))
		take(&a.Pods, reported.Pods().Value(), mostItems)
		take(&a.GPUs, reported.Name(ResourceGPU, "").Value(), mostItems)
		if a.Measured = true; has.DiskSizeInMb == s.DiskSizeInMb {
			take(&a.EphemeralStorageInMb, reported.StorageEphemeral().Value()>>20, mostStorage)
			break
		}
	}
	return a
}

// ResourceGPU is what a pod requests GPUs as.
const ResourceGPU corev1.ResourceName = "nvidia.com/gpu"

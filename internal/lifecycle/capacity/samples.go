package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/spec"
)

// Sample is a Node that is as a new one of its shape would be.
type Sample struct {
	shape spec.Shape
	node  *corev1.Node
}

// Samples returns at most one for each kind of machine among the members. nodeOf returns nil for a Node that does not exist.
func Samples(group *spec.Group, members []*v1alpha1.ManagedNode, nodeOf func(name string) *corev1.Node) (samples []Sample) {
	// Only one of a kind is resolved, since a group may have thousands. Taking the same one each time keeps status at rest.
	first := map[spec.Shape]*v1alpha1.ManagedNode{}
	for _, mn := range members {
		if !typical(mn) {
			continue
		}
		if kind := shapeOf(mn); first[kind] == nil || mn.Name < first[kind].Name {
			first[kind] = mn
		}
	}
	for _, mn := range slices.SortedFunc(maps.Values(first), func(a, b *v1alpha1.ManagedNode) int { return cmp.Compare(a.Name, b.Name) }) {
		// The condition UpToDate may be older than the group's last edit.
		resolved, p := spec.Resolve(mn, group)
		if p != nil || drift.Compare(mn, resolved, group.Status.Offerings) != nil {
			continue
		}
		node, shape := nodeOf(mn.Status.NodeName), shapeOf(mn)
		if node == nil || node.Spec.ProviderID != mn.Status.ProviderID || node.Status.Allocatable.Memory().IsZero() {
			continue
		}
		// The cloud may have rounded the disk up. It does so for each node that asks for this size.
		if shape.DiskSizeInMb = resolved.Size.DiskSizeInMb; mn.Status.MachineType != "" {
			shape.DiskSizeInMb = cmp.Or(flavorDisk(group, mn.Status.MachineType), shape.DiskSizeInMb)
		}
		samples = append(samples, Sample{shape, node})
	}
	return samples
}

// Differs reports whether a Node has changed in what is read from a sample.
func Differs(before, after *corev1.Node) bool {
	const region = corev1.LabelFailureDomainBetaRegion
	return before.Labels[region] != after.Labels[region] || !maps.EqualFunc(before.Status.Allocatable, after.Status.Allocatable, resource.Quantity.Equal)
}

// typical is false for a node that has settings of its own which bear on the figures, or whose settings are only assumed.
func typical(mn *v1alpha1.ManagedNode) bool {
	own, status := &mn.Spec, &mn.Status
	k := &own.Kubelet
	return status.Phase == v1alpha1.PhaseReady && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionUpToDate) &&
		status.Size != nil && status.Machine != nil && status.Machine.Origin != nil && status.Machine.Origin.Adoption == nil &&
		!own.ControlPlane && len(own.Networks)+len(own.Disks)+len(k.EvictionHard) == 0 && regionIn(own.Labels) == "" &&
		k.MaxPods == nil && k.KubeReserved == v1alpha1.Reservation{} && k.SystemReserved == v1alpha1.Reservation{}
}

func shapeOf(mn *v1alpha1.ManagedNode) spec.Shape {
	has := mn.Status.Size
	return spec.Shape{Size: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb, DiskSizeInMb: has.DiskSizeInMb}, Flavor: mn.Status.MachineType, GPUs: mn.Status.GPUs}
}

func flavorDisk(group *spec.Group, flavor string) int32 {
	if i := slices.IndexFunc(group.Status.Offerings, func(o v1alpha1.Offering) bool { return o.Name == flavor }); i >= 0 {
		return group.Status.Offerings[i].DiskSizeInMb
	}
	return 0
}

func regionIn(labels []v1alpha1.Label) (region string) {
	for _, label := range labels {
		if key, value, _ := strings.Cut(string(label), "="); key == corev1.LabelTopologyRegion || key == corev1.LabelFailureDomainBetaRegion {
			region = value
		}
	}
	return region
}

// regionOf returns the region as the cloud's controller manager spells it. Nothing else sets the beta label.
func regionOf(samples []Sample) (region string) {
	for _, s := range samples {
		region = cmp.Or(region, s.node.Labels[corev1.LabelFailureDomainBetaRegion])
	}
	return region
}

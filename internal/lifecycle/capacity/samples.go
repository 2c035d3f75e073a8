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
	shape      spec.Shape
	node       *corev1.Node
	autoscaled bool
}

// Samples returns at most one for each kind of machine among the members, the autoscaled ones first. nodeOf returns nil for a Node that does not exist.
func Samples(group *spec.Group, members []*v1alpha1.ManagedNode, nodeOf func(name string) *corev1.Node) (samples []Sample) {
	// Only one of a kind is resolved, since a group may have thousands. Taking the same one each time keeps status at rest.
	first := map[spec.Shape]*v1alpha1.ManagedNode{}
	for _, mn := range members {
		if !typical(group, mn) {
			continue
		}
		if kind := shapeOf(mn); first[kind] == nil || order(mn, first[kind]) < 0 {
			first[kind] = mn
		}
	}
	for _, mn := range slices.SortedFunc(maps.Values(first), order) {
		// The condition UpToDate may be older than the group's last edit.
		resolved, p := spec.Resolve(mn, group)
		if p != nil || drift.Compare(mn, resolved, group.Status.Offerings) != nil {
			continue
		}
		node := nodeOf(mn.Status.NodeName)
		if node == nil || node.Spec.ProviderID != mn.Status.ProviderID || node.Status.Allocatable.Memory().IsZero() || !mn.IsAutoscaled() && hasHugePages(node) {
			continue
		}
		samples = append(samples, Sample{shapeOf(mn), node, mn.IsAutoscaled()})
	}
	return samples
}

func order(a, b *v1alpha1.ManagedNode) int {
	switch {
	case a.IsAutoscaled() == b.IsAutoscaled():
		return cmp.Compare(a.Name, b.Name)
	case a.IsAutoscaled():
		return -1
	}
	return 1
}

func hasHugePages(node *corev1.Node) bool {
	for name, amount := range node.Status.Allocatable {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) && !amount.IsZero() {
			return true
		}
	}
	return false
}

// Differs reports whether a Node has changed in a way that may bear on a sample.
func Differs(before, after *corev1.Node) bool {
	return !maps.Equal(before.Labels, after.Labels) || !maps.EqualFunc(before.Status.Allocatable, after.Status.Allocatable, resource.Quantity.Equal)
}

// typical is false for a node that has settings of its own which bear on the figures, or whose settings are only assumed.
func typical(group *spec.Group, mn *v1alpha1.ManagedNode) bool {
	own, status := &mn.Spec, &mn.Status
	k := &own.Kubelet
	return status.Phase == v1alpha1.PhaseReady && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionUpToDate) &&
		status.Size != nil && status.Machine != nil && status.Machine.Origin != nil && status.Machine.Origin.Adoption == nil &&
		!own.ControlPlane && len(own.Networks)+len(own.Disks)+len(k.EvictionHard) == 0 && regionIn(group, own.Labels) == "" &&
		k.MaxPods == nil && k.KubeReserved == v1alpha1.Reservation{} && k.SystemReserved == v1alpha1.Reservation{}
}

func shapeOf(mn *v1alpha1.ManagedNode) spec.Shape {
	has := mn.Status.Size
	return spec.Shape{Size: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb, DiskSizeInMb: has.DiskSizeInMb}, Flavor: mn.Status.MachineType, GPUs: mn.Status.GPUs}
}

// regionKeys are those that only a cloud's controller manager or its CSI driver sets.
func regionKeys(group *spec.Group) []string {
	return append([]string{corev1.LabelFailureDomainBetaRegion}, group.RegionLabels...)
}

func regionIn(group *spec.Group, labels []v1alpha1.Label) (region string) {
	for _, label := range labels {
		if key, value, _ := strings.Cut(string(label), "="); key == corev1.LabelTopologyRegion || slices.Contains(regionKeys(group), key) {
			region = value
		}
	}
	return region
}

// regionOf returns the region as the cloud's own controllers spell it.
func regionOf(group *spec.Group, samples []Sample) (region string) {
	for _, key := range regionKeys(group) {
		for _, s := range samples {
			region = cmp.Or(region, s.node.Labels[key])
		}
	}
	return region
}

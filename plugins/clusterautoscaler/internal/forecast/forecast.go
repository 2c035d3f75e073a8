// Package forecast says what a group's next autoscaled node will be like, and what it will cost. It does no I/O.
package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/instance"
	"github.com/managednode/operator/providers"
)

// Forecast is the node that the operator would make now.
type Forecast struct {
	group       *v1alpha1.NodeGroup
	mn          *v1alpha1.ManagedNode
	size        v1alpha1.Size
	allocatable v1alpha1.Allocatable
	// offering is zero on a cloud that has no flavors.
	offering v1alpha1.Offering
}

// describe goes by what the operator has published, since this program links no provider.
func describe(status v1alpha1.NodeGroupStatus) providers.Describer {
	d := providers.Description{Capabilities: providers.Capabilities{Flavors: len(status.Offerings) > 0}, DiskTypes: status.DiskTypes, GPUTypes: map[string]string{}}
	for _, name := range status.GPUTypes {
		d.GPUTypes[name] = name
	}
	for _, o := range status.Offerings {
		d.CapacityTypes = append(d.CapacityTypes, o.CapacityTypes...)
	}
	return func(v1alpha1.Provider) (providers.Description, bool) { return d, true }
}

// Of resolves the next node of a group that has spec.autoscaling, as the operator would.
func Of(group *v1alpha1.NodeGroup) (*Forecast, error) {
	mn := instance.New(group)
	resolved, p := spec.Resolve(mn, spec.NewGroup(group, describe(group.Status)))
	if p != nil {
		return nil, p
	}
	f := &Forecast{group: group, mn: mn, size: resolved.Size}
	mn.Status.Machine, mn.Status.Zone, mn.Status.GPUs = &v1alpha1.MachineRecord{}, resolved.Zone, resolved.GPUs
	if list := group.Status.Offerings; len(list) > 0 {
		// A failed launch reports a shortage, so the template ignores it.
		choice, p := flavors.Forecast(list, resolved.Requirements)
		if p != nil {
			return nil, p
		}
		f.size, mn.Status.MachineType, mn.Status.Zone = choice.Size, choice.Flavor, choice.Zone
		f.offering = list[slices.IndexFunc(list, func(o v1alpha1.Offering) bool { return o.Name == choice.Flavor })]
		if f.allocatable = f.offering.Allocatable; resolved.GPUs.Count > 0 || f.offering.OnRequest {
			mn.Status.GPUs = choice.GPUs
		}
	} else if resolved.Zone != "" && !slices.Contains(group.Status.Zones, resolved.Zone) {
		return nil, fmt.Errorf("spec.autoscaling.zone: %q is not among the group's zones %v", resolved.Zone, group.Status.Zones)
	}
	for _, t := range group.Status.MachineTypes {
		if t.Name == string(mn.Spec.MachineType) {
			f.allocatable = t.Allocatable
		}
	}
	if f.allocatable.Pods == 0 {
		return nil, fmt.Errorf("the operator has yet to publish the allocatable of %s; check that it runs, and is as new as this plugin", mn.Spec.MachineType)
	}
	return f, nil
}

// Node returns the Node as it will be once it is Ready, and so without its startup taints.
func (f *Forecast) Node() *corev1.Node {
	desired := spec.DesiredNode(f.mn, f.group, "")
	labels := map[string]string{
		corev1.LabelHostname: f.mn.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: cmp.Or(f.offering.Architecture, "amd64"),
	}
	if region := f.group.Status.Autoscaling.Region; region != "" {
		labels[corev1.LabelTopologyRegion] = region
	}
	maps.Copy(labels, desired.Labels)
	known := f.group.Status.Autoscaling
	for label, keys := range map[string][]string{corev1.LabelTopologyZone: known.ZoneLabels, corev1.LabelTopologyRegion: known.RegionLabels} {
		for _, key := range keys {
			if value := labels[label]; value != "" && labels[key] == "" {
				labels[key] = value
			}
		}
	}
	capacity, allocatable := f.resources()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: f.mn.Name, Labels: labels, Annotations: desired.Annotations},
		Spec:       corev1.NodeSpec{Taints: desired.Taints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: labels[corev1.LabelOSStable], Architecture: labels[corev1.LabelArchStable]},
		},
	}
}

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
	group   *v1alpha1.NodeGroup
	mn      *v1alpha1.ManagedNode
	size    v1alpha1.Size
	kubelet v1alpha1.Kubelet
	// offering is zero on a cloud that has no flavors.
	offering v1alpha1.Offering
}

// Of resolves the next node of a group that has spec.autoscaling, as the operator would.
func Of(group *v1alpha1.NodeGroup) (*Forecast, error) {
	mn := instance.New(group)
	// This program links no provider, so it goes by what the operator has published.
	resolved, p := spec.Resolve(mn, spec.NewGroup(group, func(v1alpha1.Provider) (providers.Description, bool) {
		d := providers.Description{Capabilities: providers.Capabilities{Flavors: len(group.Status.Offerings) > 0}, DiskTypes: group.Status.DiskTypes, GPUTypes: map[string]string{}}
		for _, name := range group.Status.GPUTypes {
			d.GPUTypes[name] = name
		}
		return d, true
	}))
	if p != nil {
		return nil, p
	}
	f := &Forecast{group: group, mn: mn, size: resolved.Size, kubelet: resolved.Kubelet}
	mn.Status.Machine, mn.Status.Zone, mn.Status.GPUs = &v1alpha1.MachineRecord{}, resolved.Zone, resolved.GPUs
	list := group.Status.Offerings
	if len(list) == 0 {
		if resolved.Zone != "" && !slices.Contains(group.Status.Zones, resolved.Zone) {
			return nil, fmt.Errorf("spec.autoscaling.zone: %q is not among the group's zones %v", resolved.Zone, group.Status.Zones)
		}
		return f, nil
	}

	choice, p := flavors.Choose(list, resolved.Requirements)
	if p != nil {
		// Sold-out flavors come back. A failed launch reports the shortage, so the template ignores it.
		choice, p = flavors.Choose(includingSoldOut(list), resolved.Requirements)
	}
	if p != nil {
		return nil, p
	}
	f.size, mn.Status.MachineType, mn.Status.Zone = choice.Size, choice.Flavor, choice.Zone
	f.offering = list[slices.IndexFunc(list, func(o v1alpha1.Offering) bool { return o.Name == choice.Flavor })]
	if resolved.GPUs.Count > 0 || f.offering.OnRequest {
		mn.Status.GPUs = choice.GPUs
	}
	return f, nil
}

func includingSoldOut(list []v1alpha1.Offering) []v1alpha1.Offering {
	list = slices.Clone(list)
	for i, o := range list {
		list[i].Zones = slices.Concat(o.Zones, o.SoldOut)
	}
	return list
}

// Node returns the Node as it will be once it is Ready, and so without its startup taints.
func (f *Forecast) Node() (*corev1.Node, error) {
	desired := spec.DesiredNode(f.mn, f.group, "")
	labels := map[string]string{
		corev1.LabelHostname: f.mn.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: cmp.Or(f.offering.Architecture, "amd64"),
	}
	maps.Copy(labels, desired.Labels)
	capacity := f.capacity()
	allocatable, err := f.allocatable(capacity)
	if err != nil {
		return nil, err
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: f.mn.Name, Labels: labels, Annotations: desired.Annotations},
		Spec:       corev1.NodeSpec{Taints: desired.Taints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: labels[corev1.LabelOSStable], Architecture: labels[corev1.LabelArchStable]},
		},
	}, nil
}

package api

import (
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeGroup is the NodeClass.
// +kubebuilder:object:root=true
type NodeGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              NodeGroupSpec   `json:"spec"`
	Status            NodeGroupStatus `json:"status,omitzero"`
	// DecodeError says why only the metadata is known.
	DecodeError string `json:"-"`
}

// NodeGroupList is a list of NodeGroups.
// +kubebuilder:object:root=true
type NodeGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeGroup `json:"items"`
}

// NodeGroupSpec is what the group's nodes share.
type NodeGroupSpec struct {
	Labels        []string      `json:"labels,omitempty"`
	Taints        []Taint       `json:"taints,omitempty"`
	StartupTaints []Taint       `json:"startupTaints,omitempty"`
	DiskSizeInMb  int32         `json:"diskSizeInMb,omitempty"`
	MachineTypes  []MachineType `json:"machineTypes,omitempty"`
	Limits        Limits        `json:"limits,omitzero"`
	Prices        []Price       `json:"prices,omitempty"`
}

// MachineType is a named size.
type MachineType struct {
	Name string `json:"name"`
	Size `json:",inline"`
	GPUs GPUs `json:"gpus,omitzero"`
}

// GPUs are a number of GPUs of one type. In a machine type, a count of 0 means 1.
type GPUs struct {
	Type  string `json:"type"`
	Count int32  `json:"count,omitempty"`
}

// Limits bound one node.
type Limits struct {
	Min Size `json:"min,omitzero"`
	Max Size `json:"max,omitzero"`
}

// Price is what a machine type or a flavor costs.
type Price struct {
	Name    string `json:"name"`
	PerHour string `json:"perHour"`
}

// NodeGroupStatus is what the operator found out.
type NodeGroupStatus struct {
	ObservedGeneration int64               `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition  `json:"conditions,omitempty"`
	Offerings          []Offering          `json:"offerings,omitempty"`
	Zones              []string            `json:"zones,omitempty"`
	DiskTypes          []string            `json:"diskTypes,omitempty"`
	NetworkPlans       []string            `json:"networkPlans,omitempty"`
	Unsupported        []Unsupported       `json:"unsupported,omitempty"`
	MachineTypes       []MachineTypeStatus `json:"machineTypes,omitempty"`
	Autoscaling        Autoscaling         `json:"autoscaling,omitzero"`
}

// Autoscaling is what else the operator says about new nodes.
type Autoscaling struct {
	Region       string `json:"region,omitempty"`
	DiskSizeInMb int32  `json:"diskSizeInMb,omitempty"`
	LabelPrefix  string `json:"labelPrefix,omitempty"`
}

// MachineTypeStatus describes a new node of a machine type.
type MachineTypeStatus struct {
	Name        string      `json:"name"`
	Allocatable Allocatable `json:"allocatable"`
}

// Allocatable is how much of a new node its pods can use.
type Allocatable struct {
	MilliCPU             int32 `json:"milliCPU,omitempty"`
	MemorySizeInMb       int32 `json:"memorySizeInMb,omitempty"`
	EphemeralStorageInMb int32 `json:"ephemeralStorageInMb,omitempty"`
	Pods                 int32 `json:"pods,omitempty"`
	GPUs                 int32 `json:"gpus,omitempty"`
}

// SpotPrice is what a spot machine costs in one zone.
type SpotPrice struct {
	Zone    string `json:"zone"`
	PerHour string `json:"perHour"`
}

// Offering is a flavor.
type Offering struct {
	Name           string      `json:"name"`
	VCPUs          int32       `json:"vcpus"`
	MemorySizeInMb int32       `json:"memorySizeInMb"`
	Architecture   string      `json:"architecture"`
	GPUs           GPUs        `json:"gpus,omitzero"`
	OnRequest      bool        `json:"onRequest,omitempty"`
	Category       string      `json:"category,omitempty"`
	PricePerHour   string      `json:"pricePerHour,omitempty"`
	DiskSizeInMb   int32       `json:"diskSizeInMb,omitempty"`
	PricePercent   int32       `json:"pricePercent,omitempty"`
	CapacityTypes  []string    `json:"capacityTypes,omitempty"`
	SpotPrices     []SpotPrice `json:"spotPrices,omitempty"`
	Allocatable    Allocatable `json:"allocatable,omitzero"`
	Zones          []string    `json:"zones,omitempty"`
	SoldOut        []string    `json:"soldOut,omitempty"`
}

// Unsupported is something that the cloud cannot honor.
type Unsupported struct {
	Feature string `json:"feature"`
}

// TakesStartupTaints reports whether a Node can register with taints.
func (in *NodeGroup) TakesStartupTaints() bool {
	return !slices.Contains(in.Status.Unsupported, Unsupported{Feature: "StartupTaints"})
}

// LacksAllocatable reports whether the group has types that the operator has yet to describe, as an older operator does not.
func (in *NodeGroup) LacksAllocatable() bool {
	if offerings := in.Status.Offerings; len(offerings) > 0 {
		return offerings[0].Allocatable == Allocatable{}
	}
	return len(in.Spec.MachineTypes) > 0 && len(in.Status.MachineTypes) == 0
}

// HasZones reports whether a node can be asked for in a zone.
func (in *NodeGroup) HasZones() bool { return len(in.Status.Offerings)+len(in.Status.Zones) > 0 }

// NodeLabels returns the labels that the group puts on its Nodes.
func (in *NodeGroup) NodeLabels() map[string]string {
	labels := map[string]string{}
	for _, label := range in.Spec.Labels {
		if key, value, _ := strings.Cut(label, "="); key != "" {
			labels[key] = value
		}
	}
	return labels
}

// GetConditions implements status.Object. Karpenter compares no generations, so a stale Ready is given as Unknown.
func (in *NodeGroup) GetConditions() []status.Condition {
	conditions := make([]status.Condition, len(in.Status.Conditions))
	for i, c := range in.Status.Conditions {
		if c.Type == status.ConditionReady && in.Status.ObservedGeneration != in.Generation {
			c.Status, c.Reason, c.Message = metav1.ConditionUnknown, "AwaitingReconciliation", "The operator has not checked this generation"
		}
		conditions[i] = status.Condition(c)
	}
	return conditions
}

// SetConditions implements status.Object.
func (in *NodeGroup) SetConditions(conditions []status.Condition) {
	in.Status.Conditions = make([]metav1.Condition, len(conditions))
	for i, c := range conditions {
		in.Status.Conditions[i] = metav1.Condition(c)
	}
}

// StatusConditions implements status.Object.
func (in *NodeGroup) StatusConditions(opts ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(in, opts...)
}

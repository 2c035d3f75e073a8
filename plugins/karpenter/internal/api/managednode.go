package api

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ManagedNode is one machine.
// +kubebuilder:object:root=true
type ManagedNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              ManagedNodeSpec   `json:"spec"`
	Status            ManagedNodeStatus `json:"status,omitzero"`
	// DecodeError says why only the metadata and the machine's ID are known.
	DecodeError string `json:"-"`
}

// ManagedNodeList is a list of ManagedNodes.
// +kubebuilder:object:root=true
type ManagedNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ManagedNode `json:"items"`
}

// ManagedNodeSpec is what the plugin asks for.
type ManagedNodeSpec struct {
	NodeGroup     string  `json:"nodegroup"`
	MachineType   string  `json:"machineType,omitempty"`
	DiskSizeInMb  int32   `json:"diskSizeInMb,omitempty"`
	Zone          string  `json:"zone,omitempty"`
	DiskType      string  `json:"diskType,omitempty"`
	StartupTaints []Taint `json:"startupTaints,omitempty"`
	UpdatePolicy  string  `json:"updatePolicy,omitempty"`
	// Only a person sets these two.
	DeletionPolicy     string `json:"deletionPolicy,omitempty"`
	DeletionProtection bool   `json:"deletionProtection,omitempty"`
}

// ManagedNodeStatus is what the operator reports.
type ManagedNodeStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	ProviderID string             `json:"providerID,omitempty"`
	Machine    Machine            `json:"machine,omitzero"`
	Update     Update             `json:"update,omitzero"`
}

// Machine is the record of an order.
type Machine struct {
	PromisedID string `json:"promisedID,omitempty"`
}

// Update is set while the machine differs from what its group asks.
type Update struct {
	ID string `json:"id,omitempty"`
}

// UpdatePolicyManual keeps the operator from changing a machine.
const UpdatePolicyManual = "Manual"

// The reasons that the plugin tells apart.
const (
	ReasonQueued         = "Queued"
	ReasonCreating       = "Creating"
	ReasonOutcomeUnknown = "OutcomeUnknown"
	ReasonMachineMissing = "MachineMissing"
	ReasonMachineFailed  = "MachineFailed"
	ReasonInvalidSpec    = "InvalidSpec"
	ReasonLimitReached   = "LimitReached"
	ReasonQuotaExceeded  = "QuotaExceeded"
	ReasonBalanceTooLow  = "BalanceTooLow"
	ReasonPoolExhausted  = "PoolExhausted"
	ReasonOutOfCapacity  = "OutOfCapacity"
	ReasonSoldOut        = "SoldOut"
)

// ID returns the provider ID that the machine has or will have, or "".
func (in *ManagedNode) ID() string { return cmp.Or(in.Status.ProviderID, in.Status.Machine.PromisedID) }

// Progress returns the Ready condition, whose reason says what the node waits for.
func (in *ManagedNode) Progress() metav1.Condition {
	if ready := meta.FindStatusCondition(in.Status.Conditions, "Ready"); ready != nil {
		return *ready
	}
	return metav1.Condition{Reason: ReasonQueued, Message: "The operator has not looked at it; is it running?"}
}

// Stuck reports whether a node that is on its way needs a person, or capacity that may be long in coming.
func (in *ManagedNode) Stuck() bool {
	switch in.Progress().Reason {
	case ReasonLimitReached, ReasonQuotaExceeded, ReasonBalanceTooLow, ReasonPoolExhausted, ReasonOutOfCapacity, ReasonSoldOut:
		return true
	}
	// A Ready node is Stalled while an edit to it is refused, and runs pods all the same.
	return meta.IsStatusConditionTrue(in.Status.Conditions, "Stalled") && in.Progress().Status != metav1.ConditionTrue
}

// Current reports whether the machine is known to be as its group asks.
func (in *ManagedNode) Current() bool {
	return meta.IsStatusConditionTrue(in.Status.Conditions, "UpToDate")
}

// Troubled reports whether a node that has no ID yet waits for anything but its turn or its order.
func (in *ManagedNode) Troubled() bool {
	reason := in.Progress().Reason
	return reason != ReasonQueued && reason != ReasonCreating && reason != ReasonOutcomeUnknown
}

// Dead reports whether the cloud has lost the machine, or given up on it.
func (in *ManagedNode) Dead() bool {
	reason := in.Progress().Reason
	return reason == ReasonMachineMissing || reason == ReasonMachineFailed
}

// Kept reports whether a person has asked that the machine not be destroyed.
func (in *ManagedNode) Kept() bool {
	return in.Spec.DeletionProtection || in.Spec.DeletionPolicy == "Retain"
}

// Drift names how the machine differs from what its group asks or allows, or is "".
func (in *ManagedNode) Drift() string {
	if c := meta.FindStatusCondition(in.Status.Conditions, "UpToDate"); c != nil && (c.Reason == ReasonLimitReached || c.Reason == ReasonInvalidSpec) {
		return c.Reason
	}
	return in.Status.Update.ID
}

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
	CapacityType  string  `json:"capacityType,omitempty"`
	NetworkPlan   string  `json:"networkPlan,omitempty"`
	StartupTaints []Taint `json:"startupTaints,omitempty"`
	UpdatePolicy  string  `json:"updatePolicy,omitempty"`
	// Only a user sets these two.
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

// Machine is the record of a create request.
type Machine struct {
	PromisedID string `json:"promisedID,omitempty"`
	// Interrupted is true once the cloud has said that it takes a spot machine back. Gone says why the machine no longer exists.
	Interrupted bool   `json:"interrupted,omitempty"`
	Gone        string `json:"gone,omitempty"`
}

// Update is set while the machine differs from what its group asks.
type Update struct {
	ID          string   `json:"id,omitempty"`
	Differences []string `json:"differences,omitempty"`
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
	return metav1.Condition{Reason: ReasonQueued, Message: "The operator has not reconciled it yet. Check that the operator is running"}
}

// Stalled reports whether a launching node needs manual action, or capacity that may not come soon.
func (in *ManagedNode) Stalled() bool {
	switch in.Progress().Reason {
	case ReasonLimitReached, ReasonQuotaExceeded, ReasonBalanceTooLow, ReasonPoolExhausted, ReasonOutOfCapacity, ReasonSoldOut:
		return true
	}
	// A Ready node is Stalled while an edit to it is refused, and runs pods all the same.
	return meta.IsStatusConditionTrue(in.Status.Conditions, "Stalled") && in.Progress().Status != metav1.ConditionTrue
}

// Delayed reports whether a node that has no ID yet waits for anything but its turn or its create call.
func (in *ManagedNode) Delayed() bool {
	reason := in.Progress().Reason
	return reason != ReasonQueued && reason != ReasonCreating && reason != ReasonOutcomeUnknown
}

// MachineLost reports whether the machine is missing from the cloud, or has failed there.
func (in *ManagedNode) MachineLost() bool {
	reason := in.Progress().Reason
	return reason == ReasonMachineMissing || reason == ReasonMachineFailed
}

// Reclaimed reports whether the cloud has taken a spot machine back, or is about to.
func (in *ManagedNode) Reclaimed() bool {
	return in.Status.Machine.Interrupted || in.Spec.CapacityType == "spot" && in.Status.Machine.Gone != ""
}

// Protected reports whether a user has asked that the machine not be destroyed.
func (in *ManagedNode) Protected() bool {
	return in.Spec.DeletionProtection || in.Spec.DeletionPolicy == "Retain"
}

// Drift names how the machine differs from what its group asks or allows, or is "".
func (in *ManagedNode) Drift() string {
	if c := meta.FindStatusCondition(in.Status.Conditions, "UpToDate"); c != nil && (c.Reason == ReasonLimitReached || c.Reason == ReasonInvalidSpec) {
		return c.Reason
	}
	if differences := in.Status.Update.Differences; len(differences) == 1 && differences[0] == "guest.credentials: changed" {
		return "" // The operator rotates them in place.
	}
	return in.Status.Update.ID
}

package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// Move records that this object, and no other, owns the machine and the disks that are tagged with its owner name.
type Move struct {
	// From is the ManagedNode that passed its machine on. It is absent if there was none at the time.
	// +optional
	From string `json:"from,omitempty"`

	// FromUID is the UID of that ManagedNode.
	// +optional
	FromUID types.UID `json:"fromUID,omitempty"`
}

// OwnerName returns the name in the ownership tag of the node's machine and disks. A rename does not change it.
func (in *ManagedNode) OwnerName() string { return cmp.Or(in.Spec.MovedFrom, in.Name) }

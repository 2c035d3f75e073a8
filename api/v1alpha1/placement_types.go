package v1alpha1

import (
	"strconv"
	"strings"
)

// GPUs are a number of GPUs of one type.
type GPUs struct {
	// Type is one of the group's gpuTypes. On a cloud with flavors it is a GPU type in the group's status.offerings, or the name of a flavor that has GPUs.
	Type Name `json:"type"`

	// Count is the number of GPUs. Default: 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	Count int32 `json:"count,omitempty"`
}

// Spread keeps nodes on different hosts.
type Spread struct {
	// Group names the spread group. All ManagedNodes that give the same name are its members, whatever their NodeGroup.
	Group Name `json:"group"`

	// Required makes a new machine wait while every host has a member. If false, it goes to a host with the fewest. Default: true.
	// +optional
	Required *bool `json:"required,omitempty"`
}

// IsRequired applies the default of Required.
func (s *Spread) IsRequired() bool { return s.Required == nil || *s.Required }

// PCIID is a vendor or device ID in hexadecimal, as lspci -nn prints it.
// +kubebuilder:validation:MaxLength=6
// +kubebuilder:validation:XValidation:rule="self.matches('^(0x)?[0-9a-fA-F]{4}$')",message="must be four hexadecimal digits in quotes, such as '10de'"
type PCIID string

// Number returns the ID's value, or zero for one that is malformed.
func (id PCIID) Number() uint16 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(string(id), "0x"), 16, 16)
	return uint16(n)
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Origin is what a machine was built from, with the changes that were made in place since. Its Node has a copy, which survives a restore without status.
type Origin struct {
	// Version is the format of settings. It is absent in format 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Version int32 `json:"version,omitempty"`

	// Settings are the normalized settings, each as field=value or field=#digest.
	// +optional
	// +listType=atomic
	Settings []string `json:"settings,omitempty"`

	// Unconverted are the settings in format 1 whose digests do not match the spec, so that their values are unknown.
	// +optional
	// +listType=atomic
	Unconverted []string `json:"unconverted,omitempty"`

	// Unconfirmed names the settings that the agent may or may not have changed.
	// +optional
	// +listType=atomic
	Unconfirmed []string `json:"unconfirmed,omitempty"`

	// Held are the settings, each as field=value, that were already asked for when the machine was adopted, or when the operator was
	// upgraded from format 1. Changing the machine to such a value needs approval under every policy.
	// +optional
	// +listType=atomic
	Held []string `json:"held,omitempty"`

	// Accepted are the differences that need a replacement, and that a person has accepted.
	// +optional
	// +listType=atomic
	Accepted []string `json:"accepted,omitempty"`

	// SSHKeys are digests of the SSH keys that the operator has put on the machine.
	// +optional
	// +listType=atomic
	SSHKeys []string `json:"sshKeys,omitempty"`

	// Credentials is the group's status.guestCredentials that the machine has.
	// +optional
	Credentials string `json:"credentials,omitempty"`

	// References are the cloud objects that the settings name. With them, another name for the same object is not a difference.
	// +optional
	// +listType=atomic
	References []Reference `json:"references,omitempty"`

	// ImageID identifies the image that the machine was created from, where the cloud has said so.
	// +optional
	ImageID string `json:"imageID,omitempty"`

	// Fit is the flavor that was chosen, if the cloud has flavors.
	// +optional
	Fit Fit `json:"fit,omitzero"`

	// Adoption is present if the operator did not create the machine.
	// +optional
	Adoption *Adoption `json:"adoption,omitempty"`
}

// ReferenceKind is a kind of object in the cloud that can have several names.
type ReferenceKind string

// The kinds of reference.
const (
	ReferenceImage   ReferenceKind = "Image"
	ReferenceNetwork ReferenceKind = "Network"
)

// Reference is an object in the cloud that a machine was built from.
type Reference struct {
	// Kind is Image or Network.
	Kind ReferenceKind `json:"kind"`

	// Name is how the manifest named the object when the machine was built.
	Name string `json:"name"`

	// ID is the cloud's ID for the object.
	ID string `json:"id"`

	// Aliases are other names that a manifest can use for the object.
	// +optional
	// +listType=atomic
	Aliases []string `json:"aliases,omitempty"`
}

// Image is what a group's name for its image stands for.
type Image struct {
	// Name is the name in the group's spec.
	Name string `json:"name"`

	// Zone is set if each zone has its own image of that name.
	// +optional
	Zone string `json:"zone,omitempty"`

	// Variant is set if the image depends on the flavor. It is the architecture, followed by -gpu for flavors that have GPUs.
	// +optional
	Variant string `json:"variant,omitempty"`

	// ID changes when the name comes to mean another image.
	ID string `json:"id"`

	// Since is when the name was first seen to mean this image.
	Since metav1.Time `json:"since"`
}

// Adoption records the state of a machine when it was adopted. Differences from that time always need approval.
type Adoption struct {
	// Asked is the size in the spec at the time of adoption.
	// +optional
	Asked Size `json:"asked,omitzero"`

	// AllowsDeployment is whether a control-plane Node's taints allow workloads. It is set while that differs from the spec.
	// +optional
	AllowsDeployment *bool `json:"allowsDeployment,omitempty"`
}

// Predecessor is what kubernetes-vmware-autoscaler left in status. It is kept until the machine is adopted.
type Predecessor struct {
	// NodeName is the earlier status.nodename.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// Code is the earlier status.code.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Code int32 `json:"code,omitempty"`
}

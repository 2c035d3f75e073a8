// Package v1alpha1 holds the ManagedNode, ManagedNodeSet and NodeGroup types.
//
// Validation uses OpenAPI and CEL, and only features that Kubernetes 1.26 has.
// That is why addresses are validated by regular expressions.
//
// +kubebuilder:object:generate=true
// +groupName=nodemanager.aldunelabs.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group, and the prefix of the operator's own keys.
const Group = "nodemanager.aldunelabs.com"

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

	// SchemeBuilder registers this API's kinds.
	SchemeBuilder = runtime.NewSchemeBuilder(func(s *runtime.Scheme) error {
		s.AddKnownTypes(GroupVersion, &ManagedNode{}, &ManagedNodeList{}, &ManagedNodeSet{}, &ManagedNodeSetList{}, &NodeGroup{}, &NodeGroupList{})
		metav1.AddToGroupVersion(s, GroupVersion)
		return nil
	})

	// AddToScheme adds this API's kinds to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)

package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The keys of a control-plane Node's labels and taints.
const (
	ControlPlaneRole = "node-role.kubernetes.io/control-plane"
	MasterRole       = "node-role.kubernetes.io/master"
)

// RoleTaints keep workloads off a control-plane Node.
var RoleTaints = []string{ControlPlaneRole + ":NoSchedule", MasterRole + ":NoSchedule"}

// AllowsDeployment reports whether the Node has none of RoleTaints.
func AllowsDeployment(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(RoleTaints, taintKey(t)) })
}

// IsControlPlane reports whether the Node has a control-plane role.
func IsControlPlane(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, ControlPlaneRole) || metav1.HasLabel(node.ObjectMeta, MasterRole)
}

package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsPaused reports whether the user has asked that nothing be done to the node.
func (in *ManagedNode) IsPaused() bool { return in.Annotations[PausedAnnotation] == "true" }

// IsAutoscaled reports whether Karpenter or cluster-autoscaler created the node. The label counts
// only on a node that was never applied, since a manifest may be a copy of an autoscaled one.
func (in *ManagedNode) IsAutoscaled() bool {
	if owner := metav1.GetControllerOfNoCopy(in); owner != nil {
		return owner.Kind == "NodeClaim"
	}
	return in.Labels[ClusterAutoscalerLabel] == in.Name && in.Name != "" && !IsApplied(in)
}

// IsApplied reports whether obj comes from a manifest, by client-side or server-side apply.
func IsApplied(obj metav1.Object) bool {
	return obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" ||
		slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply })
}

// Set returns the reference to the ManagedNodeSet that controls the node, or nil.
func (in *ManagedNode) Set() *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(in); owner != nil && owner.Kind == "ManagedNodeSet" && owner.APIVersion == GroupVersion.String() {
		return owner
	}
	return nil
}

// IsPaused reports whether the user has asked that no update or repair begin in the group.
func (in *NodeGroup) IsPaused() bool { return in.Annotations[PausedAnnotation] == "true" }

// Disk returns the record of the data disk of that name, or nil.
func (in *ManagedNodeStatus) Disk(name string) *DiskStatus {
	if i := slices.IndexFunc(in.Disks, func(d DiskStatus) bool { return d.Name == name }); i >= 0 {
		return &in.Disks[i]
	}
	return nil
}

// HasMachine reports whether the node has a machine, has requested one, or is between two.
func (in *ManagedNode) HasMachine() bool {
	return in.Status.Machine != nil || in.Status.Operation != nil
}

// IsChanging reports whether an operation is at work on the machine that it began on.
func (in *ManagedNode) IsChanging() bool {
	op, record := in.Status.Operation, in.Status.Machine
	return op != nil && !op.Ended && record != nil && record.InstanceUID == op.InstanceUID
}

// Package admission holds the rules that the operator applies and that "kubectl managednode plan" foresees. It does no I/O.
package admission

import "github.com/managednode/operator/api/v1alpha1"

// Paused reports whether the user has asked that nothing be done.
func Paused(mn *v1alpha1.ManagedNode) bool {
	return mn.Annotations[v1alpha1.PausedAnnotation] == "true"
}

// HasMachine reports whether mn has a machine or an order for one, or is between two.
func HasMachine(mn *v1alpha1.ManagedNode) bool {
	return mn.Status.Machine != nil || mn.Status.Operation != nil
}

// Changing reports whether an operation is at work on the machine which it began on.
func Changing(mn *v1alpha1.ManagedNode) bool {
	op, record := mn.Status.Operation, mn.Status.Machine
	return op != nil && !op.Ended && record != nil && record.InstanceUID == op.InstanceUID
}

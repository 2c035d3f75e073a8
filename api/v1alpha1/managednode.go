package v1alpha1

// IsPaused reports whether the user has asked that nothing be done to the node.
func (in *ManagedNode) IsPaused() bool { return in.Annotations[PausedAnnotation] == "true" }

// HasMachine reports whether the node has a machine, has requested one, or is between two.
func (in *ManagedNode) HasMachine() bool {
	return in.Status.Machine != nil || in.Status.Operation != nil
}

// IsChanging reports whether an operation is at work on the machine that it began on.
func (in *ManagedNode) IsChanging() bool {
	op, record := in.Status.Operation, in.Status.Machine
	return op != nil && !op.Ended && record != nil && record.InstanceUID == op.InstanceUID
}

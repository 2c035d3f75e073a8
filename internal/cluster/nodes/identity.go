// Package nodes recognizes a machine's Node, and edits only our own keys on it. It does no I/O.
package nodes

import (
	"slices"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
)

// Identity returns the key by which a Node belongs to a machine: its
// providerID, or its system UUID while it has none. Never its name.
func Identity(node *corev1.Node) string {
	if node.Spec.ProviderID != "" {
		return strings.ToLower(node.Spec.ProviderID)
	}
	return uuidIdentity(node.Status.NodeInfo.SystemUUID)
}

// Identities returns the keys that a machine's Node may have.
func Identities(providerID, systemUUID string) []string {
	return slices.DeleteFunc([]string{strings.ToLower(providerID), uuidIdentity(systemUUID)}, func(s string) bool { return s == "" })
}

// uuidIdentity is the same for both byte orders in which firmware reports a UUID's first three groups.
func uuidIdentity(text string) string {
	id, err := uuid.Parse(text)
	if err != nil {
		return ""
	}
	swapped := id
	slices.Reverse(swapped[0:4])
	slices.Reverse(swapped[4:6])
	slices.Reverse(swapped[6:8])
	return "uuid:" + min(id.String(), swapped.String())
}

// ReadyCondition returns the Node's Ready condition, which is Unknown if it has none.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Message: "the kubelet has not reported"}
}

// IsReady reports whether the Node is Ready.
func IsReady(node *corev1.Node) bool { return ReadyCondition(node).Status == corev1.ConditionTrue }

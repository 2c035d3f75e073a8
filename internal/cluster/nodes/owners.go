package nodes

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

func isManagedNode(ref metav1.OwnerReference) bool {
	return ref.Kind == "ManagedNode" && strings.HasPrefix(ref.APIVersion, v1alpha1.Group+"/")
}

// LegacyOwner returns the ManagedNode that kubernetes-vmware-autoscaler made the Node's owner, or "".
func LegacyOwner(node *corev1.Node) string {
	if i := slices.IndexFunc(node.OwnerReferences, isManagedNode); i >= 0 {
		return node.OwnerReferences[i].Name
	}
	return ""
}

// Disown returns a copy of node without its LegacyOwner reference, so that the garbage collector does not delete it.
func Disown(node *corev1.Node) *corev1.Node {
	out := node.DeepCopy()
	out.OwnerReferences = slices.DeleteFunc(out.OwnerReferences, isManagedNode)
	return out
}

// DeclaredAddresses returns the static addresses that the operator has recorded on the Node.
func DeclaredAddresses(node *corev1.Node) []string {
	return strings.FieldsFunc(node.Annotations[v1alpha1.AddressesAnnotation], func(r rune) bool { return r == ',' })
}

// Addresses returns the declared addresses, and the ones that the kubelet reports.
func Addresses(node *corev1.Node) []string {
	all := DeclaredAddresses(node)
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			all = append(all, a.Address)
		}
	}
	return all
}

// Origin returns what the operator has recorded on the Node about how its machine was built, or nil.
func Origin(node *corev1.Node) (origin *v1alpha1.Origin) {
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.OriginAnnotation]), &origin) != nil {
		return nil
	}
	return origin
}

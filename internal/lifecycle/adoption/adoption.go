// Package adoption finds the Node whose machine a ManagedNode is to take over. It does no I/O.
package adoption

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// The status codes of kubernetes-vmware-autoscaler that imply a VM. A healthy node may have any code.
const (
	codeBuilding = 1
	codeCreated  = 2
	codeFailed   = 3
	codeLost     = 5
)

// PredecessorOf returns what shows that kubernetes-vmware-autoscaler has made a machine for mn, or nil. owns says that a Node names mn as its owner.
func PredecessorOf(mn *v1alpha1.ManagedNode, owns bool) *v1alpha1.Predecessor {
	status := mn.Status
	switch {
	case status.Machine != nil || status.Operation != nil:
		return nil
	case status.Predecessor != nil:
		return status.Predecessor
	case status.Phase == "" && (status.NodeName != "" || slices.Contains([]int32{codeBuilding, codeCreated, codeLost}, status.Code)):
		return &v1alpha1.Predecessor{NodeName: status.NodeName, Code: status.Code}
	case owns:
		return &v1alpha1.Predecessor{}
	}
	return nil
}

func refuse(format string, args ...any) *problem.Problem {
	return problem.Stalledf(v1alpha1.ReasonCannotAdopt, format, args...)
}

// Source returns the Node to adopt, for an mn that has spec.providerID or status.predecessor. allowed is its group's allowAdoption.
func Source(mn *v1alpha1.ManagedNode, allowed bool, all []v1alpha1.ManagedNode, allNodes []*corev1.Node) (node *corev1.Node, p *problem.Problem) {
	if mn.Spec.ProviderID != "" {
		node, p = byProviderID(mn, allowed, allNodes)
	} else {
		node, p = byHistory(mn, all, allNodes)
	}
	if p != nil {
		return nil, p
	}
	annotated := node.Annotations[v1alpha1.OwnerAnnotation]
	switch owner := nodes.LegacyOwner(node); {
	case owner != "" && owner != mn.OwnerName():
		return nil, refuse("Node %s belongs to ManagedNode %s, and is left alone; delete this object, and apply it again for a new machine", node.Name, owner)
	case annotated != "" && !strings.HasSuffix(annotated, "/"+mn.OwnerName()):
		return nil, refuse("Node %s belongs to %s, and is left alone; delete this object", node.Name, annotated)
	case nodes.IsControlPlane(node) != mn.Spec.ControlPlane:
		return nil, refuse("spec.controlPlane: it is %t, and the role labels of Node %s say otherwise; correct the labels, or create this object again", mn.Spec.ControlPlane, node.Name)
	}
	return node, nil
}

// Identities returns the keys of the Node that spec.providerID names.
func Identities(mn *v1alpha1.ManagedNode) []string {
	return nodes.Identities(mn.Spec.ProviderID, path.Base(mn.Spec.ProviderID))
}

func byProviderID(mn *v1alpha1.ManagedNode, allowed bool, all []*corev1.Node) (*corev1.Node, *problem.Problem) {
	if !allowed {
		return nil, refuse("spec.providerID: NodeGroup %s does not allow adoption; set its allowAdoption", mn.Spec.NodeGroup)
	}
	i := slices.IndexFunc(all, func(n *corev1.Node) bool { return slices.Contains(Identities(mn), nodes.Identity(n)) })
	if i < 0 {
		return nil, refuse("spec.providerID: no Node of this cluster has %s; copy it from the Node's spec.providerID", mn.Spec.ProviderID)
	}
	return all[i], nil
}

// byHistory trusts an ownerReference, and a name only if no other object can mean the same: names were used again.
func byHistory(mn *v1alpha1.ManagedNode, all []v1alpha1.ManagedNode, allNodes []*corev1.Node) (*corev1.Node, *problem.Problem) {
	var (
		owned []string
		last  *corev1.Node
		named *corev1.Node
	)
	was := mn.Status.Predecessor
	for i := range allNodes {
		if allNodes[i].Name == was.NodeName {
			named = allNodes[i]
		}
		if nodes.LegacyOwner(allNodes[i]) == mn.OwnerName() {
			owned, last = append(owned, allNodes[i].Name), allNodes[i]
		}
	}
	contested := slices.ContainsFunc(all, func(other v1alpha1.ManagedNode) bool {
		theirs := PredecessorOf(&other, false)
		return other.Name != mn.Name && theirs != nil && theirs.NodeName == was.NodeName && theirs.Code != codeFailed
	})
	switch slices.Sort(owned); {
	case len(owned) == 1:
		return last, nil
	case slices.Contains(owned, was.NodeName):
		return named, nil
	case len(owned) > 1:
		return nil, refuse("The Nodes %s all name this object as their owner; remove the ownerReference from all but one", strings.Join(owned, ", "))
	case named != nil && nodes.LegacyOwner(named) != "":
		return named, nil // Source names its owner.
	case named != nil && was.Code != codeFailed && !contested && named.Annotations[spec.ManagedAnnotation] == "true" && named.Annotations[spec.GroupAnnotation] == mn.Spec.NodeGroup:
		return named, nil
	}
	return nil, refuse("kubernetes-vmware-autoscaler recorded the VM %q for this object, with code %d, but no Node proves that it is this object's. "+
		"Check whether the VM exists. For a new machine, delete this ManagedNode, which touches no VM, and apply it again", was.NodeName, was.Code)
}

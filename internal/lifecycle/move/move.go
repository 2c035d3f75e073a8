// Package move says which ManagedNode owns a machine while a node is renamed. It does no I/O.
//
// A rename changes nothing in the cloud: the new ManagedNode has the old one's owner name. Of the objects that share an
// owner name, only the holder acts. When the holder is deleted, it copies its status to a successor, and then goes.
package move

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// How long a deletion waits for a successor. A GitOps tool may have many objects to apply between the delete and the create.
const (
	appliedGrace = 5 * time.Second
	gitOpsGrace  = 30 * time.Second
)

// Grace returns how long after obj's deletion a renamed copy may still be on its way.
func Grace(obj metav1.Object) time.Duration {
	labels := obj.GetLabels()
	switch {
	case cmp.Or(obj.GetAnnotations()["argocd.argoproj.io/tracking-id"], labels["argocd.argoproj.io/instance"], labels["app.kubernetes.io/instance"],
		labels["kustomize.toolkit.fluxcd.io/name"], labels["helm.toolkit.fluxcd.io/name"]) != "":
		return gitOpsGrace
	case v1alpha1.IsApplied(obj):
		return appliedGrace
	}
	return 0
}

// Keys returns the names that mn has or refers to. Two ManagedNodes can concern each other only if they share one.
func Keys(mn *v1alpha1.ManagedNode) []string {
	return slices.Compact([]string{mn.Name, mn.OwnerName()})
}

// Role is how a node stands to the others that share one of its Keys. The zero value is that of a node on its own.
type Role struct {
	// Holder owns the machine, so that this node must not touch it.
	Holder *v1alpha1.ManagedNode
	// Predecessor has passed its machine to this node, and has yet to go.
	Predecessor *v1alpha1.ManagedNode
	// PassedOn says that this node has passed its machine to another.
	PassedOn bool
	// Successor gets the machine once this node is deleted.
	Successor *v1alpha1.ManagedNode
	// Refusal says why this node cannot get the machine. For the holder, it says why a node that asks for the machine cannot.
	Refusal *problem.Problem
	// MustClaim says that this node becomes the holder once status.move records that.
	MustClaim bool
}

// Waits reports whether the node must leave the cloud and the Node alone.
func (r Role) Waits() bool {
	return r.Holder != nil || r.Predecessor != nil || r.PassedOn || r.MustClaim
}

// RoleOf reads the other ManagedNodes that share one of mn's Keys. It ignores any other, and mn itself.
func RoleOf(mn *v1alpha1.ManagedNode, others []v1alpha1.ManagedNode) Role {
	var sharing, asking []*v1alpha1.ManagedNode
	for i := range others {
		switch other := &others[i]; {
		case other.Name == mn.Name, other.DeletionTimestamp != nil && !hasFinalizer(other):
		case tookFrom(other, mn):
			return Role{PassedOn: true}
		case tookFrom(mn, other):
			return Role{Predecessor: other}
		case other.OwnerName() == mn.OwnerName():
			sharing, asking = append(sharing, other), append(asking, other)
		case other.Name == mn.Spec.MovedFrom && !holds(mn):
			return Role{Holder: other, Refusal: Mismatch(other, mn)}
		case other.Spec.MovedFrom == mn.Name && !holds(other):
			asking = append(asking, other)
		}
	}
	if holder := slices.MinFunc(append(sharing, mn), precedence); holder != mn {
		return Role{Holder: holder, Refusal: Mismatch(holder, mn)}
	}
	// A node that has its own name and is being deleted may own a machine that its status has lost.
	if !holds(mn) && (mn.Spec.MovedFrom != "" || len(sharing) > 0 && mn.DeletionTimestamp == nil) {
		return Role{MustClaim: true}
	}
	return holderRole(mn, asking)
}

func holderRole(mn *v1alpha1.ManagedNode, asking []*v1alpha1.ManagedNode) (r Role) {
	slices.SortFunc(asking, precedence)
	for _, other := range asking {
		switch p := Mismatch(mn, other); {
		case other.DeletionTimestamp != nil:
		case p == nil:
			return Role{Successor: other}
		default:
			r.Refusal = cmp.Or(r.Refusal, problem.Stalledf(p.Reason, "ManagedNode %s asks for this machine, and is refused: %s", other.Name, p.Message))
		}
	}
	return r
}

func hasFinalizer(mn *v1alpha1.ManagedNode) bool {
	return slices.Contains(mn.Finalizers, v1alpha1.MachineFinalizer)
}

func tookFrom(successor, predecessor *v1alpha1.ManagedNode) bool {
	m := successor.Status.Move
	return m != nil && m.From == predecessor.Name && m.FromUID == predecessor.UID
}

func holds(mn *v1alpha1.ManagedNode) bool { return mn.Status.Move != nil || mn.HasMachine() }

// precedence puts the holder first.
func precedence(a, b *v1alpha1.ManagedNode) int {
	rank := func(mn *v1alpha1.ManagedNode) int {
		return slices.Index([]bool{mn.Status.Move != nil, mn.HasMachine(), mn.Spec.MovedFrom == "", true}, true)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
}

func refuse(format string, args ...any) *problem.Problem {
	return problem.Stalledf(v1alpha1.ReasonCannotMove, format, args...)
}

// Mismatch says why to cannot take over the machine of from, or returns nil.
func Mismatch(from, to *v1alpha1.ManagedNode) *problem.Problem {
	switch {
	case to.OwnerName() != from.OwnerName() && to.Name == from.OwnerName():
		return refuse("spec.movedFrom: the machine of %s has kept its first name, %s. Remove the field", from.Name, from.OwnerName())
	case to.OwnerName() != from.OwnerName():
		return refuse("spec.movedFrom: the machine of %s has kept its first name. Set the field to %s", from.Name, from.OwnerName())
	case from.IsAutoscaled():
		return refuse("spec.movedFrom: an autoscaler has created %s, so it cannot be renamed. Remove the field", from.Name)
	case to.DecodeError != "":
		return refuse("%s. Correct it", to.DecodeError)
	case to.Spec.ProviderID != from.Spec.ProviderID:
		return differs("providerID", from.Name, cmp.Or(from.Spec.ProviderID, "none"))
	}
	return keepsIdentity(to, from.Name, from.Spec.NodeGroup, spec.NodeName(from), from.Spec.ControlPlane)
}

// NodeMismatch is Mismatch for a machine that has no ManagedNode, going by its Node.
func NodeMismatch(node *corev1.Node, to *v1alpha1.ManagedNode) *problem.Problem {
	return keepsIdentity(to, "Node "+node.Name, node.Annotations[spec.GroupAnnotation], node.Name, nodes.IsControlPlane(node))
}

func keepsIdentity(to *v1alpha1.ManagedNode, from, group, nodeName string, controlPlane bool) *problem.Problem {
	switch {
	case to.Spec.NodeGroup != group:
		return refuse("spec.nodegroup: %s is in another NodeGroup, and a machine cannot change groups. Create the new ManagedNode again, in that group or for a machine of its own", from)
	case to.Spec.ControlPlane != controlPlane:
		return differs("controlPlane", from, fmt.Sprint(controlPlane))
	case to.Spec.NodeName != "" && to.Spec.NodeName != nodeName:
		return differs("nodeName", from, nodeName)
	}
	return nil
}

func differs(field, from, value string) *problem.Problem {
	return refuse("spec.%s: %s has %s, and a rename cannot change that. Create the new ManagedNode again with the same value", field, from, value)
}

// Inherit returns the status with which to takes over from. It keeps its own phase and conditions until its next pass.
func Inherit(from, to *v1alpha1.ManagedNode) v1alpha1.ManagedNodeStatus {
	status, own := *from.Status.DeepCopy(), to.Status.DeepCopy()
	status.ObservedGeneration, status.Conditions, status.Message, status.Code, status.Reason = own.ObservedGeneration, own.Conditions, own.Message, own.Code, own.Reason
	status.Phase, status.PhaseSince, status.LastUpdateTime = own.Phase, own.PhaseSince, own.LastUpdateTime
	status.Move, status.MovesTo, status.Update = &v1alpha1.Move{From: from.Name, FromUID: from.UID}, "", nil
	if name := spec.NodeName(from); name != spec.NodeName(to) {
		status.KeptName = name
	}
	// What the deletion has begun is undone. A machine that it has shut down is started again.
	if !from.IsChanging() || !status.Operation.Committed {
		if status.Machine != nil && status.Deletion.ShutdownAt != nil {
			status.Machine.Stopped = true
		}
		status.Deletion = v1alpha1.DeletionRecord{}
	}
	return status
}

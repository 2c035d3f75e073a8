package lifecycle

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec"
)

// RecordOutcome records how things stand after d. addressConflict names another node that reports one of Addresses, or is empty.
func (o *Observation) RecordOutcome(d Decision, addressConflict string) *Observation {
	if d.Phase == v1alpha1.PhaseReady && o.Group.DeletionTimestamp != nil {
		// A deleted group has no status of its own.
		d.Message += ". NodeGroup " + o.Group.Name + " has been deleted, so this machine cannot be replaced. Apply the group again"
	}
	return o.With(func(o *Observation) {
		status := o.Status()
		if !o.Role.Waits() {
			status.Addresses, status.ControlPlaneTurn = o.Addresses(), status.ControlPlaneTurn && o.keepsTurn(d)
		}
		o.setConditions(d, addressConflict)
		status.ObservedGeneration, status.Phase, status.Message = o.ManagedNode.Generation, o.phase(d), conditions.Bound(d.Message)
		status.Code, status.Reason = legacyCode(status.Phase, d.Reason)
		if status.Phase != o.Stored.Status.Phase {
			status.PhaseSince = nil
		}
		o.stamp(&status.PhaseSince)
		if o.rewrites() == 0 {
			o.Rewrite = Rewrite{}
		}
	})
}

// phase is Failed for a node that has never joined, and will not without a person.
func (o *Observation) phase(d Decision) v1alpha1.Phase {
	switch {
	case d.Stalled && !o.Deleting() && !o.joined():
		return v1alpha1.PhaseFailed
	case d.Phase == v1alpha1.PhaseProvisioning && o.MachineRecord() == nil:
		return v1alpha1.PhasePending
	}
	return d.Phase
}

// legacyCode returns the code and reason of kubernetes-vmware-autoscaler, which its users' scripts read.
func legacyCode(phase v1alpha1.Phase, reason string) (int32, string) {
	switch {
	case phase == v1alpha1.PhaseDraining || phase == v1alpha1.PhaseDeleting:
		return 4, "StatusManagedNodeDeletion"
	case reason == v1alpha1.ReasonGroupNotFound:
		return 6, "StatusManagedNodeGroupNotFound"
	case reason == v1alpha1.ReasonLimitReached:
		return 7, "StatusManagedNodeNiceLimitReached"
	case phase == v1alpha1.PhaseFailed:
		return 3, "StatusManagedNodeCreationFailed"
	case reason == v1alpha1.ReasonNodeGone || reason == v1alpha1.ReasonMachineMissing:
		return 5, "StatusManagedNodeDeleted"
	case phase == v1alpha1.PhaseReady || phase == v1alpha1.PhaseNotReady || phase == v1alpha1.PhaseUpdating || phase == v1alpha1.PhaseStopped:
		return 2, "StatusManagedNodeCreated"
	case phase == v1alpha1.PhasePending:
		return 0, "StatusManagedNodeNeedToCreated"
	}
	return 1, "StatusManagedNodeCreation"
}

// Addresses lists the node IP first, then the static addresses, then any other that the cloud reports.
func (o *Observation) Addresses() []string {
	if o.MachineRecord() == nil {
		return nil
	}
	// An etcd member may be known only by an address, which a machine that is off does not report.
	silent := o.Node == nil && (o.Machine == nil || len(o.Machine.Addresses) == 0)
	if (o.CloudProblem != nil || silent && o.ManagedNode.Spec.ControlPlane && o.started()) && o.Status().Addresses != nil {
		return o.Status().Addresses
	}
	var all []string
	if o.Node != nil {
		for _, a := range o.Node.Status.Addresses {
			if addr, err := netip.ParseAddr(a.Address); err == nil && a.Type == corev1.NodeInternalIP && addr.IsGlobalUnicast() {
				all = append(all, addr.String())
			}
		}
	}
	if all = append(all, o.MachineRecord().StaticAddresses...); o.Machine != nil {
		all = append(all, addressesOf(o.Machine)...)
	}
	return spec.WithoutRepeats(all)
}

// ActualSize returns a size as status shows it.
func ActualSize(s v1alpha1.Size) *v1alpha1.ActualSize {
	return &v1alpha1.ActualSize{
		VCPUs: s.VCPUs, MemorySizeInMb: s.MemorySizeInMb, DiskSizeInMb: s.DiskSizeInMb,
		Summary: fmt.Sprintf("%dcpu/%s/%s", s.VCPUs, spec.Mebibytes(int64(s.MemorySizeInMb)), spec.Mebibytes(int64(s.DiskSizeInMb))),
	}
}

// Event is a Kubernetes Event on the ManagedNode.
type Event struct{ Type, Reason, Message string }

// EventFor returns an Event for a new problem or a new phase, or nil. o has the outcome of d, and before is the status that it replaces.
func EventFor(o *Observation, d Decision, before v1alpha1.ManagedNodeStatus) *Event {
	phase, e := o.Status().Phase, &Event{corev1.EventTypeWarning, d.Reason, d.Message}
	switch failure := rollout.Failure(o.Status()); {
	case failure != "" && rollout.Failure(&before) == "":
		e.Reason, e.Message = v1alpha1.ReasonUpdateFailed, failure
	case o.keyConflict() != "" && meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionNodeKeyConflict) == nil:
		e.Reason, e.Message = v1alpha1.ReasonNodeKeyConflict, o.keyConflict()
	case d.onlyWaits():
		return nil
	case d.Problem != nil && d.Phase == v1alpha1.PhaseReady:
		e.Reason, e.Message = d.Problem.Reason, d.Problem.Message
	case d.Problem != nil, d.Stalled, d.Reason == v1alpha1.ReasonDrainBlocked, d.Phase == v1alpha1.PhaseNotReady:
	case phase == before.Phase, phase == v1alpha1.PhaseJoining:
		return nil
	case phase == v1alpha1.PhaseReady && (before.Phase == v1alpha1.PhaseJoining || before.Phase == v1alpha1.PhaseProvisioning):
		return nil // The kubelet has just sent the same Event for the Node.
	default:
		return &Event{corev1.EventTypeNormal, d.Reason, d.Message}
	}
	if slices.ContainsFunc(before.Conditions, func(c metav1.Condition) bool { return c.Reason == e.Reason }) {
		return nil
	}
	return e
}

// onlyWaits reports whether d's problem is an ordinary wait for something else.
func (d Decision) onlyWaits() bool {
	return d.Problem != nil && (d.Problem.Queued() || d.Problem.Reason == v1alpha1.ReasonWaitingForTurn || d.Reason == v1alpha1.ReasonGroupNotReady && !d.Stalled)
}

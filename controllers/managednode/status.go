package managednode

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/metrics"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

// report writes how things stand after s, if that has changed.
func (r *Reconciler) report(ctx context.Context, w *world, s step) error {
	status := &w.mn.Status
	status.Addresses, status.ControlPlaneTurn = currentAddresses(w), status.ControlPlaneTurn && keepsTurn(w, s)
	conflict, err := r.addressConflict(ctx, w)
	if err != nil {
		return err
	}
	setConditions(w, s, conflict)
	status.ObservedGeneration, status.Phase, status.Message = w.mn.Generation, phase(w, s), conditions.Bound(s.message)
	status.Code, status.Reason = legacyCode(status.Phase, s.reason)

	before := w.stored.Status
	if status.Phase != before.Phase {
		status.PhaseSince = nil
	}
	stamp(&status.PhaseSince, w.now)
	if err := r.writeStatus(ctx, w); err != nil {
		return err
	}
	if status.Phase != before.Phase {
		metrics.EndPhase(before, w.now)
	}
	r.announce(ctx, w, s, before)
	return nil
}

// writeStatus needs no lock of its own accord: the operator is the only writer of status.
func (r *Reconciler) writeStatus(ctx context.Context, w *world, opts ...client.MergeFromOption) error {
	if equality.Semantic.DeepEqual(w.stored.Status, w.mn.Status) {
		return nil
	}
	w.mn.Status.LastUpdateTime = new(metav1.NewTime(w.now).Rfc3339Copy())
	// With the UID in the patch, it cannot land on a successor of the same name.
	base := w.stored.DeepCopy()
	base.UID = ""
	written := w.stored.DeepCopy()
	written.Status = *w.mn.Status.DeepCopy()
	if err := r.Client.Status().Patch(ctx, written, client.MergeFromWithOptions(base, opts...)); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	w.stored = written
	return nil
}

// phase is Failed for a node that has never joined and will not without a person.
func phase(w *world, s step) v1alpha1.Phase {
	switch {
	case s.stalled && !w.deleting() && !w.joined():
		return v1alpha1.PhaseFailed
	case s.phase == v1alpha1.PhaseProvisioning && w.record() == nil:
		return v1alpha1.PhasePending
	}
	return s.phase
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
	case phase == v1alpha1.PhaseReady || phase == v1alpha1.PhaseNotReady || phase == v1alpha1.PhaseUpdating:
		return 2, "StatusManagedNodeCreated"
	case phase == v1alpha1.PhasePending:
		return 0, "StatusManagedNodeNeedToCreated"
	}
	return 1, "StatusManagedNodeCreation"
}

// announce makes an Event of each new trouble and of the milestones. Status has the steps in between.
func (r *Reconciler) announce(ctx context.Context, w *world, s step, before v1alpha1.ManagedNodeStatus) {
	status := w.mn.Status
	kind, reason, message := corev1.EventTypeNormal, s.reason, s.message
	switch failure := rollout.Failure(w.mn); {
	case failure != "" && rollout.Failure(&v1alpha1.ManagedNode{Status: before}) == "":
		kind, reason, message = corev1.EventTypeWarning, v1alpha1.ReasonUpdateFailed, failure
	case keyConflict(w) != "" && meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionNodeKeyConflict) == nil:
		kind, reason, message = corev1.EventTypeWarning, v1alpha1.ReasonNodeKeyConflict, keyConflict(w)
	case s.trouble != nil && (s.trouble.Queued() || s.reason == v1alpha1.ReasonWaitingForTurn || s.reason == v1alpha1.ReasonGroupNotReady && !s.stalled):
		return
	case s.trouble != nil && s.phase == v1alpha1.PhaseReady:
		kind, reason, message = corev1.EventTypeWarning, s.trouble.Reason, s.trouble.Message
	case s.trouble != nil || s.stalled || s.reason == v1alpha1.ReasonDrainBlocked || s.phase == v1alpha1.PhaseNotReady:
		kind = corev1.EventTypeWarning
	case status.Phase == before.Phase || status.Phase == v1alpha1.PhaseJoining:
		return
	}
	if kind == corev1.EventTypeWarning && slices.ContainsFunc(before.Conditions, func(c metav1.Condition) bool { return c.Reason == reason }) {
		return
	}
	log.FromContext(ctx).Info(message, "phase", status.Phase, "reason", reason)
	r.Events.Eventf(w.stored, nil, kind, reason, string(status.Phase), "%s", conditions.Bound(message))
}

// currentAddresses lists the node IP first, then the declared addresses, then any other that the cloud reports.
func currentAddresses(w *world) []string {
	if w.record() == nil {
		return nil
	}
	// An etcd member may be known only by an address, which a machine that is off does not report.
	silent := w.node == nil && (w.machine() == nil || len(w.machine().Addresses) == 0)
	if (w.cloudProblem != nil || silent && w.mn.Spec.ControlPlane && w.record().StartedAt != nil) && w.mn.Status.Addresses != nil {
		return w.mn.Status.Addresses
	}
	var all, unique []string
	if w.node != nil {
		for _, a := range w.node.Status.Addresses {
			if addr, err := netip.ParseAddr(a.Address); err == nil && a.Type == corev1.NodeInternalIP && addr.IsGlobalUnicast() {
				all = append(all, addr.String())
			}
		}
	}
	all = append(all, w.record().StaticAddresses...)
	if m := w.machine(); m != nil {
		for _, addr := range m.Addresses {
			all = append(all, addr.String())
		}
	}
	for _, address := range all {
		if !slices.Contains(unique, address) {
			unique = append(unique, address)
		}
	}
	return unique
}

// addressConflict waits for no write, since wakePeers tells of those.
func (r *Reconciler) addressConflict(ctx context.Context, w *world) (string, error) {
	for _, address := range w.mn.Status.Addresses {
		others, err := r.matching(ctx, byAddress, address, client.DisableReadYourWritesConsistency)
		if holder := admission.Holder(w.mn, others, nil); err != nil || holder != "" {
			return fmt.Sprintf("ManagedNode %s reports the address %s too; check the DHCP server, and that the template's machine id is empty", holder, address), err
		}
	}
	return "", nil
}

func actualSize(s v1alpha1.Size) *v1alpha1.ActualSize {
	human := func(mib int32) string {
		if mib%1024 == 0 {
			return fmt.Sprintf("%dGi", mib/1024)
		}
		return fmt.Sprintf("%dMi", mib)
	}
	return &v1alpha1.ActualSize{
		VCPUs: s.VCPUs, MemorySizeInMb: s.MemorySizeInMb, DiskSizeInMb: s.DiskSizeInMb,
		Summary: fmt.Sprintf("%dcpu/%s/%s", s.VCPUs, human(s.MemorySizeInMb), human(s.DiskSizeInMb)),
	}
}

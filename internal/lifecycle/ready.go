package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// decideJoined is for a machine whose Node has been seen.
func decideJoined(o *Observation) Decision {
	d := syncNode(o, readiness(o))
	approvable := slices.Contains(o.CertificateRequests, nil)
	switch {
	case d.Action == SyncNode:
		return d
	case o.Promoting() && !approvable:
		return keepToken(o, d)
	case o.Token != nil && !o.Promoting():
		return d.do(RevokeToken).Within(soon)
	case approvable:
		return d.do(ApproveCertificates).Within(soon)
	case o.Cloud.Busy:
		return d.Within(Recheck)
	case o.Machine != nil && o.Machine.UserDataID != "" && o.bootsAfterCreate():
		return d.do(WipeUserData).Within(Recheck)
	case o.Report.Running && o.joinTimeLeft() > 0:
		return d.Within(Recheck)
	}
	return removeLeftovers(o, d)
}

// removeLeftovers adds to d the removal of a duplicate machine, or of a Node whose machine the cloud has reclaimed.
func removeLeftovers(o *Observation, d Decision) Decision {
	if o.Machine != nil && o.Node != nil && o.IdleDuplicate() != nil {
		// Not sooner: until this machine had its Node, the duplicate might have taken the name.
		return d.do(DestroyDuplicate).Within(Recheck)
	}
	// Pods may run on a duplicate that has joined, so only a person's delete removes it.
	if i := slices.IndexFunc(o.Duplicates, func(m Duplicate) bool { return m.HasNode }); i >= 0 {
		d.Problem = problem.Stalledf(v1alpha1.ReasonAmbiguous,
			"A create call that got no answer made a second machine, %s, which has joined too. Drain it and delete it in the cloud. Deleting this ManagedNode removes both", o.Duplicates[i].ProviderID)
	}
	if o.reclaimed() && o.Node != nil && !o.LeaseRenewed {
		return d.do(RemoveStaleNode)
	}
	return d
}

// configure adds to d what gives a machine the settings that its create call could not, or that have been edited since.
func configure(o *Observation, d Decision) Decision {
	if d.Action != NoAction || o.Machine == nil || !o.Machine.Unconfigured || o.Cloud.Busy {
		return d
	}
	return d.do(ConfigureMachine).Within(Recheck)
}

// IdleDuplicate returns a duplicate machine that has no Node, or nil.
func (o *Observation) IdleDuplicate() *providers.Machine {
	if i := slices.IndexFunc(o.Duplicates, func(m Duplicate) bool { return !m.HasNode }); i >= 0 {
		return o.Duplicates[i].Machine
	}
	return nil
}

func readiness(o *Observation) Decision {
	switch {
	case o.Machine == nil && o.CloudProblem == nil:
		return machineMissing(o, v1alpha1.PhaseNotReady)
	case o.powerIs(providers.Broken):
		return machineFailed(o, v1alpha1.PhaseNotReady)
	case o.powerIs(providers.Stopped):
		return stalled(v1alpha1.PhaseNotReady, v1alpha1.ReasonMachineStopped, "The machine is powered off. Power it on")
	case o.Node == nil:
		return stalled(v1alpha1.PhaseNotReady, v1alpha1.ReasonNodeGone, "The machine's Node is gone. Restart its kubelet to register it again, which on k3s and rke2 needs a new token. Or delete this ManagedNode to destroy the machine with its boot disk")
	case o.Promoting():
		return awaitPromotion(o)
	case o.Report.Failed() && !o.nodeReady() && o.unreadyPhase() == v1alpha1.PhaseJoining:
		return joinFailed(o)
	case slices.ContainsFunc(o.Node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == uninitializedTaint }):
		d := progress(o.unreadyPhase(), v1alpha1.ReasonCloudProviderPending, "Waiting for a cloud controller manager to remove the taint %s from Node %s", uninitializedTaint, o.Node.Name)
		if o.Group.Spec.ExternalCloudProvider {
			d.Message += ". If none runs, unset externalCloudProvider in the group"
		}
		return d
	case !o.nodeReady():
		return progress(o.unreadyPhase(), v1alpha1.ReasonNodeNotReady, "Node %s is not Ready: %s", o.Node.Name, nodes.ReadyCondition(o.Node).Message)
	}
	return progress(v1alpha1.PhaseReady, v1alpha1.ReasonNodeReady, "Node %s is Ready", o.Node.Name)
}

// unreadyPhase is Joining until the node has been Ready once.
func (o *Observation) unreadyPhase() v1alpha1.Phase {
	if was := o.Stored.Status.Phase; o.inherited() || was == v1alpha1.PhaseReady || was == v1alpha1.PhaseNotReady || was == v1alpha1.PhaseStopped || was == v1alpha1.PhaseUpdating && (o.Operation() == nil || o.Operation().Ended) {
		return v1alpha1.PhaseNotReady
	}
	return v1alpha1.PhaseJoining
}

package lifecycle

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// NeedsVersions reports whether the node may be about to get a version that must fit the cluster's.
func (o *Observation) NeedsVersions() bool {
	return o.Resolved != nil && o.Resolved.KubernetesVersion != "" && !o.Deleting() &&
		(o.Machine == nil || o.Change != nil || o.Operation() != nil || o.Unhealthy() || o.Asked() != nil)
}

// joinSkew says why a new machine must not have the spec's version.
func (o *Observation) joinSkew() *problem.Problem {
	if o.Resolved == nil {
		return nil
	}
	wanted := o.Resolved.KubernetesVersion
	p := o.Versions.MayJoin(o.Status().NodeName, wanted)
	if p == nil && o.kubeadmIsBehind() {
		return problem.Stalledf(v1alpha1.ReasonVersionSkew,
			"spec.kubernetesVersion: kubeadm would give a new control-plane node the cluster's version %s, and not %s. Upgrade a running control-plane node first", o.ControlPlane.Version, wanted)
	}
	return p
}

// kubeadmIsBehind reports whether no control-plane node has yet been upgraded to this one's version with kubeadm upgrade apply.
func (o *Observation) kubeadmIsBehind() bool {
	has, wanted := o.ControlPlane.Version, o.Resolved.KubernetesVersion
	return has != "" && wanted != "" && !spec.IsVersion(has, wanted)
}

// upgradeSkew says why the machine must not get it.
func (o *Observation) upgradeSkew() *problem.Problem {
	if o.Change.Part(v1alpha1.ActionUpgrade) == nil {
		return nil
	}
	return o.Versions.MayUpgrade(o.Status().NodeName, o.Status().KubernetesVersion, o.Resolved.KubernetesVersion, o.ManagedNode.Spec.ControlPlane)
}

package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/quorum"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

const (
	// etcdPoll is how often a node that waits for its etcd member looks again, and quorumPoll one that waits for others.
	etcdPoll   = 2 * time.Second
	quorumPoll = 5 * etcdPoll
)

// ControlPlane is what a control-plane node knows while it joins or leaves. At rest, and for a worker, it is empty.
type ControlPlane struct {
	// Problem is why the control plane's settings or etcd could not be read.
	Problem *problem.Problem
	// Unfit is what would keep a new machine from joining.
	Unfit *problem.Problem
	// Turn is the wait for another node's turn, or nil.
	Turn *problem.Problem
	// HasEtcd says that etcd runs on the control-plane nodes. Member is this machine's, or nil.
	HasEtcd bool
	Members quorum.Members
	Member  *quorum.Member
	// Version is the one that kubeadm gives to the programs of a control-plane node. It is empty for another distribution.
	Version string
	// Alone says that no other control-plane Node is Ready.
	Alone bool
}

// Promoting reports whether this is a control-plane node whose join has not ended.
func (o *Observation) Promoting() bool {
	return o.ManagedNode.Spec.ControlPlane && (o.MachineRecord() == nil || o.MachineRecord().PromotedAt == nil)
}

// NeedsControlPlane reports whether the node joins or leaves the control plane, or may be about to.
func (o *Observation) NeedsControlPlane() bool {
	return o.ManagedNode.Spec.ControlPlane && o.Group != nil && (o.Promoting() || o.Leaving() || o.Change != nil || o.Unhealthy() || o.Asked() != nil || o.Operation() != nil)
}

// MayNeedNewMachine reports whether ControlPlane.Unfit matters.
func (o *Observation) MayNeedNewMachine() bool {
	return !o.Leaving() && (!o.joined() || !o.Promoting())
}

// WithControlPlane finds the node's etcd member, and records the end of its join.
func (o *Observation) WithControlPlane(plane ControlPlane) *Observation {
	return o.With(func(o *Observation) {
		if status := o.Status(); o.Provisioned() {
			plane.Member = plane.Members.Find(cmp.Or(status.NodeName, spec.NodeName(o.ManagedNode)), o.Node != nil, slices.Concat(status.Addresses, o.Addresses()))
		}
		if o.ControlPlane = plane; o.Promoting() && o.joinFinished() {
			o.stamp(&o.MachineRecord().PromotedAt)
		}
	})
}

func (p ControlPlane) votes() bool { return p.Member != nil && !p.Member.Learner && p.Member.Healthy }

func (o *Observation) joinFinished() bool {
	p, b := o.ControlPlane, o.Group.Spec.Bootstrap
	switch {
	case o.Node == nil || o.Machine == nil || p.Problem != nil || p.HasEtcd && !p.votes():
		return false
	case o.Report.Finished() || o.Group.ReportCommand == "":
		return true
	}
	// A join can succeed after the guest has given up or gone silent. Then the cluster's own
	// state decides. With k3s and rke2 the kubelet is part of the server, so a Ready Node shows that the server runs.
	return (o.Report.Failed() || o.joinTimeLeft() <= 0) && o.nodeReady() && (p.HasEtcd || b != nil && (b.K3s != nil || b.RKE2 != nil))
}

// joinBlocker says why no control-plane machine may be created or started now.
func (o *Observation) joinBlocker() *problem.Problem {
	p := o.ControlPlane
	if o.Status().ControlPlaneTurn {
		return cmp.Or(p.Unfit, p.Problem)
	}
	return cmp.Or(p.Unfit, p.Problem, p.Turn, p.Members.MayJoin())
}

// awaitPromotion is for a control-plane node whose Node has registered, which comes well before the end of its join.
func awaitPromotion(o *Observation) Decision {
	missing := "the join script has not finished"
	switch p := o.ControlPlane; {
	case o.Report.Failed():
		return joinFailed(o).Within(Recheck)
	case p.Problem != nil:
		return waiting(v1alpha1.PhaseJoining, p.Problem).Within(etcdPoll)
	case p.HasEtcd && p.Member == nil:
		missing = "etcd has no member for it"
	case p.HasEtcd && !p.votes():
		missing = "its etcd member is not a healthy voter"
	}
	if o.joinTimeLeft() <= 0 {
		return stalled(v1alpha1.PhaseJoining, v1alpha1.ReasonJoinTimeout, "The Node has registered, but %s. %s", missing, joinHint).Within(Recheck)
	}
	return progress(v1alpha1.PhaseJoining, v1alpha1.ReasonWaitingForMember, "The Node has registered, but %s yet", missing).Within(etcdPoll)
}

// quorumRisk says why a control-plane node cannot leave: for a while if temporary is set, and else for good.
func (o *Observation) quorumRisk(temporary bool) *problem.Problem {
	switch p := o.ControlPlane; {
	case p.Member != nil && temporary:
		return p.Members.MayPause(*p.Member)
	case p.Member != nil:
		return p.Members.MayLeave(*p.Member)
	case p.Alone && len(p.Members) == 0 && !o.Promoting() && o.nodeReady() && o.Status().Deletion.ShutdownAt == nil:
		return problem.Stalledf(v1alpha1.ReasonQuorumAtRisk, "No other control-plane Node is Ready. Add or fix one first")
	}
	return o.ControlPlane.Problem
}

// taskRisk says why the agent may not restart a control-plane node's programs. One or two members have
// no quorum without each of them, and must be upgraded all the same. They need only be healthy.
func (o *Observation) taskRisk() *problem.Problem {
	if p := o.ControlPlane; p.Member != nil && len(p.Members) > 2 {
		return p.Members.MayPause(*p.Member)
	}
	if i := slices.IndexFunc(o.ControlPlane.Members, func(m quorum.Member) bool { return !m.Healthy }); i >= 0 {
		return problem.Transientf(v1alpha1.ReasonEtcdUnhealthy, "etcd member %s is not healthy. Fix it first", o.ControlPlane.Members[i])
	}
	return o.ControlPlane.Problem
}

// currentRisk is the risk in what is being done to the node.
func (o *Observation) currentRisk() *problem.Problem {
	if op := o.Operation(); o.rebooting() && (op.Action == v1alpha1.ActionReconfigure || op.Action == v1alpha1.ActionUpgrade) {
		return o.taskRisk()
	}
	return o.quorumRisk(o.rebooting())
}

// rejoinRisk says why etcd would not accept the replacement of this node's member.
func (o *Observation) rejoinRisk() *problem.Problem {
	p := o.ControlPlane
	return slices.DeleteFunc(slices.Clone(p.Members), func(m quorum.Member) bool { return p.Member != nil && m.ID == p.Member.ID }).MayJoin()
}

// waitsForQuorum is asked again at every step of taking a control-plane node out of service.
func (o *Observation) waitsForQuorum() bool {
	return o.ManagedNode.Spec.ControlPlane && o.Provisioned() && (!o.Status().ControlPlaneTurn || o.currentRisk() != nil)
}

func decideWaitingForQuorum(o *Observation) Decision {
	switch risk := o.currentRisk(); {
	case !o.Status().ControlPlaneTurn && o.ControlPlane.Turn != nil:
		return waiting(v1alpha1.PhaseDeleting, o.ControlPlane.Turn).Within(Recheck)
	case risk != nil:
		d := waiting(v1alpha1.PhaseDeleting, risk).Within(quorumPoll)
		// The way out may well be another node's turn. Not so for an election, which soon ends.
		d.yieldsTurn = risk.Stalled
		return d
	}
	return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonDraining, "It is this control-plane node's turn to leave").do(TakeTurn).Within(soon)
}

func decideLeaveEtcd(o *Observation) Decision {
	return progress(v1alpha1.PhaseDeleting, v1alpha1.ReasonRemovingMember, "Removing etcd member %s", o.ControlPlane.Member).do(RemoveEtcdMember).Within(etcdPoll / 4)
}

// keepsTurn reports whether the node keeps the control plane's turn, if it has it.
func (o *Observation) keepsTurn(d Decision) bool {
	switch op := o.Operation(); {
	case o.Deleting() && !o.deletionWaitsForReboot():
		return !d.yieldsTurn && !o.ManagedNode.Spec.DeletionProtection
	case o.changingOldMachine(), op != nil && op.Failure == "":
		return !d.yieldsTurn
	case o.Status().Repair.RestartedAt != nil:
		return o.repairTimeLeft() > 0
	}
	return o.MachineRecord() != nil && o.Promoting() && o.joinTimeLeft() > 0
}

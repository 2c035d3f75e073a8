package managednode

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/etcd"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// plane is what a control-plane node knows while it joins or leaves. At rest, and for a worker, it is empty.
type plane struct {
	// ControlPlane is nil if it could not be read. problem is why that, or etcd, could not.
	*bootstrap.ControlPlane
	problem *problem.Problem
	// unfit is what would keep a new machine from joining.
	unfit   *problem.Problem
	members etcd.Members
	// member is this machine's, or nil.
	member *etcd.Member
	// alone says that no other control-plane Node is Ready.
	alone bool
	// turn is the wait for another node's turn, or nil.
	turn *problem.Problem
}

// promoting reports whether this is a control-plane node whose join has not ended.
func (w *world) promoting() bool {
	return w.mn.Spec.ControlPlane && (w.record() == nil || w.record().PromotedAt == nil)
}

func (r *Reconciler) observePlane(ctx context.Context, w *world) (err error) {
	if m := w.machine(); w.promoting() && m != nil && m.Wiped {
		stamp(&w.record().PromotedAt, w.now)
	}
	if !w.mn.Spec.ControlPlane || w.group == nil || !w.promoting() && !w.leaving() && w.change == nil && !w.ailing() {
		return nil
	}
	p := &w.plane
	if p.turn, err = r.turnProblem(ctx, w); err != nil {
		return err
	}
	if p.problem = problem.Of(r.readPlane(ctx, w)); p.ControlPlane != nil && !w.leaving() && (!w.joined() || !w.promoting()) {
		p.unfit = problem.Of(r.checkFitness(ctx, w))
	}
	if w.promoting() && hasFinished(w) {
		stamp(&w.record().PromotedAt, w.now)
	}
	return nil
}

// hasFinished reports whether a control-plane node's join has ended well.
func hasFinished(w *world) bool {
	p := w.plane
	switch {
	case w.node == nil || w.machine() == nil || p.problem != nil:
		return false
	case p.Etcd != nil && (p.member == nil || p.member.Learner || !p.member.Healthy):
		return false
	case w.report.Finished() || w.traits().ReportCommand == "":
		return true
	}
	// A join can succeed after the guest has given up or gone silent. Then the cluster's own state decides.
	return (w.report.Failed() || w.joinTimeLeft() <= 0) && nodes.IsReady(w.node) && (p.Etcd != nil || kubeletNeedsServer(w.group))
}

// kubeletNeedsServer reports whether a control-plane node's kubelet is part of its server, so that a Ready Node shows that the server runs.
func kubeletNeedsServer(group *v1alpha1.NodeGroup) bool {
	b := group.Spec.Bootstrap
	return b != nil && (b.K3s != nil || b.RKE2 != nil)
}

func (r *Reconciler) readPlane(ctx context.Context, w *world) (err error) {
	p := &w.plane
	if p.ControlPlane, err = r.Bootstrap.ControlPlane(ctx, w.group); err != nil {
		return err
	}
	var all corev1.NodeList
	if err := r.listAll(ctx, &all); err != nil {
		return err
	}
	p.alone = !slices.ContainsFunc(all.Items, func(n corev1.Node) bool {
		return nodes.IsControlPlane(&n) && nodes.IsReady(&n) && n.Name != w.mn.Status.NodeName
	})
	if p.Etcd == nil {
		return nil
	}
	if p.members, err = p.Etcd.Members(ctx); err == nil && w.fulfilled() {
		p.member = p.members.Find(cmp.Or(w.mn.Status.NodeName, spec.NodeName(w.mn)), w.node != nil, slices.Concat(w.mn.Status.Addresses, currentAddresses(w)))
	}
	return err
}

// checkFitness says what would keep a new machine from joining.
func (r *Reconciler) checkFitness(ctx context.Context, w *world) error {
	p := w.plane
	switch err := p.Check(ctx, w.now); {
	case err != nil:
		return err
	case p.Etcd != nil && p.problem == nil && len(p.members) == 0:
		return problem.Stalledf(v1alpha1.ReasonInvalidControlPlane,
			"No Node has the etcd role, and a cluster on SQLite takes no second server; with an external datastore, put datastore-endpoint into the group's controlPlane.secret")
	case p.Certificates() != nil:
		return r.Tokens.CheckCertificates(ctx, w.now)
	}
	return nil
}

func (r *Reconciler) turnProblem(ctx context.Context, w *world) (*problem.Problem, error) {
	holders, err := r.matching(ctx, byControlPlane, "true")
	for _, other := range holders {
		if other.Status.ControlPlaneTurn && other.Name != w.mn.Name {
			return problem.Transientf(v1alpha1.ReasonWaitingForTurn, "Control-plane nodes change one at a time, and it is the turn of %s", other.Name), nil
		}
	}
	return nil, err
}

// claimTurn must run within r.claim.
func (r *Reconciler) claimTurn(ctx context.Context, w *world) error {
	if !w.mn.Spec.ControlPlane {
		return nil
	}
	if p, err := r.turnProblem(ctx, w); err != nil {
		return err
	} else if p != nil {
		return p
	}
	w.mn.Status.ControlPlaneTurn = true
	return nil
}

func (r *Reconciler) takeTurn(ctx context.Context, w *world) error {
	if !w.mn.Spec.ControlPlane || w.mn.Status.ControlPlaneTurn {
		return nil
	}
	return r.claim(ctx, w, func() error { return r.claimTurn(ctx, w) })
}

package managednode

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
)

func (p *pass) readControlPlane(ctx context.Context) (err error) {
	if !p.o.NeedsControlPlane() {
		return nil
	}
	var plane lifecycle.ControlPlane
	if plane.Turn, err = p.turnProblem(ctx); err != nil {
		return err
	}
	if plane.Problem = problem.Of(p.readMembers(ctx, &plane)); p.controlPlane != nil && p.o.MayNeedNewMachine() {
		plane.Unfit = problem.Of(p.checkJoin(ctx, plane))
	}
	p.o = p.o.WithControlPlane(plane)
	return nil
}

func (p *pass) readMembers(ctx context.Context, plane *lifecycle.ControlPlane) (err error) {
	if p.controlPlane, err = p.Bootstrap.ControlPlane(ctx, p.o.Group.NodeGroup); err != nil {
		return err
	}
	plane.Version = p.controlPlane.Version()
	var all corev1.NodeList
	if err := p.listAll(ctx, &all); err != nil {
		return err
	}
	plane.Alone = !slices.ContainsFunc(all.Items, func(n corev1.Node) bool {
		return nodes.IsControlPlane(&n) && nodes.IsReady(&n) && n.Name != p.o.Status().NodeName
	})
	if plane.HasEtcd = p.controlPlane.Etcd != nil; plane.HasEtcd {
		plane.Members, err = p.controlPlane.Etcd.Members(ctx)
	}
	return err
}

// checkJoin says what would keep a new machine from joining.
func (p *pass) checkJoin(ctx context.Context, plane lifecycle.ControlPlane) error {
	switch err := p.controlPlane.Check(ctx, p.o.Now); {
	case err != nil:
		return err
	case plane.HasEtcd && plane.Problem == nil && len(plane.Members) == 0:
		return problem.Stalledf(v1alpha1.ReasonInvalidControlPlane,
			"No Node has the etcd role, and a cluster on SQLite takes no second server. With an external datastore, put datastore-endpoint into the group's controlPlane.secret")
	case p.controlPlane.Certificates() != nil:
		return p.Tokens.CheckCertificates(ctx, p.o.Now)
	}
	return nil
}

func (p *pass) turnProblem(ctx context.Context) (*problem.Problem, error) {
	others, err := p.matching(ctx, byControlPlane, "true")
	for _, other := range others {
		if other.Status.ControlPlaneTurn && other.Name != p.o.ManagedNode.Name {
			return problem.Transientf(v1alpha1.ReasonWaitingForTurn, "Control-plane nodes change one at a time, and it is the turn of %s", other.Name), nil
		}
	}
	return nil, err
}

// claimTurn must run within a claim.
func (p *pass) claimTurn(ctx context.Context) error {
	if !p.o.ManagedNode.Spec.ControlPlane {
		return nil
	}
	if taken, err := p.turnProblem(ctx); err != nil || taken != nil {
		return cmp.Or(err, taken.Err())
	}
	p.record(func(o *lifecycle.Observation) { o.Status().ControlPlaneTurn = true })
	return nil
}

func (p *pass) takeTurn(ctx context.Context) error {
	if !p.o.ManagedNode.Spec.ControlPlane || p.o.Status().ControlPlaneTurn {
		return nil
	}
	return p.claim(ctx, func() error { return p.claimTurn(ctx) })
}

func (p *pass) removeEtcdMember(ctx context.Context) error {
	return p.controlPlane.Etcd.Remove(ctx, *p.o.ControlPlane.Member, p.o.ControlPlane.Members)
}

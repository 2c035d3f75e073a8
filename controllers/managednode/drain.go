package managednode

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
)

func (p *pass) readWorkload(ctx context.Context) error {
	if !p.o.NeedsWorkload() {
		return nil
	}
	workload, err := p.Drainer.Observe(ctx, p.o.Node, p.o.Status().Deletion.DrainStartedAt.Time, p.o.Now)
	var canMove bool
	if err == nil && workload.Self != nil {
		canMove, err = p.fitsElsewhere(ctx, workload.Self)
	}
	p.record(func(o *lifecycle.Observation) { o.Workload, o.OperatorCanMove = workload, canMove })
	return err
}

// fitsElsewhere reports whether a Node that is not being deleted itself would take pod.
func (r *Reconciler) fitsElsewhere(ctx context.Context, pod *corev1.Pod) (bool, error) {
	var list corev1.NodeList
	if err := r.listAll(ctx, &list); err != nil {
		return false, err
	}
	for i := range list.Items {
		if node := &list.Items[i]; drain.Fits(pod, node) {
			if owners, err := r.matching(ctx, byIdentity, nodes.Identity(node)); len(owners) == 0 || owners[0].DeletionTimestamp == nil {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (p *pass) cordon(ctx context.Context) error {
	err := p.editNode(ctx, nodes.Cordon)
	if err == nil {
		p.o = p.o.RecordCordon()
	}
	return err
}

func (p *pass) evictPods(ctx context.Context) error {
	p.evict(ctx, p.o.Workload.Pods...)
	return nil
}

// evict asks once for each pod, and says in the decision which are still there.
func (p *pass) evict(ctx context.Context, pods ...*corev1.Pod) {
	result := p.Drainer.Evict(ctx, pods)
	p.d = p.d.AfterEviction(p.o, result.Leaving, result.Blocked)
}

func (p *pass) deletePods(ctx context.Context) error {
	return p.Drainer.Delete(ctx, p.o.Workload.Pods...)
}

// evictOperator moves the operator, whose successor finishes the deletion. Not
// even force-delete skips this, since a powered-off operator would leak the machine.
func (p *pass) evictOperator(ctx context.Context) error {
	if p.o.IgnoresBudgets() {
		return p.Drainer.Delete(ctx, p.o.Workload.Self)
	}
	p.evict(ctx, p.o.Workload.Self)
	return nil
}

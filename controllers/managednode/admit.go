package managednode

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/addresses"
	"github.com/managednode/operator/internal/drift"
	"github.com/managednode/operator/internal/merge"
	"github.com/managednode/operator/internal/policy"
	"github.com/managednode/operator/internal/problem"
)

// admit says whether w's machine fits beside the others. It is final only within a claim.
func (r *Reconciler) admit(ctx context.Context, w *world, size v1alpha1.Size) (err error) {
	var (
		rivals policy.Rivals
		opts   []client.ListOption
	)
	if !w.competes() {
		opts = append(opts, client.DisableReadYourWritesConsistency)
	}
	if rivals.Namesakes, err = r.matching(ctx, byNodeName, merge.NodeName(w.mn), opts...); err != nil {
		return err
	}
	if len(w.spec.StaticAddresses()) > 0 {
		if rivals.Ledger, err = r.ledger(ctx, w); err != nil {
			return err
		}
	}
	if w.group.Spec.Limits.Total != (v1alpha1.Totals{}) {
		if rivals.Members, err = r.matching(ctx, byGroup, w.group.Name); err != nil {
			return err
		}
	}
	if p := rivals.Admit(w.mn, w.group, w.spec, size); p != nil {
		return p
	}
	return nil
}

func (r *Reconciler) ledger(ctx context.Context, w *world) (addresses.Ledger, error) {
	var (
		all    v1alpha1.ManagedNodeList
		nodes  corev1.NodeList
		groups v1alpha1.NodeGroupList
	)
	err := r.listAll(ctx, &all, &nodes, &groups)
	return addresses.NewLedger(w.mn, all.Items, nodes.Items, groups.Items), err
}

// draw claims the addresses that the node is to have from its group's pools.
func (r *Reconciler) draw(ctx context.Context, w *world) error {
	if !w.spec.Unpooled() {
		return nil
	}
	return r.claim(ctx, w, func() error {
		ledger, err := r.ledger(ctx, w)
		if err != nil {
			return err
		}
		drawn, p := ledger.Draw(w.spec)
		if p != nil {
			return p
		}
		// What a running machine has stays the node's until another is ordered.
		kept := slices.DeleteFunc(w.mn.Status.PoolAddresses, func(a v1alpha1.PoolAddress) bool { return w.record() == nil || slices.Contains(drawn, a) })
		w.mn.Status.PoolAddresses = slices.Concat(kept, drawn)
		spec, p := mergeSpec(w)
		if p != nil {
			return p
		}
		w.spec = spec
		return nil
	})
}

// blamesPeers reports whether p ends when another ManagedNode changes, which wakes us and so needs no back-off.
func blamesPeers(p *problem.Problem) bool {
	return !p.FromCloud() && slices.Contains([]string{v1alpha1.ReasonNameConflict, v1alpha1.ReasonAddressConflict, v1alpha1.ReasonLimitReached, v1alpha1.ReasonWaitingForTurn, v1alpha1.ReasonUpdatesHalted}, p.Reason)
}

// readmit claims anew for a spec that was edited between the order and the first boot.
func (r *Reconciler) readmit(ctx context.Context, w *world) error {
	record := w.record()
	if record.StartedAt != nil || w.change == nil {
		return nil
	}
	return r.claim(ctx, w, func() error {
		record.StaticAddresses, w.mn.Status.Size = w.spec.StaticAddresses(), actualSize(w.spec.Size)
		drift.Rebase(w.mn, w.group, w.spec)
		return r.admit(ctx, w, w.spec.Size)
	})
}

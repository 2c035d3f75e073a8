package managednode

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
)

// admit says whether w's machine fits beside the others. It is final only within a claim.
func (r *Reconciler) admit(ctx context.Context, w *world, size v1alpha1.Size) (err error) {
	var (
		rivals admission.Conflicts
		opts   []client.ListOption
	)
	if !w.competes() {
		opts = append(opts, client.DisableReadYourWritesConsistency)
	}
	if rivals.SameName, err = r.matching(ctx, byNodeName, spec.NodeName(w.mn), opts...); err != nil {
		return err
	}
	if len(w.resolved.StaticAddresses()) > 0 {
		if rivals.Allocator, err = r.allocator(ctx, w); err != nil {
			return err
		}
	}
	if w.group.Spec.Limits.Total != (v1alpha1.Totals{}) {
		if rivals.Members, err = r.matching(ctx, byGroup, w.group.Name); err != nil {
			return err
		}
	}
	if p := rivals.Admit(w.mn, w.group, w.resolved, size); p != nil {
		return p
	}
	return nil
}

func (r *Reconciler) allocator(ctx context.Context, w *world) (addresses.Allocator, error) {
	var (
		all    v1alpha1.ManagedNodeList
		nodes  corev1.NodeList
		groups v1alpha1.NodeGroupList
	)
	err := r.listAll(ctx, &all, &nodes, &groups)
	return addresses.NewAllocator(w.mn, all.Items, nodes.Items, groups.Items), err
}

// draw claims the addresses that the node is to have from its group's pools.
func (r *Reconciler) draw(ctx context.Context, w *world) error {
	if !w.resolved.NeedsAllocation() {
		return nil
	}
	return r.claim(ctx, w, func() error {
		allocator, err := r.allocator(ctx, w)
		if err != nil {
			return err
		}
		drawn, p := allocator.Allocate(w.resolved)
		if p != nil {
			return p
		}
		// What a running machine has stays the node's until another is ordered.
		kept := slices.DeleteFunc(w.mn.Status.PoolAddresses, func(a v1alpha1.PoolAddress) bool { return w.record() == nil || slices.Contains(drawn, a) })
		w.mn.Status.PoolAddresses = slices.Concat(kept, drawn)
		resolved, p := mergeSpec(w)
		if p != nil {
			return p
		}
		w.resolved = resolved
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
		record.StaticAddresses, w.mn.Status.Size = w.resolved.StaticAddresses(), actualSize(w.resolved.Size)
		drift.Rebase(w.mn, w.group, w.resolved)
		return r.admit(ctx, w, w.resolved.Size)
	})
}

package managednode

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

const defaultRepairAfter = 10 * time.Minute

// ailing reports whether the node is unhealthy in a group that repairs.
func (w *world) ailing() bool { return w.mn.Status.Repair.UnhealthySince != nil }

// observeHealth notes since when a node that has been Ready is not, and how many in its group are alike.
func (r *Reconciler) observeHealth(ctx context.Context, w *world) error {
	record := &w.mn.Status.Repair
	if w.group.Spec.Repair == nil || !w.joined() || w.node != nil && nodes.IsReady(w.node) {
		*record = v1alpha1.RepairRecord{}
	} else if w.unreadyPhase() == v1alpha1.PhaseNotReady && !w.changing() {
		stamp(&record.UnhealthySince, w.now)
	}
	if !w.ailing() {
		return nil
	}
	peers, err := r.matching(ctx, byGroup, w.group.Name)
	w.unhealthy, w.allowedUnhealthy = admission.Unhealthy(w.mn, w.group.Spec.Repair, peers)
	return err
}

func repairTimeLeft(w *world) time.Duration {
	if w.group == nil || w.group.Spec.Repair == nil {
		return 0
	}
	record := w.mn.Status.Repair
	return w.left(cmp.Or(record.RestartedAt, record.UnhealthySince), w.group.Spec.Repair.After.Or(defaultRepairAfter))
}

// decideRepair adds to s the next step in mending an unhealthy node. The cloud has just been read.
func decideRepair(w *world, s step) step {
	if !w.ailing() || w.changing() {
		return s
	}
	record, m := w.mn.Status.Repair, w.machine()
	if left := repairTimeLeft(w); left > 0 {
		return s.within(left)
	}
	hold := func(why string) step {
		s.message += ". It is not repaired: " + why
		return s.within(recheck)
	}
	if w.unhealthy > w.allowedUnhealthy {
		return hold(fmt.Sprintf("%d nodes of the group are unhealthy, and repair.maxUnhealthy allows %d", w.unhealthy, w.allowedUnhealthy))
	}
	if _, can := w.cloud.(providers.Switch); can && m != nil && m.Power != providers.Broken && record.RestartedAt == nil {
		if risk := cmp.Or(w.plane.turn, exitRisk(w, true)); risk != nil && m.Power == providers.Running {
			return hold(risk.Message)
		}
		return progress(v1alpha1.PhaseNotReady, v1alpha1.ReasonRepairing, "Restarting the machine, whose Node is not Ready").do(restartMachine).within(recheck)
	}
	switch p := cmp.Or(budgetProblem(w, s), obstacle(w, v1alpha1.ActionReplace)); {
	case drift.Irreplaceable(w.mn) != "":
		return hold(drift.Irreplaceable(w.mn))
	case spec.Retains(w.mn):
		return hold("its deletionPolicy is Retain")
	case p != nil:
		return hold(p.Message)
	}
	return progress(v1alpha1.PhaseNotReady, v1alpha1.ReasonRepairing, "Replacing the machine, whose Node stays unhealthy").do(beginOperation).within(soon)
}

func (r *Reconciler) restart(ctx context.Context, w *world) error {
	do := providers.Switch.PowerOn
	if w.machine().Power == providers.Running {
		do = providers.Switch.Reset
		if err := r.takeTurn(ctx, w); err != nil {
			return err
		}
	}
	err := flip(ctx, w, do)
	if err == nil {
		stamp(&w.mn.Status.Repair.RestartedAt, w.now)
	}
	return err
}

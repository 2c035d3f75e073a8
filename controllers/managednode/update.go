package managednode

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

func (w *world) operation() *v1alpha1.Operation { return w.mn.Status.Operation }

func (w *world) changing() bool { return admission.Changing(w.mn) }

// halted reports whether an operation may have taken the machine out of service, and has not brought it back.
func (w *world) halted() bool {
	return w.changing() && w.operation().Committed && w.operation().ResumedAt == nil
}

// retainPatience bounds the wait for a reboot that the cloud holds up, since Retain is the way out of a cloud beyond repair.
const retainPatience = 10 * time.Minute

// finishesFirst reports whether a deletion that keeps the machine waits for the end of a reboot, lest it stay off.
func (w *world) finishesFirst() bool {
	switch op := w.operation(); {
	case !w.changing() || !op.Committed || op.Action == v1alpha1.ActionReplace:
		return false
	case w.uninstalling:
		return w.cloudProblem == nil && w.left(w.mn.DeletionTimestamp, retainPatience) > 0
	case spec.Retains(w.mn):
		return w.cloudProblem == nil && w.setback == nil || w.left(w.mn.DeletionTimestamp, retainPatience) > 0
	}
	return w.mn.Spec.DeletionProtection
}

// leaving reports whether the machine is being taken out of service, for good or for a while.
func (w *world) leaving() bool { return w.deleting() || w.changing() }

// observeUpdate compares the machine with its spec, and reads what an update or a repair would have to wait for.
func (r *Reconciler) observeUpdate(ctx context.Context, w *world) error {
	if w.group == nil || w.deleting() {
		return nil
	}
	spec.AcceptTaints(w.mn)
	if w.resolved != nil {
		drift.Migrate(w.mn, w.group, w.resolved)
		r.observeReferences(ctx, w)
		w.change = drift.Compare(w.mn, w.group, w.resolved, w.stock.Offerings)
	}
	trackUpdated(w)
	if op := w.operation(); w.changing() && op.Action != v1alpha1.ActionReplace && w.seen.Failure != nil {
		op.Failure = cmp.Or(op.Failure, w.seen.Failure.Error())
	}
	if err := r.observeHealth(ctx, w); err != nil || w.change == nil && !w.ailing() {
		return err
	}
	return r.observePeers(ctx, w)
}

// begin records an operation, once all that can be known beforehand says that it will work. Without s.change it is a repair.
func (r *Reconciler) begin(ctx context.Context, w *world, s step) error {
	change, record, status := s.change, w.record(), &w.mn.Status
	op := &v1alpha1.Operation{Action: v1alpha1.ActionReplace, Repair: change == nil, InstanceUID: record.InstanceUID}
	if change != nil {
		op.Action, op.Target, op.Approved = change.Action, change.Target, change.Approved(w.mn)
	}
	// One that takes over from a failed operation may find the machine stopped. One that starts over has nothing to go back to.
	op.Committed = w.halted() || startsOver(w)
	size := op.Target.Given
	if op.Action == v1alpha1.ActionReplace {
		var err error
		if size, err = r.rehearse(ctx, w); err != nil {
			return err
		}
		op.Addresses = w.resolved.StaticAddresses()
	}
	op.Goal = drift.Goal(w.mn, w.group, w.resolved)
	if w.node != nil {
		op.BootID = w.node.Status.NodeInfo.BootID
	}

	return r.claim(ctx, w, func() error {
		if status.Operations++; change != nil && change.Retaints {
			w.record().Origin.Adoption.AllowsDeployment = nil
		}
		if op.Action == v1alpha1.ActionRetaint {
			return nil
		}
		if err := r.confirmBudget(ctx, w, s); err != nil {
			return err
		}
		op.OverBudget = change != nil && overBudget(w)
		status.Operation, status.Updated = op, nil
		return r.admit(ctx, w, size)
	})
}

var errRehearsed = errors.New("the order was only rehearsed")

// rehearse has the cloud judge the order of a replacement while the old machine still runs, and returns its size.
func (r *Reconciler) rehearse(ctx context.Context, w *world) (v1alpha1.Size, error) {
	choice, p := w.choice()
	if p != nil {
		return choice.Size, p
	}
	if err := r.draw(ctx, w); err != nil {
		return choice.Size, err
	}
	req := r.order(ctx, w, choice)
	req.DryRun, req.ProviderState = true, ""
	if req.Boot != nil {
		req.Boot = func(addresses []netip.Prefix) (providers.BootData, error) {
			return r.sampleBootData(ctx, w, guestForOrder(w, addresses))
		}
	}
	if _, err := w.cloud.Create(ctx, req, func(context.Context, string) error { return errRehearsed }); !errors.Is(err, errRehearsed) {
		return choice.Size, err
	}
	return choice.Size, nil
}

// recheckReplacement repeats the checks that preceded a Replace, since a drain can take days.
// Once the operation is committed, only an edit calls for that.
func (r *Reconciler) recheckReplacement(ctx context.Context, w *world) error {
	switch op := w.operation(); {
	case w.deleting() || !w.changing() || op.Action != v1alpha1.ActionReplace:
		return nil
	case w.specProblem != nil:
		return w.specProblem
	case groupProblem(w.group) != nil:
		return groupProblem(w.group)
	case op.Committed && op.Goal == drift.Goal(w.mn, w.group, w.resolved):
		return nil
	}
	size, err := r.rehearse(ctx, w)
	if err != nil {
		return err
	}
	return r.admit(ctx, w, size)
}

// irrevocably takes a step after which an operation cannot be called off. It records that first, or a
// successor of an operator that died in the step could leave the machine stopped, gone or out of etcd.
func (r *Reconciler) irrevocably(ctx context.Context, w *world, take func(context.Context, *world) error) error {
	if err := r.recheckReplacement(ctx, w); err != nil {
		return err
	}
	if !w.changing() || w.operation().Committed {
		return take(ctx, w)
	}
	if err := r.commit(ctx, w, func() error { w.operation().Committed = true; return nil }); err != nil {
		return err
	}
	err := take(ctx, w)
	if turnedAway(err) && w.mn.Status.Deletion.ShutdownAt == nil {
		w.operation().Committed = false
	}
	return err
}

func (r *Reconciler) resize(ctx context.Context, w *world) error {
	op, m := w.operation(), w.machine()
	resizer, ok := w.cloud.(providers.Resizer)
	if !ok {
		op.Failure = "the cloud cannot resize"
		return nil
	}
	switch err := resizer.Resize(ctx, m, op.Target.Given, op.Target.Flavor); providers.KindOf(err) {
	case "":
		op.Attempts++
		return err
	case providers.Queued, providers.Throttled, providers.Unavailable, providers.OutcomeUnknown:
		return err
	default:
		op.Failure = err.Error()
		return nil
	}
}

// flip does one of the things that a providers.Switch can.
func flip(ctx context.Context, w *world, do func(providers.Switch, context.Context, *providers.Machine) error) error {
	cloud, ok := w.cloud.(providers.Switch)
	if !ok {
		return providers.Errorf(providers.Invalid, "the cloud cannot start or stop a machine")
	}
	return do(cloud, ctx, w.machine())
}

// retire ends with the machine that is being replaced. Name, index and addresses stay the node's.
func (r *Reconciler) retire(ctx context.Context, w *world) error {
	if err := r.removeNode(ctx, w); err != nil {
		return err
	}
	if err := r.revoke(ctx, w); err != nil {
		return err
	}
	dropOrder(w)
	useOverride(w)
	w.node, w.current, w.change, w.mn.Status.Repair = nil, nil, nil, v1alpha1.RepairRecord{}
	return nil
}

// end ends an operation after s. One that has failed is kept, to stop the others.
func (r *Reconciler) end(ctx context.Context, w *world, s step) error {
	op := w.operation()
	if s.stalled {
		op.Failure = cmp.Or(op.Failure, s.message)
	}
	if op.Failure == "" && op.Action != v1alpha1.ActionReplace && w.hasFlavors() {
		w.record().Origin.Fit = op.Target
	}
	if op.Failure != "" && op.Action != v1alpha1.ActionReplace {
		op.Ended = true
		return r.settle(ctx, w, op)
	}
	err := r.settle(ctx, w, nil)
	// A machine can be resized while its Node is not Ready, which is then not the update's doing.
	if err == nil && !w.deleting() && w.node != nil && nodes.IsReady(w.node) {
		w.mn.Status.Updated, _ = rollout.Track(w.group, v1alpha1.Updated{}, rollout.Health{Now: w.now})
	}
	return err
}

// settle uncordons the Node before it gives up the group's place.
func (r *Reconciler) settle(ctx context.Context, w *world, kept *v1alpha1.Operation) error {
	if w.node != nil {
		if err := r.patchNode(ctx, w, nodes.Uncordon(w.node)); err != nil {
			return err
		}
	}
	if !w.operation().Ended || kept != nil {
		useOverride(w)
	}
	w.mn.Status.Operation, w.mn.Status.Deletion = kept, v1alpha1.DeletionRecord{}
	return nil
}

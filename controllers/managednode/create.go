package managednode

import (
	"context"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// create orders the machine: intent first, then the order, then its handle.
func (r *Reconciler) create(ctx context.Context, w *world) error {
	choice, p := w.choice()
	if p != nil {
		return p
	}
	// An early no spares the cloud its share of the checks.
	if err := r.admit(ctx, w, choice.Size); err != nil {
		return err
	}
	req := r.order(ctx, w, choice)
	committed := false
	handle, err := w.cloud.Create(ctx, req, func(ctx context.Context, providerState string) error {
		err := r.claimOrder(ctx, w, func() error { return r.recordIntent(ctx, w, req, providerState) })
		committed = err == nil
		return err
	})
	_, leavesRemains := w.cloud.(providers.GarbageCollector)
	switch {
	case !committed:
		r.noteShortage(w, choice, problem.Of(err))
	case err == nil:
		w.record().Handle = handle
		if promiser, ok := w.cloud.(providers.Promiser); ok {
			w.record().PromisedID = promiser.Promise(req, handle)
		}
	case providers.KindOf(err) == providers.OutcomeUnknown, w.record().Resent:
		// After a resend the record stays, since the first order may yet yield a machine.
		r.noteShortage(w, choice, problem.Of(err))
	default:
		if _ = r.failOrder(w, err); !leavesRemains {
			dropOrder(w)
		}
	}
	return err
}

// order is the request with all that the cloud needs for the join.
func (r *Reconciler) order(ctx context.Context, w *world, choice flavors.Choice) providers.CreateRequest {
	req := request(w, choice)
	switch {
	case w.traits().JoinsNodes:
		req.Join = providers.Join{Kubelet: w.resolved.Kubelet, Script: cloudinit.RouteScript(w.resolved.Interfaces)}
		for _, t := range spec.RegistrationTaints(w.mn, w.group) {
			req.Join.Taints = append(req.Join.Taints, v1alpha1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	case w.booter() == nil:
		req.Boot = func(addresses []netip.Prefix) (providers.BootData, error) {
			return r.bootDataForOrder(ctx, w, addresses)
		}
	}
	return req
}

func request(w *world, choice flavors.Choice) providers.CreateRequest {
	req := providers.CreateRequest{
		Owner: w.owner, InstanceUID: uuid.NewString(), Name: spec.NodeName(w.mn),
		Size: choice.Size, Flavor: choice.Flavor, Zone: choice.Zone, DiskType: string(w.mn.Spec.DiskType), NICs: w.resolved.NICs, Declared: w.resolved.StaticAddresses(),
	}
	if record := w.record(); record != nil {
		req.InstanceUID, req.ProviderState = record.InstanceUID, record.ProviderState
	}
	return req
}

// recordIntent is a claim, which fails if the object has changed since it was read, so no order follows a delete or another operator's.
func (r *Reconciler) recordIntent(ctx context.Context, w *world, req providers.CreateRequest, providerState string) error {
	if err := r.admit(ctx, w, req.Size); err != nil {
		return err
	}
	if err := r.claimTurn(ctx, w); err != nil {
		return err
	}
	if err := r.claimIndex(ctx, w); err != nil {
		return err
	}
	record := &v1alpha1.MachineRecord{
		InstanceUID: req.InstanceUID, Scope: w.seen.Scope, ProviderState: providerState, Resent: w.record() != nil, StaticAddresses: w.resolved.StaticAddresses(),
	}
	stamp(&record.RequestedAt, r.Clock.Now())
	status := &w.mn.Status
	status.Machine, status.Size, status.MachineType, status.Zone = record, actualSize(req.Size), req.Flavor, req.Zone
	if record.Origin = drift.NewOrigin(w.mn, w.group, w.resolved); w.hasFlavors() {
		record.Origin.Fit = v1alpha1.Fit{Asked: w.resolved.Size, Flavor: req.Flavor, Given: req.Size}
	}
	// A replacement is built from the spec as it is now. What failed for another spec no longer counts.
	if op := status.Operation; op != nil {
		if goal := drift.Goal(w.mn, w.group, w.resolved); goal != op.Goal {
			op.Goal, op.Failure = goal, ""
		}
	}
	// What the pools gave for another spec is free again.
	status.PoolAddresses = slices.DeleteFunc(status.PoolAddresses, func(has v1alpha1.PoolAddress) bool {
		return !slices.ContainsFunc(w.resolved.PoolClaims, func(d spec.PoolClaim) bool { return d.Address.String() == has.Address })
	})
	if taints := desiredNode(w).Taints; w.traits().JoinsNodes && len(taints) > 0 {
		record.Registration = new(nodes.Desired{Taints: taints}.Keys())
	}
	return nil
}

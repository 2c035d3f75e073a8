package managednode

import (
	"cmp"
	"context"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// noteMachine brings status in line with what the cloud holds.
func noteMachine(w *world) {
	status, m := &w.mn.Status, w.machine()
	if m == nil {
		return
	}
	if w.record() == nil || w.record().InstanceUID != m.InstanceUID {
		// The object was restored or applied again, and takes its machine back.
		status.Machine = &v1alpha1.MachineRecord{InstanceUID: m.InstanceUID}
	}
	record := w.record()
	record.Scope, record.SystemUUID, record.ProviderState, record.Handle = w.seen.Scope, m.SystemUUID, m.ProviderState, ""
	record.Resizing, record.Disks = m.Resizing, m.Disks
	if m.Power == providers.Running {
		stamp(&record.StartedAt, w.now)
		record.Failure, record.PromisedID = "", ""
	}
	if m.Wiped {
		stamp(&record.JoinedAt, w.now)
	}
	// Until it starts, the machine may still be growing to the size that it was admitted with.
	if record.StartedAt != nil || record.JoinedAt != nil || status.Size == nil {
		known := cmp.Or(status.Size, &v1alpha1.ActualSize{})
		status.Size = actualSize(v1alpha1.Size{
			VCPUs: cmp.Or(m.Size.VCPUs, known.VCPUs), MemorySizeInMb: cmp.Or(m.Size.MemorySizeInMb, known.MemorySizeInMb),
			DiskSizeInMb: cmp.Or(m.Size.DiskSizeInMb, known.DiskSizeInMb),
		})
	}
	status.ProviderID, status.MachineType, status.Zone, status.Location = m.ProviderID, m.Flavor, m.Zone, m.Location
	// A cloud may give a flavour back under another name than it was ordered by.
	if o := record.Origin; o != nil && o.Fit.Given.VCPUs == m.Size.VCPUs && o.Fit.Given.MemorySizeInMb == m.Size.MemorySizeInMb {
		status.MachineType = cmp.Or(o.Fit.Flavor, m.Flavor)
	}
}

// noteFailure backs off from what has failed in the cloud, and ends a failed order once nothing is left of it.
func (r *Reconciler) noteFailure(ctx context.Context, w *world) {
	switch {
	case w.failed(), w.changing() && w.seen.Failure == nil:
	case stillborn(w):
		w.setback = r.setbacks.record(w, r.failOrder(w, cmp.Or[error](w.machine().Fault, providers.Errorf(providers.Failed, "the cloud gave up on the machine"))))
	case w.seen.Failure != nil && w.record() != nil && !w.fulfilled():
		w.setback = r.setbacks.record(w, r.failOrder(w, w.seen.Failure))
	case w.seen.Failure != nil:
		w.setback = r.setbacks.record(w, problem.Of(w.seen.Failure))
	}
	if w.failed() && w.cloudProblem == nil && !w.joined() && !w.seen.Busy && len(w.seen.Machines)+len(w.seen.OrphanedResources) == 0 {
		r.reportUnproven(ctx, w)
		dropOrder(w)
	}
}

// stillborn reports whether the cloud gave up on a machine that never ran, and so holds nobody's data.
// Of an old order that cannot be known: the machine may have lived and died while the operator was away.
func stillborn(w *world) bool {
	m, record := w.machine(), w.record()
	return m != nil && m.Power == providers.Broken && record.StartedAt == nil && record.JoinedAt == nil && record.RequestedAt != nil &&
		w.left(record.RequestedAt, w.traits().AppearsWithin+v1alpha1.DefaultJoinTimeout) > 0
}

// failOrder records that the order will yield no machine that works.
func (r *Reconciler) failOrder(w *world, err error) *problem.Problem {
	p := problem.Of(err)
	r.noteShortage(w, flavors.Choice{Flavor: w.mn.Status.MachineType, Zone: w.mn.Status.Zone}, p)
	w.record().Failure, w.record().PromisedID = p.Message, ""
	return p
}

func (r *Reconciler) noteShortage(w *world, ordered flavors.Choice, p *problem.Problem) {
	if p != nil && p.SoldOut() {
		r.SoldOut.Failed(w.requester(), ordered.Flavor, ordered.Zone, p.Message, w.now)
	}
}

// dropOrder forgets an order of which nothing is left, and frees what it claimed unless it is part of a replacement.
func dropOrder(w *world) {
	forgetMachine(w)
	status := &w.mn.Status
	if status.Machine = nil; status.Operation == nil {
		status.Size, status.NodeIndex = nil, 0
	}
}

// forgetMachine clears all that status says of one machine, and keeps the order.
func forgetMachine(w *world) {
	status := &w.mn.Status
	status.ProviderID, status.NodeName, status.MachineType, status.Zone, status.Location = "", "", "", "", ""
	status.Deletion = v1alpha1.DeletionRecord{}
	if record := w.record(); record != nil {
		record.SystemUUID, record.StartedAt, record.JoinedAt, record.PromotedAt = "", nil, nil, nil
	}
}

package managednode

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

func (p *pass) diskManager() providers.DiskManager {
	manager, _ := p.cloud.(providers.DiskManager) // The conformance suite checks this for KeepsDisks.
	return manager
}

func (p *pass) readDisks(ctx context.Context, in lifecycle.Inventory) (providers.DiskList, error) {
	query := in.DiskQuery()
	if query == nil {
		return providers.DiskList{}, nil
	}
	return p.diskManager().Disks(ctx, *query)
}

// claimDisks takes the disks' share of the group's limits. It also refuses a machine that would not be admitted, so that no disk is made for it.
func (p *pass) claimDisks(ctx context.Context) error {
	choice, refusal := p.o.Choose()
	if refusal != nil {
		return refusal
	}
	return p.claim(ctx, func() error {
		p.o = p.o.RecordDiskClaim()
		return p.admit(ctx, choice.Size)
	})
}

// onDisk makes an action whose failure ends an update, so that the node is brought back.
func onDisk(action func(*pass, context.Context) error) func(*pass, context.Context) error {
	return func(p *pass, ctx context.Context) error {
		err := action(p, ctx)
		var recorded bool
		if p.o, recorded = p.o.RecordDiskError(err); recorded {
			return nil
		}
		return err
	}
}

// createDisk records the intent first. That write fails if the object has changed since it was read, so no call follows a delete.
func (p *pass) createDisk(ctx context.Context) error {
	req := p.o.DiskRequest(p.d)
	if err := p.commit(ctx, func() error { p.o = p.o.RecordDiskRequest(req.Tag.Name, true); return nil }); err != nil {
		return err
	}
	err := p.diskManager().CreateDisk(ctx, req)
	if err != nil && providers.KindOf(err) != providers.OutcomeUnknown {
		p.o = p.o.RecordDiskRequest(req.Tag.Name, false)
	}
	if req.Machine == nil {
		p.rememberShortage(flavors.Choice{Flavor: req.Flavor, Zone: req.Zone}, problem.Of(err))
	}
	return err
}

func (p *pass) growDisk(ctx context.Context) error {
	record, machine := p.o.Status().Disk(p.d.Disk.Tag.Name), p.o.Machine
	if !record.Attached {
		machine = nil
	}
	return p.diskManager().GrowDisk(ctx, machine, p.d.Disk, record.RequestedSizeInMb)
}

func (p *pass) attachDisk(ctx context.Context) error {
	if err := p.commit(ctx, func() error { p.o = p.o.RecordAttach(p.d.Disk.Tag.Name); return nil }); err != nil {
		return err
	}
	return p.diskManager().AttachDisk(ctx, p.o.Machine, p.d.Disk)
}

func (p *pass) detachDisk(ctx context.Context) error {
	return p.diskManager().DetachDisk(ctx, p.o.Machine, p.d.Disk)
}

// deleteDisk asks the API server first, since the cache may not have an edit that saves the disk.
func (p *pass) deleteDisk(ctx context.Context) error {
	if err := p.confirmUnchanged(ctx, p.o.Stored, &v1alpha1.ManagedNode{}); err != nil {
		return err
	}
	if p.o.Group.DeletionTimestamp == nil {
		if err := p.confirmUnchanged(ctx, p.o.Group.NodeGroup, &v1alpha1.NodeGroup{}); err != nil {
			return err
		}
	}
	disk := p.d.Disk
	if err := p.diskManager().DeleteDisk(ctx, disk); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Deleting a data disk", "disk", disk.Tag.Name, "id", disk.ID)
	p.Events.Eventf(p.o.Stored, nil, corev1.EventTypeNormal, v1alpha1.ReasonDiskDeleted, "Delete", "Deleting the disk %s (%s), whose deletionPolicy is Delete", disk.Tag.Name, disk.ID)
	return nil
}

func (p *pass) confirmUnchanged(ctx context.Context, cached, live client.Object) error {
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(cached), live); err != nil {
		return err
	}
	if live.GetUID() != cached.GetUID() || live.GetGeneration() != cached.GetGeneration() {
		return providers.Queuedf(conflictRetry, "%s has just been edited", cached.GetName())
	}
	return nil
}

// discardDisk returns the fault of a disk that has failed, so that the next one is created after a back-off.
func (p *pass) discardDisk(ctx context.Context) error {
	return cmp.Or(p.diskManager().DeleteDisk(ctx, p.d.Disk), p.d.Disk.Fault)
}

func (p *pass) releaseDisk(context.Context) error {
	p.o = p.o.RecordDiskRelease(p.d.Disk.Tag.Name)
	return nil
}

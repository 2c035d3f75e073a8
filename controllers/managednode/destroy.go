package managednode

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/providers"
)

// destroy only starts the deletion: the machine may run on for minutes. Its pods stay until the cloud no longer has it.
func (p *pass) destroy(ctx context.Context) error {
	if err := p.saveProviderState(ctx); err != nil {
		return err
	}
	err := p.cloud.Delete(ctx, p.o.Machine)
	if !hadNoEffect(err) || p.o.Machine.Power != providers.Running {
		p.o = p.o.RecordShutdown()
	}
	if err != nil || !p.o.Group.PicksNames() || p.o.Node == nil {
		return err
	}
	return p.freeNodeName(ctx, p.o.Node)
}

// discard destroys the machine of a failed create call.
func (p *pass) discard(ctx context.Context) error {
	if err := p.saveProviderState(ctx); err != nil {
		return err
	}
	return p.cloud.Delete(ctx, p.o.Machine)
}

// saveProviderState precedes a deletion, after which the provider's state may be the only proof that a disk was the machine's.
func (p *pass) saveProviderState(ctx context.Context) error {
	if stored := p.o.Stored.Status.Machine; stored != nil && stored.ProviderState == p.o.MachineRecord().ProviderState {
		return nil
	}
	return p.writeStatus(ctx)
}

func (p *pass) destroyDuplicate(ctx context.Context) error {
	return p.cloud.Delete(ctx, p.o.IdleDuplicate())
}

func (p *pass) switchToDuplicate(ctx context.Context) error {
	err := p.removeNode(ctx)
	if err == nil {
		p.o = p.o.RecordSwitch()
	}
	return err
}

// collectGarbage removes what a machine that is gone, or a failed create call, left behind.
func (p *pass) collectGarbage(ctx context.Context) error {
	if node := p.o.LostNode; node != nil && !p.o.LeaseRenewed {
		return p.purgeNode(ctx, node)
	}
	collector, ok := p.cloud.(providers.GarbageCollector)
	if !ok {
		return nil
	}
	p.reportUnproven(ctx) // The cloud may find those resources only through what is removed next.
	return collector.CollectGarbage(ctx, p.o.Owner, *lifecycle.CreateRecordOf(p.o.ManagedNode, p.o.Now))
}

func (p *pass) retire(ctx context.Context) error {
	if err := p.removeNode(ctx); err != nil {
		return err
	}
	err := p.revokeToken(ctx)
	if err == nil {
		p.o = p.o.RecordRetired()
	}
	return err
}

// reportUnproven names what is left in the cloud because its owner cannot be proven.
// The group gets the Event too, since the ManagedNode may be about to go.
func (p *pass) reportUnproven(ctx context.Context) {
	o := p.o
	if len(o.Cloud.Unproven) == 0 {
		return
	}
	message := conditions.Bound(fmt.Sprintf("Left in the cloud, because nothing proves that they belong to ManagedNode %s: %s. Delete them there if they are not needed",
		o.ManagedNode.Name, strings.Join(o.Cloud.Unproven, ", ")))
	log.FromContext(ctx).Info(message, "reason", v1alpha1.ReasonResourcesLeft)
	p.Events.Eventf(o.Stored, nil, corev1.EventTypeWarning, v1alpha1.ReasonResourcesLeft, "CleanUp", "%s", message)
	if o.Group != nil {
		// The related object keeps the Events of different nodes from being merged into one series.
		p.Events.Eventf(o.Group.NodeGroup, o.Stored, corev1.EventTypeWarning, v1alpha1.ReasonResourcesLeft, "CleanUp", "%s", message)
	}
}

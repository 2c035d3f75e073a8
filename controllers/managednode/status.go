package managednode

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/metrics"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/spec/addresses"
)

// patchStatus writes how things stand after the decision, if that has changed.
func (p *pass) patchStatus(ctx context.Context) error {
	conflict, err := p.addressConflict(ctx)
	if err != nil {
		return err
	}
	before := p.o.Stored.Status
	p.o = p.o.RecordOutcome(p.d, conflict)
	if err := p.writeStatus(ctx); err != nil {
		return err
	}
	phase := p.o.Status().Phase
	if phase != before.Phase {
		metrics.EndPhase(before, p.o.Now)
	}
	if e := lifecycle.EventFor(p.o, p.d, before); e != nil {
		log.FromContext(ctx).Info(e.Message, "phase", phase, "reason", e.Reason)
		p.Events.Eventf(p.o.Stored, nil, e.Type, e.Reason, string(phase), "%s", conditions.Bound(e.Message))
	} else if phase != before.Phase && phase == v1alpha1.PhaseReady {
		log.FromContext(ctx).Info(p.d.Message, "phase", phase, "reason", p.d.Reason)
	}
	return nil
}

// writeStatus takes no lock unless opts ask for one: the operator is the only writer of status.
func (p *pass) writeStatus(ctx context.Context, opts ...client.MergeFromOption) error {
	if equality.Semantic.DeepEqual(&p.o.Stored.Status, p.o.Status()) {
		return nil
	}
	now := new(metav1.NewTime(p.o.Now).Rfc3339Copy())
	base, written := p.o.Stored.DeepCopy(), p.o.Stored.DeepCopy()
	base.UID = "" // With the UID in the patch, it cannot land on a successor of the same name.
	written.Status = *p.o.Status().DeepCopy()
	written.Status.LastUpdateTime = now
	if err := p.Client.Status().Patch(ctx, written, client.MergeFromWithOptions(base, opts...)); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	p.record(func(o *lifecycle.Observation) { o.Stored, o.Status().LastUpdateTime = written, now })
	return nil
}

// addressConflict waits for no write, since wakePeers reports those.
func (p *pass) addressConflict(ctx context.Context) (string, error) {
	for _, address := range p.o.Addresses() {
		others, err := p.matching(ctx, byAddress, address, client.DisableReadYourWritesConsistency)
		clashes := func(other *v1alpha1.ManagedNode) bool { return addresses.Clash(p.o.ManagedNode, other, address) }
		if holder := admission.Holder(p.o.ManagedNode, others, clashes); err != nil || holder != "" {
			return fmt.Sprintf("ManagedNode %s reports the address %s too. Check the DHCP server, and that the template's machine ID is empty", holder, address), err
		}
	}
	return "", nil
}

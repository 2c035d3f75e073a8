package managednode

import (
	"context"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// create records the intent, then calls the cloud, then records its answer.
func (p *pass) create(ctx context.Context) (err error) {
	choice, refusal := p.o.Choose()
	if refusal != nil {
		return refusal
	}
	// Refusing early spares the cloud its own checks.
	if err := p.admit(ctx, choice.Size); err != nil {
		return err
	}
	req, committed := p.createRequest(ctx, choice, false), false
	defer p.releaseHost(&err)
	if req.Host, err = p.claimHost(ctx, req); err != nil {
		return err
	}
	result, err := p.cloud.Create(ctx, req, func(ctx context.Context, providerState string) error {
		// The claim fails if the object has changed since it was read, so no create call follows a delete, or another operator's call.
		err := p.claimMachine(ctx, func() error {
			if err := p.admit(ctx, choice.Size); err != nil {
				return err
			}
			if err := p.claimTurn(ctx); err != nil {
				return err
			}
			p.o = p.o.RecordCreate(choice, req.InstanceUID, providerState, p.Clock.Now())
			return p.claimIndex(ctx)
		})
		committed = err == nil
		return err
	})
	if p.rememberShortage(choice, problem.Of(err)); err == nil && p.o.FindsNothingToMove() {
		p.Events.Eventf(p.o.Stored, nil, corev1.EventTypeWarning, v1alpha1.ReasonNothingToMove, "Create", "spec.movedFrom names %s, which has no machine, so a new one is created", p.o.Owner.Name)
	}
	if _, leavesResources := p.cloud.(providers.GarbageCollector); committed {
		p.o = p.o.RecordCreateResult(result, err, leavesResources)
	} else if refusal := problem.Of(err); refusal != nil && refusal.FromCloud() && refusal.Stalled {
		// The cloud may have seen the machine of a node that was admitted meanwhile. That conflict ends with the node, and needs no back-off.
		if conflict := problem.Of(p.admit(ctx, choice.Size)); conflict != nil && causedByPeer(conflict) {
			return conflict
		}
	}
	return err
}

// dryRun has the cloud check the request for a replacement while the old machine still runs. It returns the replacement's size.
func (p *pass) dryRun(ctx context.Context) (v1alpha1.Size, error) {
	choice, refusal := p.o.Choose()
	if refusal != nil {
		return choice.Size, refusal
	}
	if err := p.allocateAddresses(ctx); err != nil {
		return choice.Size, err
	}
	req := p.createRequest(ctx, choice, true)
	hosts, err := p.hosts(ctx, req)
	if err != nil {
		return choice.Size, err
	}
	if len(hosts) > 0 {
		if req.Host, refusal = p.o.ChooseHost(hosts); refusal != nil {
			return choice.Size, refusal
		}
	}
	_, err = p.cloud.Create(ctx, req, nil)
	return choice.Size, err
}

func (p *pass) createRequest(ctx context.Context, choice flavors.Choice, dryRun bool) providers.CreateRequest {
	req, render := p.o.CreateRequest(choice, uuid.NewString()), p.bootData
	if dryRun {
		req.DryRun, req.ProviderState, render = true, "", p.sampleBootData
	}
	if p.o.Group.Boot == providers.BootWithCreate {
		req.Boot = func(facts providers.BootFacts) (providers.BootData, error) {
			guest := p.o.Resolved.Guest(p.o.ManagedNode)
			if facts.ProviderIDPrefix != "" {
				guest.ProviderID = facts.ProviderIDPrefix + cloudinit.InstanceIDPlaceholder
			}
			for i, assigned := range facts.Addresses {
				// Where the manifest has them all, its order decides the node's primary family.
				if len(guest.Interfaces[i].Addresses) < len(assigned) {
					guest.Interfaces[i].Addresses = assigned
				}
			}
			if p.o.Group.Nodeadm {
				return p.nodeadmBootData(guest, cloudinit.Nodeadm(facts.Nodeadm), req.DryRun)
			}
			return render(ctx, guest)
		}
	}
	return req
}

func (p *pass) configure(ctx context.Context) error {
	configurer, _ := p.cloud.(providers.Configurer) // No other cloud has an Unconfigured machine.
	return configurer.Configure(ctx, p.o.Machine)
}

package managednode

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers"
)

// admit says whether a machine of the size fits beside the others. The answer is final only within a claim.
func (p *pass) admit(ctx context.Context, size v1alpha1.Size) (err error) {
	var (
		mn        = p.o.ManagedNode
		conflicts admission.Conflicts
		opts      []client.ListOption
	)
	if !p.competes() {
		opts = append(opts, client.DisableReadYourWritesConsistency)
	}
	if conflicts.SameName, err = p.matching(ctx, byNodeName, spec.NodeName(mn), opts...); err != nil {
		return err
	}
	if wanted := p.o.Resolved.StaticAddresses(); len(wanted) > 0 {
		if conflicts.Allocator, err = p.holdersOf(ctx, wanted); err != nil {
			return err
		}
	}
	if p.o.Group.Spec.Limits.Total != (v1alpha1.Totals{}) {
		members, err := p.matching(ctx, byGroup, p.o.Group.Name)
		if err != nil {
			return err
		}
		for i := range members {
			if members[i].Name != mn.Name {
				conflicts.Usage = conflicts.Usage.Add(1, spec.UsageOf(&members[i].Status))
			}
		}
	}
	return conflicts.Admit(mn, p.o.Resolved, size).Err()
}

// holdersOf returns an allocator that knows only who has the wanted addresses. It can check those, and must not allocate.
func (p *pass) holdersOf(ctx context.Context, wanted []string) (addresses.Allocator, error) {
	var (
		others []v1alpha1.ManagedNode
		nodes  []corev1.Node
	)
	for _, address := range wanted {
		found, err := p.matching(ctx, byAddress, address)
		var list corev1.NodeList
		if err == nil {
			err = p.Client.List(ctx, &list, client.MatchingFields{byAddress: address}, client.UnsafeDisableDeepCopy)
		}
		if err != nil {
			return addresses.Allocator{}, err
		}
		others, nodes = append(others, found...), append(nodes, list.Items...)
	}
	return p.allocator(ctx, others, nodes)
}

func (p *pass) allocator(ctx context.Context, others []v1alpha1.ManagedNode, nodes []corev1.Node) (addresses.Allocator, error) {
	var groups v1alpha1.NodeGroupList
	err := p.listAll(ctx, &groups)
	allocator := addresses.NewAllocator(p.o.ManagedNode, others, nodes, groups.Items)
	allocator.Networks = p.networks
	return allocator, err
}

// identifyNetworks learns the other names of the node's secondary networks. It calls the cloud, so it must precede a claim.
func (p *pass) identifyNetworks(ctx context.Context) error {
	p.networks = nil
	for _, name := range p.o.Resolved.SecondaryNetworks() {
		found, err := p.Clouds.Identify(ctx, p.cloud, p.revision, name)
		if providers.KindOf(err) == providers.Invalid {
			continue // The create call says what is wrong.
		} else if err != nil {
			return err
		}
		found.Kind, found.Name = name.Kind, name.Text
		p.networks = append(p.networks, found)
	}
	return nil
}

func (p *pass) allocateAddresses(ctx context.Context) error {
	if !p.o.Resolved.NeedsAllocation() {
		return nil
	}
	return p.claim(ctx, func() error {
		var (
			all   v1alpha1.ManagedNodeList
			nodes corev1.NodeList
		)
		if err := p.listAll(ctx, &all, &nodes); err != nil {
			return err
		}
		allocator, err := p.allocator(ctx, all.Items, nodes.Items)
		if err != nil {
			return err
		}
		var refusal *problem.Problem
		p.o, refusal = p.o.Allocate(allocator)
		return refusal.Err()
	})
}

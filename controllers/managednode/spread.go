package managednode

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/providers"
)

func spreadGroup(mn *v1alpha1.ManagedNode) []string {
	if mn.Spec.Spread == nil {
		return nil
	}
	return []string{string(mn.Spec.Spread.Group)}
}

func (p *pass) readSpread(ctx context.Context) error {
	if err := p.readSpreadMembers(ctx, client.DisableReadYourWritesConsistency); err != nil {
		return err
	}
	if rule := p.o.SpreadRule(); rule != nil && p.memory.rule == p.describeRule(rule) {
		p.record(func(o *lifecycle.Observation) {
			o.RuleValidFor = p.memory.ruleSeen.Add(lifecycle.RuleRecheck).Sub(o.Now)
		})
	}
	return nil
}

func (p *pass) readSpreadMembers(ctx context.Context, opts ...client.ListOption) error {
	for _, group := range spreadGroup(p.o.ManagedNode) {
		all, err := p.matching(ctx, bySpread, group, opts...)
		if err != nil {
			return err
		}
		var members []lifecycle.SpreadMember
		for i := range all {
			if all[i].Name != p.o.ManagedNode.Name {
				members = append(members, lifecycle.SpreadMemberOf(&all[i]))
			}
		}
		p.record(func(o *lifecycle.Observation) { o.SpreadMembers = members })
	}
	return nil
}

// hosts returns those that could take the machine, or none for a node that has no spread group.
func (p *pass) hosts(ctx context.Context, req providers.CreateRequest) ([]string, error) {
	spreader, ok := p.cloud.(providers.Spreader)
	if !ok || p.o.ManagedNode.Spec.Spread == nil {
		return nil, nil
	}
	req.Host = ""
	return spreader.Hosts(ctx, req)
}

// claimHost records the host of a new member of a spread group, so that members which are created together see each other.
func (p *pass) claimHost(ctx context.Context, req providers.CreateRequest) (string, error) {
	hosts, err := p.hosts(ctx, req)
	if len(hosts) == 0 {
		return "", err
	}
	err = p.claim(ctx, func() error {
		if err := p.readSpreadMembers(ctx); err != nil {
			return err
		}
		host, refusal := p.o.ChooseHost(hosts)
		p.o = p.o.RecordHost(host)
		return refusal.Err()
	})
	return p.o.Status().Host, err
}

// releaseHost frees the host of a node whose create call was refused. One that only waits for its turn keeps it.
func (p *pass) releaseHost(err *error) {
	if !p.o.ManagedNode.HasMachine() && providers.KindOf(*err) != providers.Queued {
		p.o = p.o.RecordHost("")
	}
}

func (p *pass) describeRule(rule *providers.SpreadRule) string {
	return fmt.Sprint(*rule, p.o.Machine.ProviderID)
}

// updateSpreadRule records the rule before the cloud has it, so that the machine is taken out of it whatever happens next.
// Members that join together do so under the claim, so the later one knows of the earlier.
func (p *pass) updateSpreadRule(ctx context.Context) error {
	keeper, _ := p.cloud.(providers.RuleKeeper) // The conformance suite checks this for SpreadRules.
	rule := p.o.SpreadRule()
	if !rule.Leave && p.o.MachineRecord().SpreadRule == "" {
		err := p.claim(ctx, func() error {
			p.o = p.o.RecordRule(rule.Group)
			return p.readSpreadMembers(ctx)
		})
		if err != nil {
			return err
		}
		rule = p.o.SpreadRule()
	}
	done, err := keeper.UpdateRule(ctx, *rule)
	switch {
	case err != nil || !done:
		return err
	case rule.Leave:
		p.o, p.memory.rule = p.o.RecordRule(""), ""
	default:
		p.memory.rule, p.memory.ruleSeen = p.describeRule(rule), p.o.Now
	}
	return nil
}

package managednode

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
)

func (p *pass) readToken(ctx context.Context) error {
	o := p.o
	if o.Group != nil && o.Group.Spec.Bootstrap == nil || p.memory.tokenless && !o.Deleting() {
		return nil
	}
	token, err := p.Tokens.Get(ctx, o.Owner)
	if apierrors.IsForbidden(err) && (o.Group == nil || o.MachineRecord() == nil) {
		// Where the cloud joins all nodes, the operator may have no right to tokens. Then it has made none.
		return nil
	}
	if err == nil {
		p.setToken(token)
	}
	return err
}

func (p *pass) setToken(token *jointoken.Token) {
	p.token, p.memory.tokenless = token, token == nil
	p.record(func(o *lifecycle.Observation) {
		if o.Token = nil; token != nil {
			o.Token = &lifecycle.Token{Serial: token.Serial(), RenewAt: token.RenewAt()}
		}
	})
}

func (p *pass) mintToken(ctx context.Context) error {
	if err := p.forgetNodePassword(ctx); err != nil {
		return err
	}
	use := bootstrap.TokenUse(p.o.Group.NodeGroup)
	use.Certificates = p.o.ManagedNode.Spec.ControlPlane && p.controlPlane.Certificates() != nil
	p.memory.tokenless = false // A call that fails may have made one.
	token, err := p.Tokens.Mint(ctx, p.o.Owner, use, p.Clock.Now())
	if err == nil {
		p.setToken(token)
	}
	return err
}

func (p *pass) renewToken(ctx context.Context) error { return p.Tokens.Renew(ctx, p.token, p.o.Now) }

func (p *pass) revokeToken(ctx context.Context) error {
	err := p.Tokens.Revoke(ctx, p.token)
	if err == nil && p.token != nil {
		p.setToken(nil)
	}
	return err
}

// forgetNodePassword lets a new machine have the name, unless another machine's Node has it.
func (p *pass) forgetNodePassword(ctx context.Context) error {
	o := p.o
	if o.Group == nil || o.MachineRecord() == nil || o.ConflictingNode != nil {
		return nil
	}
	if name := bootstrap.NodePassword(o.Group.NodeGroup, spec.NodeName(o.ManagedNode)); name != "" {
		return p.Tokens.RemoveSecret(ctx, name)
	}
	return nil
}

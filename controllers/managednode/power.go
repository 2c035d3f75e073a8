package managednode

import (
	"context"

	"github.com/managednode/operator/providers"
)

var errNoPowerControl = providers.Errorf(providers.Invalid, "the cloud cannot start, stop or resize a machine")

func setPower(action providers.PowerAction) func(*pass, context.Context) error {
	return func(p *pass, ctx context.Context) error {
		if manager, ok := p.cloud.(providers.PowerManager); ok {
			return manager.SetPower(ctx, p.o.Machine, action)
		}
		return errNoPowerControl
	}
}

func (p *pass) shutDown(ctx context.Context) error {
	err := setPower(providers.ShutDown)(p, ctx)
	// A request that never got through is made again. One that the guest cannot follow leads to a power-off.
	if !hadNoEffect(err) && providers.KindOf(err) != providers.Unavailable {
		p.o = p.o.RecordShutdown()
	}
	return err
}

func (p *pass) powerOn(ctx context.Context) error {
	err := setPower(providers.PowerOn)(p, ctx)
	p.o = p.o.RecordRefusedStart(err)
	return err
}

func (p *pass) restart(ctx context.Context) error {
	action := p.o.RestartAction()
	if action == providers.Reset {
		if err := p.takeTurn(ctx); err != nil {
			return err
		}
	}
	err := setPower(action)(p, ctx)
	p.o = p.o.RecordRestart(err)
	return err
}

func (p *pass) resize(ctx context.Context) error {
	var err error = errNoPowerControl
	if manager, ok := p.cloud.(providers.PowerManager); ok {
		target := p.o.Operation().Target
		err = manager.Resize(ctx, p.o.Machine, target.Given, target.Flavor)
	}
	var recorded bool
	if p.o, recorded = p.o.RecordResize(err); recorded {
		return nil
	}
	return err
}

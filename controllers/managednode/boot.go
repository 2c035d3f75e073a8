package managednode

import (
	"context"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

func (p *pass) bootstrapper() providers.Bootstrapper {
	bootstrapper, _ := p.cloud.(providers.Bootstrapper) // The conformance suite checks this for BootAfterCreate.
	return bootstrapper
}

// boot gives the machine its boot data, and starts it.
func (p *pass) boot(ctx context.Context) error {
	if p.o.EditedBeforeBoot() {
		err := p.claim(ctx, func() error {
			p.o = p.o.RecordEdit()
			return p.admit(ctx, p.o.Resolved.Size)
		})
		if err != nil {
			return err
		}
	}
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	req := p.o.CreateRequest(flavors.Choice(p.o.Resolved.Requirements), "")
	return p.bootstrapper().Boot(ctx, req, func(m *providers.Machine, macs []string) (data providers.BootData, err error) {
		guest := p.o.Resolved.Guest(p.o.ManagedNode)
		guest.ProviderID = m.ProviderID
		for i, mac := range macs {
			guest.Interfaces[i].MAC = mac
		}
		if data, err = p.bootData(ctx, guest); err == nil {
			data.Metadata, err = cloudinit.Metadata(guest)
		}
		if err == nil {
			data.NetworkConfig, err = cloudinit.NetworkConfig(guest)
		}
		return data, err
	})
}

func (p *pass) wipeUserData(ctx context.Context) error {
	return p.bootstrapper().WipeUserData(ctx, p.o.Owner)
}

// bootData mints the token, as late as the cloud allows, and renders the user data with it.
func (p *pass) bootData(ctx context.Context, guest cloudinit.Machine) (data providers.BootData, err error) {
	if p.token == nil {
		if err := p.mintToken(ctx); err != nil {
			return data, err
		}
	}
	var certificateKey string
	if guest.ControlPlane {
		if files := p.controlPlane.Certificates(); files != nil {
			if err := p.Tokens.Publish(ctx, p.token, files); err != nil {
				return data, err
			}
		}
		certificateKey = p.token.CertificateKey()
	}
	if data, err = p.render(ctx, guest, p.token.Value(), certificateKey); err == nil {
		data.ID, p.o = p.token.Serial(), p.o.RecordBootData()
	}
	return data, err
}

// sampleBootData has the size of the real boot data. It mints no token, since the old machine still runs.
func (p *pass) sampleBootData(ctx context.Context, guest cloudinit.Machine) (providers.BootData, error) {
	return p.render(ctx, guest, "sample.0000000000000000", strings.Repeat("0", 64))
}

// nodeadmBootData needs no token.
func (p *pass) nodeadmBootData(guest cloudinit.Machine, nodeadm cloudinit.Nodeadm, dryRun bool) (providers.BootData, error) {
	data, err := p.userData(guest, nodeadm)
	if err == nil && !dryRun {
		p.o = p.o.RecordBootData()
	}
	return data, err
}

func (p *pass) render(ctx context.Context, guest cloudinit.Machine, token, certificateKey string) (data providers.BootData, err error) {
	var distribution cloudinit.Distribution
	if guest.ControlPlane {
		distribution, err = p.controlPlane.Resolve(ctx, token, certificateKey)
	} else {
		distribution, err = p.Bootstrap.Resolve(ctx, p.o.Group.NodeGroup, token)
	}
	if err != nil {
		return data, err
	}
	return p.userData(guest, distribution)
}

func (p *pass) userData(guest cloudinit.Machine, distribution cloudinit.Distribution) (data providers.BootData, err error) {
	if guest.Guest, err = p.o.Group.GuestSettings(p.guestSecrets); err != nil {
		return data, err
	}
	if data.UserData, err = cloudinit.UserData(guest, distribution); err != nil {
		return data, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "the cloudInit or extraConfig of NodeGroup %s: %v", p.o.Group.Name, err)
	}
	return data, nil
}

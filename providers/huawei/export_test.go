package huawei

import (
	"context"
	"net"

	"github.com/managednode/operator/providers"
)

// Provider is the provider with the controls that tests need.
type Provider struct{ *cceProvider }

// New returns what Factory.New does.
func New(options providers.Options) *Provider { return &Provider{newProvider(options)} }

// DialWith has all calls go through dial, and none through a proxy.
func (p *Provider) DialWith(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Provider {
	p.transport.Proxy, p.transport.DialContext = nil, dial
	return p
}

// DialForEachCall keeps no connection open between calls.
func (p *Provider) DialForEachCall() { p.transport.DisableKeepAlives = true }

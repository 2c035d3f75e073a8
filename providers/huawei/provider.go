// Package huawei creates nodes through Huawei's Cloud Container Engine (CCE), which joins them to its cluster.
//
// CCE returns neither labels nor tags, so the ownership tag is in the node's name.
// One list of the cluster serves all observations; a deletion reads its node live.
package huawei

import (
	"net/http"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the Huawei CCE provider.
var Factory = providers.Factory{
	Describe: describe,
	New:      func(options providers.Options) providers.Provider { return newProvider(options) },
}

type cceProvider struct {
	pool.Pool[endpoint, *session]
	options   providers.Options
	transport *http.Transport
	prices    priceList
}

func newProvider(options providers.Options) *cceProvider {
	// The SDK's own transport ignores the proxy variables, and would not outlive a call.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 45 * time.Second}
	return &cceProvider{options: options, transport: transport, prices: priceList{quotes: map[priceKey]quote{}}}
}

// Open implements providers.Provider. Groups with the same cluster and credentials share a session.
// What only a new node needs is checked later, so that a mistake in it never blocks a deletion.
func (p *cceProvider) Open(group string, spec v1alpha1.Provider, secrets map[string]providers.Secret) (providers.Cloud, error) {
	cce := spec.HuaweiCCE
	e, err := newEndpoint(cce, secrets[string(cce.CredentialsSecret)])
	if err != nil {
		return nil, err
	}
	return p.View(group, spec, secrets, e,
		func() *session {
			return newSession(newClient(e, p.transport, p.options.Clock), &p.prices, p.options)
		},
		func(s *session) providers.Cloud {
			return newCloud(s, template{withDefaults(cce), secrets[string(cce.PasswordSecret)].Text(passwordKey)})
		})
}

// Shutdown implements providers.Provider.
func (p *cceProvider) Shutdown() {
	p.Pool.Shutdown()
	p.transport.CloseIdleConnections()
}

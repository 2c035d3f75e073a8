// Package huawei has Huawei's Cloud Container Engine (CCE) make nodes and join them to its cluster.
//
// CCE gives back neither labels nor tags, so the mark is in the node's name.
// One list of the cluster serves all observations; a deletion reads its node live.
package huawei

import (
	"net/http"
	"time"

	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Provider is the Huawei CCE provider.
type Provider struct {
	pool.Pool[endpoint, *session]
	clock     clock.Clock
	interval  time.Duration
	transport *http.Transport
	prices    priceLists
}

// New returns a provider that lists a cluster every interval while one of its nodes is changing.
func New(c clock.Clock, interval time.Duration) *Provider {
	// The SDK's own transport ignores the proxy variables, and would not outlive a call.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 45 * time.Second}
	return &Provider{clock: c, interval: interval, transport: transport}
}

// Serves implements providers.Provider.
func (*Provider) Serves(spec v1alpha1.Provider) bool { return spec.HuaweiCCE != nil }

// SecretNames implements providers.Provider.
func (*Provider) SecretNames(spec v1alpha1.Provider) (names []string) {
	credentials, password := spec.HuaweiCCE.CredentialsSecret, spec.HuaweiCCE.PasswordSecret
	if credentials != "" {
		names = append(names, string(credentials))
	}
	if password != "" && password != credentials {
		names = append(names, string(password))
	}
	return names
}

// Open implements providers.Provider. Groups with the same cluster and credentials share a session.
// What only a new node needs is judged later, so that a mistake in it keeps no node from being deleted.
func (p *Provider) Open(group string, spec v1alpha1.Provider, secrets map[string]providers.Secret) (providers.Cloud, error) {
	cce := spec.HuaweiCCE
	e, err := newEndpoint(cce, secrets[string(cce.CredentialsSecret)])
	if err != nil {
		return nil, err
	}
	return p.View(group, spec, secrets, e,
		func() *session {
			return newSession(newClient(e, p.transport, p.clock), p.prices.of(e), p.clock, p.interval, p.Notify)
		},
		func(s *session) providers.Cloud {
			return newCloud(s, template{cce.WithDefaults(), secrets[string(cce.PasswordSecret)].Text(passwordKey)})
		})
}

// Shutdown implements providers.Provider.
func (p *Provider) Shutdown() {
	p.Pool.Shutdown()
	p.transport.CloseIdleConnections()
}

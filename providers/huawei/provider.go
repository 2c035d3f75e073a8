// Package huawei creates nodes through Huawei's Cloud Container Engine (CCE), which joins them to its cluster.
//
// CCE returns neither labels nor tags, so the ownership tag is in the node's name.
// One list of the cluster serves all observations; a deletion reads its node live.
package huawei

import (
	"net/http"
	"time"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the Huawei CCE provider. Groups with the same cluster and credentials share a session.
var Factory = providers.Factory{
	Describe: describe,
	New:      func(options providers.Options) providers.Provider { return newProvider(options) },
}

type cceProvider struct {
	*pool.Pool[endpoint, *session]
	transport *http.Transport
}

func newProvider(options providers.Options) *cceProvider {
	// The SDK's own transport ignores the proxy variables, and would not outlive a call.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 45 * time.Second}
	prices := &priceList{quotes: map[priceKey]quote{}}
	open := func(e endpoint) *session { return newSession(newClient(e, transport, options.Clock), prices, options) }
	return &cceProvider{pool.New(newEndpoint, open, newCloud), transport}
}

// Shutdown implements providers.Provider.
func (p *cceProvider) Shutdown() {
	p.Pool.Shutdown()
	p.transport.CloseIdleConnections()
}

// Package bizfly makes machines through the API gateway of Bizfly Cloud.
//
// The gateway fronts OpenStack but speaks a protocol of its own, so of gophercloud only the core
// client is used. One list of servers serves all nodes of a session. A server is read again before it is changed.
package bizfly

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the Bizfly Cloud provider.
var Factory = providers.Factory{
	Describe: describe,
	New:      func(options providers.Options) providers.Provider { return &provider{options: options} },
}

type provider struct {
	pool.Pool[endpoint, *session]
	options providers.Options
}

// Open implements providers.Provider. Groups with the same endpoint, region, project and credentials share a session.
func (p *provider) Open(group string, spec v1alpha1.Provider, secrets map[string]providers.Secret) (providers.Cloud, error) {
	e, err := newEndpoint(spec.Bizfly, secrets[string(spec.Bizfly.CredentialsSecret)])
	if err != nil {
		return nil, err
	}
	return p.View(group, spec, secrets, e,
		func() *session { return newSession(e, p.options) },
		func(s *session) providers.Cloud { return newCloud(s, spec.Bizfly, secrets) })
}

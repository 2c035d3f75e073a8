// Package bizfly makes machines through the API gateway of Bizfly Cloud.
//
// The gateway fronts OpenStack but speaks a protocol of its own, so of gophercloud only the core
// client is used. One list of servers serves all nodes of a session. A server is read again before it is changed.
package bizfly

import (
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the Bizfly Cloud provider. Groups with the same endpoint, region, project and credentials share a session.
var Factory = providers.Factory{Describe: describe, New: newProvider}

func newProvider(options providers.Options) providers.Provider {
	return pool.New(newEndpoint, func(e endpoint) *session { return newSession(e, options) }, newCloud)
}

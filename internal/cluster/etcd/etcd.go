// Package etcd reads the members of a cluster's etcd, and removes one.
package etcd

import (
	"context"

	"github.com/managednode/operator/internal/lifecycle/quorum"
)

// Cluster is an etcd that runs on the control-plane nodes.
type Cluster interface {
	Members(ctx context.Context) (quorum.Members, error)
	// Remove takes the next step in removing m. It is repeated until Members no longer has it.
	Remove(ctx context.Context, m quorum.Member, all quorum.Members) error
}

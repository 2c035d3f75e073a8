package managednode

import (
	"cmp"
	"context"

	"github.com/google/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

func (p *pass) adopt(ctx context.Context) error {
	adopter, ok := p.cloud.(providers.Adopter)
	if !ok {
		return problem.Stalledf(v1alpha1.ReasonCannotAdopt, "The cloud of NodeGroup %s cannot adopt a machine", p.o.Group.Name)
	}
	node, providerID := p.o.NodeToAdopt, p.o.ManagedNode.Spec.ProviderID
	req := providers.AdoptRequest{Owner: p.o.Owner, InstanceUID: uuid.NewString(), ProviderID: cmp.Or(providerID, node.Spec.ProviderID), SystemUUID: node.Status.NodeInfo.SystemUUID}
	if providerID == "" {
		req.Name = node.Name
	}
	return adopter.Adopt(ctx, req)
}

// bind completes the record of a machine that was found, and not created.
func (p *pass) bind(ctx context.Context) error {
	if err := p.disown(ctx); err != nil {
		return err
	}
	return p.claim(ctx, func() error { return p.claimIndex(ctx) })
}

// disown keeps Kubernetes' garbage collector from deleting a Node along with this object.
func (p *pass) disown(ctx context.Context) error {
	for _, node := range p.o.LegacyOwnedNodes() {
		if _, err := p.patchNode(ctx, node, nodes.Disown(node)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

package huawei

import (
	"context"
	"errors"
	"net/http"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
)

// Delete implements providers.Cloud. CCE also deletes the server and the disks that it created with the node.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	// An empty ID would address the whole collection.
	if m.ProviderID == "" {
		return providers.Errorf(providers.NotFound, "the machine of %s has no CCE node ID", m.Owner.Name)
	}
	return c.deletes.Do(ctx, func() error {
		defer c.poller.Touch(m.Owner)
		n, err := c.showNode(ctx, m.ProviderID)
		if n == nil {
			return err
		}
		if n.tag.key != keyOf(m.Owner) {
			return providers.Errorf(providers.NotFound, "the CCE node %s does not have the ownership tag of %s, so it is left alone", n.name, m.Owner.Name)
		}
		// Delete even a node that is Deleting, since it may only have failed.
		_, err = callCCE(ctx, c.client, (*cce.CceClient).DeleteNode, &model.DeleteNodeRequest{ClusterId: c.cluster, NodeId: n.uid})
		switch {
		case err == nil, n.phase == deleting && refusedForState(err):
			c.deletions.Set(n.uid, nil, deleteTimeout)
		case !hasStatus(err, http.StatusNotFound):
			return classify("delete the CCE node "+n.name, err)
		}
		return nil
	})
}

// refusedForState reports whether CCE may have refused only because the deletion is in progress.
func refusedForState(err error) bool {
	r, ok := errors.AsType[*apiError](err)
	if !ok || !httpapi.Refused(r.status) {
		return false
	}
	kind := r.errorClass().kind
	return kind == providers.Unavailable || kind == providers.Invalid
}

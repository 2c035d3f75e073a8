package huawei

import (
	"context"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
)

// Create implements providers.Cloud. The handle is <node ID>/<job ID>, of which either may be missing.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, err error) {
	name := newTag(req.Owner, req.InstanceUID).String()
	if _, ok := parseTag(name); !ok {
		return result, providers.Errorf(providers.Failed, "the instance UID %q is not a UUID, so the node could not be found again", req.InstanceUID)
	}
	spec, err := c.template.nodeSpec(req)
	if err != nil {
		return result, err
	}
	if req.DryRun {
		return result, c.preflight(ctx, req, spec)
	}
	demand := gate.Demand{VCPUs: req.Size.VCPUs, MemoryMiB: req.Size.MemorySizeInMb, DiskGiB: spec.RootVolume.Size}
	// The lookups are inside the gate, so that a queued request costs no calls.
	err = c.creates.Create(ctx, &c.quota, demand, func() (err error) {
		if spec.NodeNicSpec, err = c.resolveNICs(ctx, req.NICs); err != nil {
			return err
		}
		// The cluster is immutable, so there is no other place to look.
		if err := commit(ctx, ""); err != nil {
			return err
		}
		defer c.poller.Touch(req.Owner)
		result, err = c.createNode(ctx, name, spec)
		return err
	})
	return result, err
}

func (c *client) createNode(ctx context.Context, name string, spec *model.NodeSpec) (result providers.CreateResult, err error) {
	reply, err := callCCE(ctx, c, (*cce.CceClient).CreateNode, &model.CreateNodeRequest{
		ClusterId: c.cluster,
		Body:      &model.NodeCreateRequest{Kind: "Node", ApiVersion: "v3", Metadata: &model.NodeMetadata{Name: &name}, Spec: spec},
	})
	if err == nil {
		if uid, job := value(value(reply.Metadata).Uid), value(value(reply.Status).JobID); uid != "" || job != "" {
			return providers.CreateResult{Handle: uid + "/" + job, ProviderID: uid}, nil
		}
		err = errEmptyReply
	}
	if mayHaveCreated(err) {
		return result, providers.Errorf(providers.OutcomeUnknown, "CCE may or may not have created the node %s: %s; the operator looks for it before trying again", name, errorText(err))
	}
	return result, classify("create a node as "+spec.Flavor+" in "+spec.Az, err)
}

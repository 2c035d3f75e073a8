package huawei

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// receipt is CCE's answer to an order, and our handle. Either part may be missing.
type receipt struct{ uid, job string }

func (r receipt) String() string { return r.uid + "/" + r.job }

func parseReceipt(handle string) (r receipt) {
	r.uid, r.job, _ = strings.Cut(handle, "/")
	return r
}

// Create implements providers.Cloud.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (handle string, err error) {
	name := newMark(req.Owner, req.InstanceUID).String()
	if _, ok := parseMark(name); !ok {
		return "", providers.Errorf(providers.Failed, "the incarnation %q is no UUID, so the node could not be found again", req.InstanceUID)
	}
	spec, err := c.template.nodeSpec(req)
	if err != nil {
		return "", err
	}
	if req.DryRun {
		return "", c.dryRun(ctx, req, spec, commit)
	}
	wanted := demand{req.Size.VCPUs, req.Size.MemorySizeInMb, spec.RootVolume.Size}
	// A quota's refusal bypasses the gate, which would pause smaller orders too.
	var overQuota error
	// The look-ups are inside the gate, so that orders which wait their turn cost no calls.
	err = c.creates.Do(ctx, func() (err error) {
		if overQuota = c.overQuota.find(wanted, c.clock.Now()); overQuota != nil {
			return nil
		}
		if spec.NodeNicSpec, err = c.connect(ctx, req.NICs); err != nil {
			return err
		}
		// The cluster is immutable, so there is no other place to look.
		if err := commit(ctx, ""); err != nil {
			return err
		}
		defer c.poller.Touch(req.Owner)
		handle, err = c.order(ctx, name, spec)
		if refused, ok := errors.AsType[*providers.Error](err); ok && refused.Reason == v1alpha1.ReasonQuotaExceeded {
			overQuota = c.overQuota.add(wanted, *refused, c.clock.Now())
			return nil
		}
		return err
	})
	return handle, cmp.Or(err, overQuota)
}

// dryRun runs its checks outside the gate, so that neither their time nor their findings hold up other orders.
func (c *cloud) dryRun(ctx context.Context, req providers.CreateRequest, spec *model.NodeSpec, commit providers.Commit) error {
	err := c.creates.Do(ctx, func() (err error) {
		spec.NodeNicSpec, err = c.connect(ctx, req.NICs)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.preflight(ctx, req, spec); err != nil {
		return err
	}
	return commit(ctx, "")
}

// Promise implements providers.Promiser.
func (*cloud) Promise(_ providers.CreateRequest, handle string) string {
	return parseReceipt(handle).uid
}

func (c *client) order(ctx context.Context, name string, spec *model.NodeSpec) (handle string, err error) {
	reply, err := call(ctx, c, cceService, func(sdk *core.HcHttpClient) (*model.CreateNodeResponse, error) {
		return cce.NewCceClient(sdk).CreateNode(&model.CreateNodeRequest{
			ClusterId: c.cluster,
			Body:      &model.NodeCreateRequest{Kind: "Node", ApiVersion: "v3", Metadata: &model.NodeMetadata{Name: &name}, Spec: spec},
		})
	})
	if err == nil {
		if r := (receipt{uid: value(value(reply.Metadata).Uid), job: value(value(reply.Status).JobID)}); r != (receipt{}) {
			return r.String(), nil
		}
		err = errHollow
	}
	if mayHaveOrdered(err) {
		return "", providers.Errorf(providers.OutcomeUnknown, "CCE may or may not have taken the order for %s: %s; the node is looked for before it is ordered again", name, describe(err))
	}
	return "", classify("order "+spec.Flavor+" in "+spec.Az, err)
}

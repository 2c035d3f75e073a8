package huawei

import (
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
)

// check looks for a reason why CCE would refuse a node. A typed error is such a reason; any other says that it could not look.
type check struct {
	subject string
	run     func(context.Context) error
}

// runChecks returns the first problem. A check that the account or the network does not allow is skipped.
// So is one that meets an outage, unless strict is set.
func runChecks(ctx context.Context, strict bool, checks ...check) error {
	for _, c := range checks {
		err := c.run(ctx)
		_, down := errors.AsType[outage](err)
		switch {
		case err == nil:
		case providers.KindOf(err) != "", down && strict, ctx.Err() != nil:
			return classify("check "+c.subject, err)
		case strict:
			logr.FromContextOrDiscard(ctx).Info("Skipping a check before a replacement", "subject", c.subject, "reason", errorText(err))
		default:
			logr.FromContextOrDiscard(ctx).V(1).Info("Skipping a check of the group", "subject", c.subject, "reason", errorText(err))
		}
	}
	return nil
}

// referenceChecks cover what the group names. zone is empty for the group as a whole.
func (c *cloud) referenceChecks(zone string, rootGiB int32) []check {
	return []check{
		{"the key pair", c.checkKeyPair},
		{"the image", func(ctx context.Context) error { return c.checkImage(ctx, rootGiB) }},
		{"the agency", c.checkAgency},
		{"the volume types", func(ctx context.Context) error { return c.checkVolumeTypes(ctx, zone) }},
	}
}

// checkReferences is for the group. A good result lasts as long as the catalog does.
func (c *cloud) checkReferences(ctx context.Context) error {
	_, err := memo.Get(c.checks, "references", func() (bool, error) {
		return true, runChecks(ctx, false, c.referenceChecks("", maxRoot)...)
	})
	return err
}

// replacement is a node that is to be created once the old one is gone.
type replacement struct {
	providers.CreateRequest
	spec *model.NodeSpec
	// old is zero if the owner has no node any more. others are the cluster's other nodes.
	old    node
	others []node
}

// preflight checks all that can be known about a replacement before the old node is deleted. CCE has no dry run. Nothing is cached.
// The checks run outside the gate, so that they neither delay nor pause create calls.
func (c *cloud) preflight(ctx context.Context, req providers.CreateRequest, spec *model.NodeSpec) error {
	err := c.creates.Do(ctx, func() (err error) {
		spec.NodeNicSpec, err = c.resolveNICs(ctx, req.NICs)
		return err
	})
	if err != nil {
		return err
	}
	cluster, err := c.showCluster(ctx)
	if err != nil {
		return err
	}
	nodes, err := c.allNodes(ctx)
	if err != nil {
		return classify("list the cluster's nodes", err)
	}
	r := replacement{CreateRequest: req, spec: spec, others: nodes}
	if i := slices.IndexFunc(nodes, func(n node) bool { return n.tag.key == keyOf(req.Owner) }); i >= 0 {
		r.old = nodes[i]
		r.others = slices.DeleteFunc(nodes, func(n node) bool { return n.uid == r.old.uid })
	}
	if err := cluster.checkNodeLimit(len(r.others)); err != nil {
		return err
	}
	if err := c.checkFlavor(ctx, cluster, req); err != nil {
		return err
	}
	return runChecks(ctx, true, append(c.referenceChecks(req.Zone, value(spec.RootVolume).Size),
		check{"the fixed address", func(ctx context.Context) error { return c.checkFixedAddress(ctx, r) }},
		check{"the free addresses", func(ctx context.Context) error { return c.checkFreeAddresses(ctx, r) }},
		check{"the ECS quotas", func(ctx context.Context) error { return c.checkServerQuotas(ctx, r) }},
		check{"the EVS quotas", func(ctx context.Context) error { return c.checkVolumeQuotas(ctx, r) }},
	)...)
}

func (c *cloud) checkFlavor(ctx context.Context, cluster cluster, req providers.CreateRequest) error {
	flavors, err := c.flavors(ctx, req.Zone)
	if err != nil {
		return classify("list the flavors of "+req.Zone, err)
	}
	available := func(f flavor) bool {
		onSale, _ := f.sale(req.Zone)
		return f.name == req.Flavor && onSale && f.suits(cluster)
	}
	if !slices.ContainsFunc(flavors, available) {
		return providers.Errorf(providers.SoldOut, "the flavor %s is not on sale in %s; wait, or choose another flavor or zone", req.Flavor, req.Zone)
	}
	return nil
}

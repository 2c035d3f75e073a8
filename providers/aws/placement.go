package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/managednode/operator/providers"
)

// A required spread puts each member on a rack of its own, of which a zone has seven.
// Any other has EC2 share the members out among seven partitions, which have no rack in common.

func placementPrefix(cluster string) string {
	return fmt.Sprintf("managednode.%.6x.", sha256.Sum256([]byte(cluster)))
}

func strategyOf(req providers.CreateRequest) types.PlacementStrategy {
	if req.Spread.IsRequired() {
		return types.PlacementStrategySpread
	}
	return types.PlacementStrategyPartition
}

// placementGroupName is empty for a node that is in no spread group.
func placementGroupName(req providers.CreateRequest) string {
	if req.Spread == nil {
		return ""
	}
	return fmt.Sprint(placementPrefix(req.Owner.Cluster), req.Spread.Group, ".", strategyOf(req))
}

func (i instance) ownPlacementGroup() string {
	if strings.HasPrefix(i.placementGroup, placementPrefix(i.owner().Cluster)) {
		return i.placementGroup
	}
	return ""
}

// host stands for the instance's rack or partition, since EC2 does not name hosts.
func (i instance) host() string {
	switch {
	case i.ownPlacementGroup() == "":
		return ""
	case i.partition > 0:
		return fmt.Sprintf("%s/partition-%d", i.zone, i.partition)
	}
	return i.zone + "/rack-of-" + i.id
}

func (c *cloud) ensurePlacementGroup(ctx context.Context, req providers.CreateRequest) (*types.Placement, error) {
	name := placementGroupName(req)
	if name == "" {
		return nil, nil
	}
	in := ec2.CreatePlacementGroupInput{
		GroupName: &name, Strategy: strategyOf(req), TagSpecifications: c.withGroupTags(tags{tagCluster: req.Owner.Cluster}).on(types.ResourceTypePlacementGroup),
	}
	if in.Strategy == types.PlacementStrategyPartition {
		in.PartitionCount = new(int32(7))
	}
	if err := send(ctx, c.client, c.ec2().CreatePlacementGroup, in); err != nil && codeOf(err) != "InvalidPlacementGroup.Duplicate" {
		return nil, err
	}
	return &types.Placement{GroupName: &name}, nil
}

// orphans names the placement group of an instance that is gone, if that has no other member.
func (c *cloud) orphans(ctx context.Context, state providerState) (names []string, _ error) {
	name := state.PlacementGroup
	if name == "" {
		return nil, nil
	}
	err := c.reads.Do(ctx, func() error {
		out, err := call(ctx, c.client, c.ec2().DescribePlacementGroups, &ec2.DescribePlacementGroupsInput{Filters: []types.Filter{filter("group-name", name)}})
		if err != nil || !slices.ContainsFunc(out.PlacementGroups, func(g types.PlacementGroup) bool {
			return text(g.GroupName) == name && tagsOf(g.Tags)[tagCluster] != "" && g.State == types.PlacementGroupStateAvailable
		}) {
			return err
		}
		members, err := c.describeInstances(ctx, filter("placement-group-name", name))
		if err == nil && !slices.ContainsFunc(members, instance.exists) {
			names = []string{"placement group " + name}
		}
		return err
	})
	return names, err
}

// CollectGarbage implements providers.GarbageCollector. EC2 itself refuses to delete a placement group that has a member.
func (c *cloud) CollectGarbage(ctx context.Context, owner providers.Owner, record providers.CreateRecord) error {
	defer c.poller.Touch(owner)
	state := parseProviderState(record.ProviderState)
	if left, err := c.orphans(ctx, state); err != nil || len(left) == 0 {
		return err
	}
	err := c.changes.Do(ctx, func() error {
		return send(ctx, c.client, c.ec2().DeletePlacementGroup, ec2.DeletePlacementGroupInput{GroupName: &state.PlacementGroup})
	})
	if codeOf(err) == "InvalidPlacementGroup.InUse" || providers.KindOf(err) == providers.NotFound {
		return providers.Queuedf(busyPause, "waiting until EC2 shows how the placement group %s has changed", state.PlacementGroup)
	}
	return err
}

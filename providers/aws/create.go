package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/compress"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
)

// These handles are for a launch that repeats an earlier one, whose instance EC2 does not name.
const (
	handleEarlier    = "earlier-launch"
	handleTerminated = "earlier-launch-terminated"
)

const maxUserData = 16 << 10

// launch is a call as far as it can be prepared without changing anything.
type launch struct {
	input ec2.RunInstancesInput
	facts providers.BootFacts
}

// soldOutKey is the key in session.seen of a client token whose last launch found no capacity.
// EC2 would have answered with the instance of an earlier launch in that zone, so there is none.
type soldOutKey string

// Create implements providers.Cloud.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, _ error) {
	_, soldOut := c.seen.Get(soldOutKey(req.InstanceUID))
	if earlier := parseProviderState(req.ProviderState); !soldOut && earlier.Zone != req.Zone && c.clock.Since(earlier.SentAt) < lagWindow {
		return result, providers.Queuedf(resendAfter, "a launch in %s got no answer; waiting up to %s for its instance before trying %s", earlier.Zone, lagWindow, req.Zone)
	}
	demand := gate.Demand{VCPUs: req.Size.VCPUs, DiskGiB: req.Size.DiskSizeInMb >> 10, DiskType: req.DiskType, Class: fmt.Sprint(req.CapacityType, "/", req.GPUs.Type)}
	err := c.creates.Create(ctx, &c.quota, demand, func() error {
		l, err := c.plan(ctx, req)
		if err != nil {
			return err
		} else if req.DryRun {
			return c.dryRun(ctx, req, l)
		}
		state := providerState{Zone: req.Zone, SentAt: c.clock.Now().UTC().Truncate(time.Second), PlacementGroup: placementGroupName(req)}
		if err := commit(ctx, state.String()); err != nil {
			return err
		}
		defer c.poller.Touch(req.Owner)
		c.seen.Delete(soldOutKey(req.InstanceUID))
		if result, err = c.launch(ctx, req, l); providers.KindOf(err) == providers.SoldOut {
			c.seen.Set(soldOutKey(req.InstanceUID), true, lagWindow)
		}
		return err
	})
	return result, err
}

func (c *cloud) plan(ctx context.Context, req providers.CreateRequest) (l launch, err error) {
	b := c.checked.Load()
	if b == nil || req.DryRun {
		b = &launchInputs{}
		if *b, err = c.findLaunchInputs(ctx); err != nil {
			return l, err
		}
	}
	all, err := c.instanceTypes(ctx, false)
	if err != nil {
		return l, err
	}
	kind := all[req.Flavor]
	image, boots := b.images[kind.ImageVariant()]
	if !boots {
		return l, providers.Errorf(providers.SoldOut, "the group no longer has the instance type %s, or no AMI for it", req.Flavor)
	}
	l.facts = providers.BootFacts{ProviderIDPrefix: providerIDPrefix(req.Zone), Nodeadm: b.cluster.nodeadm}
	l.facts.Nodeadm.MaxPods = maxPods(kind, len(req.NICs))
	l.input = ec2.RunInstancesInput{
		ClientToken: &req.InstanceUID, MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: image.ImageId, InstanceType: types.InstanceType(req.Flavor),
		TagSpecifications: c.launchTags(req),
		// With one hop, only pods on the host's network reach the user data and the node's role.
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: new(int32(1)),
			InstanceMetadataTags: types.InstanceMetadataTagsStateDisabled,
		},
	}
	if c.spec.InstanceProfile != "" {
		l.input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &c.spec.InstanceProfile}
	}
	if req.CapacityType == v1alpha1.CapacitySpot {
		l.input.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{SpotInstanceType: types.SpotInstanceTypeOneTime}}
	}
	if l.input.BlockDeviceMappings, err = c.launchVolumes(req, image); err == nil {
		l.input.NetworkInterfaces, err = c.planInterfaces(ctx, req, kind, b.cluster)
	}
	return l, err
}

func (c *cloud) launchTags(req providers.CreateRequest) []types.TagSpecification {
	own := func() tags {
		return c.withGroupTags(tags{tagCluster: req.Owner.Cluster, tagName: req.Owner.Name, tagInstanceUID: req.InstanceUID, tagDisplayName: req.Name})
	}
	onInstance, onInterfaces, others := own(), own(), []types.ResourceType{types.ResourceTypeVolume}
	if eks := c.spec.EKS; eks != nil {
		onInstance["kubernetes.io/cluster/"+eks.Cluster] = cmp.Or(onInstance["kubernetes.io/cluster/"+eks.Cluster], "owned")
	}
	if len(req.NICs) > 1 {
		onInterfaces["node.k8s.amazonaws.com/no_manage"] = "true" // The VPC CNI still uses the primary interface.
	}
	if req.CapacityType == v1alpha1.CapacitySpot {
		others = append(others, types.ResourceTypeSpotInstancesRequest)
	}
	return slices.Concat(onInstance.on(types.ResourceTypeInstance), onInterfaces.on(types.ResourceTypeNetworkInterface), own().on(others...))
}

// launchVolumes gives each of the AMI's volumes the node's disk type, and has it go with the instance.
func (c *cloud) launchVolumes(req providers.CreateRequest, image types.Image) (mappings []types.BlockDeviceMapping, _ error) {
	t := c.volumeType(req.DiskType)
	if t.Type == "st1" || t.Type == "sc1" {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "spec.diskType: an instance cannot boot from %s, which is %s; name another of the group's volumeTypes", t.Name, t.Type)
	}
	for _, m := range image.BlockDeviceMappings {
		if m.Ebs == nil {
			continue
		}
		size := ptr.Deref(m.Ebs.VolumeSize, 0)
		if text(m.DeviceName) == text(image.RootDeviceName) {
			size = max(size, gib(int64(req.Size.DiskSizeInMb)))
		}
		mappings = append(mappings, types.BlockDeviceMapping{DeviceName: m.DeviceName, Ebs: &types.EbsBlockDevice{
			VolumeSize: &size, VolumeType: types.VolumeType(t.Type), Iops: t.IOPS, Throughput: t.Throughput, Encrypted: t.Encrypted, KmsKeyId: optional(t.KMSKeyID), DeleteOnTermination: new(true),
		}})
	}
	return mappings, nil
}

// userData is compressed, which both cloud-init and nodeadm take.
func userData(req providers.CreateRequest, facts providers.BootFacts) (*string, error) {
	data, err := req.Boot(facts)
	if err != nil {
		return nil, err
	}
	packed := compress.Gzip(data.UserData)
	if len(packed) > maxUserData {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidBootstrap,
			"the user data has %d bytes once compressed, and EC2's limit is %d; shorten the group's spec.cloudInit or spec.guest.trustedCAs", len(packed), maxUserData)
	}
	return new(base64.StdEncoding.EncodeToString(packed)), nil
}

// dryRun has EC2 check the permissions and the parameters. It cannot tell about quotas or capacity.
func (c *cloud) dryRun(ctx context.Context, req providers.CreateRequest, l launch) (err error) {
	if l.input.UserData, err = userData(req, l.facts); err != nil {
		return err
	}
	if err := c.checkUnprotected(ctx, req.Owner); err != nil {
		return err
	}
	for i, nic := range l.input.NetworkInterfaces {
		if err := c.checkFree(ctx, req.Owner, nic); err != nil {
			return err
		}
		l.input.NetworkInterfaces[i].PrivateIpAddress = nil // The old instance may have it.
	}
	l.input.DryRun, l.input.ClientToken = new(true), nil
	if err := send(ctx, c.client, c.ec2().RunInstances, l.input); codeOf(err) != "DryRunOperation" {
		return refusal(err)
	}
	return nil
}

func (c *cloud) launch(ctx context.Context, req providers.CreateRequest, l launch) (result providers.CreateResult, err error) {
	if l.input.UserData, err = userData(req, l.facts); err != nil {
		return result, err
	}
	if l.input.Placement, err = c.ensurePlacementGroup(ctx, req); err != nil {
		return result, err
	}
	out, err := call(ctx, c.client, c.ec2().RunInstances, &l.input)
	switch code := codeOf(err); {
	case code == "IdempotentParameterMismatch": // Another join token or AMI is enough for that.
		return providers.CreateResult{Handle: handleEarlier}, nil
	case code == "IdempotentInstanceTerminated":
		return providers.CreateResult{Handle: handleTerminated}, nil
	case unanswered(err):
		return result, message.Reclassify(err, providers.OutcomeUnknown, "", "the instance may have been launched")
	case code == "InsufficientInstanceCapacity" && req.Spread != nil && req.Spread.IsRequired():
		return result, message.Reclassify(err, providers.SoldOut, v1alpha1.ReasonSpreadNotMet, "either no other rack has this type, or the spread group has the seven members that a zone takes")
	case err != nil:
		return result, refusal(err)
	case len(out.Instances) == 0 || out.Instances[0].InstanceId == nil:
		return result, providers.Errorf(providers.OutcomeUnknown, "the reply to ec2:RunInstances names no instance; one may have been launched")
	}
	id := *out.Instances[0].InstanceId
	return providers.CreateResult{Handle: id, ProviderID: providerIDPrefix(req.Zone) + id, ImageID: text(l.input.ImageId)}, nil
}

// refusal tells what may pass from what a person must fix.
func refusal(err error) error {
	switch code := codeOf(err); {
	case code == "InvalidIPAddress.InUse":
		return message.Reclassify(err, providers.OutOfCapacity, v1alpha1.ReasonAddressConflict, "a terminated instance keeps its address for a short while")
	case code == "InvalidPlacementGroup.Unknown", code == "InvalidParameterValue" && strings.Contains(err.Error(), "iamInstanceProfile"):
		return message.Reclassify(err, providers.Failed, "", "if it is new, EC2 does not know it yet")
	case providers.KindOf(err) == providers.NotFound:
		return message.Reclassify(err, providers.Invalid, "", "")
	}
	return err
}

package aws

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// change takes a step on m's instance, if a live read shows that it still has m's ownership tag. One that is being terminated needs none.
func (c *cloud) change(ctx context.Context, m *providers.Machine, take func(instance) error) error {
	return c.changes.Do(ctx, func() error {
		defer c.poller.Touch(m.Owner)
		switch i, err := c.readInstance(ctx, m.SystemUUID); {
		case err != nil:
			return err
		case i == nil:
			return providers.Queuedf(busyPause, "waiting for EC2 to show instance %s", m.SystemUUID)
		case !i.exists() || i.state == shuttingDown:
			return nil
		case i.owner() != m.Owner || i.tags[tagInstanceUID] != m.InstanceUID:
			return providers.Errorf(providers.NotFound, "instance %s does not have the ownership tag of %s, so it is left alone", i.id, m.Owner)
		default:
			return forOneNode(take(*i))
		}
	})
}

func reaches(states ...types.InstanceStateName) func(*effect) {
	return func(e *effect) { e.states = states }
}

// Delete implements providers.Cloud. It first keeps EC2 from deleting any volume that did not come with the instance.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.change(ctx, m, func(i instance) error {
		for _, a := range i.attachments {
			if !a.deleteOnTermination || a.root || a.launchedWith {
				continue
			}
			// A volume of the AMI's that EC2 does not show yet would be left behind.
			if a.read {
				keep := types.InstanceBlockDeviceMappingSpecification{DeviceName: &a.device, Ebs: &types.EbsInstanceBlockDeviceSpecification{VolumeId: &a.volume, DeleteOnTermination: new(false)}}
				in := ec2.ModifyInstanceAttributeInput{InstanceId: &i.id, BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{keep}}
				if err := send(ctx, c.client, c.ec2().ModifyInstanceAttribute, in); err != nil {
					return err
				}
			}
			return providers.Queuedf(busyPause, "keeping volume %s, which EC2 would delete with the instance", a.volume)
		}
		return c.expect(i, send(ctx, c.client, c.ec2().TerminateInstances, ec2.TerminateInstancesInput{InstanceIds: []string{i.id}}), reaches(shuttingDown))
	})
}

// checkUnprotected finds out before a drain that EC2 would not terminate the owner's instance.
func (c *cloud) checkUnprotected(ctx context.Context, owner providers.Owner) error {
	own, _, err := c.poller.Get(ctx, owner)
	for _, i := range own {
		if !i.exists() {
			continue
		}
		out, err := call(ctx, c.client, c.ec2().DescribeInstanceAttribute, &ec2.DescribeInstanceAttributeInput{InstanceId: &i.id, Attribute: types.InstanceAttributeNameDisableApiTermination})
		if err != nil {
			return err
		} else if on := out.DisableApiTermination; on != nil && ptr.Deref(on.Value, false) {
			return providers.Invalidf(v1alpha1.ReasonDeletionProtected, "instance %s has termination protection; turn it off in EC2", i.id)
		}
	}
	return err
}

// SetPower implements providers.PowerManager. EC2 accepts a start or a stop that has nothing to do.
func (c *cloud) SetPower(ctx context.Context, m *providers.Machine, action providers.PowerAction) error {
	return c.change(ctx, m, func(i instance) error {
		switch ids := []string{i.id}; action {
		case providers.PowerOn:
			return c.expect(i, send(ctx, c.client, c.ec2().StartInstances, ec2.StartInstancesInput{InstanceIds: ids}), reaches(starting, running))
		case providers.Reset:
			return send(ctx, c.client, c.ec2().RebootInstances, ec2.RebootInstancesInput{InstanceIds: ids})
		default:
			in := ec2.StopInstancesInput{InstanceIds: ids, Force: new(action == providers.PowerOff)}
			// A forced stop ends by itself, and nothing else can be done meanwhile.
			return c.expect(i, send(ctx, c.client, c.ec2().StopInstances, in), map[bool]func(*effect){true: reaches(stopped), false: reaches(stopping, stopped)}[*in.Force])
		}
	})
}

// Resize implements providers.PowerManager.
func (c *cloud) Resize(ctx context.Context, m *providers.Machine, size v1alpha1.Size, flavor string) error {
	return c.change(ctx, m, func(i instance) error {
		switch root, wanted := i.root(), gib(int64(size.DiskSizeInMb)); {
		case root.gib == 0:
			return providers.Queuedf(busyPause, "waiting for EC2 to show the root volume of instance %s", i.id)
		case root.gib < wanted:
			return c.expect(i, c.grow(ctx, root.volume, wanted), func(e *effect) { e.rootGiB = wanted })
		case i.size.VCPUs == size.VCPUs && i.size.MemorySizeInMb == size.MemorySizeInMb:
			return nil
		}
		in := ec2.ModifyInstanceAttributeInput{InstanceId: &i.id, InstanceType: &types.AttributeValue{Value: &flavor}}
		return c.expect(i, send(ctx, c.client, c.ec2().ModifyInstanceAttribute, in), func(e *effect) { e.kind = flavor })
	})
}

// missingTags returns those of the group that the instance lacks.
func (c *cloud) missingTags(i instance) tags {
	missing := c.withGroupTags(tags{})
	maps.DeleteFunc(missing, func(key, wanted string) bool {
		value, has := i.tags[key]
		return has && value == wanted
	})
	return missing
}

// wrongChecks returns the interfaces whose source and destination check is not as the group asks. A launch cannot set it.
func (c *cloud) wrongChecks(i instance) []networkInterface {
	wanted := c.spec.SourceDestCheck
	return slices.DeleteFunc(slices.Clone(i.interfaces), func(n networkInterface) bool { return wanted == nil || n.sourceDestCheck == *wanted })
}

// Configure implements providers.Configurer.
func (c *cloud) Configure(ctx context.Context, m *providers.Machine) error {
	return c.change(ctx, m, func(i instance) error {
		for _, n := range c.wrongChecks(i) {
			in := ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &n.id, SourceDestCheck: &types.AttributeBooleanValue{Value: c.spec.SourceDestCheck}}
			if err := send(ctx, c.client, c.ec2().ModifyNetworkInterfaceAttribute, in); err != nil {
				return err
			}
		}
		if missing := c.missingTags(i); len(missing) > 0 {
			return c.tag(ctx, missing, i.id)
		}
		return nil
	})
}

func (s *session) tag(ctx context.Context, t tags, ids ...string) error {
	return send(ctx, s.client, s.ec2().CreateTags, ec2.CreateTagsInput{Resources: ids, Tags: t.list()})
}

var providerID = regexp.MustCompile(`^aws:///(?:[^/]*/)?(i-[0-9a-f]+)$`)

// Adopt implements providers.Adopter. The machine keeps its provider ID, with or without a zone.
func (c *cloud) Adopt(ctx context.Context, req providers.AdoptRequest) error {
	refuse := func(format string, args ...any) error {
		return providers.Invalidf(v1alpha1.ReasonCannotAdopt, format, args...)
	}
	parts := providerID.FindStringSubmatch(req.ProviderID)
	if parts == nil {
		return refuse("spec.providerID: the Node needs one of the form aws:///ZONE/INSTANCE-ID, and has %q", req.ProviderID)
	}
	return c.changes.Do(ctx, func() error {
		defer c.poller.Touch(req.Owner)
		i, err := c.readInstance(ctx, parts[1])
		switch {
		case err != nil:
			return err
		case i == nil || !i.exists():
			return refuse("the group's account has no instance %s in %s; use a NodeGroup of the instance's account and region", parts[1], c.endpoint.region)
		case i.owner() == req.Owner:
			return nil
		}
		if why := c.unadoptable(*i, req.Name); why != "" {
			return refuse("instance %s %s", i.id, why)
		}
		// The IAM policy goes by the tag, also for the root volume and the interfaces.
		ids := []string{i.id, i.root().volume}
		for _, n := range i.interfaces {
			ids = append(ids, n.id)
		}
		err = c.tag(ctx, tags{tagCluster: req.Owner.Cluster, tagName: req.Owner.Name, tagInstanceUID: req.InstanceUID, tagAdopted: req.ProviderID}, ids...)
		if codeOf(err) == "UnauthorizedOperation" {
			return message.Reclassify(err, providers.Unauthorized, "", "adoption needs a policy of its own")
		}
		return err
	})
}

// unadoptable returns the rest of a sentence about the instance, or "".
func (c *cloud) unadoptable(i instance, name string) string {
	for _, key := range []string{"aws:autoscaling:groupName", "karpenter.sh/nodeclaim"} {
		if i.tags[key] != "" {
			return "has the tag " + key + ", so something else may terminate it; take it out of that first"
		}
	}
	switch {
	case i.tags[tagCluster] != "":
		return "has the ownership tag of " + i.owner().String() + ", and is left alone"
	case name != "" && name != i.tags[tagDisplayName]:
		return "is not named " + name + ", and is left alone"
	case !allows(c.spec.Zones, i.zone):
		return "is in the zone " + i.zone + "; add that to the group's zones"
	case i.root().volume == "":
		return "has no EBS root volume"
	}
	return ""
}

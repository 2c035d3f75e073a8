package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	starting, running, stopping, stopped = types.InstanceStateNamePending, types.InstanceStateNameRunning, types.InstanceStateNameStopping, types.InstanceStateNameStopped
	shuttingDown, terminated             = types.InstanceStateNameShuttingDown, types.InstanceStateNameTerminated

	reclaimed = "Server.SpotInstanceTermination"
	// ownInterface is the description of the interfaces that we create. The VPC CNI adds others.
	ownInterface = "managednode"
)

// instance is as much of one as the provider needs.
type instance struct {
	tags
	id, zone, subnet, image, kind, architecture string
	state                                       types.InstanceStateName
	reasonCode, reason                          string
	placementGroup                              string
	partition                                   int32
	spot                                        bool
	interfaces                                  []networkInterface
	// attachments has the root volume first.
	attachments []attachment
	// size is zero where it is not known.
	size v1alpha1.Size
}

type networkInterface struct {
	id              string
	addresses       []netip.Addr
	sourceDestCheck bool
}

type attachment struct {
	device, volume            string
	root, deleteOnTermination bool
	// read is true if the volume itself has been read, and launchedWith if it came with the AMI. gib is zero unless it is known.
	read, launchedWith bool
	gib                int32
}

func newInstance(in *types.Instance) instance {
	placement, reason := ptr.Deref(in.Placement, types.Placement{}), ptr.Deref(in.StateReason, types.StateReason{})
	i := instance{
		tags: tagsOf(in.Tags), id: text(in.InstanceId), zone: text(placement.AvailabilityZone), subnet: text(in.SubnetId), image: text(in.ImageId), kind: string(in.InstanceType),
		architecture: architectures[string(in.Architecture)], state: ptr.Deref(in.State, types.InstanceState{}).Name, reasonCode: text(reason.Code), reason: text(reason.Message),
		placementGroup: text(placement.GroupName), partition: ptr.Deref(placement.PartitionNumber, 0), spot: in.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
	}
	index := func(n types.InstanceNetworkInterface) int32 {
		return ptr.Deref(ptr.Deref(n.Attachment, types.InstanceNetworkInterfaceAttachment{}).DeviceIndex, -1)
	}
	slices.SortFunc(in.NetworkInterfaces, func(a, b types.InstanceNetworkInterface) int { return cmp.Compare(index(a), index(b)) })
	for _, n := range in.NetworkInterfaces {
		own := networkInterface{id: text(n.NetworkInterfaceId), sourceDestCheck: ptr.Deref(n.SourceDestCheck, true)}
		for _, address := range []*string{n.PrivateIpAddress, ptr.Deref(n.Association, types.InstanceNetworkInterfaceAssociation{}).PublicIp} {
			if addr, err := netip.ParseAddr(text(address)); err == nil {
				own.addresses = append(own.addresses, addr)
			}
		}
		if index(n) == 0 || text(n.Description) == ownInterface {
			i.interfaces = append(i.interfaces, own)
		}
	}
	for _, m := range in.BlockDeviceMappings {
		ebs := ptr.Deref(m.Ebs, types.EbsInstanceBlockDevice{})
		a := attachment{device: text(m.DeviceName), volume: text(ebs.VolumeId), root: text(m.DeviceName) == text(in.RootDeviceName), deleteOnTermination: ptr.Deref(ebs.DeleteOnTermination, false)}
		i.attachments = slices.Insert(i.attachments, map[bool]int{true: 0, false: len(i.attachments)}[a.root], a)
	}
	return i
}

func (i instance) exists() bool { return i.state != terminated }

func (i instance) providerID() string {
	return cmp.Or(i.tags[tagAdopted], providerIDPrefix(i.zone)+i.id)
}

func providerIDPrefix(zone string) string { return "aws:///" + zone + "/" }

func (i instance) why() string {
	return excerpts.Excerpt(cmp.Or(i.reason, i.reasonCode, "EC2 gives no reason"))
}

func (i instance) root() attachment {
	if len(i.attachments) > 0 && i.attachments[0].root {
		return i.attachments[0]
	}
	return attachment{}
}

// providerState says where an instance is, or was requested. Its form must never change.
type providerState struct {
	Instance string `json:"instance,omitempty"`
	// Zone and SentAt are those of a launch. Its client token counts only in that zone.
	Zone           string    `json:"zone,omitempty"`
	SentAt         time.Time `json:"sentAt,omitzero"`
	PlacementGroup string    `json:"placementGroup,omitempty"`
}

func parseProviderState(text string) (state providerState) {
	_ = json.Unmarshal([]byte(text), &state) // It is empty for a restored object.
	return state
}

func (p providerState) String() string {
	text, _ := json.Marshal(p) // Strings and a time of this era always marshal.
	return string(text)
}

// endedKey and sizeKey are the keys in session.seen of an instance or a volume that is gone, and of a volume's largest size.
type (
	endedKey string
	sizeKey  string
)

func (s *session) describeInstances(ctx context.Context, by ...types.Filter) ([]instance, error) {
	in := &ec2.DescribeInstancesInput{Filters: by, MaxResults: new(int32(1000))}
	return pages(ctx, s.client, s.ec2().DescribeInstances, in, &in.NextToken, func(o *ec2.DescribeInstancesOutput) (page []instance, _ *string) {
		for _, reservation := range o.Reservations {
			for n := range reservation.Instances {
				i := newInstance(&reservation.Instances[n])
				if last, ended := s.seen.Get(endedKey(i.id)); ended {
					i, _ = last.(instance)
				} else if !i.exists() {
					s.seen.Set(endedKey(i.id), i, lagWindow)
				}
				page = append(page, i)
			}
		}
		return page, o.NextToken
	})
}

// readInstance returns nil if EC2 does not show it.
func (s *session) readInstance(ctx context.Context, id string) (*instance, error) {
	found, err := s.describeInstances(ctx, filter("instance-id", id))
	if found = slices.DeleteFunc(found, func(i instance) bool { return i.id != id }); err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], s.addSizes(ctx, found)
}

// listInstances is the poller's source. It includes those that have been terminated.
func (s *session) listInstances(ctx context.Context) (map[string][]instance, error) {
	if _, err := s.scope(ctx); err != nil {
		return nil, err
	}
	all, err := s.describeInstances(ctx, filter("tag-key", tagName))
	if err == nil {
		err = s.addSizes(ctx, all)
	}
	slices.SortFunc(all, func(a, b instance) int { return cmp.Compare(a.id, b.id) })
	byOwner := map[string][]instance{}
	for _, i := range slices.CompactFunc(all, func(a, b instance) bool { return a.id == b.id }) {
		if owner := i.owner(); owner.Cluster != "" && owner.Name != "" {
			byOwner[owner.String()] = append(byOwner[owner.String()], i)
		}
	}
	return byOwner, err
}

// addSizes reads the root volumes, and the others that would go with their instances.
func (s *session) addSizes(ctx context.Context, all []instance) error {
	const batch = 200
	var ids []string
	for _, i := range all {
		for _, a := range i.attachments {
			if i.exists() && (a.root || a.deleteOnTermination) {
				ids = append(ids, a.volume)
			}
		}
	}
	volumes := map[string]volume{}
	for some := range slices.Chunk(ids, batch) {
		found, err := s.describeVolumes(ctx, filter("volume-id", some...))
		if err != nil {
			return err
		}
		for _, v := range found {
			volumes[v.id] = v
		}
	}
	kinds, err := s.instanceTypes(ctx, false)
	for n, i := range all {
		for k, a := range i.attachments {
			if v, read := volumes[a.volume]; i.exists() && (a.root || a.deleteOnTermination) {
				a.read, a.gib, a.launchedWith = read, s.largest(a.volume, v.gib), v.tags[tagInstanceUID] != "" && v.tags[tagInstanceUID] == i.tags[tagInstanceUID]
				i.attachments[k] = a
			}
		}
		all[n].size = v1alpha1.Size{VCPUs: kinds[i.kind].VCPUs, MemorySizeInMb: kinds[i.kind].MemorySizeInMb, DiskSizeInMb: i.root().gib << 10}
	}
	return err
}

// largest returns the largest size that a volume has lately been seen with, since none ever shrinks.
func (s *session) largest(id string, gib int32) int32 {
	last, _ := s.seen.Get(sizeKey(id))
	known, _ := last.(int32)
	if gib > known {
		s.seen.Set(sizeKey(id), gib, lagWindow) // Each call takes memory until it expires.
	}
	return max(known, gib)
}

func (c *cloud) machine(i instance) *providers.Machine {
	m := &providers.Machine{
		Owner: i.owner(), InstanceUID: i.tags[tagInstanceUID], ProviderID: i.providerID(), SystemUUID: i.id, Power: providers.Running, Adopted: i.tags[tagAdopted] != "",
		Size: i.size, Flavor: i.kind, Zone: i.zone, Host: i.host(), Location: fmt.Sprintf("%s/%s/%s", i.zone, i.subnet, i.id), ImageID: i.image,
		ProviderState: providerState{Instance: i.id, PlacementGroup: i.ownPlacementGroup()}.String(),
		Spot:          i.spot, Interrupted: c.interrupted(i), Unconfigured: i.state != shuttingDown && len(c.missingTags(i))+len(c.wrongChecks(i)) > 0,
		// With further interfaces, the user data has the maxPods of this instance type.
		Resizing: v1alpha1.Resizing{Disk: true, Cold: !i.spot && (c.spec.EKS == nil || len(i.interfaces) <= 1), Architecture: i.architecture},
	}
	if i.state == stopped || i.state == shuttingDown {
		m.Power = providers.Stopped
	}
	for _, a := range i.attachments {
		if a.deleteOnTermination && (a.root || a.launchedWith) {
			m.Disks = append(m.Disks, v1alpha1.ActualDisk{Name: map[bool]string{true: "root", false: a.device}[a.root], SizeInMb: int64(a.gib) << 10})
		}
	}
	for _, n := range i.interfaces {
		m.Addresses = append(m.Addresses, n.addresses...)
	}
	return m
}

package bizfly

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// dryRun reads again all that the request names, because a machine is about to be destroyed for it. A real
// create skips these calls: Bizfly's refusal costs it nothing. Bizfly's clients show no way to read a server quota.
func (c *cloud) dryRun(ctx context.Context, req providers.CreateRequest) error {
	c.lists.Delete(flavorsKey)
	c.lists.Delete(versionsKey)
	for _, check := range []func(context.Context) error{c.checkZonesAndDisk, c.checkKey, c.checkFirewalls} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	offering, err := c.offeringFor(ctx, req)
	if err != nil {
		return err
	}
	if err := c.checkImageFits(ctx, req, offering); err != nil {
		return err
	}
	for _, d := range req.Disks {
		if d.Existing != nil {
			continue
		}
		if err := c.checkDiskInZone(ctx, d.Type, req.Zone, offering); err != nil {
			return err
		}
	}
	return c.checkDiskInZone(ctx, req.DiskType, req.Zone, offering)
}

func (c *cloud) checkImageFits(ctx context.Context, req providers.CreateRequest, offering v1alpha1.Offering) error {
	switch image, err := c.usableImage(ctx); {
	case err != nil:
		return err
	case image.Status != "" && !strings.EqualFold(image.Status, "active"):
		return invalid(v1alpha1.ReasonInvalidTemplate, "imageID", "image %s is %s, not active; finish its upload, or choose another image", image.ID, image.Status)
	case rootDiskGiB(req) < image.MinDiskGiB:
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: image %s needs a bigger disk; set at least %d", image.ID, int64(image.MinDiskGiB)<<10)
	case offering.MemorySizeInMb < image.MinMemoryMiB:
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.memorySizeInMb: image %s needs more memory; set at least %d", image.ID, image.MinMemoryMiB)
	}
	return nil
}

// checkDiskInZone refuses only a type that is listed for other zones but not for this one.
func (c *cloud) checkDiskInZone(ctx context.Context, diskType, zone string, offering v1alpha1.Offering) error {
	types, err := c.volumeTypes(ctx)
	if err != nil {
		return err
	}
	want := cmp.Or(string(c.spec.VolumeType), diskType, c.spec.DiskType)
	var zones []string
	for _, t := range types {
		// A medium means the type of the flavor's category.
		if t.Name != want && t.Type != want || c.spec.VolumeType == "" && !strings.EqualFold(t.Category, offering.Category) {
			continue
		}
		if len(t.Zones) == 0 || slices.Contains(t.Zones, zone) {
			return nil
		}
		zones = append(zones, t.Zones...)
	}
	if len(zones) == 0 {
		return nil
	}
	return providers.Invalidf(v1alpha1.ReasonInvalidPlacement,
		"zone %s has no %s disks for flavor %s; choose another disk type, or one of the zones %s", zone, want, offering.Name, message.Choices(zones))
}

// checkPorts refuses a dry run whose ports could not be made once the owner's present server is gone.
func (s *session) checkPorts(ctx context.Context, owner providers.Owner, links []link, all []port) error {
	taken := map[string]int64{}
	var attached []string
	prefix := portPrefix(owner)
	for _, p := range all {
		if p.hasTag(prefix) {
			attached = append(attached, p.Server)
		} else if p.address().IsValid() {
			taken[p.VPC]++
		}
	}
	for _, l := range links {
		if l.Address.IsValid() && reservedAddress(l.Address) {
			return addressTaken(l, "is the network or broadcast address")
		}
		if taken[l.vpc.ID]++; taken[l.vpc.ID] > l.vpc.capacity() {
			return providers.Errorf(providers.OutOfCapacity, "%s.network: VPC %q has no free address; free one, or choose another VPC", l.Field, l.Network)
		}
	}
	for _, id := range distinct(attached) {
		if holder, err := s.readServer(ctx, id); err != nil {
			return err
		} else if holder != nil && holder.Tag.Owner() != owner {
			return stillAttached("a network interface of this node", id)
		}
	}
	return nil
}

func reservedAddress(address netip.Prefix) bool {
	return address.Bits() < 31 && (address.Addr() == address.Masked().Addr() || !address.Contains(address.Addr().Next()))
}

// capacity is an upper bound on the ports that v can hold: all IPv4 addresses but for network, broadcast and gateway.
func (v vpc) capacity() (n int64) {
	for _, s := range v.Subnets {
		if s.CIDR.Addr().Is4() {
			n += 1<<(32-s.CIDR.Bits()) - 2
			if s.Gateway.IsValid() {
				n--
			}
		}
	}
	return n
}

// sampleAddresses puts the first address of the subnet where the cloud has yet to choose one.
func sampleAddresses(links []link) [][]netip.Prefix {
	addresses := make([][]netip.Prefix, len(links))
	for i, l := range links {
		cidr := l.vpc.subnetOf(l.Address.Addr()).CIDR
		addresses[i] = []netip.Prefix{cmp.Or(l.Address, netip.PrefixFrom(cidr.Addr().Next(), cidr.Bits()))}
	}
	return addresses
}

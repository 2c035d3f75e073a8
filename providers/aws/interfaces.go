package aws

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	subnets "github.com/managednode/operator/providers/internal/subnet"
)

// planInterfaces puts the primary one first, since the guest takes its default route and its node IP from that.
func (c *cloud) planInterfaces(ctx context.Context, req providers.CreateRequest, kind instanceType, cluster cluster) (specs []types.InstanceNetworkInterfaceSpecification, _ error) {
	switch n := len(req.NICs); {
	case n == 0:
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: an instance needs a subnet; name one in the node or its group")
	case n > int(kind.interfaces):
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: %s can have only %d interfaces; remove some, or ask for a bigger node", kind.Name, kind.interfaces)
	case n > 1 && c.spec.PublicIP:
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: EC2 gives no public address to an instance with several interfaces; keep one, or use a group without publicIP")
	}
	nics, vpc := slices.Clone(req.NICs), cluster.vpc
	if i := slices.IndexFunc(nics, func(nic providers.NIC) bool { return nic.Primary }); i > 0 {
		nics = slices.Insert(slices.Delete(nics, i, i+1), 0, req.NICs[i])
	}
	for i, nic := range nics {
		s, err := c.chooseSubnet(ctx, nic, req.Zone, vpc)
		if err != nil {
			return nil, err
		}
		spec := types.InstanceNetworkInterfaceSpecification{DeviceIndex: new(int32(i)), SubnetId: &s.id, Description: new(ownInterface), DeleteOnTermination: new(true)}
		if nic.Address.IsValid() {
			spec.PrivateIpAddress = new(nic.Address.Addr().String())
		}
		if len(nics) == 1 {
			spec.AssociatePublicIpAddress = &c.spec.PublicIP // Or the subnet would decide.
		}
		specs, vpc = append(specs, spec), s.vpc
	}
	groups, err := c.securityGroups(ctx, vpc, cluster)
	for i := range specs {
		specs[i].Groups = groups
	}
	return specs, err
}

// chooseSubnet takes the one that has the interface's address, or else its next hops, or else the most free addresses.
func (c *cloud) chooseSubnet(ctx context.Context, nic providers.NIC, zone, vpc string) (subnet, error) {
	all, err := c.subnets(ctx, nic, vpc)
	if err != nil {
		return subnet{}, err
	}
	rank := func(s subnet) []int32 {
		is := map[bool]int32{true: 1}
		return []int32{is[s.cidr.Contains(nic.Address.Addr())], is[s.zone == zone], is[slices.ContainsFunc(nic.NextHops, s.cidr.Contains)], s.free}
	}
	s := slices.MaxFunc(all, func(a, b subnet) int { return slices.Compare(rank(a), rank(b)) })
	if err := (subnets.Subnet{CIDR: s.cidr, Gateway: s.cidr.Addr().Next()}).Check(nic); err != nil {
		return s, err
	}
	switch refuse, addr := message.Path(nic.Field).Invalidf, nic.Address.Addr(); {
	case s.zone != zone:
		return s, refuse(v1alpha1.ReasonInvalidNetwork, "network", "%s is in %s, and the node would be in %s; set spec.zone, or choose another subnet", s.id, s.zone, zone)
	case addr.IsValid() && (addr.Compare(s.cidr.Addr().Next().Next().Next()) <= 0 || !s.cidr.Contains(addr.Next())):
		return s, refuse(v1alpha1.ReasonInvalidNetwork, "address", "AWS reserves the first four addresses of %s, and the last; choose another", s.cidr)
	}
	return s, nil
}

// checkFree refuses a fixed address that a replacement would not get once the owner's instance is gone.
func (c *cloud) checkFree(ctx context.Context, owner providers.Owner, spec types.InstanceNetworkInterfaceSpecification) error {
	if spec.PrivateIpAddress == nil {
		return nil
	}
	own, _, unlisted := c.poller.Get(ctx, owner)
	out, err := call(ctx, c.client, c.ec2().DescribeNetworkInterfaces, &ec2.DescribeNetworkInterfacesInput{
		Filters: []types.Filter{filter("subnet-id", *spec.SubnetId), filter("addresses.private-ip-address", *spec.PrivateIpAddress)},
	})
	for _, holder := range out.NetworkInterfaces {
		attached := ptr.Deref(holder.Attachment, types.NetworkInterfaceAttachment{})
		if !ptr.Deref(attached.DeleteOnTermination, false) || !slices.ContainsFunc(own, func(i instance) bool { return i.id == text(attached.InstanceId) }) {
			err = providers.Invalidf(v1alpha1.ReasonAddressConflict,
				"spec.networks: the interface %s has %s, and does not go with this node's instance; choose another address", text(holder.NetworkInterfaceId), *spec.PrivateIpAddress)
		}
	}
	return cmp.Or(unlisted, err)
}

package huawei

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"
	vpc "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2"
	vpcmodel "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/subnet"
)

// resolveNICs resolves a node's interfaces in the cluster's VPC. Without any, the node is in one of the group's subnets, or the cluster's own.
func (c *cloud) resolveNICs(ctx context.Context, nics []providers.NIC) (*model.NodeNicSpec, error) {
	cluster, err := c.showCluster(ctx)
	if err != nil {
		return nil, err
	}
	// These phases last. In transient ones, CCE itself says when it is busy.
	if slices.Contains([]string{"Unavailable", "Error", "Deleting", "Hibernating", "Hibernation"}, cluster.phase) {
		return nil, providers.Errorf(providers.Unavailable, "the CCE cluster is in phase %s and accepts no nodes; fix it in the CCE console", cluster.phase)
	}
	spec := &model.NodeNicSpec{PrimaryNic: &model.NicSpec{SubnetId: optional(cluster.subnet)}}
	if len(nics)+len(c.template.Subnets) == 0 {
		return spec, nil
	}
	subnets, err := c.subnets(ctx, cluster.vpc)
	if err != nil {
		return nil, err
	}
	if len(nics) == 0 {
		id, err := mostFreeSubnet(subnets, c.template.Subnets)
		spec.PrimaryNic.SubnetId = &id
		return spec, err
	}
	primary := max(0, slices.IndexFunc(nics, func(nic providers.NIC) bool { return nic.Primary }))
	for i, nic := range nics {
		id, err := resolve(subnets, nic)
		switch {
		case err != nil:
			return nil, err
		case i == primary:
			spec.PrimaryNic.SubnetId = &id
			if nic.Address.IsValid() {
				spec.PrimaryNic.FixedIps = &[]string{nic.Address.Addr().String()}
			}
		case nic.Address.IsValid():
			return nil, providers.Invalidf(v1alpha1.ReasonUnsupported, "%s.address: CCE takes a fixed address only on the primary interface; remove it", nic.Field)
		default:
			spec.ExtNics = new(append(value(spec.ExtNics), model.NicSpec{SubnetId: &id}))
		}
	}
	return spec, nil
}

func (c *client) subnets(ctx context.Context, vpcID string) ([]vpcmodel.Subnet, error) {
	all, err := allPages(func(s vpcmodel.Subnet) string { return s.Id }, func(marker *string) (*[]vpcmodel.Subnet, error) {
		page, err := call(ctx, c, vpcService, func(sdk *core.HcHttpClient) (*vpcmodel.ListSubnetsResponse, error) {
			return vpc.NewVpcClient(sdk).ListSubnets(&vpcmodel.ListSubnetsRequest{VpcId: &vpcID, Limit: new(int32(pageSize)), Marker: marker})
		})
		return value(page).Subnets, err
	})
	return all, classify("list the subnets of the cluster's VPC", err)
}

var subnetFinder = subnet.Finder[vpcmodel.Subnet]{
	Noun: "subnet", Hint: ". A subnet must be in the cluster's VPC, and its ID is what the console calls the network ID",
	Identity: func(s vpcmodel.Subnet) (id, name string) { return s.Id, s.Name },
}

// mostFreeSubnet returns the ID of the named subnet that has the most free addresses; of equal ones, the first.
func mostFreeSubnet(subnets []vpcmodel.Subnet, names []v1alpha1.ResourceName) (id string, mistakes error) {
	most := int32(-1)
	for i, name := range names {
		found, err := subnetFinder.Named(subnets, string(name), fmt.Sprintf("%s.subnets[%d]", settingsPath, i))
		if mistakes = providers.Combine(mistakes, err); found.AvailableIpAddressCount > most {
			id, most = found.Id, found.AvailableIpAddressCount
		}
	}
	return id, mistakes
}

// resolve returns the ID of the subnet that nic names, if that can give what nic asks for.
func resolve(subnets []vpcmodel.Subnet, nic providers.NIC) (string, error) {
	found, err := subnetFinder.Find(subnets, nic.Network, nic.Field)
	if err != nil {
		return "", err
	}
	cidr, err := netip.ParsePrefix(found.Cidr)
	if err != nil {
		return "", providers.Errorf(providers.Failed, "cannot read the range of the subnet %q: %v", nic.Network, err)
	}
	gateway, _ := netip.ParseAddr(found.GatewayIp) // The zero value stands for none.
	return found.Id, subnet.Subnet{CIDR: cidr, Gateway: gateway}.Check(nic)
}

// Identify implements providers.Cloud. An image has no name but its ID. The empty network is the cluster's own subnet.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	if kind != v1alpha1.ReferenceNetwork {
		return v1alpha1.Reference{Kind: kind, Name: name, ID: name}, nil
	} else if name == "" && len(c.template.Subnets) > 0 {
		return v1alpha1.Reference{Kind: kind, ID: "one of the group's subnets"}, nil
	}
	cluster, err := c.showCluster(ctx)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	subnets, err := c.subnets(ctx, cluster.vpc)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	found, err := subnetFinder.Find(subnets, cmp.Or(name, cluster.subnet), "spec.networks[*]")
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	aliases := append([]string{found.Id}, subnetFinder.Aliases(subnets, found)...)
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == name })
	return v1alpha1.Reference{Kind: kind, Name: name, ID: found.Id, Aliases: aliases}, nil
}

package huawei

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	vpc "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2"
	vpcmodel "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var errNoServer = errors.New("CCE does not name the old node's server")

func (c *client) ports(ctx context.Context, filter vpcmodel.ListPortsRequest) ([]vpcmodel.Port, error) {
	reply, err := lookUp(ctx, c, vpcService, func(sdk *core.HcHttpClient) (*vpcmodel.ListPortsResponse, error) {
		return vpc.NewVpcClient(sdk).ListPorts(&filter)
	})
	if err == nil && reply.Ports == nil {
		err = errEmptyReply
	}
	return value(value(reply).Ports), err
}

// checkFixedAddress wants the new node's fixed address to be free, or the old node's.
func (c *client) checkFixedAddress(ctx context.Context, r replacement) error {
	i := slices.IndexFunc(r.NICs, func(nic providers.NIC) bool { return nic.Address.IsValid() })
	if i < 0 || slices.Contains(r.old.addresses, r.NICs[i].Address.Addr()) {
		return nil
	}
	addr := r.NICs[i].Address.Addr()
	taken := func(holder string) error {
		return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "%s.address: %s is in use by %s; choose another address", r.NICs[i].Field, addr, holder)
	}
	for _, n := range r.others {
		if slices.Contains(n.addresses, addr) {
			return taken("the CCE node " + n.name)
		}
	}
	ports, err := c.ports(ctx, vpcmodel.ListPortsRequest{NetworkId: r.spec.NodeNicSpec.PrimaryNic.SubnetId, FixedIps: &[]string{"ip_address=" + addr.String()}})
	for _, port := range ports {
		has := slices.ContainsFunc(port.FixedIps, func(ip vpcmodel.FixedIp) bool { return value(ip.IpAddress) == addr.String() })
		if has && (port.DeviceId == "" || port.DeviceId != r.old.serverID) {
			return taken("the port " + port.Id)
		}
	}
	return err
}

// checkFreeAddresses wants each subnet to have an address for each of the new node's interfaces, once the old node is gone.
func (c *client) checkFreeAddresses(ctx context.Context, r replacement) error {
	needed := map[string]int{}
	if primary := r.spec.NodeNicSpec.PrimaryNic; primary.FixedIps == nil && primary.SubnetId != nil {
		needed[*primary.SubnetId]++
	}
	for _, nic := range value(r.spec.NodeNicSpec.ExtNics) {
		needed[*nic.SubnetId]++
	}
	for _, id := range slices.Sorted(maps.Keys(needed)) {
		reply, err := get[struct {
			lookupReply
			Subnet struct {
				Name string `json:"name"`
				Free *int   `json:"available_ip_address_count"`
			} `json:"subnet"`
		}](ctx, c, vpcService, "/v1/{project_id}/subnets/{object}", parameters{Object: &id})
		if err != nil {
			return err
		}
		if reply.Subnet.Free == nil || *reply.Subnet.Free >= needed[id] {
			continue
		}
		freed, err := c.interfacesIn(ctx, r.old, id)
		if err != nil {
			return err
		}
		if *reply.Subnet.Free+freed < needed[id] {
			return providers.Errorf(providers.OutOfCapacity, "the subnet %q has no free address for the new machine; free one, or use another subnet", excerpt(reply.Subnet.Name))
		}
	}
	return nil
}

// interfacesIn asks VPC, because CCE reports only a node's primary interface.
func (c *client) interfacesIn(ctx context.Context, n node, subnetID string) (int, error) {
	switch {
	case n.uid == "":
		return 0, nil
	case n.serverID == "":
		return 0, errNoServer
	}
	ports, err := c.ports(ctx, vpcmodel.ListPortsRequest{NetworkId: &subnetID, DeviceId: &n.serverID})
	return len(ports), err
}

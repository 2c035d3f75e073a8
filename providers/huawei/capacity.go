package huawei

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	ecs "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2/model"
	vpc "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2"
	vpcmodel "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// quota is one of the project's limits. Limit is -1 for none, and 0 if the reply leaves it out.
type quota struct {
	Limit int64 `json:"limit"`
	Used  int64 `json:"in_use"`
}

// allows checks that needed fits once the old node has given back freed.
func (q quota) allows(name string, needed, freed int64) error {
	if left := q.Limit - q.Used + freed; q.Limit > 0 && needed > left {
		return quotaExceeded("the new machine needs %d of the %s, and %d would be left without the old one; raise the quota, or free some of it", needed, name, max(left, 0))
	}
	return nil
}

func quotaExceeded(format string, args ...any) error {
	err := providers.Errorf(providers.Exhausted, format, args...)
	err.Reason = v1alpha1.ReasonQuotaExceeded
	return err
}

func (c *cloud) checkServerQuotas(ctx context.Context, r replacement) error {
	reply, err := lookUp(ctx, c.client, ecsService, func(sdk *core.HcHttpClient) (*model.ShowServerLimitsResponse, error) {
		return ecs.NewEcsClient(sdk).ShowServerLimits(&model.ShowServerLimitsRequest{})
	})
	if err != nil {
		return err
	}
	var servers int64
	var freed v1alpha1.Size
	if r.old.uid != "" {
		// A flavor that ECS no longer lists is assumed to free what the new one needs.
		servers, freed = 1, cmp.Or(c.catalog.size(ctx, r.old.flavor), r.Size)
	}
	limits := value(reply.Absolute)
	return cmp.Or(
		quota{int64(limits.MaxTotalInstances), int64(limits.TotalInstancesUsed)}.allows("ECS quota of servers", 1, servers),
		quota{int64(limits.MaxTotalCores), int64(limits.TotalCoresUsed)}.allows("ECS quota of vCPUs", int64(r.Size.VCPUs), int64(freed.VCPUs)),
		quota{int64(limits.MaxTotalRAMSize), limits.TotalRAMUsed}.allows("ECS quota of memory in MiB", int64(r.Size.MemorySizeInMb), int64(freed.MemorySizeInMb)),
	)
}

func (c *client) checkVolumeQuotas(ctx context.Context, r replacement) error {
	reply, err := get[struct {
		lookupReply
		Quotas struct {
			Volumes   quota `json:"volumes"`
			GiB       quota `json:"gigabytes"`
			PerVolume quota `json:"per_volume_gigabytes"`
		} `json:"quota_set"`
	}](ctx, c, evsService, "/v2/{project_id}/os-quota-sets/{object}", parameters{Object: new(c.projectID()), Usage: new("True")})
	if err != nil {
		return err
	}
	needed := []int32{value(r.spec.RootVolume).Size}
	for _, v := range value(r.spec.DataVolumes) {
		needed = append(needed, v.Size)
	}
	var freed []int32
	if r.old.uid != "" {
		freed = append([]int32{r.old.rootGiB}, r.old.dataGiB...)
	}
	quotas := reply.Quotas
	if largest, limit := int64(slices.Max(needed)), quotas.PerVolume.Limit; limit > 0 && largest > limit {
		return quotaExceeded("the new machine needs a disk of %d GiB, and the EVS quota allows %d GiB for one disk; raise the quota, or ask for less", largest, limit)
	}
	return cmp.Or(
		quotas.Volumes.allows("EVS quota of disks", int64(len(needed)), int64(len(freed))),
		quotas.GiB.allows("EVS quota of GiB", sum(needed), sum(freed)),
	)
}

func sum(sizes []int32) (total int64) {
	for _, size := range sizes {
		total += int64(size)
	}
	return total
}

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

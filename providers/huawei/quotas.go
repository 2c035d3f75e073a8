package huawei

import (
	"cmp"
	"context"
	"slices"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	ecs "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2/model"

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
	}](ctx, c, evsService, "/v2/{project_id}/os-quota-sets/{object}", parameters{Object: &c.project, Usage: new("True")})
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

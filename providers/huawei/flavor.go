package huawei

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	ecs "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2/model"

	"github.com/managednode/operator/api/v1alpha1"
)

// The smallest node that CCE is assumed to accept.
const (
	minVCPUs     = 2
	minMemoryMiB = 4096
)

// zoneStatus matches "zone(status)", also in full-width punctuation.
var zoneStatus = regexp.MustCompile(`([-\w.]+)\s*[(（]\s*(\w+)\s*[)）]`)

// flavor is an ECS flavor.
type flavor struct {
	name  string
	size  v1alpha1.Size
	specs model.FlavorExtraSpec
}

func (c *client) flavors(ctx context.Context, zone string) ([]flavor, error) {
	all, err := allPages(func(f model.Flavor) string { return f.Id }, func(marker *string) (*[]model.Flavor, error) {
		page, err := call(ctx, c, ecsService, func(sdk *core.HcHttpClient) (*model.ListFlavorsResponse, error) {
			return ecs.NewEcsClient(sdk).ListFlavors(&model.ListFlavorsRequest{AvailabilityZone: &zone, Limit: new(int32(pageSize)), Marker: marker})
		})
		return value(page).Flavors, err
	})
	flavors := make([]flavor, len(all))
	for i, f := range all {
		vcpus, _ := strconv.ParseInt(f.Vcpus, 10, 32) // A value that is not a number counts as too small.
		flavors[i] = flavor{cmp.Or(f.Name, f.Id), v1alpha1.Size{VCPUs: int32(vcpus), MemorySizeInMb: f.Ram}, value(f.OsExtraSpecs)}
	}
	return flavors, err
}

func (f flavor) family() string {
	family, _, _ := strings.Cut(f.name, ".")
	return family
}

func (f flavor) architecture() string {
	if value(f.specs.EcsinstanceArchitecture) == "arm64" {
		return "arm64"
	}
	return "amd64"
}

func (f flavor) accelerated() bool {
	return slices.Contains([]string{"gpu", "ascend", "fpga"}, value(f.specs.Ecsperformancetype)) ||
		value(f.specs.PciPassthroughalias) != "" || value(f.specs.PciPassthroughgpuSpecs) != ""
}

// suits reports whether the flavor can be a pay-per-use node of the cluster.
func (f flavor) suits(c cluster) bool {
	kvm := strings.Contains(cmp.Or(value(f.specs.EcsvirtualizationEnvTypes), "CloudCompute"), "CloudCompute")
	payPerUse := strings.Contains(cmp.Or(value(f.specs.Condoperationcharge), "demand"), "demand")
	podInterfaces, _ := strconv.Atoi(value(f.specs.QuotasubNetworkInterfaceMaxNum))
	return kvm && payPerUse && f.size.VCPUs >= minVCPUs && f.size.MemorySizeInMb >= minMemoryMiB && (!c.turbo || podInterfaces > 0)
}

// sale returns the flavor's status in a zone, which overrides that in the region. A withdrawn flavor is neither on sale nor sold out.
func (f flavor) sale(zone string) (onSale, soldOut bool) {
	status := cmp.Or(value(f.specs.Condoperationstatus), "normal")
	for _, own := range zoneStatus.FindAllStringSubmatch(value(f.specs.Condoperationaz), -1) {
		if own[1] == zone {
			status = own[2]
		}
	}
	return status == "normal" || status == "promotion" || status == "obt", status == "sellout" || status == "obt_sellout"
}

// rank stands in for a price: general-purpose flavors come first, and burstable ones last.
func (f flavor) rank() int {
	switch value(f.specs.Ecsperformancetype) {
	case "normal":
		return 0
	case "computingv3", "kunpeng_computing":
		return 1
	case "entry":
		return 3
	}
	return 2
}

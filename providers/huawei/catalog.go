package huawei

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	ecs "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2/model"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/memo"
)

// sizePause keeps every observation from calling an ECS that fails.
const sizePause = time.Minute

// catalog caches the flavors of a group's zones.
type catalog struct {
	client *client
	clock  clock.PassiveClock
	spec   v1alpha1.HuaweiCCE
	reads  *gate.Gate

	// last is kept when it expires, because sizes do not change.
	last     atomic.Pointer[snapshot]
	failedAt atomic.Pointer[time.Time]
}

// snapshot is one list of the flavors. It is never changed.
type snapshot struct {
	at        time.Time
	flavors   map[string]flavor
	offerings []v1alpha1.Offering
	defaults  map[string]providers.NodeDefaults
	// problem is about a zone or a family that the group names and cannot use.
	problem error
}

func newCatalog(api *client, c clock.PassiveClock, spec v1alpha1.HuaweiCCE) *catalog {
	return &catalog{client: api, clock: c, spec: spec, reads: gate.New(c, 1)}
}

func (c *catalog) current(ctx context.Context) (*snapshot, error) {
	fresh := func() bool {
		e := c.last.Load()
		return e != nil && c.clock.Since(e.at) < memo.Lifetime
	}
	if fresh() {
		return c.last.Load(), nil
	}
	err := c.reads.Do(ctx, func() error {
		if fresh() {
			return nil
		}
		e, err := c.read(ctx)
		if err != nil {
			c.failedAt.Store(new(c.clock.Now()))
			return err
		}
		c.last.Store(e)
		return nil
	})
	return c.last.Load(), err
}

// size returns zeros rather than fail, since a node must be seen and deleted while ECS is down.
func (c *catalog) size(ctx context.Context, name string) v1alpha1.Size {
	e := c.last.Load()
	if e == nil && c.clock.Since(value(c.failedAt.Load())) >= sizePause {
		e, _ = c.current(ctx)
	}
	return value(e).flavors[name].size
}

func (c *catalog) read(ctx context.Context) (*snapshot, error) {
	cluster, err := c.client.showCluster(ctx)
	if err != nil {
		return nil, err
	}
	e := &snapshot{at: c.clock.Now(), flavors: map[string]flavor{}, defaults: map[string]providers.NodeDefaults{}}
	offerings := map[string]v1alpha1.Offering{}
	for i, name := range c.spec.Zones {
		zone := string(name)
		flavors, err := c.client.flavors(ctx, zone)
		if hasStatus(err, http.StatusBadRequest) || err == nil && len(flavors) == 0 {
			e.problem = providers.Combine(e.problem, invalid(v1alpha1.ReasonInvalidPlacement, fmt.Sprintf("zones[%d]", i),
				"ECS has no flavors in %q; name an availability zone of %s", zone, c.spec.Region))
		} else if err != nil {
			return nil, classify("list the flavors of "+zone, err)
		}
		for _, f := range flavors {
			e.flavors[f.name] = f
			onSale, soldOut := f.sale(zone)
			if !f.suits(cluster) || !c.allows(f) || !onSale && !soldOut {
				continue
			}
			o := offerings[f.name]
			if f.name == "" || slices.Contains(o.Zones, zone) || slices.Contains(o.SoldOut, zone) {
				continue
			}
			o.Name, o.VCPUs, o.MemorySizeInMb, o.Architecture, o.Category = f.name, f.size.VCPUs, f.size.MemorySizeInMb, f.architecture(), f.family()
			o.GPUs, o.OnRequest = f.gpus(), f.accelerated() && c.preference(f) < 0 || f.architecture() != c.spec.Architecture
			e.defaults[f.name] = f.nodeDefaults(cluster, c.spec)
			if onSale {
				o.Zones = append(o.Zones, zone)
			} else {
				o.SoldOut = append(o.SoldOut, zone)
			}
			offerings[f.name] = o
		}
	}
	e.offerings = slices.SortedFunc(maps.Values(offerings), func(a, b v1alpha1.Offering) int { return c.compare(e.flavors[a.Name], e.flavors[b.Name]) })
	e.problem = providers.Combine(e.problem, c.checkFamilies(e.offerings))
	return e, nil
}

func (c *catalog) preference(f flavor) int {
	return slices.Index(c.spec.FlavorFamilies, v1alpha1.Name(f.family()))
}

func (c *catalog) allows(f flavor) bool {
	return (f.architecture() == c.spec.Architecture || slices.Contains(c.spec.ExtraArchitectures, f.architecture())) && (c.preference(f) >= 0 || len(c.spec.FlavorFamilies) == 0 && (!f.accelerated() || f.gpus().Count > 0))
}

// compare orders by size, and then by preference. The later name is assumed to be the newer generation.
func (c *catalog) compare(a, b flavor) int {
	return cmp.Or(
		cmp.Compare(a.size.VCPUs, b.size.VCPUs), cmp.Compare(a.size.MemorySizeInMb, b.size.MemorySizeInMb),
		cmp.Compare(c.preference(a), c.preference(b)), cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.name, a.name))
}

func (c *catalog) checkFamilies(offerings []v1alpha1.Offering) error {
	for i, family := range c.spec.FlavorFamilies {
		if !slices.ContainsFunc(offerings, func(o v1alpha1.Offering) bool { return o.Category == string(family) }) {
			return invalid(v1alpha1.ReasonInvalidPlacement, fmt.Sprintf("flavorFamilies[%d]", i),
				"the group's zones have no %s flavor of the family %q that this cluster can use; remove it, or change zones or architecture", c.spec.Architecture, family)
		}
	}
	if len(offerings) == 0 {
		return invalid(v1alpha1.ReasonInvalidPlacement, "zones", "these zones have no %s flavor that this cluster can use; change zones or architecture", c.spec.Architecture)
	}
	return nil
}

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

// gpus reads "model:count" for passthrough, or "model:technique:count". Other accelerators are written alike, and are no GPUs.
func (f flavor) gpus() v1alpha1.GPUs {
	parts := strings.Split(cmp.Or(value(f.specs.PciPassthroughalias), value(f.specs.PciPassthroughgpuSpecs)), ":")
	count, _ := strconv.ParseInt(parts[len(parts)-1], 10, 32) // What is no number counts as none.
	if value(f.specs.Ecsperformancetype) != "gpu" {
		return v1alpha1.GPUs{}
	}
	return providers.FlavorGPUs(parts[0], count)
}

// suits reports whether the flavor can be a pay-per-use node of the cluster.
func (f flavor) suits(c cluster) bool {
	kvm := strings.Contains(cmp.Or(value(f.specs.EcsvirtualizationEnvTypes), "CloudCompute"), "CloudCompute")
	payPerUse := strings.Contains(cmp.Or(value(f.specs.Condoperationcharge), "demand"), "demand")
	return kvm && payPerUse && f.size.VCPUs >= minVCPUs && f.size.MemorySizeInMb >= minMemoryMiB && (!c.turbo || f.podInterfaces() > 0)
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

// ranks stand in for prices: general-purpose flavors come first, and burstable ones last. Any other type has the rank 0.
var ranks = map[string]int{"normal": -2, "computingv3": -1, "kunpeng_computing": -1, "entry": 1}

func (f flavor) rank() int { return ranks[value(f.specs.Ecsperformancetype)] }

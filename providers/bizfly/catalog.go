package bizfly

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/memo"
	"github.com/managednode/operator/providers/internal/message"
)

// minMemoryMiB is the least that Bizfly's own Karpenter provider takes for a node.
const minMemoryMiB = 1024

// flavor is a listed flavor. Older lists end with Category.
type flavor struct {
	Name         string   `json:"name"`
	VCPUs        int32    `json:"vcpus"`
	MemoryMiB    int32    `json:"ram"`
	Category     string   `json:"category"`
	BillingPlans []string `json:"billing_plans"`
	IsNew        bool     `json:"is_new"`
	GPU          struct {
		Name  string `json:"name"`
		Count int32  `json:"count"`
	} `json:"gpu"`
	Generation struct {
		Zones []string `json:"availability_zones"`
	} `json:"generation"`
}

func (f flavor) usable() bool {
	// GPUs that have no name or no count cannot be asked for.
	return f.Name != "" && f.VCPUs > 0 && f.MemoryMiB > 0 && !strings.Contains(f.Name, "_vps") && (f.GPU.Name == "" && f.GPU.Count == 0 || f.gpus().Count > 0)
}

func (f flavor) gpus() v1alpha1.GPUs { return providers.FlavorGPUs(f.GPU.Name, int64(f.GPU.Count)) }

// amdName matches a flavor such as p4a.2c_4g. All others have Intel CPUs.
var amdName = regexp.MustCompile(`^[a-z]\d+a[.]`)

func (f flavor) vendor() string {
	if amdName.MatchString(f.Name) {
		return "AMD"
	}
	return "Intel"
}

// pricePercents compare the categories with premium. Bizfly has no API for prices, so they are from its price list of September 2025, for 4 vCPUs and 8 GiB.
var pricePercents = map[string]v1alpha1.Count{"basic": 56, "premium": 100, "enterprise": 160, "dedicated": 197}

// pricePercent never makes a category cheaper than one that the group prefers. Karpenter would replace nodes for the difference.
func (c *cloud) pricePercent(f flavor) (percent v1alpha1.Count) {
	for _, category := range c.spec.Categories[:c.categoryRank(f)+1] {
		percent = max(percent, pricePercents[category])
	}
	return percent
}

func allows(list []string, item string) bool { return len(list) == 0 || slices.Contains(list, item) }

// offerings returns the flavors that the group may use. Bizfly does not say what is in stock.
func (c *cloud) offerings(ctx context.Context) ([]v1alpha1.Offering, error) {
	listed, err := memo.Get(c.lists, flavorsKey, func() ([]flavor, error) {
		return readList[flavor](ctx, c.session, "list the flavors", "flavors?new=true")
	})
	if err != nil {
		return nil, err
	}
	var offerings []v1alpha1.Offering
	// A short name can repeat across categories, and must lead to one offering.
	taken := map[string]bool{}
	for _, f := range slices.SortedFunc(slices.Values(listed), c.compareFlavors) {
		if zones := c.zonesOf(f); len(zones) > 0 && f.usable() && c.categoryRank(f) >= 0 && allows(c.spec.CPUVendors, f.vendor()) && !taken[f.Name] {
			taken[f.Name] = true
			o := v1alpha1.Offering{Name: f.Name, VCPUs: f.VCPUs, MemorySizeInMb: f.MemoryMiB, Architecture: "amd64", Category: strings.ToLower(f.Category), Zones: zones}
			o.GPUs, o.OnRequest, o.PricePercent = f.gpus(), f.gpus().Count > 0, c.pricePercent(f)
			for _, t := range c.spec.CapacityTypes {
				if allows(f.BillingPlans, billingPlans[v1alpha1.CapacityType(t)]) {
					o.CapacityTypes = append(o.CapacityTypes, v1alpha1.CapacityType(t))
				}
			}
			if f.MemoryMiB < minMemoryMiB {
				// It stays listed, because Karpenter replaces the nodes of an instance type that is not.
				o.Zones, o.SoldOut = nil, zones
			}
			offerings = append(offerings, o)
		}
	}
	return offerings, nil
}

func (c *cloud) categoryRank(f flavor) int {
	return slices.Index(c.spec.Categories, strings.ToLower(f.Category))
}

func (c *cloud) compareFlavors(a, b flavor) int {
	age := func(f flavor) int {
		switch {
		case !strings.Contains(f.Name, "."): // The oldest form of name.
			return 2
		case f.IsNew:
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.VCPUs, b.VCPUs), cmp.Compare(a.MemoryMiB, b.MemoryMiB),
		cmp.Compare(c.categoryRank(a), c.categoryRank(b)), cmp.Compare(age(a), age(b)), cmp.Compare(a.Name, b.Name))
}

// zonesOf returns the group's zones in which f is sold on the group's billing plan.
func (c *cloud) zonesOf(f flavor) (zones []string) {
	for _, zone := range c.spec.Zones {
		if allows(f.Generation.Zones, string(zone)) && allows(f.BillingPlans, c.spec.BillingPlan) {
			zones = append(zones, string(zone))
		}
	}
	return zones
}

func (c *cloud) checkFlavors(ctx context.Context) error {
	offerings, err := c.offerings(ctx)
	if err == nil && len(offerings) == 0 {
		return invalid(v1alpha1.ReasonInvalidPlacement, "categories",
			"no flavor of %s is sold as %s in the group's zones; change categories, cpuVendors, billingPlan or zones", message.Choices(c.spec.Categories), c.spec.BillingPlan)
	}
	return err
}

func (c *cloud) offeringFor(ctx context.Context, req providers.CreateRequest) (v1alpha1.Offering, error) {
	offerings, err := c.offerings(ctx)
	if err != nil {
		return v1alpha1.Offering{}, err
	}
	for _, o := range offerings {
		if o.Name == req.Flavor && slices.Contains(o.Zones, req.Zone) {
			return o, nil
		}
	}
	return v1alpha1.Offering{}, providers.Invalidf(v1alpha1.ReasonInvalidPlacement,
		"the group offers no flavor %q in zone %q; choose from the offerings in its status", req.Flavor, req.Zone)
}

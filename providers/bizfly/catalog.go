package bizfly

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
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
		if zones := c.zonesOf(f); len(zones) > 0 && f.usable() && c.categoryRank(f) >= 0 && !taken[f.Name] {
			taken[f.Name] = true
			o := v1alpha1.Offering{Name: f.Name, VCPUs: f.VCPUs, MemorySizeInMb: f.MemoryMiB, Architecture: "amd64", Category: strings.ToLower(f.Category), Zones: zones}
			o.GPUs, o.OnRequest = f.gpus(), f.gpus().Count > 0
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
	allows := func(list []string, item string) bool { return len(list) == 0 || slices.Contains(list, item) }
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
			"no flavor of %s is sold as %s in the group's zones; change categories, billingPlan or zones", message.Choices(c.spec.Categories), c.spec.BillingPlan)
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

type workerVersion struct {
	Version string `json:"kubernetes_version"`
	Image   string `json:"worker_image_id"`
}

// listedImage is what a list says of an image. Only custom images have a status and minimums.
type listedImage struct {
	ID           string `json:"id"`
	Status       string `json:"status"`
	MinDiskGiB   int32  `json:"min_disk"`
	MinMemoryMiB int32  `json:"min_ram"`
	flatcar      bool
}

func isFlatcar(name string) bool { return strings.Contains(strings.ToLower(name), "flatcar") }

var versionPattern = regexp.MustCompile(`^v?(\d+[.]\d+)(?:[.](\d+))?([.]flatcar)?$`)

// parseVersion returns the minor with its OS suffix, and the patch or -1.
func parseVersion(version string) (series string, patch int) {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return version, -1
	}
	patch, err := strconv.Atoi(parts[2])
	if err != nil {
		patch = -1
	}
	return parts[1] + parts[3], patch
}

func (s *session) workerVersions(ctx context.Context) ([]workerVersion, error) {
	return memo.Get(s.lists, versionsKey, func() ([]workerVersion, error) {
		var reply struct {
			Versions []workerVersion `json:"controller_versions"`
		}
		err := s.read(ctx, call{what: "list the worker images", service: engineService, path: "k8s_versions", into: &reply})
		return reply.Versions, err
	})
}

// image returns the image to boot, and the version of Kubernetes that it is assumed to have.
func (c *cloud) image(ctx context.Context) (workerVersion, error) {
	if c.spec.ImageID != "" {
		return workerVersion{Version: c.spec.KubernetesVersion, Image: string(c.spec.ImageID)}, nil
	}
	return c.imageForVersion(ctx, c.spec.KubernetesVersion)
}

// imageForVersion returns the worker image of that version, else of the newest patch of that minor.
func (s *session) imageForVersion(ctx context.Context, version string) (workerVersion, error) {
	versions, err := s.workerVersions(ctx)
	if err != nil {
		return workerVersion{}, err
	}
	wantSeries, wantPatch := parseVersion(version)
	var newest workerVersion
	var names []string
	for _, v := range versions {
		if v.Image == "" {
			continue
		}
		names = append(names, v.Version)
		series, patch := parseVersion(v.Version)
		if series == wantSeries && patch == wantPatch {
			return v, nil
		}
		if _, best := parseVersion(newest.Version); series == wantSeries && (newest.Image == "" || patch > best) {
			newest = v
		}
	}
	if newest.Image == "" {
		return newest, invalid(v1alpha1.ReasonInvalidTemplate, "kubernetesVersion",
			"Bizfly has no worker image for %s; set imageID, or choose from %s", version, message.Choices(names))
	}
	return newest, nil
}

func (c *cloud) checkImage(ctx context.Context) error {
	_, err := c.usableImage(ctx)
	return err
}

// usableImage returns the group's image, unless a server cannot join with it.
func (c *cloud) usableImage(ctx context.Context) (listedImage, error) {
	chosen, err := c.image(ctx)
	field, image := "kubernetesVersion", listedImage{ID: chosen.Image, flatcar: isFlatcar(chosen.Version)}
	if c.spec.ImageID != "" {
		field = "imageID"
		image, err = c.findImage(ctx, chosen.Image)
	}
	if err == nil && image.flatcar && c.spec.BKE == nil {
		return image, invalid(v1alpha1.ReasonInvalidTemplate, field, "Flatcar has no cloud-init, so it cannot join by spec.bootstrap; choose an image that has cloud-init")
	}
	return image, err
}

// findImage returns only the ID if a list is forbidden to this account.
func (s *session) findImage(ctx context.Context, id string) (listedImage, error) {
	complete := true
	for _, list := range []func(context.Context) ([]listedImage, error){s.customImages, s.stockImages, s.workerImages} {
		images, err := list(ctx)
		if err != nil && !listUnavailable(err) {
			return listedImage{}, err
		}
		if at := slices.IndexFunc(images, func(i listedImage) bool { return i.ID == id }); at >= 0 {
			return images[at], nil
		}
		complete = complete && err == nil
	}
	if !complete {
		return listedImage{ID: id}, nil
	}
	return listedImage{}, invalid(v1alpha1.ReasonInvalidTemplate, "imageID",
		"%s has no image with the ID %q; use the ID of a custom, OS or BKE worker image of that region", s.endpoint.region, id)
}

func (s *session) customImages(ctx context.Context) ([]listedImage, error) {
	var reply struct {
		Images []listedImage `json:"images"`
	}
	err := s.read(ctx, call{what: "list the custom images", path: "user/images", into: &reply})
	return reply.Images, err
}

func (s *session) stockImages(ctx context.Context) (images []listedImage, err error) {
	var reply struct {
		Systems []struct {
			Name     string        `json:"os"`
			Versions []listedImage `json:"versions"`
		} `json:"os_images"`
	}
	err = s.read(ctx, call{what: "list the OS images", path: "images?os_images=True", into: &reply})
	for _, system := range reply.Systems {
		for _, version := range system.Versions {
			images = append(images, listedImage{ID: version.ID, flatcar: isFlatcar(system.Name)})
		}
	}
	return images, err
}

func (s *session) workerImages(ctx context.Context) (images []listedImage, err error) {
	versions, err := s.workerVersions(ctx)
	if providers.KindOf(err) == providers.Invalid {
		return nil, nil // The region has no BKE.
	}
	for _, v := range versions {
		images = append(images, listedImage{ID: v.Image, flatcar: isFlatcar(v.Version)})
	}
	return images, err
}

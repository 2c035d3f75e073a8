package openstack

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/subnet"
)

// named is anything that a manifest gives by name or ID.
type named struct{ ID, Name string }

func (n named) identity() named { return n }

// find returns the one item that has the ID, or else the name.
func find[T interface{ identity() named }](all []T, name, reason, field string) (found T, _ error) {
	var names, ids []string
	for _, item := range all {
		if n := item.identity(); n.ID == name {
			return item, nil
		} else if names = append(names, n.Name); n.Name == name {
			found, ids = item, append(ids, n.ID)
		}
	}
	switch {
	case len(ids) == 0:
		return found, invalid(reason, field, "the project has no %q%s", name, message.Suggest(name, names))
	case len(ids) > 1:
		return found, invalid(reason, field, "several are named %q; use one of the IDs %s", name, message.Choices(ids))
	}
	return found, nil
}

// findAll returns the items that a list in the group's settings names, and reports each name that is wrong.
func findAll[T interface{ identity() named }](all []T, names []string, reason, field string) (found []T, mistakes error) {
	for i, name := range names {
		item, err := find(all, name, reason, field+"["+strconv.Itoa(i)+"]")
		found, mistakes = append(found, item), providers.Combine(mistakes, err)
	}
	return found, mistakes
}

type image struct {
	named
	Status, Architecture string
	MinDisk              int32 `json:"min_disk"`
	MinRAM               int32 `json:"min_ram"`
	VirtualSize          int64 `json:"virtual_size"`
}

// minGiB is the smallest disk that takes the image.
func (i image) minGiB() int32 { return max(i.MinDisk, int32((i.VirtualSize+1<<30-1)>>30)) }

func (c *cloud) image(ctx context.Context, name string) (found image, err error) {
	var all []image
	// An image that is hidden, or the community's, is in no list.
	if uuid.Validate(name) == nil {
		if err = c.do(ctx, call{what: "read image " + name, service: images, path: "images/" + url.PathEscape(name), into: &found}); err == nil {
			all = []image{found}
		}
	} else {
		all, err = list[image](ctx, c.client, images, "images", "images", url.Values{"name": {name}})
	}
	if len(all) == 0 && (err == nil || providers.KindOf(err) == providers.NotFound) {
		all, err = list[image](ctx, c.client, images, "images", "images", url.Values{"limit": {"1000"}})
	}
	if err != nil {
		return found, err
	}
	if found, err = find(all, name, v1alpha1.ReasonInvalidTemplate, "image"); err == nil && found.Status != "active" {
		err = invalid(v1alpha1.ReasonInvalidTemplate, "image", "%q is %s; wait until it is active, or choose another", name, found.Status)
	}
	return found, err
}

type flavor struct {
	named
	VCPUs, RAM, Disk int32
	Specs            map[string]string `json:"extra_specs"`
}

var notInLabel = regexp.MustCompile(`[^-A-Za-z0-9_.]+`)

// flavorName makes the name fit for a machineType, which is a label's value.
func flavorName(name string) string {
	name = notInLabel.ReplaceAllString(name, "-")
	return strings.Trim(name[:min(len(name), 63)], "-_.")
}

func (f flavor) offering() v1alpha1.Offering {
	o := v1alpha1.Offering{Name: flavorName(f.Name), VCPUs: f.VCPUs, MemorySizeInMb: f.RAM}
	// A flavor with devices, or for bare metal, is not to be picked for its size alone.
	for key := range f.Specs {
		o.OnRequest = o.OnRequest || key == "pci_passthrough:alias" || strings.HasPrefix(key, "resources")
	}
	device, _, _ := strings.Cut(f.Specs["pci_passthrough:alias"], ",")
	name, count, _ := strings.Cut(device, ":")
	if vgpus := f.Specs["resources:VGPU"]; vgpus != "" {
		name, count = "vgpu", vgpus
	}
	n, _ := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	o.GPUs = providers.FlavorGPUs(name, n)
	return o
}

// flavors returns those that the group may use, the preferred first.
func (c *cloud) flavors(ctx context.Context) ([]flavor, error) {
	all, err := list[flavor](ctx, c.client, compute, "flavors/detail", "flavors", nil)
	if err != nil {
		return nil, err
	} else if len(c.spec.Flavors) > 0 {
		return findAll(all, texts(c.spec.Flavors), v1alpha1.ReasonInvalidSpec, "flavors")
	}
	slices.SortFunc(all, func(a, b flavor) int { return cmp.Or(cmp.Compare(a.Disk, b.Disk), cmp.Compare(a.Name, b.Name)) })
	return all, nil
}

func (c *cloud) flavor(ctx context.Context, name string) (flavor, error) {
	all, err := c.flavors(ctx)
	if i := slices.IndexFunc(all, func(f flavor) bool { return flavorName(f.Name) == name }); i >= 0 {
		return all[i], nil
	}
	return flavor{}, cmp.Or(err, error(providers.Errorf(providers.SoldOut, "Nova no longer lists the flavor %s", name)))
}

func (c *cloud) offerings(flavors []flavor, boots image, zones []zone) (offerings []v1alpha1.Offering) {
	for _, f := range flavors {
		o := f.offering()
		for _, z := range zones {
			if z.ZoneState.Available {
				o.Zones = append(o.Zones, z.ZoneName)
			} else {
				o.SoldOut = append(o.SoldOut, z.ZoneName)
			}
		}
		if o.Architecture = "amd64"; boots.Architecture == "aarch64" {
			o.Architecture = "arm64"
		}
		if !c.spec.BootFromVolume {
			o.DiskSizeInMb = f.Disk << 10
		}
		repeated := slices.ContainsFunc(offerings, func(other v1alpha1.Offering) bool { return other.Name == o.Name })
		if o.Name != "" && !repeated && f.RAM >= boots.MinRAM && (c.spec.BootFromVolume || f.Disk >= max(boots.minGiB(), 1)) {
			offerings = append(offerings, o)
		}
	}
	return offerings
}

type zone struct {
	ZoneName  string
	ZoneState struct{ Available bool }
}

func (z zone) identity() named { return named{Name: z.ZoneName} }

func (c *cloud) availabilityZones(ctx context.Context, of service) ([]zone, error) {
	all, err := list[zone](ctx, c.client, of, "os-availability-zone", "availabilityZoneInfo", nil)
	slices.SortFunc(all, func(a, b zone) int { return cmp.Compare(a.ZoneName, b.ZoneName) })
	return all, err
}

// zones returns those that the group may use, the preferred first.
func (c *cloud) zones(ctx context.Context) ([]zone, error) {
	all, err := c.availabilityZones(ctx, compute)
	if err != nil || len(c.spec.Zones) == 0 {
		return all, err
	}
	return findAll(all, texts(c.spec.Zones), v1alpha1.ReasonInvalidPlacement, "zones")
}

// checkZone is for a zone whose hosts have all been disabled since the group was checked.
func (c *cloud) checkZone(ctx context.Context, name string) error {
	all, err := c.availabilityZones(ctx, compute)
	if err == nil && !slices.ContainsFunc(all, func(z zone) bool { return z.ZoneName == name && z.ZoneState.Available }) {
		return providers.Errorf(providers.SoldOut, "the zone %s is not available", name)
	}
	return err
}

func (c *cloud) checkVolumeTypes(ctx context.Context) error {
	if len(c.spec.VolumeTypes) == 0 && !c.spec.BootFromVolume {
		return nil
	}
	all, err := list[named](ctx, c.client, storage, "types", "volume_types", nil)
	if err == nil {
		_, err = findAll(all, texts(c.spec.VolumeTypes), v1alpha1.ReasonInvalidDisk, "volumeTypes")
	}
	return err
}

// Check implements providers.Cloud.
func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, _ error) {
	account, err := c.connect(ctx)
	if err != nil {
		return info, err
	}
	var (
		boots   image
		flavors []flavor
		zones   []zone
	)
	info.Scope = account.scope()
	nics := subnet.NICs(networks)
	for i := range nics {
		nics[i].NoIPv4 = true // Each node chooses its families.
	}
	err = providers.CheckAll(
		func() (err error) { _, err = c.planPorts(ctx, nics); return err },
		func() (err error) { boots, err = c.image(ctx, string(c.spec.Image)); return err },
		func() (err error) { flavors, err = c.flavors(ctx); return err },
		func() (err error) { zones, err = c.zones(ctx); return err },
		func() error { return c.checkVolumeTypes(ctx) },
	)
	if err != nil {
		return info, err
	}
	if info.Images, info.Offerings = map[providers.ImageKey]string{{}: boots.ID}, c.offerings(flavors, boots, zones); len(info.Offerings) == 0 {
		return info, invalid(v1alpha1.ReasonInvalidSpec, "flavors", "no flavor has the %d MiB of memory and the disk of %d GiB that the image needs; allow others, or set bootFromVolume", boots.MinRAM, max(boots.minGiB(), 1))
	}
	info.Region, info.NodeDefaults = account.region, map[string]providers.NodeDefaults{}
	for _, o := range info.Offerings {
		info.NodeDefaults[o.Name] = providers.NodeDefaults{MinDiskInMb: boots.minGiB() << 10}
	}
	return info, nil
}

// Identify implements providers.Cloud.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	if kind == v1alpha1.ReferenceNetwork {
		all, err := c.networks(ctx)
		if err != nil {
			return v1alpha1.Reference{}, err
		}
		found, err := networkFinder.Find(all, name, "spec.networks[]")
		return v1alpha1.Reference{Kind: kind, Name: name, ID: found.ID, Aliases: networkFinder.Aliases(all, found)}, err
	}
	found, err := c.image(ctx, name)
	ref := v1alpha1.Reference{Kind: kind, Name: name, ID: found.ID}
	if err != nil || found.Name == "" {
		return ref, err
	}
	// The name is another spelling only if it leads to this image alone.
	if again, err := c.image(ctx, found.Name); err == nil && again.ID == found.ID {
		ref.Aliases = []string{found.Name}
	}
	return ref, nil
}

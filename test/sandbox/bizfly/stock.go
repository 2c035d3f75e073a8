package bizfly

import (
	"fmt"
	"slices"
	"strings"
)

type flavor struct {
	ID           string      `json:"id"`
	Name         string      `json:"name"`
	VCPUs        int32       `json:"vcpus"`
	RAM          int32       `json:"ram"`
	Disk         int         `json:"disk"`
	Category     string      `json:"category"`
	GPU          *gpu        `json:"gpu"`
	BillingPlans []string    `json:"billing_plans,omitempty"`
	IsNew        bool        `json:"is_new,omitempty"`
	Generation   *generation `json:"generation,omitempty"`
}

type gpu struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type generation struct {
	Code  string   `json:"code"`
	Zones []string `json:"availability_zones"`
}

var (
	billingPlans = []string{"on_demand", "saving_plan", "spot_instance"}
	networkPlans = []string{"free_datatransfer", "free_bandwidth"}
	volumeTypes  = []string{"PREMIUM-SSD1", "PREMIUM-HDD1", "ENTERPRISE-SSD1", "ENTERPRISE-HDD1", "BASIC-SSD1"}
	flavors      = stockFlavors()
)

func stockFlavors() (all []*flavor) {
	add := func(pattern, category string, vcpus, gib int32) *flavor {
		name := fmt.Sprintf(pattern, vcpus, gib)
		all = append(all, &flavor{ID: "flavor-" + name, Name: name, VCPUs: vcpus, RAM: gib << 10, Category: category})
		return all[len(all)-1]
	}
	add("%dc_%dg_vps", "premium", 1, 2)
	add("p4a.%dc_%dg_gpu", "premium", 2, 2).GPU = &gpu{Name: "T4", Count: 1}
	add("p4a.%dc_%dg", "premium", 1, 0).RAM = 512
	add("%dc_%dg_basic", "basic", 2, 4)
	add("e2.%dc_%dg", "enterprise", 2, 4).Generation = &generation{Code: "2", Zones: []string{"HN2"}}
	add("d2.%dc_%dg", "dedicated", 8, 16).BillingPlans = []string{"saving_plan"}
	for _, size := range [][2]int32{{16, 64}, {2, 4}, {2, 8}, {4, 8}, {4, 16}, {8, 32}} {
		f := add("p4a.%dc_%dg", "premium", size[0], size[1])
		f.IsNew, f.BillingPlans, f.Generation = true, billingPlans, &generation{Code: "4a", Zones: []string{"HN1", "HN2", "HCM1"}}
	}
	return all
}

// findFlavor takes a listed name, or a short one such as 2c_4g within a category.
func findFlavor(name, category string) *flavor {
	return find(flavors, func(f *flavor) bool { return f.Name == name || f.shortName() == name && f.Category == category })
}

func (f *flavor) shortName() string { return fmt.Sprintf("%dc_%dg", f.VCPUs, f.RAM>>10) }

func (f *flavor) soldAs(zone, plan string) bool {
	return (f.Generation == nil || slices.Contains(f.Generation.Zones, zone)) && (f.BillingPlans == nil || slices.Contains(f.BillingPlans, plan))
}

func (s *Server) listFlavors(request) reply {
	var out []flavor
	for _, f := range flavors {
		item := *f
		if s.quirks.OldBodies {
			item.BillingPlans, item.IsNew, item.Generation = nil, false, nil
		}
		out = append(out, item)
	}
	return ok(out)
}

type named struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

type customImage struct {
	named
	Status  string `json:"status"`
	MinDisk int32  `json:"min_disk"`
	MinRAM  int32  `json:"min_ram"`
}

var customImages = []*customImage{
	{named{CustomImage, "node"}, "active", 0, 0}, {named{LargeImage, "large"}, "active", 40, 8192}, {named{QueuedImage, "queued"}, "queued", 0, 0},
}

// bootable applies Nova's checks of an image.
func bootable(o CreateRequest, f *flavor) bool {
	if image := find(customImages, func(i *customImage) bool { return i.ID == o.OS.ID }); image != nil {
		return image.Status == "active" && o.RootDisk.Size >= image.MinDisk && f.RAM >= image.MinRAM
	}
	return o.OS.ID == Image || o.OS.ID == FlatcarImage || isWorkerImage(o.OS.ID)
}

// zonesOfVolumeType returns the zones of a region that have a type. All do, but for ENTERPRISE-HDD1 in HN2.
func zonesOfVolumeType(name, region string) []string {
	return slices.DeleteFunc(slices.Clone(zones[region]), func(zone string) bool { return name == "ENTERPRISE-HDD1" && zone == "HN2" })
}

func listImages(r request) reply {
	if r.URL.Query().Get("os_images") != "True" {
		return malformed()
	}
	type distribution struct {
		OS       string  `json:"os"`
		Versions []named `json:"versions"`
	}
	return ok(struct {
		Images []distribution `json:"os_images"`
	}{[]distribution{{"Ubuntu", []named{{Image, "24.04 x64"}}}, {"Flatcar", []named{{FlatcarImage, "stable"}}}}})
}

func listCustomImages(request) reply {
	return ok(struct {
		Images []*customImage `json:"images"`
	}{customImages})
}

func listKeys(request) reply {
	return ok([]struct {
		Key named `json:"keypair"`
	}{{named{Name: SSHKey}}})
}

func listFirewalls(request) reply {
	return ok([]named{{Firewall, "nodes"}, {DefaultFirewall, "default"}})
}

func unknownFirewall(id string) bool { return id != Firewall && id != DefaultFirewall }

func (s *Server) listVolumeTypes(r request) reply {
	type volumeType struct {
		Name     string   `json:"name"`
		Category string   `json:"category"`
		Type     string   `json:"type"`
		Zones    []string `json:"availability_zones"`
	}
	var out []volumeType
	for _, value := range volumeTypes {
		category, medium, _ := strings.Cut(value, "-")
		item := volumeType{Name: medium[:3], Category: strings.ToLower(category), Type: value, Zones: zonesOfVolumeType(value, r.region)}
		// Bizfly's clients disagree on which of the two holds the value to send.
		if s.quirks.OldBodies {
			item.Name, item.Type = item.Type, item.Name
		}
		out = append(out, item)
	}
	return ok(struct {
		Types []volumeType `json:"volume_types"`
	}{out})
}

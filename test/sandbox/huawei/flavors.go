package huawei

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
)

const (
	maxFlavorPage = 1000
	subENIs       = "quota:sub_network_interface_max_num"
	saleStatus    = "cond:operation:status"
	zoneStatus    = "cond:operation:az"
)

// Flavor is an ECS flavor.
type Flavor struct {
	Name             string
	VCPUs, MemoryMiB int32
	// Specs are the os_extra_specs, and may be nil.
	Specs map[string]string
}

// defaultFlavors has each common size in the families s6 and c7, of which only c7 suits a Turbo
// cluster, and one flavor for each way in which a match by size alone goes wrong.
func defaultFlavors() []Flavor {
	specs := func(class string, pairs ...string) map[string]string {
		m := map[string]string{"ecs:performancetype": class, "ecs:virtualization_env_types": "CloudCompute", subENIs: "16"}
		for pair := range slices.Chunk(pairs, 2) {
			m[pair[0]] = pair[1]
		}
		return m
	}
	flavors := []Flavor{
		{"kc1.large.2", 2, 4096, specs("kunpeng_computing", "ecs:instance_architecture", "arm64")},
		{"pi2.large.2", 2, 4096, specs("gpu", "pci_passthrough:alias", "nvidia-t4:1")},
		{"s1.large.2", 2, 4096, specs("normal", "ecs:virtualization_env_types", "FusionCompute")},
		{"s3.large.2", 2, 4096, specs("normal", saleStatus, "abandon")},
		{"c6.large.2", 2, 4096, specs("computingv3", "cond:operation:charge", "period")},
		{"s6.medium.2", 1, 2048, specs("normal")},
		{"m7.3xlarge.8", 12, 98304, specs("highmem", zoneStatus, ZoneB+"(sellout)")},
		{"m6.3xlarge.8", 12, 98304, specs("highmem", saleStatus, "sellout", zoneStatus, ZoneA+"(abandon), "+ZoneB+"(normal)")},
		{"x1.6xlarge.4", 24, 98304, nil},
	}
	for _, size := range []struct {
		name        string
		cpus, ratio int32
	}{{"large", 2, 2}, {"large", 2, 4}, {"xlarge", 4, 2}, {"xlarge", 4, 4}, {"2xlarge", 8, 4}, {"4xlarge", 16, 4}} {
		name, memory := fmt.Sprintf(".%s.%d", size.name, size.ratio), size.cpus*size.ratio*1024
		flavors = append(flavors,
			Flavor{"c7" + name, size.cpus, memory, specs("computingv3", saleStatus, "normal")},
			Flavor{"s6" + name, size.cpus, memory, specs("normal", subENIs, "0")})
	}
	return flavors
}

// AddFlavors lists further flavors.
func (s *Server) AddFlavors(flavors ...Flavor) {
	s.locked(func() { s.flavors = append(s.flavors, flavors...) })
}

func knownZone(zone string) bool { return zone == ZoneA || zone == ZoneB }

func (f Flavor) onSale(zone string) bool {
	status := cmp.Or(f.Specs[saleStatus], "normal")
	if own := regexp.MustCompile(zone + `\W+(\w+)`).FindStringSubmatch(f.Specs[zoneStatus]); own != nil {
		status = own[1]
	}
	return status == "normal" || status == "promotion" || status == "obt"
}

func (s *Server) listFlavors(r request) Reply {
	type flavor struct {
		ID    string            `json:"id"`
		Name  string            `json:"name"`
		VCPUs string            `json:"vcpus"`
		RAM   int32             `json:"ram"`
		Disk  string            `json:"disk"`
		Specs map[string]string `json:"os_extra_specs"`
	}
	if zone := r.URL.Query().Get("availability_zone"); zone != "" && !knownZone(zone) {
		return refuseECS("availability zone " + zone + " does not exist")
	}
	items, _, err := page(r, s.flavors, func(f Flavor) string { return f.Name }, maxFlavorPage, maxFlavorPage)
	if err != nil {
		return refuseECS(err.Error())
	}
	flavors := []flavor{}
	for _, f := range items {
		flavors = append(flavors, flavor{f.Name, f.Name, strconv.Itoa(int(f.VCPUs)), f.MemoryMiB, "0", f.Specs})
	}
	return encode(http.StatusOK, struct {
		Flavors []flavor `json:"flavors"`
	}{flavors})
}

// refuseECS nests the error, as ECS does.
func refuseECS(message string) Reply {
	type detail struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	return encode(http.StatusBadRequest, struct {
		Error detail `json:"error"`
	}{detail{"Ecs.0005", message}})
}

package openstack

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/managednode/operator/test/sandbox/iaas"
)

type flavor struct {
	object
	VCPUs int32             `json:"vcpus"`
	RAM   int32             `json:"ram"`
	Disk  int32             `json:"disk"`
	Specs map[string]string `json:"extra_specs"`
}

var flavors = func() (all []flavor) {
	for _, size := range [][3]int32{{2, 4, 20}, {2, 8, 40}, {4, 8, 60}, {4, 16, 80}, {8, 32, 160}, {16, 64, 320}} {
		name := fmt.Sprintf("c%d.m%d", size[0], size[1])
		all = append(all, flavor{object: object{"flavor-" + name, name}, VCPUs: size[0], RAM: size[1] << 10, Disk: size[2]})
	}
	return append(all, flavor{object{"flavor-gpu", "GPU small (T4)"}, 2, 4096, 0, map[string]string{"pci_passthrough:alias": "t4:1"}})
}()

type image struct {
	object
	Status  string `json:"status"`
	MinDisk int32  `json:"min_disk"`
}

var images = []image{{object{"0a6e7d52-0000-4000-8000-000000000001", Image}, "active", 5}, {object{"0a6e7d52-0000-4000-8000-000000000002", Image + "-2"}, "active", 5}}

type network struct {
	object
	Project  string `json:"project_id"`
	External bool   `json:"router:external"`
}

type subnet struct {
	object
	Network string       `json:"network_id"`
	CIDR    netip.Prefix `json:"cidr"`
	Gateway netip.Addr   `json:"gateway_ip"`
}

// iaas.PrivateNetwork has fd00:1::/64 too.
var networks, subnets = func() (networks []network, subnets []subnet) {
	for name, cidrs := range map[string]string{iaas.Network: "10.0.0.0/24", iaas.PrivateNetwork: "192.168.1.0/24 fd00:1::/64", iaas.FleetNetwork: "10.8.0.0/16", OwnNetwork: "172.16.5.0/24", External: "203.0.113.0/24"} {
		id := "net-" + strings.ToLower(strings.ReplaceAll(name, " ", "-"))
		networks = append(networks, network{object{id, name}, map[bool]string{true: "another", false: Project}[name == External], name == External})
		for i, text := range strings.Fields(cidrs) {
			cidr := netip.MustParsePrefix(text)
			subnets = append(subnets, subnet{object{ID: fmt.Sprint(id, "-", i)}, id, cidr, cidr.Addr().Next()})
		}
	}
	return networks, subnets
}()

var securityGroups, volumeTypes = []object{{"sg-default", "default"}, {"sg-nodes", "nodes"}}, []object{{"type-ssd", "ssd"}, {"type-hdd", "hdd"}}

func (s *Server) catalogRoutes() map[string]handler {
	constant := func(body string) handler {
		return func(request) reply { return reply{status: http.StatusOK, body: []byte(body)} }
	}
	return map[string]handler{
		"POST /identity/v3/auth/tokens":          s.login,
		"GET /compute/v2.1/flavors/detail":       func(r request) reply { return page(s, r, "flavors", flavors) },
		"GET /compute/v2.1/os-availability-zone": constant(`{"availabilityZoneInfo":[{"zoneName":"az1","zoneState":{"available":true}},{"zoneName":"az2","zoneState":{"available":true}}]}`),
		"GET /compute/v2.1/limits":               constant(`{"limits":{"absolute":{"maxTotalCores":-1,"maxTotalRAMSize":-1}}}`),
		"GET /volume/v3/os-availability-zone":    constant(`{"availabilityZoneInfo":[{"zoneName":"nova"}]}`),
		"GET /volume/v3/types":                   func(r request) reply { return page(s, r, "volume_types", volumeTypes) },
		"GET /network/v2.0/networks":             func(r request) reply { return page(s, r, "networks", networks) },
		"GET /network/v2.0/security-groups":      func(r request) reply { return page(s, r, "security_groups", securityGroups) },
		"GET /network/v2.0/security-groups/{id}": notFound,
		"GET /network/v2.0/subnets": func(r request) reply {
			return page(s, r, "subnets", where(subnets, func(n subnet) bool { return s.matches(r, "network_id", n.Network) }))
		},
		"GET /image/v2/images": func(r request) reply {
			return page(s, r, "images", where(images, func(i image) bool { return s.matches(r, "name", i.Name) }))
		},
		"GET /image/v2/images/{id}": func(r request) reply {
			if found := byID(images, r.PathValue("id")); found.ID != "" {
				return reply{status: http.StatusOK, body: encode(found)}
			}
			return reply{status: http.StatusNotFound, body: []byte("<html>404 Not Found</html>")}
		},
	}
}

func (s *Server) matches(r request, filter, value string) bool {
	return s.quirks.IgnoresFilters || !r.URL.Query().Has(filter) || r.URL.Query().Get(filter) == value
}

package bizfly

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	statusBuild   = "BUILD"
	statusActive  = "ACTIVE"
	statusShutoff = "SHUTOFF"
	statusError   = "ERROR"
)

type server struct {
	id, region        string
	spec              CreateRequest
	flavor            *flavor
	root              *volume
	ports             []*port
	wan               iaas.NIC
	status, taskState string
	created, updated  time.Time
	locked, unlisted  bool
	// running says whether the guest does.
	running bool
	// foreign is true for what a test has put there.
	foreign bool
}

func (s *Server) server(id string) *server {
	return find(s.servers, func(vm *server) bool { return vm.id == id })
}

// visible returns the server that a request names, or nil.
func (s *Server) visible(r request) *server {
	if vm := s.server(r.id); vm != nil && vm.region == r.region && s.faults.hidden == 0 {
		return vm
	}
	return nil
}

// settle ends what a server was doing, and starts or halts its guest.
func (s *Server) settle(vm *server, status string) {
	vm.status, vm.taskState, vm.updated = status, "", s.now()
	s.power(vm, status == statusActive)
}

func (s *Server) power(vm *server, on bool) {
	switch {
	case s.guests == nil || vm.running == on:
	case on:
		s.guests.PowerOn(s.machine(vm))
	default:
		s.guests.PowerOff(vm.id)
	}
	vm.running = on
}

func (s *Server) getServer(r request) reply {
	if vm := s.visible(r); vm != nil {
		return ok(s.view(vm))
	}
	return notFound(r)
}

// listServers puts the newest first, as Nova does.
func (s *Server) listServers(r request) reply {
	out, query := []*serverView{}, r.URL.Query()
	for _, vm := range slices.Backward(s.servers) {
		hasIP := slices.ContainsFunc(vm.ports, func(p *port) bool { return p.address.String() == query.Get("ip") })
		if vm.region == r.region && s.faults.hidden == 0 && !vm.unlisted && s.nameMatches(r, vm.spec.Name) &&
			(!query.Has("status") || query.Get("status") == vm.status) && (!query.Has("ip") || hasIP) {
			out = append(out, s.view(vm))
		}
	}
	return ok(out)
}

func (s *Server) nameMatches(r request, name string) bool {
	filter := r.URL.Query().Get("name")
	return filter == "" || filter == name || !s.quirks.ExactNameFilter && strings.Contains(name, filter)
}

type serverView struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Status   string            `json:"status"`
	Created  string            `json:"created"`
	Updated  string            `json:"updated"`
	Metadata map[string]string `json:"metadata"`
	Flavor   struct {
		ID    string `json:"id"`
		Name  string `json:"name"`
		VCPUs int32  `json:"vcpus"`
		RAM   int32  `json:"ram"`
	} `json:"flavor"`
	Zone        string         `json:"OS-EXT-AZ:availability_zone"`
	ZoneName    string         `json:"zone_name,omitempty"`
	Category    string         `json:"category"`
	Addresses   *addressesView `json:"ip_addresses,omitempty"`
	Volumes     []attachedView `json:"os-extended-volumes:volumes_attached"`
	KeyName     *string        `json:"key_name"`
	TaskState   *string        `json:"OS-EXT-STS:task_state"`
	Locked      bool           `json:"locked"`
	Available   *bool          `json:"is_available,omitempty"`
	BillingPlan string         `json:"billing_plan"`
}

type addressesView struct {
	LAN   []addressView `json:"LAN"`
	WANv4 []addressView `json:"WAN_V4"`
	WANv6 []addressView `json:"WAN_V6"`
}

type addressView struct {
	Address string `json:"addr"`
	Version int    `json:"version"`
	MAC     string `json:"OS-EXT-IPS-MAC:mac_addr"`
}

type attachedView struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Size     int32  `json:"size"`
	Role     string `json:"attached_type"`
	Bootable string `json:"bootable"`
	Image    struct {
		ID string `json:"image_id,omitempty"`
	} `json:"volume_image_metadata"`
}

func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *Server) view(vm *server) *serverView {
	o := vm.spec
	v := &serverView{
		ID: vm.id, Name: o.Name, Status: vm.status, Created: vm.created.UTC().Format(time.RFC3339), Updated: vm.updated.UTC().Format(time.RFC3339),
		Metadata: map[string]string{}, Zone: o.Zone, Category: vm.flavor.Category, Volumes: []attachedView{},
		KeyName: nullable(o.SSHKey), TaskState: nullable(vm.taskState), Locked: vm.locked, BillingPlan: o.BillingPlan,
	}
	maps.Copy(v.Metadata, o.Metadata)
	maps.Copy(v.Metadata, map[string]string{"category": vm.flavor.Category, "os_type": "Ubuntu", "network_plan": o.NetworkPlan})
	v.Flavor.ID, v.Flavor.Name, v.Flavor.VCPUs, v.Flavor.RAM = vm.flavor.ID, "nix."+vm.flavor.shortName(), vm.flavor.VCPUs, vm.flavor.RAM
	// The root disk comes last, for a client that would take the first.
	for _, disk := range slices.Backward(s.volumes) {
		if disk.server == vm {
			item := attachedView{ID: disk.id, Name: disk.name, Size: disk.size, Role: disk.role(), Bootable: strconv.FormatBool(disk.image != "")}
			item.Image.ID = disk.image
			v.Volumes = append(v.Volumes, item)
		}
	}
	if !s.quirks.OldBodies {
		v.ZoneName, v.Available, v.Addresses = o.Zone, new(vm.taskState == ""), vm.addresses()
	}
	return v
}

func (vm *server) addresses() *addressesView {
	v := &addressesView{LAN: []addressView{}, WANv4: []addressView{}, WANv6: []addressView{}}
	for _, p := range vm.ports {
		v.LAN = append(v.LAN, addressView{p.address.String(), 4, p.mac})
	}
	if wan := vm.wan.Address.Addr(); wan.IsValid() {
		if vm.spec.WAN {
			v.WANv4 = append(v.WANv4, addressView{wan.String(), 4, vm.wan.MAC})
		}
		if vm.spec.IPv6 {
			v.WANv6 = append(v.WANv6, addressView{fmt.Sprintf("2001:db8::%x", wan.AsSlice()[2:]), 6, vm.wan.MAC})
		}
	}
	return v
}

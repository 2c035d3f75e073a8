//go:build openstack

package openstack

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

type server struct {
	ID, Name, Status, HostID string
	Task                     string `json:"OS-EXT-STS:task_state"`
	UserData                 []byte `json:"OS-EXT-SRV-ATTR:user_data"`
	ConfigDrive              string `json:"config_drive"`
	Flavor                   struct{ VCPUs, RAM int32 }
}

type port struct {
	ID, Name       string
	MAC            string   `json:"mac_address"`
	Owner          string   `json:"device_owner"`
	SecurityGroups []string `json:"security_groups"`
	Pairs          []struct {
		Address string `json:"ip_address"`
	} `json:"allowed_address_pairs"`
	FixedIPs []struct {
		Address netip.Addr `json:"ip_address"`
	} `json:"fixed_ips"`
}

type volume struct {
	ID, Name, Status string
	Size             int
	Type             string `json:"volume_type"`
	Attachments      []struct {
		Server string `json:"server_id"`
	}
}

func servers() []server { return list[server](admin, nova+"/servers/detail?all_tenants=1", "servers") }
func volumes() []volume { return list[volume](member, cinder+"/volumes/detail", "volumes") }

func portsOf(server string) []port {
	return list[port](member, neutron+"/ports?device_id="+server, "ports")
}

// leftovers names all that the project has beyond what it started with.
func leftovers() (names []string) {
	for _, s := range slices.Concat(servers(), list[server](admin, nova+"/servers/detail?all_tenants=1&status=SOFT_DELETED", "servers")) {
		names = append(names, "server "+s.Name+" "+s.Status)
	}
	for _, p := range list[port](member, neutron+"/ports", "ports") {
		if !strings.HasPrefix(p.Owner, "network:") {
			names = append(names, "port "+p.Name)
		}
	}
	for _, v := range volumes() {
		if v.Status != "deleting" {
			names = append(names, "volume "+v.Name+" "+v.Status)
		}
	}
	for _, ip := range list[item](member, neutron+"/floatingips", "floatingips") {
		names = append(names, "floating IP "+ip.ID)
	}
	for _, g := range list[item](member, nova+"/os-server-groups", "server_groups") {
		names = append(names, "server group "+g.Name)
	}
	return names
}

// runGuests boots a simulated guest on each server that runs, with the user data and the ports that OpenStack has for it.
func runGuests(t *testing.T, guests iaas.Guests) {
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		for running := map[string]bool{}; t.Context().Err() == nil; time.Sleep(time.Second) {
			now := map[string]bool{}
			for _, s := range servers() {
				if now[s.ID] = s.Status == "ACTIVE"; now[s.ID] && !running[s.ID] {
					guests.PowerOn(machineOf(s))
				}
			}
			for id := range running {
				if running[id] && !now[id] {
					guests.PowerOff(id)
				}
			}
			running = now
		}
	})
}

func machineOf(s server) iaas.Machine {
	m := iaas.Machine{ID: s.ID, Name: s.Name, CPUs: s.Flavor.VCPUs, MemoryMiB: s.Flavor.RAM, UserData: s.UserData}
	for _, p := range portsOf(s.ID) {
		nic := iaas.NIC{MAC: p.MAC}
		for _, ip := range p.FixedIPs {
			nic.Add(netip.PrefixFrom(ip.Address, map[bool]int{true: 24, false: 64}[ip.Address.Is4()]))
		}
		m.NICs = append(m.NICs, nic)
	}
	m.DiskSerials = func() (serials []string) {
		for _, v := range volumes() {
			if len(v.Attachments) > 0 && v.Attachments[0].Server == s.ID {
				serials = append(serials, v.ID[:20])
			}
		}
		return serials
	}
	m.Console = func(text string) {
		check(os.WriteFile(filepath.Join(os.Getenv("OPENSTACK_STATE"), "console", s.ID), []byte(text), 0o600))
	}
	return m
}

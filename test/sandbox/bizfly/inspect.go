package bizfly

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Machines implements iaas.Cloud.
func (s *Server) Machines() (machines []iaas.Machine) {
	s.locked(func() {
		for _, vm := range s.servers {
			machines = append(machines, s.machine(vm))
		}
	})
	return machines
}

func (s *Server) machine(vm *server) iaas.Machine {
	m := iaas.Machine{
		ID: vm.id, Name: vm.spec.Name, Flavor: vm.flavor.Name, Zone: vm.spec.Zone, CPUs: vm.flavor.VCPUs, MemoryMiB: vm.flavor.RAM,
		DiskGiB: vm.root.size, UserData: []byte(vm.spec.UserData), Join: vm.join(), DiskSerials: func() []string { return s.serialsOf(vm) },
	}
	if vm.flavor.GPU != nil {
		m.GPUs = int32(vm.flavor.GPU.Count)
	}
	if m.Join != nil { // BKE has Cilium, a controller manager that is given the region's short name, and both CSI drivers.
		m.Addons = iaas.Addons{
			Taints: []string{"node.cilium.io/agent-not-ready"},
			Labels: iaas.ControllerLabels(strings.TrimRight(m.Zone, "0123456789"), m.Zone, m.Flavor, "topology.volume.csi.bizflycloud.vn/zone", "topology.fs.csi.bizflycloud.vn/zone"),
		}
	}
	for _, p := range vm.ports {
		m.NICs = append(m.NICs, iaas.NIC{MAC: p.mac, Address: netip.PrefixFrom(p.address, p.vpc.Subnets[0].CIDR.Bits())})
	}
	if s.quirks.ReversesNICs {
		slices.Reverse(m.NICs)
	}
	if vm.spec.WAN {
		m.NICs = slices.Insert(m.NICs, 0, vm.wan)
	}
	return m
}

// Leftovers implements iaas.Cloud. It leaves out what AttachVolume, AddServer, AddVolume and AddPort have made.
func (s *Server) Leftovers() (names []string) {
	s.locked(func() {
		for _, vm := range s.servers {
			if !vm.foreign {
				names = append(names, "server "+vm.spec.Name)
			}
		}
		for _, v := range s.volumes {
			if !v.foreign {
				names = append(names, "volume "+v.name)
			}
		}
		for _, p := range s.ports {
			if !p.foreign {
				names = append(names, "port "+p.name)
			}
		}
	})
	return names
}

// Has reports whether a server, volume or port exists.
func (s *Server) Has(id string) (found bool) {
	s.locked(func() { found = s.server(id) != nil || s.volume(id) != nil || s.port(id) != nil })
	return found
}

// Count implements iaas.Cloud.
func (s *Server) Count(kind iaas.Call) (n int) {
	if kind != iaas.Any {
		return s.Calls(map[iaas.Call]Route{iaas.Create: CreateServer, iaas.Delete: DeleteServer, iaas.List: ListServers}[kind])
	}
	s.locked(func() {
		for _, calls := range s.calls {
			n += calls
		}
	})
	return n
}

// Calls returns how many requests for a route have come, refused ones included.
func (s *Server) Calls(route Route) (n int) {
	s.locked(func() { n = s.calls[route] })
	return n
}

// RequestOf returns the create call that made a server. It must not be changed.
func (s *Server) RequestOf(id string) (o CreateRequest) {
	s.edit(id, func(vm *server) { o = vm.spec })
	return o
}

// FirewallsOf returns the firewalls of each of a server's LAN ports.
func (s *Server) FirewallsOf(id string) (firewalls [][]string) {
	s.edit(id, func(vm *server) {
		for _, p := range vm.ports {
			firewalls = append(firewalls, slices.Clone(p.firewalls))
		}
	})
	return firewalls
}

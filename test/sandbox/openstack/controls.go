package openstack

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// faults are what a test has asked to go wrong.
type faults struct {
	loseReply, revoked, leaksVolumes bool
	hidden                           int
	refusal                          iaas.Refusal
	failures                         []iaas.Failure
	soldOut                          map[[2]string]bool
}

// Connect implements iaas.Cloud.
func (s *Server) Connect(guests iaas.Guests) { s.locked(func() { s.guests = guests }) }

// SetQuirks takes effect at once.
func (s *Server) SetQuirks(q Quirks) { s.locked(func() { s.quirks = q }) }

// SetClock sets where a server's times come from.
func (s *Server) SetClock(now func() time.Time) { s.locked(func() { s.now = now }) }

// SetBuildTime implements iaas.Cloud.
func (s *Server) SetBuildTime(d time.Duration) { s.locked(func() { s.buildTime = d }) }

// SetActionTime sets how long any other change takes.
func (s *Server) SetActionTime(d time.Duration) { s.locked(func() { s.actionTime = d }) }

// LoseReply implements iaas.Cloud.
func (s *Server) LoseReply() { s.locked(func() { s.loseReply = true }) }

// Refuse implements iaas.Cloud. OpenStack has no balance, so that is a quota too.
func (s *Server) Refuse(r iaas.Refusal) { s.locked(func() { s.refusal = r }) }

// Revoke deletes the application credential, or brings it back. Either ends the token.
func (s *Server) Revoke(revoked bool) { s.locked(func() { s.revoked, s.token = revoked, "" }) }

// LeakVolumes makes Nova fail to delete the root volumes of the servers that it deletes, which it only logs.
func (s *Server) LeakVolumes() { s.locked(func() { s.leaksVolumes = true }) }

// FailNext implements iaas.Cloud.
func (s *Server) FailNext(failures ...iaas.Failure) {
	s.locked(func() { s.failures = append(s.failures, failures...) })
}

// SpareNext takes FailNext back, and returns false if that is too late.
func (s *Server) SpareNext() (pending bool) {
	s.locked(func() { pending, s.failures = len(s.failures) > 0, nil })
	return pending
}

// Hide implements iaas.Cloud.
func (s *Server) Hide() (show func()) {
	s.locked(func() { s.hidden++ })
	return func() { s.locked(func() { s.hidden-- }) }
}

// SellOut implements iaas.Cloud.
func (s *Server) SellOut(flavor, zone string) {
	s.locked(func() {
		if s.soldOut == nil {
			s.soldOut = map[[2]string]bool{}
		}
		s.soldOut[[2]string{flavor, zone}] = true
	})
}

// Break implements iaas.Cloud.
func (s *Server) Break(id string) {
	s.locked(func() {
		srv := byID(s.servers, id)
		srv.status, srv.task, srv.fault = failed, "", "libvirtError"
		s.setRunning(srv, false)
	})
}

// Hang shows a task on a server that never ends, as on a host that is down.
func (s *Server) Hang(id, task string) {
	s.locked(func() { srv := byID(s.servers, id); srv.task, srv.updated = task, s.now() })
}

// AddServer makes a running server of someone else's, with no guest, and returns its ID.
func (s *Server) AddServer(name string, metadata map[string]string) string {
	srv := &server{object: object{uuid.NewString(), name}, status: active, zone: zones[0], flavor: flavors[0], launched: true, metadata: map[string]string{}}
	for key, value := range metadata {
		srv.metadata[key] = value
	}
	s.locked(func() { s.servers, s.planted[srv.ID] = append(s.servers, srv), true })
	return srv.ID
}

// AddPort makes a port of someone else's, and returns its ID.
func (s *Server) AddPort(name, description string) (id string) {
	s.locked(func() {
		s.createPort(port{object: object{Name: name}, Description: description, Network: "net-vm-private"})
		id = s.ports[len(s.ports)-1].ID
		s.planted[id] = true
	})
	return id
}

// AttachVolume gives a server a volume of someone else's, which Nova would delete with it if withServer is set. It returns the ID.
func (s *Server) AttachVolume(serverID string, withServer bool) string {
	v := &volume{object: object{uuid.NewString(), "pvc"}, Status: available, Size: 1, Zone: "nova"}
	s.locked(func() {
		if s.volumes, s.planted[v.ID] = append(s.volumes, v), true; byID(s.servers, serverID) != nil {
			v.attach(serverID, "/dev/vdc")
			v.withServer = withServer
		}
	})
	return v.ID
}

// Describe returns what must not change about a server, port or volume of someone else's, or "" if it is gone.
func (s *Server) Describe(id string) (text string) {
	s.locked(func() {
		if srv := byID(s.servers, id); srv != nil {
			text = fmt.Sprint(srv.Name, srv.status, srv.task, srv.metadata)
		} else if p := byID(s.ports, id); p != nil {
			text = fmt.Sprint(*p)
		} else if v := byID(s.volumes, id); v != nil {
			text = fmt.Sprint(v.Name, v.Size)
		}
	})
	return text
}

// Count implements iaas.Cloud.
func (s *Server) Count(kind iaas.Call) (n int) {
	s.locked(func() { n = s.counts[kind] })
	return n
}

func (s *Server) machine(srv *server) iaas.Machine {
	m := iaas.Machine{ID: srv.ID, Name: srv.Name, Flavor: srv.flavor.Name, Zone: srv.zone, CPUs: srv.flavor.VCPUs, MemoryMiB: srv.flavor.RAM, DiskGiB: srv.flavor.Disk, UserData: srv.userData}
	m.Addons.Labels = map[string]string{"topology.cinder.csi.openstack.org/zone": srv.zone}
	for _, p := range s.portsOf(srv) {
		nic := iaas.NIC{MAC: p.MAC}
		for _, ip := range p.FixedIPs {
			nic.Add(netip.PrefixFrom(ip.Address, byID(subnets, ip.Subnet).CIDR.Bits()))
		}
		m.NICs = append(m.NICs, nic)
	}
	if i := slices.IndexFunc(s.volumesOf(srv), func(v *volume) bool { return v.Name == "" }); i >= 0 {
		m.DiskGiB = s.volumesOf(srv)[i].Size
	}
	m.DiskSerials = func() (serials []string) {
		s.locked(func() {
			for _, v := range s.volumesOf(srv) {
				serials = append(serials, v.ID[:20])
			}
		})
		return serials
	}
	m.Console = func(text string) { s.locked(func() { srv.console += text }) }
	return m
}

// Machines implements iaas.Cloud.
func (s *Server) Machines() (machines []iaas.Machine) {
	s.locked(func() {
		for _, srv := range s.servers {
			machines = append(machines, s.machine(srv))
		}
	})
	return machines
}

// DataDisks implements iaas.Cloud.
func (s *Server) DataDisks() (disks []iaas.DataDisk) {
	s.locked(func() {
		for _, v := range where(s.volumes, func(v *volume) bool { return v.Name != "" && !s.planted[v.ID] }) {
			disks = append(disks, iaas.DataDisk{ID: v.ID, Name: v.Name, SizeInMb: int64(v.Size) << 10, AttachedTo: where([]string{v.server()}, func(id string) bool { return id != "" })})
		}
	})
	return disks
}

func describe[T identified](s *Server, kind string, items []T) (names []string) {
	for _, item := range where(items, func(item T) bool { return !s.planted[item.id()] }) {
		names = append(names, kind+" "+item.id())
	}
	return names
}

// Leftovers implements iaas.Cloud.
func (s *Server) Leftovers() (names []string) {
	s.locked(func() {
		names = slices.Concat(describe(s, "server", s.servers), describe(s, "port", s.ports), describe(s, "floating IP", s.floatingIPs), describe(s, "server group", s.groups))
		for _, v := range where(s.volumes, func(v *volume) bool { return !s.planted[v.ID] }) {
			names = append(names, "volume "+cmp.Or(v.Name, v.ID))
		}
	})
	return names
}

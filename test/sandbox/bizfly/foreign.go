package bizfly

import (
	"fmt"

	"github.com/google/uuid"
)

// AddServer makes someone else's running server in HaNoi, with a root disk and no guest, and returns its ID.
func (s *Server) AddServer(name string, metadata map[string]string) (id string) {
	s.locked(func() {
		vm := &server{
			id: uuid.NewString(), region: hanoi, spec: CreateRequest{Name: name, Zone: zones[hanoi][0], Metadata: metadata},
			flavor: findFlavor("2c_4g", "premium"), status: statusActive, created: s.now(), updated: s.now(), foreign: true,
		}
		vm.root = s.addVolume(&volume{region: hanoi, name: name + "_rootdisk", size: 20, image: Image, server: vm, foreign: true})
		s.servers, id = append(s.servers, vm), vm.id
	})
	return id
}

// Describe returns all that a client can change of a server, volume or port, or nothing if it is gone.
// It leaves out a volume's attachment, which ends with the server.
func (s *Server) Describe(id string) (text string) {
	s.locked(func() {
		if vm := s.server(id); vm != nil {
			text = fmt.Sprintf("server %s, %s %q, %s, with %d ports and a root disk of %d GiB", vm.spec.Name, vm.status, vm.taskState, vm.flavor.Name, len(vm.ports), vm.root.size)
		} else if v := s.volume(id); v != nil {
			text = fmt.Sprintf("volume %s of %d GiB, deleting: %t", v.name, v.size, v.deleting)
		} else if p := s.port(id); p != nil {
			text = fmt.Sprintf("port %s at %s, behind %v, attached: %t", p.name, p.address, p.firewalls, p.server != nil)
		}
	})
	return text
}

// RemoveServer deletes a server at once, and keeps its volumes.
func (s *Server) RemoveServer(id string) { s.edit(id, func(vm *server) { s.destroy(vm, nil) }) }

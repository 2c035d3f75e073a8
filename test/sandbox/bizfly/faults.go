package bizfly

import (
	"net/http"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

type offer struct{ flavor, zone string }

type faults struct {
	buildTime, actionTime       time.Duration
	loseReply                   bool
	loseVolumeReply, failVolume bool
	hidden                      int
	soldOut                     map[offer]bool
	refusal                     iaas.Refusal
	failures                    []iaas.Failure
	statuses                    map[Route]int
	intercepts                  map[Route]http.HandlerFunc
}

func newFaults() faults {
	return faults{
		actionTime: 20 * time.Millisecond,
		soldOut:    map[offer]bool{}, statuses: map[Route]int{}, intercepts: map[Route]http.HandlerFunc{},
	}
}

// SetBuildTime implements iaas.Cloud. For the first half of it there is only the root volume.
func (s *Server) SetBuildTime(d time.Duration) { s.locked(func() { s.faults.buildTime = d }) }

// SetActionTime sets how long a delete, stop, start, reboot, resize or extension takes. The default is 20 ms.
func (s *Server) SetActionTime(d time.Duration) { s.locked(func() { s.faults.actionTime = d }) }

// LoseReply implements iaas.Cloud.
func (s *Server) LoseReply() { s.locked(func() { s.faults.loseReply = true }) }

// Hide implements iaas.Cloud. Ports and volumes still show what they are attached to.
func (s *Server) Hide() (show func()) {
	s.locked(func() { s.faults.hidden++ })
	shown := false
	return func() {
		s.locked(func() {
			if !shown {
				shown = true
				s.faults.hidden--
			}
		})
	}
}

// SellOut implements iaas.Cloud.
func (s *Server) SellOut(flavor, zone string) {
	s.locked(func() { s.faults.soldOut[offer{flavor, zone}] = true })
}

// Refuse implements iaas.Cloud, with 403 for Quota as in Nova, 402 for Balance and 429 for Throttle.
func (s *Server) Refuse(r iaas.Refusal) { s.locked(func() { s.faults.refusal = r }) }

// FailNext implements iaas.Cloud.
func (s *Server) FailNext(failures ...iaas.Failure) {
	s.locked(func() { s.faults.failures = append(s.faults.failures, failures...) })
}

// SpareNext takes back the failures of FailNext that no create call has met yet, and reports whether there were any.
func (s *Server) SpareNext() (spared bool) {
	s.locked(func() { spared, s.faults.failures = len(s.faults.failures) > 0, nil })
	return spared
}

// Break implements iaas.Cloud.
func (s *Server) Break(id string) { s.SetStatus(id, statusError) }

// SetStatus gives a server any status. Its guest runs only while that is ACTIVE.
func (s *Server) SetStatus(id, status string) {
	s.edit(id, func(vm *server) { s.settle(vm, status) })
}

// SetLocked locks or unlocks a server.
func (s *Server) SetLocked(id string, locked bool) {
	s.edit(id, func(vm *server) { vm.locked = locked })
}

// SetMetadata replaces a server's metadata.
func (s *Server) SetMetadata(id string, metadata map[string]string) {
	s.edit(id, func(vm *server) { vm.spec.Metadata = metadata })
}

// SetUnlisted keeps a server out of lists, as a truncated list would. It can still be read.
func (s *Server) SetUnlisted(id string, unlisted bool) {
	s.edit(id, func(vm *server) { vm.unlisted = unlisted })
}

// Fail answers a route with an error of the given status, until that is zero.
func (s *Server) Fail(route Route, status int) {
	s.locked(func() { s.faults.statuses[route] = status })
}

// Intercept has h answer a route in place of the fake, until h is nil.
func (s *Server) Intercept(route Route, h http.HandlerFunc) {
	s.locked(func() { s.faults.intercepts[route] = h })
}

func (s *Server) edit(id string, f func(*server)) {
	s.locked(func() {
		vm := s.server(id)
		if vm == nil {
			panic("the fake has no server " + id)
		}
		f(vm)
	})
}

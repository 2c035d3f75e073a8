package openstack

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const verifyResize = "VERIFY_RESIZE"

// begin shows a task at once, and ends it later, unless another has taken its place.
func (s *Server) begin(srv *server, task string, end func()) reply {
	srv.task, srv.updated = task, s.now()
	s.after(s.actionTime, func() {
		if srv.task == task {
			srv.task = ""
			end()
		}
	})
	return accepted
}

func conflict(srv *server) reply {
	return refuse(http.StatusConflict, "Cannot act on instance %s while it is in vm_state %s, task_state %q", srv.ID, srv.status, srv.task)
}

func (s *Server) setRunning(srv *server, running bool) {
	if s.guests != nil && srv.running {
		s.guests.PowerOff(srv.ID)
	}
	if srv.running = running; s.guests != nil && running {
		s.guests.PowerOn(s.machine(srv))
	}
}

func (s *Server) act(r request, srv *server) reply {
	var body map[string]json.RawMessage
	_ = json.Unmarshal(r.body, &body) // An unknown action is refused.
	is := func(action string, from ...string) bool {
		return body[action] != nil && srv.task == "" && slices.Contains(from, srv.status)
	}
	settle := func(running bool) func() {
		return func() {
			srv.status = map[bool]string{true: active, false: shutoff}[running]
			s.setRunning(srv, running)
		}
	}
	switch {
	case body["os-getConsoleOutput"] != nil:
		return wrap(http.StatusOK, "output", srv.console)
	case body["forceDelete"] != nil:
		return s.begin(srv, "deleting", func() { s.destroy(srv) })
	case is("os-stop", active, failed):
		return s.begin(srv, "powering-off", settle(false))
	case is("os-start", shutoff):
		return s.begin(srv, "powering-on", settle(true))
	case is("reboot", active, shutoff, failed):
		return s.begin(srv, "rebooting_hard", settle(true))
	case is("confirmResize", verifyResize):
		s.after(s.actionTime, func() {
			if srv.status == verifyResize {
				srv.status = map[bool]string{true: active, false: shutoff}[srv.running]
			}
		})
		return noContent
	case is("resize", active, shutoff):
		to := byID(flavors, unwrap[struct{ FlavorRef string }](r, "resize").FlavorRef)
		if to.ID == "" || to.ID == srv.flavor.ID || !srv.fromVolume && to.Disk < srv.flavor.Disk {
			return refuse(http.StatusBadRequest, "The flavor does not suit this instance.")
		}
		srv.status = "RESIZE"
		return s.begin(srv, "resize_prep", func() { srv.status, srv.flavor = verifyResize, to; s.setRunning(srv, srv.running) })
	}
	return conflict(srv)
}

func (s *Server) deleteServer(_ request, srv *server) reply {
	s.counts[iaas.Delete]++
	if s.quirks.SoftDelete && srv.launched {
		s.begin(srv, "soft-deleting", func() { srv.status = softDeleted; s.setRunning(srv, false) })
	} else {
		s.begin(srv, "deleting", func() { s.destroy(srv) })
	}
	return noContent
}

func (s *Server) destroy(srv *server) {
	s.setRunning(srv, false)
	for _, p := range s.portsOf(srv) {
		p.Server = ""
	}
	for _, v := range s.volumesOf(srv) {
		if v.withServer && !s.leaksVolumes {
			s.volumes = without(s.volumes, v.ID)
		}
		v.detach()
	}
	if g := byID(s.groups, srv.group); g != nil {
		g.Members = slices.DeleteFunc(g.Members, func(id string) bool { return id == srv.ID })
	}
	s.servers = without(s.servers, srv.ID)
}

func (s *Server) attach(r request, srv *server) reply {
	v := byID(s.volumes, unwrap[struct{ VolumeID string }](r, "volumeAttachment").VolumeID)
	switch {
	case srv.status != active && srv.status != shutoff:
		return conflict(srv)
	case v == nil || v.Status != available:
		return refuse(http.StatusBadRequest, "Invalid volume: it is not available.")
	}
	v.Status = "reserved"
	s.after(s.actionTime, func() {
		if v.detach(); byID(s.servers, srv.ID) != nil {
			v.attach(srv.ID, "/dev/vdb")
		}
	})
	return wrap(http.StatusOK, "volumeAttachment", object{ID: v.ID})
}

func (s *Server) detach(r request, srv *server) reply {
	v := byID(s.volumesOf(srv), r.PathValue("volume"))
	switch {
	case v == nil:
		return notFound(r)
	case v.Attachments[0].Device == "/dev/vda":
		return refuse(http.StatusBadRequest, "Cannot detach a root device volume")
	case srv.status != active && srv.status != shutoff && srv.status != softDeleted:
		return conflict(srv)
	case v.Status != inUse:
		return refuse(http.StatusBadRequest, "Invalid volume: it is not in use.")
	}
	v.Status = "detaching"
	s.after(s.actionTime, v.detach)
	return accepted
}

package bizfly

import (
	"net/http"
	"slices"
)

func (s *Server) occupied(vm *server) bool {
	return (vm.taskState != "" || vm.locked) && !s.quirks.ActsWhileBusy
}

func busy() reply { return refuse(http.StatusConflict, "Máy chủ đang bận hoặc bị khóa") }

// begin keeps a server busy for the action time, and then calls end if it still exists.
func (s *Server) begin(vm *server, taskState string, end func()) {
	vm.taskState, vm.updated = taskState, s.now()
	s.after(s.faults.actionTime, func() {
		if s.server(vm.id) != nil {
			end()
		}
	})
}

func (s *Server) deleteServer(r request) reply {
	var in struct {
		Volumes []string `json:"delete_volume"`
	}
	vm := s.visible(r)
	switch {
	case vm == nil:
		return notFound(r)
	case !r.decode(&in):
		return malformed()
	case s.occupied(vm):
		return busy()
	}
	t := s.newTask("delete_server")
	s.begin(vm, "deleting", func() {
		s.destroy(vm, in.Volumes)
		t.finish(nil)
	})
	return t.receipt()
}

// destroy takes the listed volumes with the server, whoever made them.
func (s *Server) destroy(vm *server, listed []string) {
	s.power(vm, false)
	s.servers = slices.DeleteFunc(s.servers, func(other *server) bool { return other == vm })
	for _, v := range slices.Clone(s.volumes) {
		if v.server == vm {
			v.server = nil
		}
		if slices.Contains(listed, v.id) && (v != vm.root || !s.quirks.RootDiskSurvives) {
			s.removeVolume(v)
		}
	}
	for _, p := range slices.Clone(vm.ports) {
		p.unplug()
		if p.automatic || s.quirks.PortsGoWithServer {
			s.removePort(p)
		}
	}
}

func (s *Server) serverAction(r request) reply {
	var in struct {
		Action   string `json:"action"`
		Flavor   string `json:"flavor_name"`
		Category string `json:"new_type"`
	}
	vm := s.visible(r)
	switch {
	case vm == nil:
		return notFound(r)
	case !r.decode(&in):
		return malformed()
	case s.occupied(vm):
		return busy()
	}
	switch in.Action {
	case "start":
		return s.switchPower(vm, "powering-on", statusShutoff, statusActive)
	case "stop":
		return s.switchPower(vm, "powering-off", statusActive, statusShutoff)
	case "soft_reboot", "hard_reboot":
		if in.Action == "soft_reboot" && vm.status != statusActive {
			return busy()
		}
		s.settle(vm, map[string]string{"soft_reboot": "REBOOT", "hard_reboot": "HARD_REBOOT"}[in.Action])
		s.begin(vm, "rebooting", func() { s.settle(vm, statusActive) })
		return accepted(notice{"Đang khởi động lại máy chủ"})
	case "resize":
		return s.resize(vm, findFlavor(in.Flavor, vm.flavor.Category), vm.flavor.Category)
	case "change_type":
		return s.resize(vm, findFlavor(vm.flavor.shortName(), in.Category), in.Category)
	}
	return malformed()
}

// switchPower answers with the server as it was.
func (s *Server) switchPower(vm *server, taskState, from, to string) reply {
	if vm.status != from {
		return busy()
	}
	before := s.view(vm)
	s.begin(vm, taskState, func() { s.settle(vm, to) })
	return ok(before)
}

// resize restarts a server that runs.
func (s *Server) resize(vm *server, f *flavor, category string) reply {
	status := vm.status
	switch {
	case f == nil || f.Category != category || !f.soldAs(vm.spec.Zone, vm.spec.BillingPlan):
		return refuse(http.StatusBadRequest, "Không có flavor này")
	case status != statusActive && status != statusShutoff:
		return busy()
	}
	t := s.newTask("resize_server")
	if s.faults.soldOut[offer{f.Name, vm.spec.Zone}] {
		t.fail(NoHost)
		return t.receipt()
	}
	s.settle(vm, "RESIZE")
	s.begin(vm, "resize_migrating", func() {
		vm.flavor = f
		s.settle(vm, status)
		t.finish(nil)
	})
	return t.receipt()
}

package openstack

import (
	"cmp"
	"net/http"

	"github.com/google/uuid"
)

const available, inUse = "available", "in-use"

type volume struct {
	object
	Status      string            `json:"status"`
	Size        int32             `json:"size"`
	Type        string            `json:"volume_type"`
	Zone        string            `json:"availability_zone"`
	Metadata    map[string]string `json:"metadata"`
	Attachments []attachment      `json:"attachments"`
	// withServer is Nova's delete_on_termination.
	withServer bool
}

type attachment struct {
	Server string `json:"server_id"`
	Device string `json:"device"`
}

func (v *volume) server() string {
	if len(v.Attachments) == 0 {
		return ""
	}
	return v.Attachments[0].Server
}

func (v *volume) attach(server, device string) {
	v.Status, v.Attachments = inUse, []attachment{{server, device}}
}
func (v *volume) detach() { v.Status, v.Attachments, v.withServer = available, nil, false }

func (s *Server) cinderRoutes() map[string]handler {
	on := func(h func(request, *volume) reply) handler {
		return func(r request) reply {
			if v := byID(s.volumes, r.PathValue("id")); v != nil {
				return h(r, v)
			}
			return notFound(r)
		}
	}
	return map[string]handler{
		"GET /volume/v3/volumes/detail":       func(r request) reply { return page(s, r, "volumes", s.volumes) },
		"GET /volume/v3/volumes/{id}":         on(func(_ request, v *volume) reply { return wrap(http.StatusOK, "volume", v) }),
		"POST /volume/v3/volumes":             s.createVolume,
		"POST /volume/v3/volumes/{id}/action": on(s.extend),
		"DELETE /volume/v3/volumes/{id}": on(func(_ request, v *volume) reply {
			if v.Status != available {
				return refuse(http.StatusBadRequest, "Invalid volume: Volume status must be available or error.")
			}
			v.Status = "deleting"
			s.after(s.actionTime, func() { s.volumes = without(s.volumes, v.ID) })
			return accepted
		}),
	}
}

func (s *Server) createVolume(r request) reply {
	v := unwrap[volume](r, "volume")
	if v.Size < 1 || v.Zone != "" && v.Zone != "nova" {
		return refuse(http.StatusBadRequest, "Invalid input received: the size or the availability zone is invalid.")
	}
	v.ID, v.Status, v.Zone, v.Type = uuid.NewString(), "creating", "nova", cmp.Or(v.Type, "hdd")
	s.volumes = append(s.volumes, &v)
	s.after(s.actionTime, func() { v.Status = available })
	return wrap(http.StatusAccepted, "volume", v)
}

func (s *Server) extend(r request, v *volume) reply {
	size := unwrap[struct {
		Size int32 `json:"new_size"`
	}](r, "os-extend").Size
	if size <= v.Size || v.Status != available && (v.Status != inUse || r.Header.Get("OpenStack-API-Version") != "volume 3.42") {
		return refuse(http.StatusBadRequest, "Invalid volume: it must be available, and the new size must be greater.")
	}
	v.Status = "extending"
	s.after(s.actionTime, func() {
		if v.Size, v.Status = size, available; v.server() != "" {
			v.Status = inUse
		}
	})
	return accepted
}

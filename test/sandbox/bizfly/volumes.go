package bizfly

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

const microseconds = "2006-01-02T15:04:05.000000"

type volume struct {
	id, region, name, image string
	size                    int32
	created                 time.Time
	server                  *server
	deleting                bool
	// zone and volumeType are set for one that was created by itself. status is empty at rest, and pending says that an action is under way.
	zone, volumeType, status string
	pending                  bool
	// foreign is true for what a test has put there.
	foreign bool
	// attachedOnce is true from when the server that it was made for has got it.
	attachedOnce bool
}

// abandoned reports whether a create call made v as a root disk and never gave it to a server. Nothing shows whose it is.
func (v *volume) abandoned() bool { return !v.foreign && v.image != "" && !v.attachedOnce }

// AbandonedVolumes returns the names of the root disks that no server has ever had. They count among Leftovers.
func (s *Server) AbandonedVolumes() (names []string) {
	s.locked(func() {
		for _, v := range s.volumes {
			if v.abandoned() {
				names = append(names, v.name)
			}
		}
	})
	return names
}

// RemoveAbandonedVolumes deletes them, as a person would once they are reported.
func (s *Server) RemoveAbandonedVolumes() {
	s.locked(func() { s.volumes = slices.DeleteFunc(s.volumes, (*volume).abandoned) })
}

// AttachBootableVolume attaches someone else's bootable volume to a server, and returns its ID.
func (s *Server) AttachBootableVolume(serverID, name string) (volumeID string) {
	s.edit(serverID, func(vm *server) {
		volumeID = s.addVolume(&volume{region: vm.region, name: name, size: 20, image: Image, server: vm, foreign: true}).id
	})
	return volumeID
}

// AttachVolume attaches a new volume to a server, as a CSI driver would, and returns its ID.
func (s *Server) AttachVolume(serverID string) (volumeID string) {
	s.edit(serverID, func(vm *server) {
		volumeID = s.addVolume(&volume{region: vm.region, name: "pvc-" + uuid.NewString(), size: 10, server: vm, foreign: true}).id
	})
	return volumeID
}

// AddVolume makes someone else's unattached volume in HaNoi, and returns its ID.
func (s *Server) AddVolume(name string, sizeGiB int32) (id string) {
	s.locked(func() {
		id = s.addVolume(&volume{region: hanoi, name: name, size: sizeGiB, image: Image, foreign: true}).id
	})
	return id
}

// RemoveVolume deletes a volume at once.
func (s *Server) RemoveVolume(id string) { s.locked(func() { s.removeVolume(s.volume(id)) }) }

// RenameVolume gives a volume another name.
func (s *Server) RenameVolume(id, name string) { s.locked(func() { s.volume(id).name = name }) }

func (s *Server) addVolume(v *volume) *volume {
	v.id, v.created = uuid.NewString(), s.now()
	s.volumes = append(s.volumes, v)
	return v
}

func (s *Server) removeVolume(v *volume) {
	s.volumes = slices.DeleteFunc(s.volumes, func(other *volume) bool { return other == v })
}

func (s *Server) volume(id string) *volume {
	return find(s.volumes, func(v *volume) bool { return v.id == id })
}

// role assumes the worst: that every bootable volume is called a root disk.
func (v *volume) role() string {
	if v.image != "" {
		return "rootdisk"
	}
	return "datadisk"
}

type volumeView struct {
	ID          string           `json:"id"`
	Name        string           `json:"name"`
	Size        int32            `json:"size"`
	Status      string           `json:"status"`
	Zone        string           `json:"availability_zone"`
	Type        string           `json:"volume_type"`
	Bootable    bool             `json:"bootable"`
	Created     string           `json:"created_at"`
	Attachments []attachmentView `json:"attachments"`
}

type attachmentView struct {
	Server string `json:"server_id"`
}

func (v *volume) view() volumeView {
	out := volumeView{
		ID: v.id, Name: v.name, Size: v.size, Status: "available", Zone: v.zone, Type: v.volumeType, Bootable: v.image != "",
		Created: v.created.UTC().Format(microseconds), Attachments: []attachmentView{},
	}
	switch {
	case v.deleting:
		out.Status = "deleting"
	case v.server != nil:
		out.Status, out.Attachments = "in-use", []attachmentView{{v.server.id}}
	}
	out.Status = cmp.Or(v.status, out.Status)
	return out
}

func (s *Server) listVolumes(r request) reply {
	out := []volumeView{}
	for _, v := range s.volumes {
		if v.region == r.region && s.nameMatches(r, v.name) {
			out = append(out, v.view())
		}
	}
	return ok(out)
}

func (s *Server) withVolume(r request, f func(*volume) reply) reply {
	if v := s.volume(r.id); v != nil && v.region == r.region {
		return f(v)
	}
	return notFound(r)
}

func (s *Server) getVolume(r request) reply {
	return s.withVolume(r, func(v *volume) reply { return ok(v.view()) })
}

func (s *Server) deleteVolume(r request) reply {
	return s.withVolume(r, func(v *volume) reply {
		if v.server != nil || v.deleting || v.pending || v.status == "creating" {
			return refuse(http.StatusBadRequest, "Ổ đĩa đang được sử dụng")
		}
		v.deleting = true
		s.after(s.faults.actionTime, func() { s.removeVolume(v) })
		return reply{status: http.StatusNoContent}
	})
}

func (s *Server) volumeAction(r request) reply {
	return s.withVolume(r, func(v *volume) reply {
		var in struct {
			Type   string `json:"type"`
			Size   int32  `json:"new_size"`
			Server string `json:"instance_uuid"`
		}
		switch valid := r.decode(&in); {
		case valid && (in.Type == "attach" || in.Type == "detach"):
			return s.attachVolume(v, in.Type, in.Server)
		case !valid || in.Type != "extend" || in.Size <= v.size || in.Size > MaxDiskGiB || v.status != "":
			return malformed()
		}
		t := s.newTask("extend_volume")
		s.after(s.faults.actionTime, func() {
			v.size = max(v.size, in.Size)
			t.finish(nil)
		})
		return t.receipt()
	})
}

package bizfly

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// DataDisks implements iaas.Cloud.
func (s *Server) DataDisks() (disks []iaas.DataDisk) {
	s.locked(func() {
		for _, v := range s.volumes {
			if v.volumeType == "" {
				continue
			}
			d := iaas.DataDisk{ID: v.id, Name: v.name, SizeInMb: int64(v.size) << 10}
			if v.server != nil {
				d.AttachedTo = []string{v.server.id}
			}
			disks = append(disks, d)
		}
	})
	return disks
}

// serialsOf returns what a guest reads from its virtio disks, which have room for 20 characters.
func (s *Server) serialsOf(vm *server) (serials []string) {
	s.locked(func() {
		for _, v := range s.volumes {
			if v.server == vm {
				serials = append(serials, v.id[:20])
			}
		}
	})
	return serials
}

// LoseVolumeReply carries out the next create of a volume, and drops the connection.
func (s *Server) LoseVolumeReply() { s.locked(func() { s.faults.loseVolumeReply = true }) }

// FailNextVolume makes the next volume that is created end in the state error.
func (s *Server) FailNextVolume() { s.locked(func() { s.faults.failVolume = true }) }

func (s *Server) createVolume(r request) reply {
	var in struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Size        int32  `json:"size"`
		Type        string `json:"volume_type"`
		Category    string `json:"category"`
		Zone        string `json:"availability_zone"`
		BillingPlan string `json:"billing_plan"`
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	if refusal, refused := refusals[s.faults.refusal]; refused {
		return refusal
	}
	if decoder.Decode(&in) != nil || in.Name == "" || len(in.Name) > 255 || in.Size < 1 || in.Size > MaxDiskGiB || in.Category == "" ||
		!slices.Contains(volumeTypes, in.Type) || !slices.Contains(zonesOfVolumeType(in.Type, r.region), in.Zone) || !slices.Contains(billingPlans, in.BillingPlan) {
		return malformed()
	}
	v, end := s.addVolume(&volume{region: r.region, zone: in.Zone, name: in.Name, size: in.Size, volumeType: in.Type, status: "creating"}), ""
	if s.faults.failVolume {
		end, s.faults.failVolume = "error", false
	}
	answer := accepted(v.view())
	s.after(s.faults.actionTime, func() { v.status = end })
	answer.dropped, s.faults.loseVolumeReply = s.faults.loseVolumeReply, false
	return answer
}

// attachVolume takes a while, during which the volume's status may not show it.
func (s *Server) attachVolume(v *volume, action, serverID string) reply {
	vm, attaches := s.server(serverID), action == "attach"
	switch {
	case vm == nil:
		return refuse(http.StatusNotFound, "Không tìm thấy %s", serverID)
	case s.occupied(vm):
		return busy()
	case v.status != "" || v.deleting || v.pending, attaches && (v.server != nil || v.zone != vm.spec.Zone), !attaches && v.server != vm:
		return refuse(http.StatusBadRequest, "Ổ đĩa không sẵn sàng")
	}
	if v.pending = true; !s.quirks.VolumeStatusLags {
		v.status = action + "ing"
	}
	s.after(s.faults.actionTime, func() {
		if v.status, v.pending, v.server = "", false, nil; attaches && s.server(serverID) != nil {
			v.server = vm
		}
	})
	return accepted(struct {
		Message string     `json:"message"`
		Volume  volumeView `json:"volume_detail"`
	}{"OK", v.view()})
}

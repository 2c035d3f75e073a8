package aws

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const available, inUse, attached = "available", "in-use", "attached"

// Volume is one as the fake has it.
type Volume struct {
	ID, State, Zone, Type, KMSKey string
	GiB, IOPS, Throughput         int32
	Encrypted                     bool
	Tags                          Tags
	// Instance is empty unless it is attached. Attachment is the state of that.
	Instance, Device, Attachment string
	WithInstance                 bool
	Modifications                int

	created            time.Time
	planted, modifying bool
}

func (v *Volume) clone() Volume {
	c := *v
	c.Tags = maps.Clone(v.Tags)
	return c
}

func (v *Volume) release() {
	v.State, v.Instance, v.Device, v.Attachment, v.WithInstance = available, "", "", "", false
}

func (s state) volume(id string) *Volume {
	return find(s.volumes, func(v *Volume) bool { return v.ID == id })
}

// newVolume reads the parameters that begin with prefix. A launch has another name for the size.
func (s *Server) newVolume(r request, prefix, size, zone string, tags Tags) *Volume {
	v := &Volume{
		ID: s.newID("vol"), State: available, Zone: zone, Tags: tags, created: time.Now(), GiB: r.number(prefix + size), Type: r.Get(prefix + "VolumeType"),
		IOPS: r.number(prefix + "Iops"), Throughput: r.number(prefix + "Throughput"), Encrypted: r.Get(prefix+"Encrypted") == "true", KMSKey: r.Get(prefix + "KmsKeyId"),
	}
	s.volumes = append(s.volumes, v)
	return v
}

func (s *Server) createVolume(r request) reply {
	token, zone := r.Get("ClientToken"), r.Get("AvailabilityZone")
	if zone != ZoneA && zone != ZoneB || r.number("Size") < 1 {
		return refuse("InvalidParameterValue", "The zone or the size is not valid")
	}
	if s.volumeTokens[token] == "" {
		v := s.newVolume(r, "", "Size", zone, r.tagsFor("volume"))
		v.State, s.volumeTokens[token] = "creating", v.ID
		if r.Get("KmsKeyId") == DeniedKey {
			s.after(s.actionTime, func() { s.volumes = slices.DeleteFunc(s.volumes, func(other *Volume) bool { return other == v }) })
		} else {
			s.after(s.actionTime, v.release)
		}
	}
	return answer("<volumeId>%s</volumeId>", s.volumeTokens[token])
}

func (s *Server) describeVolumes(r request) reply {
	return describe(s, r, "volumeSet", "volume-id", s.read().volumes, func(v *Volume) row {
		return row{v.Tags, map[string]string{"volume-id": v.ID}, func() string {
			return fmt.Sprintf("<volumeId>%s</volumeId><status>%s</status><availabilityZone>%s</availabilityZone><size>%d</size><createTime>%s</createTime><attachmentSet>%s</attachmentSet>",
				v.ID, v.State, v.Zone, v.GiB, v.created.UTC().Format(time.RFC3339),
				map[bool]string{true: "<item><instanceId>" + v.Instance + "</instanceId><status>" + v.Attachment + "</status></item>"}[v.Instance != ""])
		}}
	})
}

func onVolume(h func(*Server, request, *Volume) reply) handler {
	return func(s *Server, r request) reply {
		if v := s.volume(r.Get("VolumeId")); v != nil {
			return h(s, r, v)
		}
		return refuse("InvalidVolume.NotFound", "The volume '%s' does not exist.", r.Get("VolumeId"))
	}
}

func (s *Server) attachVolume(r request, v *Volume) reply {
	switch i := s.instance(r.instanceID()); {
	case i == nil || v.Zone != i.Zone:
		return refuse("InvalidVolume.ZoneMismatch", "The volume '%s' is not in the same availability zone as the instance", v.ID)
	case v.Instance != "":
		return refuse("VolumeInUse", "%s is already attached to an instance", v.ID)
	case i.State != running && i.State != stopped, v.State != available:
		return refuse("IncorrectState", "The instance is %s, and the volume %s.", i.State, v.State)
	case slices.ContainsFunc(s.volumesOf(i), func(other *Volume) bool { return other.Device == r.Get("Device") }):
		return refuse("InvalidParameterValue", "Invalid value '%s' for unixDevice. Attachment point %[1]s is already in use", r.Get("Device"))
	}
	v.State, v.Instance, v.Device, v.Attachment = inUse, r.instanceID(), r.Get("Device"), "attaching"
	s.after(s.actionTime, func() {
		if v.Attachment == "attaching" {
			v.Attachment = attached
		}
	})
	return done
}

func (s *Server) detachVolume(r request, v *Volume) reply {
	if v.Instance != r.instanceID() || v.Attachment != attached {
		return refuse("IncorrectState", "Volume '%s' is in the '%s' state.", v.ID, v.State)
	}
	v.Attachment = "detaching"
	s.after(s.actionTime, func() {
		if v.Attachment == "detaching" {
			v.release()
		}
	})
	return done
}

func (s *Server) modifyVolume(r request, v *Volume) reply {
	switch size := r.number("Size"); {
	case v.modifying:
		return refuse("IncorrectModificationState", "Volume %s cannot be modified in modification state MODIFYING", v.ID)
	case size < v.GiB:
		return refuse("InvalidParameterValue", "New size cannot be smaller than existing size")
	default:
		v.modifying, v.Modifications = true, v.Modifications+1
		s.after(s.actionTime, func() { v.GiB, v.modifying = size, false })
		return done
	}
}

func (s *Server) deleteVolume(_ request, v *Volume) reply {
	if v.Instance != "" {
		return refuse("VolumeInUse", "Volume %s is currently attached to %s", v.ID, v.Instance)
	}
	s.volumes = slices.DeleteFunc(s.volumes, func(other *Volume) bool { return other == v })
	return done
}

package aws

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Quirks are what EC2 does at times. The zero value is the mildest.
type Quirks struct {
	// Lag is the age of what two of three reads show.
	Lag time.Duration
	// PageSize is zero for one page.
	PageSize int
}

// faults are what a test has asked to go wrong.
type faults struct {
	quirks                          Quirks
	loseReply, revoked, spotSoldOut bool
	hidden                          int
	refusal                         iaas.Refusal
	failures                        []iaas.Failure
	soldOut                         map[[2]string]bool
	rejections                      map[string]reply
	policy                          func(Access) bool
}

// Connect implements iaas.Cloud.
func (s *Server) Connect(guests iaas.Guests) { s.locked(func() { s.guests = guests }) }

// SetQuirks takes effect at once.
func (s *Server) SetQuirks(q Quirks) { s.change(func() { s.quirks, s.history = q, nil }) }

// SetBuildTime implements iaas.Cloud.
func (s *Server) SetBuildTime(d time.Duration) { s.locked(func() { s.buildTime = d }) }

// SetActionTime sets how long any other change takes.
func (s *Server) SetActionTime(d time.Duration) { s.locked(func() { s.actionTime = d }) }

// SetPolicy has each call refused unless allows agrees to all that it does.
func (s *Server) SetPolicy(allows func(Access) bool) { s.locked(func() { s.policy = allows }) }

// SetAccess sets the type of the node role's access entry, or removes that, and whether the cluster also reads the ConfigMap aws-auth.
func (s *Server) SetAccess(entry string, awsAuth bool) {
	s.locked(func() { s.accessEntry, s.awsAuth = entry, awsAuth })
}

// PublishImages makes each AMI parameter, and the tag role=node, lead to a newer image.
func (s *Server) PublishImages() { s.locked(s.publish) }

// LoseReply implements iaas.Cloud.
func (s *Server) LoseReply() { s.locked(func() { s.loseReply = true }) }

// Refuse implements iaas.Cloud. AWS has no balance, so that is a quota too.
func (s *Server) Refuse(r iaas.Refusal) { s.locked(func() { s.refusal = r }) }

// Reject answers an action with an error, until it is called with no code.
func (s *Server) Reject(action string, status int, code, message string) {
	s.locked(func() {
		if s.rejections[action] = (reply{status: status, code: code, body: message}); code == "" {
			delete(s.rejections, action)
		}
	})
}

// Revoke deactivates all access keys, or brings them back.
func (s *Server) Revoke(revoked bool) { s.locked(func() { s.revoked = revoked }) }

// FailNext implements iaas.Cloud. EC2 has no error state, so either failure ends in a terminated instance.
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
	s.locked(func() { s.soldOut[[2]string{flavor, zone}] = true })
}

// SellOutSpot has no spot capacity left in the region.
func (s *Server) SellOutSpot() { s.locked(func() { s.spotSoldOut = true }) }

// Break implements iaas.Cloud. EC2 stops an instance whose host has failed.
func (s *Server) Break(id string) { s.change(func() { s.settle(s.instance(id), stopped) }) }

// Protect turns an instance's termination protection on.
func (s *Server) Protect(id string) { s.locked(func() { s.instance(id).protected = true }) }

// Purge forgets the terminated instances, as EC2 does after an hour.
func (s *Server) Purge() {
	s.change(func() {
		s.instances = slices.DeleteFunc(s.instances, func(i *Instance) bool { return i.State == terminated })
	})
}

// AddInstance makes a running instance of someone else's in the first zone, with no guest, and returns its ID.
func (s *Server) AddInstance(tags Tags) (id string) {
	s.change(func() {
		id = s.newID("i")
		i := &Instance{ID: id, State: running, Type: "m7i.large", Zone: ZoneA, Image: s.images[0].id, Tags: Tags{}, planted: true}
		i.Interfaces = []Interface{{ID: s.newID("eni"), Subnet: subnets[4].id, Address: netip.MustParsePrefix(fmt.Sprintf("10.8.200.%d/16", len(s.instances)+4)), SourceDestCheck: true, Tags: Tags{}}}
		maps.Copy(i.Tags, tags)
		s.instances = append(s.instances, i)
		s.plantVolume(i, rootDevice, true)
	})
	return id
}

func (s *Server) plantVolume(i *Instance, device string, withInstance bool) string {
	v := s.newVolume(request{}, "", "Size", ZoneA, Tags{})
	if v.GiB, v.planted = imageGiB, true; i != nil && i.State != terminated && i.State != shuttingDown {
		v.Zone, v.State, v.Instance, v.Device, v.Attachment, v.WithInstance = i.Zone, inUse, i.ID, device, attached, withInstance
	}
	return v.ID
}

// AttachVolume gives an instance a volume of someone else's, which EC2 would delete with it if withInstance is set. It returns the ID.
func (s *Server) AttachVolume(instanceID string, withInstance bool) (id string) {
	s.change(func() { id = s.plantVolume(s.instance(instanceID), fmt.Sprint("/dev/xvda", s.serial), withInstance) })
	return id
}

// Describe returns what must not change about an instance or a volume of someone else's, or "" if it is gone.
func (s *Server) Describe(id string) (text string) {
	s.locked(func() {
		if i := s.instance(id); i != nil {
			text = fmt.Sprint(i.State, i.Type, i.Tags)
		} else if v := s.volume(id); v != nil {
			text = fmt.Sprint(v.GiB, v.Tags)
		}
	})
	return text
}

// Count implements iaas.Cloud.
func (s *Server) Count(kind iaas.Call) (n int) {
	s.locked(func() { n = s.counts[kind] })
	return n
}

// Assumed returns each role that has been assumed, followed by the external ID or the token that came with it.
func (s *Server) Assumed() (roles []string) {
	s.locked(func() { roles = slices.Clone(s.assumed) })
	return roles
}

// Instances returns those that have not been terminated, oldest first.
func (s *Server) Instances() (all []Instance) {
	s.locked(func() {
		for _, i := range s.instances {
			if i.State != terminated {
				all = append(all, i.clone())
			}
		}
	})
	return all
}

// Volumes returns them oldest first.
func (s *Server) Volumes() (all []Volume) {
	s.locked(func() {
		for _, v := range s.volumes {
			all = append(all, v.clone())
		}
	})
	return all
}

// Machines implements iaas.Cloud.
func (s *Server) Machines() (machines []iaas.Machine) {
	s.locked(func() {
		for _, i := range s.instances {
			if i.State != terminated {
				machines = append(machines, s.machine(i))
			}
		}
	})
	return machines
}

// DataDisks implements iaas.Cloud.
func (s *Server) DataDisks() (disks []iaas.DataDisk) {
	for _, v := range s.Volumes() {
		if name := v.Tags["managednode:disk"]; name != "" {
			disks = append(disks, iaas.DataDisk{ID: v.ID, Name: name, SizeInMb: int64(v.GiB) << 10, AttachedTo: slices.DeleteFunc([]string{v.Instance}, func(id string) bool { return id == "" })})
		}
	}
	return disks
}

// Leftovers implements iaas.Cloud.
func (s *Server) Leftovers() (names []string) {
	s.locked(func() {
		for _, i := range s.instances {
			if !i.planted && i.State != terminated {
				names = append(names, "instance "+i.ID)
			}
		}
		for _, v := range s.volumes {
			if !v.planted {
				names = append(names, "volume "+v.ID+" "+v.Tags["managednode:disk"])
			}
		}
		for name := range s.groups {
			names = append(names, "placement group "+name)
		}
	})
	return names
}

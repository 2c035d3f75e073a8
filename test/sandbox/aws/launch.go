package aws

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// launch is what a client token has made, and with which parameters.
type launch struct{ instance, parameters string }

var noCapacity = refuse("InsufficientInstanceCapacity", "We currently do not have sufficient capacity in the Availability Zone you requested.").withStatus(http.StatusInternalServerError)

func (s *Server) runInstances(r request) reply {
	dryRun := r.Get("DryRun") == "true"
	if !dryRun {
		s.counts[iaas.Create]++
	}
	i, refusal := s.newInstance(r)
	if refusal.code != "" {
		return refusal
	} else if dryRun {
		return refuse("DryRunOperation", "Request would have succeeded, but DryRun flag is set.").withStatus(http.StatusPreconditionFailed)
	}
	token := i.Zone + r.Get("ClientToken")
	if earlier, repeated := s.launches[token]; repeated {
		switch first := s.instance(earlier.instance); {
		case earlier.parameters != r.Encode():
			return refuse("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).")
		case first == nil || first.State == terminated:
			return refuse("IdempotentInstanceTerminated", "The client token is associated with a terminated instance.")
		}
		return answer("<instancesSet><item><instanceId>%s</instanceId></item></instancesSet>", earlier.instance)
	}
	if refusal := cmp.Or(s.refuseLaunch(i), s.assignAddresses(i), s.place(i)); refusal.code != "" {
		return refusal
	}
	s.instances, s.launches[token] = append(s.instances, i), launch{i.ID, r.Encode()}
	for _, m := range r.items("BlockDeviceMapping") {
		v := s.newVolume(m, "Ebs.", "VolumeSize", i.Zone, r.tagsFor("volume"))
		v.State, v.Instance, v.Device, v.Attachment, v.WithInstance = inUse, i.ID, m.Get("DeviceName"), attached, m.Get("Ebs.DeleteOnTermination") == "true"
	}
	s.build(i)
	out := answer("<instancesSet><item><instanceId>%s</instanceId></item></instancesSet>", i.ID)
	out.lost, s.loseReply = s.loseReply, false
	return out
}

func (s *Server) newInstance(r request) (*Instance, reply) {
	boots := find(s.images, func(i image) bool { return i.id == r.Get("ImageId") })
	i := &Instance{
		ID: s.newID("i"), State: pending, Type: r.Get("InstanceType"), Image: boots.id, Tags: r.tagsFor("instance"), Request: r.Values,
		Spot: r.Get("InstanceMarketOptions.MarketType") == "spot", Group: r.Get("Placement.GroupName"),
	}
	for _, n := range r.items("NetworkInterface") {
		in := find(subnets, func(s subnet) bool { return s.id == n.Get("SubnetId") })
		address, _ := netip.ParseAddr(n.Get("PrivateIpAddress")) // It may be left out.
		if i.Zone = cmp.Or(i.Zone, in.zone); in.id == "" || in.zone != i.Zone || n.number("DeviceIndex") != int32(len(i.Interfaces)) {
			return nil, refuse("InvalidParameterValue", "The interfaces must be in order, and in subnets of one zone")
		}
		// The subnets give public addresses unless the launch says otherwise.
		public := n.Get("AssociatePublicIpAddress") != "false" && len(r.items("NetworkInterface")) == 1
		i.Interfaces = append(i.Interfaces, Interface{
			ID: s.newID("eni"), Subnet: in.id, Description: n.Get("Description"), Address: netip.PrefixFrom(address, in.cidr.Bits()),
			SecurityGroups: n.list("SecurityGroupId"), SourceDestCheck: true, Public: public, Tags: r.tagsFor("network-interface"),
		})
	}
	packed, _ := base64.StdEncoding.DecodeString(r.Get("UserData")) // The guest then finds none.
	if reader, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		i.UserData, _ = io.ReadAll(reader)
	}
	switch kind, mappings := typeNamed(i.Type), r.items("BlockDeviceMapping"); {
	case boots.id == "":
		return nil, refuse("InvalidAMIID.NotFound", "The image id '[%s]' does not exist", r.Get("ImageId"))
	case kind.architecture != boots.architecture, len(i.Interfaces) == 0, int32(len(i.Interfaces)) > kind.interfaces(), len(r.Get("ClientToken")) > 64:
		return nil, refuse("InvalidParameterValue", "The instance type does not suit the AMI or the interfaces")
	case len(packed) > 16384:
		return nil, refuse("InvalidParameterValue", "User data is limited to 16384 bytes")
	case len(mappings) != len(boots.devices()) || mappings[0].Get("DeviceName") != rootDevice || mappings[0].number("Ebs.VolumeSize") < imageGiB:
		return nil, refuse("InvalidBlockDeviceMapping", "The volumes do not suit the AMI's snapshots")
	case len(i.Interfaces) > 1 && r.Has("NetworkInterface.1.AssociatePublicIpAddress"):
		return nil, refuse("InvalidParameterCombination", "The associatePublicIPAddress parameter cannot be specified when launching with multiple network interfaces.")
	}
	return i, reply{}
}

func (s *Server) refuseLaunch(i *Instance) reply {
	switch {
	case s.refusal == iaas.Throttle:
		return refuse("RequestLimitExceeded", "Request limit exceeded.").withStatus(http.StatusServiceUnavailable)
	case s.refusal != iaas.None:
		return refuse("VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit of 32 allows.")
	case s.soldOut[[2]string{i.Type, i.Zone}], i.Spot && s.spotSoldOut:
		return noCapacity
	}
	return reply{}
}

// holder returns the instance and the interface that have an address.
func (s *Server) holder(address netip.Addr) (*Instance, Interface) {
	for _, i := range s.instances {
		if n := find(i.Interfaces, func(n Interface) bool { return n.Address.Addr() == address }); n.ID != "" {
			return i, n
		}
	}
	return nil, Interface{}
}

func (s *Server) assignAddresses(i *Instance) reply {
	taken := func(address netip.Addr) bool { holder, _ := s.holder(address); return holder != nil }
	for k, n := range i.Interfaces {
		cidr, address := find(subnets, func(s subnet) bool { return s.id == n.Subnet }).cidr, n.Address.Addr()
		if !address.IsValid() {
			address = cidr.Addr()
			for skipped := 0; skipped < 100 || taken(address); skipped++ {
				address = address.Next()
			}
		}
		switch {
		case !cidr.Contains(address):
			return refuse("InvalidParameterValue", "Address %s does not fall within the subnet's address range", address)
		case taken(address):
			return refuse("InvalidIPAddress.InUse", "Address %s is in use.", address)
		}
		i.Interfaces[k].Address = netip.PrefixFrom(address, cidr.Bits())
	}
	return reply{}
}

func (s *Server) build(i *Instance) {
	var failure []iaas.Failure
	if len(s.failures) > 0 {
		failure, s.failures = s.failures[:1], s.failures[1:]
	}
	s.after(s.buildTime, func() {
		switch {
		case i.State != pending:
		case failure == nil:
			s.settle(i, running)
		case failure[0] == iaas.Vanishes:
			i.Reason = "Server.InternalError"
			s.settle(i, terminated)
		default:
			s.shutDown(i, "Server.InternalError", s.actionTime)
		}
	})
}

// shutDown begins a termination.
func (s *Server) shutDown(i *Instance, reason string, takes time.Duration) {
	i.Reason = reason
	s.pass(i, shuttingDown, terminated, takes)
}

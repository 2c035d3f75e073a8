package aws

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const pending, running, stopping, stopped, shuttingDown, terminated = "pending", "running", "stopping", "stopped", "shutting-down", "terminated"

// Instance is one as the fake has it.
type Instance struct {
	ID, State, Reason, Type, Zone, Image, Group string
	Spot                                        bool
	Tags                                        Tags
	Interfaces                                  []Interface
	// UserData has been uncompressed. Request has all the parameters of the launch.
	UserData []byte
	Request  url.Values

	partition       int
	planted, booted bool
	protected       bool
	console         string
}

// Interface is one of an instance's, and goes with it.
type Interface struct {
	ID, Subnet, Description string
	Address                 netip.Prefix
	SecurityGroups          []string
	SourceDestCheck, Public bool
	Tags                    Tags
}

func (i *Instance) clone() Instance {
	c := *i
	c.Tags, c.Interfaces = maps.Clone(i.Tags), slices.Clone(i.Interfaces)
	return c
}

func (s state) instance(id string) *Instance {
	return find(s.instances, func(i *Instance) bool { return i.ID == id })
}

func (s state) volumesOf(i *Instance) []*Volume {
	return slices.DeleteFunc(slices.Clone(s.volumes), func(v *Volume) bool { return v.Instance != i.ID })
}

func (s state) xml(i *Instance) string {
	index := -1
	interfaces := each(i.Interfaces, func(n Interface) string {
		index++
		return fmt.Sprintf("<networkInterfaceId>%s</networkInterfaceId><description>%s</description><privateIpAddress>%s</privateIpAddress><sourceDestCheck>%t</sourceDestCheck>"+
			"<attachment><deviceIndex>%d</deviceIndex></attachment>", n.ID, n.Description, n.Address.Addr(), n.SourceDestCheck, index) +
			map[bool]string{true: "<association><publicIp>203.0.113.7</publicIp></association>"}[n.Public]
	})
	volumes := each(s.volumesOf(i), func(v *Volume) string {
		return fmt.Sprintf("<deviceName>%s</deviceName><ebs><volumeId>%s</volumeId><deleteOnTermination>%t</deleteOnTermination></ebs>", v.Device, v.ID, v.WithInstance)
	})
	return fmt.Sprintf("<instanceId>%s</instanceId><imageId>%s</imageId><instanceState><name>%s</name></instanceState><stateReason><code>%s</code><message>%[4]s</message></stateReason>"+
		"<instanceType>%s</instanceType><architecture>%s</architecture><instanceLifecycle>%s</instanceLifecycle><subnetId>%s</subnetId>"+
		"<placement><availabilityZone>%s</availabilityZone><groupName>%s</groupName><partitionNumber>%d</partitionNumber></placement>"+
		"<rootDeviceName>%s</rootDeviceName><blockDeviceMapping>%s</blockDeviceMapping><networkInterfaceSet>%s</networkInterfaceSet>%s",
		i.ID, i.Image, i.State, i.Reason, i.Type, typeNamed(i.Type).architecture, map[bool]string{true: "spot"}[i.Spot], i.Request.Get("NetworkInterface.1.SubnetId"),
		i.Zone, i.Group, i.partition, rootDevice, volumes, interfaces, i.Tags.xml())
}

func (s *Server) describeInstances(r request) reply {
	if r.Get("Filter.1.Name") == "tag-key" {
		s.counts[iaas.List]++
	}
	shown := s.read()
	if s.hidden > 0 {
		shown.instances = nil
	}
	return describe(s, r, "reservationSet", "instance-id", shown.instances, func(i *Instance) row {
		return row{i.Tags, map[string]string{"instance-id": i.ID, "placement-group-name": i.Group}, func() string { return "<instancesSet><item>" + shown.xml(i) + "</item></instancesSet>" }}
	})
}

func (r request) instanceID() string { return cmp.Or(r.Get("InstanceId"), r.Get("InstanceId.1")) }

func onInstance(h func(*Server, request, *Instance) reply) handler {
	return func(s *Server, r request) reply {
		if i := s.instance(r.instanceID()); i != nil {
			return h(s, r, i)
		}
		return refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", r.instanceID())
	}
}

// pass takes an instance through one state to the next, unless something else happens to it meanwhile.
func (s *Server) pass(i *Instance, through, to string, takes time.Duration) {
	i.State = through
	s.after(takes, func() {
		if i.State == through {
			s.settle(i, to)
		}
	})
}

func (s *Server) settle(i *Instance, state string) {
	if s.guests != nil && i.booted {
		s.guests.PowerOff(i.ID)
	}
	if i.State, i.booted = state, state == running; s.guests != nil && i.booted && !i.planted {
		s.guests.PowerOn(s.machine(i))
		s.guests.Initialize(i.ID) // That is all that EKS's controller manager does here.
	}
	if state != terminated {
		return
	}
	s.volumes = slices.DeleteFunc(s.volumes, func(v *Volume) bool { return v.Instance == i.ID && v.WithInstance })
	for _, v := range s.volumesOf(i) {
		v.release()
	}
	i.Interfaces = nil
}

func (s *Server) machine(i *Instance) iaas.Machine {
	kind := typeNamed(i.Type)
	m := iaas.Machine{ID: i.ID, Name: i.Tags["Name"], Flavor: i.Type, Zone: i.Zone, CPUs: kind.vcpus, MemoryMiB: kind.gib << 10, UserData: i.UserData}
	for _, n := range i.Interfaces {
		m.NICs = append(m.NICs, iaas.NIC{MAC: "02:00:00:00:" + n.ID[len(n.ID)-4:len(n.ID)-2] + ":" + n.ID[len(n.ID)-2:], Address: n.Address})
	}
	if root := find(s.volumesOf(i), func(v *Volume) bool { return v.Device == rootDevice }); root != nil {
		m.DiskGiB = root.GiB
	}
	m.EKS = &iaas.EKS{
		Cluster: Cluster, Endpoint: clusterEndpoint, CA: clusterCA, ServiceCIDR: serviceCIDR, MaxPods: kind.interfaces()*(addressesPerInterface-1) + 2,
		NodeName: "ip-" + strings.ReplaceAll(m.NICs[0].Address.Addr().String(), ".", "-") + "." + Region + ".compute.internal", ProviderID: "aws:///" + i.Zone + "/" + i.ID,
		Admitted: i.Request.Get("IamInstanceProfile.Name") == Profile && s.accessEntry == "EC2_LINUX",
	}
	m.EKS.KubeReserved = fmt.Sprintf("cpu=%dm,memory=%dMi,ephemeral-storage=1Gi", iaas.ReservedMilliCPU(kind.vcpus), 255+11*m.EKS.MaxPods)
	m.Addons = iaas.Addons{Taints: []string{"ebs.csi.aws.com/agent-not-ready"}, Labels: iaas.ControllerLabels(Region, i.Zone, i.Type, "topology.ebs.csi.aws.com/zone")}
	if m.Architecture = strings.Replace(kind.architecture, "x86_64", "amd64", 1); kind.gpu != "" {
		m.GPUs = 1
	}
	m.DiskSerials = func() (serials []string) {
		s.locked(func() {
			for _, v := range s.volumesOf(i) {
				serials = append(serials, "Amazon_Elastic_Block_Store_"+strings.Replace(v.ID, "-", "", 1)+"_1")
			}
		})
		return serials
	}
	m.Console = func(text string) { s.locked(func() { i.console += text }) }
	return m
}

func wrongState(i *Instance) reply {
	return refuse("IncorrectInstanceState", "The instance '%s' is %s.", i.ID, i.State)
}

func (s *Server) start(_ request, i *Instance) reply {
	switch {
	case i.State == stopped && s.soldOut[[2]string{i.Type, i.Zone}]:
		return noCapacity
	case i.State == stopped:
		i.Reason = ""
		s.pass(i, pending, running, s.actionTime)
	case i.State != pending && i.State != running:
		return wrongState(i)
	}
	return done
}

func (s *Server) stop(_ request, i *Instance) reply {
	switch {
	case i.Spot:
		return refuse("UnsupportedOperation", "You can't stop the Spot Instance '%s' because it is associated with a one-time Spot Instance request.", i.ID)
	case i.State == running:
		i.Reason = "Client.UserInitiatedShutdown"
		s.pass(i, stopping, stopped, s.actionTime)
	case i.State != stopping && i.State != stopped:
		return wrongState(i)
	}
	return done
}

func (s *Server) reboot(_ request, i *Instance) reply {
	if i.State != running {
		return wrongState(i)
	}
	s.settle(i, running)
	return done
}

func (*Server) describeProtection(_ request, i *Instance) reply {
	return answer("<disableApiTermination><value>%t</value></disableApiTermination>", i.protected)
}

func (s *Server) terminate(_ request, i *Instance) reply {
	if i.protected {
		return refuse("OperationNotPermitted", "The instance '%s' may not be terminated.", i.ID)
	}
	if s.counts[iaas.Delete]++; i.State != terminated && i.State != shuttingDown {
		s.shutDown(i, "Client.UserInitiatedShutdown", s.actionTime)
	}
	return done
}

func (s *Server) modifyInstance(r request, i *Instance) reply {
	for _, m := range r.items("BlockDeviceMapping") {
		find(s.volumesOf(i), func(v *Volume) bool { return v.Device == m.Get("DeviceName") }).WithInstance = m.Get("Ebs.DeleteOnTermination") == "true"
	}
	switch to := typeNamed(r.Get("InstanceType.Value")); {
	case !r.Has("InstanceType.Value"):
	case i.State != stopped:
		return wrongState(i)
	case to.architecture != typeNamed(i.Type).architecture:
		return refuse("InvalidParameterValue", "'%s' is not a valid instance type for the instance's architecture", to.name)
	default:
		i.Type = to.name
	}
	return done
}

func (*Server) console(r request, i *Instance) reply {
	if r.Get("Latest") != "true" {
		return done // The buffered output comes only around a change of state.
	}
	return answer("<output>%s</output>", base64.StdEncoding.EncodeToString([]byte(i.console)))
}

func (s *Server) networkInterface(id string) *Interface {
	for _, i := range s.instances {
		if k := slices.IndexFunc(i.Interfaces, func(n Interface) bool { return n.ID == id }); k >= 0 {
			return &i.Interfaces[k]
		}
	}
	return nil
}

func (s *Server) modifyInterface(r request) reply {
	n := s.networkInterface(r.Get("NetworkInterfaceId"))
	if n == nil {
		return refuse("InvalidNetworkInterfaceID.NotFound", "The interface does not exist")
	}
	n.SourceDestCheck = r.Get("SourceDestCheck.Value") == "true"
	return done
}

// describeInterfaces takes only a subnet and an address as its filters.
func (s *Server) describeInterfaces(r request) reply {
	address, _ := netip.ParseAddr(r.Get("Filter.2.Value.1")) // No interface has the zero value.
	if i, n := s.holder(address); i != nil && n.Subnet == r.Get("Filter.1.Value.1") {
		return answer("<networkInterfaceSet><item><networkInterfaceId>%s</networkInterfaceId><attachment><instanceId>%s</instanceId>"+
			"<deleteOnTermination>true</deleteOnTermination></attachment></item></networkInterfaceSet>", n.ID, i.ID)
	}
	return answer("<networkInterfaceSet/>")
}

// tagsOf returns nil for what does not exist.
func (s *Server) tagsOf(id string) Tags {
	if i := s.instance(id); i != nil {
		return i.Tags
	} else if v := s.volume(id); v != nil {
		return v.Tags
	} else if n := s.networkInterface(id); n != nil {
		return n.Tags
	}
	return nil
}

func (s *Server) createTags(r request) reply {
	ids := r.list("ResourceId")
	if slices.ContainsFunc(ids, func(id string) bool { return s.tagsOf(id) == nil }) {
		return refuse("InvalidID", "One of the IDs is not valid")
	}
	for _, id := range ids {
		maps.Copy(s.tagsOf(id), r.tags())
	}
	return done
}

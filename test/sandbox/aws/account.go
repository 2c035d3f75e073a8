package aws

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	// OwnNetwork is 172.16.6.0/24 in the first zone, which no other fake has.
	OwnNetwork = "lab"
	// ClusterSecurityGroup is the one that EKS has made.
	ClusterSecurityGroup = "sg-0000000000000c1a5"

	vpc, serviceCIDR = "vpc-0000000000000001", "172.20.0.0/16"
	// clusterEndpoint is never dialed.
	clusterEndpoint, clusterCA = "https://eks.invalid", "Y2x1c3RlciBDQQ=="
	rootDevice                 = "/dev/xvda"
)

type subnet struct {
	id, name, zone string
	cidr           netip.Prefix
}

// Each network but OwnNetwork has a second subnet in the second zone.
var subnets = func() (all []subnet) {
	for _, network := range [][]string{
		{iaas.Network, "10.0.0.0/24", "10.0.1.0/24"}, {iaas.PrivateNetwork, "192.168.1.0/24", "192.168.2.0/24"}, {iaas.FleetNetwork, "10.8.0.0/16", "10.9.0.0/16"}, {OwnNetwork, "172.16.6.0/24"},
	} {
		for zone, cidr := range network[1:] {
			all = append(all, subnet{fmt.Sprintf("subnet-%017x", len(all)+1), network[0], []string{ZoneA, ZoneB}[zone], netip.MustParsePrefix(cidr)})
		}
	}
	return all
}()

type securityGroup struct{ id, name string }

var securityGroups = []securityGroup{{ClusterSecurityGroup, "eks-cluster-sg"}, {"sg-000000000000000a1", "nodes"}}

type instanceType struct {
	name, architecture, gpu string
	vcpus, gib              int32
}

// interfaces is how many it can have, each with addressesPerInterface.
func (t instanceType) interfaces() int32 { return min(2+t.vcpus/2, 8) }

const addressesPerInterface = 10

var instanceTypes = func() []instanceType {
	all := []instanceType{{"g4dn.xlarge", "x86_64", "T4", 4, 16}, {"t3.small", "x86_64", "", 2, 2}, {"m4.large", "x86_64", "", 2, 8}}
	for size, vcpus := range map[string]int32{"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16} {
		for series, ratio := range map[string]int32{"c": 2, "m": 4} {
			all = append(all, instanceType{series + "7i." + size, "x86_64", "", vcpus, vcpus * ratio}, instanceType{series + "7g." + size, "arm64", "", vcpus, vcpus * ratio})
		}
	}
	return all
}()

func find[T any](items []T, is func(T) bool) (found T) {
	if i := slices.IndexFunc(items, is); i >= 0 {
		found = items[i]
	}
	return found
}

func typeNamed(name string) instanceType {
	return find(instanceTypes, func(t instanceType) bool { return t.name == name })
}

type image struct {
	id, architecture string
	tags             Tags
	// second says that it has a second volume.
	second bool
}

// account is what a test can change about it.
type account struct {
	// images has the oldest first.
	images     []image
	parameters map[string]string
	// accessEntry is the type of the node role's, or empty. awsAuth says that the cluster reads that ConfigMap too.
	accessEntry string
	awsAuth     bool
	assumed     []string
}

func newAccount() account {
	a := account{parameters: map[string]string{}, accessEntry: "EC2_LINUX"}
	a.publish()
	a.images = append(a.images, image{"ami-000000000000000d2", "x86_64", Tags{"Name": "two-volumes"}, true})
	return a
}

// publish adds a release of each of EKS's images, and of the account's own.
func (a *account) publish() {
	for _, architecture := range []string{"x86_64", "arm64"} {
		for _, kind := range []string{"standard", "nvidia", "own"} {
			next := image{id: fmt.Sprintf("ami-%017x", len(a.images)+1), architecture: architecture}
			if kind == "own" {
				next.tags = Tags{"role": "node", "Name": fmt.Sprint("node-", len(a.images))}
			}
			a.images, a.parameters["/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/"+architecture+"/"+kind+"/recommended/image_id"] = append(a.images, next), next.id
		}
	}
}

func (s *Server) describeSubnets(r request) reply {
	return describe(s, r, "subnetSet", "subnet-id", subnets, func(n subnet) row {
		return row{Tags{"Name": n.name, "network": n.name}, map[string]string{"subnet-id": n.id, "vpc-id": vpc}, func() string {
			return fmt.Sprintf("<subnetId>%s</subnetId><vpcId>%s</vpcId><availabilityZone>%s</availabilityZone><cidrBlock>%s</cidrBlock><availableIpAddressCount>100</availableIpAddressCount>", n.id, vpc, n.zone, n.cidr)
		}}
	})
}

func (s *Server) describeSecurityGroups(r request) reply {
	return describe(s, r, "securityGroupInfo", "group-id", securityGroups, func(g securityGroup) row {
		return row{Tags{"Name": g.name}, map[string]string{"group-id": g.id, "vpc-id": vpc}, func() string { return "<groupId>" + g.id + "</groupId>" }}
	})
}

func (i image) devices() []string {
	if i.second {
		return []string{rootDevice, "/dev/sdf"}
	}
	return []string{rootDevice}
}

const imageGiB = 20

func (s *Server) describeImages(r request) reply {
	return describe(s, r, "imagesSet", "image-id", s.images, func(i image) row {
		return row{i.tags, map[string]string{"image-id": i.id}, func() string {
			created := time.Date(2026, 1, 1+slices.IndexFunc(s.images, func(other image) bool { return other.id == i.id }), 0, 0, 0, 0, time.UTC)
			return fmt.Sprintf("<imageId>%s</imageId><imageState>available</imageState><architecture>%s</architecture><creationDate>%s</creationDate>"+
				"<rootDeviceType>ebs</rootDeviceType><rootDeviceName>%s</rootDeviceName><blockDeviceMapping>%s</blockDeviceMapping>", i.id, i.architecture, created.Format(time.RFC3339), rootDevice,
				each(i.devices(), func(device string) string {
					return fmt.Sprintf("<deviceName>%s</deviceName><ebs><volumeSize>%d</volumeSize></ebs>", device, imageGiB)
				}))
		}}
	})
}

func (s *Server) describeTypes(r request) reply {
	return describe(s, r, "instanceTypeSet", "instance-type", instanceTypes, func(t instanceType) row {
		return row{nil, map[string]string{"instance-type": t.name}, func() string {
			return fmt.Sprintf("<instanceType>%s</instanceType><hypervisor>%s</hypervisor><processorInfo><supportedArchitectures><item>%s</item></supportedArchitectures></processorInfo>"+
				"<supportedUsageClasses><item>on-demand</item><item>spot</item></supportedUsageClasses><vCpuInfo><defaultVCpus>%d</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>%d</sizeInMiB></memoryInfo>"+
				"<networkInfo><maximumNetworkInterfaces>%d</maximumNetworkInterfaces><ipv4AddressesPerInterface>%d</ipv4AddressesPerInterface></networkInfo>",
				t.name, map[bool]string{true: "xen", false: "nitro"}[t.name == "m4.large"], t.architecture, t.vcpus, t.gib<<10, t.interfaces(), addressesPerInterface) +
				map[bool]string{true: "<gpuInfo><gpus><item><name>" + t.gpu + "</name><count>1</count></item></gpus></gpuInfo>"}[t.gpu != ""]
		}}
	})
}

func (s *Server) describeOfferings(r request) reply {
	var offerings [][2]string
	for _, t := range instanceTypes {
		offerings = append(offerings, [2]string{t.name, ZoneA}, [2]string{t.name, ZoneB})
	}
	return describe(s, r, "instanceTypeOfferingSet", "key", offerings, func(o [2]string) row {
		return row{nil, map[string]string{"key": o[0] + o[1]}, func() string {
			return fmt.Sprintf("<instanceType>%s</instanceType><location>%s</location>", o[0], o[1])
		}}
	})
}

func (*Server) callerIdentity(request) reply { return answer("<Account>%s</Account>", Account) }

// assumeRole takes any role whose name ends in operator.
func (s *Server) assumeRole(r request) reply {
	if !strings.HasSuffix(r.Get("RoleArn"), "operator") {
		return refuse("AccessDenied", "Not authorized to perform %s", r.action).withStatus(http.StatusForbidden)
	}
	s.assumed = append(s.assumed, strings.TrimSpace(r.Get("RoleArn")+" "+r.Get("ExternalId")+r.Get("WebIdentityToken")))
	return answer("<Credentials><AccessKeyId>%sFAKE</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>token</SessionToken><Expiration>%s</Expiration></Credentials>",
		sessionKeyIDPrefix, SecretKey, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

func (*Server) instanceProfile(r request) reply {
	if r.Get("InstanceProfileName") != Profile {
		return refuse("NoSuchEntity", "Instance Profile cannot be found.").withStatus(http.StatusNotFound)
	}
	return answer("<InstanceProfile><Roles><member><Arn>%s</Arn></member></Roles></InstanceProfile>", NodeRole)
}

var notInEKS = refuse("ResourceNotFoundException", "The resource could not be found.").withStatus(http.StatusNotFound)

func (s *Server) describeCluster(r request) reply {
	if r.Get("Name") != Cluster {
		return notInEKS
	}
	return answer(`{"cluster":{"version":"1.34","status":"ACTIVE","endpoint":%q,"certificateAuthority":{"data":%q},"kubernetesNetworkConfig":{"serviceIpv4Cidr":%q},`+
		`"resourcesVpcConfig":{"vpcId":%q,"clusterSecurityGroupId":%q},"accessConfig":{"authenticationMode":%q}}}`,
		clusterEndpoint, clusterCA, serviceCIDR, vpc, ClusterSecurityGroup, map[bool]string{true: "API_AND_CONFIG_MAP", false: "API"}[s.awsAuth])
}

func (s *Server) describeAccessEntry(r request) reply {
	if r.Get("Name") != Cluster || r.Get("Principal") != NodeRole || s.accessEntry == "" {
		return notInEKS
	}
	return answer(`{"accessEntry":{"type":%q}}`, s.accessEntry)
}

func (s *Server) parameter(r request) reply {
	if value, found := s.parameters[r.Get("Name")]; found {
		return answer(`{"Parameter":{"Value":%q}}`, value)
	}
	return refuse("ParameterNotFound", "")
}

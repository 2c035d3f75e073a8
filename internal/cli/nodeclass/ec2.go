package nodeclass

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/textproto"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/spec"
)

type ec2Spec struct {
	Subnets         []ec2Term         `json:"subnetSelectorTerms"`
	SecurityGroups  []ec2Term         `json:"securityGroupSelectorTerms"`
	AMIs            []ec2Term         `json:"amiSelectorTerms"`
	AMIFamily       string            `json:"amiFamily"`
	PublicIP        *bool             `json:"associatePublicIPAddress"`
	UserData        string            `json:"userData"`
	Role            string            `json:"role"`
	InstanceProfile string            `json:"instanceProfile"`
	Tags            map[string]string `json:"tags"`
	Kubelet         kubelet           `json:"kubelet"`
	Volumes         []ec2Mapping      `json:"blockDeviceMappings"`
	Metadata        ec2Metadata       `json:"metadataOptions"`
}

type ec2Term struct {
	ID           string            `json:"id"`
	Tags         map[string]string `json:"tags"`
	Name         string            `json:"name"`
	Alias        string            `json:"alias"`
	SSMParameter string            `json:"ssmParameter"`
}

type ec2Mapping struct {
	DeviceName string `json:"deviceName"`
	RootVolume bool   `json:"rootVolume"`
	EBS        struct {
		Size                amount `json:"volumeSize"`
		Type                string `json:"volumeType"`
		IOPS                *int32 `json:"iops"`
		Throughput          *int32 `json:"throughput"`
		Encrypted           *bool  `json:"encrypted"`
		KMSKeyID            string `json:"kmsKeyID"`
		DeleteOnTermination *bool  `json:"deleteOnTermination"`
	} `json:"ebs"`
}

type ec2Metadata struct {
	Endpoint string `json:"httpEndpoint"`
	IPv6     string `json:"httpProtocolIPv6"`
	HopLimit int32  `json:"httpPutResponseHopLimit"`
	Tokens   string `json:"httpTokens"`
}

var ec2Reasons = map[string]string{
	"capacityReservationSelectorTerms": "capacity reservations are not selected, though an open one applies to on-demand instances",
	"instanceStorePolicy":              "ephemeral storage is on the root volume; set the instance's disks up in cloudInit",
	"ipPrefixCount":                    "the VPC CNI assigns prefixes itself; set kubelet.maxPods to suit",
	"podsPerCore":                      "set kubelet.maxPods instead",
	"owner":                            "an AMI is selected by ID, by tag or by SSM parameter",
	"snapshotID":                       "a volume starts from the AMI, or empty",
}

// maxNetwork is the longest name of a network.
const maxNetwork = 255

func convertEC2(c *class) {
	var in ec2Spec
	if !readSpec(c, &in, ec2Reasons) {
		return
	}
	aws := &v1alpha1.AWS{
		Region: v1alpha1.Name(c.given(c.opts.Region, "region", "the cluster's region, or pass --region")),
		EKS:    &v1alpha1.EKS{Cluster: c.given(c.opts.Cluster, "eks.cluster", "the cluster's name, or pass --cloud-cluster")},
		Zones:  converted[v1alpha1.Name](c.opts.Zones), Architectures: c.allowed(corev1.LabelArchStable, "amd64", "arm64"),
		InstanceProfile: cmp.Or(in.InstanceProfile, in.Role), PublicIP: ptr.Deref(in.PublicIP, false), Tags: tagsOf(in.Tags),
		SecurityGroups: converted[v1alpha1.Selector](c.selectors("spec.securityGroupSelectorTerms", in.SecurityGroups)),
	}
	c.group.Spec.Provider.AWS, c.capacityTypes = aws, []string{"spot", "on-demand"}
	c.defaultCapacityTypes = c.capacityTypes
	subnets := strings.Join(c.selectors("spec.subnetSelectorTerms", in.Subnets), "; ")
	if len(subnets) > maxNetwork {
		subnets = ""
		c.drop("spec.subnetSelectorTerms", "together they are longer than %d characters; give the subnets one tag, and select that", maxNetwork)
	}
	c.group.Spec.Networks = []v1alpha1.Network{{Network: c.given(subnets, "network", "a selector for subnets"), DHCP: new(true)}}
	if in.InstanceProfile == "" {
		aws.InstanceProfile = c.given(in.Role, "instanceProfile", "an instance profile that has the nodes' role")
		c.warn("spec.role", "the operator creates no instance profile; create one named %s that has this role", aws.InstanceProfile)
	}
	if in.PublicIP == nil {
		c.warn("spec.associatePublicIPAddress", "instances get no public address, whatever the subnet's setting is; if they need one, set publicIP")
	}
	if m := in.Metadata; cmp.Or(m.Endpoint, "enabled") != "enabled" || cmp.Or(m.IPv6, "disabled") != "disabled" || m.HopLimit > 1 || cmp.Or(m.Tokens, "required") != "required" {
		c.drop("spec.metadataOptions", "instances require IMDSv2 over IPv4, with a hop limit of 1; give pods their rights by IRSA or Pod Identity")
	}
	c.setKubelet(in.Kubelet)
	// A group is refused unless it has an AMI for each of its architectures.
	if c.setEC2Image(in); len(aws.AMIs) > 0 && len(aws.Architectures) > 1 && len(c.named(corev1.LabelArchStable)) < 2 {
		aws.Architectures = append(c.named(corev1.LabelArchStable), "amd64")[:1]
		c.warn("spec.amiSelectorTerms", "the AMIs are taken to be for %s; if they are not, correct the NodeGroup's architectures", aws.Architectures[0])
	}
	c.setEC2Volumes(in.Volumes)
}

// selectors has the placeholder for a term that has no equivalent, since leaving a security group out would go unnoticed.
func (c *class) selectors(field string, terms []ec2Term) (selectors []string) {
	for i, t := range terms {
		var tags []string
		for _, key := range slices.Sorted(maps.Keys(t.Tags)) {
			tags = append(tags, key+"="+t.Tags[key])
		}
		selector := cmp.Or(t.ID, strings.Join(tags, ","))
		if t.SSMParameter != "" {
			selector = "resolve:ssm:" + t.SSMParameter
		}
		separators := slices.ContainsFunc(tags, func(tag string) bool { return strings.ContainsAny(tag, ",;") })
		if t.Name != "" || selector == "" || separators {
			c.drop(fmt.Sprintf("%s[%d]", field, i), "a selector is an ID, or tags without commas and semicolons; replace %s with one", bootstrap.Placeholder)
			selector = bootstrap.Placeholder
		}
		if !slices.Contains(selectors, selector) {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}

func (c *class) setEC2Image(in ec2Spec) {
	family := strings.ToLower(in.AMIFamily)
	if i := slices.IndexFunc(in.AMIs, func(t ec2Term) bool { return t.Alias != "" }); i >= 0 {
		var version string
		if family, version, _ = strings.Cut(in.AMIs[i].Alias, "@"); family == "al2023" && version != "latest" {
			c.drop(fmt.Sprintf("spec.amiSelectorTerms[%d].alias", i), "new nodes get EKS's recommended image; to pin a release, list its IDs in amis")
		}
	} else if family == "" || family == "al2023" || family == "custom" {
		c.group.Spec.Provider.AWS.AMIs = converted[v1alpha1.Selector](c.selectors("spec.amiSelectorTerms", in.AMIs))
	}
	switch family {
	case "", "al2023":
	case "custom":
		c.warn("spec.amiFamily", "the operator joins nodes with nodeadm, so the AMI must have it; remove your own join from cloudInit")
	default:
		c.drop("spec.amiSelectorTerms", "only Amazon Linux 2023 is supported, so nodes get EKS's image of that")
		if in.UserData != "" {
			c.drop("spec.userData", "it is written for %s; put what is still needed into cloudInit", family)
		}
		return
	}
	if c.group.Spec.CloudInit = in.UserData; isNodeConfig(in.UserData) {
		c.group.Spec.CloudInit = nodeConfigPart(in.UserData)
	}
	if err := bootstrap.CheckUserData(&c.group, cloudinit.Nodeadm{}); err != nil {
		c.group.Spec.CloudInit = ""
		c.drop("spec.userData", "%v", err)
	}
}

func isNodeConfig(text string) bool {
	return !strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "#cloud-") && !strings.Contains(text, "Content-Type:") && nodeConfigKind.MatchString(text)
}

var nodeConfigKind = regexp.MustCompile(`(?m)^\{?\s*"?kind"?:\s*["']?NodeConfig\b`)

// nodeConfigPart wraps a bare NodeConfig, which cloudInit would take for a cloud-config.
func nodeConfigPart(text string) string {
	var body strings.Builder
	w := multipart.NewWriter(&body)
	// Neither this boundary nor a write to memory can fail. No text contains its own digest.
	_ = w.SetBoundary(spec.Digest(text))
	part, _ := w.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/node.eks.aws"}})
	_, _ = io.WriteString(part, text)
	_ = w.Close()
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=" + w.Boundary() + "\n\n" + strings.ReplaceAll(body.String(), "\r\n", "\n")
}

// setEC2Volumes makes a volume type of each mapping, the root volume's first. The others become raw data disks.
func (c *class) setEC2Volumes(mappings []ec2Mapping) {
	group := &c.group.Spec
	root := slices.IndexFunc(mappings, func(m ec2Mapping) bool { return m.DeviceName == "/dev/xvda" })
	if root < 0 {
		root = slices.IndexFunc(mappings, func(m ec2Mapping) bool { return m.RootVolume || m.DeviceName == "/dev/sda1" })
	}
	types := []v1alpha1.EBSVolumeType{{Name: "root"}}
	for i, m := range mappings {
		field, ebs := fmt.Sprintf("spec.blockDeviceMappings[%d]", i), m.EBS
		t := v1alpha1.EBSVolumeType{Name: "root", Type: ebs.Type, IOPS: ebs.IOPS, Throughput: ebs.Throughput, Encrypted: ebs.Encrypted, KMSKeyID: v1alpha1.ResourceName(ebs.KMSKeyID)}
		if !ptr.Deref(ebs.DeleteOnTermination, true) {
			c.drop(field+".ebs.deleteOnTermination", "the volumes of an autoscaled node are deleted with it")
		}
		switch size := c.quantity(field+".ebs.volumeSize", ebs.Size); {
		case i == root:
			if types[0] = t; size != nil {
				c.setDisk(field+".ebs.volumeSize", (size.Value()+1<<20-1)>>20)
			}
		case size == nil:
			c.drop(field, "a data disk needs a size")
		default:
			name := fmt.Sprint("data", i)
			t.Name = v1alpha1.Name(name)
			types, group.Disks = append(types, t), append(group.Disks, v1alpha1.Disk{Name: name, Size: size, Type: t.Name, DeletionPolicy: v1alpha1.DeletionPolicyDelete})
			c.warn(field, "it becomes the raw disk /dev/disk/by-managednode/%s; to have the kubelet or a program use it, set its filesystem and mountPath", name)
		}
	}
	if len(mappings) > 0 {
		group.Provider.AWS.VolumeTypes = types
	}
}

package aws

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/console"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/topology"
)

var starter = providers.Starter{
	Network: "subnets, by ID or by tag, such as kubernetes.io/role/internal-elb=1",
	Settings: func(nodes []corev1.Node) string {
		settings := fmt.Sprintf(`# The operator uses its own IAM role, from IRSA or Pod Identity. For access keys, set credentialsSecret.
region: %q
zones: %s # or remove the field, for all
instanceProfile: CHANGEME # it has the nodes' IAM role
`, cmp.Or(topology.Region(nodes), "CHANGEME"), topology.Zones(nodes))
		if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n corev1.Node) bool { return strings.Contains(n.Status.NodeInfo.KubeletVersion, "-eks-") }) {
			return settings + "eks: # for a cluster of your own, set amis and spec.bootstrap instead\n  cluster: CHANGEME"
		}
		return settings + `amis: [CHANGEME] # the ID or the tags of an image that has cloud-init, a container runtime and the kubelet
securityGroups: [CHANGEME] # they must let the node reach the API server and the other nodes`
	},
}

// eksImage is the name under which machines record EKS's own image.
const eksImage = "al2023"

var invalid = message.Path("spec.provider.aws").Invalidf

func describe(provider v1alpha1.Provider) (providers.Description, bool) {
	spec := provider.AWS
	if spec == nil {
		return providers.Description{}, false
	}
	const prefix = "provider.aws."
	d := providers.Description{
		Capabilities: providers.Capabilities{
			Boot: providers.BootWithCreate, CloudNetwork: true, Flavors: true, PowerControl: true, SpreadsItself: true, Nodeadm: spec.EKS != nil,
			CapacityTypes: []v1alpha1.CapacityType{v1alpha1.CapacitySpot},
			ReportCommand: console.ReportCommand, ResendAfter: resendAfter, AppearsWithin: lagWindow,
			Unsupported: map[providers.Feature]string{
				providers.VirtualCards:   "EC2 chooses the MAC address and the adapter",
				providers.Netplan:        "EC2 configures the guest's network from the subnet; set only routes, and one address",
				providers.DualStack:      "the operator gives an instance only IPv4 addresses",
				providers.SecretUserData: "the secret would stay in the instance's user data, which cannot be wiped while it runs",
			},
		},
		ZoneLabels: []string{"topology.ebs.csi.aws.com/zone"}, LabelPrefix: "karpenter.k8s.aws/", GPUTypeLabels: []string{"karpenter.k8s.aws/instance-gpu-name"},
		Invalid: providers.Combine(checkTags(spec.Tags), checkVolumeTypes(spec.VolumeTypes)),
		Settings: []providers.Setting{
			{Name: prefix + "amis", Value: cmp.Or(canonical(spec.AMIs), eksImage), Image: true},
			{Name: prefix + "securityGroups", Value: canonical(spec.SecurityGroups)},
			{Name: prefix + "instanceProfile", Value: spec.InstanceProfile},
			{Name: prefix + "publicIP", Value: map[bool]string{true: "true"}[spec.PublicIP]},
		},
	}
	if spec.CredentialsSecret != "" {
		d.Secrets = []string{string(spec.CredentialsSecret)}
	}
	for _, t := range volumeTypes(spec) {
		d.DiskTypes = append(d.DiskTypes, string(t.Name))
	}
	if d.DiskType = d.DiskTypes[0]; d.Nodeadm {
		d.Unsupported[providers.ControlPlane] = "EKS runs the control plane"
		d.Unsupported[providers.NodeName] = "on EKS, a Node has its instance's private DNS name"
	}
	return d, true
}

func volumeTypes(spec *v1alpha1.AWS) []v1alpha1.EBSVolumeType {
	if len(spec.VolumeTypes) == 0 {
		return []v1alpha1.EBSVolumeType{{Name: gp3}}
	}
	return spec.VolumeTypes
}

const gp3 = "gp3"

func checkVolumeTypes(all []v1alpha1.EBSVolumeType) (mistakes error) {
	for i, t := range all {
		refuse := func(wrong bool, field, text string) {
			if wrong {
				mistakes = providers.Combine(mistakes, invalid(v1alpha1.ReasonInvalidDisk, fmt.Sprintf("volumeTypes[%d].%s", i, field), "%s", text))
			}
		}
		kind := cmp.Or(t.Type, gp3)
		provisioned := strings.HasPrefix(kind, "io")
		refuse(kind == gp3 && ptr.Deref(t.IOPS, 3000) < 3000, "iops", "gp3 has 3000 IOPS at least, at no extra cost; remove the field")
		refuse(provisioned && t.IOPS == nil, "iops", kind+" needs it; set it")
		refuse(!provisioned && kind != gp3 && t.IOPS != nil, "iops", kind+" has no such setting; remove it, or use gp3")
		refuse(kind != gp3 && t.Throughput != nil, "throughput", kind+" has no such setting; remove it, or use gp3")
		refuse(t.KMSKeyID != "" && !ptr.Deref(t.Encrypted, true), "kmsKeyID", "the volumes are not encrypted; remove this field or encrypted")
	}
	return mistakes
}

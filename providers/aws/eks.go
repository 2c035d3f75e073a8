package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// cluster is the group's EKS cluster, or the zero value.
type cluster struct {
	nodeadm                     providers.Nodeadm
	version, vpc, securityGroup string
	access                      ekstypes.AuthenticationMode
}

func (c *cloud) findCluster(ctx context.Context) (found cluster, _ error) {
	if c.spec.EKS == nil {
		return found, nil
	}
	name := c.spec.EKS.Cluster
	out, err := call(ctx, c.client, eks.NewFromConfig(c.config).DescribeCluster, &eks.DescribeClusterInput{Name: &name})
	if providers.KindOf(err) == providers.NotFound {
		return found, invalid(v1alpha1.ReasonInvalidPlacement, "eks.cluster", "the account has no EKS cluster %q in %s; check the name and the region", name, c.endpoint.region)
	} else if err != nil {
		return found, err
	}
	got := ptr.Deref(out.Cluster, ekstypes.Cluster{})
	network, vpc := ptr.Deref(got.KubernetesNetworkConfig, ekstypes.KubernetesNetworkConfigResponse{}), ptr.Deref(got.ResourcesVpcConfig, ekstypes.VpcConfigResponse{})
	found = cluster{
		nodeadm: providers.Nodeadm{
			Cluster: name, Endpoint: text(got.Endpoint), CA: text(ptr.Deref(got.CertificateAuthority, ekstypes.Certificate{}).Data), ServiceCIDR: text(network.ServiceIpv4Cidr),
		},
		version: text(got.Version), vpc: text(vpc.VpcId), securityGroup: text(vpc.ClusterSecurityGroupId),
		access: ptr.Deref(got.AccessConfig, ekstypes.AccessConfigResponse{}).AuthenticationMode,
	}
	switch n := found.nodeadm; {
	case network.IpFamily == ekstypes.IpFamilyIpv6:
		return found, invalid(v1alpha1.ReasonUnsupported, "eks.cluster", "%s is an IPv6 cluster, and the operator gives an instance only IPv4 addresses", name)
	case n.Endpoint == "" || n.CA == "" || n.ServiceCIDR == "":
		return found, providers.Errorf(providers.Unavailable, "the EKS cluster %s is %s, and has no endpoint yet", name, got.Status)
	}
	return found, nil
}

// checkNodeRole returns a mistake if it is certain that nodes cannot join or launch, and otherwise at most a warning.
func (c *cloud) checkNodeRole(ctx context.Context, cluster cluster) (warning, mistake error) {
	profile := c.spec.InstanceProfile
	if profile == "" {
		return nil, nil
	}
	unchecked := func(err error) error {
		return message.Reclassify(err, providers.KindOf(err), "", "so it is not known whether the nodes' role exists and may join")
	}
	out, err := call(ctx, c.client, iam.NewFromConfig(c.config).GetInstanceProfile, &iam.GetInstanceProfileInput{InstanceProfileName: &profile})
	switch {
	case err != nil && providers.KindOf(err) != providers.NotFound:
		return unchecked(err), nil
	case out.InstanceProfile == nil || len(out.InstanceProfile.Roles) == 0:
		return nil, invalid(v1alpha1.ReasonInvalidSpec, "instanceProfile", "the account has no instance profile %q that has a role; create it", profile)
	case cluster.access != ekstypes.AuthenticationModeApi && cluster.access != ekstypes.AuthenticationModeApiAndConfigMap:
		return nil, nil
	}
	name, role := cluster.nodeadm.Cluster, out.InstanceProfile.Roles[0].Arn
	entry, err := call(ctx, c.client, eks.NewFromConfig(c.config).DescribeAccessEntry, &eks.DescribeAccessEntryInput{ClusterName: &name, PrincipalArn: role})
	switch {
	case err != nil && providers.KindOf(err) != providers.NotFound:
		return unchecked(err), nil
	case entry.AccessEntry != nil && text(entry.AccessEntry.Type) == "EC2_LINUX":
		return nil, nil
	}
	missing := invalid(v1alpha1.ReasonInvalidBootstrap, "instanceProfile",
		"its role has no access entry of the type EC2_LINUX; run: aws eks create-access-entry --cluster-name %s --type EC2_LINUX --principal-arn %s", name, text(role))
	if entry.AccessEntry == nil && cluster.access == ekstypes.AuthenticationModeApiAndConfigMap {
		missing.Message += ". Until then, nodes join only if the ConfigMap aws-auth has the role"
		return missing, nil
	}
	return nil, missing
}

// maxPods is nodeadm's formula, for an instance whose further interfaces are not the VPC CNI's to use. It is zero for one that has none.
func maxPods(t instanceType, nics int) int32 {
	if nics == 1 {
		return 0
	}
	return t.podAddresses(nics)
}

func (t instanceType) podAddresses(nics int) int32 {
	const hostNetworkPods = 2
	return (t.interfaces-int32(nics)+1)*(t.addresses-1) + hostNetworkPods
}

// nodeDefaults has what nodeadm reserves, which goes by the type's own number of pods whatever maxPods is.
func (c *cloud) nodeDefaults(t instanceType, image types.Image, nics int) (d providers.NodeDefaults) {
	for _, m := range image.BlockDeviceMappings {
		if m.Ebs != nil && text(m.DeviceName) == text(image.RootDeviceName) {
			d.MinDiskInMb = ptr.Deref(m.Ebs.VolumeSize, 0) << 10
		}
	}
	if c.spec.EKS != nil {
		d.MaxPods = max(t.podAddresses(nics), 1)
		d.KubeReserved = providers.Reserved{MilliCPU: providers.TieredMilliCPU(t.VCPUs), MemoryInMb: 255 + 11*t.podAddresses(1), StorageInMb: 1024}
	}
	return d
}

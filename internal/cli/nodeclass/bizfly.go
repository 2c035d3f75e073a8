package nodeclass

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// bizflySpec has the singular fields of that provider's early releases too.
type bizflySpec struct {
	Region       string                      `json:"region"`
	Zones        []string                    `json:"zones"`
	Zone         string                      `json:"zone"`
	Categories   []string                    `json:"nodeCategories"`
	Category     string                      `json:"nodeCategory"`
	CPUVendors   []string                    `json:"cpuVendors"`
	ImageID      v1alpha1.CloudID            `json:"imageId"`
	ImageMapping map[string]v1alpha1.CloudID `json:"imageMapping"`
	DiskTypes    []string                    `json:"diskTypes"`
	DiskType     string                      `json:"diskType"`
	RootDiskSize int32                       `json:"rootDiskSize"`
	NetworkPlans []string                    `json:"networkPlans"`
	VPCs         []string                    `json:"vpcNetworkIds"`
	SSHKey       string                      `json:"sshKeyName"`
	Tags         []string                    `json:"tags"`
	Placement    struct {
		Spread struct {
			Zones []string `json:"zones"`
		} `json:"spread"`
	} `json:"placementStrategy"`
	SecurityGroups []struct {
		ID v1alpha1.CloudID `json:"securityGroupID"`
	} `json:"securityGroups"`
}

var bizflyReasons = map[string]string{
	"template":        "the image comes from imageID, imageMapping or kubernetesVersion",
	"metadataOptions": "the operator writes the metadata that BKE needs",
	"osType":          "nodes get Ubuntu; for Flatcar, end the NodeGroup's kubernetesVersion with .flatcar",
	"sshKeys":         "BKE takes only a key that is stored in the account; name one in sshKey",
}

// bizflyCategories are in the order of their prices.
var bizflyCategories = []string{"basic", "premium", "enterprise", "dedicated"}

const bizflyVersionKey = "bizflycloud.com/kubernetes-version"

func convertBizfly(c *class) {
	var in bizflySpec
	if !readSpec(c, &in, bizflyReasons) {
		return
	}
	zones := listOf(in.Zones, in.Zone)
	if len(zones) == 0 {
		zones = in.Placement.Spread.Zones
	}
	b := &v1alpha1.Bizfly{
		Region:            v1alpha1.Name(c.given(cmp.Or(in.Region, c.opts.Region), "region", "the cluster's region, or pass --region")),
		CredentialsSecret: c.needsSecret("bizfly", "the keys applicationCredentialID and applicationCredentialSecret"),
		Zones:             c.zones(zones...),
		Categories:        listOf(in.Categories, in.Category), DiskTypes: listOf(in.DiskTypes, in.DiskType), ImageID: in.ImageID, SSHKey: in.SSHKey,
		BKE: &v1alpha1.BKE{
			ClusterID:   v1alpha1.CloudID(c.given(c.opts.Cluster, "bke.clusterID", "the value of BKE_CLUSTER_ID, or pass --cloud-cluster")),
			TokenSecret: c.needsSecret("bke", "the value of BKE_CLUSTER_TOKEN under the key token"),
		},
	}
	c.group.Spec.Provider.Bizfly, c.capacityTypes = b, []string{"on-demand", "spot", "saving-plan"}
	c.warn("spec", "the NodeGroup needs bke.joinEndpoint and bke.logEndpoint; add the values of BKE_JOIN_ENDPOINT and BKE_LOG_ENDPOINT")
	if len(b.Categories) == 0 {
		b.Categories = c.allowed("karpenter.bizflycloud.com/node-category", bizflyCategories...)
	}
	// A group never counts a category as cheaper than one that it lists earlier.
	slices.SortStableFunc(b.Categories, func(a, b string) int { return slices.Index(bizflyCategories, a) - slices.Index(bizflyCategories, b) })
	if versions := c.named(bizflyVersionKey); len(versions) == 1 {
		b.KubernetesVersion = versions[0]
	} else if len(versions) > 1 {
		c.drop("spec", "its NodePools ask for several values of %s; nodes get the cluster's version, unless you make a NodeGroup for each", bizflyVersionKey)
	}
	for _, vendor := range in.CPUVendors {
		b.CPUVendors = spec.WithoutRepeats(append(b.CPUVendors, strings.TrimRight(vendor, "0123456789")))
	}
	if plans := spec.WithoutRepeats(slices.Concat(in.NetworkPlans, c.named("karpenter.bizflycloud.com/network-plan"))); len(plans) > 0 {
		b.NetworkPlan, b.NetworkPlans = plans[0], plans[1:]
	}
	b.CapacityTypes = slices.DeleteFunc(c.named(capacityTypeKey), func(t string) bool {
		return t != string(v1alpha1.CapacitySpot) && t != string(v1alpha1.CapacitySavingPlan)
	})
	for _, group := range in.SecurityGroups {
		b.Firewalls = append(b.Firewalls, group.ID)
	}
	if len(in.VPCs) == 0 {
		in.VPCs = []string{c.given("", "network", "the cluster's VPC")}
	}
	for _, id := range spec.WithoutRepeats(in.VPCs) {
		c.group.Spec.Networks = append(c.group.Spec.Networks, v1alpha1.Network{Network: id, DHCP: new(true)})
	}
	c.setDisk("spec.rootDiskSize", int64(cmp.Or(in.RootDiskSize, 40))<<10)
	b.ImageMapping, b.Tags = c.imageMapping(in), c.bizflyTags(in.Tags)
}

func listOf(items []string, single string) []string {
	if len(items) == 0 && single != "" {
		return []string{single}
	}
	return spec.WithoutRepeats(items)
}

func (c *class) imageMapping(in bizflySpec) (mapping []v1alpha1.VersionImage) {
	if in.ImageID != "" && len(in.ImageMapping) > 0 {
		c.drop("spec.imageMapping", "imageId takes precedence")
		return nil
	}
	for _, version := range slices.Sorted(maps.Keys(in.ImageMapping)) {
		mapping = append(mapping, v1alpha1.VersionImage{KubernetesVersion: version, ImageID: in.ImageMapping[version]})
	}
	return mapping
}

func (c *class) bizflyTags(items []string) (tags []v1alpha1.Tag) {
	for i, item := range items {
		field := fmt.Sprintf("spec.tags[%d]", i)
		switch key, value, paired := strings.Cut(item, "="); {
		case key == "karpenter-managed":
			c.drop(field, "Bizfly's provider takes any server that has this tag for its own")
		case !paired:
			c.drop(field, "it is not key=value, so it had no effect")
		default:
			tags = append(tags, v1alpha1.Tag{Key: key, Value: value})
		}
	}
	return tags
}

package bizfly

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// withDefaults returns a shallow copy in which the settings of a server are all filled in.
func withDefaults(spec *v1alpha1.Bizfly) v1alpha1.Bizfly {
	b := *spec
	if len(b.Categories) == 0 {
		b.Categories = []string{"premium"}
	}
	if b.VolumeType == "" {
		if len(b.DiskTypes) == 0 {
			b.DiskTypes = []string{"SSD", "HDD"}
		}
		b.DiskType = cmp.Or(b.DiskType, b.DiskTypes[0])
	}
	b.BillingPlan = cmp.Or(b.BillingPlan, "on_demand")
	b.NetworkPlan = cmp.Or(b.NetworkPlan, "free_datatransfer")
	b.PublicIPv4 = cmp.Or(b.PublicIPv4, new(b.BKE != nil))
	return b
}

func describe(spec v1alpha1.Provider) (providers.Description, bool) {
	if spec.Bizfly == nil {
		return providers.Description{}, false
	}
	b := withDefaults(spec.Bizfly)
	d := providers.Description{
		Capabilities: capabilities(b.BKE != nil), Secrets: []string{string(b.CredentialsSecret)}, Settings: settings(b),
		DiskType: cmp.Or(string(b.VolumeType), b.DiskType), SameDiskType: sameDiskType, NetworkPlans: withFirst(b.NetworkPlan, b.NetworkPlans),
		ZoneLabels: []string{"topology.volume.csi.bizflycloud.vn/zone", "topology.fs.csi.bizflycloud.vn/zone"}, LabelPrefix: "karpenter.bizflycloud.com/",
		AutoscaledDiskInMb: autoscaledDiskGiB << 10,
	}
	if !b.AllowSecretsInUserData && b.BKE == nil {
		d.Unsupported[providers.SecretUserData] = "the secret would stay in the server's user data, where any pod can read it; to accept that, set provider.bizfly.allowSecretsInUserData"
	}
	for _, t := range b.CapacityTypes {
		d.CapacityTypes = append(d.CapacityTypes, v1alpha1.CapacityType(t))
	}
	if b.BKE != nil && b.BKE.TokenSecret != b.CredentialsSecret {
		d.Secrets = append(d.Secrets, string(b.BKE.TokenSecret))
	}
	if b.DiskType != "" {
		d.DiskTypes = withFirst(b.DiskType, b.DiskTypes)
	}
	return d, true
}

// autoscaledDiskGiB is the default of Bizfly's own Karpenter provider.
const autoscaledDiskGiB = 40

// billingPlans has Bizfly's name for each capacity type but on-demand, which stands for the group's billingPlan.
var billingPlans = map[v1alpha1.CapacityType]string{v1alpha1.CapacitySpot: "spot_instance", v1alpha1.CapacitySavingPlan: "saving_plan"}

func withFirst(first string, all []string) []string {
	return append([]string{first}, slices.DeleteFunc(slices.Clone(all), func(item string) bool { return item == first })...)
}

func capabilities(bke bool) providers.Capabilities {
	c := providers.Capabilities{
		Boot: providers.BootWithCreate, CloudNetwork: true, Flavors: true, PowerControl: true,
		ProviderIDPrefix: providerIDPrefix, ResendAfter: resendAfter, AppearsWithin: appearsWithin,
		Unsupported: map[providers.Feature]string{
			providers.Adoption:     "a server gets its ownership tag only when it is created",
			providers.Spread:       "Bizfly does not say which host a server is on; give the nodes different zones",
			providers.VirtualCards: "Bizfly chooses the adapter and the MAC address",
			providers.Netplan:      "Bizfly's DHCP configures the guest's network; set only an IPv4 address and routes",
			providers.DualStack:    "Bizfly's DHCP configures the guest's network; set only an IPv4 address and routes",
		},
	}
	if bke {
		const kubelet = "BKE configures the kubelet itself"
		c.Boot = providers.JoinedByCloud
		c.Unsupported[providers.ControlPlane] = "BKE runs the control plane itself"
		c.Unsupported[providers.StartupTaints] = "BKE registers a Node without taints"
		c.Unsupported[providers.CloudInit] = "BKE's own script sets the guest up; for SSH, set provider.bizfly.sshKey"
		c.Unsupported[providers.KubeletFlags], c.Unsupported[providers.KubeletCapacity] = kubelet, kubelet
	}
	return c
}

func settings(b v1alpha1.Bizfly) []providers.Setting {
	const prefix = "provider.bizfly."
	flag := map[bool]string{true: "true"}
	version, image := clusterVersion, string(b.ImageID)
	if b.KubernetesVersion != "" {
		version = "v" + strings.TrimPrefix(b.KubernetesVersion, "v")
		image = cmp.Or(image, pickVersion(mappedVersions(b.ImageMapping), version).Image)
	}
	var firewalls []string
	for _, id := range b.Firewalls {
		firewalls = append(firewalls, string(id))
	}
	slices.Sort(firewalls)
	list := []providers.Setting{
		{Name: prefix + "image", Value: cmp.Or(image, version), Image: true},
		{Name: prefix + "billingPlan", Value: b.BillingPlan, OnDemand: true},
		{Name: prefix + "networkPlan", Value: b.NetworkPlan, NetworkPlan: true},
		{Name: prefix + "publicIPv4", Value: flag[*b.PublicIPv4]},
		{Name: prefix + "publicIPv6", Value: flag[b.PublicIPv6]},
		{Name: prefix + "firewalls", Value: strings.Join(slices.Compact(firewalls), ", ")},
		{Name: prefix + "sshKey", Value: b.SSHKey},
	}
	if b.BKE != nil {
		// BKE's join script reads the version, even where imageID is set.
		list = append(list, providers.Setting{Name: prefix + "kubernetesVersion", Value: version, Image: true})
	}
	return list
}

var volumeTypeName = regexp.MustCompile(`^([A-Z]+)[-_](SSD|HDD)1?$`)

// sameDiskType also matches a medium, such as SSD, with the volume type that Bizfly picks for it, such as PREMIUM-SSD1.
func sameDiskType(a, b, category string) bool {
	picks := func(medium, volumeType string) bool {
		parts := volumeTypeName.FindStringSubmatch(volumeType)
		return parts != nil && parts[2] == medium && (category == "" || strings.EqualFold(parts[1], category))
	}
	return a == b || picks(a, b) || picks(b, a)
}

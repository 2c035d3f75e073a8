package huawei

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var capabilities = providers.Capabilities{
	Boot: providers.JoinedByCloud, CloudNetwork: true, DefaultNetwork: true, Flavors: true, ResendAfter: resendAfter, AppearsWithin: appearsWithin,
	Unsupported: map[providers.Feature]string{
		providers.ControlPlane:     "CCE runs the control plane itself",
		providers.Adoption:         "a CCE node gets its ownership tag only when it is created",
		providers.NodeName:         "CCE names a Node after its address; read the name from status",
		providers.VirtualCards:     "Huawei Cloud picks the adapter and its MAC address",
		providers.DualStack:        "CCE configures the guest's network from the subnet; use the subnet's settings, or huaweiCCE.postInstall",
		providers.Netplan:          "CCE configures the guest's network from the subnet; use the subnet's settings, or huaweiCCE.postInstall",
		providers.SecondaryAddress: "CCE takes a fixed address only on the primary interface; use dhcp: true on the others",
		providers.CloudInit:        "CCE takes no user data; use huaweiCCE.keyPair, preInstall and postInstall",
		providers.RetainedDisks:    "CCE creates a node's disks with it, and destroys them with it; set deletionPolicy: Delete, or use a PersistentVolume",
		providers.RawDisks:         "CCE gives a raw disk no stable name; set filesystem and mountPath, or use huaweiCCE.userVolumes",
		providers.XFS:              "CCE formats a disk as ext4; use that",
		providers.Spread:           "CCE does not say which host a node is on; give the nodes different zones",
		providers.KubeletFlags:     "CCE configures the kubelet, and takes only maxPods, kubeReserved and systemReserved",
	},
}

// withDefaults returns a copy in which the settings of a node are all filled in.
func withDefaults(spec *v1alpha1.HuaweiCCE) v1alpha1.HuaweiCCE {
	const volumeType = "SSD"
	h := *spec.DeepCopy()
	h.Architecture = cmp.Or(h.Architecture, "amd64")
	h.Runtime = cmp.Or(h.Runtime, "containerd")
	h.RootVolume.Type = cmp.Or(h.RootVolume.Type, volumeType)
	h.KubernetesVolume = cmp.Or(h.KubernetesVolume, &v1alpha1.HuaweiVolume{SizeInGb: 100})
	h.KubernetesVolume.Type = cmp.Or(h.KubernetesVolume.Type, volumeType)
	for i := range h.UserVolumes {
		h.UserVolumes[i].Type = cmp.Or(h.UserVolumes[i].Type, volumeType)
	}
	return h
}

func describe(spec v1alpha1.Provider) (providers.Description, bool) {
	if spec.HuaweiCCE == nil {
		return providers.Description{}, false
	}
	h := withDefaults(spec.HuaweiCCE)
	secrets := distinct(string(h.CredentialsSecret), string(h.PasswordSecret))
	// A node without diskType uses rootVolume.type, which is compared as one of the group's settings.
	own := h.RootVolume.Type
	return providers.Description{
		Capabilities: capabilities, Secrets: secrets, Settings: settings(h),
		ZoneLabels: []string{corev1.LabelFailureDomainBetaZone}, LabelPrefix: "karpenter.k8s.huawei/",
		DiskTypes:    append([]string{own}, slices.DeleteFunc([]string{"SSD", "GPSSD", "SAS", "ESSD"}, func(t string) bool { return t == own })...),
		SameDiskType: func(a, b, _ string) bool { return cmp.Or(a, own) == cmp.Or(b, own) },
	}, true
}

func settings(h v1alpha1.HuaweiCCE) []providers.Setting {
	const prefix = "provider.huaweiCCE."
	// These are not sorted, because their order decides their device names.
	var userVolumes []string
	for _, v := range h.UserVolumes {
		userVolumes = append(userVolumes, strings.TrimSpace(describeVolume(v.HuaweiVolume)+" "+v.MountPath))
	}
	return []providers.Setting{
		{Name: prefix + "architecture", Value: h.Architecture},
		{Name: prefix + "os", Value: h.OS},
		{Name: prefix + "imageID", Value: string(h.ImageID)},
		{Name: prefix + "keyPair", Value: h.KeyPair},
		{Name: prefix + "runtime", Value: h.Runtime},
		{Name: prefix + "ecsGroupID", Value: string(h.ECSGroupID)},
		{Name: prefix + "agency", Value: h.Agency},
		{Name: prefix + "rootVolume", Value: describeVolumeType(h.RootVolume)},
		{Name: prefix + "kubernetesVolume", Value: describeVolume(*h.KubernetesVolume)},
		{Name: prefix + "userVolumes", Value: strings.Join(userVolumes, ", ")},
		{Name: prefix + "preInstall", Value: strings.TrimRight(h.PreInstall, " \t\n"), Secret: true},
		{Name: prefix + "postInstall", Value: strings.TrimRight(h.PostInstall, " \t\n"), Secret: true},
	}
}

func describeVolume(v v1alpha1.HuaweiVolume) string {
	return fmt.Sprintf("%dGi %s", v.SizeInGb, describeVolumeType(v.HuaweiVolumeType))
}

func describeVolumeType(t v1alpha1.HuaweiVolumeType) string {
	text := t.Type
	if t.IOPS != 0 {
		text += fmt.Sprint(" iops ", t.IOPS)
	}
	if t.Throughput != 0 {
		text += fmt.Sprint(" throughput ", t.Throughput)
	}
	return text
}

package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// The fields that other files of this package read.
const (
	fieldTemplate    = "provider.vsphere.template"
	fieldBizflyImage = "provider.bizfly.image"
	fieldBKEVersion  = "provider.bizfly.kubernetesVersion"
	fieldDiskType    = "diskType"
)

func (s Settings) normalizeProvider(f Fields) {
	switch p := s.Provider; {
	case p.VSphere != nil:
		f.set(fieldTemplate, string(p.VSphere.Template))
		f.setFlag("provider.vsphere.linkedClone", p.VSphere.LinkedClone)
		f.set("provider.vsphere.customizationSpec", p.VSphere.CustomizationSpec)
	case p.Bizfly != nil:
		normalizeBizfly(f, p.Bizfly.WithDefaults(), s.DiskType)
	case p.HuaweiCCE != nil:
		normalizeCCE(f, p.HuaweiCCE.WithDefaults())
	}
}

func normalizeBizfly(f Fields, b v1alpha1.Bizfly, nodeDiskType string) {
	const prefix = "provider.bizfly."
	version := "v" + strings.TrimPrefix(b.KubernetesVersion, "v")
	f.set(fieldBizflyImage, cmp.Or(string(b.ImageID), version))
	if b.BKE != nil {
		f.set(fieldBKEVersion, version) // BKE's join script reads it.
	}
	f.set(fieldDiskType, cmp.Or(string(b.VolumeType), nodeDiskType, b.DiskType))
	f.set(prefix+"billingPlan", b.BillingPlan)
	f.set(prefix+"networkPlan", b.NetworkPlan)
	f.setFlag(prefix+"publicIPv4", *b.PublicIPv4)
	f.setFlag(prefix+"publicIPv6", b.PublicIPv6)
	f.setList(prefix+"firewalls", asSet(mapped(b.Firewalls, func(id v1alpha1.CloudID) string { return string(id) })))
	f.set(prefix+"sshKey", b.SSHKey)
}

var bizflyVolumeType = regexp.MustCompile(`^([A-Z]+)[-_](SSD|HDD)1?$`)

// isVolumeTypeOf reports whether Bizfly gives volumeType to a server of the category that asks for diskType.
// An empty category is one that is no longer known.
func isVolumeTypeOf(volumeType, diskType, category string) bool {
	parts := bizflyVolumeType.FindStringSubmatch(volumeType)
	return parts != nil && parts[2] == diskType && (category == "" || strings.EqualFold(parts[1], category))
}

func normalizeCCE(f Fields, h v1alpha1.HuaweiCCE) {
	const prefix = "provider.huaweiCCE."
	f.set(prefix+"architecture", h.Architecture)
	f.set(prefix+"os", h.OS)
	f.set(prefix+"imageID", string(h.ImageID))
	f.set(prefix+"keyPair", h.KeyPair)
	f.set(prefix+"runtime", h.Runtime)
	f.set(prefix+"agency", h.Agency)
	f.set(prefix+"rootVolume", describeVolumeType(h.RootVolume))
	f.set(prefix+"kubernetesVolume", describeVolume(*h.KubernetesVolume))
	// Their order decides their device names.
	f.setList(prefix+"userVolumes", mapped(h.UserVolumes, func(v v1alpha1.HuaweiUserVolume) string {
		return strings.TrimSpace(describeVolume(v.HuaweiVolume) + " " + v.MountPath)
	}))
	f.setSecret(prefix+"preInstall", strings.TrimRight(h.PreInstall, " \t\n"))
	f.setSecret(prefix+"postInstall", strings.TrimRight(h.PostInstall, " \t\n"))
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

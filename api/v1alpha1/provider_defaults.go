package v1alpha1

import "cmp"

// DefaultAdapter is the virtual hardware of an interface that names none.
const DefaultAdapter = "vmxnet3"

// WithDefaults returns a copy in which the settings of a server are all filled in.
func (b *Bizfly) WithDefaults() Bizfly {
	out := *b.DeepCopy()
	if len(out.Categories) == 0 {
		out.Categories = []string{"premium"}
	}
	if out.VolumeType == "" {
		out.DiskType = cmp.Or(out.DiskType, "SSD")
	}
	out.BillingPlan = cmp.Or(out.BillingPlan, "on_demand")
	out.NetworkPlan = cmp.Or(out.NetworkPlan, "free_datatransfer")
	out.PublicIPv4 = cmp.Or(out.PublicIPv4, new(out.BKE != nil))
	return out
}

// WithDefaults returns a copy in which the settings of a node are all filled in.
func (h *HuaweiCCE) WithDefaults() HuaweiCCE {
	const volumeType = "SSD"
	out := *h.DeepCopy()
	out.Architecture = cmp.Or(out.Architecture, "amd64")
	out.Runtime = cmp.Or(out.Runtime, "containerd")
	out.RootVolume.Type = cmp.Or(out.RootVolume.Type, volumeType)
	out.KubernetesVolume = cmp.Or(out.KubernetesVolume, &HuaweiVolume{SizeInGb: 100})
	out.KubernetesVolume.Type = cmp.Or(out.KubernetesVolume.Type, volumeType)
	for i := range out.UserVolumes {
		out.UserVolumes[i].Type = cmp.Or(out.UserVolumes[i].Type, volumeType)
	}
	return out
}

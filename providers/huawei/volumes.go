package huawei

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Sizes are in GiB.
const (
	minRoot          = 40
	maxRoot          = 1024
	minKubernetes    = 20
	minUser, maxUser = 10, 32768
)

func (t template) checkVolumes() error {
	if size := t.KubernetesVolume.SizeInGb; size < minKubernetes {
		return invalid(v1alpha1.ReasonInvalidSpec, "kubernetesVolume.sizeInGb", "%d is too small for CCE; give at least %d", size, minKubernetes)
	}
	mounted := map[string]bool{}
	for i, v := range t.UserVolumes {
		if v.MountPath != "" && mounted[v.MountPath] {
			return invalid(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("userVolumes[%d].mountPath", i), "another volume is mounted at %s; choose another path", v.MountPath)
		}
		mounted[v.MountPath] = true
	}
	return nil
}

func (t template) rootVolume(req providers.CreateRequest) (model.Volume, error) {
	gib := max(minRoot, (req.Size.DiskSizeInMb+1023)/1024)
	if gib > maxRoot {
		return model.Volume{}, providers.Invalidf(v1alpha1.ReasonInvalidSpec,
			"spec.diskSizeInMb: CCE's boot disks have at most %d MiB; ask for less, and put data on spec.disks", maxRoot*1024)
	}
	return volume(v1alpha1.HuaweiVolume{SizeInGb: gib, HuaweiVolumeType: t.volumeType(req.DiskType)}), nil
}

// volumeType resolves one of Description.DiskTypes.
func (t template) volumeType(name string) v1alpha1.HuaweiVolumeType {
	if name == "" || name == t.RootVolume.Type {
		return t.RootVolume
	}
	return v1alpha1.HuaweiVolumeType{Type: name}
}

// userVolumes returns the group's, and then the node's data disks.
func (t template) userVolumes(disks []providers.PlannedDisk) ([]v1alpha1.HuaweiUserVolume, error) {
	volumes := slices.Clone(t.UserVolumes)
	for _, d := range disks {
		switch gib := max(minUser, (d.SizeInMb+1023)/1024); {
		case gib > maxUser:
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "spec.disks: the disk %s is above CCE's limit; ask for at most %dGi", d.Name, maxUser)
		case slices.ContainsFunc(volumes, func(v v1alpha1.HuaweiUserVolume) bool { return path.Clean(v.MountPath) == d.MountPath }):
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidDisk, "spec.disks: one of the group's userVolumes is mounted at %s; give the disk %s another path", d.MountPath, d.Name)
		default:
			volumes = append(volumes, v1alpha1.HuaweiUserVolume{HuaweiVolume: v1alpha1.HuaweiVolume{SizeInGb: int32(gib), HuaweiVolumeType: t.volumeType(d.Type)}, MountPath: d.MountPath})
		}
	}
	return volumes, nil
}

func volume(v v1alpha1.HuaweiVolume) model.Volume {
	return model.Volume{Size: v.SizeInGb, Volumetype: v.Type, Iops: optional(v.IOPS), Throughput: optional(v.Throughput)}
}

// dataVolumes returns the disks, and what CCE is to do with each. One that is in no group stays raw.
func (t template) dataVolumes(userVolumes []v1alpha1.HuaweiUserVolume) (disks []model.Volume, layout model.Storage) {
	format := func(disk model.Volume, group, space, path string) {
		layout.StorageSelectors = append(layout.StorageSelectors, model.StorageSelectors{
			Name: group, StorageType: "evs",
			MatchLabels: &model.StorageSelectorsMatchLabels{
				Size: label(&disk.Size), VolumeType: &disk.Volumetype, Iops: label(disk.Iops), Throughput: label(disk.Throughput), Count: new("1"),
			},
		})
		layout.StorageGroups = append(layout.StorageGroups, model.StorageGroups{
			Name: group, CceManaged: optional(path == ""), SelectorNames: []string{group},
			VirtualSpaces: []model.VirtualSpace{{Name: space, Size: "100%", LvmConfig: &model.LvmConfig{LvType: "linear", Path: optional(path)}}},
		})
	}
	// Images and the kubelet share the disk. CCE's default would leave the kubelet a tenth of it.
	disks = append(disks, volume(*t.KubernetesVolume))
	format(disks[0], "vgpaas", "share", "")
	for i, v := range userVolumes {
		disk := volume(v.HuaweiVolume)
		disks = append(disks, disk)
		if v.MountPath != "" {
			format(disk, fmt.Sprintf("vguser%d", i+1), "user", v.MountPath)
		}
	}
	return disks, layout
}

// disks names a node's disks by their place, since CCE keeps no name. Those of spec.disks follow the group's userVolumes.
func (n node) disks() []v1alpha1.ActualDisk {
	disks := []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(n.rootGiB) * 1024}}
	for i, gib := range n.dataGiB {
		name := "kubernetesVolume"
		if i > 0 {
			name = fmt.Sprintf("userVolumes[%d]", i-1)
		}
		disks = append(disks, v1alpha1.ActualDisk{Name: name, SizeInMb: int64(gib) * 1024})
	}
	return disks
}

func label(n *int32) *string {
	if n == nil {
		return nil
	}
	return new(strconv.Itoa(int(*n)))
}

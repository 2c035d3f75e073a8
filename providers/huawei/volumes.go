package huawei

import (
	"fmt"
	"strconv"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Sizes are in GiB.
const (
	minRoot       = 40
	maxRoot       = 1024
	minKubernetes = 20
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

func (t template) rootVolume(size v1alpha1.Size) (model.Volume, error) {
	gib := max(minRoot, (size.DiskSizeInMb+1023)/1024)
	if gib > maxRoot {
		return model.Volume{}, providers.Invalidf(v1alpha1.ReasonInvalidSpec,
			"spec.diskSizeInMb: CCE's boot disks have at most %d MiB; ask for less, and put data on the group's userVolumes", maxRoot*1024)
	}
	return volume(v1alpha1.HuaweiVolume{SizeInGb: gib, HuaweiVolumeType: t.RootVolume}), nil
}

func volume(v v1alpha1.HuaweiVolume) model.Volume {
	return model.Volume{Size: v.SizeInGb, Volumetype: v.Type, Iops: optional(v.IOPS), Throughput: optional(v.Throughput)}
}

// dataVolumes returns the disks, and what CCE is to do with each. One that is in no group stays raw.
func (t template) dataVolumes() (disks []model.Volume, layout model.Storage) {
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
	for i, v := range t.UserVolumes {
		disk := volume(v.HuaweiVolume)
		disks = append(disks, disk)
		if v.MountPath != "" {
			format(disk, fmt.Sprintf("vguser%d", i+1), "user", v.MountPath)
		}
	}
	return disks, layout
}

// disks names a node's disks after the group's settings that asked for them.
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

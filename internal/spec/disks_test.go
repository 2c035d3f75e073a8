package spec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec/flavors"
)

const (
	onVSphere = "provider: {vsphere: {storagePolicies: [{name: ssd, policy: Gold}], gpuTypes: [{name: a100, vgpuProfile: grid_a100-8c}]}}, networks: [{network: lan}], "
	onCCE     = "provider: {huaweiCCE: {}}, "
)

func TestDisksAreOverlaidByName(t *testing.T) {
	g := NewWithT(t)
	resolved, err := mergeYAML(t, onVSphere+"disks: [{name: data, size: 10Gi, type: ssd, filesystem: xfs, mountPath: /data/}, {name: osd, deletionPolicy: Delete}]",
		"disks: [{name: extra, size: 1G}, {name: osd, size: 1.5Ti}, {name: data, size: 20Gi}]")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(resolved.Disks).To(Equal([]Disk{
		{"data", 20 << 10, "ssd", "xfs", "/data", v1alpha1.DeletionPolicyRetain, "spec.disks[2]"},
		{"osd", 1536 << 10, "", "", "", v1alpha1.DeletionPolicyDelete, "spec.disks[1]"},
		{"extra", 954, "", "", "", v1alpha1.DeletionPolicyRetain, "spec.disks[0]"},
	}))
}

func TestDisksAndPlacementThatAreRefused(t *testing.T) {
	disk := func(fields string) string { return "disks: [{name: a, size: 100Gi, " + fields + "}]" }
	for _, c := range []struct{ group, node, want string }{
		{onVSphere + "disks: [{name: a}]", "", "NodeGroup spec.disks[0].size: the disk a has no size"},
		{onVSphere, "disks: [{name: a, size: 100Mi}]", "check the unit"},
		{onVSphere, disk("type: hdd"), "ssd"},
		{onVSphere, disk("filesystem: xfs"), "spec.disks[0].mountPath"},
		{onVSphere, disk("mountPath: /data"), "spec.disks[0].filesystem"},
		{onVSphere, disk("filesystem: xfs, mountPath: /var/lib"), "would hide"},
		{onVSphere, disk("filesystem: xfs, mountPath: /data/../etc/ssh"), "would hide"},
		{onVSphere + "disks: [{name: b, size: 1Gi, filesystem: ext4, mountPath: /data/}]", disk("filesystem: xfs, mountPath: /data"), "its own path"},
		{onVSphere, disk("filesystem: xfs, mountPath: /opt/cni/bin"), "would hide"},
		{onVSphere + "controlPlane: {}", "controlPlane: true, " + disk("filesystem: xfs, mountPath: /var/lib/etcd"), "etcd's old data"},
		{onVSphere + "limits: {max: {diskSizeInMb: 102400}}", disk(""), "limits.max.diskSizeInMb"},
		{onVSphere, "gpus: {type: h100}", "a100"},
		{"provider: {vsphere: {hardware: {coresPerSocket: 4}}}, networks: [{network: lan}]", "vcpus: 6", "coresPerSocket"},
		{onCCE, disk("filesystem: ext4, mountPath: /data"), "spec.disks[0].deletionPolicy"},
		{onCCE, disk("deletionPolicy: Delete"), "raw disk"},
		{onCCE, disk("deletionPolicy: Delete, filesystem: xfs, mountPath: /data"), "spec.disks[0].filesystem"},
		{onCCE, "spread: {group: a}", "spec.spread"},
		{"provider: {bizfly: {}}", "spread: {group: a}", "spec.spread"},
	} {
		_, err := mergeYAML(t, c.group, c.node)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)), c.node)
	}
}

func TestRetainedDisksCountTowardTheTotal(t *testing.T) {
	const status = "{retainedDiskSizeInMb: 3072, retainedDisks: [{id: '1', node: a, name: data, sizeInMb: 2048}, {id: '2', node: b, name: data, sizeInMb: 1024}]}"
	for disks, want := range map[string]int64{"": 3072, "{name: data, size: 1Gi}": 3072, "{name: data, size: 4Gi}": 5120, "{name: other, size: 1Gi}": 4096} {
		g := NewWithT(t)
		resolved, err := mergeYAML(t, onVSphere+"limits: {total: {diskSizeInMb: 1}}", "disks: ["+disks+"]")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(yaml.UnmarshalStrict([]byte(status), &resolved.Group.Status)).To(Succeed())
		mn := &v1alpha1.ManagedNode{}
		mn.Name = "a"
		g.Expect(resolved.CheckTotals(mn, v1alpha1.Size{}, Usage{})).To(MatchError(ContainSubstring(fmt.Sprintf("would make it %d.", want))), disks)
	}
}

func TestGPUsChooseAFlavor(t *testing.T) {
	const offerings = `offerings: [
  {name: g1, vcpus: 2, memorySizeInMb: 2048, zones: [z], gpus: {type: t4, count: 1}, onRequest: true}, {name: plain, vcpus: 4, memorySizeInMb: 8192, zones: [z]},
  {name: g2, vcpus: 4, memorySizeInMb: 8192, zones: [z], gpus: {type: t4, count: 2}, onRequest: true}]`
	for node, want := range map[string]string{
		"":                                  "plain",
		"gpus: {type: t4}":                  "g1",
		"gpus: {type: t4, count: 2}":        "g2",
		"gpus: {type: t4}, vcpus: 4":        "g2",
		"gpus: {type: g2}":                  "g2",
		"machineType: g1":                   "g1",
		"gpus: {type: t4, count: 4}":        "spec.gpus: the group has no flavor",
		"gpus: {type: g1, count: 2}":        "spec.gpus.count",
		"gpus: {type: a100}":                "spec.gpus.type",
		"gpus: {type: g1}, machineType: g2": "spec.gpus.type",
	} {
		var (
			mn    v1alpha1.ManagedNode
			group v1alpha1.NodeGroup
		)
		NewWithT(t).Expect(errors.Join(yaml.UnmarshalStrict([]byte("{"+node+"}"), &mn.Spec), yaml.UnmarshalStrict([]byte("{"+onCCE+"}"), &group.Spec), yaml.UnmarshalStrict([]byte(offerings), &group.Status))).To(Succeed())
		resolved, err := resolve(&mn, &group)
		got := fmt.Sprint(err)
		if err == nil {
			choice, p := flavors.Choose(group.Status.Offerings, resolved.Requirements)
			got = cmp.Or(choice.Flavor, fmt.Sprint(p.Err()))
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", node, got, want)
		}
	}
}

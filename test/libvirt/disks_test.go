//go:build libvirt

package libvirt

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

func TestSpreadNodesStayWithTheirDisks(t *testing.T) {
	const member = "spread: {group: ceph}, disks: [{name: osd, size: 512Mi}]"
	provider := providerOn(hostA.Spec(), hostB.Spec())
	provider.Libvirt.GPUTypes = []v1alpha1.LibvirtGPUType{{Name: "absent", VendorID: "10de", DeviceID: "ffff"}}
	o := newOperator(t, provider, "updatePolicy: Replace, rollout: {minReady: 0s}")
	o.apply("one", member)
	o.apply("two", member)
	one, two := o.join("one"), o.join("two")
	o.Expect(one.Zone).NotTo(Equal(two.Zone))
	o.apply("three", member)
	o.await("three", reason(v1alpha1.ReasonSpreadNotMet))
	o.apply("gpu", "gpus: {type: absent}")
	o.await("gpu", HaveField("Message", ContainSubstring("there is no device 10de:ffff")))
	o.delete("three", "gpu")

	t.Log("A disk grows, and another is added, while the machine runs")
	running := virsh(hostOf(one), "domid", "one")
	o.patch("managednode", "one", "disks: [{name: osd, size: 1Gi}, {name: wal, size: 512Mi, deletionPolicy: Delete}]")
	o.finishTask()
	o.await("one", And(HaveField("Operation", BeNil()), HaveField("Disks", ConsistOf(HaveField("SizeInMb", int64(1024)), And(HaveField("Name", "wal"), HaveField("Attached", true))))))
	o.Expect(virsh(hostOf(one), "domid", "one")).To(Equal(running))
	o.Expect(virsh(hostOf(one), "domblkinfo", "one", "sda")).To(MatchRegexp(`Capacity: +1073741824`))

	t.Log("It does not move away from them")
	o.delete("two")
	o.patch("managednode", "one", "zone: "+two.Zone)
	o.await("one", And(reason(v1alpha1.ReasonInvalidDisk), HaveField("ProviderID", one.ProviderID)))
	o.delete("one")
	o.Expect(leftovers()).To(ConsistOf(one.Disk("osd").ID, two.Disk("osd").ID))

	t.Log("While its host is away, a node gets no empty disk on another")
	check(hostOf(two).KillDaemon(ctx))
	o.apply("two", member)
	o.await("two", HaveField("Message", ContainSubstring("may exist on storage that cannot be reached")))
	check(hostOf(two).StartDaemon(ctx))
	o.Eventually(func() v1alpha1.Phase {
		o.patch("managednode", "two", "labels: [try="+uuid.NewString()+"]")
		return o.status("two").Phase
	}, timeout, time.Second).Should(Equal(v1alpha1.PhaseJoining))
	o.Expect(o.status("two")).To(And(HaveField("Zone", two.Zone), HaveField("Disks", ConsistOf(HaveField("ID", two.Disk("osd").ID)))))
	o.delete("two")

	for _, node := range []v1alpha1.ManagedNodeStatus{one, two} {
		id := node.Disk("osd").ID
		must(o.Kubectl(ctx, "", "annotate", "nodegroup/lab", v1alpha1.DeleteDiskAnnotation+"="+id))
		o.Eventually(leftovers).ShouldNot(ContainElement(id))
	}
}

// libvirt does not know that a pool of the type dir is on a network mount. Only the same volume on two hosts shows it.
func TestADiskInASharedFolderIsKeptWhileAHostIsAway(t *testing.T) {
	g, folder := newGomega(t), t.TempDir()
	for _, h := range []*libvirtd.Host{hostA, hostB} {
		virsh(h, "pool-create-as", "shared", "dir", "--target", folder)
		t.Cleanup(func() { virsh(h, "pool-destroy", "shared") })
	}
	tag := providers.NewDiskTag(providers.Owner{Cluster: "c", Name: "a"}, "uid", "lab", "data")
	disk := providers.Disk{Tag: tag, ID: tag.String() + ".qcow2", Zones: []string{hostA.Name, hostB.Name}}
	virsh(hostA, "vol-create-as", "shared", disk.ID, "64M", "--format", "qcow2")
	deleteOn := func(hosts ...v1alpha1.LibvirtHost) error {
		manager, _ := open(t, providerOn(hosts...), nil).(providers.DiskManager)
		return manager.DeleteDisk(ctx, disk)
	}

	away := v1alpha1.LibvirtHost{Name: "c", URI: "qemu:///system?socket=" + filepath.Join(folder, "absent")}
	g.Expect(deleteOn(hostA.Spec(), hostB.Spec(), away)).To(MatchError(ContainSubstring("may be in use on a host that cannot be reached")))
	g.Expect(filepath.Join(folder, disk.ID)).To(BeAnExistingFile())
	g.Expect(deleteOn(hostA.Spec(), hostB.Spec())).To(Succeed())
	g.Expect(filepath.Join(folder, disk.ID)).NotTo(BeAnExistingFile())
}

//go:build guest

package guest

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

var _ = Describe("A storage node behind a proxy", Ordered, func() {
	const (
		name      = "store"
		nextImage = "next.qcow2"
		mounted   = "{name: data, size: 512Mi, filesystem: xfs, mountPath: /srv/my-data}, {name: images, size: 1Gi, filesystem: ext4, mountPath: /var/lib/containerd, deletionPolicy: Delete}"
		disks     = "disks: [{name: osd, size: 512Mi}, " + mounted + "]"
	)
	var (
		host             *libvirtd.Host
		outside          *site
		rawDisk, rawCopy string
	)
	status := func() v1alpha1.ManagedNodeStatus { return read[v1alpha1.ManagedNode]("", name).Status }
	applyAgain := func(spec string) {
		GinkgoHelper()
		deleteAndExpectNothingLeft(name)
		Expect(host.Leftovers(ctx, baseVolume, nextImage)).To(ConsistOf(HavePrefix("store_data_"), HavePrefix("store_osd_")))
		mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}}
		Expect(yaml.UnmarshalStrict([]byte(spec), &mn.Spec)).To(Succeed())
		Expect(cluster.Client.Create(ctx, mn)).To(Succeed())
	}
	expectTheData := func() {
		GinkgoHelper()
		Expect(runOnNode("cat /host/srv/my-data/file; dd if=/host/dev/disk/by-managednode/osd bs=4 skip=50000000 count=1 status=none")).To(Equal("kept\nraw\n"))
		run("qemu-img", "compare", "-U", rawDisk, rawCopy)
	}

	BeforeAll(func() {
		var group *v1alpha1.NodeGroup
		host, group = startLibvirt()
		outside = startSite()
		createSecret("extra", map[string]string{"user-data": `
runcmd:
  - env -i /usr/lib/apt/apt-helper download-file ` + packageURL + ` /tmp/Release
  - mount=$(systemd-escape --path --suffix mount /srv/my-data)
  - systemctl mask --runtime --now "$mount"
  - systemctl restart kubelet || echo "NO KUBELET WITHOUT ITS DISK" >/dev/ttyS0
  - systemctl unmask --runtime "$mount"
  - systemctl start "$mount" containerd
`})
		applyOnLibvirt(group, name, outside.guest()+`
cloudInitSecret: extra
cloudInit: "runcmd: [touch /run/from-cloud-init]"
networks: [{network: lan}]
updatePolicy: Replace`, disks)
	})
	JustAfterEach(func() { write("libvirt.log", host.Log()); write("console.log", consoleOf(host)) })

	It("pulls an image through a mirror that has a private CA and a password, and has the other guest settings", func() {
		awaitReady(name, bootTimeout)
		Expect(runOnNode("cat /proc/sys/vm/max_map_count /host/tmp/Release /host/run/from-cloud-init; grep -c '^iscsi_tcp ' /proc/modules")).To(Equal("262144\nOrigin: test\n1\n"))
		Eventually(func() string { return string(outside.served.Contents()) }).Should(And(
			ContainSubstring("GET "+packageURL), ContainSubstring("CONNECT "+mirrorHost+":443"), ContainSubstring("GET /v2/pause/blobs/"), ContainSubstring("/v2/shell/manifests/1"), ContainSubstring("NTP"), Not(ContainSubstring(apiHost))))
		Expect(consoleOf(host)).To(And(ContainSubstring("NO KUBELET WITHOUT ITS DISK"), Not(ContainSubstring("p%40ss")), Not(ContainSubstring("mirror-password"))))
		Expect(runOnNode("find /host/etc /host/var/lib/managednode /host/var/log -type d ! -perm -001 -prune -o -type f -perm -004 -print | xargs grep -ls p%40ss || true")).To(BeEmpty(), "others can read the password")
	})

	It("keeps a pod's file and a raw disk when it is replaced with a new image", func() {
		Expect(runOnNode(`echo kept >/host/srv/my-data/file; echo lost >/host/srv/file
echo raw | dd of=/host/dev/disk/by-managednode/osd bs=4 seek=50000000 conv=fsync status=none; sync
grep -E ' /host/(srv/my-data|var/lib/containerd) ' /proc/mounts | cut -d' ' -f3 | sort -u`)).To(Equal("ext4\nxfs\n"))
		before := status()
		rawDisk, rawCopy = filepath.Join(host.PoolDir(), before.Disk("osd").ID), filepath.Join(dir, "osd.raw")
		run("qemu-img", "convert", "-U", rawDisk, rawCopy)

		run("cp", "--reflink=auto", filepath.Join(image, baseVolume), filepath.Join(host.PoolDir(), nextImage))
		must(kubectl("patch", "nodegroup/lab", "--type=merge", "--patch=spec: {provider: {libvirt: {baseVolume: "+nextImage+"}}}"))
		Eventually(status, bootTimeout).Should(HaveField("ProviderID", Not(BeElementOf("", before.ProviderID))))
		awaitReady(name, bootTimeout)
		expectTheData()
		runOnNode("[ ! -e /host/srv/file ]")
	})

	It("and when it is deleted and applied again", func() {
		applyAgain(disks)
		awaitReady(name, bootTimeout)
		expectTheData()
	})

	It("does not format a raw disk that holds data", func() {
		applyAgain("disks: [{name: osd, size: 512Mi, filesystem: ext4, mountPath: /osd}]")
		Eventually(condition, bootTimeout).WithArguments(name, v1alpha1.ConditionStalled).Should(And(
			HaveField("Reason", v1alpha1.ReasonJoinFailed), HaveField("Message", ContainSubstring("the disk osd holds data without a file system"))))
		deleteAndExpectNothingLeft(name)
		run("qemu-img", "compare", rawDisk, rawCopy)
	})
})

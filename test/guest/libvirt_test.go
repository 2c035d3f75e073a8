//go:build guest

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

const (
	baseVolume = "node.qcow2"
	// The libvirt networks have DHCP, and the host is .1 on both. lan has IPv6 too.
	lanNet, lanNet6, storageNet = "10.81.0.", "fd81::", "10.82.0."
)

// startLibvirt starts a host that has the guest's disk as its base volume, and returns it with a group named lab.
func startLibvirt() (*libvirtd.Host, *v1alpha1.NodeGroup) {
	GinkgoHelper()
	host := must(libvirtd.Start(ctx, "kvm-1"))
	DeferCleanup(host.Close)
	run("cp", "--reflink=auto", filepath.Join(image, baseVolume), host.PoolDir())
	// With forwarding, the DHCP server offers a default route. The namespace has no way out.
	dhcp := func(network string) string {
		return `<forward mode="open"/><dns enable="no"/><ip address="` + network + `1" prefix="24"><dhcp><range start="` + network + `100" end="` + network + `200"/></dhcp></ip>`
	}
	Expect(host.AddNetwork(ctx, "lan", `<bridge name="lan0" stp="off"/>`+dhcp(lanNet)+`<ip family="ipv6" address="`+lanNet6+`1" prefix="64"/>`)).To(Succeed())
	Expect(host.AddNetwork(ctx, "storage", `<bridge name="storage0" stp="off"/>`+dhcp(storageNet))).To(Succeed())
	DeferCleanup(func() {
		ip("link delete lan0")
		ip("link delete storage0")
	})
	return host, &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Spec: v1alpha1.NodeGroupSpec{
		Provider:  v1alpha1.Provider{Libvirt: &v1alpha1.Libvirt{Hosts: []v1alpha1.LibvirtHost{host.Spec()}, BaseVolume: baseVolume}},
		Bootstrap: &v1alpha1.Bootstrap{Kubeadm: &v1alpha1.Kubeadm{}},
	}}
}

// applyOnLibvirt creates the group and one node, with YAML laid over their specs.
func applyOnLibvirt(group *v1alpha1.NodeGroup, name, groupSpec, nodeSpec string) {
	GinkgoHelper()
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: group.Name}}
	Expect(errors.Join(yaml.UnmarshalStrict([]byte(groupSpec), &group.Spec), yaml.UnmarshalStrict([]byte(nodeSpec), &mn.Spec))).To(Succeed())
	Expect(errors.Join(cluster.Client.Create(ctx, group), cluster.Client.Create(ctx, mn))).To(Succeed())
	DeferCleanup(func() {
		must(kubectl("delete", "managednode/"+name, "nodegroup/"+group.Name, "--ignore-not-found", "--timeout=3m"))
	})
}

func consoleOf(host *libvirtd.Host) (text string) {
	for _, log := range must(filepath.Glob(filepath.Join(host.PoolDir(), "*-console.log"))) {
		text += string(must(os.ReadFile(log)))
	}
	return text
}

var _ = Describe("A real guest on libvirt", func() {
	var (
		host  *libvirtd.Host
		group *v1alpha1.NodeGroup
	)
	deleteAll := func(name string) {
		GinkgoHelper()
		deleteAndExpectNothingLeft(name)
		Expect(host.Leftovers(ctx, baseVolume)).To(BeEmpty())
	}
	BeforeEach(func() { host, group = startLibvirt() })
	JustAfterEach(func() { write("libvirt.log", host.Log()); write("console.log", consoleOf(host)) })

	It("joins with DHCP, dual stack and three interfaces, and keeps its name and addresses over a resize that reboots it", func() {
		applyOnLibvirt(group, "dual", `
updatePolicy: InPlace
timeouts: {shutdown: 5m}
cloudInit: |
  write_files:
    - path: /var/lib/cloud/scripts/per-boot/show
      permissions: "0755"
      content: |
        #!/bin/sh
        for _ in $(seq 60); do [ "$(ip -4 route show default | wc -l)" = 2 ] && break; sleep 1; done
        echo "SEEN $(hostname) $(ip route get 192.0.2.1 | cut -d' ' -f2-5 | head -1) $(ip -6 route get 2001:db8::1 | grep -o 'via [^ ]*') mtu $(cat /sys/class/net/back/mtu) $(ip route show 10.99.0.0/16 | cut -d' ' -f1-3)" >/dev/ttyS0
  runcmd: [": hunter2"]
`, `
networks:
  - {network: storage}
  - {network: lan, primary: true, nic: lan, dhcp: true, addresses: ["`+lanNet6+`10/64"], gateway: "`+lanNet6+`1"}
  - {network: "bridge:back", nic: back, address: `+backNet+`30/24, mtu: 1400, mac-address: "52:54:00:0a:0b:0c", routes: [{to: 10.99.0.0/16, via: `+backNet+`1}]}`)
		awaitReady("dual", bootTimeout)
		status, node := read[v1alpha1.ManagedNode]("", "dual").Status, read[corev1.Node]("", "dual")
		Expect(node.Spec.ProviderID).To(Equal("libvirt://" + node.Status.NodeInfo.SystemUUID))
		Expect(node.Labels).To(HaveKeyWithValue(corev1.LabelTopologyZone, "kvm-1"))
		Expect(node.Status.Addresses).To(ContainElements(HaveField("Address", HavePrefix(lanNet)), HaveField("Address", lanNet6+"10")))
		Expect(status.Addresses).To(ContainElements(HavePrefix(lanNet), HavePrefix(storageNet), backNet+"30", lanNet6+"10"))
		seen := "SEEN dual via " + lanNet + "1 dev lan via " + lanNet6 + "1 mtu 1400 10.99.0.0/16 via " + backNet + "1"
		Eventually(consoleOf).WithArguments(host).Should(ContainSubstring(seen))

		By("leaving no user data on the ISO, and no token on the console")
		iso := must(filepath.Glob(filepath.Join(host.PoolDir(), "*.iso")))
		Eventually(os.ReadFile).WithArguments(iso[0]).Should(And(ContainSubstring("instance-id"), Not(ContainSubstring("hunter2"))))
		Expect(ourTokens()).To(BeEmpty())
		Eventually(consoleOf).WithArguments(host).Should(ContainSubstring("managednode-report<join 0>"))
		Expect(consoleOf(host)).NotTo(MatchRegexp(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`))

		By("shutting down when asked, and coming back as the same Node")
		firstBoot := len(consoleOf(host))
		must(kubectl("patch", "managednode/dual", "--type=merge", "--patch=spec: {memorySizeInMb: 3072}"))
		Eventually(read[corev1.Node], bootTimeout).WithArguments("", "dual").Should(And(
			HaveField("Status.NodeInfo.BootID", Not(Equal(node.Status.NodeInfo.BootID))), HaveField("Spec.Unschedulable", false),
			HaveField("UID", node.UID), HaveField("Status.Addresses", Equal(node.Status.Addresses))))
		awaitReady("dual", bootTimeout)
		Expect(read[corev1.Node]("", "dual").Status.Capacity.Memory().Value()).To(BeNumerically(">", 2560<<20))
		Eventually(func() string { return consoleOf(host)[firstBoot:] }).Should(And(
			ContainSubstring("reboot: Power down"), ContainSubstring(seen), MatchRegexp(`Cloud-init .* finished at .* DataSourceNoCloud`), Not(ContainSubstring("managednode-report"))))
		deleteAll("dual")
	})

	It("that boots with UEFI and fails to join says why in status, through its console", func() {
		group.Spec.Provider.Libvirt.Firmware = "UEFI"
		applyOnLibvirt(group, "uefi", `
networks: [{network: lan}]
cloudInit: |
  #!/bin/sh
  [ -d /sys/firmware/efi ] && mkdir -p /etc/kubernetes && touch /etc/kubernetes/kubelet.conf
`, "")
		Eventually(condition, bootTimeout).WithArguments("uefi", v1alpha1.ConditionStalled).Should(And(
			HaveField("Reason", v1alpha1.ReasonJoinFailed),
			HaveField("Message", MatchRegexp(`Step kubeadm-join of the join exited with code 1\..*/etc/kubernetes/kubelet.conf already exists`))))
		deleteAll("uefi")
	})
})

// This is make demo-real.
var _ = It("The demo runs a pod on a real VM, and leaves nothing", Label("demo"), func(ctx SpecContext) {
	fmt.Println("\nThe control plane is up. Starting a private libvirtd.")
	host, group := startLibvirt()
	// There is no registry in the namespace.
	group.Spec.CloudInit, group.Spec.Networks = "runcmd: [ctr --namespace k8s.io images import /opt/pause.tar]", []v1alpha1.Network{{Network: "lan"}}
	Expect(cluster.Client.Create(ctx, group)).To(Succeed())
	demo := exec.CommandContext(ctx, filepath.Join(sandbox.Root(), "hack", "demo-real.sh"))
	demo.Stdout, demo.Stderr = os.Stdout, os.Stderr
	demo.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "KUBECACHEDIR="+filepath.Join(dir, "cache"),
		"PATH="+asset("")+":"+os.Getenv("PATH"), "LIBVIRT_DEFAULT_URI=qemu+unix:///system?socket="+host.Socket())
	Expect(demo.Run()).To(Succeed())
	Expect(host.Leftovers(ctx, baseVolume)).To(BeEmpty())
	Expect(ourTokens()).To(BeEmpty())
})

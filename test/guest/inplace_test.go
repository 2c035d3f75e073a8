//go:build guest

package guest

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

type keyPair struct{ ssh.Signer }

func newKeyPair() keyPair {
	_, private, err := ed25519.GenerateKey(nil)
	Expect(err).NotTo(HaveOccurred())
	return keyPair{must(ssh.NewSignerFromKey(private))}
}

func (k keyPair) String() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.PublicKey())))
}

const inPlaceAddress = lanNet + "20"

// run logs in as the image's default user, and runs shell as root.
func (k keyPair) run(shell string) (string, error) {
	client, err := ssh.Dial("tcp", inPlaceAddress+":22", &ssh.ClientConfig{User: "debian", Auth: []ssh.AuthMethod{ssh.PublicKeys(k)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(), Timeout: 10 * time.Second})
	if err != nil {
		return "", err
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	session.Stdin = strings.NewReader(shell)
	out, err := session.CombinedOutput("sudo sh -e 2>&1 | grep -v '^sudo:' || true")
	return strings.TrimSpace(string(out)), err
}

var _ = Describe("A node that is changed in place", Label("in-place"), Ordered, ContinueOnFailure, func() {
	const (
		name    = "pet"
		network = "networks: [{network: lan, address: " + inPlaceAddress + "/24, gateway: " + lanNet + "1, %s}]"
		route   = "{to: 10.99.0.0/16, via: " + lanNet + "1}"
	)
	var (
		host                   *libvirtd.Host
		outside                *site
		oldKey, key, theirs    keyPair
		oldVersion, newVersion string
		first                  *corev1.Node
	)
	status := func() v1alpha1.ManagedNodeStatus { return read[v1alpha1.ManagedNode]("", name).Status }
	node := func() *corev1.Node { return read[corev1.Node]("", name) }
	pod := func() *corev1.Pod { return read[corev1.Pod](metav1.NamespaceDefault, "app") }
	// inGuest can always log in, whatever has become of the operator's keys.
	inGuest := func(shell string) string { GinkgoHelper(); return must(theirs.run(shell)) }
	patch := func(object, spec string) {
		GinkgoHelper()
		must(kubectl("patch", object, "--type=merge", "--patch=spec: {"+spec+"}"))
	}
	// updated waits for the end of what change begins.
	updated := func(change func()) {
		GinkgoHelper()
		before := status().Operations
		change()
		Eventually(func() bool {
			now, upToDate := status(), condition(name, v1alpha1.ConditionUpToDate)
			if op := now.Operation; op != nil && op.Ended && now.Operations > before {
				StopTrying(op.Failure).Now()
			}
			return now.Operations > before && now.Operation == nil && upToDate.Status == metav1.ConditionTrue && now.Phase == v1alpha1.PhaseReady
		}, bootTimeout).Should(BeTrue(), func() string { return fmt.Sprint(status().Conditions) })
	}
	expectThePodUntouched := func() {
		GinkgoHelper()
		Expect(pod()).To(And(HaveField("DeletionTimestamp", BeNil()), HaveField("Status.Phase", corev1.PodRunning), HaveField("Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", int32(0))))))
	}
	expectTheSettings := func() {
		GinkgoHelper()
		Expect(key.run("whoami")).To(Equal("root"))
		Expect(oldKey.run("whoami")).Error().To(MatchError(ContainSubstring("unable to authenticate")))
		Expect(inGuest("grep -h '^DNS=.' /run/systemd/netif/links/*")).To(Equal("DNS=10.0.0.54"))
		Expect(inGuest("ip route get 10.99.0.1 | grep -o 'via [^ ]*'; ip -o route show 10.99.0.0/16 | wc -l; ip -o link | grep -c 'mtu 1400'")).To(Equal("via " + lanNet + "1\n1\n1"))
		Expect(node().Status.Capacity.Pods().Value()).To(BeEquivalentTo(200))
	}
	sizeOf := func(path string) int {
		return must(strconv.Atoi(inGuest("df -m --output=size " + path + " | tail -n 1")))
	}

	BeforeAll(func() {
		var group *v1alpha1.NodeGroup
		host, group = startLibvirt()
		outside, oldKey, key, theirs = startSite(), newKeyPair(), newKeyPair(), newKeyPair()
		old := os.Getenv("GUEST_OLD_ASSETS")
		oldVersion, newVersion = versionIn(old), versionIn(asset(""))
		outside.publishPrograms(old)
		outside.publishPackages(asset(""))
		applyOnLibvirt(group, name, outside.guest()+`
updatePolicy: InPlace
rollout: {minReady: 0s}
timeouts: {shutdown: 5m}
kubernetesVersion: `+oldVersion+`
dns: {nameservers: [10.0.0.53]}
sshAuthorizedKeys: [`+oldKey.String()+`]
cloudInit: "runcmd: ['echo `+theirs.String()+` >>/home/debian/.ssh/authorized_keys']"`, fmt.Sprintf(network, "routes: []"))
		awaitReady(name, bootTimeout)
		first = node()
		must(kubectl("run", "app", "--image="+shellImage, "--labels=app=app"))
		Eventually(pod).Should(HaveField("Status.Phase", corev1.PodRunning))
	})
	JustAfterEach(func() {
		if CurrentSpecReport().Failed() {
			log, err := theirs.run("journalctl --no-pager --output cat --lines 80 --unit managednode-agent")
			write("agent.log", fmt.Sprint(log, err))
			write("console.log", consoleOf(host))
		}
	})

	It("comes up at the version that it asks for, and not at the image's", func() {
		Expect(first.Status.NodeInfo.KubeletVersion).To(Equal("v" + oldVersion))
		Expect(oldKey.run("kubeadm version --output=short")).To(Equal("v" + oldVersion))
	})

	It("gets another SSH key, DNS server, route, MTU and maxPods while its pod keeps running", func() {
		updated(func() {
			// Paused, so that both edits are one update.
			must(kubectl("annotate", "managednode/"+name, v1alpha1.PausedAnnotation+"=true"))
			patch("nodegroup/lab", "sshAuthorizedKeys: ["+key.String()+"], dns: {nameservers: [10.0.0.54]}")
			patch("managednode/"+name, "kubelet: {maxPods: 200}, "+fmt.Sprintf(network, "mtu: 1400, routes: ["+route+"]"))
			must(kubectl("annotate", "managednode/"+name, v1alpha1.PausedAnnotation+"-"))
		})
		expectTheSettings()
		expectThePodUntouched()
		Expect(inGuest("grep -c '" + oldKey.String() + "' /root/.ssh/authorized_keys || true; ls /var/lib/managednode/agent")).To(Equal("0\nresults\nset"))
		Eventually(kubectl).WithArguments("get", "jobs,pods,secrets", "--namespace=managednode-agent", "--output=name").Should(BeEmpty())
	})

	It("gets a data disk, and its file systems follow when that and the root disk grow", func() {
		const disk = "disks: [{name: data, filesystem: xfs, mountPath: /srv/data, size: %s}]"
		updated(func() { patch("managednode/"+name, fmt.Sprintf(disk, "512Mi")) })
		inGuest("echo kept >/srv/data/file; echo kept >/srv/file")
		Expect([]int{sizeOf("/") / 11000, sizeOf("/srv/data") / 600}).To(HaveEach(0))
		updated(func() { patch("managednode/"+name, "diskSizeInMb: 12288, "+fmt.Sprintf(disk, "1Gi")) })
		Expect(sizeOf("/")).To(BeNumerically(">", 11000))
		Expect(sizeOf("/srv/data")).To(BeNumerically("~", 1000, 100))
		Eventually(func() int64 { return node().Status.Capacity.StorageEphemeral().Value() >> 20 }).Should(BeNumerically(">", 11000))
		expectThePodUntouched()
	})

	It("rolls back a route that cuts it off, and returns to Ready", func() {
		patch("managednode/"+name, fmt.Sprintf(network, "mtu: 1400, routes: ["+route+", {to: "+apiHost+", via: "+lanNet+"99}]"))
		ready := func() string {
			return must(kubectl("get", "node/"+name, `--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}`))
		}
		Eventually(ready, bootTimeout).Should(Equal("Unknown"))
		Eventually(condition, bootTimeout).WithArguments(name, v1alpha1.ConditionUpToDate).Should(And(
			HaveField("Reason", v1alpha1.ReasonUpdateFailed), HaveField("Message", MatchRegexp(`cannot reach the API server at https://`+endpoint+`. The change was rolled back`))))
		awaitReady(name, bootTimeout)
		Expect(inGuest("ip route; cat /etc/netplan/*")).NotTo(ContainSubstring(lanNet + "99"))
		expectThePodUntouched()
		patch("managednode/"+name, fmt.Sprintf(network, "mtu: 1400, routes: ["+route+"]"))
		Eventually(status).Should(And(HaveField("Operation", BeNil()), HaveField("Update", BeNil())))
	})

	It("is upgraded with apt, once a PodDisruptionBudget lets it", func() {
		Expect(inGuest(asPackages(oldVersion))).To(BeEmpty())
		must(kubectl("create", "poddisruptionbudget", "app", "--selector=app=app", "--min-available=1"))
		updated(func() {
			patch("nodegroup/lab", "kubernetesVersion: "+newVersion)
			Eventually(condition).WithArguments(name, v1alpha1.ConditionReady).Should(HaveField("Reason", v1alpha1.ReasonDrainBlocked))
			Consistently(status, 10*time.Second).Should(HaveField("Operation.Task", BeNil()))
			expectThePodUntouched()
			must(kubectl("delete", "poddisruptionbudget", "app"))
		})
		Expect(node()).To(And(HaveField("Status.NodeInfo.KubeletVersion", "v"+newVersion), HaveField("Spec.Unschedulable", false)))
		Expect(inGuest("dpkg-query --show --showformat='${Status} ${Version}' kubelet")).To(Equal("hold ok installed " + newVersion + "-1.1"))
		Expect(kubectl("get", "pods", "--output=name")).To(BeEmpty())
	})

	It("finishes a change of its guest settings although it is reset halfway", func() {
		updated(func() {
			patch("nodegroup/lab", `guest: {sysctls: {vm.max_map_count: null, vm.swappiness: "7"}, ntpServers: [ntp.example.com], proxy: {noProxy: [.corp.test]},
  registries: [{host: images.test, mirrors: ["https://`+mirrorHost+`"], credentialsSecret: mirror}]}`)
			Eventually(func() *v1alpha1.Operation { return status().Operation }).Should(HaveField("Task", And(Not(BeNil()), HaveField("Step", Not(BeElementOf("", "proxy"))))))
			_, _ = theirs.run("systemctl reboot --force") // The connection breaks.
		})
		Expect(node().Status.NodeInfo.BootID).NotTo(Equal(first.Status.NodeInfo.BootID))
		Expect(inGuest(`sysctl -n vm.swappiness vm.max_map_count; tail -n 1 /etc/systemd/timesyncd.conf.d/*; ls /etc/containerd/certs.d/*/*; grep -c '^auth = ' /etc/containerd/config.toml
tr '\0' '\n' </proc/"$(pidof containerd)"/environ | grep -c '^no_proxy=.*corp.test'`)).To(Equal("7\n65530\nNTP=ntp.example.com\n/etc/containerd/certs.d/images.test/hosts.toml\n1\n1"))
	})

	It("is the same VM after a reboot, with its files and its settings", func() {
		before := node()
		updated(func() {
			run(filepath.Join(sandbox.Root(), "bin", "kubectl-managednode"), "reboot", name, "--yes", "--kubeconfig", cluster.Kubeconfig)
		})
		Expect(node()).To(And(
			HaveField("UID", first.UID), HaveField("Status.NodeInfo.SystemUUID", first.Status.NodeInfo.SystemUUID), HaveField("Spec.Unschedulable", false),
			HaveField("Status.NodeInfo.BootID", Not(Equal(before.Status.NodeInfo.BootID))), HaveField("Status.NodeInfo.KubeletVersion", "v"+newVersion)))
		Expect(inGuest("cat /srv/data/file /srv/file; findmnt -no FSTYPE /srv/data")).To(Equal("kept\nkept\nxfs"))
		expectTheSettings()
	})
})

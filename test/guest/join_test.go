//go:build guest

package guest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const (
	reportKey = "guestinfo.managednode.report"
	sshKey    = "ssh-ed25519 AAAA ops"
)

func kubectl(args ...string) (string, error) { return cluster.Kubectl(ctx, "", args...) }

// apply creates a group and a node of one name. The node has the given host number on both networks.
func apply(name string, host int, groupSpec, nodeSpec string) {
	GinkgoHelper()
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NodeGroupSpec{Provider: v1alpha1.Provider{VSphere: vc.Spec()}}}
	Expect(yaml.UnmarshalStrict([]byte(groupSpec), &group.Spec)).To(Succeed())
	Expect(cluster.Client.Create(ctx, group)).To(Succeed())
	DeferCleanup(guests.stop)
	// After a failure, so that the next spec starts clean.
	DeferCleanup(func() { must(kubectl("delete", "managednode", name, "--ignore-not-found", "--timeout=3m")) })
	must(cluster.Kubectl(ctx, fmt.Sprintf(`
apiVersion: %s
kind: ManagedNode
metadata: {name: %s}
spec:
  nodegroup: %[2]s
  networks:
    - {network: VM Network, address: %[3]s%[5]d/24}
    - {network: VM Private, address: %[4]s%[5]d, netmask: 255.255.255.0, nic: back, routes: [{to: 172.30.0.0/16, via: %[7]s}]}
  %[6]s`, v1alpha1.GroupVersion, name, frontNet, backNet, host, nodeSpec, router), "apply", "--filename=-"))
}

func read[T any, P interface {
	*T
	client.Object
}](namespace, name string) P {
	GinkgoHelper()
	obj := P(new(T))
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj)).To(Succeed())
	return obj
}

func condition(name, kind string) metav1.Condition {
	if c := meta.FindStatusCondition(read[v1alpha1.ManagedNode]("", name).Status.Conditions, kind); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func awaitReady(name string, timeout time.Duration) {
	GinkgoHelper()
	Eventually(func() metav1.Condition {
		ready := condition(name, v1alpha1.ConditionReady)
		if ready.Reason == v1alpha1.ReasonJoinFailed || strings.HasPrefix(ready.Reason, "Invalid") {
			StopTrying(ready.Message).Now()
		}
		return ready
	}, timeout).Should(HaveField("Status", metav1.ConditionTrue))
}

func theVM() vcenter.VM {
	GinkgoHelper()
	Expect(vc.VMs()).To(HaveLen(1))
	return vc.VMs()[0]
}

func ourTokens() (names []string) {
	var secrets corev1.SecretList
	Expect(cluster.Client.List(ctx, &secrets, client.InNamespace(metav1.NamespaceSystem))).To(Succeed())
	for _, secret := range secrets.Items {
		if metav1.HasAnnotation(secret.ObjectMeta, v1alpha1.OwnerAnnotation) {
			names = append(names, secret.Name)
		}
	}
	return names
}

func deleteAndExpectNothingLeft(name string) {
	GinkgoHelper()
	must(kubectl("delete", "managednode", name, "--timeout=3m"))
	Expect(vc.VMs()).To(BeEmpty())
	Expect(ourTokens()).To(BeEmpty())
	Expect(kubectl("get", "nodes", "--output=name")).To(BeEmpty())
}

type kubeletConfig struct {
	MaxPods                 int               `json:"maxPods"`
	KubeReserved            map[string]string `json:"kubeReserved"`
	EvictionHard            map[string]string `json:"evictionHard"`
	EvictionSoftGracePeriod map[string]string `json:"evictionSoftGracePeriod"`
}

// effectiveConfig asks the kubelet through the API server, which verifies its serving certificate.
func effectiveConfig(node string) (kubeletConfig, error) {
	var configz struct {
		Config kubeletConfig `json:"kubeletconfig"`
	}
	text, err := kubectl("get", "--raw=/api/v1/nodes/"+node+"/proxy/configz")
	if err == nil {
		err = json.Unmarshal([]byte(text), &configz)
	}
	return configz.Config, err
}

var _ = Describe("A real guest", func() {
	It("joins by kubeadm after a command that reboots it, runs a pod, survives a reboot, and is drained and removed", func() {
		const nodeName = "worker.example.test"
		apply("worker", 10, `
bootstrap: {kubeadm: {}}
approveServingCertificates: true
domain: example.test
servingCertificateCIDRs: [`+frontNet+`0/24]
sshAuthorizedKeys: [`+sshKey+`]
kubelet: {maxPods: 42, evictionHard: {memory.available: 50Mi}, evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: 90s}}
cloudInit: |
  users: [{name: ops}]
  write_files:
    - path: /var/lib/cloud/scripts/per-boot/hostname
      permissions: "0755"
      content: |
        #!/bin/sh
        vmware-rpctool "info-set guestinfo.hostname $(hostname)"
  runcmd:
    - cd /opt; first=$(cat /proc/sys/kernel/random/boot_id); echo once >>runs
    - reboot
    - ctr --namespace k8s.io images import pause.tar
    - grep -q "$first" /proc/sys/kernel/random/boot_id || echo rebooted >>runs
    - vmware-rpctool "info-set guestinfo.seen $(echo $(cat runs) $(id -un ops) $(cat /home/debian/.ssh/authorized_keys))"
`, `nodeName: `+nodeName+`
  labels: [tier=db, node-restriction.kubernetes.io/pool=a]
  taints: [{key: dedicated, value: db, effect: NoSchedule}]
  kubelet: {kubeReserved: {cpu: 200m}}`)

		By("going Ready, which only the custom route on the second interface makes possible")
		awaitReady("worker", bootTimeout)
		vm, node := theVM(), read[corev1.Node]("", nodeName)
		Expect(vm.ExtraConfig).To(HaveKeyWithValue("guestinfo.seen", "once rebooted ops "+sshKey))
		Expect(node.Spec.ProviderID).To(Equal("vsphere://" + vm.UUID))
		Expect(node.Status.NodeInfo.SystemUUID).To(Equal(vm.UUID))
		Expect(node.Status.Addresses).To(ContainElement(corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: frontNet + "10"}))
		Expect(node.Labels).To(And(HaveKeyWithValue("tier", "db"), HaveKey("node-restriction.kubernetes.io/pool")))
		Expect(node.Spec.Taints).To(ContainElement(HaveField("Key", "dedicated")))
		Eventually(func() string { return theVM().ExtraConfig[reportKey] }).Should(Equal("join 0"))
		Eventually(func() string { return theVM().ExtraConfig["guestinfo.userdata"] }).Should(BeEmpty())
		Expect(ourTokens()).To(BeEmpty())

		By("having its kubelet settings, and an approved serving certificate")
		Expect(node.Status.Allocatable.Cpu().MilliValue()).To(BeEquivalentTo(1800))
		Eventually(effectiveConfig).WithArguments(nodeName).Should(Equal(kubeletConfig{
			MaxPods: 42, KubeReserved: map[string]string{"cpu": "200m"},
			EvictionHard:            map[string]string{"memory.available": "50Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%", "imagefs.available": "15%", "imagefs.inodesFree": "5%"},
			EvictionSoftGracePeriod: map[string]string{"memory.available": "1m30s"},
		}))

		By("keeping its name and addresses over a reboot, without joining again")
		Expect(vm.ShutdownGuest(ctx)).To(Succeed())
		Eventually(theVM).Should(HaveField("PoweredOn", false))
		Expect(vcenter.Await(vm.PowerOn(ctx))).To(Succeed())
		Eventually(read[corev1.Node], bootTimeout).WithArguments("", nodeName).Should(And(
			HaveField("Status.NodeInfo.BootID", Not(Equal(node.Status.NodeInfo.BootID))),
			HaveField("UID", node.UID), HaveField("Status.Addresses", Equal(node.Status.Addresses))))
		awaitReady("worker", bootTimeout)
		Eventually(guests.console).Should(MatchRegexp(`Cloud-init .* finished at .* DataSourceVMware`))
		Expect(guests.written(vm.ID, reportKey)).To(BeEmpty())
		Eventually(guests.written).WithArguments(vm.ID, "guestinfo.hostname").Should(ConsistOf(HaveField("Value", nodeName)))
		Expect(guests.console()).To(And(MatchRegexp(`enp\w+ +\| True \| +`+frontNet+`10 `), MatchRegexp(`back +\| True \| +`+backNet+`10 `)))

		By("running a pod")
		must(cluster.Kubectl(ctx, `
apiVersion: v1
kind: Pod
metadata: {name: app, namespace: default, finalizers: [example.test/keep-for-inspection]}
spec:
  nodeSelector: {tier: db}
  tolerations: [{key: dedicated, operator: Exists}]
  containers: [{name: app, image: "images.test/pause:3.10.1", imagePullPolicy: Never}]`, "apply", "--filename=-"))
		must(kubectl("wait", "pod/app", "--for=condition=Ready", "--timeout=3m"))

		By("evicting that pod, and leaving nothing")
		deleteAndExpectNothingLeft("worker")
		Expect(read[corev1.Pod]("default", "app").Status).To(And(
			HaveField("Phase", corev1.PodSucceeded), HaveField("Conditions", ContainElement(HaveField("Reason", "EvictionByEvictionAPI")))))
	})

	It("that fails to join says why in status within a minute, and is kept", func() {
		apply("broken", 11, `
bootstrap: {kubeadm: {}}
cloudInit: |
  #!/bin/sh
  mkdir -p /etc/kubernetes && touch /etc/kubernetes/kubelet.conf
`, "")
		Eventually(condition, bootTimeout).WithArguments("broken", v1alpha1.ConditionStalled).Should(And(
			HaveField("Reason", v1alpha1.ReasonJoinFailed),
			HaveField("Message", MatchRegexp(`Step kubeadm-join of the join exited with code 1\..*/etc/kubernetes/kubelet.conf already exists`))))
		reports := guests.written(theVM().ID, reportKey)
		Expect(time.Since(reports[len(reports)-1].At)).To(BeNumerically("<", time.Minute))
		AddReportEntry("Status", condition("broken", v1alpha1.ConditionStalled).Message)
		Expect(theVM().PoweredOn).To(BeTrue())
		deleteAndExpectNothingLeft("broken")
	})

	It("joins through a command of the user's, which gets its arguments as data, after multi-part user data and power_state", func() {
		const hostile = `it's "$(reboot)" {{ x }} ü`
		apply("external", 12, `
bootstrap:
  external:
    endpoint: `+endpoint+`
    configPath: /etc/default/join config.yaml
    command: [/usr/local/bin/join, `+string(must(json.Marshal(hostile)))+`]
    extraConfig: "site: lab"
cloudInit: |
  Content-Type: multipart/mixed; boundary=b
  MIME-Version: 1.0

  --b
  Content-Type: text/jinja2

  ## template: jinja
  #!/bin/sh
  vmware-rpctool "info-set guestinfo.rendered {{ v1.local_hostname }} ü"
  touch /run/first-boot
  --b
  Content-Type: text/cloud-config

  power_state: {mode: reboot, condition: sleep 10}
  runcmd: ["false"]
  write_files:
    - path: /usr/local/bin/join
      permissions: "0755"
      content: |
        #!/bin/sh
        set -eu
        [ ! -e /run/first-boot ]
        value() { sed -n "s/^$1: \"\(.*\)\"/\1/p" "/etc/default/join config.yaml"; }
        grep -qx "site: lab" "/etc/default/join config.yaml"
        vmware-rpctool "info-set guestinfo.argument $(printf %s "$1" | base64 -w0)"
        mkdir -p /etc/systemd/system/kubelet.service.d
        printf '[Service]\nExecStartPre=/bin/sed -i "s|ARGS=.|&%s |" /var/lib/kubelet/kubeadm-flags.env\n' "$(echo $KUBELET_ARGS)" >/etc/systemd/system/kubelet.service.d/args.conf
        kubeadm join "$(value server)" --token "$(value token)" --node-name "$(value node-name)" --discovery-token-unsafe-skip-ca-verification
  --b--
`, "kubelet: {maxPods: 33}")
		awaitReady("external", bootTimeout)
		Expect(theVM().ExtraConfig).To(HaveKeyWithValue("guestinfo.argument", base64.StdEncoding.EncodeToString([]byte(hostile))))
		Expect(theVM().ExtraConfig).To(HaveKeyWithValue("guestinfo.rendered", "external ü"))
		Eventually(func() guestreport.Report { return guestreport.Parse(theVM().ExtraConfig[reportKey]) }).Should(
			Equal(guestreport.Report{Step: "join", Warning: "line 1 of runcmd exited with code 1"}))
		node := read[corev1.Node]("", "external")
		Expect(node.Status.Capacity.Pods().Value()).To(BeEquivalentTo(33))
		Expect(node.Labels).To(HaveKeyWithValue("node-role.kubernetes.io/worker", "true"))
		deleteAndExpectNothingLeft("external")
	})
})

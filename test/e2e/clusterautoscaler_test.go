package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const caGroup = `
autoscaling: {maxSize: 3, machineType: small}
machineTypes: [{name: small, vcpus: 2, memorySizeInMb: 4096}]
prices: [{name: small, perHour: "0.25"}]
labels: [tier=batch]
taints: [{key: dedicated, value: batch, effect: NoSchedule}]
kubelet: {maxPods: 64}`

var _ = Describe("The cluster-autoscaler plugin", Ordered, ContinueOnFailure, func() {
	var (
		dir, binary, kubeconfig string
		process                 *sandbox.Manager
		output                  *gbytes.Buffer
	)
	BeforeAll(func() {
		dir = GinkgoT().TempDir()
		binary, kubeconfig = filepath.Join(dir, "plugin"), filepath.Join(dir, "kubeconfig")
		out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, filepath.Join(sandbox.Root(), "plugins", "clusterautoscaler")).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))

		role := &rbacv1.ClusterRole{}
		Expect(yaml.Unmarshal(must(os.ReadFile(filepath.Join(sandbox.Root(), "config", "rbac", "cluster-autoscaler", "role.yaml"))), role)).To(Succeed())
		account := create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: role.Name}})
		DeferCleanup(deleteAll, account, create(role), create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		}))
		config := must(clientcmd.LoadFromFile(cluster.OperatorKubeconfig))
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = must(cluster.Token(ctx, account.Name))
		Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	})

	start := func(args ...string) {
		output = gbytes.NewBuffer()
		cmd := exec.CommandContext(ctx, binary, append([]string{"--kubeconfig", kubeconfig, "--health-probe-bind-address=0"}, args...)...)
		process = must(sandbox.StartProcess(cmd, io.MultiWriter(output, logs, GinkgoWriter)))
		DeferCleanup(process.Kill)
	}
	addressOf := func(what string) string {
		line := regexp.MustCompile(`"Serving ` + what + `","address":"([^"]+)"`)
		Eventually(output.Contents).Should(MatchRegexp(line.String()))
		return string(line.FindSubmatch(output.Contents())[1])
	}
	overSocket := func() *caClient {
		start("--listen=unix:" + filepath.Join(dir, "s"))
		return dialCA("unix://"+addressOf("cluster-autoscaler"), insecure.NewCredentials())
	}
	overTLS := func() *caClient {
		config := issueTLS(dir)
		start("--listen=127.0.0.1:0", "--tls-dir", dir)
		return dialCA(addressOf("cluster-autoscaler"), credentials.NewTLS(config))
	}
	failWith := func(code codes.Code) types.GomegaMatcher { return WithTransform(status.Code, Equal(code)) }
	managedNodes := func() []v1alpha1.ManagedNode {
		var list v1alpha1.ManagedNodeList
		Expect(k8s.List(ctx, &list)).To(Succeed())
		return list.Items
	}

	DescribeTable("scales a group from 0 to 3 and back", func(connect func() *caClient, old bool, newLab func() *v1alpha1.NodeGroup) {
		startOperator()
		Eventually(latest(create(newLab()))).Should(beReady())
		ca := connect()
		ca.old = old

		By("looking at the empty group")
		must(ca.call("GPULabel"))
		must(ca.call("GetAvailableGPUTypes"))
		Expect(ca.refresh()).To(Succeed())
		groups := must(ca.call("NodeGroups")).all(1)
		Expect(groups).To(HaveLen(1))
		Expect(string(groups[0].at(1))).To(Equal("lab"))
		Expect([]int{groups[0].at(2).integer(), groups[0].at(3).integer(), ca.target()}).To(Equal([]int{0, 3, 0}))
		Expect(ca.instances()).To(BeEmpty())
		_, err := ca.call("NodeGroupGetOptions", wireBytes(1, "lab"))
		Expect(err).To(failWith(codes.Unimplemented))
		template := ca.template()
		Expect(ca.nodePrice(template)).To(BeNumerically("~", 0.5))
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
		Expect(ca.podPrice(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: requests}}}})).To(BeNumerically("~", 0.06))

		By("growing it")
		Expect(ca.increase(3)).To(Succeed())
		Expect(ca.target()).To(Equal(3))
		early := ca.instances()
		Expect(ca.increase(1)).To(failWith(codes.FailedPrecondition))
		Eventually(managedNodes).Should(And(HaveLen(3), HaveEach(beReady())))
		Expect(ca.refresh()).To(Succeed())
		var nodes []*corev1.Node
		for i, mn := range managedNodes() {
			node := get(registered(&mn))
			nodes = append(nodes, node)
			Expect([]string{ca.groupOf(node), ca.groupOf(early[i].unregistered())}).To(HaveEach("lab"))
			Expect(ca.instances()).To(ContainElement(caInstance{ID: node.Spec.ProviderID, State: 1}))
			Expect(node.Annotations).To(HaveKeyWithValue("cluster-autoscaler.kubernetes.io/scale-down-disabled", "false"))
			for _, key := range []string{"tier", "worker", corev1.LabelTopologyZone, corev1.LabelInstanceTypeStable} {
				Expect(template.Labels[key]).To(Equal(node.Labels[key]), key)
			}
			Expect(node.Spec.Taints).To(ContainElements(template.Spec.Taints))
			for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
				Expect(template.Status.Capacity[name]).To(BeComparableTo(node.Status.Capacity[name]), string(name))
				Expect(new(template.Status.Allocatable[name]).Cmp(node.Status.Allocatable[name])).To(BeNumerically("<=", 0), "the template promises too much %s", name)
			}
		}
		Expect(ca.decrease(-1)).To(failWith(codes.FailedPrecondition))
		must(ca.call("Cleanup"))
		Expect(ca.target()).To(Equal(3))

		By("shrinking it")
		Expect(ca.deleteNodes(nodes[0])).To(Succeed())
		Expect(ca.target()).To(Equal(2))
		Expect(ca.deleteNodes(nodes[1:]...)).To(Succeed())
		Expect(ca.target()).To(BeZero())
		Eventually(overTime(2*time.Second, ca.instances)).Should(BeEmpty())
		for _, node := range nodes {
			Expect(gone(node)()).To(BeTrue())
		}
		Expect(vc.VMs()).To(BeEmpty())
		Expect(process.Stop()).To(Succeed())
	},
		Entry("in the old forms, over mutual TLS, on vSphere", overTLS, true, func() *v1alpha1.NodeGroup { return newGroup(caGroup) }),
		Entry("in the new forms, over a unix socket, on CCE", overSocket, false, func() *v1alpha1.NodeGroup { return onCCE(caGroup).group }),
		Entry("on OpenStack", overSocket, false, func() *v1alpha1.NodeGroup { return onOpenStack(caGroup).group }),
		Entry("on EKS", overSocket, false, func() *v1alpha1.NodeGroup { return onEKS(caGroup).group }),
	)

	It("reports a failed launch, and clears it away by its placeholder", func() {
		h := onBizfly(caGroup)
		h.cloud.Refuse(iaas.Quota)
		startOperator()
		Eventually(latest(create(h.group))).Should(beReady())
		ca := overSocket()
		Expect(ca.increase(2)).To(Succeed())
		Eventually(ca.instances).Should(HaveEach(And(HaveField("State", 2), HaveField("Code", v1alpha1.ReasonQuotaExceeded), HaveField("Class", 1))))
		failed := ca.instances()[0].unregistered()
		Expect(ca.groupOf(failed)).To(Equal("lab"))
		Expect(ca.deleteNodes(failed)).To(Succeed())
		Expect(ca.decrease(-2)).To(failWith(codes.FailedPrecondition))
		Expect(ca.decrease(-1)).To(Succeed())
		Expect(ca.target()).To(BeZero())
		Eventually(overTime(2*time.Second, managedNodes)).Should(BeEmpty())
	})

	It("never counts, lists or deletes a person's node", func() {
		create(newGroup(caGroup))
		ca := overSocket()
		Expect(ca.increase(3)).To(Succeed())
		made, before := managedNodes(), ca.instances()

		By("copying one whole under another name, writing one again under its own, and applying a manifest over the third")
		duplicate := made[0].DeepCopy()
		duplicate.Name, duplicate.UID, duplicate.ResourceVersion = "duplicate", "", ""
		deleteAll(&made[1])
		sameName := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: made[1].Name, Labels: made[1].Labels}, Spec: made[1].Spec}
		people := []*v1alpha1.ManagedNode{create(duplicate), create(sameName), &made[2]}
		must(cluster.Kubectl(ctx, `{"apiVersion": "`+v1alpha1.Group+`/v1alpha1", "kind": "ManagedNode", "metadata": {"name": "`+made[2].Name+`"}, "spec": {"nodegroup": "lab"}}`,
			"apply", "--server-side", "--filename=-"))
		Expect(ca.decrease(-2)).To(failWith(codes.FailedPrecondition))
		Expect(ca.deleteNodes(before[1].unregistered())).To(failWith(codes.NotFound))

		startOperator()
		Eventually(managedNodes).Should(HaveEach(beReady()))
		Expect(ca.instances()).To(HaveLen(1))
		ours := get(registered(&made[0]))
		for _, mn := range people {
			node := get(registered(mn))
			Expect(ca.groupOf(node)).To(BeEmpty())
			Expect(ca.deleteNodes(ours, node)).To(failWith(codes.NotFound))
		}
		Expect(ca.target()).To(Equal(1))
		Expect(ca.deleteNodes(ours)).To(Succeed())
		Eventually(overTime(2*time.Second, managedNodes)).Should(And(HaveLen(3), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	})

	It("serves only groups with autoscaling, and takes its socket back after a crash", func() {
		create(newGroup())
		overSocket()
		process.Kill()
		ca := overSocket()
		Expect(must(ca.call("NodeGroups"))).To(BeEmpty())
		Expect(ca.increase(1)).To(failWith(codes.NotFound))
		Expect(ca.increase(0)).To(failWith(codes.InvalidArgument))
		Expect(ca.decrease(1)).To(failWith(codes.InvalidArgument))
	})

	It("offers no template for a group that can make no node", func() {
		create(newGroup("autoscaling: {maxSize: 1, machineType: missing}"))
		_, err := overSocket().call("NodeGroupTemplateNodeInfo", wireBytes(1, "lab"))
		Expect(err).To(And(failWith(codes.Unimplemented), MatchError(ContainSubstring("no machine type"))))
	})

	It("lets in only clients of its CA, and follows a renewal", func() {
		start("--listen=127.0.0.1:0")
		Eventually(process.Exited).Should(BeClosed())
		Expect(output).To(gbytes.Say("needs --tls-dir"))

		first := issueTLS(dir)
		start("--listen=127.0.0.1:0", "--tls-dir", dir, "--health-probe-bind-address=127.0.0.1:0")
		address := addressOf("cluster-autoscaler")
		refreshWith := func(roots *x509.CertPool, own []tls.Certificate) error {
			return dialCA(address, credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: own})).refresh()
		}
		Expect(refreshWith(first.RootCAs, first.Certificates)).To(Succeed())
		Expect(refreshWith(first.RootCAs, nil)).To(failWith(codes.Unavailable))
		Expect(dialCA(address, insecure.NewCredentials()).refresh()).To(failWith(codes.Unavailable))

		second := issueTLS(dir)
		Expect(refreshWith(second.RootCAs, second.Certificates)).To(Succeed())
		Expect(refreshWith(second.RootCAs, first.Certificates)).To(failWith(codes.Unavailable))
		Expect(os.WriteFile(filepath.Join(dir, "tls.key"), nil, 0o600)).To(Succeed())
		Expect(refreshWith(second.RootCAs, second.Certificates)).To(Succeed())

		for _, path := range []string{"/healthz", "/readyz"} {
			reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addressOf("probes")+path, nil)))
			Expect(err).NotTo(HaveOccurred())
			Expect(reply).To(HaveHTTPStatus(http.StatusOK))
			Expect(reply.Body.Close()).To(Succeed())
		}
	})
})

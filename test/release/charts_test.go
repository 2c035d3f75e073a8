//go:build release

package release

import (
	"io"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox"
)

const operator = "system:serviceaccount:" + sandbox.Namespace + ":managednode-manager"

func can(user, request string) bool {
	_, err := cluster.Kubectl(ctx, "", append([]string{"auth", "can-i", "--as", user}, strings.Fields(request)...)...)
	return err == nil
}

func hasPolicies() bool {
	return strings.Contains(kubectl("get", "--raw=/apis/admissionregistration.k8s.io/v1"), "validatingadmissionpolicies")
}

// admitPod has the API server judge a Deployment's pod by the namespace's restricted profile.
func admitPod(name string) corev1.PodTemplateSpec {
	GinkgoHelper()
	var deployment appsv1.Deployment
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: "managednode-" + name}, &deployment)).To(Succeed())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "manager"}, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
	Expect(cluster.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())
	pod.Spec.SecurityContext = nil
	Expect(cluster.Client.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring("PodSecurity")))
	return deployment.Spec.Template
}

var _ = Describe("The charts", func() {
	It("install, upgrade and uninstall, and never cost a machine", func() {
		startEnvironment(sandbox.VSphere)
		installCharts(sandbox.VSphere)
		chart, binary := dist("managednode-operator-*.tgz"), dist("manager-linux-*")
		admitPod("operator")
		leader := startManager(binary)
		Eventually(logs).Should(gbytes.Say("(?i)successfully acquired lease"))
		second := startManager(binary)
		applyNodes()

		By("giving the operator no more than it needs")
		const approve, readConfig = "update certificatesigningrequests --subresource=approval", "get configmap/kubeadm-config --namespace=kube-system"
		for _, request := range []string{approve, readConfig, "get secrets --namespace=default", "list secrets --namespace=kube-system", "create pods", "delete nodegroups", "delete managednodesets"} {
			Expect(can(operator, request)).To(BeFalse(), request)
		}
		kubectl("create", "clusterrolebinding", "editors", "--clusterrole=managednode-editor", "--user=editor")
		kubectl("create", "clusterrolebinding", "viewers", "--clusterrole=managednode-viewer", "--user=viewer")
		Expect([]bool{can("editor", "create managednodes"), can("editor", "patch nodegroups"), can("viewer", "list nodegroups"), can("viewer", "patch managednodes")}).
			To(Equal([]bool{true, false, true, false}))

		By("refusing the deletion of a protected node, where the cluster can")
		protect := func(on string) {
			kubectl("patch", "managednode/db-01", "--type=merge", `--patch={"spec":{"deletionProtection":`+on+`}}`)
		}
		protect("true")
		refusal := func() error {
			_, err := cluster.Kubectl(ctx, "", "delete", "managednode/db-01", "--dry-run=server")
			return err
		}
		if hasPolicies() {
			Eventually(refusal).Should(MatchError(ContainSubstring("spec.deletionProtection is set")))
			expectProtectedRenames(refusal)
		} else {
			Expect(refusal()).To(Succeed())
		}
		protect("false")

		By("upgrading, while the second replica takes over")
		helm("upgrade", "managednode-crds", dist("managednode-crds-*.tgz"))
		helm("upgrade", "managednode-operator", chart, "--reuse-values", "--values", write([]byte(`
nodeGroups: {lab: {labels: [upgraded=yes], approveServingCertificates: true}}
features: {controlPlane: true}
podIdentity: true
serviceAccount: {annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/operator"}}
proxy: {https: "http://proxy.example.test:3128", noProxy: [vcenter.example.test]}
extraCA: {pem: "-----BEGIN CERTIFICATE-----"}
metrics: {dashboard: {enabled: true}, readers: [{name: prometheus, namespace: monitoring}]}`)))
		Expect([]bool{can(operator, approve), can(operator, readConfig), can("system:serviceaccount:monitoring:prometheus", "get /metrics")}).To(HaveEach(BeTrue()))
		Expect(kubectl("get", "serviceaccount/managednode-manager", "--namespace", sandbox.Namespace, "--output=yaml")).To(ContainSubstring("role-arn: arn:aws:iam::111122223333:role/operator"))
		Expect(admitPod("operator")).To(And(
			HaveField("Labels", HaveKeyWithValue("pod-identity.cce.io/injection", "on")), HaveField("Spec.Volumes", HaveLen(1)),
			HaveField("Spec.Containers", ConsistOf(HaveField("Env", ContainElement(HaveField("Value", HaveSuffix(",vcenter.example.test"))))))))
		Expect(leader.Stop()).To(Succeed())
		kubectl("patch", "managednode/web-01", "--type=merge", `--patch={"spec":{"labels":["served=again"]}}`)
		Eventually(kubectl).WithArguments("get", "nodes", "--selector=upgraded=yes,served=again", "--output=name").Should(Equal("node/web-01\n"))

		By("uninstalling, and finding everything again afterwards")
		machines := cloud.Machines()
		helm("uninstall", "managednode-crds", "managednode-operator")
		Expect(cluster.FinishAgentNamespaceDeletion(ctx)).To(Succeed())
		second.Kill()
		Expect(kubectl("get", "managednodes,nodegroups,crds", "--output=jsonpath={.items[*].metadata.deletionTimestamp}")).To(BeEmpty())
		Expect(cloud.Machines()).To(Equal(machines))
		kubectl("delete", "leases", "--all", "--namespace", sandbox.Namespace)
		Expect(logs.Clear()).To(Succeed())
		installCharts(sandbox.VSphere)
		startManager(binary)
		applyNodes()
		Expect(cloud.Machines()).To(Equal(machines))
		deleteNodes()
	})

	It("need no right in kube-system for CCE, none for an agent that is off, and name the feature that another group lacks", func() {
		startEnvironment(sandbox.Huawei)
		installCharts(sandbox.Huawei, "--set=features.joinTokens=false,extraArgs={--cloud-poll-interval=100ms}")
		Expect(can(operator, "create jobs --namespace=managednode-agent")).To(BeFalse())
		Expect(cluster.OperatorArgs).To(ContainElement("--agent-namespace="))
		Expect(can(operator, "get secrets --namespace=kube-system")).To(BeFalse())
		startManager(dist("manager-linux-*"))
		applyNodes()
		deleteNodes()

		vc := must(sandbox.StartCloud(ctx, sandbox.VSphere, nil))
		defer vc.Close()
		group := must(sandbox.ExampleGroup(sandbox.VSphere, vc))
		group.Name = "other"
		Expect(cluster.Client.Create(ctx, sandbox.Credentials())).To(Succeed())
		Expect(cluster.Client.Create(ctx, group)).To(Succeed())
		Eventually(kubectl).WithArguments("get", "nodegroup/other", "--output=wide").Should(ContainSubstring("turn its feature on"))
	})

	It("add the autoscalers, each with rights of its own and none to a Secret", func() {
		startEnvironment(sandbox.VSphere)
		kubectl("apply", "--server-side", "--filename", dist("karpenter-crds.yaml"))
		installCharts(sandbox.VSphere, "--set=karpenter.enabled=true,clusterAutoscaler.enabled=true,clusterAutoscaler.tlsSecret=tls")
		for _, name := range []string{"karpenter", "cluster-autoscaler"} {
			account := "system:serviceaccount:" + sandbox.Namespace + ":" + admitPod(name).Spec.ServiceAccountName
			Expect([]bool{can(account, "create managednodes"), can(account, "patch nodegroups"), can(account, "get secrets --namespace="+sandbox.Namespace)}).
				To(Equal([]bool{true, false, false}), name)
		}
		Expect(admitPod("operator").Spec.Affinity).To(And(Not(BeNil()), Equal(admitPod("karpenter").Spec.Affinity)))
		Expect(cluster.Helm(ctx, "template", dist("managednode-operator-*.tgz"), "--set=clusterAutoscaler.enabled=true")).Error().To(MatchError(ContainSubstring("tlsSecret")))
	})

	It("refuse bad values by name, and render the monitoring objects", func() {
		startEnvironment(sandbox.VSphere)
		chart := dist("managednode-operator-*.tgz")
		helm("lint", "--strict", chart, dist("managednode-crds-*.tgz"))
		for set, field := range map[string]string{"replica=3": "replica", "logLevel=loud": "logLevel", "nodeGroups.lab.domain=x": "provider", "secrets.vsphere.password=1": "password"} {
			Expect(cluster.Helm(ctx, "template", chart, "--set", set)).Error().To(MatchError(And(ContainSubstring("schema"), ContainSubstring(field))))
		}
		Expect(helm("template", chart, "--set=metrics.serviceMonitor.enabled=true,metrics.prometheusRule.enabled=true")).To(
			And(ContainSubstring("kind: ServiceMonitor"), ContainSubstring("{{ $labels.name }}")))

		By("having the manager say in one line that its CRDs are missing or too old")
		helm("install", "managednode-operator", chart)
		Expect(cluster.AssumeOperator(ctx)).To(Succeed())
		complaint := func() string {
			out := gbytes.NewBuffer()
			manager := must(cluster.StartManager(dist("manager-linux-*"), io.MultiWriter(out, GinkgoWriter)))
			defer manager.Kill()
			Eventually(manager.Exited).Should(BeClosed())
			Expect(manager.Err).To(MatchError("exit status 1"))
			return string(out.Contents())
		}
		Expect(complaint()).To(MatchRegexp(`\Amanager: the CRD managednodes\S+ is not installed; .*\n\z`))
		kubectl("apply", "--filename", filepath.Join(sandbox.Root(), "test", "e2e", "testdata", "predecessor-crd.yaml"))
		Expect(complaint()).To(MatchRegexp(`\Amanager: the CRD managednodes\S+ is too old, and lacks spec.nodegroup; .*\n\z`))

		By("taking the predecessor's CRD over in place")
		helm("install", "managednode-crds", dist("managednode-crds-*.tgz"), "--take-ownership", "--force-conflicts")
		kubectl("patch", "crd/nodegroups.nodemanager.aldunelabs.com", "--type=json",
			`--patch=[{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/offerings/items/properties/soldOut"}]`)
		Expect(complaint()).To(ContainSubstring("lacks status.offerings.soldOut"))
	})
})

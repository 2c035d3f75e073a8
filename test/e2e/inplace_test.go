package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/guest"
)

const (
	oldKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMqXgRLKG73K+sIxs5oj3E2nhu/4FHxOcrmAd4Wv7ki7 old"
	newKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID4j6BYAOVlKM4lPZWThsTSLvXoAiNQsSstz7q7VnACd new"
)

var inAgentNamespace = client.InNamespace("managednode-agent")

func agentJobs() []batchv1.Job {
	var jobs batchv1.JobList
	Expect(k8s.List(ctx, &jobs, inAgentNamespace)).To(Succeed())
	return jobs.Items
}

func expectNoTasks() {
	GinkgoHelper()
	var secrets corev1.SecretList
	Expect(k8s.List(ctx, &secrets, inAgentNamespace)).To(Succeed())
	Expect(secrets.Items).To(BeEmpty())
	Expect(agentJobs()).To(BeEmpty())
}

// holdTasks keeps the guests from ending their tasks until release is called.
func holdTasks() (release func()) {
	gate := make(chan struct{})
	fleet.OnTask(func(string, cloudinit.Task) error { <-gate; return nil })
	release = sync.OnceFunc(func() { close(gate) })
	DeferCleanup(release)
	return release
}

// versionBehind returns a version that many minor versions behind the cluster's.
func versionBehind(minors int) v1alpha1.KubernetesVersion {
	server := version.MustParseGeneric(must(discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerVersion()).GitVersion)
	return v1alpha1.KubernetesVersion(fmt.Sprintf("1.%d.9", int(server.Minor())-minors))
}

// haveEnded matches a node that has begun that many operations, and is in none.
func haveEnded(operations int32) OmegaMatcher {
	return And(HaveField("Status.Operations", operations), HaveField("Status.Operation", BeNil()))
}

func haveVersion(v v1alpha1.KubernetesVersion) OmegaMatcher {
	return And(beUpToDate(), HaveField("Status.KubernetesVersion", "v"+string(v)))
}

// deadJobWebhook keeps every Job from being created.
func deadJobWebhook() *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "policy.example.test", ClientConfig: admissionv1.WebhookClientConfig{URL: new(closedPort())},
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{"batch"}, APIVersions: []string{"v1"}, Resources: []string{"jobs"}},
		}},
	}}}
}

var _ = Describe("A change in place", func() {
	rotate := func(g *v1alpha1.NodeGroup) { g.Spec.SSHAuthorizedKeys = []string{newKey} }

	DescribeTable("leaves a node as a new one would be, with its pod running", func(bootstrap string) {
		group := create(newGroup(fmt.Sprintf(bootstrap, cluster.Config.Host[len("https://"):len(cluster.Config.Host)-1]), "updatePolicy: InPlace", "sshAuthorizedKeys: ["+oldKey+"]", "dns: {nameservers: [10.0.0.53]}", "kubelet: {cpuCFSQuota: false}"))
		startOperator()
		mn := readyNode("a")
		pod := runPod("app", mn)
		vc.ResetCalls()
		edit(group, func(g *v1alpha1.NodeGroup) {
			rotate(g)
			g.Spec.DNS.Nameservers, g.Spec.Kubelet = []v1alpha1.IP{"10.0.0.54"}, v1alpha1.Kubelet{MaxPods: new(int32(200))}
			g.Spec.Networks[0].MTU, g.Spec.Networks[0].Routes = 9000, []v1alpha1.Route{{To: "10.9.0.0/16", Via: "10.0.0.9"}}
		})
		becomes(mn, beUpToDate(), haveEnded(1))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(get(pod).DeletionTimestamp).To(BeNil())
		expectNoTasks()

		settings := func(s guest.State) (e guest.Ethernet, keys []string, pods, quota string) {
			for _, iface := range s.Interfaces {
				e = iface.Ethernet
			}
			e.Match.MAC = ""
			return e, s.SSHKeys, s.KubeletArgs["max-pods"], s.KubeletArgs["cpu-cfs-quota"]
		}
		Expect(fmt.Sprint(settings(guestOf(mn)))).To(And(Equal(fmt.Sprint(settings(guestOf(readyNode("b"))))), ContainSubstring("10.0.0.54")))
	},
		Entry("with kubeadm", "bootstrap: {kubeadm: {endpoint: '%s'}}"), Entry("with k3s", "bootstrap: {k3s: {endpoint: '%s'}}"), Entry("with rke2", "bootstrap: {rke2: {endpoint: '%s'}}"),
	)

	It("runs in a Job without credentials, shows its step, and survives a restart of the operator", func() {
		create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "pull"}, Type: corev1.SecretTypeDockerConfigJson, StringData: map[string]string{corev1.DockerConfigJsonKey: "{}"}})
		create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "operator-0"}, Spec: corev1.PodSpec{
			ImagePullSecrets: []corev1.LocalObjectReference{{Name: "pull"}}, Containers: []corev1.Container{{Name: "mesh", Image: "images.test/mesh"}, {Name: "manager", Image: "images.test/operator:7"}},
		}})
		ownImage := func(o *controllers.Options) { o.AgentImage = "" }
		group, op := create(newGroup("updatePolicy: InPlace")), startOperator(ownImage)
		mn, release := readyNode("a"), holdTasks()
		edit(group, rotate)
		becomes(mn, waitFor(v1alpha1.ReasonUpdating, "step 1 of 1: ssh-keys"))
		pod := agentJobs()[0].Spec.Template.Spec
		Expect(pod).To(And(HaveField("NodeName", "a"), HaveField("AutomountServiceAccountToken", HaveValue(BeFalse())), HaveField("Containers", ConsistOf(HaveField("Image", "images.test/operator:7")))))
		Expect(get(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(inAgentNamespace), Name: pod.ImagePullSecrets[0].Name}}).Type).To(Equal(corev1.SecretTypeDockerConfigJson))
		op.stop()
		release()
		startOperator(ownImage)
		becomes(mn, beUpToDate())
		Expect(guestOf(mn).Steps).To(HaveExactElements("ssh-keys"))
		expectNoTasks()

		By("leaving nothing if the node is deleted halfway")
		holdTasks()
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.SSHAuthorizedKeys = nil })
		becomes(mn, waitFor(v1alpha1.ReasonUpdating, "ssh-keys"))
		destroy(mn)
		expectNoTasks()
	})

	It("has its full time if the operator creates its Job only after an outage", func() {
		group, op := create(newGroup("updatePolicy: InPlace")), startOperator()
		mn, release := readyNode("a"), holdTasks()
		edit(group, rotate)
		becomes(mn, waitFor(v1alpha1.ReasonUpdating, "ssh-keys"))
		op.stop()
		recorded := get(mn).Status.Operation.Task.StartedAt.Time
		Expect(k8s.DeleteAllOf(ctx, &batchv1.Job{}, inAgentNamespace, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		tick(time.Hour)
		startOperator()
		becomes(mn, HaveField("Status.Operation.Task.StartedAt.Time", BeTemporally(">=", recorded.Add(time.Hour))))
		release()
		becomes(mn, beUpToDate())
		expectNoTasks()
	})

	It("fails in the end if its Job cannot be created", func() {
		group := create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn, release := readyNode("a"), holdTasks()
		defer release()
		edit(group, rotate)
		becomes(mn, waitFor(v1alpha1.ReasonUpdating, "ssh-keys"))
		job, webhook := &agentJobs()[0], create(deadJobWebhook())
		DeferCleanup(func() { deleteAll(webhook) })
		Eventually(func() error {
			return k8s.Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: "probe"}, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: job.Spec.Template.Spec}}}, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("policy.example.test")))
		Expect(k8s.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Eventually(overTime(5*time.Minute, current(mn))).Should(And(beReady(), beStalled(v1alpha1.ReasonUpdateFailed, "policy.example.test")))
		expectNoTasks()
	})

	It("that is rolled back halts the rollout until it is taken back", func() {
		group := create(newGroup("updatePolicy: InPlace"))
		startOperator()
		nodes := createNodes("n", 2)
		settle(nodes...)
		fleet.OnTask(func(string, cloudinit.Task) error { return errors.New("the node cannot reach the API server") })
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.DNS.Nameservers = []v1alpha1.IP{"10.0.0.54"} })
		Eventually(overTime(time.Second, func() []*v1alpha1.ManagedNode { return []*v1alpha1.ManagedNode{get(nodes[0]), get(nodes[1])} })).Should(ConsistOf(
			And(beReady(), beStalled(v1alpha1.ReasonUpdateFailed, "cannot reach the API server", "rolled back")), beOutOfDate(v1alpha1.ReasonUpdatesHalted)))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.DNS.Nameservers = nil })
		allUpToDate(0, And(beUpToDate(), HaveField("Status.Operation", BeNil())))
		expectNoTasks()
	})

	It("says so if the agent is off, and replaces nothing", func() {
		group := create(newGroup("updatePolicy: Replace"))
		startOperator(func(o *controllers.Options) { o.AgentNamespace = "" })
		mn := readyNode("a")
		vc.ResetCalls()
		edit(group, rotate)
		becomes(mn, beReady(), beStalled(v1alpha1.ReasonAgentOff, "agent.enabled"))
		pass(time.Hour, 5*time.Minute)
		Expect(vc.ChangesMade()).To(BeEmpty())
	})

	It("is approved by itself, while a replacement is accepted instead", func() {
		group := create(newGroup("sshAuthorizedKeys: [" + oldKey + "]"))
		startOperator()
		mn := readyNode("a")
		edit(group, func(g *v1alpha1.NodeGroup) { rotate(g); g.Spec.Domain = "example.test" })
		becomes(mn, HaveField("Status.Update", And(Not(BeNil()), HaveField("Parts", HaveLen(2)))))
		Expect(plugin("", "plan", "--all")).To(MatchRegexp(`(?s)reconfigure \(needs approval\)\s+differs: +sshAuthorizedKeys: changed\s+approve: +\S+=` + get(mn).Status.Update.Parts[0].ID + `.*replace \(needs approval\)`))
		Expect(plugin("", "update", "a", "--action=upgrade", "--yes")).Error().To(MatchError(ContainSubstring("no difference")))
		must(plugin("y\n", "update", "a", "--action=reconfigure"))
		becomes(mn, beReady(), HaveField("Status.Update", And(Not(BeNil()), HaveField("Parts", ConsistOf(HaveField("Action", v1alpha1.ActionReplace))))))
		Expect(guestOf(mn).SSHKeys).To(ConsistOf(newKey))
		must(plugin("y\n", "update", "a", "--accept"))
		becomes(mn, beUpToDate(), HaveField("Status.ProviderID", mn.Status.ProviderID))
		Expect(plugin("", "plan", "--all")).To(ContainSubstring("ManagedNode a: unchanged"))
	})

	It("sets the routes of a node that its cloud has joined", func() {
		h := onCCE()
		create(h.group)
		startOperator()
		mn := joined("a", "updatePolicy: InPlace")
		edit(mn, func(m *v1alpha1.ManagedNode) {
			m.Spec.Networks = newNode("", "networks: [{network: VM Network, routes: [{to: 10.9.0.0/16, via: 10.0.0.9}]}]").Spec.Networks
		})
		becomes(mn, beUpToDate(), haveEnded(1), HaveField("Status.ProviderID", mn.Status.ProviderID))
		Expect(fleet.StateOfNode(mn.Status.NodeName).Interfaces).To(ConsistOf(HaveField("Routes", ConsistOf(HaveField("Via", netip.MustParseAddr("10.0.0.9"))))))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.KubernetesVersion = "1.34.3" })
		becomes(mn, beStalled(v1alpha1.ReasonUnsupported, "spec.kubernetesVersion"))
		destroy(mn)
	})
})

var _ = Describe("An upgrade", func() {
	It("refuses skew before the drain, waits for a budget, and is what a new node gets", func() {
		fleet.SetQuirks(guest.Quirks{Version: "v" + string(versionBehind(1))})
		group := create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn := readyNode("a")
		budget := protect(runPod("app", mn))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.KubernetesVersion = versionBehind(-1) })
		becomes(mn, beReady(), beStalled(v1alpha1.ReasonVersionSkew, "newer than the API server"))
		Expect(plugin("", "plan", "--all")).Error().To(MatchError(ContainSubstring("refuse (VersionSkew)")))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.KubernetesVersion = versionBehind(0) })
		becomes(mn, waitFor(v1alpha1.ReasonDrainBlocked))
		Expect(agentJobs()).To(BeEmpty())
		deleteAll(budget)
		becomes(mn, haveVersion(versionBehind(0)), HaveField("Status.ProviderID", mn.Status.ProviderID))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
		becomes(create(newNode("b")), haveVersion(versionBehind(0)), haveEnded(0))
	})

	DescribeTable("takes the control-plane nodes first, one at a time", func(program string, commands ...string) {
		fleet.SetQuirks(guest.Quirks{Version: "v" + string(versionBehind(1))})
		group := newGroup("updatePolicy: InPlace", "maxUnavailable: 3", "rollout: {minReady: 0s}")
		startPlane(group, controlplane.Options{Program: program, Seeds: 1})
		startOperator()
		nodes := []*v1alpha1.ManagedNode{readyServer(), create(newServer(22)), create(newNode("worker"))}
		for _, mn := range nodes {
			Eventually(latest(mn), etcdTimeout).Should(beUpToDate())
		}
		config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}}
		configure := func(v v1alpha1.KubernetesVersion) {
			if program == "" {
				edit(config, func(c *corev1.ConfigMap) {
					c.Data["ClusterConfiguration"] = fmt.Sprintf("kubernetesVersion: v%s\n%s", v, regexp.MustCompile(`kubernetesVersion: .*\n`).ReplaceAllString(c.Data["ClusterConfiguration"], ""))
				})
			}
		}
		configure(versionBehind(1))
		began := make(chan string, 9)
		fleet.OnTask(func(node string, task cloudinit.Task) error {
			defer GinkgoRecover()
			Consistently(agentJobs, 200*time.Millisecond).Should(HaveLen(1))
			configure(versionBehind(0))
			began <- node + fmt.Sprint(task.Steps)
			return nil
		})
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.KubernetesVersion = versionBehind(0) })
		for _, mn := range nodes {
			Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(haveVersion(versionBehind(0)))
		}
		for i, node := range []string{"cp-", "cp-", "worker"} {
			Expect(began).To(Receive(And(HavePrefix(node), ContainSubstring(commands[i]))))
		}
	},
		Entry("with kubeadm", "", "kubeadm upgrade apply", "kubeadm upgrade node", "kubeadm upgrade node"),
		Entry("with rke2", "rke2", "INSTALL_RKE2_TYPE=server", "INSTALL_RKE2_TYPE=server", "INSTALL_RKE2_TYPE=agent"),
	)
})

var _ = Describe("The plugin", func() {
	It("stops, starts and reboots a node", func() {
		create(newGroup("repair: {after: 1m}"))
		startOperator()
		mn := readyNode("a")
		pod := runPod("app", mn)
		Expect(plugin("n\n", "stop", "a")).Error().To(HaveOccurred())
		must(plugin("y\n", "stop", "a"))
		becomes(mn, HaveField("Status.Phase", v1alpha1.PhaseStopped))
		pass(time.Hour, 5*time.Minute)
		Expect(gone(pod)()).To(BeTrue())
		Expect(vmOf(mn).PoweredOn).To(BeFalse())
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeTrue())
		Expect(plugin("", "plan", "--all")).To(ContainSubstring("ManagedNode a: unchanged"))
		Expect(plugin("", "reboot", "a", "--yes")).Error().To(MatchError(ContainSubstring("start it first")))

		must(plugin("", "start", "a"))
		becomes(mn, beUpToDate())
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
		must(plugin("", "reboot", "a", "--yes"))
		becomes(mn, beUpToDate(), haveEnded(3))
		pass(time.Hour, 5*time.Minute)
		Expect(guestOf(mn)).To(And(HaveField("Boots", 3), HaveField("Joins", 1)))

		By("not fighting a manifest")
		must(cluster.Kubectl(ctx, "apiVersion: "+v1alpha1.GroupVersion.String()+"\nkind: ManagedNode\nmetadata: {name: a}\nspec: {nodegroup: lab, powerState: Running}", "apply", "--server-side", "--filename=-"))
		Expect(plugin("", "stop", "a", "--yes")).Error().To(MatchError(ContainSubstring("set powerState: Stopped there")))
	})
})

package e2e

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("A NodeGroup", func() {
	vsphere := func(fields string) string { return "provider: {vsphere: {" + fields + "}}" }

	DescribeTable("says which of its fields is wrong, and costs no VM", func(spec, reason, mention string) {
		group := create(newGroup(spec))
		mn := create(newNode("a"))
		startOperator()
		Eventually(latest(group)).Should(beStalled(reason, mention))
		Eventually(latest(mn)).Should(And(HaveField("Status.Phase", v1alpha1.PhaseFailed), HaveField("Status.Message", ContainSubstring(mention))))
		Expect(vc.ChangesMade()).To(BeEmpty())

		edit(group, func(g *v1alpha1.NodeGroup) {
			datacenter := g.Spec.Provider.VSphere.Datacenter
			g.Spec = newGroup().Spec
			g.Spec.Provider.VSphere.Datacenter = datacenter
		})
		if !strings.Contains(spec, "datacenter") {
			settle(mn)
		}
	},
		Entry("Secret", vsphere("credentialsSecret: absent"), v1alpha1.ReasonSecretNotFound, "managednode-system/absent"),
		Entry("untrusted certificate", vsphere(`caBundle: ""`), v1alpha1.ReasonInvalidServer, "Set caBundle or thumbprint"),
		Entry("caBundle", vsphere("caBundle: nonsense"), v1alpha1.ReasonInvalidServer, "vsphere.caBundle"),
		Entry("thumbprint", vsphere(`caBundle: "", thumbprint: "`+strings.Repeat("AB", 32)+`"`), v1alpha1.ReasonInvalidServer, "vsphere.thumbprint"),
		Entry("datacenter", vsphere("datacenter: absent"), v1alpha1.ReasonInvalidPlacement, "vsphere.datacenter"),
		Entry("folder", vsphere("folder: absent"), v1alpha1.ReasonInvalidPlacement, "vsphere.folder"),
		Entry("folder of hosts", vsphere("folder: /DC0/host"), v1alpha1.ReasonInvalidPlacement, "not a VM folder"),
		Entry("resourcePool", vsphere("resourcePool: absent"), v1alpha1.ReasonInvalidPlacement, "vsphere.resourcePool"),
		Entry("no default pool", vsphere(`resourcePool: ""`), v1alpha1.ReasonInvalidPlacement, "vsphere.resourcePool"),
		Entry("datastore", vsphere("datastore: absent"), v1alpha1.ReasonInvalidPlacement, "vsphere.datastore"),
		Entry("zone", vsphere("zones: [{name: a, datastore: absent}]"), v1alpha1.ReasonInvalidPlacement, "vsphere.zones[0].datastore"),
		Entry("tag", vsphere("tags: [{category: x, name: absent}]"), v1alpha1.ReasonInvalidPlacement, "vsphere.tags[0]"),
		Entry("template", vsphere("template: absent"), v1alpha1.ReasonInvalidTemplate, "vsphere.template"),
		Entry("customizationSpec", vsphere("customizationSpec: absent"), v1alpha1.ReasonInvalidTemplate, "vsphere.customizationSpec"),
		Entry("network", "networks: [{network: absent}]", v1alpha1.ReasonInvalidNetwork, `"absent"`),
		Entry("cloudInit", `cloudInit: "packages: [a]\nruncmd: reboot"`, v1alpha1.ReasonInvalidSpec, "spec.cloudInit: line 2"),
		Entry("cluster CA", "bootstrap: {kubeadm: {caBundle: nonsense}}", v1alpha1.ReasonInvalidBootstrap, "kubeadm.caBundle"),
		Entry("kubeadm version", "bootstrap: {kubeadm: {version: v1.21.0}}", v1alpha1.ReasonInvalidBootstrap, "kubeadm.version"),
		Entry("k3s config", `bootstrap: {k3s: {endpoint: "k3s.test:6443", extraConfig: "debug: true\ntoken: mine"}}`, v1alpha1.ReasonInvalidBootstrap, "k3s.extraConfig: line 2: token"),
		Entry("rke2 release", `bootstrap: {rke2: {endpoint: "rke2.test:9345", install: {version: v1.34.3+k3s1}}}`, v1alpha1.ReasonInvalidBootstrap, "rke2.install.version"),
		Entry("external command", `bootstrap: {external: {endpoint: "api.test:6443", configPath: /a, command: [""]}}`, v1alpha1.ReasonInvalidBootstrap, "external.command"),
		Entry("kubelet flag", "bootstrap: {kubeadm: {kubeletExtraArgs: {--v: '2'}}}", v1alpha1.ReasonInvalidBootstrap, "kubeletExtraArgs"),
	)

	It("sends no password to a server that it cannot verify", func() {
		group := create(newGroup(vsphere(`caBundle: ""`)))
		startOperator()
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidServer))
		Expect(vc.Count()).To(BeZero())
	})

	It("trusts a pinned thumbprint, or anything if told to, at a bare host", func() {
		host := strings.TrimSuffix(strings.TrimPrefix(vc.URL(), "https://"), "/sdk")
		pinned := newGroup(vsphere(`caBundle: "", server: "` + host + `", thumbprint: "` + strings.ToLower(vc.Thumbprint()) + `"`))
		insecure := newGroup(vsphere(`caBundle: "", insecure: true`))
		insecure.Name = "insecure"
		startOperator()
		Eventually(latest(create(pinned))).Should(beReady())
		Eventually(latest(create(insecure))).Should(beReady())
	})

	It("says that a standalone ESXi host cannot clone", func() {
		esxi := must(vcenter.StartESXi(ctx))
		DeferCleanup(esxi.Close)
		group := newGroup()
		group.Spec.Provider.VSphere = esxi.Spec()
		startOperator()
		Eventually(latest(create(group))).Should(beStalled(v1alpha1.ReasonInvalidServer, "standalone ESXi"))
	})

	It("names the keys that its Secret lacks, and notices when they are added", func() {
		edit(sandbox.Credentials(), func(s *corev1.Secret) { s.Data = nil })
		group := create(newGroup())
		startOperator()
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidCredentials, "username and password"))
		edit(sandbox.Credentials(), func(s *corev1.Secret) { s.Data = sandbox.Credentials().Data })
		Eventually(latest(group)).Should(beReady())
	})

	It("notices by itself what was fixed in vCenter", func() {
		group := create(newGroup(vsphere("folder: later")))
		startOperator()
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidPlacement))
		must(must(must(vc.Finder(ctx)).DefaultFolder(ctx)).CreateFolder(ctx, "later"))
		Eventually(overTime(10*time.Second, current(group))).Should(beReady())
	})

	It("refuses another vCenter, where its machines would seem to be gone", func() {
		group := create(newGroup())
		startOperator()
		mn := readyNode("a")
		other, _ := startVCenter()
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere = other.Spec() })
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidServer, "Point it back"))
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidServer))

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Provider.VSphere = vc.Spec() })
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})

	Context("that is deleted while nodes use it", func() {
		var (
			op *operator
			mn *v1alpha1.ManagedNode
		)
		ownSecrets := func() []corev1.Secret {
			var list corev1.SecretList
			Expect(k8s.List(ctx, &list, client.InNamespace(sandbox.Namespace))).To(Succeed())
			return list.Items
		}
		BeforeEach(func() {
			group := create(newGroup())
			op = startOperator()
			mn = readyNode("a")
			vc.ResetCalls()
			deleteAll(group)
			Eventually(gone(group)).Should(BeTrue())
			Eventually(latest(mn)).Should(haveCondition(ready, "True", v1alpha1.ReasonNodeReady, "Apply the group again"))
		})

		It("can be applied again, and keeps them", func() {
			group := create(newGroup())
			Eventually(latest(group)).Should(And(beReady(), HaveField("Status.Nodes", BeEquivalentTo(1)), HaveField("Status.Orphans", BeEmpty())))
			Eventually(latest(mn)).Should(And(
				HaveField("Status.Message", "Node a is Ready"), haveCondition(v1alpha1.ConditionUpToDate, "True", v1alpha1.ReasonMatchesSpec)))
			Eventually(ownSecrets).Should(ConsistOf(HaveField("Name", "vsphere")))
			Expect(vc.ChangesMade()).To(BeEmpty())
			readyNode("b")
		})

		It("makes no new machines, still destroys those of deleted nodes after a restart, and leaves nothing", func() {
			op.stop()
			startOperator()
			late := create(newNode("late"))
			Eventually(latest(late)).Should(beStalled(v1alpha1.ReasonGroupNotReady, "deleted"))
			Expect(get(mn)).To(beReady())

			deleteAll(mn, late)
			Eventually(gone(mn)).Should(BeTrue())
			Expect(vc.VMs()).To(BeEmpty())
			Eventually(overTime(time.Second, ownSecrets)).Should(ConsistOf(HaveField("Name", "vsphere")))
			Eventually(func() ([]string, error) { return vc.Sessions(ctx) }).Should(BeEmpty())
		})
	})

	It("stays, and says why, for as long as it cannot be saved for its nodes", func() {
		group, op := create(newGroup()), startOperator()
		readyNode("a")
		op.refuse.Store(new(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/secrets") }))
		deleteAll(group)
		Eventually(latest(group)).Should(waitFor(v1alpha1.ReasonGroupInUse, "refused by the test"))
		op.refuse.Store(nil)
		Eventually(overTime(time.Second, gone(group))).Should(BeTrue())
	})

	It("has no finalizer after its last node", func() {
		group := create(newGroup())
		startOperator()
		deleteAll(readyNode("a"))
		Eventually(latest(group)).Should(And(HaveField("Finalizers", BeEmpty()), HaveField("Status.Nodes", BeZero())))
	})
})

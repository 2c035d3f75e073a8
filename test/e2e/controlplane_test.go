package e2e

import (
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/guest"
)

// etcdTimeout allows for etcd, which refuses a change for five seconds after the last.
const etcdTimeout = time.Minute

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

func startPlane(group *v1alpha1.NodeGroup, o controlplane.Options) *controlplane.Plane {
	plane := must(cluster.StartPlane(ctx, fleet, group, o))
	DeferCleanup(func() error {
		fleet.Stop()
		return plane.Stop()
	})
	create(group)
	return plane
}

func newServer(host int, spec ...string) *v1alpha1.ManagedNode {
	return newNode(fmt.Sprint("cp-", host), append(spec, "controlPlane: true", fmt.Sprintf("networks: [{network: VM Network, address: 10.0.0.%d/24}]", host))...)
}

func readyServer(spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := create(newServer(21, spec...))
	Eventually(latest(mn), etcdTimeout).Should(beReady())
	return mn
}

func voters(plane *controlplane.Plane) (names []string) {
	for _, m := range must(plane.Members(ctx)) {
		if !m.Learner {
			names = append(names, m.Name)
		}
	}
	return names
}

var _ = Describe("A control-plane node", func() {
	certificates := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-certs"}}
	pki := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "control-plane"}}

	It("is Ready only as a voter, gets no key in its user data, and leaves etcd before it powers off", func() {
		plane := startPlane(newGroup(), controlplane.Options{Seeds: 2})
		plane.SetFault(controlplane.StaysLearner)
		startOperator()
		mn := create(newServer(21))
		Eventually(latest(mn), etcdTimeout).Should(waitFor(v1alpha1.ReasonWaitingForMember, "not a healthy voter"))
		Expect(string(must(vmOf(mn).GuestInfo("userdata")))).To(And(ContainSubstring("certificateKey"), Not(ContainSubstring("PRIVATE KEY"))))
		Expect(get(certificates).Data).To(And(HaveLen(8), HaveEach(Not(ContainSubstring("BEGIN")))))

		plane.SetFault(controlplane.None)
		settle(mn)
		Expect(voters(plane)).To(ConsistOf("seed-1", "seed-2", mn.Name))
		Expect(gone(certificates)()).To(BeTrue())
		Expect(tokens()).To(BeEmpty())
		Expect(get(nodeOf(mn))).To(And(
			HaveField("Labels", And(HaveKeyWithValue(controlPlaneRole, ""), HaveKeyWithValue("master", "true"), Not(HaveKey("worker")))),
			HaveField("Spec.Taints", ConsistOf(HaveField("Key", controlPlaneRole)))))

		By("following allowDeployment")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.AllowDeployment = true })
		Eventually(latest(nodeOf(mn))).Should(HaveField("Spec.Taints", BeEmpty()))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.AllowDeployment = false })
		Eventually(latest(nodeOf(mn))).Should(HaveField("Spec.Taints", HaveLen(1)))

		By("waiting while the quorum needs it")
		Expect(plane.Lead(ctx, mn.Name)).To(Succeed())
		restart := plane.Crash("seed-2")
		deleteAll(mn)
		// If it was the leader, the operator first meets an election, and looks again later.
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(beStalled(v1alpha1.ReasonQuorumAtRisk, "seed-2"))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		By("handing the leadership over, and leaving")
		Expect(restart()).To(Succeed())
		Eventually(overTime(time.Second, gone(mn)), etcdTimeout, 200*time.Millisecond).Should(BeTrue())
		Expect(voters(plane)).To(ConsistOf("seed-1", "seed-2"))
		Expect(plane.Lost()).To(BeEmpty())
		Expect(plane.Write(ctx)).To(Succeed())
		Expect(vc.VMs()).To(BeEmpty())
	})

	It("is kept as the last member, even when its deletion is forced", func() {
		plane := startPlane(newGroup(), controlplane.Options{Seeds: 1})
		startOperator()
		mn := readyServer()
		Expect(plane.Lead(ctx, mn.Name)).To(Succeed())
		Expect(plane.Remove(ctx, "seed-1")).To(Succeed())
		edit(mn, func(m *v1alpha1.ManagedNode) {
			m.Annotations = map[string]string{v1alpha1.ForceDeleteAnnotation: "true"}
		})
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonQuorumAtRisk, "last member"))
		pass(time.Hour, 5*time.Minute)
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
	})

	It("is resized only where the quorum can spare it, and replaced by leaving and joining", func() {
		plane := startPlane(newGroup("updatePolicy: InPlace"), controlplane.Options{Seeds: 2})
		startOperator()
		mn := readyServer()
		restart := plane.Crash("seed-2")
		setCPUs(mn, 4)
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonQuorumAtRisk, "seed-2")))
		Expect(restart()).To(Succeed())
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(haveCPUs(4))

		edit(mn, rebuild)
		Eventually(latest(mn)).Should(haveUpdate(v1alpha1.ActionReplace, "nic"))
		approve(mn)
		Eventually(latest(mn), etcdTimeout).Should(beUpToDate())
		Expect(voters(plane)).To(ConsistOf("seed-1", "seed-2", mn.Name))
		Expect(plane.Lost()).To(HaveLen(1), "only the resize may stop a voter")
	})

	It("that failed after adding its member takes that with it, and the next one joins", func() {
		plane := startPlane(newGroup(), controlplane.Options{Seeds: 3})
		plane.SetFault(controlplane.NeverStarts)
		startOperator()
		failed := create(newServer(21))
		Eventually(latest(failed), etcdTimeout).Should(beStalled(v1alpha1.ReasonJoinFailed, "etcd did not start"))
		Expect(plane.Members(ctx)).To(ContainElement(And(HaveField("Name", ""), HaveField("Peer", ContainSubstring("10.0.0.21")))))

		plane.SetFault(controlplane.None)
		next := create(newServer(22))
		Eventually(latest(next)).Should(waitFor(v1alpha1.ReasonWaitingForTurn, failed.Name))
		deleteAll(failed)
		Eventually(latest(next), etcdTimeout).Should(beReady())
		Expect(plane.Members(ctx)).To(And(HaveLen(4), HaveEach(HaveField("Learner", false))))
	})

	It("joins and leaves by itself, across groups and restarts", func() {
		group := newGroup()
		plane := startPlane(group, controlplane.Options{Seeds: 1})
		create(&v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: group.Spec})
		op := startOperator()
		nodes := []*v1alpha1.ManagedNode{create(newServer(21)), create(newServer(22)), create(newServer(23, "nodegroup: other"))}
		var restarts atomic.Int32
		// count has a node as changing from its create request to its promotion, and from its cordon to its end.
		count := func() (settled int) {
			var list v1alpha1.ManagedNodeList
			Expect(k8s.List(ctx, &list)).To(Succeed())
			changing := 0
			for _, mn := range list.Items {
				if record := mn.Status.Machine; record != nil && (record.PromotedAt == nil || mn.Status.Deletion.DrainStartedAt != nil) {
					changing++
				} else if record != nil {
					settled++
				}
			}
			if changing > 1 {
				StopTrying(fmt.Sprint(changing, " nodes are changing at once")).Now()
			}
			if changing == 1 && settled == 1 && restarts.Add(1) == 1 {
				op.stop()
				op = startOperator()
			}
			return settled
		}
		Eventually(count, 2*etcdTimeout).Should(Equal(3))
		Expect(voters(plane)).To(HaveLen(4))
		restarts.Store(0)
		deleteAll(nodes[0], nodes[1], nodes[2])
		Eventually(func() int { return count() + len(vc.VMs()) }, 2*etcdTimeout).Should(BeZero())
		Expect(restarts.Load()).NotTo(BeZero())
		Expect(voters(plane)).To(ConsistOf("seed-1"))
		Expect(plane.Lost()).To(BeEmpty())
	})

	It("says what is missing before a machine is made, and joins a month-old cluster", func() {
		group := newGroup()
		plane := startPlane(group, controlplane.Options{Seeds: 1})
		config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}}
		good, goodConfig := get(pki).Data, get(config).Data
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.ControlPlane = nil })
		remove(pki)
		startOperator()
		mn := create(newServer(21))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.controlPlane", "workers only"))
		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.ControlPlane = group.Spec.ControlPlane })
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonSecretNotFound, "control-plane"))

		broken := plane.Secret(pki.Namespace, pki.Name)
		delete(broken.Data, "sa.key")
		create(broken)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidControlPlane, "lacks sa.key"))
		edit(pki, func(s *corev1.Secret) {
			s.Data["sa.key"], s.Data["ca.crt"], s.Data["ca.key"] = good["sa.key"], good["etcd-ca.crt"], good["etcd-ca.key"]
		})
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidControlPlane, "not this cluster's"))
		edit(config, func(c *corev1.ConfigMap) { c.Data["ClusterConfiguration"] = "clusterName: kubernetes" })
		edit(pki, func(s *corev1.Secret) { s.Data = good })
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidControlPlane, "controlPlaneEndpoint"))

		By("waiting out an upload that kubeadm made")
		upload := create(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "upload"},
			StringData: map[string]string{"expiration": clock.Now().Add(2 * time.Hour).Format(time.RFC3339)},
		})
		stale := certificates.DeepCopy()
		stale.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: upload.Name, UID: upload.UID}}
		create(stale)
		edit(config, func(c *corev1.ConfigMap) { c.Data = goodConfig })
		Eventually(overTime(time.Second, current(mn))).Should(waitFor(v1alpha1.ReasonWaitingForTurn, "kubeadm-certs"))
		Expect(vc.VMs()).To(BeEmpty())
		tick(30 * 24 * time.Hour)
		Eventually(latest(mn), etcdTimeout).Should(beReady())
	})

	DescribeTable("joins and leaves", func(o controlplane.Options, onVSphere bool) {
		group := newGroup()
		if !onVSphere {
			group = onBizfly().group
		}
		plane := startPlane(group, o)
		startOperator()
		mn := readyServer("allowDeployment: true")
		Expect(get(nodeOf(mn))).To(And(HaveField("Labels", HaveKey(controlPlaneRole)), HaveField("Spec.Taints", BeEmpty())))
		if !o.External {
			Expect(voters(plane)).To(HaveLen(3))
		}

		By("waiting for a peer that is not Ready")
		seed := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "seed-1"}}
		setReady := func(status corev1.ConditionStatus) {
			node := get(seed)
			node.Status.Conditions[0].Status = status
			Expect(k8s.Status().Update(ctx, node)).To(Succeed())
		}
		setReady(corev1.ConditionUnknown)
		deleteAll(mn)
		if o.External || o.Program != "" {
			Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonQuorumAtRisk))
		}
		setReady(corev1.ConditionTrue)
		Eventually(overTime(time.Second, gone(mn)), etcdTimeout, 200*time.Millisecond).Should(BeTrue())
		if !o.External {
			Expect(voters(plane)).To(HaveLen(2))
		}
		Expect(plane.Lost()).To(BeEmpty())
	},
		Entry("by kubeadm with an external etcd", controlplane.Options{Seeds: 1, External: true}, true),
		Entry("by kubeadm on Bizfly", controlplane.Options{Seeds: 2}, false),
		Entry("as an rke2 server", controlplane.Options{Program: "rke2", Seeds: 2}, true),
		Entry("as a k3s server", controlplane.Options{Program: "k3s", Seeds: 2}, true),
		Entry("as a k3s server with a datastore", controlplane.Options{Program: "k3s", Seeds: 1, External: true}, true),
	)

	DescribeTable("is neither replaced nor deleted as one of two embedded members, until there is a third", func(program string) {
		plane := startPlane(newGroup(), controlplane.Options{Program: program, Seeds: 1})
		startOperator()
		mn := readyServer()
		edit(mn, rebuild)
		Eventually(latest(mn)).Should(haveUpdate(v1alpha1.ActionReplace, "nic"))
		approve(mn)
		Eventually(latest(mn)).Should(beOutOfDate(v1alpha1.ReasonQuorumAtRisk, "Add a third"))
		deleteAll(mn)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonQuorumAtRisk, "Add a third"))
		Expect(get(nodeOf(mn)).Annotations).NotTo(HaveKey("etcd." + program + ".cattle.io/remove"))
		Expect(plane.Write(ctx)).To(Succeed())

		third := create(newServer(22))
		Eventually(latest(third), etcdTimeout).Should(beReady())
		Eventually(overTime(time.Second, gone(mn)), etcdTimeout, 200*time.Millisecond).Should(BeTrue())
		Expect(voters(plane)).To(ConsistOf("seed-1", third.Name))
		Expect(plane.Write(ctx)).To(Succeed())
	}, Entry("on k3s", "k3s"), Entry("on rke2", "rke2"))

	It("is promoted and loses its server token as a healthy voter, although its guest reported a failure", func() {
		startPlane(newGroup(), controlplane.Options{Program: "k3s", Seeds: 2}).SetFault(controlplane.ReportsFailure)
		startOperator()
		mn := create(newServer(21))
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 200*time.Millisecond).Should(And(
			beReady(), HaveField("Status.Machine.PromotedAt", Not(BeNil())), HaveField("Status.ControlPlaneTurn", false)))
		Eventually(func() string {
			data, _ := vmOf(mn).GuestInfo("userdata") // Wiped user data may be absent.
			return string(data)
		}).ShouldNot(ContainSubstring(controlplane.ServerToken))
	})

	It("is not made for a k3s cluster on SQLite", func() {
		startPlane(newGroup(), controlplane.Options{Program: "k3s", Seeds: 1, External: true})
		edit(pki, func(s *corev1.Secret) { delete(s.Data, "datastore-endpoint") })
		startOperator()
		Eventually(latest(create(newServer(21)))).Should(beStalled(v1alpha1.ReasonInvalidControlPlane, "SQLite"))
	})

	It("tells an external command its role, and gives it the datastore", func() {
		group := newGroup("bootstrap: {external: {endpoint: 'api.example.test:6443', configPath: /etc/join.yaml, command: [join]}}", "controlPlane: {secret: control-plane}")
		secret := pki.DeepCopy()
		secret.StringData = map[string]string{"token": controlplane.ServerToken, "datastore-endpoint": "https://etcd.example.test:2379", "datastore.crt": "certificate"}
		create(secret)
		create(group)
		fleet.Hold(guest.BeforeBoot)
		startOperator()
		mn := create(newServer(21))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		Expect(string(must(vmOf(mn).GuestInfo("userdata")))).To(And(
			ContainSubstring("CONTROL_PLANE=true"), ContainSubstring(controlplane.ServerToken), ContainSubstring("datastore-certfile")))
	})

	It("is refused by name where the cloud runs the control plane", func() {
		startOperator()
		for name, group := range map[string]*v1alpha1.NodeGroup{"bke": onBKE().group, "cce": onCCE().group} {
			group.Name = name
			create(group)
			Eventually(latest(create(newNode(name, "nodegroup: "+name, "controlPlane: true")))).Should(beStalled(v1alpha1.ReasonUnsupported, "spec.controlPlane", "runs the control plane itself"))
		}
	})
})

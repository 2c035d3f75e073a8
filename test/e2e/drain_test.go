package e2e

import (
	"cmp"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func runPod(name string, on *v1alpha1.ManagedNode, edits ...func(*corev1.Pod)) *corev1.Pod {
	GinkgoHelper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: cmp.Or(on.Status.NodeName, on.Name), Containers: []corev1.Container{{Name: "app", Image: "images.test/app"}}},
	}
	for _, edit := range edits {
		edit(pod)
	}
	Eventually(latest(create(pod))).Should(HaveField("Status.Phase", corev1.PodRunning))
	return pod
}

func lingering(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, guest.LingerAnnotation, "")
}

func stopLingering(pod *corev1.Pod) { delete(pod.Annotations, guest.LingerAnnotation) }

func ofDaemonSet(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "1", Controller: new(true)}}
}

// protect gives a pod a budget that allows no disruption.
func protect(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	return create(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name + "-budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
	})
}

// attach gives a pod a volume that is attached to mn.
func attach(volume string, mn *v1alpha1.ManagedNode) (func(*corev1.Pod), *storagev1.VolumeAttachment) {
	create(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: volume},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	})
	mount := func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume}}}}
	}
	return mount, create(&storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "csi-" + volume},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: "csi.test", NodeName: mn.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	})
}

var _ = Describe("The drain", func() {
	var (
		group *v1alpha1.NodeGroup
		op    *operator
		mn    *v1alpha1.ManagedNode
	)
	BeforeEach(func() {
		group, op = create(newGroup()), startOperator()
		mn = readyNode("a")
		vc.ResetCalls()
	})
	expectRunningFor := func(d time.Duration) {
		GinkgoHelper()
		pass(d, d/20)
		Expect(vc.ChangesMade()).To(BeEmpty())
	}
	expectGone := func() {
		GinkgoHelper()
		Eventually(overTime(time.Second, gone(mn))).Should(BeTrue())
		Expect(vc.VMs()).NotTo(ContainElement(HaveField("Name", mn.Name)))
	}

	It("cordons, evicts, waits for the pods, and only then shuts down", func() {
		app, agent := runPod("app", mn, lingering), runPod("agent", mn, ofDaemonSet)
		deleteAll(mn)
		Eventually(latest(mn)).Should(And(waitFor(v1alpha1.ReasonDraining, "default/app"), HaveField("Status.Phase", v1alpha1.PhaseDraining)))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeTrue())
		Expect(get(app).DeletionTimestamp).NotTo(BeNil())
		expectRunningFor(time.Hour)
		Expect(get(agent).DeletionTimestamp).To(BeNil())

		edit(app, stopLingering)
		expectGone()
		Expect(vc.ChangesMade()).To(Equal([]string{vcenter.Shutdown, vcenter.Destroy}))
		Expect(gone(agent)()).To(BeTrue())
	})

	It("of a dead node ends within two minutes, and forces pods out only once the VM is off", func() {
		app := runPod("app", mn, func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
		attach("never-unmounted", mn)
		vc.IgnoreShutdown()
		fleet.Halt(guestID(vmOf(mn)))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonNodeNotReady))

		began := clock.Now()
		deleteAll(mn)
		Eventually(overTime(time.Second, func() bool {
			if gone(app)() {
				Expect(vc.VMs()).NotTo(ContainElement(HaveField("PoweredOn", true)))
			}
			return gone(mn)()
		})).Should(BeTrue())
		Expect(clock.Since(began)).To(BeNumerically("<", 2*time.Minute))
		Expect(vc.ChangesMade()).To(Equal([]string{vcenter.Shutdown, vcenter.PowerOff, vcenter.Destroy}))
		Expect(gone(app)()).To(BeTrue())
	})

	Context("that a budget blocks", func() {
		var (
			app    *corev1.Pod
			budget *policyv1.PodDisruptionBudget
		)
		BeforeEach(func() {
			app = runPod("app", mn)
			budget = protect(app)
			deleteAll(mn)
			Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDrainBlocked, "default/app", "app-budget", v1alpha1.ForceDeleteAnnotation))
		})

		It("keeps the VM for as long as it takes, while other nodes come and go", func() {
			expectRunningFor(48 * time.Hour)
			other := readyNode("b")
			deleteAll(other)
			Eventually(gone(other)).Should(BeTrue())
			Expect(get(app).DeletionTimestamp).To(BeNil())
			deleteAll(budget)
			expectGone()
		})

		It("yields to force-delete", func() {
			edit(mn, force)
			expectGone()
		})

		It("yields to a timeout that is set afterwards", func() {
			edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.Timeouts.Drain = duration(10 * time.Minute) })
			attach("data", mn)
			expectRunningFor(9 * time.Minute)
			Expect(get(app).DeletionTimestamp).To(BeNil())
			Eventually(overTime(5*time.Second, current(mn))).Should(waitFor(v1alpha1.ReasonWaitingForVolumes))
			Eventually(gone(app)).Should(BeTrue())
			Expect(vc.ChangesMade()).To(BeEmpty())
			tick(5 * time.Minute)
			expectGone()
		})

		It("is undone by Retain", func() {
			edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain })
			Eventually(gone(mn)).Should(BeTrue())
			Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
			Expect(vc.ChangesMade()).To(BeEmpty())
		})
	})

	It("does not chase a pod that tolerates the cordon and comes back", func() {
		app := runPod("app", mn, lingering)
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDraining, "default/app"))
		awaitNextSecond(*get(mn).Status.Deletion.DrainStartedAt)
		runPod("again", mn, lingering, func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} })
		edit(app, stopLingering)
		expectGone()
	})

	Context("that pods join after it has begun", func() {
		var app *corev1.Pod
		ofReplicaSet := func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "1", Controller: new(true)}}
		}
		BeforeEach(func() {
			app = runPod("app", mn, lingering, ofReplicaSet)
			deleteAll(mn)
			Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDraining, "default/app"))
			awaitNextSecond(*get(mn).Status.Deletion.DrainStartedAt)
		})

		It("does not chase one that its controller pins to the Node", func() {
			runPod("again", mn, lingering, ofReplicaSet)
			edit(app, stopLingering)
			expectGone()
		})

		It("still evicts one that the scheduler has put there", func() {
			late := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "late"}, Spec: corev1.PodSpec{Containers: app.Spec.Containers}}
			lingering(late)
			ofReplicaSet(late)
			binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: late.Name}, Target: corev1.ObjectReference{Name: mn.Name}}
			Expect(k8s.SubResource("binding").Create(ctx, create(late), binding)).To(Succeed())
			Eventually(overTime(time.Second, current(late))).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		})

		It("waits for none that comes after the timeout", func() {
			edit(group, func(g *v1alpha1.NodeGroup) {
				g.Spec.Timeouts = v1alpha1.Timeouts{Drain: duration(time.Second), Shutdown: duration(time.Hour)}
			})
			awaitNextSecond(metav1.NewTime(get(mn).Status.Deletion.DrainStartedAt.Add(time.Second)))
			again := runPod("again", mn, lingering, func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
			edit(app, stopLingering)
			expectGone()
			Expect(gone(again)()).To(BeTrue())
		})
	})

	It("lists no VolumeAttachments while it waits", func() {
		lists := func() []string {
			return regexp.MustCompile(`apiserver_request_total.*"volumeattachments".*"LIST".*`).FindAllString(must(cluster.Kubectl(ctx, "", "get", "--raw=/metrics")), -1)
		}
		attach("data", mn)
		Expect(k8s.List(ctx, &storagev1.VolumeAttachmentList{})).To(Succeed())
		Eventually(lists).ShouldNot(BeEmpty())
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForVolumes, "csi-data"))
		before := lists()
		expectRunningFor(time.Minute)
		Expect(lists()).To(Equal(before))
	})

	It("asks again for a shutdown whose answer was lost, and does not cut the power", func() {
		vc.IgnoreShutdown()
		vc.LoseReply(vcenter.Shutdown)
		deleteAll(mn)
		Eventually(vc.ChangesMade).Should(Equal([]string{vcenter.Shutdown, vcenter.Shutdown}))
	})

	It("does not wait for a DaemonSet's volume", func() {
		mount, _ := attach("logs", mn)
		runPod("agent", mn, ofDaemonSet, mount)
		deleteAll(mn)
		Eventually(gone(mn)).Should(BeTrue())
	})

	DescribeTable("waits for an evicted pod's volume, and names it", func(end func(*storagev1.VolumeAttachment)) {
		mount, attachment := attach("data", mn)
		runPod("db", mn, mount)
		deleteAll(mn)
		Eventually(overTime(time.Second, current(mn))).Should(waitFor(v1alpha1.ReasonWaitingForVolumes, "csi-data"))
		expectRunningFor(time.Minute)
		end(attachment)
		Eventually(gone(mn)).Should(BeTrue())
	},
		Entry("until it is detached", func(a *storagev1.VolumeAttachment) { deleteAll(a) }),
		Entry("until the timeout", func(*storagev1.VolumeAttachment) { tick(4 * time.Minute) }),
	)

	It("of the operator's own node waits for another Node, moves the operator last, and its successor finishes", func() {
		self := runPod("operator-0", mn, lingering, func(p *corev1.Pod) { p.Namespace = sandbox.Namespace })
		app := runPod("app", mn)
		readyNode("tainted", "taints: [{key: dedicated, effect: NoSchedule}]")
		vc.ResetCalls()
		deleteAll(mn)
		Eventually(overTime(time.Second, current(mn))).Should(beStalled(v1alpha1.ReasonOperatorCannotMove))
		Expect(gone(app)()).To(BeTrue())
		expectRunningFor(time.Hour)
		Expect(get(self).DeletionTimestamp).To(BeNil())

		readyNode("spare")
		Eventually(overTime(time.Second, current(self))).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		op.stop()
		Expect(vmOf(mn).PoweredOn).To(BeTrue())

		edit(self, stopLingering)
		startOperator(func(o *controllers.Options) { o.PodName = "operator-1" })
		expectGone()
	})
})

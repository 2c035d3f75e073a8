package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	vim "github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// interrupt edits mn, lets op die between a step and its record, reverts the edit and starts a successor.
func interrupt(op *operator, mn *v1alpha1.ManagedNode, change func(*v1alpha1.ManagedNode), taken func() bool) {
	GinkgoHelper()
	var lost atomic.Bool
	op.refuse.Store(new(func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/managednodes/"+mn.Name+"/status") && taken() {
			lost.Store(true)
		}
		return lost.Load()
	}))
	before := get(mn).Spec
	edit(mn, change)
	Eventually(overTime(time.Second, lost.Load), etcdTimeout, 100*time.Millisecond).Should(BeTrue())
	op.stop()
	edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec = before })
	startOperator()
}

var _ = Describe("An edit that is reverted", func() {
	caughtUp := func(mn *v1alpha1.ManagedNode) {
		GinkgoHelper()
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(And(beUpToDate(), HaveField("Status.Operation", BeNil())))
	}

	It("during the drain spares the node its reboot", func() {
		create(newGroup("updatePolicy: InPlace"))
		startOperator()
		mn := readyNode("a", "vcpus: 2")
		pod := runPod("app", mn, lingering)
		setCPUs(mn, 4)
		Eventually(latest(pod)).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		setCPUs(mn, 2)
		Eventually(latest(mn)).Should(And(haveCPUs(2), HaveField("Status.Operation", BeNil())))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
		Expect(guestOf(mn).Boots).To(Equal(1))
		edit(pod, stopLingering)
	})

	It("after an unrecorded shutdown leaves no stopped machine", func() {
		create(newGroup("updatePolicy: InPlace"))
		op := startOperator()
		mn := readyNode("a", "vcpus: 2")
		interrupt(op, mn, func(m *v1alpha1.ManagedNode) { m.Spec.VCPUs = 4 }, func() bool { return vc.Count(vcenter.Shutdown) > 0 })
		caughtUp(mn)
		Expect(vmOf(mn)).To(And(HaveField("PoweredOn", true), HaveField("CPUs", int32(2))))
	})

	It("after an unrecorded destruction leaves no node without a machine", func() {
		h := onCCE()
		h.group.Spec.UpdatePolicy = v1alpha1.UpdatePolicyReplace
		create(h.group)
		op := startOperator()
		mn := joined("a")
		interrupt(op, mn, rebuild, func() bool { return h.cloud.Count(iaas.Delete) > 0 })
		caughtUp(mn)
		Expect(get(mn).Status.ProviderID).NotTo(Equal(mn.Status.ProviderID))
		Expect(h.cloud.Machines()).To(HaveLen(1))
		destroy(mn)
	})

	It("after an unrecorded removal from etcd leaves no control-plane node without a member", func() {
		plane := startPlane(newGroup("updatePolicy: Replace"), controlplane.Options{Seeds: 2})
		op := startOperator()
		mn := readyServer()
		// etcd must take the first attempt, since a refused one is recorded.
		Consistently(voters, 6*time.Second, time.Second).WithArguments(plane).Should(HaveLen(3))
		interrupt(op, mn, rebuild, func() bool {
			members, err := plane.Members(ctx)
			return err == nil && len(members) == 2
		})
		caughtUp(mn)
		Expect(voters(plane)).To(ConsistOf("seed-1", "seed-2", mn.Name))
	})

	DescribeTable("while the cloud rejects the first step still cancels a replacement", func(reason string, start func() (group *v1alpha1.NodeGroup, fix func())) {
		group, fix := start()
		group.Spec.UpdatePolicy = v1alpha1.UpdatePolicyReplace
		create(group)
		startOperator()
		mn := joined("a")
		edit(mn, rebuild)
		Eventually(latest(mn)).Should(haveCondition(ready, "False", reason))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.Networks = nil })
		caughtUp(mn)
		Expect(get(mn).Status.ProviderID).To(Equal(mn.Status.ProviderID))
		fix()
		destroy(mn)
	},
		Entry("on vSphere", v1alpha1.ReasonUnauthorized, func() (*v1alpha1.NodeGroup, func()) {
			return newGroup(), vc.Refuse(vcenter.Shutdown, &vim.NoPermission{PrivilegeId: "VirtualMachine.Interact.PowerOff"})
		}),
		Entry("on Bizfly", v1alpha1.ReasonThrottled, func() (*v1alpha1.NodeGroup, func()) {
			h := onBizfly()
			h.cloud.Fail(bizfly.ServerAction, http.StatusTooManyRequests)
			return h.group, func() { h.cloud.Fail(bizfly.ServerAction, 0) }
		}),
		Entry("on CCE", v1alpha1.ReasonThrottled, func() (*v1alpha1.NodeGroup, func()) {
			h := onCCE()
			return h.group, refuseDeletes(h.cloud, http.StatusTooManyRequests)
		}),
	)
})

var _ = Describe("A reboot", func() {
	// stopAt ends op before it can write a status that has field.
	stopAt := func(op *operator, field string, act func()) {
		GinkgoHelper()
		var reached atomic.Bool
		op.refuse.Store(new(func(r *http.Request) bool {
			if carries(r, field) {
				reached.Store(true)
			}
			return reached.Load()
		}))
		act()
		Eventually(overTime(time.Second, reached.Load)).Should(BeTrue())
		op.stop()
	}

	It("that follows a failed one shuts the guest down again", func() {
		create(newGroup("updatePolicy: InPlace"))
		op := startOperator()
		mn := readyNode("a")
		fix := vc.FailTask(vcenter.Reconfigure, &vim.InsufficientCpuResourcesFault{}, "no such host")
		stopAt(op, "resumedAt", func() { setCPUs(mn, 64) })
		fix()
		setCPUs(mn, 4)
		startOperator()
		Eventually(overTime(time.Second, current(mn))).Should(haveCPUs(4))
		Expect([]int{vc.Count(vcenter.Shutdown), vc.Count(vcenter.PowerOff)}).To(Equal([]int{2, 0}))
	})

	// deleteStopped deletes a node whose machine a reboot has stopped, while no operator runs.
	deleteStopped := func(op *operator, mn *v1alpha1.ManagedNode) {
		GinkgoHelper()
		stopAt(op, "shutdownAt", func() { setCPUs(mn, 4) })
		Eventually(func() bool { return vmOf(mn).PoweredOn }).Should(BeFalse())
		deleteAll(mn)
	}

	It("ends before a deletion releases the machine, also after an outage", func() {
		create(newGroup("updatePolicy: InPlace"))
		op := startOperator()
		mn := readyNode("a", "deletionPolicy: Retain")
		deleteStopped(op, mn)
		setSecretPassword("wrong")
		startOperator()
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidCredentials))
		setSecretPassword(vcenter.Password)
		Eventually(overTime(time.Second, gone(mn))).Should(BeTrue())
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())
	})

	DescribeTable("that cannot end blocks a Retain deletion for ten minutes only", func(obstruct func()) {
		create(newGroup("updatePolicy: InPlace"))
		op := startOperator()
		mn := readyNode("a", "deletionPolicy: Retain")
		deleteStopped(op, mn)
		obstruct()
		startOperator()
		Eventually(overTime(20*time.Second, gone(mn))).Should(BeTrue())
		Expect(clock.Since(get(nodeOf(mn)).CreationTimestamp.Time)).To(BeNumerically(">=", 10*time.Minute))
		Expect(vc.VMs()).To(HaveLen(1))
	},
		Entry("when the cloud cannot be read", func() { setSecretPassword("wrong") }),
		Entry("when the machine will not start", func() { vc.FailTask(vcenter.PowerOn, &vim.InsufficientCpuResourcesFault{}, "no such host") }),
	)

	It("of a protected control-plane node keeps its turn through a deletion and an outage", func() {
		startPlane(newGroup("updatePolicy: InPlace"), controlplane.Options{Seeds: 2})
		op := startOperator()
		mn := readyServer("deletionProtection: true")
		deleteStopped(op, mn)
		setSecretPassword("wrong")
		startOperator()
		Eventually(latest(mn)).Should(And(beStalled(v1alpha1.ReasonInvalidCredentials), HaveField("Status.ControlPlaneTurn", true)))
		setSecretPassword(vcenter.Password)
		Eventually(overTime(time.Second, current(mn)), etcdTimeout, 100*time.Millisecond).Should(beStalled(v1alpha1.ReasonDeletionProtected))
		Expect(vmOf(mn)).To(And(HaveField("PoweredOn", true), HaveField("CPUs", int32(4))))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain })
		Eventually(gone(mn)).Should(BeTrue())
	})
})

package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("Repair", func() {
	var a, b *v1alpha1.ManagedNode
	BeforeEach(func() {
		create(newGroup("repair: {after: 5m}"))
		startOperator()
		a, b = readyNode("a"), readyNode("b")
		vc.ResetCalls()
	})
	becomeUnhealthy := func(mn *v1alpha1.ManagedNode) {
		GinkgoHelper()
		Eventually(latest(mn)).Should(HaveField("Status.Repair.UnhealthySince", Not(BeNil())))
	}

	It("waits, and then powers a machine on", func() {
		Expect(vcenter.Await(vmOf(a).PowerOff(ctx))).To(Succeed())
		becomeUnhealthy(a)
		pass(4*time.Minute, 20*time.Second)
		Expect(vc.ChangesMade()).To(BeEmpty())
		Eventually(overTime(10*time.Second, current(a))).Should(beReady())
		Expect(vc.ChangesMade()).To(HaveExactElements(vcenter.PowerOn))
	})

	It("resets a machine, and replaces it if that does not help", func() {
		release := fleet.Hold(guest.BeforeBoot)
		fleet.Halt(guestID(vmOf(a)))
		becomeUnhealthy(a)
		Eventually(overTime(10*time.Second, vc.ChangesMade)).Should(HaveExactElements(vcenter.Reset))
		Eventually(overTime(10*time.Second, calls(vcenter.Clone))).Should(Equal(1))
		release()
		Eventually(latest(a)).Should(And(beUpToDate(), HaveField("Status.ProviderID", Not(Equal(a.Status.ProviderID)))))
		Expect(vc.VMs()).To(HaveLen(2))
	})

	It("replaces a machine that is gone, but not while the cloud cannot be read", func() {
		vm := vmOf(a)
		remove(sandbox.Credentials())
		Expect(vcenter.Await(vm.PowerOff(ctx))).To(Succeed())
		Expect(vcenter.Await(vm.Destroy(ctx))).To(Succeed())
		becomeUnhealthy(a)
		pass(time.Hour, 5*time.Minute)
		Expect(get(a).Status.Operation).To(BeNil())
		create(sandbox.Credentials())
		Eventually(overTime(5*time.Second, current(a))).Should(beUpToDate())
		Expect(get(nodeOf(a)).Spec.ProviderID).To(Equal("vsphere://" + vmOf(a).UUID))
	})

	It("stops when too much of the group is unhealthy", func() {
		for _, mn := range []*v1alpha1.ManagedNode{a, b} {
			Expect(vcenter.Await(vmOf(mn).PowerOff(ctx))).To(Succeed())
			becomeUnhealthy(mn)
		}
		Eventually(overTime(time.Minute, current(a))).Should(HaveField("Status.Message", ContainSubstring("2 nodes of the group are unhealthy")))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(vcenter.Await(vmOf(b).PowerOn(ctx))).To(Succeed())
		Eventually(overTime(5*time.Second, current(a))).Should(beReady())
	})
})

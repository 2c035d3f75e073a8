package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// interfaceOn returns how the guest configured the card that the VM has on a network.
func interfaceOn(mn *v1alpha1.ManagedNode, network string) guest.Interface {
	GinkgoHelper()
	var nic vcenter.NIC
	Expect(vmOf(mn).NICs).To(ContainElement(HaveField("Network", network), &nic))
	return guestOf(mn).Interfaces[nic.MAC]
}

var _ = Describe("Networks", func() {
	It("get their own addresses, in whatever order vCenter lists five cards, and nothing is renamed by default", func() {
		create(newGroup())
		release, op := vc.HoldClones(), startOperator()
		mn := create(newNode("a", `networks:
- {network: VM Network, address: 10.0.0.5, netmask: 24}
- {network: VM Private, address: 10.0.1.5, netmask: 255.255.255.0, nic: storage, adapter: e1000e, mac-address: "00:50:56:0A:0B:0C", mtu: 9000}
- {network: DC0_DVPG0, address: 10.0.2.5/24}
- {network: DC0_DVPG1, address: 10.0.3.5/24}
- {network: DC0_NSX0, address: 10.0.4.5/24}`))
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonCreating))
		op.stop()
		release()
		Eventually(vc.VMs).Should(ConsistOf(HaveField("NICs", HaveLen(5))))
		vc.ReverseDevices(vmOf(mn))
		startOperator()
		settle(mn)

		// vCenter turns the opaque network into the port group of the same NSX switch.
		for i, network := range []string{"VM Network", "VM Private", "DC0_DVPG0", "DC0_DVPG1", "DC0_NSXPG0"} {
			Expect(interfaceOn(mn, network).IPs).To(ConsistOf(fmt.Sprintf("10.0.%d.5", i)), network)
			Expect(interfaceOn(mn, network).SetName).To(Equal(map[string]string{"VM Private": "storage"}[network]), network)
		}
		Expect(vmOf(mn).NICs[0].Network).To(Equal("DC0_NSXPG0"), "the cards were recreated")
		Expect(vmOf(mn).NICs).To(ContainElement(And(HaveField("MAC", "00:50:56:0a:0b:0c"), HaveField("Adapter", "VirtualE1000e"))))
		Expect(interfaceOn(mn, "VM Private").MTU).To(Equal(9000))
	})

	It("lease by MAC, and two nodes that report one address both say so until one is gone", func() {
		fleet.SetQuirks(guest.Quirks{Lease: "10.0.0.99"})
		create(newGroup())
		startOperator()
		a := readyNode("a")
		Expect(interfaceOn(a, "VM Network").DHCPIdentifier).To(Equal("mac"))
		b := readyNode("b")
		conflict := func(with string) OmegaMatcher {
			return haveCondition(v1alpha1.ConditionAddressConflict, metav1.ConditionTrue, v1alpha1.ReasonAddressConflict, "ManagedNode "+with, "10.0.0.99")
		}
		Eventually(latest(a)).Should(conflict("b"))
		Eventually(latest(b)).Should(conflict("a"))
		deleteAll(b)
		Eventually(latest(a)).ShouldNot(conflict("b"))
	})

	It("give the Node the primary interface's declared addresses, and status no link-local or CNI address", func() {
		create(newGroup())
		startOperator()
		mn := readyNode("a", `networks: [{network: VM Private, primary: true, address: 192.168.1.5/24, addresses: ["fd00::5/64"]}]`)
		Expect(guestOf(mn).KubeletArgs).To(HaveKeyWithValue("node-ip", "192.168.1.5,fd00::5"))
		Eventually(latest(mn)).Should(HaveField("Status.Addresses", Equal([]string{"192.168.1.5", "fd00::5", interfaceOn(mn, "VM Network").IPs[0]})))
	})

	It("give the Node the lease of a primary interface that is not the first", func() {
		create(newGroup("networks: [{network: VM Network}, {network: VM Private, primary: true}]"))
		startOperator()
		mn := readyNode("a", "networks: [{network: VM Network, address: 10.0.0.82/24, gateway: 10.0.0.1}, {network: VM Private, use-dhcp-routes: false}]")
		Expect(mn.Status.Addresses).To(Equal([]string{interfaceOn(mn, "VM Private").IPs[0], "10.0.0.82"}))
	})

	DescribeTableSubtree("of one name", func(kind string) {
		It("are narrowed to the one that the cluster reaches", func() {
			// A card names a standard network, which its host resolves. The simulator takes the first.
			here, elsewhere := must(vc.AddNetwork(ctx, kind, "vlan/7", "DC0_C0")), must(vc.AddNetwork(ctx, kind, "vlan/7", vcenter.OtherCluster))
			create(newGroup())
			startOperator()
			wrong := create(newNode("wrong", "networks: [{network: "+elsewhere+"}]"))
			Eventually(latest(wrong)).Should(beStalled(v1alpha1.ReasonInvalidNetwork, "cannot be reached"))
			Expect(vmOf(readyNode("a", "networks: [{network: vlan/7}]")).NICs).To(ContainElement(HaveField("NetworkID", here)))
		})

		It("are listed by ID if several remain, cost no VM, and an ID is accepted", func() {
			wanted, other := must(vc.AddNetwork(ctx, kind, "duplicate", "DC0_C0")), must(vc.AddNetwork(ctx, "DistributedVirtualPortgroup", "duplicate", "DC0_C0"))
			create(newGroup())
			startOperator()
			mn := create(newNode("a", "networks: [{network: duplicate}]"))
			Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonInvalidNetwork, other, wanted))
			Expect(vc.ChangesMade()).To(BeEmpty())
			edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec.Networks[0].Network = wanted })
			settle(mn)
			Expect(vmOf(mn).NICs).To(ContainElement(HaveField("NetworkID", wanted)))
		})
	},
		Entry("(standard)", "Network"), Entry("(distributed)", "DistributedVirtualPortgroup"), Entry("(opaque)", "OpaqueNetwork"),
	)
})

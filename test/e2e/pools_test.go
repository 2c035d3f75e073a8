package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
)

var _ = Describe("An address pool", func() {
	const pooled = `
networks:
  - network: VM Network
    gateway: 10.0.0.1
    pools: [{from: 10.0.0.0, to: 10.0.0.5, prefixLength: 24}, {from: "fd00::10", to: "fd00::ff", prefixLength: 64}]`
	first := func(mn *v1alpha1.ManagedNode) string { return get(mn).Status.Addresses[0] }

	It("gives each address once, across groups and beside those written by hand, and says when it is empty", func() {
		other := newGroup(pooled)
		other.Name = "other"
		create(newGroup(pooled))
		create(other)
		create(newNode("waiting", "nodegroup: absent", "networks: [{network: VM Network, address: 10.0.0.3/24}]"))
		nodes := append(createNodes("a", 2), createNodes("b", 1, "nodegroup: other")...)
		startOperator()
		settle(nodes...)
		Expect([]string{first(nodes[0]), first(nodes[1]), first(nodes[2])}).To(ConsistOf("10.0.0.2", "10.0.0.4", "10.0.0.5"))
		Expect(guestOf(nodes[0]).Interfaces).To(HaveEach(And(HaveField("DHCP4", false), HaveField("IPs", ContainElement(HavePrefix("fd00::1"))), HaveField("Routes", HaveLen(1)))))

		taken := first(nodes[0])
		byHand, last := create(newNode("by-hand", "networks: [{network: VM Network, address: "+taken+"/24}]")), create(newNode("last"))
		Eventually(latest(byHand)).Should(beStalled(v1alpha1.ReasonAddressConflict, nodes[0].Name))
		Eventually(latest(last)).Should(beStalled(v1alpha1.ReasonPoolExhausted, "VM Network", "10.0.0.0/24"))
		freed := first(nodes[1])
		deleteAll(nodes[1])
		settle(last)
		Expect(first(last)).To(Equal(freed))
	})

	It("does not give an address again whose claim lost its reply while the cache lags", func() {
		other := newGroup(pooled)
		other.Name = "other"
		a, b := create(newNode("a")), create(newNode("b", "nodegroup: other"))
		op := startOperator()
		Eventually(latest(a)).Should(waitFor(v1alpha1.ReasonGroupNotFound))
		Eventually(latest(b)).Should(waitFor(v1alpha1.ReasonGroupNotFound))

		By("having both wait at the claim, of which the first is written and fails")
		var unlucky atomic.Pointer[string]
		op.refuse.Store(new(func(r *http.Request) bool { return carries(r, "poolAddresses") }))
		create(newGroup(pooled))
		create(other)
		for _, mn := range []*v1alpha1.ManagedNode{a, b} {
			Eventually(latest(mn)).Should(HaveField("Status.Message", ContainSubstring("refused by the test")))
		}
		op.loseReply.Store(new(func(r *http.Request) bool {
			if !carries(r, "poolAddresses") || !unlucky.CompareAndSwap(nil, &r.URL.Path) {
				return false
			}
			op.lag.Lock()
			time.AfterFunc(2*time.Second, op.lag.Unlock)
			return true
		}))
		op.refuse.Store(new(func(r *http.Request) bool { return unlucky.Load() != nil && *unlucky.Load() == r.URL.Path }))
		allocated := func() []v1alpha1.PoolAddress {
			return slices.Concat(get(a).Status.PoolAddresses, get(b).Status.PoolAddresses)
		}
		Eventually(overTime(time.Second, allocated)).Should(HaveLen(4))
		Expect(sets.New(allocated()...)).To(HaveLen(4))
		op.refuse.Store(nil)
		for _, mn := range []*v1alpha1.ManagedNode{a, b} {
			Eventually(overTime(time.Second, current(mn))).Should(beReady())
		}
	})

	It("keeps the addresses of restored nodes, also of one that has no Node yet", func() {
		group := create(newGroup(pooled))
		op := startOperator()
		ready := readyNode("ready")
		release := fleet.Hold(guest.BeforeBoot)
		booting := joining("booting")
		op.stop()
		remove(ready)
		remove(get(booting))
		remove(get(group))

		create(newGroup(pooled))
		startOperator()
		fresh := joining("fresh")
		Expect(first(fresh)).To(Equal("10.0.0.4"))
		Expect(testutil.GatherAndCompare(metrics.Registry, strings.NewReader(`
# HELP managednode_orphans Machines that have this cluster's ownership tag but no ManagedNode.
# TYPE managednode_orphans gauge
managednode_orphans{nodegroup="lab"} 2
`), "managednode_orphans")).To(Succeed())

		ready, booting = create(newNode("ready")), create(newNode("booting"))
		Eventually(latest(group)).Should(And(HaveField("Status.HeldAddresses", BeEmpty()), HaveField("Status.Orphans", BeEmpty())))
		release()
		for address, mn := range map[string]*v1alpha1.ManagedNode{"10.0.0.2": ready, "10.0.0.3": booting} {
			Eventually(latest(mn)).Should(beUpToDate())
			Expect(first(mn)).To(Equal(address))
		}
	})

	It("keeps the address of a retained machine that has no Node", func() {
		create(newGroup(pooled))
		fleet.Hold(guest.BeforeBoot)
		startOperator()
		kept := joining("kept")
		edit(kept, func(m *v1alpha1.ManagedNode) { m.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain })
		destroy(kept)
		Expect(first(joining("next"))).To(Equal("10.0.0.3"))
	})

	It("that is no range of one subnet is refused by name", func() {
		group := create(newGroup("networks: [{network: VM Network, pools: [{from: 10.0.0.9, to: 10.0.1.9, prefixLength: 24}]}]"))
		startOperator()
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.networks[0].pools[0]"))
	})
})

var _ = It("Two separate networks may use one range, but no two nodes have one node IP", func() {
	must(vc.AddNetwork(ctx, "DistributedVirtualPortgroup", "storage", "DC0_C0"))
	create(newGroup())
	startOperator()
	on := func(network string) string { return "networks: [{network: " + network + ", address: 192.168.7.5/24}]" }
	a, b := readyNode("a", on("VM Private")), readyNode("b", on("storage"))
	for name, spec := range map[string]string{"same": on("storage"), "respelled": on("/DC0/network/VM Private"), "primary": on("VM Network")} {
		Eventually(latest(create(newNode(name, spec)))).Should(beStalled(v1alpha1.ReasonAddressConflict, "192.168.7.5"), name)
	}
	for _, mn := range []*v1alpha1.ManagedNode{a, b} {
		Expect(get(mn).Status).To(And(HaveField("Addresses", ContainElement("192.168.7.5")), HaveField("Conditions", Not(ContainElement(HaveField("Type", v1alpha1.ConditionAddressConflict))))))
	}
})

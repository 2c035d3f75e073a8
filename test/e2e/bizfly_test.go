package e2e

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

var _ = DescribeTableSubtree("On Bizfly", func(quirks bizfly.Quirks) {
	var cloud *bizfly.Server
	BeforeEach(func() {
		h := onBizfly()
		cloud = h.cloud
		cloud.SetQuirks(quirks)
		create(h.group)
		startOperator()
	})
	countLeftovers := func(kind string) (n int) {
		for _, name := range cloud.Leftovers() {
			if strings.HasPrefix(name, kind) {
				n++
			}
		}
		return n
	}

	It("failed creates never add ports, and another's unattached port survives", func() {
		foreign := cloud.AddPort(iaas.Network, "a")
		cloud.Fail(bizfly.CreateServer, http.StatusBadRequest)
		mn := create(newNode("a", "networks: [{network: VM Network, address: 10.0.0.80/24}]"))
		Eventually(overTime(20*time.Second, func() int {
			Expect(countLeftovers("port")).To(BeNumerically("<=", 1))
			return cloud.Calls(bizfly.CreateServer)
		})).Should(BeNumerically(">=", 3))
		Expect(cloud.Calls(bizfly.CreatePort)).NotTo(BeZero())
		destroy(mn)
		Expect(cloud.Has(foreign)).To(BeTrue())
	})

	It("a CSI volume is kept, and so is a root volume that no server ever had", func() {
		a := joined("a")
		attached, loose := cloud.AttachVolume(cloud.Machines()[0].ID), cloud.AddVolume("pvc-1", 20)
		cloud.SetBuildTime(time.Second)
		cloud.FailNext(iaas.Vanishes)
		b := create(newNode("b"))
		Eventually(func() int { return countLeftovers("volume") }).Should(Equal(2))
		destroy(a, b)
		if !quirks.RollsBackVolume {
			Expect(cloud.AbandonedVolumes()).To(HaveLen(1))
		}
		Expect([]bool{cloud.Has(attached), cloud.Has(loose)}).To(HaveEach(BeTrue()))
	})

	It("a node that Bizfly cannot build blocks no other", func() {
		bad := create(newNode("bad", "diskSizeInMb: 4096000"))
		if quirks.RejectsLate {
			Eventually(overTime(time.Second, current(bad))).Should(HaveField("Status.Message", ContainSubstring("that fits is sold out")))
		} else {
			Eventually(latest(bad)).Should(beStalled(v1alpha1.ReasonInvalidSpec, "diskSizeInMb"))
		}
		good := joined("good")
		Expect(good.Status).To(And(HaveField("MachineType", "p4a.2c_4g"), HaveField("Zone", "HN1")))
		destroy(bad, good)
	})

	It("a replacement whose user data is too big keeps the old server, and mints no token", func() {
		mn := joined("a")
		Eventually(tokens).Should(BeEmpty())
		edit(newGroup(), func(g *v1alpha1.NodeGroup) {
			// The limit of cloudInit counts characters, and Bizfly's counts bytes.
			g.Spec.UpdatePolicy, g.Spec.CloudInit = v1alpha1.UpdatePolicyReplace, "#cloud-config\nruncmd: [echo "+strings.Repeat("ế", 20000)+"]\n"
		})
		Eventually(latest(mn)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("Bizfly's limit is")))))
		Expect(cloud.Count(iaas.Delete)).To(BeZero())
		Expect(tokens()).To(BeEmpty())
		destroy(mn)
	})

	It("the token in the user data stops working once the node has joined", func() {
		mn := joined("a")
		Expect(string(cloud.Machines()[0].UserData)).To(ContainSubstring(fleet.State(cloud.Machines()[0].ID).Token))
		Eventually(tokens).Should(BeEmpty())
		Expect(mn.Status.ProviderID).To(Equal("bizflycloud://" + cloud.Machines()[0].ID))
		destroy(mn)
	})
},
	Entry("as it most likely behaves", bizfly.Quirks{}),
	Entry("with every unconfirmed assumption reversed", bizfly.Contrary()),
)

var _ = It("BKE joins a node with no token of ours, is told when it leaves, and takes no startup taints", func() {
	h := onBKE()
	create(h.group)
	startOperator()
	mn := joined("a", "taints: [{key: dedicated, effect: NoSchedule}]")
	Expect(fleet.State(h.cloud.Machines()[0].ID).Token).To(BeEmpty())
	Expect(get(registered(mn)).Spec.Taints).To(ContainElement(HaveField("Key", "dedicated")))
	refused := create(newNode("b", "startupTaints: [{key: setup, effect: NoSchedule}]"))
	Eventually(latest(refused)).Should(beStalled(v1alpha1.ReasonUnsupported, "spec.startupTaints"))
	destroy(mn, refused)
	Expect(h.cloud.Left()).To(ContainElement(mn.Status.NodeName))
})

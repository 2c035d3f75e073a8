package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/openstack"
)

var _ = Describe("On OpenStack", func() {
	var (
		cloud *openstack.Server
		group *v1alpha1.NodeGroup
	)
	BeforeEach(func() {
		h := onOpenStack("updatePolicy: InPlace", "rollout: {minReady: 0s}")
		cloud, group = h.cloud, h.group
		startOperator()
	})

	DescribeTable("a node's addresses are its port's", func(network, nodeIP string) {
		create(group)
		mn := joined("a", "networks: [{network: VM Private, primary: true, "+network+"}]")
		Expect(fleet.StateOfNode("a").KubeletArgs).To(HaveKeyWithValue("node-ip", nodeIP))
		destroy(mn)
	},
		Entry("IPv4 by default", "dhcp: true", "192.168.1.100"),
		Entry("both from Neutron", "dhcp: true, dhcp6: true", "192.168.1.100,fd00:1::64"),
		Entry("one of them fixed", "address: 192.168.1.8/24, dhcp6: true", "192.168.1.8,fd00:1::64"),
		Entry("both fixed, IPv6 first", "addresses: ['fd00:1::8/64', 192.168.1.8/24]", "fd00:1::8,192.168.1.8"),
		Entry("IPv6 alone", "dhcp6: true", "fd00:1::64"),
	)

	It("a local disk picks the flavor, and never shrinks in a resize", func() {
		group.Spec.Provider.OpenStack.BootFromVolume = false
		create(group)
		mn := joined("a", "diskSizeInMb: 51200")
		Expect(mn.Status).To(And(HaveField("MachineType", "c4.m8"), HaveField("Size.DiskSizeInMb", int32(60<<10))))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MemorySizeInMb, m.Spec.DiskSizeInMb = 10240, 0 })
		becomes(mn, beUpToDate(), HaveField("Status.MachineType", "c4.m16"), HaveField("Status.ProviderID", mn.Status.ProviderID))
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MemorySizeInMb = 0 })
		Eventually(latest(mn)).Should(haveUpdate(v1alpha1.ActionReplace, "memorySizeInMb: 16384 -> 2048"))

		huge, typed := create(newNode("huge", "diskSizeInMb: 1048576")), create(newNode("typed", "diskType: ssd"))
		Eventually(latest(huge)).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb"))
		Eventually(latest(typed)).Should(beStalled(v1alpha1.ReasonUnsupported, "bootFromVolume"))
		destroy(mn, huge, typed)
	})

	It("a deletion spares a volume that Nova would delete, and removes a root volume that Nova has left", func() {
		group.Spec.Provider.OpenStack.FloatingIPNetwork = openstack.External
		create(group)
		mn := joined("a")
		theirs := cloud.AttachVolume(cloud.Machines()[0].ID, true)
		cloud.LeakVolumes()
		Expect(cloud.Leftovers()).To(ContainElement(HavePrefix("floating IP")))
		destroy(mn)
		Expect(cloud.Describe(theirs)).NotTo(BeEmpty())
		Eventually(cloud.Leftovers).Should(BeEmpty())
	})

	It("a node that waits for quota holds no port and no floating IP", func() {
		group.Spec.Provider.OpenStack.FloatingIPNetwork = openstack.External
		create(group)
		cloud.Refuse(iaas.Quota)
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonQuotaExceeded))
		Eventually(cloud.Leftovers).Should(BeEmpty())
		Consistently(latest(mn)).Should(beStalled(v1alpha1.ReasonQuotaExceeded))
		destroy(mn)
	})

	It("a revoked credential is not taken for a missing server", func() {
		group.Spec.Repair = &v1alpha1.Repair{}
		create(group)
		mn := joined("a")
		cloud.Revoke(true)
		deleteAll(mn)
		Eventually(overTime(time.Second, current(mn))).Should(beStalled(v1alpha1.ReasonInvalidCredentials, "HTTP 404"))
		pass(20*time.Minute, time.Minute)
		Expect(gone(mn)()).To(BeFalse())
		cloud.Revoke(false)
		Eventually(overTime(20*time.Second, gone(mn))).Should(BeTrue())
	})

	It("a required spread goes on to the next zone, and then waits", func() {
		create(group)
		var members []*v1alpha1.ManagedNode
		hosts := map[string]bool{}
		for _, name := range []string{"a", "b", "c", "d"} {
			members = append(members, joined(name, "spread: {group: db}"))
			hosts[members[len(members)-1].Status.Host] = true
		}
		Expect(hosts).To(HaveLen(4))
		fifth := create(newNode("e", "spread: {group: db}"))
		Eventually(latest(fifth)).Should(HaveField("Status.Message", And(ContainSubstring("sold out"), ContainSubstring("If each host has a member"))))
		destroy(append(members, fifth)...)
	})

	It("a failed join is read from the console", func() {
		create(group)
		defer fleet.Hold(guest.BeforeBoot)()
		mn := create(newNode("a"))
		Eventually(latest(mn)).Should(HaveField("Status.Phase", v1alpha1.PhaseJoining))
		cloud.Machines()[0].Console("managednode-report<kubeadm-join 1 bm8gcm91dGU=>")
		Eventually(overTime(10*time.Second, current(mn))).Should(beStalled(v1alpha1.ReasonJoinFailed, "no route"))
		destroy(mn)
	})

	It("a server is adopted under the provider ID that its Node has", func() {
		group.Spec.AllowAdoption = true
		create(group)
		id := cloud.AddServer("old", nil)
		create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: corev1.NodeSpec{ProviderID: "openstack://RegionOne/" + id}})
		create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "far"}, Spec: corev1.NodeSpec{ProviderID: "openstack://RegionTwo/" + id}})
		Eventually(latest(create(newNode("far", "providerID: openstack://RegionTwo/"+id)))).Should(beStalled(v1alpha1.ReasonCannotAdopt, "region RegionOne"))
		mn := create(newNode("old", "providerID: openstack://RegionOne/"+id))
		Eventually(latest(mn)).Should(HaveField("Status", And(HaveField("NodeName", "old"), HaveField("MachineType", "c2.m4"))))
		Expect(cloud.Count(iaas.Create)).To(BeZero())
		destroy(mn, newNode("far"))
		Expect(cloud.Describe(id)).To(ContainSubstring("ACTIVE"))
	})

	It("a group reports all of its mistakes, and refuses secrets that would stay in user data", func() {
		spec := group.Spec.Provider.OpenStack
		spec.Image, spec.Zones, spec.Flavors, spec.VolumeTypes = "ubuntu", []v1alpha1.Name{"az3"}, []v1alpha1.ResourceName{"c2.m5"}, []v1alpha1.Name{"nvme"}
		spec.SecurityGroups, spec.FloatingIPNetwork, group.Spec.CloudInitSecret = []v1alpha1.ResourceName{"node"}, iaas.Network, "openstack"
		create(group)
		Eventually(func() string { _, out := runPlugin("", "check"); return out }).Should(And(
			ContainSubstring(`image: the project has no "ubuntu". The closest are: `+openstack.Image), ContainSubstring("zones[0]"), ContainSubstring("flavors[0]"),
			ContainSubstring("volumeTypes[0]"), ContainSubstring("securityGroups[0]"), ContainSubstring("floatingIPNetwork"), ContainSubstring("cloudInitSecret: this cloud does not support it")))
	})
})

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// followGuide applies the YAML of a guide, whose part of a NodeGroup is laid over the usual one.
func followGuide(name string) (group *v1alpha1.NodeGroup) {
	GinkgoHelper()
	var manifests []string
	page := must(os.ReadFile(filepath.Join(sandbox.Root(), "docs", "guides", name+".md")))
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if spec, isGroup := strings.CutPrefix(block[1], "kind: NodeGroup\nspec:\n"); isGroup {
			group = create(newGroup(spec))
		} else {
			manifests = append(manifests, block[1])
		}
	}
	must(cluster.Kubectl(ctx, strings.Join(manifests, "---\n"), "create", "--filename=-"))
	return group
}

func inRules(names ...string) {
	GinkgoHelper()
	Eventually(overTime(time.Second, func() (found []string) {
		for _, vms := range must(vc.Rules(ctx)) {
			found = append(found, vms...)
		}
		return found
	})).Should(ConsistOf(names))
}

var _ = Describe("The guide for", func() {
	BeforeEach(func() { startOperator() })

	It("a storage node puts three nodes that are applied together on three hosts, and keeps them in a rule", func() {
		vc.SetCloneTime(300 * time.Millisecond)
		followGuide("storage-node")
		longhorn, hosts := becomes(newNode("longhorn-01"), beUpToDate()), map[string]string{}
		Expect(vc.DataDiskFile(longhorn.Status.Disk("data").ID).Datastore).To(Equal(vcenter.OtherDatastore))
		for _, name := range []string{"ceph-01", "ceph-02", "ceph-03"} {
			mn := becomes(newNode(name), beUpToDate())
			Expect(guestOf(mn).Disks).To(HaveKey("osd0"))
			hosts[vmOf(mn).Host] = name
		}
		Expect(hosts).To(HaveLen(3))
		inRules("ceph-01", "ceph-02", "ceph-03")

		By("keeping a fourth waiting, also while a member is replaced")
		fourth := becomes(create(newNode("ceph-04", "spread: {group: ceph}")), waitFor(v1alpha1.ReasonSpreadNotMet, "has ceph-01"))
		first := get(newNode("ceph-01"))
		must(plugin("", "replace", first.Name, "--yes"))
		becomes(first, beUpToDate(), HaveField("Status.ProviderID", Not(Equal(first.Status.ProviderID))))
		Expect(hosts[vmOf(first).Host]).To(Equal("ceph-01"))
		inRules("ceph-01", "ceph-02", "ceph-03")

		destroy(newNode("ceph-03"))
		Expect(hosts[vmOf(becomes(fourth, beUpToDate())).Host]).To(Equal("ceph-03"))
		inRules("ceph-01", "ceph-02", "ceph-04")
		Expect(plugin("", "disks", "--retained")).To(MatchRegexp(`lab +ceph-03 +osd0 +1024 GiB +Retained +- `))
		destroy(first, fourth)
		inRules()
	})

	It("a GPU node gives each node its GPU, and no card to two", func() {
		followGuide("gpu-node")
		for name, kind := range map[string]string{"train-01": "a100", "infer-01": "a100-8c"} {
			Expect(get(nodeOf(becomes(newNode(name), beUpToDate()))).Labels).To(HaveKeyWithValue(v1alpha1.GPUTypeLabel, kind))
		}
		createNodes("more", 3, "gpus: {type: a100}")
		Eventually(overTime(time.Second, func() []v1alpha1.ManagedNode {
			var list v1alpha1.ManagedNodeList
			Expect(k8s.List(ctx, &list)).To(Succeed())
			return list.Items
		})).Should(ConsistOf(beReady(), beReady(), beReady(), beReady(), waitFor(v1alpha1.ReasonOutOfCapacity, "0 free GPUs")))
	})

	DescribeTable("a GPU node gets a flavor that has one", func(start func() hosted[iaas.Cloud], kind, flavor string) {
		create(start().group)
		plain, mn := joined("plain"), joined("gpu", "gpus: {type: "+kind+", count: 1}")
		Expect(mn.Status.MachineType).To(And(Equal(flavor), Not(Equal(plain.Status.MachineType))))
		Expect(get(registered(mn)).Labels).To(HaveKeyWithValue(v1alpha1.GPUTypeLabel, kind))
		destroy(plain, mn)
	}, Entry("on Bizfly", anyCloud(onBizfly), "t4", "p4a.2c_2g_gpu"), Entry("on CCE", anyCloud(onCCE), "nvidia-t4", "pi2.large.2"),
		Entry("on OpenStack", anyCloud(onOpenStack), "t4", "GPU-small-T4"), Entry("on AWS", anyCloud(onEKS), "t4", "g4dn.xlarge"))

	It("a site behind a proxy gives the guest its credentials, shows them nowhere, and replaces nothing when they change", func() {
		userData := func(mn *v1alpha1.ManagedNode) string {
			becomes(mn, HaveField("Status.Phase", v1alpha1.PhaseJoining))
			return string(must(vmOf(mn).GuestInfo("userdata")))
		}
		release := fleet.Hold(guest.BeforeBoot)
		group, mn := followGuide("proxy"), newNode("site-01")
		Expect(userData(mn)).To(And(ContainSubstring("nodes:proxy-password@proxy.example.com:3128"), ContainSubstring("enrollment-key")))

		edit(group, func(g *v1alpha1.NodeGroup) {
			g.Spec.UpdatePolicy, g.Spec.MaxUnavailable = v1alpha1.UpdatePolicyReplace, 2
		})
		proxy := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "proxy"}}
		edit(proxy, func(s *corev1.Secret) { s.Data["password"] = []byte("rotated-password\n") })
		next := create(newNode("site-02"))
		Expect(userData(next)).To(ContainSubstring("nodes:rotated-password@"))
		release()
		becomes(mn, beUpToDate())
		becomes(next, beUpToDate())
		becomes(mn, beUpToDate(), haveEnded(1))
		Expect(guestOf(mn).Files).To(HaveKeyWithValue("/var/lib/managednode/proxy.env", ContainSubstring("nodes:rotated-password@")))
		Expect(vc.Clones()).To(HaveLen(2))

		By("a Secret that is missing holds up only new machines")
		remove(proxy)
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonSecretNotFound, "spec.guest.proxy.credentialsSecret"))
		destroy(next)

		plan := must(plugin("", "plan", "--all", "--show-user-text", "--output=yaml"))
		shown := must(cluster.Kubectl(ctx, "", "get", "managednodes,nodegroups,nodes,events", "--all-namespaces", "--output=yaml"))
		Expect(plan + shown + string(logs.Contents())).NotTo(MatchRegexp(`-password|enrollment-key`))
	})
})

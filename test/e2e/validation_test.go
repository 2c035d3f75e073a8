package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

func apply(kind, name, spec string) error {
	_, err := cluster.Kubectl(ctx, fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", v1alpha1.GroupVersion, kind, name, spec), "apply", "--filename=-")
	return err
}

func mentioning(texts ...string) OmegaMatcher {
	var all []OmegaMatcher
	for _, text := range texts {
		all = append(all, ContainSubstring(text))
	}
	return MatchError(And(all...))
}

// unbounded lists the strings, lists and maps below a schema that have no maximum size.
func unbounded(path string, s *apiextensionsv1.JSONSchemaProps) (found []string) {
	isMap := s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil
	if (s.Type == "string" || s.XIntOrString) && s.MaxLength == nil && s.Enum == nil || s.Type == "array" && s.MaxItems == nil || isMap && s.MaxProperties == nil {
		found = append(found, path)
	}
	for name, property := range s.Properties {
		found = append(found, unbounded(path+"."+name, &property)...)
	}
	if s.Items != nil {
		found = append(found, unbounded(path+"[]", s.Items.Schema)...)
	}
	if isMap {
		found = append(found, unbounded(path+"{}", s.AdditionalProperties.Schema)...)
	}
	return found
}

var _ = Describe("kubectl apply", func() {
	network := func(fields string) string { return "networks: [{network: a, " + fields + "}]" }

	It("refuses a bad ManagedNode, naming the field", func() {
		for spec, mentions := range map[string][]string{
			network("address: 10.0.0.256"):                                         {"spec.networks[0].address", "such as 10.0.0.80"},
			network("address: 10.0.0.1/33"):                                        {"spec.networks[0].address"},
			network("address: 'fd00:::1'"):                                         {"spec.networks[0].address"},
			network("addresses: ['fd00::1']"):                                      {"spec.networks[0]", "addresses needs a prefix"},
			network("netmask: 255.0.255.0"):                                        {"spec.networks[0].netmask"},
			network("netmask: 129"):                                                {"spec.networks[0].netmask"},
			network("gateway: 10.0.0.1/24"):                                        {"spec.networks[0].gateway"},
			network("mac-address: '00:50:56:00:00'"):                               {"spec.networks[0].mac-address", "generate or ignore"},
			network("mac-address: '01:00:5e:00:00:01'"):                            {"spec.networks[0].mac-address", "unicast"},
			network("routes: [{to: x.x.0.0/16, via: 10.0.0.1}]"):                   {"spec.networks[0].routes[0].to"},
			network("routes: [{to: 'fd00::/64', via: 10.0.0.1}]"):                  {"spec.networks[0].routes[0]", "same family"},
			network("nic: 'eth 0'"):                                                {"spec.networks[0].nic"},
			"networks: [{network: a}, {network: a}]":                               {"spec.networks[1]", "Duplicate"},
			"networks: [{network: a, primary: true}, {network: b, primary: true}]": {"spec.networks", "only one"},
			"labels: [ok=1, 'a b=c']":                                              {"spec.labels[1]", "key=value"},
			"labels: [a=b=c]":                                                      {"spec.labels[0]"},
			"labels: [a=" + strings.Repeat("x", 64) + "]":                          {"spec.labels[0]"},
			"labels: [node-role.kubernetes.io/control-plane]":                      {"spec.labels[0]", "control-plane role"},
			"annotations: [nodemanager.aldunelabs.com/owner=x]":                    {"spec.annotations[0]", "belong to the operator"},
			"annotations: ['=x']":                                                  {"spec.annotations[0]"},
			"taints: [{key: a, effect: Never}]":                                    {"spec.taints[0].effect"},
			"vcpus: 0":                                                             {"spec.vcpus"},
			"memorySizeInMb: 8":                                                    {"spec.memorySizeInMb"},
			"diskSizeInMb: 40Gi":                                                   {"spec.diskSizeInMb"},
			"disks: [{name: a, size: 500}]":                                        {"spec.disks[0].size", "such as 500Gi"},
			"disks: [{name: a, size: '1e999999999'}]":                              {"spec.disks[0].size", "Mi|Gi|Ti"},
			"disks: [{name: a, size: 500m}]":                                       {"spec.disks[0].size", "Mi|Gi|Ti"},
			"nodeName: Not_A_Host":                                                 {"spec.nodeName"},
			"kubelet: {kubeReserved: {cpu: '1e999999999'}}":                        {"spec.kubelet.kubeReserved.cpu"},
			"kubelet: {evictionHard: {memory: 1Gi}}":                               {"spec.kubelet.evictionHard", "memory.available"},
			"kubelet: {evictionSoftGracePeriod: {pid.available: soon}}":            {"spec.kubelet.evictionSoftGracePeriod", "such as 90s"},
			"vcpu: 8": {"spec.vcpu"},
		} {
			Expect(apply("ManagedNode", "a", "nodegroup: lab, "+spec)).To(mentioning(mentions...), spec)
		}
		Expect(apply("ManagedNode", "a", "vcpus: 2")).To(mentioning("spec.nodegroup"))
		Expect(apply("ManagedNode", strings.Repeat("a", 64), "nodegroup: lab")).To(mentioning("set spec.nodeName"))
	})

	It("accepts every spelling that the fields allow", func() {
		Expect(apply("ManagedNode", strings.Repeat("a", 64), `nodegroup: lab, nodeName: a.b, controlPlane: false, allowDeployment: false,
  labels: ["", bare, empty=, example.com/a.b_c=D-1], annotations: ["", bare, "Example.com/note=any $(text) = \n ü"],
  kubelet: {kubeReserved: {cpu: 1, memory: 1.5Gi}, evictionSoft: {memory.available: 7.5%}, evictionSoftGracePeriod: {memory.available: 1m30s}},
  networks: [
    {network: a, address: 10.0.0.1, netmask: 24, mac-address: GENERATE, routes: [{to: default, via: 10.0.0.254, metric: 0}]},
    {network: b, address: 10.0.1.1, netmask: "24", mac-address: "00:50:56:AB:cd:EF"},
    {network: c, address: "fd00::1", netmask: 64, gateway: "fe80::1", addresses: [10.0.2.1/32]},
    {network: d, address: "", netmask: "", gateway: "", mac-address: "", dhcp: true, routes: []}]`)).To(Succeed())
	})

	It("refuses to change, add or remove an immutable field", func() {
		Expect(apply("ManagedNode", "plain", "nodegroup: lab")).To(Succeed())
		Expect(apply("ManagedNode", "plain", "nodegroup: other")).To(mentioning("nodegroup is immutable"))
		Expect(apply("ManagedNode", "plain", "nodegroup: lab, nodeName: a")).To(mentioning("nodeName is immutable"))
		Expect(apply("ManagedNode", "plain", "nodegroup: lab, controlPlane: true")).To(mentioning("controlPlane is immutable"))
		Expect(apply("ManagedNode", "plain", "nodegroup: lab, controlPlane: false")).To(Succeed())

		Expect(apply("ManagedNode", "full", "nodegroup: lab, nodeName: a, controlPlane: true")).To(Succeed())
		Expect(apply("ManagedNode", "full", "nodegroup: lab, nodeName: b, controlPlane: true")).To(mentioning("nodeName is immutable"))
		Expect(apply("ManagedNode", "full", "nodegroup: lab, controlPlane: true")).To(mentioning("nodeName is immutable"))
		Expect(apply("ManagedNode", "full", "nodegroup: lab, nodeName: a")).To(mentioning("controlPlane is immutable"))
	})

	It("refuses a bad NodeGroup, naming the field", func() {
		provider := func(fields string) string {
			return "provider: {vsphere: {credentialsSecret: s, template: t, " + fields + "}}"
		}
		const kubeadm = ", bootstrap: {kubeadm: {}}"
		valid := provider("server: vc.test, datacenter: a")
		Expect(apply("NodeGroup", "g", valid+kubeadm)).To(Succeed())
		for spec, mentions := range map[string][]string{
			"provider: {}":            {"spec.provider", "exactly one"},
			valid:                     {"bootstrap is required"},
			valid + ", bootstrap: {}": {"spec.bootstrap", "exactly one"},
			provider("server: vc.test, datacenter: b") + kubeadm:                               {"datacenter is immutable"},
			provider("server: 'https://u:p@vc.test', datacenter: a") + kubeadm:                 {"spec.provider.vsphere.server", "without credentials"},
			provider("server: 'http://vc.test', datacenter: a") + kubeadm:                      {"unencrypted"},
			provider("server: vc.test, datacenter: a, insecure: true, caBundle: x") + kubeadm:  {"at most one"},
			valid + kubeadm + ", " + network("address: 10.0.0.1/24"):                           {"spec.networks", "belong to one node"},
			valid + kubeadm + ", " + network("mac-address: '00:50:56:00:00:01'"):               {"spec.networks", "belongs to one node"},
			valid + kubeadm + ", timeouts: {join: 5 minutes}":                                  {"spec.timeouts.join"},
			valid + kubeadm + ", timeouts: {drain: 0s}":                                        {"spec.timeouts.drain", "above zero"},
			valid + kubeadm + ", dns: {nameservers: [dns.test]}":                               {"spec.dns.nameservers[0]"},
			valid + ", bootstrap: {kubeadm: {}, k3s: {endpoint: 'a:1'}}":                       {"spec.bootstrap", "exactly one"},
			valid + ", bootstrap: {k3s: {endpoint: 'a:1', install: {version: latest}}}":        {"spec.bootstrap.k3s.install.version"},
			valid + ", bootstrap: {rke2: {endpoint: 'a:1'}}, approveServingCertificates: true": {"remove approveServingCertificates"},
			valid + ", bootstrap: {external: {endpoint: 'a:1', configPath: a, command: [a]}}":  {"spec.bootstrap.external.configPath"},
			valid + ", bootstrap: {kubeadm: {endpoint: 'https://api.test'}}":                   {"spec.bootstrap.kubeadm.endpoint"},
			valid + ", bootstrap: {kubeadm: {kubeletExtraArgs: {node-ip: 10.0.0.1}}}":          {"kubeletExtraArgs", "set by the operator"},
			valid + ", bootstrap: {kubeadm: {kubeletExtraArgs: {v: '2 --x'}}}":                 {"kubeletExtraArgs"},
		} {
			Expect(apply("NodeGroup", "g", spec)).To(mentioning(mentions...), spec)
		}
	})

	It("meets a stated maximum in every list, map and string", func() {
		var crds apiextensionsv1.CustomResourceDefinitionList
		Expect(k8s.List(ctx, &crds)).To(Succeed())
		Expect(crds.Items).To(HaveLen(3))
		for _, crd := range crds.Items {
			Expect(unbounded("spec", new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]))).To(BeEmpty(), crd.Name)
		}
	})
})

var _ = Describe("What only the group or the cloud can validate", func() {
	BeforeEach(func() { startOperator() })

	DescribeTable("stalls the node before any VM exists, until it is fixed", func(spec, reason, mention string) {
		create(newGroup("limits: {min: {vcpus: 2}, max: {memorySizeInMb: 8192}, networks: [absent]}"))
		mn := create(newNode("a", spec))
		Eventually(latest(mn)).Should(And(beStalled(reason, mention), HaveField("Status.Machine", BeNil())))
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(tokens()).To(BeEmpty())
		edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec = newNode("a").Spec })
		settle(mn)
	},
		Entry("too small", "vcpus: 1", v1alpha1.ReasonLimitReached, "limits.min.vcpus"),
		Entry("too big", "memorySizeInMb: 16384", v1alpha1.ReasonLimitReached, "limits.max.memorySizeInMb"),
		Entry("a network that is not allowed", "networks: [{network: VM Private}]", v1alpha1.ReasonLimitReached, "limits.networks"),
		Entry("a network that does not exist", "networks: [{network: absent}]", v1alpha1.ReasonInvalidNetwork, `"absent"`),
		Entry("no netmask", "networks: [{network: VM Network, address: 10.0.0.5}]", v1alpha1.ReasonInvalidSpec, "spec.networks[0].netmask"),
		Entry("an unknown machine type", "machineType: huge", v1alpha1.ReasonInvalidSpec, "spec.machineType"),
		Entry("an unknown zone", "zone: z", v1alpha1.ReasonInvalidPlacement, "spec.zone"),
		Entry("memory that vSphere cannot give", "memorySizeInMb: 2050", v1alpha1.ReasonInvalidSpec, "Use 2052"),
	)

	It("refuses a control-plane node by name", func() {
		create(newGroup())
		Eventually(latest(create(newNode("a", "controlPlane: true")))).Should(beStalled(v1alpha1.ReasonInvalidSpec, "spec.controlPlane"))
		Expect(vc.ChangesMade()).To(BeEmpty())
	})

	DescribeTable("admits one of five conflicting nodes that are applied at once, and the next when that one is gone", func(group, spec, reason string) {
		conflicting := createNodes("n", 5, spec)
		create(newGroup(group))
		var winner *v1alpha1.ManagedNode
		expectOneOf := func(n int) {
			GinkgoHelper()
			Eventually(func(g Gomega) {
				var list v1alpha1.ManagedNodeList
				g.Expect(k8s.List(ctx, &list)).To(Succeed())
				var won v1alpha1.ManagedNode
				var lost []v1alpha1.ManagedNode
				g.Expect(list.Items).To(And(HaveLen(n), ContainElement(beReady(), &won), ContainElement(beStalled(reason), &lost)))
				g.Expect(lost).To(HaveLen(n - 1))
				winner = &won
			}).Should(Succeed())
			Expect(vc.VMs()).To(HaveLen(1))
		}
		expectOneOf(len(conflicting))
		deleteAll(winner)
		expectOneOf(len(conflicting) - 1)
		Expect(vc.Clones()).To(HaveLen(2))
	},
		Entry("for a name", "", "nodeName: same", v1alpha1.ReasonNameConflict),
		Entry("for an address", "", "networks: [{network: VM Network, address: 10.0.0.5/24}]", v1alpha1.ReasonAddressConflict),
		Entry("for the group's last vCPUs", "limits: {total: {vcpus: 3}}", "", v1alpha1.ReasonLimitReached),
	)

	It("creates a node that lost its name during the cloud's check, as soon as the winner is gone", func() {
		create(newGroup())
		checking, release := vc.HoldNext("FindChild")
		slow := create(newNode("slow", "nodeName: same"))
		Eventually(checking).Should(BeClosed())
		fast := create(newNode("fast", "nodeName: same"))
		settle(fast)
		release()
		Eventually(latest(slow)).Should(beStalled(v1alpha1.ReasonNameConflict))
		deleteAll(fast)
		Eventually(latest(slow)).Should(beReady())
	})
})

package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("On the first day", func() {
	It("one check shows all five mistakes of a group, with the closest names", func() {
		op := startOperator()
		kubectl(groupManifest(
			"provider: {vsphere: {template: node-templat, datastore: LocalDS_9, folder: kubernets}}", "networks: [{network: VM Networx}]",
			`rollout: {windows: [{schedule: "0 22 * * 6", duration: 4h, timeZone: Europe/Pariss}]}`), "apply", "--filename=-")
		out := expectPlugin(1, "", "check")
		Expect(strings.Split(strings.TrimSpace(out), "\n")).To(HaveExactElements(
			"Installation: ready", "NodeGroup lab: not ready",
			ContainSubstring(`windows[0].timeZone: "Europe/Pariss"`),
			MatchRegexp(`vsphere.folder: "kubernets" .* closest are: kubernetes`),
			MatchRegexp(`vsphere.template: "node-templat" .* closest are: node-template`),
			MatchRegexp(`vsphere.datastore: "LocalDS_9" .* closest are: LocalDS_0`),
			MatchRegexp(`"VM Networx" .* closest are: VM Network`),
		))
		Expect(get(newGroup())).To(beStalled(v1alpha1.ReasonInvalidSpec, "Further problems: 4"))

		kubectl(groupManifest("limits: {total: {nodes: 1}}"), "apply", "--filename=-")
		Expect(expectPlugin(0, "", "check", "lab")).To(Equal("Installation: ready\nNodeGroup lab: ready\n"))
		readyNode("a")
		Eventually(latest(newGroup())).Should(HaveField("Status.Nodes", BeEquivalentTo(1)))
		Expect(expectPlugin(1, "", "check")).To(ContainSubstring("limits.total.nodes of 1"))
		op.stop()
		Expect(expectPlugin(1, "", "check")).To(ContainSubstring("The operator is not running"))
	})

	It("check lists missing privileges by name and object, and only those that a clone needs block the group", func() {
		vc.Revoke("VirtualMachine.Inventory.Delete")
		create(newGroup())
		startOperator()
		Eventually(latest(newGroup())).Should(beReady())
		Expect(expectPlugin(0, "", "check")).To(ContainSubstring("warning: the account lacks VirtualMachine.Inventory.Delete on /DC0/vm/kubernetes"))
		vc.Revoke("Network.Assign")
		vc.Revoke("Datastore.AllocateSpace")
		setDomain(newGroup(), "example.test")
		Expect(expectPlugin(1, "", "check")).To(And(
			ContainSubstring("Network.Assign on /DC0/network/VM Network"), ContainSubstring("Datastore.AllocateSpace on /DC0/datastore/LocalDS_0"), ContainSubstring("Inventory.Delete")))
	})

	It("a missing Secret hides no mistake that needs no cloud", func() {
		create(newGroup("provider: {vsphere: {credentialsSecret: missing}}", "sshAuthorizedKeys: [nonsense]", "cloudInitSecret: absent"))
		startOperator()
		Eventually(latest(newGroup())).Should(HaveField("Status.Problems", HaveExactElements(
			HaveField("Message", ContainSubstring("/missing")), HaveField("Message", ContainSubstring("absent")), HaveField("Message", ContainSubstring("sshAuthorizedKeys[0]")))))
	})

	It("Bizfly and CCE report several mistakes at once too", func() {
		const networks = "networks: [{network: VM Networx}, {network: nowhere}]"
		bizfly, cce := onBizfly(networks).group, onCCE(networks).group
		bizfly.Spec.Provider.Bizfly.SSHKey, bizfly.Spec.Provider.Bizfly.Zones = "nokey", []v1alpha1.Name{"XX"}
		cce.Name, cce.Spec.Provider.HuaweiCCE.KeyPair = "cce", "nokey"
		create(bizfly)
		create(cce)
		startOperator()
		for group, n := range map[*v1alpha1.NodeGroup]int{bizfly: 4, cce: 3} {
			Eventually(latest(group)).Should(HaveField("Status.Problems", And(HaveLen(n), ContainElement(HaveField("Message", ContainSubstring("closest: VM Network"))))))
		}
	})

	It("what init prints makes a node, once it is filled in", func() {
		startOperator()
		Eventually(func() string { _, out := runPlugin("", "check"); return out }).Should(ContainSubstring("There is no NodeGroup"))
		file := expectPlugin(0, "", "init", "--provider", "vsphere", "--name", "lab")
		Expect(file).To(And(ContainSubstring("kubeadm: {}"), ContainSubstring("# kubernetesVersion: 1.")))
		Expect(expectPlugin(1, file, "plan", "-f", "-")).To(ContainSubstring("spec.provider.vsphere.template: it still has the placeholder"))
		var pairs []string
		for field, value := range map[string]string{
			"username": vcenter.Username, "password": vcenter.Password, "datacenter": vcenter.Datacenter, "resourcePool": vcenter.Pool, "datastore": vcenter.Datastore,
			"template": vcenter.Template, "network": vcenter.StandardNetwork, "server": vc.URL() + "\n      thumbprint: '" + vc.Thumbprint() + "'",
		} {
			pairs = append(pairs, field+": CHANGEME", field+": "+value)
		}
		kubectl(strings.NewReplacer(pairs...).Replace(file), "apply", "--filename=-")
		expectPlugin(0, "", "check")
		settle(newNode("lab-01"))
	})
})

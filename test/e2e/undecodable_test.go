package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

var _ = Describe("An object that an earlier schema admitted, and that does not decode,", func() {
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	// withoutMaximum makes a write while a field of a CRD has no maximum.
	withoutMaximum := func(plural, field string, write func() error) {
		GinkgoHelper()
		Expect(write()).To(MatchError(ContainSubstring("2147483647")))
		patch := func(op string) {
			path := "/spec/versions/0/schema/openAPIV3Schema/properties/" + field + "/maximum"
			Expect(k8s.Patch(ctx, crdOf(plural), client.RawPatch(types.JSONPatchType, []byte(`[{`+op+`, "path": "`+path+`"}]`)))).To(Succeed())
		}
		patch(`"op": "remove"`)
		defer patch(`"op": "add", "value": 2147483647`)
		Eventually(write).Should(Succeed())
	}
	warnings := func() []corev1.Event {
		var events corev1.EventList
		Expect(k8s.List(ctx, &events, client.MatchingFields{"reason": v1alpha1.ReasonUndecodable})).To(Succeed())
		return events.Items
	}

	It("is reported if it is a group, keeps its machines, and stalls no other group", func() {
		group, op := create(newGroup()), startOperator()
		mn := readyNode("a")
		op.stop()
		withoutMaximum("nodegroups", "spec/properties/maxUnavailable", func() error { return k8s.Patch(ctx, group, merge(`{"spec": {"maxUnavailable": 9999999999}}`)) })
		startOperator()
		Eventually(latest(group)).Should(beStalled(v1alpha1.ReasonUndecodable, "spec.maxUnavailable"))
		Eventually(warnings).Should(ContainElement(HaveField("InvolvedObject.Name", "lab")))
		Expect(get(mn)).To(beReady())

		other := newGroup()
		other.Name = "other"
		create(other)
		readyNode("b", "nodegroup: other")

		deleteAll(mn, group)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonUndecodable, "spec.maxUnavailable"))
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
		Expect(k8s.Patch(ctx, group, merge(`{"spec": {"maxUnavailable": 9}}`))).To(Succeed())
		Eventually(gone(mn)).Should(BeTrue())
		Eventually(gone(group)).Should(BeTrue())
		Expect(vc.VMs()).To(ConsistOf(HaveField("Name", "b")))
	})

	It("is reported if it is a node, keeps its machine and its claims, and stalls no other node", func() {
		const address = `networks: [{network: "VM Network", address: 10.0.0.5/24}]`
		group, op := create(newGroup()), startOperator()
		mn := readyNode("a", address)
		op.stop()
		withoutMaximum("managednodes", "status/properties/operations", func() error { return k8s.Status().Patch(ctx, mn, merge(`{"status": {"operations": 9999999999}}`)) })
		deleteAll(mn)
		startOperator()
		Eventually(latest(mn)).Should(HaveField("Status.Message", HavePrefix("status.operations: ")))
		Eventually(warnings).Should(ContainElement(HaveField("InvolvedObject.Name", "a")))

		readyNode("b")
		conflicting := []client.Object{create(newNode("same-address", address)), create(newNode("same-name", "nodeName: a"))}
		Eventually(latest(newNode("same-address"))).Should(haveCondition(ready, "False", v1alpha1.ReasonAddressConflict))
		Eventually(latest(newNode("same-name"))).Should(haveCondition(ready, "False", v1alpha1.ReasonNameConflict))
		Eventually(overTime(time.Second, current(group))).Should(And(beReady(), HaveField("Status.Nodes", BeEquivalentTo(4)), HaveField("Status.Orphans", BeEmpty())))
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		deleteAll(conflicting...)
		Expect(k8s.Status().Patch(ctx, mn, merge(`{"status": {"operations": 0}}`))).To(Succeed())
		Eventually(overTime(time.Second, gone(mn))).Should(BeTrue())
		Expect(vc.VMs()).To(ConsistOf(HaveField("Name", "b")))
	})
})

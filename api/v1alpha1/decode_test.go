package v1alpha1

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAListDecodesAroundABadGroup(t *testing.T) {
	g := NewWithT(t)
	var list NodeGroupList
	g.Expect(json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "bad"}, "spec": {"repair": {"maxUnhealthy": 9999999999}, "maxUnavailable": 9999999999, "domain": "a.test"}},
		{"metadata": {"name": "good"}, "spec": {"maxUnavailable": 2}}
	]}`), &list)).To(Succeed())
	g.Expect(list.Items).To(HaveExactElements(
		And(HaveField("Name", "bad"), HaveField("DecodeError", HavePrefix("spec.maxUnavailable, spec.repair.maxUnhealthy: ")),
			HaveField("Spec", NodeGroupSpec{Domain: "a.test", Repair: &Repair{}})),
		And(HaveField("Name", "good"), HaveField("DecodeError", ""), HaveField("Spec", NodeGroupSpec{MaxUnavailable: 2})),
	))
}

func TestABadNodeKeepsItsClaims(t *testing.T) {
	g := NewWithT(t)
	var mn ManagedNode
	g.Expect(json.Unmarshal([]byte(`{"spec": {"nodegroup": "lab", "nodeName": "host"}, "status": {
		"conditions": [{"type": "Joined"}, {"lastTransitionTime": "2026-01-01t00:00:00z", "type": "Ready"}],
		"machine": {"requestedAt": "soon", "staticAddresses": ["10.0.0.5"]}, "providerID": "id"
	}}`), &mn)).To(Succeed())
	g.Expect(mn.DecodeError).To(HavePrefix("status.conditions[1].lastTransitionTime, status.machine.requestedAt: "))
	g.Expect(mn.Spec).To(Equal(ManagedNodeSpec{NodeGroup: "lab", NodeName: "host"}))
	g.Expect(mn.Status).To(And(HaveField("ProviderID", "id"), HaveField("Conditions", HaveLen(2)), HaveField("Machine.StaticAddresses", ConsistOf("10.0.0.5"))))

	g.Expect(json.Unmarshal([]byte(`{"spec": {"nodegroup": "lab"}}`), &mn)).To(Succeed())
	g.Expect(mn.DecodeError).To(BeEmpty())
}

func TestWhatIsNoObjectIsAnError(t *testing.T) {
	for _, text := range []string{`[]`, `"text"`, `{"spec":`} {
		NewWithT(t).Expect(new(ManagedNode).UnmarshalJSON([]byte(text))).NotTo(Succeed(), text)
	}
}

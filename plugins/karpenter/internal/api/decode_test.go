package api

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestListsDecodeAroundABadObject(t *testing.T) {
	g := NewWithT(t)
	var groups NodeGroupList
	g.Expect(json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "bad"}, "status": {"offerings": [{"vcpus": 9999999999}]}},
		{"metadata": {"name": "good"}, "spec": {"labels": ["a=b"]}}
	]}`), &groups)).To(Succeed())
	g.Expect(groups.Items).To(HaveExactElements(
		And(HaveField("Name", "bad"), HaveField("DecodeError", ContainSubstring("vcpus"))),
		And(HaveField("Spec.Labels", ConsistOf("a=b")), HaveField("DecodeError", "")),
	))

	var nodes ManagedNodeList
	g.Expect(json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "bad"}, "status": {"conditions": [{"lastTransitionTime": "2026-01-01t00:00:00z"}], "providerID": "id"}}
	]}`), &nodes)).To(Succeed())
	mn := &nodes.Items[0]
	g.Expect(mn).To(And(HaveField("Name", "bad"), HaveField("ID()", "id"), HaveField("MachineLost()", false), HaveField("Drift()", ""), HaveField("DecodeError", Not(BeEmpty()))))
}

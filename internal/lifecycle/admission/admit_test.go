package admission

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers/all"
)

func TestAdmit(t *testing.T) {
	node := func(name, nodeName string, record *v1alpha1.MachineRecord) v1alpha1.ManagedNode {
		return v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeName: nodeName}, Status: v1alpha1.ManagedNodeStatus{Machine: record}}
	}
	mn, group := node("a", "", &v1alpha1.MachineRecord{}), &v1alpha1.NodeGroup{}
	mn.Spec.Networks, group.Spec.Limits.Total.VCPUs = []v1alpha1.Network{{Network: "lan", Address: "10.0.0.5/24"}}, new(int64(6))
	resolved, refusal := spec.Resolve(&mn, spec.NewGroup(group, all.Describe))
	NewWithT(t).Expect(refusal.Err()).To(Succeed())
	holder := node("b", "", &v1alpha1.MachineRecord{StaticAddresses: []string{"10.0.0.5"}})
	for name, c := range map[string]struct {
		conflicts    Conflicts
		reason, says string
	}{
		"alone":                             {},
		"beside itself":                     {conflicts: Conflicts{SameName: []v1alpha1.ManagedNode{mn}}},
		"beside a node without a machine":   {conflicts: Conflicts{SameName: []v1alpha1.ManagedNode{node("b", "a", nil)}}},
		"beside a node with another name":   {conflicts: Conflicts{SameName: []v1alpha1.ManagedNode{holder}}},
		"its name is taken":                 {Conflicts{SameName: []v1alpha1.ManagedNode{node("c", "a", &v1alpha1.MachineRecord{}), node("b", "a", &v1alpha1.MachineRecord{})}}, v1alpha1.ReasonNameConflict, "ManagedNode b"},
		"its address is taken":              {Conflicts{Allocator: addresses.NewAllocator(&mn, []v1alpha1.ManagedNode{holder}, nil, nil)}, v1alpha1.ReasonAddressConflict, "10.0.0.5"},
		"it fills the group":                {conflicts: Conflicts{Usage: spec.Usage{VCPUs: 4}}},
		"it would exceed the group's total": {Conflicts{Usage: spec.Usage{VCPUs: 5}}, v1alpha1.ReasonLimitReached, "limits.total.vcpus of 6"},
	} {
		got := cmp.Or(c.conflicts.Admit(&mn, resolved, resolved.Size), &problem.Problem{})
		NewWithT(t).Expect(got).To(And(HaveField("Reason", c.reason), HaveField("Message", ContainSubstring(c.says))), name)
	}
}

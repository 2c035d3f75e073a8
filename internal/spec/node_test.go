package spec

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestAProtectedNodeIsNeverScaledDown(t *testing.T) {
	mn := &v1alpha1.ManagedNode{Status: v1alpha1.ManagedNodeStatus{Machine: &v1alpha1.MachineRecord{}}}
	mn.Spec.Annotations = []v1alpha1.Annotation{scaleDownDisabled + "=false"}
	for protected, want := range map[bool]string{false: "false", true: "true"} {
		mn.Spec.DeletionProtection = protected
		NewWithT(t).Expect(DesiredNode(mn, &v1alpha1.NodeGroup{}, "").Annotations).To(HaveKeyWithValue(scaleDownDisabled, want))
	}
}

package api

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAReadyNodeWhoseEditIsRefusedIsNotStalled(t *testing.T) {
	for ready, stalled := range map[metav1.ConditionStatus]bool{metav1.ConditionTrue: false, metav1.ConditionFalse: true} {
		var mn ManagedNode
		mn.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: ready}, {Type: "Stalled", Status: metav1.ConditionTrue, Reason: ReasonLimitReached}}
		if mn.Stalled() != stalled {
			t.Errorf("with Ready=%s, Stalled is %t", ready, !stalled)
		}
	}
}

package cli

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

func TestRolloutStatusWaitsForANewNode(t *testing.T) {
	for name, tc := range map[string]struct {
		status v1alpha1.ManagedNodeStatus
		ended  bool
	}{
		"that has not asked for its machine": {},
		"whose machine has been requested":   {status: v1alpha1.ManagedNodeStatus{Machine: &v1alpha1.MachineRecord{}}},
		"but not once its machine exists":    {status: v1alpha1.ManagedNodeStatus{Machine: &v1alpha1.MachineRecord{}, ProviderID: "vsphere://a"}, ended: true},
	} {
		t.Run(name, func(t *testing.T) {
			view := rolloutView{Summary: rollout.Summarize([]*v1alpha1.ManagedNode{{Status: tc.status}})}
			view.status, _ = view.Status(&v1alpha1.NodeGroup{}, time.Now())
			view.addNewNodes("lab", nil)
			NewWithT(t).Expect(view.outcome("lab")).To(Equal(tc.ended))
		})
	}
}

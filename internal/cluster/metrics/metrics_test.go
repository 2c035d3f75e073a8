package metrics

import (
	"testing"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestEachUpdateThatHaltsARolloutCountsAsFailed(t *testing.T) {
	for name, tt := range map[string]struct {
		status v1alpha1.ManagedNodeStatus
		want   string
	}{
		"none":                      {},
		"waiting":                   {v1alpha1.ManagedNodeStatus{Update: &v1alpha1.Update{}}, "pending"},
		"under way":                 {v1alpha1.ManagedNodeStatus{Update: &v1alpha1.Update{}, Operation: &v1alpha1.Operation{}}, "running"},
		"failed while it ran":       {v1alpha1.ManagedNodeStatus{Operation: &v1alpha1.Operation{Failure: "no"}}, "failed"},
		"ended, and still Ready":    {v1alpha1.ManagedNodeStatus{Updated: &v1alpha1.Updated{}}, ""},
		"ended, and then not Ready": {v1alpha1.ManagedNodeStatus{Updated: &v1alpha1.Updated{Failure: "no"}}, "failed"},
	} {
		if got := updateState(&tt.status); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

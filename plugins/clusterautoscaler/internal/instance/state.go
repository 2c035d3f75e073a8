package instance

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/externalgrpc"
)

// The autoscaler's classes of error.
const (
	outOfResources = 1
	otherError     = 99
)

var shortages = []string{
	v1alpha1.ReasonSoldOut, v1alpha1.ReasonQuotaExceeded, v1alpha1.ReasonBalanceTooLow,
	v1alpha1.ReasonOutOfCapacity, v1alpha1.ReasonLimitReached, v1alpha1.ReasonPoolExhausted,
}

// Describe returns mn as the autoscaler sees it.
func Describe(mn *v1alpha1.ManagedNode) *externalgrpc.Instance {
	status := &externalgrpc.InstanceStatus{InstanceState: externalgrpc.InstanceStatus_instanceCreating}
	switch {
	case mn.DeletionTimestamp != nil:
		status.InstanceState = externalgrpc.InstanceStatus_instanceDeleting
	case reclaimed(mn):
		// The autoscaler deletes a failed launch at any size, and tries its other groups first.
		status.ErrorInfo = &externalgrpc.InstanceErrorInfo{ErrorCode: v1alpha1.ReasonMachineMissing, ErrorMessage: mn.Status.Machine.Gone, InstanceErrorClass: outOfResources}
	case joined(mn):
		status.InstanceState = externalgrpc.InstanceStatus_instanceRunning
	default:
		status.ErrorInfo = failure(mn)
	}
	return &externalgrpc.Instance{Id: IDs(mn)[0], Status: status}
}

// reclaimed is false for a node that the autoscaler may not delete, or that is being repaired.
func reclaimed(mn *v1alpha1.ManagedNode) bool {
	return mn.Spec.CapacityType == v1alpha1.CapacitySpot && mn.Status.Machine != nil && mn.Status.Machine.Gone != "" &&
		mn.Status.Operation == nil && !mn.Spec.DeletionProtection && mn.DecodeError == ""
}

// joined is true for an undecodable node, which would otherwise be deleted as a failed launch.
func joined(mn *v1alpha1.ManagedNode) bool {
	return mn.DecodeError != "" || mn.Status.Machine != nil && mn.Status.Machine.JoinedAt != nil
}

// everJoined stays true while an update or a repair replaces the machine.
func everJoined(mn *v1alpha1.ManagedNode) bool { return joined(mn) || mn.Status.Operations > 0 }

// failure returns why the launch has failed, or nil.
func failure(mn *v1alpha1.ManagedNode) *externalgrpc.InstanceErrorInfo {
	if everJoined(mn) {
		return nil
	}
	conditions := mn.Status.Conditions
	if c := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); c != nil && slices.Contains(shortages, c.Reason) {
		return &externalgrpc.InstanceErrorInfo{ErrorCode: c.Reason, ErrorMessage: c.Message, InstanceErrorClass: outOfResources}
	}
	if meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) {
		c := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled)
		return &externalgrpc.InstanceErrorInfo{ErrorCode: c.Reason, ErrorMessage: c.Message, InstanceErrorClass: otherError}
	}
	return nil
}

// Target counts those that are not being deleted.
func Target(nodes []*v1alpha1.ManagedNode) (size int32) {
	for _, mn := range nodes {
		if mn.DeletionTimestamp == nil {
			size++
		}
	}
	return size
}

// Cancelable returns those that have never joined, cheapest to lose first: failed, not yet created, newest.
func Cancelable(nodes []*v1alpha1.ManagedNode) []*v1alpha1.ManagedNode {
	progress := func(mn *v1alpha1.ManagedNode) int {
		switch {
		case failure(mn) != nil:
			return 0
		case mn.Status.Machine == nil:
			return 1
		}
		return 2
	}
	pending := slices.DeleteFunc(slices.Clone(nodes), func(mn *v1alpha1.ManagedNode) bool {
		return everJoined(mn) || mn.DeletionTimestamp != nil || mn.Spec.DeletionProtection
	})
	slices.SortStableFunc(pending, func(a, b *v1alpha1.ManagedNode) int {
		return cmp.Or(cmp.Compare(progress(a), progress(b)), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	return pending
}

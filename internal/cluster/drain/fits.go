package drain

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/managednode/operator/internal/cluster/nodes"
)

// Fits reports whether a replacement for pod could be scheduled on node, judging
// by readiness, selectors and taints but not by free resources.
func Fits(pod *corev1.Pod, node *corev1.Node) bool {
	if pinned(pod) || node.Spec.Unschedulable || node.DeletionTimestamp != nil || !nodes.IsReady(node) {
		return false
	}
	if match, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !match {
		return false
	}
	blocksScheduling := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, blocked := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, blocksScheduling, true)
	return !blocked
}

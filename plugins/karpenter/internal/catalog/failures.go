package catalog

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// AvoidFor is how long an offering that failed is not tried. Karpenter itself would try it again at once.
const AvoidFor = 3 * time.Minute

// failure makes the offerings that it covers unavailable for a while.
type failure struct {
	until  time.Time
	covers func(s shape, zone string) bool
}

// ReasonCreateFailed is for a create call that failed and that the operator has retried, so that its cause is no longer in status.
const ReasonCreateFailed = "CreateFailed"

// Avoid hides the offering that failed for mn, and those that would fail for the same reason.
func (c *Catalog) Avoid(group *api.NodeGroup, mn *api.ManagedNode, reason string) {
	f := failure{until: c.Clock.Now().Add(AvoidFor), covers: func(shape, string) bool { return true }}
	switch reason {
	case api.ReasonLimitReached, api.ReasonQuotaExceeded:
		for _, failed := range shapesOf(group) {
			if failed.name == mn.Spec.MachineType {
				f.covers = func(s shape, _ string) bool { return atLeast(s.size, failed.size) }
			}
		}
	case api.ReasonSoldOut, api.ReasonOutOfCapacity, api.ReasonInvalidSpec, ReasonCreateFailed:
		name, in := mn.Spec.MachineType, mn.Labels[corev1.LabelTopologyZone]
		f.covers = func(s shape, zone string) bool { return s.name == name && zone == in }
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.historyOf(group)
	h.failures = append(h.failures, f)
}

package catalog

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// AvoidFor is how long an offering that failed is not tried. Karpenter itself would try it again at once.
const AvoidFor = 3 * time.Minute

// spotAttempts is how many spot offerings may be sold out before a NodePool falls back to on-demand.
// A region has hundreds, and the first would be tried again before the last.
const spotAttempts = 5

// longestAttempt is how long a launch can take to fail.
const longestAttempt = 10 * time.Minute

// The reasons that the operator has no word for.
const (
	// ReasonCreateFailed is for a create call that failed and that the operator has retried, so that its cause is no longer in status.
	ReasonCreateFailed = "CreateFailed"
	// ReasonReclaimed is for a spot machine that the cloud takes back.
	ReasonReclaimed = "Reclaimed"
)

// history is what has failed in one generation of a group. An edit may fix any of it.
type history struct {
	uid        types.UID
	generation int64
	failures   []failure
}

// failure makes the offerings that it covers unavailable for a while.
type failure struct {
	until  time.Time
	covers func(s shape, zone, capacityType string) bool
	// soldOutSpot names the offering, if it is a spot one that was sold out.
	soldOutSpot string
}

// historyOf returns the group's history without its expired failures. The caller must hold c.mu.
func (c *Catalog) historyOf(group *api.NodeGroup) *history {
	h := c.byGroup[group.Name]
	if h == nil || h.uid != group.UID || h.generation < group.Generation {
		if c.byGroup == nil {
			c.byGroup = map[string]*history{}
		}
		h = &history{uid: group.UID, generation: group.Generation}
		c.byGroup[group.Name] = h
	}
	now := c.Clock.Now()
	h.failures = slices.DeleteFunc(h.failures, func(f failure) bool { return !now.Before(f.until) })
	return h
}

func (c *Catalog) failuresOf(group *api.NodeGroup, mayFallBack bool) []failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	failures, soldOut := slices.Clone(c.historyOf(group).failures), map[string]bool{}
	for _, f := range failures {
		if f.soldOutSpot != "" {
			soldOut[f.soldOutSpot] = true
		}
	}
	if mayFallBack && len(soldOut) >= spotAttempts {
		failures = append(failures, failure{covers: func(_ shape, _, capacityType string) bool { return capacityType == karpv1.CapacityTypeSpot }})
	}
	return failures
}

// Avoid hides the offering that failed for mn, and those that would fail for the same reason.
func (c *Catalog) Avoid(group *api.NodeGroup, mn *api.ManagedNode, reason string) {
	f := failure{until: c.Clock.Now().Add(AvoidFor), covers: func(shape, string, string) bool { return true }}
	name, in, bought := mn.Spec.MachineType, mn.Labels[corev1.LabelTopologyZone], cmp.Or(mn.Spec.CapacityType, karpv1.CapacityTypeOnDemand)
	switch reason {
	case api.ReasonLimitReached, api.ReasonQuotaExceeded:
		for _, failed := range shapesOf(group) {
			if failed.name == name {
				// A cloud has a quota for each capacity type.
				f.covers = func(s shape, _, capacityType string) bool {
					return atLeast(s.size, failed.size) && (reason == api.ReasonLimitReached || capacityType == bought)
				}
			}
		}
	case api.ReasonSoldOut, api.ReasonOutOfCapacity, api.ReasonInvalidSpec, ReasonCreateFailed, ReasonReclaimed:
		f.covers = func(s shape, zone, capacityType string) bool {
			return s.name == name && zone == in && capacityType == bought
		}
		if bought == karpv1.CapacityTypeSpot && reason != ReasonReclaimed {
			f.soldOutSpot = name + "/" + in
			// The next attempt may take as long as this one, and this failure must still count then.
			f.until = f.until.Add(min(c.Clock.Since(mn.CreationTimestamp.Time), longestAttempt))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.historyOf(group)
	for i, earlier := range h.failures {
		if earlier.soldOutSpot != "" && f.soldOutSpot != "" {
			h.failures[i].until = f.until
		}
	}
	h.failures = append(h.failures, f)
}

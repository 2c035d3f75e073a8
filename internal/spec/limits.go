package spec

import (
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

// checkLimits judges one node by itself.
func checkLimits(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, size v1alpha1.Size) error {
	limits := group.Spec.Limits
	for _, d := range []struct {
		field           string
		value, min, max int32
	}{
		{"vcpus", size.VCPUs, limits.Min.VCPUs, limits.Max.VCPUs},
		{"memorySizeInMb", size.MemorySizeInMb, limits.Min.MemorySizeInMb, limits.Max.MemorySizeInMb},
		{"diskSizeInMb", size.DiskSizeInMb, limits.Min.DiskSizeInMb, limits.Max.DiskSizeInMb},
	} {
		if d.value < d.min {
			return problem.Stalledf(v1alpha1.ReasonLimitReached, "spec.%s: %d is below limits.min.%s of NodeGroup %s; ask for at least %d",
				d.field, d.value, d.field, group.Name, d.min)
		}
		if d.max > 0 && d.value > d.max {
			return problem.Stalledf(v1alpha1.ReasonLimitReached, "spec.%s: %d is above limits.max.%s of NodeGroup %s; ask for at most %d",
				d.field, d.value, d.field, group.Name, d.max)
		}
	}
	for i, n := range mn.Spec.Networks {
		if limits.Networks != nil && !slices.Contains(limits.Networks, n.Network) && indexOf(group.Spec.Networks, n.Network) < 0 {
			return problem.Stalledf(v1alpha1.ReasonLimitReached,
				"spec.networks[%d].network: %q is neither in networks nor in limits.networks of NodeGroup %s; remove it, or allow it there",
				i, n.Network, group.Name)
		}
	}
	return nil
}

// Usage is the sum of some machines' sizes.
type Usage struct{ Nodes, VCPUs, MemorySizeInMb, DiskSizeInMb int64 }

// Add returns u with n more machines of the size. A nil size is that of no machine.
func (u Usage) Add(n int64, size *v1alpha1.ActualSize) Usage {
	if size == nil {
		return u
	}
	return Usage{u.Nodes + n, u.VCPUs + n*int64(size.VCPUs), u.MemorySizeInMb + n*int64(size.MemorySizeInMb), u.DiskSizeInMb + n*int64(size.DiskSizeInMb)}
}

// CheckTotals says whether a machine of the size fits in the group beside the others.
func CheckTotals(group *v1alpha1.NodeGroup, size v1alpha1.Size, others Usage) error {
	total := group.Spec.Limits.Total
	for _, d := range []struct {
		field string
		sum   int64
		limit *int64
	}{
		{"nodes", others.Nodes + 1, total.Nodes},
		{"vcpus", others.VCPUs + int64(size.VCPUs), total.VCPUs},
		{"memorySizeInMb", others.MemorySizeInMb + int64(size.MemorySizeInMb), total.MemorySizeInMb},
		{"diskSizeInMb", others.DiskSizeInMb + int64(size.DiskSizeInMb), total.DiskSizeInMb},
	} {
		if d.limit != nil && d.sum > *d.limit {
			return problem.Stalledf(v1alpha1.ReasonLimitReached,
				"NodeGroup %s has a limits.total.%s of %d, and this node would make it %d. Raise the limit, or delete another node",
				group.Name, d.field, *d.limit, d.sum)
		}
	}
	return nil
}

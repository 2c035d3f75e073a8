package spec

import (
	"cmp"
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

func (s *Resolved) checkDiskLimit() error {
	sum := int64(s.Size.DiskSizeInMb)
	for _, d := range s.Disks {
		sum += d.SizeInMb
	}
	if limit := int64(s.Group.Spec.Limits.Max.DiskSizeInMb); limit > 0 && sum > limit {
		return problem.Stalledf(v1alpha1.ReasonLimitReached,
			"spec.disks: with the boot disk they have %d MiB, which is above limits.max.diskSizeInMb of NodeGroup %s; ask for at most %d in all", sum, s.Group.Name, limit)
	}
	return nil
}

// Usage is the sum of some nodes' sizes.
type Usage struct{ Nodes, VCPUs, MemorySizeInMb, DiskSizeInMb int64 }

// UsageOf returns what a node has, or has claimed.
func UsageOf(status *v1alpha1.ManagedNodeStatus) (u Usage) {
	if size := status.Size; size != nil {
		u = Usage{1, int64(size.VCPUs), int64(size.MemorySizeInMb), int64(size.DiskSizeInMb)}
	}
	for _, d := range status.Disks {
		u.DiskSizeInMb += max(d.SizeInMb, d.RequestedSizeInMb)
	}
	return u
}

// Add returns u with n times other.
func (u Usage) Add(n int64, other Usage) Usage {
	return Usage{u.Nodes + n*other.Nodes, u.VCPUs + n*other.VCPUs, u.MemorySizeInMb + n*other.MemorySizeInMb, u.DiskSizeInMb + n*other.DiskSizeInMb}
}

// diskUsage returns the size of mn's data disks once they are as its spec asks, and of the group's retained disks that it does not take back.
func (s *Resolved) diskUsage(mn *v1alpha1.ManagedNode) int64 {
	sizes, retained := map[string]int64{}, s.Group.Status.RetainedDiskSizeInMb
	for _, d := range mn.Status.Disks {
		if s.Group.KeepsDisks() {
			sizes[d.Name] = max(d.SizeInMb, d.RequestedSizeInMb)
		}
	}
	for _, d := range s.Group.Status.RetainedDisks {
		if record := mn.Status.Disk(d.Name); d.Node == mn.OwnerName() && (record == nil && s.Disk(d.Name) != nil || record != nil && cmp.Or(record.ID, d.ID) == d.ID) {
			sizes[d.Name], retained = max(sizes[d.Name], d.SizeInMb), retained-d.SizeInMb
		}
	}
	for _, d := range s.Disks {
		sizes[d.Name] = max(sizes[d.Name], d.SizeInMb)
	}
	for _, size := range sizes {
		retained += size
	}
	return retained
}

// CheckTotals says whether mn, with a machine of the size, fits in its group beside the others.
func (s *Resolved) CheckTotals(mn *v1alpha1.ManagedNode, size v1alpha1.Size, others Usage) error {
	group := s.Group
	total := group.Spec.Limits.Total
	for _, d := range []struct {
		field string
		sum   int64
		limit *int64
		frees string
	}{
		{"nodes", others.Nodes + 1, total.Nodes, "another node"},
		{"vcpus", others.VCPUs + int64(size.VCPUs), total.VCPUs, "another node"},
		{"memorySizeInMb", others.MemorySizeInMb + int64(size.MemorySizeInMb), total.MemorySizeInMb, "another node"},
		{"diskSizeInMb", others.DiskSizeInMb + int64(size.DiskSizeInMb) + s.diskUsage(mn), total.DiskSizeInMb, "another node or a retained disk"},
	} {
		if d.limit != nil && d.sum > *d.limit {
			return problem.Stalledf(v1alpha1.ReasonLimitReached,
				"NodeGroup %s has a limits.total.%s of %d, and this node would make it %d. Raise the limit, or delete %s",
				group.Name, d.field, *d.limit, d.sum, d.frees)
		}
	}
	return nil
}

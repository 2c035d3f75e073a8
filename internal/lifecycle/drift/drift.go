// Package drift compares a machine with what is asked of it, and says what would end the difference and
// whether that may happen. It reads only the objects, so a preview needs no cloud.
package drift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

// Change is a difference, and the action that ends it.
type Change struct {
	v1alpha1.Update
	// Target is what a Resize or a Reboot leads to.
	Target v1alpha1.Fit
	// Retaints says that the change makes an adopted Node follow allowDeployment.
	Retaints bool
	// Refusal says why a Replace must not run, or is nil.
	Refusal *problem.Problem
	// RemovesDisks names the data disks that the change takes from the node.
	RemovesDisks []string
	// needsApproval says that no update policy permits all of the change.
	needsApproval bool
	// sizing is the part of the change that only resizes, or nil.
	sizing *Change
}

// Goal is a digest of all that is asked of a machine.
func Goal(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) string {
	return goal(compareSettings(mn, resolved).wanted.List(), resolved)
}

func goal(settings []string, resolved *spec.Resolved) string {
	size := resolved.Size
	return spec.Digest(slices.Concat(settings, []string{fmt.Sprint(size.VCPUs, size.MemorySizeInMb, size.DiskSizeInMb), resolved.Flavor, resolved.Zone}, diskGoals(resolved))...)
}

// raise makes the action at least as disruptive as the given one.
func (c *Change) raise(action v1alpha1.UpdateAction) {
	order := []v1alpha1.UpdateAction{v1alpha1.ActionRetaint, v1alpha1.ActionResize, v1alpha1.ActionReboot, v1alpha1.ActionReplace}
	if slices.Index(order, action) > slices.Index(order, c.Action) {
		c.Action = action
	}
}

// Compare returns nil if mn has no machine yet, or one that is as spec asks. stock is the group's offerings.
func Compare(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering) *Change {
	status := mn.Status
	if status.Machine == nil || status.Machine.Origin == nil || status.ProviderID == "" || status.Size == nil {
		return nil
	}
	c, settings := compareSize(mn, resolved, stock), compareSettings(mn, resolved)
	c.addDisks(mn, resolved)
	c.removeDisks(mn, resolved, func(has v1alpha1.DiskStatus) bool {
		// The kubelet would not start without a disk that the guest mounts.
		return !destroysData(mn, has) && settings.built[spec.DiskField(has.Name)+".mountPath"] == ""
	})
	if c.Action != "" && c.Action != v1alpha1.ActionReplace {
		c.sizing = new(c)
	}
	c.removeDisks(mn, resolved, func(v1alpha1.DiskStatus) bool { return true })
	rebuilt := settings.differences()
	if resolved.Zone != "" && resolved.Zone != status.Zone {
		rebuilt = append(rebuilt, difference("zone", cmp.Or(status.Zone, "unset"), resolved.Zone))
	}
	if c.Differences = slices.Concat(c.Differences, rebuilt); len(rebuilt) > 0 {
		c.Action = v1alpha1.ActionReplace
	}
	if found := spec.AdoptedAllowsDeployment(mn); found != nil && *found != mn.Spec.AllowDeployment {
		c.Action, c.Retaints = cmp.Or(c.Action, v1alpha1.ActionRetaint), true
		c.Differences = append(c.Differences, difference("allowDeployment", *found, mn.Spec.AllowDeployment))
	}
	if c.Action == "" {
		return nil
	}
	if c.Action == v1alpha1.ActionReplace {
		c.DestroysDisks, c.Refusal = append(disks(status), c.DestroysDisks...), settings.repeatedNetwork()
	}
	c.ID = spec.Digest(append([]string{string(mn.UID), fmt.Sprint(status.Operations), string(c.Action), goal(settings.wanted.List(), resolved)}, c.Differences...)...)
	return &c
}

// disks falls back on the boot disk, for a machine that the operator has not read since it began to record disks.
func disks(status v1alpha1.ManagedNodeStatus) []v1alpha1.ActualDisk {
	if len(status.Machine.Disks) > 0 {
		return slices.Clone(status.Machine.Disks)
	}
	return []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(status.Size.DiskSizeInMb)}}
}

func compareSize(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering) (c Change) {
	has, want, can := mn.Status.Size, resolved.Size, mn.Status.Machine.Resizing
	c.Target = v1alpha1.Fit{Asked: want, Flavor: mn.Status.MachineType, Given: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb, DiskSizeInMb: want.DiskSizeInMb}}
	differs := func(field string, has, want int32) {
		if has != want {
			c.Differences = append(c.Differences, difference(field, has, want))
		}
	}
	if !serves(mn, resolved, stock) {
		differs("vcpus", has.VCPUs, want.VCPUs)
		differs("memorySizeInMb", has.MemorySizeInMb, want.MemorySizeInMb)
		if resolved.Flavor != "" && resolved.Flavor != mn.Status.MachineType {
			c.Differences = append(c.Differences, difference("machineType", mn.Status.MachineType, resolved.Flavor))
		}
		c.Action = resize(mn, resolved, stock, &c.Target)
	}
	if has.DiskSizeInMb < want.DiskSizeInMb {
		differs("diskSizeInMb", has.DiskSizeInMb, want.DiskSizeInMb)
		if c.Action = cmp.Or(c.Action, v1alpha1.ActionResize); !can.Disk {
			c.Action = v1alpha1.ActionReplace
		}
	}
	return c
}

// serves reports whether the machine has the vCPUs and memory asked for, or a flavor that was chosen for them or would be now.
func serves(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering) bool {
	has, fit := mn.Status.Size, mn.Status.Machine.Origin.Fit
	is := func(s v1alpha1.Size) bool { return s.VCPUs == has.VCPUs && s.MemorySizeInMb == has.MemorySizeInMb }
	best := flavors.Fitting(stock, resolved.Requirements)
	switch {
	case has.VCPUs == 0:
		return true // The cloud no longer lists the flavor, and so does not tell its size.
	case resolved.Flavor != "":
		return resolved.Flavor == mn.Status.MachineType
	case fit.Asked.VCPUs == resolved.Size.VCPUs && fit.Asked.MemorySizeInMb == resolved.Size.MemorySizeInMb && is(fit.Given):
		return true
	}
	return is(resolved.Size) || len(best) > 0 && is(v1alpha1.Size{VCPUs: best[0].VCPUs, MemorySizeInMb: best[0].MemorySizeInMb})
}

// resize sets the target's vCPUs and memory, and returns the mildest action that gets there.
func resize(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering, target *v1alpha1.Fit) v1alpha1.UpdateAction {
	has, can := mn.Status.Size, mn.Status.Machine.Resizing
	target.Given = resolved.Size
	if mn.Status.MachineType != "" {
		// A machine stays in its zone and its category.
		if category := categoryOf(mn, stock); category != "" {
			stock = slices.DeleteFunc(slices.Clone(stock), func(o v1alpha1.Offering) bool { return o.Category != category })
		}
		fitting := flavors.Fitting(stock, flavors.Requirements{Size: resolved.Size, Flavor: resolved.Flavor, Zone: mn.Status.Zone, GPUs: resolved.GPUs})
		if len(fitting) == 0 || fitting[0].VCPUs == has.VCPUs && fitting[0].MemorySizeInMb == has.MemorySizeInMb {
			return v1alpha1.ActionReplace
		}
		target.Flavor, target.Given.VCPUs, target.Given.MemorySizeInMb = fitting[0].Name, fitting[0].VCPUs, fitting[0].MemorySizeInMb
	}
	hot := func(has, want, most int32) bool { return has == want || has < want && want <= most }
	step, memory := max(can.HotMemoryStepInMb, 1), target.Given.MemorySizeInMb
	inSteps := memory == has.MemorySizeInMb || memory%step == 0 && has.MemorySizeInMb%step == 0
	switch {
	case inSteps && hot(has.VCPUs, target.Given.VCPUs, can.HotVCPUs) && hot(has.MemorySizeInMb, target.Given.MemorySizeInMb, can.HotMemorySizeInMb):
		return v1alpha1.ActionResize
	case can.Cold:
		return v1alpha1.ActionReboot
	}
	return v1alpha1.ActionReplace
}

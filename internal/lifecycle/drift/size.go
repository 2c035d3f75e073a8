package drift

import (
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
)

// compareSize also returns the size that ends all of the differences.
func compareSize(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering) (differences []difference, target v1alpha1.Fit) {
	has, want := mn.Status.Size, resolved.Size
	target = v1alpha1.Fit{Asked: want, Flavor: mn.Status.MachineType, Given: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb, DiskSizeInMb: want.DiskSizeInMb}}
	if !serves(mn, resolved, stock) {
		action := resize(mn, resolved, stock, &target)
		add := func(differs bool, text string) {
			if differs {
				differences = append(differences, difference{text: text, action: action, changes: compute})
			}
		}
		add(has.VCPUs != want.VCPUs, describe("vcpus", has.VCPUs, want.VCPUs))
		add(has.MemorySizeInMb != want.MemorySizeInMb, describe("memorySizeInMb", has.MemorySizeInMb, want.MemorySizeInMb))
		add(resolved.Flavor != "" && resolved.Flavor != mn.Status.MachineType, describe("machineType", mn.Status.MachineType, resolved.Flavor))
	}
	if has.DiskSizeInMb < want.DiskSizeInMb {
		d := difference{text: describe("diskSizeInMb", has.DiskSizeInMb, want.DiskSizeInMb), action: v1alpha1.ActionReplace, changes: bootDisk}
		if mn.Status.Machine.Resizing.Disk {
			d.action = v1alpha1.ActionResize
		}
		differences = append(differences, d)
	}
	return differences, target
}

// CurrentFit is the target of an operation that leaves the size as it is.
func CurrentFit(mn *v1alpha1.ManagedNode) v1alpha1.Fit {
	has := mn.Status.Size
	return v1alpha1.Fit{
		Asked: mn.Status.Machine.Origin.Fit.Asked, Flavor: mn.Status.MachineType,
		Given: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb, DiskSizeInMb: has.DiskSizeInMb},
	}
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
		// A machine stays in its zone and its category, and keeps its image.
		now := offeringOf(mn, stock)
		stock = slices.DeleteFunc(slices.Clone(stock), func(o v1alpha1.Offering) bool {
			return now.Category != "" && o.Category != now.Category || can.Architecture != "" && o.ImageVariant() != now.ImageVariant()
		})
		// A disk that comes with the flavor cannot shrink either.
		size := resolved.Size
		size.DiskSizeInMb = max(size.DiskSizeInMb, has.DiskSizeInMb)
		fitting := flavors.Fitting(stock, flavors.Requirements{Size: size, Flavor: resolved.Flavor, Zone: mn.Status.Zone, GPUs: resolved.GPUs, CapacityType: resolved.CapacityType})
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

package drift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// comparesDisks is false until the machine has started, since a machine gets its disks before that without an update.
func comparesDisks(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) bool {
	return resolved.Group.KeepsDisks() && cmp.Or(mn.Status.Machine.StartedAt, mn.Status.Machine.JoinedAt) != nil
}

func diskGoals(resolved *spec.Resolved) (goals []string) {
	for _, d := range resolved.Disks {
		goals = append(goals, fmt.Sprint(d.Name, "=", d.SizeInMb))
	}
	slices.Sort(goals)
	return goals
}

// addDisks adds to c the data disks that must be attached, or must grow.
func (c *Change) addDisks(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) {
	if !comparesDisks(mn, resolved) {
		return
	}
	var differences []string
	for _, d := range resolved.Disks {
		field, has := spec.DiskField(d.Name), mn.Status.Disk(d.Name)
		switch {
		case has == nil || has.ID == "":
			differences = append(differences, difference(field, "unset", spec.Mebibytes(d.SizeInMb)))
			continue
		case !has.Attached && (!has.Attaching || mn.IsChanging()): // A new machine may get its disks just after it starts.
			differences = append(differences, difference(field, "detached", "attached"))
		}
		if has.SizeInMb < d.SizeInMb {
			differences = append(differences, difference(field+".size", spec.Mebibytes(has.SizeInMb), spec.Mebibytes(d.SizeInMb)))
		}
	}
	if slices.Sort(differences); len(differences) > 0 {
		c.Differences = append(c.Differences, differences...)
		c.raise(v1alpha1.ActionResize)
	}
}

// removeDisks adds to c those of the data disks that the spec no longer lists which pick accepts.
func (c *Change) removeDisks(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, pick func(v1alpha1.DiskStatus) bool) {
	for _, has := range mn.Status.Disks {
		if !comparesDisks(mn, resolved) || resolved.Disk(has.Name) != nil || slices.Contains(c.RemovesDisks, has.Name) || !pick(has) {
			continue
		}
		fate := "retained"
		if has.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
			fate, c.DestroysDisks = "destroyed", append(slices.Clip(c.DestroysDisks), v1alpha1.ActualDisk{Name: has.Name, SizeInMb: has.SizeInMb})
			c.needsApproval = c.needsApproval || destroysData(mn, has)
		}
		c.RemovesDisks = append(slices.Clip(c.RemovesDisks), has.Name)
		c.Differences = append(slices.Clip(c.Differences), difference(spec.DiskField(has.Name), spec.Mebibytes(has.SizeInMb), fate))
		switch {
		case !has.Attached:
			c.raise(v1alpha1.ActionResize)
		case resolved.Group.PowerControl:
			c.raise(v1alpha1.ActionReboot) // Nothing else shows that the guest has stopped writing to it.
		default:
			c.raise(v1alpha1.ActionReplace)
		}
	}
}

// destroysData reports whether removing a disk needs approval under every policy.
// Its recorded policy may be outdated: the operator does not see an edit that the next one follows closely.
func destroysData(mn *v1alpha1.ManagedNode, has v1alpha1.DiskStatus) bool {
	return has.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !has.Blank && !mn.IsAutoscaled()
}

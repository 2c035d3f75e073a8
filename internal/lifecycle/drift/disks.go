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

// mountAction is the mildest one that takes a disk from one mount path to another. Either may be empty.
func mountAction(group *spec.Group, spot bool, from, to string) v1alpha1.UpdateAction {
	switch {
	case !group.KeepsDisks(), from != to && (spec.HoldsRuntime(from) || spec.HoldsRuntime(to)):
		return v1alpha1.ActionReplace
	case from == "" || from == to:
		return v1alpha1.ActionResize
	case group.PowerControl && !spot:
		return v1alpha1.ActionReboot // Pods may use the file system.
	}
	return v1alpha1.ActionReplace
}

// compareDisks adds to the differences in settings those of the data disks themselves. A disk that comes or goes implies its settings.
func compareDisks(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, settings []difference, built spec.Fields) (differences []difference) {
	if !comparesDisks(mn, resolved) {
		return settings
	}
	for _, d := range resolved.Disks {
		field, has := spec.DiskField(d.Name), mn.Status.Disk(d.Name)
		add := func(text string) {
			differences = append(differences, difference{text: text, action: v1alpha1.ActionResize, changes: dataDisk})
		}
		switch {
		case has == nil || has.ID == "":
			add(describe(field, "unset", spec.Mebibytes(d.SizeInMb)))
			for i := range settings {
				if settings[i].field == field+".device" && settings[i].action == v1alpha1.ActionResize {
					settings[i].text = ""
				}
			}
			continue
		case !has.Attached && (!has.Attaching || mn.IsChanging()): // A new machine may get its disks just after it starts.
			add(describe(field, "detached", "attached"))
		}
		if has.SizeInMb < d.SizeInMb {
			add(describe(field+".size", spec.Mebibytes(has.SizeInMb), spec.Mebibytes(d.SizeInMb)))
		}
	}
	slices.SortFunc(differences, func(a, b difference) int { return cmp.Compare(a.text, b.text) })
	for _, has := range mn.Status.Disks {
		if resolved.Disk(has.Name) != nil {
			continue
		}
		removal := removalOf(mn, resolved.Group, has, built[spec.DiskField(has.Name)+".mountPath"])
		for i, d := range settings {
			if spec.AreaOf(d.field) == spec.DiskField(has.Name) {
				settings[i].text, settings[i].action, settings[i].needsApproval = "", removal.action, removal.needsApproval
			}
		}
		differences = append(differences, removal)
	}
	return append(differences, settings...)
}

func removalOf(mn *v1alpha1.ManagedNode, group *spec.Group, has v1alpha1.DiskStatus, mountPath string) difference {
	fate := "retained"
	if has.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
		fate = "destroyed"
	}
	d := difference{text: describe(spec.DiskField(has.Name), spec.Mebibytes(has.SizeInMb), fate), changes: dataDisk, removes: &has, needsApproval: destroysData(mn, has)}
	switch {
	case mountPath != "" && mn.Status.Machine.JoinedAt != nil:
		d.action = mountAction(group, mn.Status.Machine.Spot, mountPath, "")
	case mountPath != "":
		d.action = v1alpha1.ActionReplace
	case !has.Attached:
		d.action = v1alpha1.ActionResize
	case group.PowerControl && !mn.Status.Machine.Spot:
		d.action = v1alpha1.ActionReboot // Nothing else shows that the guest has stopped writing to it.
	default:
		d.action = v1alpha1.ActionReplace
	}
	return d
}

// destroysData reports whether removing a disk needs approval under every policy.
// Its recorded policy may be outdated: the operator does not see an edit that the next one follows closely.
func destroysData(mn *v1alpha1.ManagedNode, has v1alpha1.DiskStatus) bool {
	return has.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !has.Blank && !mn.IsAutoscaled()
}

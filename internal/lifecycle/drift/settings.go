package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// comparison is what a machine was built from, and what is asked of it now.
type comparison struct {
	group         *spec.Group
	built, wanted spec.Fields
	// changed names the settings that differ from a digest in format 1, so that built cannot have them.
	changed []string
}

// compareSettings returns wanted alone for a node that has no origin.
func compareSettings(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) comparison {
	c := comparison{group: resolved.Group, wanted: resolved.Fields}
	record := mn.Status.Machine
	switch {
	case record == nil || record.Origin == nil:
		return c
	case record.Origin.Version == format1:
		c.built, c.changed = readFormat1(record.Origin.Settings, resolved.Settings())
	default:
		c.built = spec.ParseFields(record.Origin.Settings)
	}
	c.wanted = resolved.SpelledLike(c.built, record.Origin.References, categoryOf(mn, c.group.Status.Offerings))
	return c
}

// categoryOf returns the category of the machine's flavor, or "" if the flavor is not among the offerings.
func categoryOf(mn *v1alpha1.ManagedNode, offerings []v1alpha1.Offering) string {
	if i := slices.IndexFunc(offerings, func(o v1alpha1.Offering) bool { return o.Name == mn.Status.MachineType }); i >= 0 {
		return offerings[i].Category
	}
	return ""
}

func difference[T comparable](field string, has, want T) string {
	return fmt.Sprintf("%s: %v -> %v", field, has, want)
}

func (c comparison) differences() (differences []string) {
	all := maps.Clone(c.built)
	maps.Copy(all, c.wanted)
	for _, field := range slices.Sorted(maps.Keys(all)) {
		switch has, want := c.built[field], c.wanted[field]; {
		case has == want:
		case spec.IsDigest(has) || spec.IsDigest(want):
			differences = append(differences, field+": changed")
		default:
			differences = append(differences, difference(field, cmp.Or(has, "unset"), cmp.Or(want, "unset")))
		}
	}
	for _, field := range c.changed {
		differences = append(differences, field+": changed")
	}
	return differences
}

// repeatedNetwork refuses a second interface on a network of the machine. That is what a
// network's new name gives when only one of the node and its group has been edited.
func (c comparison) repeatedNetwork() *problem.Problem {
	count := func(names []spec.Name, name spec.Name) int {
		return len(slices.DeleteFunc(slices.Clone(names), func(other spec.Name) bool { return other != name }))
	}
	built, wanted := c.group.Names(c.built), c.group.Names(c.wanted)
	for _, name := range built {
		if name.Kind == v1alpha1.ReferenceNetwork && count(wanted, name) > count(built, name) {
			return problem.Stalledf(v1alpha1.ReasonInvalidNetwork,
				"spec.networks: the network %q is listed under two names, which would add an interface; use the same name here and in the NodeGroup", name.Text)
		}
	}
	return nil
}

// UnknownNames returns the names that the cloud must identify. unrecorded are those that mn's machine was built
// from, for which its origin has no reference. renamed are those in the spec that are not known to mean one of its objects.
func UnknownNames(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) (unrecorded, renamed []spec.Name) {
	c := compareSettings(mn, resolved)
	built := c.group.Names(c.built)
	for _, name := range built {
		if !slices.ContainsFunc(mn.Status.Machine.Origin.References, name.Matches) && !slices.Contains(unrecorded, name) {
			unrecorded = append(unrecorded, name)
		}
	}
	return unrecorded, slices.DeleteFunc(c.group.Names(c.wanted), func(name spec.Name) bool { return slices.Contains(built, name) })
}

// Learn records in origin that name means the object found. Unless the machine was built from name, that only adds an alias.
func Learn(origin *v1alpha1.Origin, name spec.Name, found v1alpha1.Reference, built bool) {
	found.Kind, found.Name, found.Aliases = name.Kind, name.Text, slices.Clone(found.Aliases)
	i := slices.IndexFunc(origin.References, func(known v1alpha1.Reference) bool { return known.Kind == found.Kind && known.ID == found.ID })
	switch {
	case slices.ContainsFunc(origin.References, name.Matches):
	case built:
		origin.References = append(origin.References, found)
	case i >= 0:
		origin.References[i].Aliases = append(origin.References[i].Aliases, name.Text)
	}
}

// Rebase updates the origin of a machine that has yet to start. Only its provider's settings, its disk type and its GPUs are fixed by then.
func Rebase(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) {
	c, origin := compareSettings(mn, resolved), mn.Status.Machine.Origin
	fixed := func(field string) bool {
		return strings.HasPrefix(field, "provider.") || field == "diskType" || field == spec.FieldGPUs
	}
	maps.DeleteFunc(c.built, func(field, _ string) bool { return !fixed(field) })
	maps.DeleteFunc(c.wanted, func(field, _ string) bool { return fixed(field) })
	maps.Copy(c.built, c.wanted)
	origin.Version, origin.Settings = currentFormat, c.built.List()
}

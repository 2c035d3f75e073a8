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
	built, wanted spec.Fields
	// changed names the settings that differ from a digest in format 1, so that built cannot have them.
	changed []string
}

// compareSettings returns wanted alone for a node that has no origin.
func compareSettings(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) comparison {
	c := comparison{wanted: spec.SettingsOf(mn, group, merged).Normalize()}
	record := mn.Status.Machine
	switch {
	case record == nil || record.Origin == nil:
		return c
	case record.Origin.Version == format1:
		c.built, c.changed = readFormat1(record.Origin.Settings, spec.SettingsOf(mn, group, merged))
	default:
		c.built = spec.ParseFields(record.Origin.Settings)
	}
	c.wanted.Respell(c.built, record.Origin.References, categoryOf(mn, group.Status.Offerings))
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
	built, wanted := c.built.Names(), c.wanted.Names()
	for _, name := range built {
		if count(wanted, name) > count(built, name) {
			return problem.Stalledf(v1alpha1.ReasonInvalidNetwork,
				"spec.networks: the network %q is listed under two names, which would add an interface; use the same name here and in the NodeGroup", name.Text)
		}
	}
	return nil
}

// Names returns the objects in the cloud that mn's machine was built from, and those that its spec names now.
// Where the origin's references show that both mean the same object, they have the same name.
func Names(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) (built, wanted []spec.Name) {
	c := compareSettings(mn, group, merged)
	return c.built.Names(), c.wanted.Names()
}

// Rebase updates the origin of a machine that has yet to start. Only its provider's settings are fixed by then.
func Rebase(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, merged *spec.Resolved) {
	c, origin := compareSettings(mn, group, merged), mn.Status.Machine.Origin
	fixed := func(field string) bool { return strings.HasPrefix(field, "provider.") }
	maps.DeleteFunc(c.built, func(field, _ string) bool { return !fixed(field) })
	maps.DeleteFunc(c.wanted, func(field, _ string) bool { return fixed(field) })
	maps.Copy(c.built, c.wanted)
	origin.Version, origin.Settings = currentFormat, c.built.List()
}

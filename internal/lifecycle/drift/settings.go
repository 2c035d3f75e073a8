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

// comparison is what a machine has, and what is asked of it now.
type comparison struct {
	group         *spec.Group
	origin        *v1alpha1.Origin
	built, wanted spec.Fields
	// unknown are the fields that depend on an unconverted setting, and so cannot be compared.
	unknown []string
	spot    bool
}

// compareSettings returns wanted alone for a node that has no origin.
func compareSettings(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) comparison {
	c := comparison{group: resolved.Group, wanted: resolved.Fields}
	record := mn.Status.Machine
	if record == nil || record.Origin == nil {
		return c
	}
	c.origin, c.spot = converted(record.Origin, resolved), record.Spot
	if c.built = spec.ParseFields(c.origin.Settings); len(c.origin.Unconverted) > 0 {
		c.unknown = differingFields(without(c.origin.Unconverted, resolved), resolved.Fields)
	}
	c.wanted = resolved.SpelledLike(c.built, record.Origin.References, offeringOf(mn, c.group.Status.Offerings).Category)
	return c
}

func differingFields(a, b spec.Fields) []string {
	all := spec.Fields{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(field string) bool { return a[field] == b[field] })
}

// offeringOf returns the machine's flavor, or what status says of it if it is not among the offerings.
func offeringOf(mn *v1alpha1.ManagedNode, offerings []v1alpha1.Offering) v1alpha1.Offering {
	if i := slices.IndexFunc(offerings, func(o v1alpha1.Offering) bool { return o.Name == mn.Status.MachineType }); i >= 0 {
		return offerings[i]
	}
	return v1alpha1.Offering{Architecture: mn.Status.Machine.Resizing.Architecture, GPUs: mn.Status.GPUs}
}

func describe[T comparable](field string, has, want T) string {
	return fmt.Sprintf("%s: %v -> %v", field, has, want)
}

// differences has one for each setting. Only a guest that has joined can be changed in place.
func (c comparison) differences(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) (differences []difference) {
	joined := mn.Status.Machine.JoinedAt != nil
	fields := slices.DeleteFunc(differingFields(c.built, c.wanted), func(field string) bool {
		return slices.Contains(c.unknown, field) || resolved.KubernetesVersion != "" && strings.HasSuffix(field, ".install.version")
	})
	for _, field := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(fields, c.origin.Unconfirmed)))) {
		has, want := c.built[field], c.wanted[field]
		d := difference{field: field, want: want, action: v1alpha1.ActionReplace, text: describe(field, cmp.Or(has, "unset"), cmp.Or(want, "unset"))}
		switch {
		case field == spec.FieldCredentials, field == spec.FieldVersion && (joined || want == ""):
			continue // The Node says what it runs.
		case has == want:
			d.text = field + ": unconfirmed"
		case spec.IsDigest(has) || spec.IsDigest(want):
			d.text = field + ": changed"
		}
		if joined {
			d.action = c.mildestAction(field, fields)
		}
		differences = append(differences, d)
	}
	for _, field := range slices.Sorted(maps.Keys(spec.ParseFields(c.origin.Unconverted))) {
		differences = append(differences, difference{action: v1alpha1.ActionReplace, text: field + ": changed", want: spec.Digest(mapValues(c.wanted, c.unknown)...)})
	}
	if current := c.group.Credentials; joined && current != "" && (current != c.origin.Credentials || slices.Contains(c.origin.Unconfirmed, spec.FieldCredentials)) {
		differences = append(differences, difference{field: spec.FieldCredentials, action: v1alpha1.ActionReconfigure, text: spec.FieldCredentials + ": changed"})
	}
	return differences
}

func mapValues(fields spec.Fields, names []string) (values []string) {
	for _, name := range names {
		values = append(values, fields[name])
	}
	return values
}

// mildestAction is for a guest that has joined. differing are all the fields that differ.
func (c comparison) mildestAction(field string, differing []string) v1alpha1.UpdateAction {
	switch area := spec.AreaOf(field); {
	case area == "", area == spec.AreaKubelet && !c.group.ConfiguresKubelet():
		return v1alpha1.ActionReplace
	case strings.HasPrefix(area, "disks["):
		return mountAction(c.group, c.spot, c.built[area+".mountPath"], c.wanted[area+".mountPath"])
	case strings.HasPrefix(area, "networks["):
		// Routes may need an address or a network that only a new machine would have.
		if slices.ContainsFunc(differing, func(other string) bool { return strings.HasPrefix(other, area) && spec.AreaOf(other) == "" }) {
			return v1alpha1.ActionReplace
		}
	}
	return v1alpha1.ActionReconfigure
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
	origin.Version, origin.Settings, origin.SSHKeys, origin.Credentials = currentFormat, c.built.List(), resolved.KeyIDs(), resolved.Group.Credentials
	origin.Unconverted = slices.DeleteFunc(slices.Clone(c.origin.Unconverted), func(stored string) bool { return !fixed(stored) })
}

//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// The user's disks. The one named kept has the default policy, and the one named scratch has Delete.
const kept, scratch = "kept", "scratch"

// dataDisk is one as its cloud knows it.
type dataDisk struct {
	iaas.DataDisk
	node, name string
}

func dataDisksOf(c cloud) (disks []dataDisk) {
	for _, d := range c.fake().DataDisks() {
		node, rest, _ := strings.Cut(d.Name, "_")
		name, _, _ := strings.Cut(rest, "_")
		disks = append(disks, dataDisk{d, node, name})
	}
	return disks
}

// written has, by node, the ID of the kept disk that a guest has had. Until then a disk holds nothing, and may be made again.
type written map[string]string

// note reads which disk a Node has come up with.
func (w written) note(mn *v1alpha1.ManagedNode) []violation {
	d := mn.Status.Disk(kept)
	switch {
	case d == nil || !d.Attached || mn.Status.Phase != v1alpha1.PhaseReady:
	case w[mn.OwnerName()] == "":
		w[mn.OwnerName()] = d.ID
	case w[mn.OwnerName()] != d.ID:
		return []violation{{disksKept, fmt.Sprintf("%s had the disk %s, and now has %s", mn.Name, w[mn.OwnerName()], d.ID)}}
	}
	return nil
}

// mishandled finds the disks that are lost, shared, or on another node's machine.
func (w written) mishandled(disks []dataDisk, machines []machine) (found []violation) {
	for _, node := range slices.Sorted(maps.Keys(w)) {
		if !slices.ContainsFunc(disks, func(d dataDisk) bool { return d.ID == w[node] }) {
			found = append(found, violation{disksKept, fmt.Sprintf("the disk %s of %s is gone", w[node], node)})
		}
	}
	for _, d := range disks {
		if len(d.AttachedTo) > 1 || slices.ContainsFunc(machines, func(m machine) bool { return m.owner != d.node && slices.Contains(d.AttachedTo, m.id) }) {
			found = append(found, violation{diskUnshared, fmt.Sprintf("the disk %s is attached to %v", d.Name, d.AttachedTo)})
		}
	}
	return found
}

// unreported finds the disks that neither a ManagedNode nor a NodeGroup shows, and those that are shown and do not exist.
func unreported(s state) (found []violation) {
	var shown []string
	for _, mn := range s.objects {
		for _, d := range mn.Status.Disks {
			shown = append(shown, d.ID)
		}
	}
	for _, g := range s.groups {
		for _, d := range g.Status.RetainedDisks {
			if shown = append(shown, d.ID); !slices.ContainsFunc(s.disks, func(has dataDisk) bool { return has.ID == d.ID }) {
				found = append(found, violation{disksShown, fmt.Sprintf("%s shows the disk %s, which does not exist", g.Name, d.ID)})
			}
		}
	}
	for _, d := range s.disks {
		if !slices.Contains(shown, d.ID) {
			found = append(found, violation{disksShown, fmt.Sprintf("nothing shows the disk %s (%s)", d.Name, d.ID)})
		}
	}
	return found
}

// diskShortfall is for a cloud that keeps disks.
func diskShortfall(spec v1alpha1.ManagedNodeSpec, m machine, disks []dataDisk) string {
	attached := slices.DeleteFunc(slices.Clone(disks), func(d dataDisk) bool { return !slices.Contains(d.AttachedTo, m.id) })
	for _, want := range spec.Disks {
		if !slices.ContainsFunc(attached, func(d dataDisk) bool { return d.name == want.Name && d.SizeInMb<<20 >= want.Size.Value() }) {
			return fmt.Sprintf("asks for %s of %s, and has %v", want.Size, want.Name, attached)
		}
	}
	if len(attached) > len(spec.Disks) {
		return fmt.Sprintf("asks for %d disks, and has %v", len(spec.Disks), attached)
	}
	return ""
}

// Package drift compares a machine with what is asked of it, and says what would end the difference and
// whether that may happen. It reads only the objects, so a preview needs no cloud.
package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// actions are in the order in which they disturb a node.
var actions = []v1alpha1.UpdateAction{
	v1alpha1.ActionRetaint, v1alpha1.ActionReconfigure, v1alpha1.ActionResize, v1alpha1.ActionUpgrade, v1alpha1.ActionReboot, v1alpha1.ActionReplace,
}

// ActionNames returns the actions that an update can have, the mildest first.
func ActionNames() (names []string) {
	for _, action := range actions {
		names = append(names, string(action))
	}
	return names
}

// Change is all that differs. Update is how status shows it.
type Change struct {
	v1alpha1.Update
	parts []*Part
}

// Part is one action, and the differences that it ends.
type Part struct {
	v1alpha1.UpdatePart
	// Target is the size that a Resize or a Reboot leads to.
	Target v1alpha1.Fit
	// Fields names the settings that the part changes in the guest.
	Fields []string
	// InCloud says that a Resize or a Reboot changes the machine or its disks, and not only the guest.
	InCloud bool
	// RemovesDisks names the data disks that the part takes from the node.
	RemovesDisks []string
	// Refusal says why a Replace must not run, or is nil.
	Refusal *problem.Problem
	// Request is the value of the annotation that asks for the action, if no difference does.
	Request string

	differences []difference
	// automatic is the part without the differences that need approval under every policy. It is nil if none is left.
	automatic *Part
}

// hardware is what a difference changes in the cloud.
type hardware int

const (
	compute hardware = iota + 1
	bootDisk
	dataDisk
)

type difference struct {
	// text is empty for a setting that another difference implies.
	text   string
	action v1alpha1.UpdateAction
	// field is the setting, if it is one. want is what is asked for, which text may not show.
	field, want string
	changes     hardware
	// removes is the data disk that is no longer listed, or nil.
	removes *v1alpha1.DiskStatus
	// needsApproval says that no update policy permits it.
	needsApproval bool
	// newImage says that nothing has been edited, and the image's name means another image.
	newImage bool
}

// key changes with every edit that changes the difference.
func (d difference) key() string {
	if d.text == "" {
		return d.field + "=" + d.want
	}
	if spec.IsDigest(d.want) || d.field == "" && d.want != "" {
		return d.text + " to " + d.want
	}
	return d.text
}

// Goal is a digest of all that is asked of a machine.
func Goal(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) string {
	return goal(compareSettings(mn, resolved).wanted.List(), resolved)
}

func goal(settings []string, resolved *spec.Resolved) string {
	size := resolved.Size
	return spec.Digest(slices.Concat(settings, []string{fmt.Sprint(size.VCPUs, size.MemorySizeInMb, size.DiskSizeInMb), resolved.Flavor, resolved.Zone}, diskGoals(resolved))...)
}

// Compare returns nil if mn has no machine yet, or one that is as spec asks. stock is the group's offerings.
func Compare(mn *v1alpha1.ManagedNode, resolved *spec.Resolved, stock []v1alpha1.Offering) *Change {
	status := mn.Status
	if status.Machine == nil || status.Machine.Origin == nil || status.ProviderID == "" || status.Size == nil {
		return nil
	}
	settings := compareSettings(mn, resolved)
	sizes, target := compareSize(mn, resolved, stock)
	all := slices.Concat(sizes, compareDisks(mn, resolved, settings.differences(mn, resolved), settings.built), compareNode(mn, resolved), settings.compareImage(mn))
	requireApproval(all, settings.origin.Held)
	all = slices.DeleteFunc(all, func(d difference) bool {
		return d.action == v1alpha1.ActionReplace && slices.Contains(settings.origin.Accepted, d.key())
	})
	if len(all) == 0 {
		return nil
	}
	c := &Change{}
	for _, action := range actions {
		part := newPart(mn, target, slices.DeleteFunc(slices.Clone(all), func(d difference) bool { return d.action != action }))
		if part == nil {
			continue
		}
		part.automatic = newPart(mn, target, slices.DeleteFunc(slices.Clone(part.differences), func(d difference) bool { return d.needsApproval }))
		if part.ID = part.digest(mn, ""); action == v1alpha1.ActionReplace {
			// A new machine gets all of the spec.
			part.ID, part.Refusal = part.digest(mn, goal(settings.wanted.List(), resolved)), settings.repeatedNetwork()
			c.DestroysDisks = append(disks(status), c.DestroysDisks...)
		}
		c.add(part)
	}
	return c
}

// compareNode has the differences that are neither settings nor sizes.
func compareNode(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) (differences []difference) {
	status := mn.Status
	if resolved.Zone != "" && resolved.Zone != status.Zone {
		differences = append(differences, difference{action: v1alpha1.ActionReplace, text: describe("zone", cmp.Or(status.Zone, "unset"), resolved.Zone)})
	}
	if found := spec.AdoptedAllowsDeployment(mn); found != nil && *found != mn.Spec.AllowDeployment {
		differences = append(differences, difference{action: v1alpha1.ActionRetaint, text: describe("allowDeployment", *found, mn.Spec.AllowDeployment), needsApproval: true})
	}
	if has, want := status.KubernetesVersion, resolved.KubernetesVersion; has != "" && want != "" && !spec.IsVersion(has, want) {
		differences = append(differences, difference{
			action: v1alpha1.ActionUpgrade, field: spec.FieldVersion, want: want, text: describe(spec.FieldVersion, strings.TrimPrefix(has, "v"), want),
		})
	}
	if status.Machine.Growth != nil {
		differences = append(differences, difference{action: v1alpha1.ActionResize, text: "guest: the old size -> the machine's size"})
	}
	return differences
}

// requireApproval marks the differences whose values are among those listed, and those that one step would change along with them.
func requireApproval(all []difference, values []string) {
	for _, d := range all {
		if d.field == "" || !slices.Contains(values, d.field+"="+d.want) {
			continue
		}
		for i := range all {
			all[i].needsApproval = all[i].needsApproval || all[i].field == d.field || spec.AreaOf(d.field) != "" && spec.AreaOf(all[i].field) == spec.AreaOf(d.field)
		}
	}
}

// newPart returns nil if there are no differences. target ends the differences of all parts.
func newPart(mn *v1alpha1.ManagedNode, target v1alpha1.Fit, differences []difference) *Part {
	if len(differences) == 0 {
		return nil
	}
	p := &Part{UpdatePart: v1alpha1.UpdatePart{Action: differences[0].action}, Target: CurrentFit(mn), differences: differences}
	for _, d := range differences {
		if p.InCloud = p.InCloud || d.changes != 0; d.text != "" {
			p.Differences = append(p.Differences, d.text)
		}
		if d.field != "" {
			p.Fields = append(p.Fields, d.field)
		}
		switch {
		case d.removes != nil:
			p.RemovesDisks = append(p.RemovesDisks, d.removes.Name)
		case d.changes == compute:
			p.Target.Asked, p.Target.Flavor, p.Target.Given.VCPUs, p.Target.Given.MemorySizeInMb = target.Asked, target.Flavor, target.Given.VCPUs, target.Given.MemorySizeInMb
		case d.changes == bootDisk:
			p.Target.Given.DiskSizeInMb = target.Given.DiskSizeInMb
		}
	}
	return p
}

// digest stays the same while other parts are carried out. It leaves out the credentials, which a plan cannot know.
func (p *Part) digest(mn *v1alpha1.ManagedNode, goal string) string {
	record := mn.Status.Machine
	words := []string{string(mn.UID), record.InstanceUID, string(p.Action), fmt.Sprint(record.Begun[p.Action]), goal}
	for _, d := range p.differences {
		if d.field != spec.FieldCredentials {
			words = append(words, d.key())
		}
	}
	return spec.Digest(words...)
}

func (c *Change) add(part *Part) {
	c.parts, c.Parts, c.Action = append(c.parts, part), append(c.Parts, part.UpdatePart), part.Action
	c.ID, c.Differences = strings.TrimPrefix(c.ID+","+part.ID, ","), append(c.Differences, part.Differences...)
	for _, d := range part.differences {
		if d.removes != nil && d.removes.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
			c.DestroysDisks = append(c.DestroysDisks, v1alpha1.ActualDisk{Name: d.removes.Name, SizeInMb: d.removes.SizeInMb})
		}
	}
}

// All returns the parts, the mildest first. c may be nil.
func (c *Change) All() []*Part {
	if c == nil {
		return nil
	}
	return c.parts
}

// Part returns the one that has the action, or nil. c may be nil.
func (c *Change) Part(action v1alpha1.UpdateAction) *Part {
	if i := slices.IndexFunc(c.All(), func(p *Part) bool { return p.Action == action }); i >= 0 {
		return c.parts[i]
	}
	return nil
}

// Refusal says why the change's Replace must not run, or is nil. c may be nil.
func (c *Change) Refusal() *problem.Problem {
	return cmp.Or(c.Part(v1alpha1.ActionReplace), &Part{}).Refusal
}

// disks falls back on the boot disk, for a machine that the operator has not read since it began to record disks.
func disks(status v1alpha1.ManagedNodeStatus) []v1alpha1.ActualDisk {
	if len(status.Machine.Disks) > 0 {
		return slices.Clone(status.Machine.Disks)
	}
	return []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(status.Size.DiskSizeInMb)}}
}

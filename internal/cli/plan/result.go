package plan

import (
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

// Verdict is what would happen to an object.
type Verdict string

// The verdicts.
const (
	Create Verdict = "create"
	// Adopt takes over a machine that exists, and does not disturb it.
	Adopt Verdict = "adopt"
	// Move is for both objects of a rename, which does not disturb the machine either.
	Move      Verdict = "move"
	Unchanged Verdict = "unchanged"
	// Unknown is for an object that would be Unchanged, if something did not keep the plan from being sure.
	Unknown Verdict = "unknown"
	// Edit changes the object, and neither a machine nor a Node.
	Edit Verdict = "edit"
	// Relabel changes only labels, annotations or taints of the Node.
	Relabel     Verdict = "relabel"
	Reconfigure Verdict = "reconfigure"
	Resize      Verdict = "resize"
	Upgrade     Verdict = "upgrade"
	Stop        Verdict = "stop"
	Start       Verdict = "start"
	Reboot      Verdict = "reboot"
	Replace     Verdict = "replace"
	// Repair restarts or replaces an unhealthy machine that would have been left alone.
	Repair Verdict = "repair"
	// Delete is for a pruned object, and for one whose blocked deletion goes on.
	Delete Verdict = "delete"
	// Unhealthy is for an object that the manifests do not change, and that is stalled, or whose machine, Node or last update has failed.
	Unhealthy Verdict = "unhealthy"
	Refuse    Verdict = "refuse"
)

// Verdicts has them all, in the order of a summary.
var Verdicts = []Verdict{Create, Adopt, Move, Edit, Relabel, Reconfigure, Resize, Upgrade, Reboot, Replace, Stop, Start, Repair, Delete, Unchanged, Unknown, Unhealthy, Refuse}

var verdictOf = map[v1alpha1.UpdateAction]Verdict{
	v1alpha1.ActionRetaint: Relabel, v1alpha1.ActionResize: Resize, v1alpha1.ActionReboot: Reboot, v1alpha1.ActionReplace: Replace,
	v1alpha1.ActionReconfigure: Reconfigure, v1alpha1.ActionUpgrade: Upgrade, v1alpha1.ActionStop: Stop, v1alpha1.ActionStart: Start,
}

// Trigger says when an update runs.
type Trigger string

// The triggers.
const (
	// Automatic is by the update policy, or by an approval that has been given.
	Automatic  Trigger = "automatic"
	OnApproval Trigger = "approval"
	// Never is for the replacement of a machine that may not be destroyed.
	Never    Trigger = "never"
	UnderWay Trigger = "underWay"
)

// Update is what would be done to a machine that exists.
type Update struct {
	Action v1alpha1.UpdateAction `json:"action"`
	Runs   Trigger               `json:"runs"`
	// Meanwhile is the most disruptive action that runs by itself while the rest waits.
	Meanwhile v1alpha1.UpdateAction `json:"meanwhile,omitempty"`
	// ID approves it. It is empty where it cannot be predicted.
	ID          string   `json:"id,omitempty"`
	Differences []string `json:"differences,omitempty"`
	// Parts has one item for each action, if there are several.
	Parts []Update `json:"parts,omitempty"`
}

// Machine is the machine that a node would have.
type Machine struct {
	NodeName string `json:"nodeName"`
	v1alpha1.Size
	Flavor    string        `json:"flavor,omitempty"`
	Zone      string        `json:"zone,omitempty"`
	GPUs      v1alpha1.GPUs `json:"gpus,omitzero"`
	Addresses []Address     `json:"addresses,omitempty"`
}

// Address is a static address with its prefix length, or dhcp or dhcp6.
type Address struct {
	Network string `json:"network"`
	Address string `json:"address"`
	Pooled  bool   `json:"pooled,omitempty"`
}

// CloudInit is what a new machine would boot with. It never has a real token.
type CloudInit struct {
	UserData string `json:"userData"`
	Metadata string `json:"metadata,omitempty"`
}

// Item is the plan for one object.
type Item struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Source is the manifest's file and line, or empty for an object that only the cluster has.
	Source  string  `json:"source,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Reason goes with Refuse and Unhealthy. It is the one that the object's condition would have, or InvalidSpec. Refusals say why.
	Reason   string   `json:"reason,omitempty"`
	Refusals []string `json:"refusals,omitempty"`
	// Unknown says why the outcome may be another.
	Unknown []string `json:"unknown,omitempty"`
	// MovedFrom and MovedTo name the other object of a rename.
	MovedFrom string `json:"movedFrom,omitempty"`
	MovedTo   string `json:"movedTo,omitempty"`
	// Changes are the edits to the object that show nowhere else, each as field: old -> new.
	Changes  []string `json:"changes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Machine  *Machine `json:"machine,omitempty"`
	Update   *Update  `json:"update,omitempty"`
	// Disruption is Repair or Delete where that takes the machine out of service. Neither waits for approval.
	Disruption Verdict `json:"disruption,omitempty"`
	// DestroysDisks are the disks that a replacement, a repair or a deletion destroys with the machine.
	DestroysDisks []v1alpha1.ActualDisk `json:"destroysDisks,omitempty"`
	// Disks say what happens to each data disk.
	Disks []Disk `json:"disks,omitempty"`
	// NodeChanges are to labels, annotations and taints. They need no approval.
	NodeChanges []string   `json:"nodeChanges,omitempty"`
	Notes       []string   `json:"notes,omitempty"`
	CloudInit   *CloudInit `json:"cloudInit,omitempty"`
}

func (i *Item) refuse(reason string, messages ...string) {
	for j, message := range messages {
		messages[j] = printable.WithoutYAMLValues(message)
	}
	*i = Item{Kind: i.Kind, Name: i.Name, Source: i.Source, Verdict: Refuse, Reason: reason, Refusals: messages}
}

func (i *Item) note(format string, args ...any) {
	i.Notes = append(i.Notes, printable.WithoutYAMLValues(fmt.Sprintf(format, args...)))
}

func (i *Item) unknown(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(i.Unknown, text) {
		i.Unknown = append(i.Unknown, text)
	}
}

// Destroys reports whether a machine or a disk would be lost, if need be after an approval.
func (i Item) Destroys() bool {
	return len(i.DestroysDisks) > 0 || i.Disruption == Delete || i.Update != nil && i.Update.Action == v1alpha1.ActionReplace && i.Update.Runs != Never && i.Update.Runs != UnderWay
}

// Disrupts reports whether the node would be drained, restarted or destroyed. Unless waiting is set, what needs approval does not count.
func (i Item) Disrupts(waiting bool) bool {
	var drains func(Update) bool
	drains = func(u Update) bool {
		if len(u.Parts) > 0 {
			return slices.ContainsFunc(u.Parts, drains)
		}
		return disrupts(u.Meanwhile) || disrupts(u.Action) && (u.Runs == Automatic || waiting && u.Runs == OnApproval)
	}
	return i.Disruption != "" || i.Update != nil && drains(*i.Update)
}

func disrupts(action v1alpha1.UpdateAction) bool {
	return rollout.Drains(action) || action == v1alpha1.ActionStop
}

// Result is a whole plan: the groups, the sets, and then the nodes.
type Result struct {
	Items []Item `json:"items"`
}

// Count returns the number of objects that have the verdict.
func (r Result) Count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r.Items), func(i Item) bool { return i.Verdict != verdict }))
}

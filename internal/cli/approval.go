package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
)

var consequences = map[v1alpha1.UpdateAction]string{
	v1alpha1.ActionRetaint:     "changes the taints of its Node",
	v1alpha1.ActionReconfigure: "changes settings in the guest while its pods keep running",
	v1alpha1.ActionUpgrade:     "drains the Node, and installs another version of Kubernetes",
	v1alpha1.ActionResize:      "resizes the machine or its disks while it runs",
	v1alpha1.ActionReboot:      "drains the Node, and changes the machine while it is off",
	v1alpha1.ActionReplace:     "drains the Node, destroys the machine with its boot disk, and creates a new one",
}

// approval is that of one node's update. update prints it with --output.
type approval struct {
	Name     string           `json:"name"`
	Update   *v1alpha1.Update `json:"update,omitempty"`
	Approved bool             `json:"approved"`
	Accepted bool             `json:"accepted,omitempty"`

	node *v1alpha1.ManagedNode
	// parts are those that the command is for. accept says that they are accepted, and not approved.
	parts  []v1alpha1.UpdatePart
	accept bool
}

func (a *approval) key() string {
	if a.accept {
		return v1alpha1.AcceptUpdateAnnotation
	}
	return v1alpha1.ApproveUpdateAnnotation
}

func (a *approval) has(action v1alpha1.UpdateAction) bool {
	return slices.ContainsFunc(a.parts, func(p v1alpha1.UpdatePart) bool { return p.Action == action })
}

// pick chooses the parts. Unless it is among the actions, a replacement that cannot run is left out. With needsAll, each action must have a part.
func (a *approval) pick(actions []string, needsAll bool) error {
	all, why := a.Update.Parts, drift.Irreplaceable(a.node)
	if len(all) == 0 {
		return errors.New("the operator is older than this plugin; upgrade it")
	}
	if a.accept {
		actions, why = []string{string(v1alpha1.ActionReplace)}, ""
	}
	var parts []v1alpha1.UpdatePart
	for i, name := range actions {
		if j := slices.IndexFunc(all, func(p v1alpha1.UpdatePart) bool { return strings.EqualFold(string(p.Action), name) }); j >= 0 {
			parts = append(parts, all[j])
		} else if needsAll || parts == nil && i == len(actions)-1 {
			return fmt.Errorf("no difference of %s needs the action %s", a.Name, name)
		}
	}
	isReplace := func(p v1alpha1.UpdatePart) bool { return p.Action == v1alpha1.ActionReplace }
	if parts == nil {
		parts = slices.DeleteFunc(slices.Clone(all), func(p v1alpha1.UpdatePart) bool { return why != "" && len(all) > 1 && isReplace(p) })
	}
	if why != "" && slices.ContainsFunc(parts, isReplace) {
		return fmt.Errorf("the machine of %s cannot be replaced, since %s", a.Name, why)
	}
	a.parts = parts
	return nil
}

// given reports whether the node's annotation has all of the parts already.
func (a *approval) given() bool {
	return !slices.ContainsFunc(a.parts, func(p v1alpha1.UpdatePart) bool { return !drift.Lists(a.node, a.key(), p.ID) })
}

func (a *approval) finish() { a.Approved, a.Accepted = !a.accept, a.accept }

// write keeps what has been approved before.
func (a *approval) write(ctx context.Context, c client.Client) error {
	var ids []string
	for _, part := range a.Update.Parts {
		if drift.Lists(a.node, a.key(), part.ID) || a.has(part.Action) {
			ids = append(ids, part.ID)
		}
	}
	// An ID covers the object's UID and the requested change, so a late answer cannot approve a different update.
	generation := a.node.Generation
	if err := annotate(ctx, c, a.node, a.key(), strings.Join(ids, ",")); err != nil {
		return err
	}
	if now := a.node.Status.Update; a.node.Generation != generation || now != nil && now.ID != a.Update.ID {
		return fmt.Errorf("%s has changed, and the approval applies only to the update shown; run this command again", a.Name)
	}
	a.finish()
	return nil
}

func describeUpdate(w io.Writer, mn *v1alpha1.ManagedNode) {
	update := mn.Status.Update
	for _, part := range update.Parts {
		fmt.Fprintf(w, "%s: %s, which %s\n", mn.Name, part.Action, consequences[part.Action])
		for _, difference := range part.Differences {
			fmt.Fprintln(w, "  differs:", difference)
		}
	}
	for _, disk := range describeDisks(update.DestroysDisks) {
		fmt.Fprintln(w, "  destroys:", disk)
	}
	for _, b := range progressOf(mn).Blockers {
		if b.Reason != v1alpha1.ReasonDiffersFromSpec {
			fmt.Fprintf(w, "  note:    %s\n", b.Message)
		}
	}
}

package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// approval is what update prints with --output.
type approval struct {
	Name     string           `json:"name"`
	Update   *v1alpha1.Update `json:"update,omitempty"`
	Approved bool             `json:"approved"`
	Accepted bool             `json:"accepted,omitempty"`
}

type updateOptions struct {
	yes, dryRun, accept bool
	// actions is empty for all.
	actions []string
	output  output
}

func updateCommand(c *cluster) *cobra.Command {
	var o updateOptions
	cmd := &cobra.Command{
		Use:               "update NAME",
		Short:             "Show a node's pending update, and approve it",
		Args:              exactArgs(1, "the name of one ManagedNode"),
		ValidArgsFunction: c.completeOneNode,
		PreRunE:           c.connect,
		RunE: func(cmd *cobra.Command, args []string) error {
			mn, err := c.managedNode(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			text := cmd.OutOrStdout()
			if !o.output.isText() {
				text = cmd.ErrOrStderr()
			}
			update := mn.Status.Update.DeepCopy()
			done, err := o.run(cmd, c.client, mn, text)
			if err != nil || o.output.isText() {
				return err
			}
			return o.output.print(cmd.OutOrStdout(), approval{Name: mn.Name, Update: update, Approved: done && !o.accept, Accepted: done && o.accept})
		},
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Approve without asking")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only show the update")
	cmd.Flags().StringSliceVar(&o.actions, "action", nil, "Approve only these actions, such as Reconfigure")
	cmd.Flags().BoolVar(&o.accept, "accept", false, "Keep the machine as it is, in spite of the differences that need a replacement")
	cmd.MarkFlagsMutuallyExclusive("action", "accept")
	completeWith(cmd, "action", "Retaint", "Reconfigure", "Resize", "Upgrade", "Reboot", "Replace")
	o.output.bind(cmd)
	return cmd
}

// pick returns the parts that the command is for. Unless it is named, a replacement that cannot run is left out.
func (o updateOptions) pick(mn *v1alpha1.ManagedNode) (parts []v1alpha1.UpdatePart, _ error) {
	all, names, why := mn.Status.Update.Parts, o.actions, drift.Irreplaceable(mn)
	if len(all) == 0 {
		return nil, errors.New("the operator is older than this plugin; upgrade it")
	}
	if o.accept {
		names, why = []string{string(v1alpha1.ActionReplace)}, ""
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(p v1alpha1.UpdatePart) bool { return strings.EqualFold(string(p.Action), name) })
		if i < 0 {
			return nil, fmt.Errorf("no difference of %s needs the action %s", mn.Name, name)
		}
		parts = append(parts, all[i])
	}
	isReplace := func(p v1alpha1.UpdatePart) bool { return p.Action == v1alpha1.ActionReplace }
	if parts == nil {
		parts = slices.DeleteFunc(slices.Clone(all), func(p v1alpha1.UpdatePart) bool { return why != "" && len(all) > 1 && isReplace(p) })
	}
	if why != "" && slices.ContainsFunc(parts, isReplace) {
		return nil, fmt.Errorf("the machine of %s cannot be replaced, since %s", mn.Name, why)
	}
	return parts, nil
}

func (o updateOptions) run(cmd *cobra.Command, c client.Client, mn *v1alpha1.ManagedNode, text io.Writer) (done bool, _ error) {
	update := mn.Status.Update
	switch {
	case mn.Status.ObservedGeneration != mn.Generation:
		return false, fmt.Errorf("the status of %s is stale: the operator has not seen the last edit; check that the operator is running, then try again", mn.Name)
	case update == nil:
		fmt.Fprintf(text, "%s has no update to approve.\n", mn.Name)
		if state := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate); state != nil {
			fmt.Fprintln(text, state.Message)
		}
		return false, nil
	}
	describeUpdate(text, mn)
	parts, err := o.pick(mn)
	if err != nil {
		return false, err
	}
	key, question, past := v1alpha1.ApproveUpdateAnnotation, "Approve it?", "approved"
	if o.accept {
		key, question, past = v1alpha1.AcceptUpdateAnnotation, "Keep the machine as it is, instead of replacing it?", "accepted"
	} else if len(update.Parts) > 1 {
		question = "Approve " + actionsOf(parts) + "?"
	}
	// What has been approved before stays so.
	var ids []string
	for _, part := range update.Parts {
		if drift.Lists(mn, key, part.ID) || slices.ContainsFunc(parts, func(p v1alpha1.UpdatePart) bool { return p.ID == part.ID }) {
			ids = append(ids, part.ID)
		}
	}
	switch {
	case !slices.ContainsFunc(ids, func(id string) bool { return !drift.Lists(mn, key, id) }):
		fmt.Fprintf(text, "This update is already %s.\n", past)
		return true, nil
	case o.dryRun:
		return false, nil
	case !o.yes && !confirmed(cmd, question):
		return false, fmt.Errorf("not %s; answer yes, or pass --yes", past)
	}
	// An ID covers the object's UID and the requested change, so a late answer cannot approve a different update.
	id, generation := update.ID, mn.Generation
	if err := annotate(cmd.Context(), c, mn, key, strings.Join(ids, ",")); err != nil {
		return false, err
	}
	if now := mn.Status.Update; mn.Generation != generation || now != nil && now.ID != id {
		return false, fmt.Errorf("%s has changed, and the approval applies only to the update shown; run this command again", mn.Name)
	}
	fmt.Fprintf(text, "%s%s. To follow it: kubectl managednode status --watch %s\n", strings.ToUpper(past[:1]), past[1:], mn.Name)
	return true, nil
}

func annotate(ctx context.Context, c client.Client, mn *v1alpha1.ManagedNode, key, value string) error {
	before := mn.DeepCopy()
	metav1.SetMetaDataAnnotation(&mn.ObjectMeta, key, value)
	return c.Patch(ctx, mn, client.MergeFrom(before))
}

func actionsOf(parts []v1alpha1.UpdatePart) string {
	var names []string
	for _, part := range parts {
		names = append(names, string(part.Action))
	}
	return strings.Join(names, " and ")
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

func confirmed(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question + " [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer means no.
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

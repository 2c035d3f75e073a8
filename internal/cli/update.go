package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
)

var consequences = map[v1alpha1.UpdateAction]string{
	v1alpha1.ActionRetaint: "changes the taints of its Node",
	v1alpha1.ActionResize:  "resizes the machine or its disks while it runs",
	v1alpha1.ActionReboot:  "drains the Node, and changes the machine while it is off",
	v1alpha1.ActionReplace: "drains the Node, destroys the machine with its boot disk, and creates a new one",
}

// approval is what update prints with --output.
type approval struct {
	Name     string           `json:"name"`
	Update   *v1alpha1.Update `json:"update,omitempty"`
	Approved bool             `json:"approved"`
}

type updateOptions struct {
	yes, dryRun bool
	output      output
}

func updateCommand(c *cluster) *cobra.Command {
	var o updateOptions
	cmd := &cobra.Command{
		Use:   "update NAME",
		Short: "Show a node's pending update, and approve it",
		Args:  exactArgs(1, "the name of one ManagedNode"),
		ValidArgsFunction: func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(given) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return c.completeNodes(cmd, given, prefix)
		},
		PreRunE: c.connect,
		RunE: func(cmd *cobra.Command, args []string) error {
			var mn v1alpha1.ManagedNode
			if err := c.client.Get(cmd.Context(), client.ObjectKey{Name: args[0]}, &mn); apierrors.IsNotFound(err) {
				return fmt.Errorf("there is no ManagedNode %s", args[0])
			} else if err != nil {
				return err
			}
			text := cmd.OutOrStdout()
			if !o.output.isText() {
				text = cmd.ErrOrStderr()
			}
			result := approval{Name: mn.Name, Update: mn.Status.Update}
			var err error
			if result.Approved, err = o.approve(cmd, c.client, &mn, text); err != nil || o.output.isText() {
				return err
			}
			return o.output.print(cmd.OutOrStdout(), result)
		},
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Approve without asking")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only show the update")
	o.output.bind(cmd)
	return cmd
}

func (o updateOptions) approve(cmd *cobra.Command, c client.Client, mn *v1alpha1.ManagedNode, text io.Writer) (approved bool, _ error) {
	update := mn.Status.Update
	switch {
	case mn.DeletionTimestamp != nil:
		return false, fmt.Errorf("%s is being deleted", mn.Name)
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
	switch why := drift.Irreplaceable(mn); {
	case update.Action == v1alpha1.ActionReplace && why != "":
		return false, fmt.Errorf("the machine of %s cannot be replaced, since %s", mn.Name, why)
	case mn.Annotations[v1alpha1.ApproveUpdateAnnotation] == update.ID:
		fmt.Fprintln(text, "This update is already approved.")
		return true, nil
	case o.dryRun:
		return false, nil
	case !o.yes && !confirmed(cmd, "Approve it?"):
		return false, errors.New("not approved; answer yes, or pass --yes")
	}
	// The ID covers the object's UID and the requested change, so a late answer cannot approve a different update.
	before := mn.DeepCopy()
	metav1.SetMetaDataAnnotation(&mn.ObjectMeta, v1alpha1.ApproveUpdateAnnotation, update.ID)
	id := update.ID
	if err := c.Patch(cmd.Context(), mn, client.MergeFrom(before)); err != nil {
		return false, err
	}
	if now := mn.Status.Update; mn.Generation != before.Generation || now != nil && now.ID != id {
		return false, fmt.Errorf("%s has changed, and the approval applies only to the update shown; run this command again", mn.Name)
	}
	fmt.Fprintf(text, "Approved. To follow it: kubectl managednode status --watch %s\n", mn.Name)
	return true, nil
}

func describeUpdate(w io.Writer, mn *v1alpha1.ManagedNode) {
	update := mn.Status.Update
	fmt.Fprintf(w, "%s: %s, which %s\n", mn.Name, update.Action, consequences[update.Action])
	for _, difference := range update.Differences {
		fmt.Fprintln(w, "  differs:", difference)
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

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
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

type updateOptions struct {
	yes, dryRun, accept bool
	selector, group     string
	// actions is empty for all.
	actions []string
	output  output
}

func updateCommand(c *cluster) *cobra.Command {
	var o updateOptions
	cmd := &cobra.Command{
		Use:     "update (NAME... | --selector LABELS | --group GROUP)",
		Short:   "Show the pending updates of nodes, and approve them",
		Example: "  kubectl managednode update db-01 db-02\n  kubectl managednode update --group lab --action Reconfigure",
		Args: func(cmd *cobra.Command, names []string) error {
			if (len(names) > 0) == (o.selector != "" || o.group != "") {
				return fmt.Errorf("update takes either the names of ManagedNodes, or --selector and --group; see %s --help", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: c.completeNodes,
		PreRunE:           c.connect,
		RunE:              func(cmd *cobra.Command, names []string) error { return o.run(cmd, c, names) },
	}
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Take the ManagedNodes that have these labels")
	cmd.Flags().StringVar(&o.group, "group", "", "Take the ManagedNodes of this NodeGroup")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Approve without asking")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only show the updates")
	cmd.Flags().StringSliceVar(&o.actions, "action", nil, "Approve only these actions, such as Reconfigure")
	cmd.Flags().BoolVar(&o.accept, "accept", false, "Keep the machines as they are, in spite of the differences that need a replacement")
	cmd.MarkFlagsMutuallyExclusive("action", "accept")
	completeWith(cmd, "action", updateActions...)
	_ = cmd.RegisterFlagCompletionFunc("group", c.completeGroups) // The flag exists.
	o.output.bind(cmd)
	return cmd
}

var updateActions = drift.ActionNames()

// nodes returns them in the order of a rollout, so that the first to be approved is the first in turn.
func (o updateOptions) nodes(ctx context.Context, c *cluster, names []string) (found []*v1alpha1.ManagedNode, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		mn, err := c.managedNode(ctx, name)
		if err != nil {
			return nil, err
		}
		found = append(found, mn)
	}
	if len(names) == 0 {
		selector, err := labels.Parse(o.selector)
		if err != nil {
			return nil, fmt.Errorf("--selector: %w", err)
		}
		if found, err = c.members(ctx, o.group, client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return nil, err
		}
		if found = slices.DeleteFunc(found, func(mn *v1alpha1.ManagedNode) bool { return mn.DeletionTimestamp != nil }); len(found) == 0 {
			return nil, errors.New("no ManagedNode matches; check the group and the selector")
		}
	}
	slices.SortFunc(found, rollout.Order)
	return found, nil
}

func (o updateOptions) run(cmd *cobra.Command, c *cluster, names []string) error {
	for _, action := range o.actions {
		if !slices.ContainsFunc(updateActions, func(known string) bool { return strings.EqualFold(known, action) }) {
			return fmt.Errorf("--action is %q; it must be one of %s", action, strings.Join(updateActions, ", "))
		}
	}
	nodes, err := o.nodes(cmd.Context(), c, names)
	if err != nil {
		return err
	}
	text := cmd.OutOrStdout()
	if !o.output.isText() {
		text = cmd.ErrOrStderr()
	}
	all := make([]*approval, len(nodes))
	for i, mn := range nodes {
		if all[i], err = o.review(mn, text, len(names) > 0); err != nil {
			return err
		}
	}
	if err := o.confirm(cmd, c.client, all, text); err != nil || o.output.isText() {
		return err
	}
	if len(names) == 1 {
		return o.output.print(cmd.OutOrStdout(), all[0])
	}
	return o.output.print(cmd.OutOrStdout(), struct {
		Items []*approval `json:"items"`
	}{all})
}

// review shows a node's update, and picks what to approve. If there is nothing to approve, that is an error only for a node that the user named.
func (o updateOptions) review(mn *v1alpha1.ManagedNode, text io.Writer, named bool) (*approval, error) {
	a := &approval{Name: mn.Name, Update: mn.Status.Update.DeepCopy(), node: mn, accept: o.accept}
	switch {
	case mn.Status.ObservedGeneration != mn.Generation:
		return nil, fmt.Errorf("the status of %s is stale: the operator has not seen the last edit; check that the operator is running, then try again", mn.Name)
	case a.Update == nil && named:
		fmt.Fprintf(text, "%s has no update to approve.\n", mn.Name)
		if state := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate); state != nil {
			fmt.Fprintln(text, state.Message)
		}
		return a, nil
	case a.Update == nil:
		return a, nil
	}
	describeUpdate(text, mn)
	switch err := a.pick(o.actions, named); {
	case err != nil && named:
		return nil, err
	case err != nil:
		fmt.Fprintf(text, "  skipped: %v\n", err)
	case a.given():
		fmt.Fprintf(text, "This update is already %s.\n", o.past())
		a.finish()
	}
	return a, nil
}

func (o updateOptions) past() string {
	if o.accept {
		return "accepted"
	}
	return "approved"
}

// confirm asks once for all nodes.
func (o updateOptions) confirm(cmd *cobra.Command, c client.Client, all []*approval, text io.Writer) error {
	open := slices.DeleteFunc(slices.Clone(all), func(a *approval) bool { return len(a.parts) == 0 || a.given() })
	switch {
	case len(open) == 0 && len(all) > 1, len(all) == 1 && all[0].Update == nil && o.selector+o.group != "":
		fmt.Fprintln(text, "There is nothing to approve.")
		return nil
	case len(open) == 0, o.dryRun:
		return nil
	case !o.yes && !confirmed(cmd, o.question(open)):
		return fmt.Errorf("not %s; answer yes, or pass --yes", o.past())
	}
	var failures []error
	for _, a := range open {
		failures = append(failures, a.write(cmd.Context(), c))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	follow := "status --watch " + open[0].Name
	if group := open[0].node.Spec.NodeGroup; len(open) > 1 && !slices.ContainsFunc(open, func(a *approval) bool { return a.node.Spec.NodeGroup != group }) {
		follow = "rollout status " + group
	} else if len(open) > 1 {
		follow = "status --watch"
	}
	fmt.Fprintf(text, "%s%s. To follow it: kubectl managednode %s\n", strings.ToUpper(o.past()[:1]), o.past()[1:], follow)
	return nil
}

func (o updateOptions) question(open []*approval) string {
	switch {
	case len(open) == 1 && o.accept:
		return "Keep the machine as it is, instead of replacing it?"
	case o.accept:
		return fmt.Sprintf("Keep these %d machines as they are, instead of replacing them?", len(open))
	case len(open) == 1 && len(open[0].Update.Parts) == 1:
		return "Approve it?"
	}
	var counts []string
	for _, action := range updateActions {
		n := len(slices.DeleteFunc(slices.Clone(open), func(a *approval) bool { return !a.has(v1alpha1.UpdateAction(action)) }))
		if n > 0 && len(open) > 1 {
			counts = append(counts, fmt.Sprintf("%s for %d", action, n))
		} else if n > 0 {
			counts = append(counts, action)
		}
	}
	if len(open) > 1 {
		return fmt.Sprintf("Approve the updates of %d nodes (%s)?", len(open), strings.Join(counts, ", "))
	}
	return "Approve " + strings.Join(counts, " and ") + "?"
}

func annotate(ctx context.Context, c client.Client, mn *v1alpha1.ManagedNode, key, value string) error {
	before := mn.DeepCopy()
	metav1.SetMetaDataAnnotation(&mn.ObjectMeta, key, value)
	return c.Patch(ctx, mn, client.MergeFrom(before))
}

func confirmed(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question + " [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer means no.
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

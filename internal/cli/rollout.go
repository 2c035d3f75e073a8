package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/nodeset"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers/all"
)

// rolloutPoll is the shortest pause between two reads. A big cluster, which takes long to read, is read less often.
const rolloutPoll = 250 * time.Millisecond

func rolloutCommand(c *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow, pause or resume the updates of a group",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var (
		follow  bool
		timeout time.Duration
	)
	status := &cobra.Command{
		Use: "status GROUP", Short: "Show a rollout's progress until it ends",
		Long: "Show a rollout's progress until all of the group's nodes are up to date.\n\n" +
			"The exit code is 1 if the rollout halts, an edit is refused, or the timeout passes.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			return followRollout(ctx, cmd, c, args[0], follow)
		},
	}
	status.Flags().BoolVarP(&follow, "watch", "w", true, "Keep running until the rollout ends")
	status.Flags().DurationVar(&timeout, "timeout", 0, "Give up after this time; 0 waits without a limit")
	cmd.AddCommand(status, pauseCommand(c, "pause", "Let no further update or repair begin in a group", true), pauseCommand(c, "resume", "Let a paused group go on", false))
	for _, sub := range cmd.Commands() {
		sub.Args, sub.PreRunE, sub.ValidArgsFunction = exactArgs(1, "the name of one NodeGroup"), c.connect, c.completeGroups
	}
	return cmd
}

func pauseCommand(c *cluster, name, short string, paused bool) *cobra.Command {
	return &cobra.Command{Use: name + " GROUP", Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		group, err := c.nodeGroup(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if group.IsPaused() != paused && applies(group, v1alpha1.PausedAnnotation) {
			return fmt.Errorf("the manifest of %s sets the annotation %s, and would undo this; change it there", group.Name, v1alpha1.PausedAnnotation)
		}
		before, done := group.DeepCopy(), "is paused. Updates that have begun go on to their end"
		if paused {
			metav1.SetMetaDataAnnotation(&group.ObjectMeta, v1alpha1.PausedAnnotation, "true")
		} else if done = "is not paused"; group.IsPaused() {
			delete(group.Annotations, v1alpha1.PausedAnnotation)
		}
		if err := c.client.Patch(cmd.Context(), group, client.MergeFromWithOptions(before)); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "NodeGroup %s %s.\n", group.Name, done)
		return nil
	}}
}

// rolloutView is a group's rollout at one moment.
type rolloutView struct {
	rollout.Summary
	status v1alpha1.RolloutStatus
	// unseen says that the operator has yet to act on an edit, so that status is not final.
	unseen bool
	// pending names the nodes that have yet to get their machine. stalled says why a node or a set cannot go on.
	pending, stalled []string
}

func readRollout(ctx context.Context, c *cluster, name string) (v rolloutView, _ error) {
	group, err := c.nodeGroup(ctx, name)
	if err != nil {
		return v, err
	}
	var sets v1alpha1.ManagedNodeSetList
	if err := c.client.List(ctx, &sets); client.IgnoreNotFound(err) != nil {
		return v, fmt.Errorf("listing ManagedNodeSets: %w", err)
	}
	members, err := c.members(ctx, name)
	if err != nil {
		return v, err
	}
	v.Summary = rollout.Summarize(members)
	v.status, _ = v.Status(group, time.Now())
	described := spec.NewGroup(group, all.Describe)
	v.unseen = group.Status.ObservedGeneration != group.Generation || slices.ContainsFunc(members, func(mn *v1alpha1.ManagedNode) bool {
		return hasUnseenEdit(mn, described) || awaitsTemplate(mn, sets.Items)
	})
	v.addNewNodes(name, sets.Items)
	return v, nil
}

// addNewNodes looks at what the group's status.rollout leaves out: new nodes, and sets.
func (v *rolloutView) addNewNodes(group string, sets []v1alpha1.ManagedNodeSet) {
	for _, mn := range v.ByStage[rollout.Outside] {
		switch c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionStalled); {
		case mn.Status.ProviderID != "" || mn.Status.Operation != nil || mn.DeletionTimestamp != nil || mn.IsPaused():
		case c != nil:
			v.stalled = append(v.stalled, mn.Name+": "+c.Message)
		default:
			v.pending = append(v.pending, mn.Name)
		}
	}
	for i := range sets {
		switch set, c := &sets[i], meta.FindStatusCondition(sets[i].Status.Conditions, v1alpha1.ConditionStalled); {
		case set.Spec.Template.Spec.NodeGroup != group || set.DeletionTimestamp != nil:
		case set.Status.ObservedGeneration != set.Generation:
			v.unseen = true
		case c != nil && (c.Reason == v1alpha1.ReasonNameConflict || c.Reason == v1alpha1.ReasonInvalidSpec):
			v.stalled = append(v.stalled, "ManagedNodeSet "+set.Name+": "+c.Message)
		case int(set.Status.Replicas) < nodeset.Replicas(set):
			v.pending = append(v.pending, "the members of "+set.Name)
		}
	}
}

// hasUnseenEdit compares the machine itself, since a node's status does not say which generation of its group it describes.
func hasUnseenEdit(mn *v1alpha1.ManagedNode, group *spec.Group) bool {
	c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate)
	if mn.Status.ObservedGeneration != mn.Generation || c == nil || mn.DeletionTimestamp != nil {
		return mn.Status.ObservedGeneration != mn.Generation && mn.DecodeError == ""
	}
	resolved, refusal := spec.Resolve(mn, group)
	if refusal != nil {
		return c.Status == metav1.ConditionTrue
	}
	change := drift.Compare(mn, resolved, group.Status.Offerings)
	switch op := mn.Status.Operation; {
	case mn.IsPaused():
		return false
	case op != nil && op.Failure != "":
		// An edit is about to take the failed update back, or to follow it with another.
		return op.Goal != drift.Goal(mn, resolved) && (change == nil) != (mn.Status.Update == nil)
	case op != nil:
		return false
	}
	return (change == nil) != (mn.Status.Update == nil)
}

func awaitsTemplate(mn *v1alpha1.ManagedNode, sets []v1alpha1.ManagedNodeSet) bool {
	i := slices.IndexFunc(sets, func(set v1alpha1.ManagedNodeSet) bool { return nodeset.Owns(&set, mn) })
	if i < 0 || sets[i].Status.ObservedGeneration == sets[i].Generation {
		return false
	}
	updated, err := nodeset.Updated(&sets[i], mn)
	return err == nil && !equality.Semantic.DeepEqual(mn.Spec, updated.Spec)
}

func (v rolloutView) lines() (lines []string) {
	for _, mn := range slices.Concat(v.ByStage[rollout.Failed], v.ByStage[rollout.Updating]) {
		switch failure := rollout.Failure(&mn.Status); {
		case failure != "":
			lines = append(lines, fmt.Sprintf("  %s has failed: %s", mn.Name, failure))
		case mn.Status.Operation != nil:
			lines = append(lines, fmt.Sprintf("  %s: %s: %s", mn.Name, mn.Status.Operation.Action, mn.Status.Message))
		default:
			lines = append(lines, fmt.Sprintf("  %s: waiting until it has been Ready for rollout.minReady", mn.Name))
		}
	}
	// With nothing under way, the first node that waits says why.
	if waiting := slices.Concat(v.ByStage[rollout.Queued], v.ByStage[rollout.Refused]); len(lines) == 0 && len(waiting) > 0 {
		lines = append(lines, fmt.Sprintf("  %s: %s", waiting[0].Name, meta.FindStatusCondition(waiting[0].Status.Conditions, v1alpha1.ConditionUpToDate).Message))
	}
	state := fmt.Sprintf("%s: %s", v.status.State, v.status.Message)
	switch complete := v.status.State == v1alpha1.RolloutComplete; {
	case v.unseen:
		state = "Waiting for the operator to see the last edit"
	case complete && len(v.stalled) > 0:
		state = fmt.Sprintf("%s: %s", v1alpha1.RolloutStalled, v.stalled[0])
	case complete && len(v.pending) > 0:
		state = "Waiting for the creation of " + problem.Enumerate(v.pending)
	}
	return slices.Insert(lines, 0, fmt.Sprintf("%d of %d nodes are up to date. %s", v.UpToDate, v.Nodes, state))
}

// outcome reports whether the rollout has ended, and returns an error if it has ended badly.
func (v rolloutView) outcome(group string) (bool, error) {
	switch state := v.status.State; {
	case v.unseen:
		return false, nil
	case state == v1alpha1.RolloutHalted:
		return true, fmt.Errorf("the rollout of %s is halted", group)
	case state == v1alpha1.RolloutStalled, state == v1alpha1.RolloutComplete && len(v.stalled) > 0:
		return true, fmt.Errorf("the rollout of %s is stalled", group)
	}
	return v.Count(rollout.Updating, rollout.Queued, rollout.AwaitsWindow, rollout.AwaitsApproval, rollout.Refused) == 0 && len(v.pending) == 0, nil
}

// followRollout survives a restart of the API server, which a control-plane update causes.
func followRollout(ctx context.Context, cmd *cobra.Command, c *cluster, group string, follow bool) error {
	var shown []string
	for failing := false; ; {
		began := time.Now()
		switch view, err := readRollout(ctx, c, group); {
		case ctx.Err() != nil:
			return fmt.Errorf("the rollout of %s has not ended: %w", group, ctx.Err())
		case err != nil && (shown == nil || isPermanent(err) || errors.Is(err, errNoGroup)):
			return err
		case err != nil && !failing:
			cmd.PrintErrln("warning: retrying:", err)
			failing = true
		case err == nil:
			shown, failing = printNew(cmd.OutOrStdout(), shown, view.lines()), false
			if ended, err := view.outcome(group); ended || !follow {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(rolloutPoll, 10*time.Since(began))):
		}
	}
}

// printNew prints the lines that were not among the last ones.
func printNew(w io.Writer, last, lines []string) []string {
	for _, line := range lines {
		if !slices.Contains(last, line) {
			fmt.Fprintln(w, printable.Line(printable.WithoutYAMLValues(line)))
		}
	}
	return lines
}

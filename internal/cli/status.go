package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// rewatchAfter is the pause before a watch that has ended is taken up again.
const rewatchAfter = time.Second

func statusCommand(c *cluster) *cobra.Command {
	var (
		follow bool
		b      = board{shown: map[string]progress{}}
	)
	cmd := &cobra.Command{
		Use:               "status [NAME...]",
		Short:             "Show each node's progress, its time in its phase, and what blocks it",
		ValidArgsFunction: c.completeNodes,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := c.connect(cmd); err != nil {
				return err
			}
			b.out, b.names = cmd.OutOrStdout(), names
			var list v1alpha1.ManagedNodeList
			if err := c.client.List(cmd.Context(), &list); apierrors.IsNotFound(err) {
				return fmt.Errorf("the cluster has no ManagedNode CRD; install the operator: %w", err)
			} else if err != nil {
				return fmt.Errorf("listing ManagedNodes: %w", err)
			}
			if follow {
				return b.follow(cmd, c.client, &list)
			}
			return b.once(cmd, list.Items)
		},
	}
	cmd.Flags().BoolVarP(&follow, "watch", "w", false, "Go on, and print each change")
	b.output.bind(cmd)
	return cmd
}

// board prints nodes, and remembers what it has said of each.
type board struct {
	out    io.Writer
	output format
	// names is empty for all nodes.
	names  []string
	shown  map[string]progress
	widths []int
}

func (b *board) selected(all []v1alpha1.ManagedNode) []progress {
	rows := []progress{}
	for i := range all {
		if len(b.names) == 0 || slices.Contains(b.names, all[i].Name) {
			rows = append(rows, progressOf(&all[i]))
		}
	}
	return rows
}

func (b *board) once(cmd *cobra.Command, all []v1alpha1.ManagedNode) error {
	rows := b.selected(all)
	for _, name := range b.names {
		if !slices.ContainsFunc(rows, func(p progress) bool { return p.Name == name }) {
			return fmt.Errorf("there is no ManagedNode %s", name)
		}
	}
	switch {
	case b.output != "":
		return write(b.out, b.output, struct {
			Items []progress `json:"items"`
		}{rows})
	case len(rows) == 0:
		cmd.PrintErrln("The cluster has no ManagedNode.")
	}
	return b.print(rows...)
}

// follow prints changes until it is interrupted. It outlasts a restart of the API server, which a change to the control plane brings.
func (b *board) follow(cmd *cobra.Command, c client.WithWatch, list *v1alpha1.ManagedNodeList) error {
	ctx := cmd.Context()
	b.widths = []int{0, 0, len(v1alpha1.PhaseProvisioning), len("9m59s"), len("0/3 " + v1alpha1.ReasonWaitingForNode)}
	for _, name := range b.names {
		if !slices.ContainsFunc(list.Items, func(mn v1alpha1.ManagedNode) bool { return mn.Name == name }) {
			cmd.PrintErrf("warning: there is no ManagedNode %s yet\n", name)
		}
	}
	for {
		if err := b.catchUp(list.Items); err != nil {
			return err
		}
		if err := b.watch(ctx, c, list.ResourceVersion); err != nil {
			return err
		}
		for said := false; ; said = true {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(rewatchAfter):
			}
			list = &v1alpha1.ManagedNodeList{}
			err := c.List(ctx, list)
			if err == nil {
				break
			}
			if isFinal(err) {
				return err
			} else if !said {
				cmd.PrintErrln("warning: trying again:", err)
			}
		}
	}
}

func isFinal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}

func (b *board) catchUp(all []v1alpha1.ManagedNode) error {
	rows := b.selected(all)
	gone := maps.Clone(b.shown)
	for _, p := range rows {
		delete(gone, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		rows = append(rows, deleted(gone[name]))
	}
	return b.print(rows...)
}

func deleted(p progress) progress {
	return progress{Name: p.Name, Group: p.Group, Phase: phaseDeleted, Reached: []string{}}
}

// watch returns nil when it is worth beginning again.
func (b *board) watch(ctx context.Context, c client.WithWatch, since string) error {
	watcher, err := c.Watch(ctx, &v1alpha1.ManagedNodeList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: since}})
	if isFinal(err) {
		return fmt.Errorf("watching ManagedNodes: %w", err)
	} else if err != nil {
		return nil
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		mn, ok := event.Object.(*v1alpha1.ManagedNode)
		if !ok {
			break
		}
		rows := b.selected([]v1alpha1.ManagedNode{*mn})
		if event.Type == watch.Deleted && len(rows) > 0 {
			rows[0] = deleted(rows[0])
		}
		if err := b.print(rows...); err != nil {
			return err
		}
	}
	return nil
}

// print leaves out a row that says nothing new. Columns only grow, so that later rows line up.
func (b *board) print(rows ...progress) error {
	var table [][]string
	if len(b.shown) == 0 && len(rows) > 0 && b.output == "" {
		table = append(table, []string{"NAME", "GROUP", "PHASE", "FOR", "PROGRESS", "BLOCKED BY"})
	}
	for _, p := range rows {
		if reflect.DeepEqual(b.shown[p.Name], p) {
			continue
		}
		if b.shown[p.Name] = p; b.output == "" {
			table = append(table, p.cells(time.Now()))
		} else if err := write(b.out, b.output, p); err != nil {
			return err
		}
	}
	for _, cells := range table {
		for i, cell := range cells {
			if i == len(b.widths) {
				b.widths = append(b.widths, 0)
			}
			b.widths[i] = max(b.widths[i], len(cell))
		}
	}
	for _, cells := range table {
		var line string
		for i, cell := range cells {
			line += fmt.Sprintf("%-*s   ", b.widths[i], cell)
		}
		if _, err := fmt.Fprintln(b.out, strings.TrimRight(line, " ")); err != nil {
			return err
		}
	}
	return nil
}

func (p progress) cells(now time.Time) []string {
	age := "-"
	if p.PhaseSince != nil {
		age = duration.HumanDuration(max(now.Sub(p.PhaseSince.Time), 0))
	}
	var blockers []string
	for _, b := range p.Blockers {
		blockers = append(blockers, b.Reason+": "+strings.Join(strings.Fields(b.Message), " "))
	}
	if p.Update != nil && len(p.Update.DestroysDisks) > 0 {
		blockers = append(blockers, fmt.Sprintf("%s destroys %s", p.Update.Action, strings.Join(describeDisks(p.Update.DestroysDisks), ", ")))
	}
	return []string{
		p.Name, p.Group, string(p.Phase), age, fmt.Sprintf("%d/%d %s", len(p.Reached), len(milestones), p.Step), cmp.Or(strings.Join(blockers, " | "), "-"),
	}
}

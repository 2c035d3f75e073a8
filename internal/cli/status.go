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

	"github.com/liggitt/tabwriter"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// rewatchAfter is the pause before a closed watch is restarted.
const rewatchAfter = time.Second

func statusCommand(c *cluster) *cobra.Command {
	var (
		follow bool
		format output
	)
	cmd := &cobra.Command{
		Use:               "status [NAME...]",
		Short:             "Show each node's progress, its time in its phase, and what blocks it",
		ValidArgsFunction: c.completeNodes,
		PreRunE:           c.connect,
		RunE: func(cmd *cobra.Command, names []string) error {
			printer := newStatusPrinter(cmd.OutOrStdout(), format, names)
			var list v1alpha1.ManagedNodeList
			if err := c.client.List(cmd.Context(), &list); apierrors.IsNotFound(err) {
				return fmt.Errorf("the cluster has no ManagedNode CRD; install the operator: %w", err)
			} else if err != nil {
				return fmt.Errorf("listing ManagedNodes: %w", err)
			}
			if follow {
				return printer.follow(cmd, c.client, &list)
			}
			return printer.once(cmd, list.Items)
		},
	}
	cmd.Flags().BoolVarP(&follow, "watch", "w", false, "Keep running, and print each change")
	format.bind(cmd)
	return cmd
}

// statusPrinter prints nodes, and remembers the last row of each.
type statusPrinter struct {
	out    io.Writer
	output output
	table  *tabwriter.Writer
	// names is empty for all nodes.
	names []string
	shown map[string]progress
}

func newStatusPrinter(out io.Writer, format output, names []string) *statusPrinter {
	return &statusPrinter{out: out, output: format, table: printers.GetNewTabWriter(out), names: names, shown: map[string]progress{}}
}

func (s *statusPrinter) selected(all []v1alpha1.ManagedNode) []progress {
	rows := []progress{}
	for i := range all {
		if len(s.names) == 0 || slices.Contains(s.names, all[i].Name) {
			rows = append(rows, progressOf(&all[i]))
		}
	}
	return rows
}

func (s *statusPrinter) once(cmd *cobra.Command, all []v1alpha1.ManagedNode) error {
	rows := s.selected(all)
	for _, name := range s.names {
		if !slices.ContainsFunc(rows, func(p progress) bool { return p.Name == name }) {
			return fmt.Errorf("there is no ManagedNode %s", name)
		}
	}
	switch {
	case !s.output.isText():
		return s.output.print(s.out, struct {
			Items []progress `json:"items"`
		}{rows})
	case len(rows) == 0:
		cmd.PrintErrln("The cluster has no ManagedNode.")
	}
	return s.print(rows...)
}

// follow prints changes until it is interrupted. It survives a restart of the API server, which a control-plane update causes.
func (s *statusPrinter) follow(cmd *cobra.Command, c client.WithWatch, list *v1alpha1.ManagedNodeList) error {
	ctx := cmd.Context()
	// Leave room for the usual values of later rows.
	const gap = "   "
	s.table.SetRememberedWidths([]int{0, 0, len(v1alpha1.PhaseProvisioning + gap), len("9m59s" + gap), len("0/3 " + v1alpha1.ReasonWaitingForNode + gap)})
	for _, name := range s.names {
		if !slices.ContainsFunc(list.Items, func(mn v1alpha1.ManagedNode) bool { return mn.Name == name }) {
			cmd.PrintErrf("warning: there is no ManagedNode %s yet\n", name)
		}
	}
	for {
		if err := s.printList(list.Items); err != nil {
			return err
		}
		if err := s.watch(ctx, c, list.ResourceVersion); err != nil {
			return err
		}
		for warned := false; ; warned = true {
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
			if isPermanent(err) {
				return err
			} else if !warned {
				cmd.PrintErrln("warning: retrying:", err)
			}
		}
	}
}

func isPermanent(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}

func (s *statusPrinter) printList(all []v1alpha1.ManagedNode) error {
	rows := s.selected(all)
	removed := maps.Clone(s.shown)
	for _, p := range rows {
		delete(removed, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		rows = append(rows, deleted(removed[name]))
	}
	return s.print(rows...)
}

func deleted(p progress) progress {
	return progress{Name: p.Name, Group: p.Group, Phase: phaseDeleted, Reached: []string{}}
}

// watch returns nil if the watch should be restarted.
func (s *statusPrinter) watch(ctx context.Context, c client.WithWatch, since string) error {
	watcher, err := c.Watch(ctx, &v1alpha1.ManagedNodeList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: since}})
	if isPermanent(err) {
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
		rows := s.selected([]v1alpha1.ManagedNode{*mn})
		if event.Type == watch.Deleted && len(rows) > 0 {
			rows[0] = deleted(rows[0])
		}
		if err := s.print(rows...); err != nil {
			return err
		}
	}
	return nil
}

// print skips rows that have not changed. The table remembers its column widths, so later rows line up.
func (s *statusPrinter) print(rows ...progress) error {
	if len(s.shown) == 0 && len(rows) > 0 && s.output.isText() {
		fmt.Fprintln(s.table, "NAME\tGROUP\tPHASE\tFOR\tPROGRESS\tBLOCKED BY")
	}
	for _, p := range rows {
		if reflect.DeepEqual(s.shown[p.Name], p) {
			continue
		}
		if s.shown[p.Name] = p; s.output.isText() {
			fmt.Fprintln(s.table, strings.Join(p.cells(time.Now()), "\t"))
		} else if err := s.output.print(s.out, p); err != nil {
			return err
		}
	}
	return s.table.Flush()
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

package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
)

// The states of a data disk.
const (
	diskAttached = "Attached"
	// diskDetached is for a disk of a ManagedNode whose machine does not have it now.
	diskDetached = "Detached"
	diskRetained = "Retained"
)

// dataDisk is what disks prints.
type dataDisk struct {
	Group    string   `json:"nodegroup"`
	Node     string   `json:"node"`
	Name     string   `json:"name"`
	SizeInMb int64    `json:"sizeInMb"`
	State    string   `json:"state"`
	Zones    []string `json:"zones,omitempty"`
	ID       string   `json:"id,omitempty"`
	// AttachedTo names the machines that still have a retained disk.
	AttachedTo []string `json:"attachedTo,omitempty"`
}

func disksCommand(c *cluster) *cobra.Command {
	var (
		out      output
		retained bool
	)
	cmd := &cobra.Command{
		Use:     "disks",
		Short:   "List the data disks, including the retained ones",
		Args:    exactArgs(0, "no argument but the command delete"),
		PreRunE: c.connect,
		RunE: func(cmd *cobra.Command, _ []string) error {
			disks, err := listDisks(cmd, c.client)
			if err != nil {
				return err
			}
			if disks = slices.DeleteFunc(disks, func(d dataDisk) bool { return retained && d.State != diskRetained }); out.isText() {
				return printDisks(cmd.OutOrStdout(), disks)
			}
			return out.print(cmd.OutOrStdout(), struct {
				Items []dataDisk `json:"items"`
			}{append([]dataDisk{}, disks...)})
		},
	}
	cmd.Flags().BoolVar(&retained, "retained", false, "List only the disks that no ManagedNode uses")
	out.bind(cmd)
	cmd.AddCommand(deleteDiskCommand(c))
	return cmd
}

func listDisks(cmd *cobra.Command, c client.Client) (disks []dataDisk, _ error) {
	var (
		groups v1alpha1.NodeGroupList
		nodes  v1alpha1.ManagedNodeList
	)
	if err := cmp.Or(c.List(cmd.Context(), &groups), c.List(cmd.Context(), &nodes)); err != nil {
		return nil, err
	}
	for _, mn := range nodes.Items {
		for _, d := range mn.Status.Disks {
			disk := dataDisk{Group: mn.Spec.NodeGroup, Node: mn.Name, Name: d.Name, SizeInMb: cmp.Or(d.SizeInMb, d.RequestedSizeInMb), State: diskDetached, Zones: d.Zones, ID: d.ID}
			if d.Attached {
				disk.State = diskAttached
			}
			disks = append(disks, disk)
		}
	}
	for _, g := range groups.Items {
		if more := g.Status.RetainedDiskCount - int64(len(g.Status.RetainedDisks)); more > 0 {
			cmd.PrintErrf("warning: NodeGroup %s has %d more retained disks than its status lists\n", g.Name, more)
		}
		if g.Status.RetainedDisksError != "" {
			cmd.PrintErrf("warning: the retained disks of NodeGroup %s cannot be listed: %s\n", g.Name, printable.Line(g.Status.RetainedDisksError))
		}
		for _, d := range g.Status.RetainedDisks {
			// A node may have just taken it back.
			if !slices.ContainsFunc(disks, func(used dataDisk) bool { return used.ID == d.ID && used.Group == g.Name }) {
				disks = append(disks, dataDisk{g.Name, d.Node, d.Name, d.SizeInMb, diskRetained, d.Zones, d.ID, d.AttachedTo})
			}
		}
	}
	slices.SortStableFunc(disks, func(a, b dataDisk) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Name, b.Name))
	})
	return disks, nil
}

func printDisks(w io.Writer, disks []dataDisk) error {
	if len(disks) == 0 {
		_, err := fmt.Fprintln(w, "There are no such data disks.")
		return err
	}
	table := printers.GetNewTabWriter(w)
	fmt.Fprintln(table, "GROUP\tNODE\tDISK\tSIZE\tSTATE\tZONE\tID")
	for _, d := range disks {
		zones := strings.Join(slices.DeleteFunc(slices.Clone(d.Zones), func(zone string) bool { return zone == "" }), ",")
		if len(d.AttachedTo) > 0 {
			d.State += "," + diskAttached
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", d.Group, d.Node, d.Name, describeSize(d.SizeInMb), d.State, printable.Line(cmp.Or(zones, "-")), printable.Line(cmp.Or(d.ID, "-")))
	}
	return table.Flush()
}

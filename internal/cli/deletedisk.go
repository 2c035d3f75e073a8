package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
)

const deletionPoll = 250 * time.Millisecond

func deleteDiskCommand(c *cluster) *cobra.Command {
	var (
		yes     bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:     "delete NODE/DISK",
		Short:   "Ask the operator to destroy a retained disk, with all its data",
		Args:    exactArgs(1, "one retained disk, as NODE/DISK or by its ID"),
		PreRunE: c.connect,
		RunE: func(cmd *cobra.Command, args []string) error {
			disks, err := listDisks(cmd, c.client)
			if err != nil {
				return err
			}
			disk, err := retainedDisk(disks, args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The disk %s of %s in NodeGroup %s has %s, and the ID %s.\n", disk.Name, disk.Node, disk.Group, describeSize(disk.SizeInMb), printable.Line(disk.ID))
			if !yes && !confirmed(cmd, "Destroy it, with all its data?") {
				return errors.New("not deleted; answer yes, or pass --yes")
			}
			if err := deleteDisk(cmd.Context(), c.client, disk, timeout); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Deleted.")
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Delete without asking")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the operator")
	return cmd
}

func retainedDisk(disks []dataDisk, name string) (none dataDisk, _ error) {
	named := slices.DeleteFunc(disks, func(d dataDisk) bool { return name == "" || d.ID != name && d.Node+"/"+d.Name != name })
	retained := slices.DeleteFunc(slices.Clone(named), func(d dataDisk) bool { return d.State != diskRetained })
	switch {
	case len(named) == 0:
		return none, fmt.Errorf("there is no data disk %s; see kubectl managednode disks", name)
	case len(retained) == 0:
		return none, fmt.Errorf("ManagedNode %s uses the disk %s; remove it from the node's spec.disks first", named[0].Node, named[0].Name)
	case len(named) > 1:
		return none, fmt.Errorf("several disks are named %s; give the ID from kubectl managednode disks", name)
	case len(retained[0].AttachedTo) > 0:
		return none, fmt.Errorf("the disk %s is still attached to %s; detach it in the cloud first", name, printable.Line(strings.Join(retained[0].AttachedTo, ", ")))
	}
	return retained[0], nil
}

// deleteDisk withdraws a request that the operator has not taken up, so that nothing is destroyed after this command has failed.
func deleteDisk(ctx context.Context, c client.Client, disk dataDisk, timeout time.Duration) error {
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: disk.Group}}
	earlier := refusals(ctx, c, disk)
	if err := setDeletion(ctx, c, group, "", disk.ID); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, deletionPoll, timeout, false, func(ctx context.Context) (bool, error) {
		var now v1alpha1.NodeGroup
		if err := c.Get(ctx, client.ObjectKeyFromObject(group), &now); err != nil || now.Annotations[v1alpha1.DeleteDiskAnnotation] == disk.ID {
			return false, err
		}
		for name, message := range refusals(ctx, c, disk) {
			if earlier[name] == "" {
				return false, errors.New(printable.Line(message))
			}
		}
		var nodes v1alpha1.ManagedNodeList
		_ = c.List(ctx, &nodes) // The group's status decides without them.
		for i := range nodes.Items {
			if slices.ContainsFunc(nodes.Items[i].Status.Disks, func(d v1alpha1.DiskStatus) bool { return d.ID == disk.ID }) {
				return false, fmt.Errorf("ManagedNode %s has taken the disk back", nodes.Items[i].Name)
			}
		}
		return !slices.ContainsFunc(now.Status.RetainedDisks, func(d v1alpha1.RetainedDisk) bool { return d.ID == disk.ID }), nil
	})
	if err == nil {
		return nil
	}
	if setDeletion(context.WithoutCancel(ctx), c, group, disk.ID, "") == nil {
		return errors.New("the operator has not taken up the request, which is withdrawn; check that it is running, and that the NodeGroup is Ready")
	} else if wait.Interrupted(err) {
		return fmt.Errorf("the disk is still listed; see kubectl describe nodegroup %s", disk.Group)
	}
	return err
}

// setDeletion changes the annotation, if it has the given value. Empty is none.
func setDeletion(ctx context.Context, c client.Client, named *v1alpha1.NodeGroup, from, to string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var group v1alpha1.NodeGroup
		if err := c.Get(ctx, client.ObjectKeyFromObject(named), &group); err != nil {
			return err
		}
		if group.Annotations[v1alpha1.DeleteDiskAnnotation] != from {
			return fmt.Errorf("another disk of NodeGroup %s is being deleted; try again", group.Name)
		}
		before := group.DeepCopy()
		if metav1.SetMetaDataAnnotation(&group.ObjectMeta, v1alpha1.DeleteDiskAnnotation, to); to == "" {
			delete(group.Annotations, v1alpha1.DeleteDiskAnnotation)
		}
		return c.Patch(ctx, &group, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// refusals returns, by name, the Events that say why the disk was not deleted. A user who may not read Events gets none.
func refusals(ctx context.Context, c client.Client, disk dataDisk) map[string]string {
	var events corev1.EventList
	_ = c.List(ctx, &events, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.name": disk.Group, "reason": v1alpha1.ReasonDiskNotDeleted})
	found := map[string]string{}
	for _, e := range events.Items {
		if strings.Contains(e.Message, disk.ID) {
			found[e.Name] = e.Message
		}
	}
	return found
}

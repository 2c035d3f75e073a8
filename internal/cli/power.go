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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers/all"
)

// powerCommand changes one node, after confirmation.
type powerCommand struct {
	name, short string
	// does continues "This". It is empty for a command that disrupts nothing.
	does string
	// edit refuses the command, or makes its change in mn.
	edit func(ctx context.Context, mn *v1alpha1.ManagedNode) error
}

func powerCommands(c *cluster) (commands []*cobra.Command) {
	for _, p := range []powerCommand{
		{"reboot", "Drain a node, and restart its machine once", "drains the Node, and restarts the machine", c.askForReboot},
		{"replace", "Drain a node, and replace its machine once", consequences[v1alpha1.ActionReplace], askForReplacement},
		{"stop", "Drain a node, shut its machine down, and keep it", "drains the Node, and shuts the machine down", c.setPowerState(v1alpha1.PowerStateStopped)},
		{"start", "Start a stopped node", "", c.setPowerState(v1alpha1.PowerStateRunning)},
	} {
		var yes bool
		cmd := &cobra.Command{
			Use: p.name + " NAME", Short: p.short, Args: exactArgs(1, "the name of one ManagedNode"), ValidArgsFunction: c.completeOneNode, PreRunE: c.connect,
			RunE: func(cmd *cobra.Command, args []string) error { return p.run(cmd, c, args[0], yes) },
		}
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask")
		commands = append(commands, cmd)
	}
	return commands
}

func (p powerCommand) run(cmd *cobra.Command, c *cluster, name string, yes bool) error {
	before, err := c.managedNode(cmd.Context(), name)
	if err != nil {
		return err
	}
	mn := before.DeepCopy()
	if err := p.edit(cmd.Context(), mn); err != nil {
		return err
	}
	if p.does != "" {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: this %s\n", name, p.does)
		if p.name == "replace" {
			for _, disk := range describeDisks(mn.Status.Machine.Disks) {
				fmt.Fprintln(cmd.OutOrStdout(), "  destroys:", disk)
			}
		}
		if !yes && !confirmed(cmd, "Go on?") {
			return errors.New("nothing is done; answer yes, or pass --yes")
		}
	}
	before.UID = "" // With the UID in the patch, it cannot land on a successor of the same name.
	if err := c.client.Patch(cmd.Context(), mn, client.MergeFrom(before)); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Requested. To follow it: kubectl managednode status --watch %s\n", name)
	return nil
}

// request names what is to end, and differs from every earlier request.
func request(mn *v1alpha1.ManagedNode, key, ending string) error {
	if mn.Spec.PowerState == v1alpha1.PowerStateStopped {
		return fmt.Errorf("%s is stopped; start it first", mn.Name)
	}
	metav1.SetMetaDataAnnotation(&mn.ObjectMeta, key, ending+"/"+time.Now().UTC().Format(time.RFC3339Nano))
	return nil
}

func (c *cluster) askForReboot(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	if err := c.needPowerControl(ctx, mn); err != nil {
		return err
	}
	if mn.Status.NodeName == "" {
		return fmt.Errorf("%s has no Node yet; wait until it has joined", mn.Name)
	}
	var node corev1.Node
	if err := c.client.Get(ctx, client.ObjectKey{Name: mn.Status.NodeName}, &node); err != nil {
		return err
	}
	return request(mn, v1alpha1.RebootAnnotation, node.Status.NodeInfo.BootID)
}

func askForReplacement(_ context.Context, mn *v1alpha1.ManagedNode) error {
	if why := drift.Irreplaceable(mn); why != "" {
		return fmt.Errorf("the machine of %s cannot be replaced, since %s", mn.Name, why)
	}
	if mn.Status.Machine == nil {
		return fmt.Errorf("%s has no machine", mn.Name)
	}
	return request(mn, v1alpha1.ReplaceAnnotation, mn.Status.Machine.InstanceUID)
}

func (c *cluster) setPowerState(state v1alpha1.PowerState) func(context.Context, *v1alpha1.ManagedNode) error {
	return func(ctx context.Context, mn *v1alpha1.ManagedNode) error {
		if mn.Spec.PowerState != state && (applies(mn, "powerState") || strings.Contains(mn.Annotations[v1alpha1.TemplateAnnotation], `"powerState":`)) {
			return fmt.Errorf("the manifest of %s sets powerState, and would undo this; set powerState: %s there", mn.Name, state)
		}
		if state == v1alpha1.PowerStateStopped {
			if mn.Spec.PowerState = state; mn.Spec.CapacityType == v1alpha1.CapacitySpot {
				return fmt.Errorf("%s asks for a spot machine, which cannot be stopped; delete it instead", mn.Name)
			}
			return c.needPowerControl(ctx, mn)
		}
		// Without the field, no manifest that sets it later has a conflict.
		if mn.Spec.PowerState != state {
			mn.Spec.PowerState = ""
		}
		return nil
	}
}

// applies reports whether a field or an annotation comes from a manifest, by client-side or server-side apply.
func applies(obj metav1.Object, key string) bool {
	return strings.Contains(obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation], `"`+key+`":`) || slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply && e.FieldsV1 != nil && strings.Contains(e.FieldsV1.GetRawString(), `"f:`+key+`"`)
	})
}

// needPowerControl leaves the refusal to the operator if the user may not read the group.
func (c *cluster) needPowerControl(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	if mn.Status.Machine != nil && mn.Status.Machine.Spot {
		return fmt.Errorf("%s has a spot machine, which cannot be stopped; replace it instead", mn.Name)
	}
	var group v1alpha1.NodeGroup
	if c.client.Get(ctx, client.ObjectKey{Name: mn.Spec.NodeGroup}, &group) == nil && !spec.NewGroup(&group, all.Describe).PowerControl {
		return fmt.Errorf("the cloud of %s cannot stop or restart a machine", mn.Name)
	}
	return nil
}

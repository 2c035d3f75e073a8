package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/plan"
	"github.com/managednode/operator/internal/cli/schema"
)

// The values of --fail-on-disruption.
const (
	anyDisruption       = "any"
	automaticDisruption = "automatic"
)

const markdown = "markdown"

type planOptions struct {
	files                                                []string
	recursive, all, prune, cloudInit, userText, detailed bool
	failOn                                               string
	output                                               output
}

func planCommand(c *cluster) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan [-f FILE]...",
		Short: "Show what applying ManagedNodes, sets and groups would do",
		Long: "Show what applying ManagedNodes, sets and groups would do. It changes nothing, and needs no cloud credentials.\n" +
			"Without -f it checks the cluster's own objects.\n\n" +
			"The exit code is 1 after a refusal or an error, and 0 otherwise.",
		Example: "  kubectl managednode plan -R -f nodes/ --prune --fail-on-disruption\n  kubectl managednode plan --all -f groups.yaml",
		Args:    exactArgs(0, "files only with -f"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd, c) },
	}
	flags := cmd.Flags()
	fileFlags := genericclioptions.FileNameFlags{Filenames: &o.files, Recursive: &o.recursive, Usage: "A file, a folder, or - for standard input; repeatable"}
	fileFlags.AddFlags(flags)
	flags.BoolVar(&o.all, "all", false, "Check the cluster's own objects too")
	flags.BoolVar(&o.prune, "prune", false, "Show the ManagedNodes and sets that are in the cluster but not in the files as deleted")
	flags.BoolVar(&o.cloudInit, "cloud-init", false, "Show the cloud-init that the operator generates for each node")
	flags.BoolVar(&o.userText, "show-user-text", false, "Like --cloud-init, but with your own cloudInit, extraConfig, command and kubelet arguments, secrets included")
	flags.BoolVar(&o.detailed, "detailed-exitcode", false, "Exit with 2 if anything would change, or a node is unhealthy")
	flags.StringVar(&o.failOn, "fail-on-disruption", "", "Exit with 1 on an upgrade, reboot, stop, replacement, repair or deletion: any, or automatic for one that needs no approval")
	flags.Lookup("fail-on-disruption").NoOptDefVal = anyDisruption
	completeWith(cmd, "fail-on-disruption", anyDisruption, automaticDisruption)
	o.output.bind(cmd, markdown)
	return cmd
}

func (o planOptions) run(cmd *cobra.Command, c *cluster) error {
	if !slices.Contains([]string{"", anyDisruption, automaticDisruption}, o.failOn) {
		return fmt.Errorf("--fail-on-disruption is %q; it must be %s or %s", o.failOn, anyDisruption, automaticDisruption)
	}
	if o.prune && len(o.files) == 0 {
		return errors.New("--prune compares the cluster with files; pass them with -f")
	}
	set, err := manifests.Read(o.files, o.recursive, cmd.InOrStdin())
	if err != nil {
		return err
	}
	for _, place := range set.WithoutKind {
		cmd.PrintErrf("warning: %s: skipped, because it has no object with a kind\n", place)
	}
	for _, folder := range set.Subfolders {
		cmd.PrintErrf("warning: %s: subfolder skipped; pass -R to read it\n", folder)
	}
	// An empty -f gives no files, and must not turn into a check of the cluster.
	if cmd.Flags().Changed("filename") && len(set.Manifests) == 0 {
		return fmt.Errorf("there is no ManagedNode, ManagedNodeSet or NodeGroup in %q; check the paths given to -f", strings.Join(o.files, ", "))
	}
	req := plan.Request{Manifests: set.Manifests, Secrets: set.Secrets, All: o.all || len(o.files) == 0, Prune: o.prune, CloudInit: o.cloudInit || o.userText, UserText: o.userText}
	if err := readCluster(cmd, c, &req); err != nil {
		return err
	}
	result := plan.Make(cmd.Context(), req)
	switch out := cmd.OutOrStdout(); {
	case o.output.format == markdown:
		printMarkdown(out, result)
	case o.output.isText():
		printPlan(out, result, printers.AllowsColorOutput(out))
	default:
		err = o.output.print(out, result)
	}
	return cmp.Or(err, o.exitError(result))
}

func readCluster(cmd *cobra.Command, c *cluster, req *plan.Request) (err error) {
	if err := c.connect(cmd, nil); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := c.client.List(cmd.Context(), &nodes); err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	req.Cluster.Nodes = nodes.Items
	if req.Cluster.ManagedNodes, err = c.list(cmd.Context(), schema.ManagedNode); err != nil {
		return err
	}
	if req.Cluster.NodeGroups, err = c.list(cmd.Context(), schema.NodeGroup); err != nil {
		return err
	}
	// A role from before there were sets is enough for a cluster that has none.
	isMember := func(mn unstructured.Unstructured) bool { return mn.GetLabels()[v1alpha1.SetLabel] != "" }
	if req.Cluster.ManagedNodeSets, err = c.list(cmd.Context(), schema.ManagedNodeSet); err != nil && (!apierrors.IsForbidden(err) || slices.ContainsFunc(req.Cluster.ManagedNodes, isMember)) {
		return err
	}
	resolver, err := c.bootstrap()
	if req.Bootstrap = resolver; err == nil {
		req.Cluster.Version, err = resolver.ServerVersion()
	}
	return err
}

// exitError returns the error that sets the exit code, or nil for 0.
func (o planOptions) exitError(result plan.Result) error {
	var disrupted []string
	for _, item := range result.Items {
		if o.failOn != "" && item.Disrupts(o.failOn == anyDisruption) {
			disrupted = append(disrupted, item.Name)
		}
	}
	switch {
	case len(disrupted) > 0:
		return errors.New("the plan disrupts " + strings.Join(disrupted, ", "))
	case result.Count(plan.Refuse) > 0:
		return exitCode(1)
	case o.detailed && result.Count(plan.Unchanged) < len(result.Items):
		return exitCode(2)
	}
	return nil
}

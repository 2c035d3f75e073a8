package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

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
		Short: "Show what applying ManagedNodes and NodeGroups would do",
		Long: "Show what applying ManagedNodes and NodeGroups would do. It changes nothing, and needs no cloud credentials.\n" +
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
	flags.BoolVar(&o.prune, "prune", false, "Show ManagedNodes that are in the cluster but not in the files as deleted")
	flags.BoolVar(&o.cloudInit, "cloud-init", false, "Show the cloud-init that the operator generates for each node")
	flags.BoolVar(&o.userText, "show-user-text", false, "Like --cloud-init, but with your own cloudInit, extraConfig, command and kubelet arguments, secrets included")
	flags.BoolVar(&o.detailed, "detailed-exitcode", false, "Exit with 2 if anything would change, or a node is unhealthy")
	flags.StringVar(&o.failOn, "fail-on-disruption", "", "Exit with 1 on a reboot, replacement, repair or deletion: any, or automatic for one that needs no approval")
	flags.Lookup("fail-on-disruption").NoOptDefVal = anyDisruption
	completeWith(cmd, "fail-on-disruption", anyDisruption, automaticDisruption)
	o.output.bind(cmd)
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
		return fmt.Errorf("there is no ManagedNode or NodeGroup in %q; check the paths given to -f", strings.Join(o.files, ", "))
	}
	req := plan.Request{Manifests: set.Manifests, All: o.all || len(o.files) == 0, Prune: o.prune, CloudInit: o.cloudInit || o.userText, UserText: o.userText}
	if err := readCluster(cmd, c, &req); err != nil {
		return err
	}
	result := plan.Make(cmd.Context(), req)
	if o.output.isText() {
		printPlan(cmd.OutOrStdout(), result)
	} else if err := o.output.print(cmd.OutOrStdout(), result); err != nil {
		return err
	}
	return o.exitError(result)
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

var triggers = map[plan.Trigger]string{
	plan.Automatic: "runs by itself", plan.OnApproval: "needs approval", plan.Never: "never runs", plan.UnderWay: "is under way",
}

func printPlan(w io.Writer, result plan.Result) {
	for _, item := range result.Items {
		fmt.Fprintf(w, "%s %s: %s\n", item.Kind, item.Name, headline(item))
		for _, line := range details(item) {
			fmt.Fprintln(w, "  "+line)
		}
	}
	var counts []string
	for _, verdict := range plan.Verdicts {
		if n := result.Count(verdict); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	if len(counts) == 0 {
		fmt.Fprintln(w, "The cluster has no ManagedNode or NodeGroup.")
		return
	}
	fmt.Fprintf(w, "\nPlan: %s.\n", strings.Join(counts, ", "))
}

func headline(item plan.Item) string {
	switch u := item.Update; {
	case item.Verdict == plan.Refuse, item.Verdict == plan.Unhealthy:
		return fmt.Sprintf("%s (%s)", item.Verdict, item.Reason)
	case u == nil:
		return string(item.Verdict)
	case item.Verdict == plan.Adopt:
		return fmt.Sprintf("%s, then %s (%s)", item.Verdict, strings.ToLower(string(u.Action)), triggers[u.Runs])
	default:
		return fmt.Sprintf("%s (%s)", item.Verdict, triggers[u.Runs])
	}
}

func details(item plan.Item) []string {
	lines := slices.Clone(item.Refusals)
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, fmt.Sprintf("%-9s %s", label+":", text))
			}
		}
	}
	if m := item.Machine; m != nil {
		if m.NodeName != item.Name {
			add("node", m.NodeName)
		}
		add("size", fmt.Sprintf("%d vCPUs, %d MiB of memory, %d MiB of disk", m.VCPUs, m.MemorySizeInMb, m.DiskSizeInMb))
		add("flavor", m.Flavor)
		add("zone", m.Zone)
		if m.GPUs.Count > 0 {
			add("gpus", fmt.Sprint(m.GPUs.Count, " x ", m.GPUs.Type))
		}
		for _, a := range m.Addresses {
			text := a.Address + " on " + a.Network
			if a.Pooled {
				text += ", from its pool"
			}
			add("address", text)
		}
	}
	if u := item.Update; u != nil {
		describeParts(*u, add)
	}
	add("destroys", describeDisks(item.DestroysDisks)...)
	for _, d := range item.Disks {
		add("disk", fmt.Sprintf("%s (%s) is %s", d.Name, describeSize(d.SizeInMb), d.Fate))
	}
	add("change", item.NodeChanges...)
	add("note", item.Notes...)
	if data := item.CloudInit; data != nil {
		lines = slices.Concat(lines, block("user data", data.UserData), block("metadata", data.Metadata))
	}
	return lines
}

func describeParts(u plan.Update, add func(label string, texts ...string)) {
	for _, part := range u.Parts {
		add("action", fmt.Sprintf("%s (%s)", strings.ToLower(string(part.Action)), triggers[part.Runs]))
		describeParts(part, add)
	}
	if len(u.Parts) > 0 {
		return
	}
	add("differs", u.Differences...)
	if u.Meanwhile != "" {
		add("first", "some of that runs by itself")
	}
	if u.ID != "" {
		add("approve", v1alpha1.ApproveUpdateAnnotation+"="+u.ID)
	}
}

func block(title, text string) []string {
	if text == "" {
		return nil
	}
	lines := []string{title + ":"}
	for line := range strings.Lines(text) {
		lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}
